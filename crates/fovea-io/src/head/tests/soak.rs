//! A day of bad replies and pulled plugs, in simulated time.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use super::*;

const HOUR: f64 = 3600.0;

thread_local! {
    /// The bytes that this thread has allocated and not freed.
    static LIVE: Cell<isize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: it passes every request on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LIVE.set(LIVE.get() + layout.size() as isize);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE.set(LIVE.get() - layout.size() as isize);
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Asks for twice the limits throughout, and pulls the plug every ten minutes, for 0.2 s to 20 s.
fn soak(kind: Kind, hours: usize) {
    let mut bench = Bench::new(kind, Transport::Memory);
    let mut head = bench.open().unwrap();
    bench.device().noise = 0.05;
    let wild = |now| sway(now) * 3.0;
    let mut first = None;
    for round in 0..6 * hours {
        let outage = [0.2, 1.0, 20.0][round % 3];
        bench.run(&mut head, HOUR / 6.0 - outage - 10.0, wild);
        bench.unplug();
        bench.run(&mut head, outage, wild);
        bench.plug_in();
        let rest = MotorAngles::new(if round % 2 == 0 { 15.0 } else { -15.0 }, 10.0);
        bench.run(&mut head, 10.0, |_| rest);
        assert_near(bench.device().pose(), rest);
        let growth = LIVE.get() - *first.get_or_insert(LIVE.get());
        assert!(growth < 4096, "{kind:?} grew by {growth} bytes");
    }
    assert!(bench.device().widest_goal() <= 20.0 + 1e-9, "{kind:?}");
}

#[test]
fn a_day_on_a_servo_bus_and_an_hour_on_each_head() {
    Kind::all().for_each(|kind| soak(kind, if kind == Kind::Feetech { 24 } else { 1 }));
}

#[test]
#[ignore = "takes ten seconds of processor time"]
fn a_day_on_each_head() {
    Kind::all().for_each(|kind| soak(kind, 24));
}
