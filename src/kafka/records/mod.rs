//! Reading records, outside any consumer group.

pub mod damage;
pub mod first;
pub mod key_sample;
pub mod ranges;
pub mod whole;
pub mod write_time;
