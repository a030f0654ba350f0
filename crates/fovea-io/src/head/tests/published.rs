//! Our bytes beside the makers' own examples.

use proptest::prelude::*;

use super::*;
use crate::head::bus::{Dynamixel, Family, Feetech, Register, Status};
use crate::head::driver::Speed;
use crate::head::{visca::message, waveshare};

fn hex(text: &str) -> Vec<u8> {
    text.split(' ').map(|byte| u8::from_str_radix(byte, 16).unwrap()).collect()
}

#[test]
fn dynamixel() {
    assert_eq!(Dynamixel::packet(1, 3, &[116, 0, 0, 2, 0, 0]), hex("FF FF FD 00 01 09 00 03 74 00 00 02 00 00 CA 89"));
    assert_eq!(Dynamixel::read_packet(1, Dynamixel::POSITION), hex("FF FF FD 00 01 07 00 02 84 00 04 00 1D 15"));
    assert_eq!(
        Dynamixel::write_packet(Register { address: 116, length: 4 }, [1, 2], [&[150, 0, 0, 0], &[170, 0, 0, 0]]),
        hex("FF FF FD 00 FE 11 00 83 74 00 04 00 01 96 00 00 00 02 AA 00 00 00 82 87")
    );
    assert_eq!(Dynamixel::packet(1, 8, &[]), hex("FF FF FD 00 01 03 00 08 2F 4E"));
    let status = Dynamixel::next_status(&mut hex("FF FF FD 00 01 08 00 55 00 A6 00 00 00 8C C0")).unwrap();
    assert_eq!((status.id, Dynamixel::steps(&status.data)), (1, 166));
}

#[test]
fn feetech() {
    assert_eq!(Feetech::read_packet(1, Register { address: 56, length: 2 }), hex("FF FF 01 04 02 38 02 BE"));
    let status = Feetech::next_status(&mut hex("FF FF 01 04 00 18 05 DD")).unwrap();
    assert_eq!((status.id, Feetech::steps(&status.data)), (1, 1304));
}

#[test]
fn waveshare_and_visca() {
    assert_eq!(waveshare::move_line([45, 45], Speed::Full), "{\"T\":133,\"X\":45,\"Y\":45,\"SPD\":0,\"ACC\":0}\n");
    assert_eq!(message::absolute_move([0x0A, 0x05], [144, -72]), hex("81 01 06 02 0A 05 00 00 09 00 0F 0F 0B 08 FF"));
}

#[test]
fn the_i2c_chips_registers() {
    let registers = |kind, pose| {
        let (mut bench, mut head) = opened(kind);
        bench.run(&mut head, 0.2, |_| pose);
        bench.device().tables[0]
    };
    // round(25 MHz / (4096 × 50 Hz)) − 1 is 121, and 1,500 µs is then 307 ticks.
    let pca9685 = registers(Kind::Pca9685, MotorAngles::HOME);
    assert_eq!((pca9685[0xFE], &pca9685[6..14]), (121, &hex("00 00 33 01 00 00 33 01")[..]));
    // 1,625 µs and 1,275 µs, as Pimoroni's library gives for 18° and −18°.
    assert_eq!(registers(Kind::Pimoroni, MotorAngles::new(18.0, -18.0))[..5], hex("0F 59 06 FB 04"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_status_is_found_after_any_noise(
        noise in prop::collection::vec(prop_oneof![Just(0xFFu8), Just(0xFD), Just(0), any::<u8>()], 0..100),
        data in prop::collection::vec(prop_oneof![Just(0xFFu8), Just(0xFD), any::<u8>()], 0..12),
    ) {
        let mut inbox = [noise.clone(), Dynamixel::packet(7, 0x55, &[&[0], &data[..]].concat())].concat();
        prop_assert_eq!(Dynamixel::next_status(&mut inbox), Some(Status { id: 7, errors: 0, data }));
        let mut inbox = noise;
        while Feetech::next_status(&mut inbox).is_some() {}
        prop_assert!(inbox.len() <= 64);
    }
}
