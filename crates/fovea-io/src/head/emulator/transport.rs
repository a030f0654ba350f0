//! Joins a driver to an emulator, and keeps their simulated time.

use std::collections::VecDeque;
use std::io::{Read, Write};
use std::net::UdpSocket;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use anyhow::Result;
use fovea_core::geometry::{MotorAngles, Time};
use serialport::{SerialPort, TTYPort};
use tempfile::TempDir;

use super::{Device, Kind, Shared};
use crate::head::bus::{Dynamixel, Feetech, ServoBus};
use crate::head::driver::boxed;
use crate::head::hobby::Retrying;
use crate::head::pca9685::Pca9685;
use crate::head::pimoroni::Pimoroni;
use crate::head::uvc::Uvc;
use crate::head::wire::Wire;
use crate::head::{Head, HeadAddress, HeadSettings, visca, waveshare};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Transport {
    /// A pseudo-terminal or a loopback socket, for the heads that use one.
    Real,
    /// No system calls and no waiting.
    Memory,
}

/// The emulator's end of a real transport.
enum Socket {
    /// The driver's end is held open too, or ours would hang up between connections.
    Terminal {
        ours: TTYPort,
        _drivers: TTYPort,
    },
    Udp(UdpSocket),
}

impl Socket {
    fn terminal(link: &Path) -> Self {
        let (mut ours, drivers) = TTYPort::pair().unwrap();
        ours.set_timeout(Duration::ZERO).unwrap();
        std::os::unix::fs::symlink(drivers.name().unwrap(), link).unwrap();
        Self::Terminal { ours, _drivers: drivers }
    }

    /// Answers all that has arrived.
    fn serve(&mut self, device: &Shared) {
        let mut bytes = [0; 1024];
        match self {
            Self::Terminal { ours, .. } => {
                while let Ok(count @ 1..) = ours.read(&mut bytes) {
                    ours.write_all(&device.lock().exchange(&bytes[..count]).concat()).ok();
                }
            }
            Self::Udp(socket) => {
                while let Ok((count, driver)) = socket.recv_from(&mut bytes) {
                    for reply in device.lock().exchange(&bytes[..count]) {
                        socket.send_to(&reply, driver).unwrap();
                    }
                }
            }
        }
    }
}

pub struct Bench {
    pub settings: HeadSettings,
    pub now: Time,
    device: Shared,
    socket: Arc<Mutex<Option<Socket>>>,
    transport: Transport,
    folder: TempDir,
}

impl Bench {
    pub fn new(kind: Kind, transport: Transport) -> Self {
        let (device, folder) = (Shared(Arc::new(Mutex::new(Device::new(kind)))), tempfile::tempdir().unwrap());
        let mut bench = Self {
            settings: HeadSettings::default(),
            now: Time(0.0),
            device,
            socket: Arc::default(),
            transport,
            folder,
        };
        bench.settings.address = match kind {
            Kind::Pca9685 => HeadAddress::Pca9685("emulated".into()),
            Kind::Pimoroni => HeadAddress::Pimoroni("emulated".into()),
            Kind::Uvc => HeadAddress::Uvc,
            Kind::Dynamixel => HeadAddress::Dynamixel(bench.port()),
            Kind::Feetech => HeadAddress::Feetech(bench.port()),
            Kind::Waveshare => HeadAddress::Waveshare(bench.port()),
            Kind::SonyVisca | Kind::BareVisca => {
                let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
                socket.set_nonblocking(true).unwrap();
                let address = HeadAddress::Visca(socket.local_addr().unwrap().to_string());
                *bench.socket.lock().unwrap() = (transport == Transport::Real).then_some(Socket::Udp(socket));
                address
            }
        };
        bench.settings.units_per_degree = (kind == Kind::SonyVisca).then_some(51.2);
        bench.plug_in();
        if transport == Transport::Real {
            bench.serve_in_background();
        }
        bench
    }

    /// For the moments when a driver waits for a reply. The thread ends with the bench.
    fn serve_in_background(&self) {
        let (socket, device) = (Arc::downgrade(&self.socket), self.device.clone());
        std::thread::spawn(move || {
            while let Some(socket) = socket.upgrade() {
                socket.lock().unwrap().iter_mut().for_each(|socket| socket.serve(&device));
                std::thread::sleep(Duration::from_millis(2));
            }
        });
    }

    pub fn port(&self) -> PathBuf {
        self.folder.path().join("tty")
    }

