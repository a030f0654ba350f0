//! Shows a running robot to people: on a page that it serves, and on a framebuffer display.
//!
//! The loop only leaves its latest frame with them. All drawing is done on other threads, within a budget.

mod access;
mod address;
mod budget;
mod commands;
#[cfg(target_os = "linux")]
mod display;
mod http;
mod ignoring;
mod routes;
mod status;
mod teaching;
mod viewers;

pub use self::address::{ViewAddress, qr_code};
#[cfg(target_os = "linux")]
pub use self::display::Display;
pub use self::routes::LiveView;
use self::status::SharedStatus;
