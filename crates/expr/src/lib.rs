//! The pipeline expression language: parse once, evaluate often.

mod names;
mod value;

pub use names::{closest, same_name, suggest};
pub use value::{MASK, MAX_DEPTH, MAX_SIZE, Map, Value, View, check_size};
