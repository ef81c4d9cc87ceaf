//! Time as the analysis reckons with it.

use jiff::Timestamp;

/// Seconds since 1970, so that the difference of two times is a number of seconds.
pub type Time = f64;

/// Earlier than any time that is known.
pub const LONG_AGO: Time = f64::NEG_INFINITY;

pub fn of(timestamp: Timestamp) -> Time {
    timestamp.as_microsecond() as f64 / 1e6
}

/// A time that is out of range becomes the nearest one that is not.
pub fn timestamp(time: Time) -> Timestamp {
    let nearest = if time < 0.0 { Timestamp::MIN } else { Timestamp::MAX };
    Timestamp::from_microsecond((time * 1e6).round() as i64).unwrap_or(nearest)
}