    /// The device, once it has dealt with all that it was sent.
    pub fn device(&self) -> MutexGuard<'_, Device> {
        self.socket.lock().unwrap().iter_mut().for_each(|socket| socket.serve(&self.device));
        self.device.lock()
    }

    fn has_terminal(&self) -> bool {
        self.transport == Transport::Real && Kind::SERIAL.contains(&self.device.lock().kind)
    }

    /// A serial port vanishes, as a USB adapter does.
    pub fn unplug(&self) {
        self.device().plugged = false;
        if self.has_terminal() {
            std::fs::remove_file(self.port()).unwrap();
            *self.socket.lock().unwrap() = None;
        }
    }

    /// A serial port comes back as a new terminal, under the same link.
    pub fn plug_in(&self) {
        self.device().reboot();
        self.device().plugged = true;
        if self.has_terminal() {
            *self.socket.lock().unwrap() = Some(Socket::terminal(&self.port()));
        }
    }

    pub fn open(&self) -> Result<Head> {
        if self.socket.lock().unwrap().is_some() {
            return Ok(Head::open(&self.settings, None)?.unwrap());
        }
        let (kind, device, settings) = (self.device().kind, self.device.clone(), self.settings.clone());
        let (for_wire, for_bus) = (device.clone(), device.clone());
        let wire = move || Memory::open(for_wire.clone());
        let bus = move || {
            let device = for_bus.clone();
            Retrying::new(device.clone(), move |time: Duration| device.lock().wait(time.as_secs_f64()))
        };
        let connect = match kind {
            Kind::Pca9685 => boxed(move || Pca9685::connect(bus(), bus(), &settings)),
            Kind::Pimoroni => boxed(move || Pimoroni::connect(bus(), &settings)),
            Kind::Uvc => boxed(move || Uvc::connect(device.clone())),
            Kind::Dynamixel => boxed(move || ServoBus::<Dynamixel, _>::connect(wire(), &settings)),
            Kind::Feetech => boxed(move || ServoBus::<Feetech, _>::connect(wire(), &settings)),
            Kind::Waveshare => boxed(waveshare::connector(move || Ok(wire()))),
            Kind::SonyVisca | Kind::BareVisca => boxed(visca::connector(move || Ok(wire()), settings.units_per_degree)),
        };
        Head::over(connect, &self.settings)
    }

    /// Commands `pose` once a period for `seconds`. Returns the head's last answer and the motors' top speed,
    /// which is taken over a fifth of a second so that single steps of a coarse device do not count.
    pub fn run(&mut self, head: &mut Head, seconds: f64, pose: impl Fn(Time) -> MotorAngles) -> (MotorAngles, f64) {
        let (period, mut held, mut top_speed) = (head.period(), head.start(), 0.0f64);
        let (window, mut mark) = ((0.2 / period).round() as usize, self.device().pose());
        for tick in 1..=(seconds / period).round() as usize {
            self.now = self.now + period;
            held = head.command(pose(self.now), self.now);
            let mut device = self.device();
            device.advance(period);
            if tick % window == 0 {
                top_speed = top_speed.max((device.pose() - mark).magnitude() / 0.2);
                mark = device.pose();
            }
        }
        (held, top_speed)
    }
}

struct Memory {
    device: Shared,
    /// Each with the time at which it arrives.
    replies: VecDeque<(f64, Vec<u8>)>,
}

impl Memory {
    fn open(shared: Shared) -> Self {
        let mut device = shared.lock();
        if device.boot_on_opening > 0.0 {
            device.reboot();
            device.busy_for = device.boot_on_opening;
        }
        drop(device);
        Self { device: shared, replies: VecDeque::new() }
    }
}

impl Wire for Memory {
    fn send(&mut self, bytes: &[u8]) -> Result<()> {
        let mut device = self.device.lock();
        let replies = device.exchange(bytes);
        device.idle_at = device.idle_at.max(device.clock) + device.seconds_per_message;
        match self.replies.back_mut() {
            Some((_, stream)) if Kind::SERIAL.contains(&device.kind) => stream.extend(replies.concat()),
            None if Kind::SERIAL.contains(&device.kind) && !replies.is_empty() => {
                self.replies.push_back((device.idle_at, replies.concat()))
            }
            _ => self.replies.extend(replies.into_iter().map(|reply| (device.idle_at, reply))),
        }
        Ok(())
    }

    fn receive(&mut self, inbox: &mut Vec<u8>, wait: Duration) -> Result<bool> {
        let mut device = self.device.lock();
        let due = self.replies.front().map_or(f64::INFINITY, |(time, _)| (time - device.clock).max(0.0));
        device.wait(due.min(wait.as_secs_f64()));
        let reply = if due <= wait.as_secs_f64() { self.replies.pop_front() } else { None };
        Ok(reply.map(|(_, reply)| inbox.extend(reply)).is_some())
    }
}
