//! Rates and means with their 95% intervals, and tables of them.

mod mean;
mod rate;
mod table;

pub use self::mean::{Mean, Ratio};
pub use self::rate::Rate;
pub use self::table::Table;
