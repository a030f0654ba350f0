//! Shows a running robot to people: on a page that it serves, and on a framebuffer display.
//!
//! The loop only leaves its latest frame on a [`Board`]. All drawing is done on other threads, within a budget.

mod address;
mod board;
#[cfg(target_os = "linux")]
mod display;
mod guard;
mod http;
mod pace;
mod routes;
mod tutor;

pub use self::address::{ViewAddress, qr_code};
pub use self::board::{Board, Prompt};
#[cfg(target_os = "linux")]
pub use self::display::Display;
pub use self::routes::{LiveView, Order};
