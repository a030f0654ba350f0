//! Angles, times and pixels as types; pictures; and the retina that samples them.

pub mod fault;
pub mod geometry;
pub mod picture;
pub mod retina;
