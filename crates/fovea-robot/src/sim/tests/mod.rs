//! The gaze on the simulated rig.

mod control;
mod interlock;
mod tracking;
mod watching;

use fovea_core::geometry::Size;

use crate::sim::Setup;

/// The default rig with a smaller picture, which is quicker to render.
fn setup() -> Setup {
    let mut setup = Setup::default();
    setup.rig.lens = setup.rig.lens.resized(Size::new(400, 300));
    setup
}
