//! Points in time as people type them.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::duration;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Moment {
    pub time: Timestamp,
    /// It had no zone, and was taken as UTC.
    pub assumed_utc: bool,
}

impl Moment {
    pub fn note(self) -> Option<String> {
        self.assumed_utc.then(|| format!("the time has no zone, so it was taken as UTC: {}.", self.time))
    }
}

pub fn parse(text: &str) -> Result<Moment, String> {
    parse_at(text, Timestamp::now())
}

fn parse_at(text: &str, now: Timestamp) -> Result<Moment, String> {
    let text = text.trim();
    let ago = || now.checked_sub(duration::parse(text.trim_start_matches('-').trim_end_matches("ago")).ok()?).ok();
    // Ten digits are seconds from 2001 to 2286, and thirteen are milliseconds.
    let epoch = || match (text.len(), text.parse::<u64>().ok()?.cast_signed()) {
        (10, seconds) => Timestamp::from_second(seconds).ok(),
        (13, millis) => Timestamp::from_millisecond(millis).ok(),
        _ => None,
    };
    let exact =
        epoch().or_else(|| text.replace(" UTC", "Z").parse().ok()).or_else(|| if text == "0" { None } else { ago() });
    // A zone in brackets would be dropped in silence.
    let civil =
        || if text.contains('[') { None } else { TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok() };
    match exact.or_else(civil) {
        Some(time) if time.as_second() < 0 => Err("it is before 1970. Choose a later time".to_owned()),
        Some(time) => Ok(Moment { time, assumed_utc: exact.is_none() }),
        None => Err("it is not a time. Write it like 2026-12-25T10:00:00Z, or like 2h for two hours ago".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_kafkas_spellings_and_the_usual_ones() {
        let now: Timestamp = "2026-12-25T12:00:00Z".parse().unwrap();
        let time = "2026-12-25T10:00:00Z".parse().unwrap();
        let zoned = [
            "2026-12-25T10:00:00.000Z",
            "2026-12-25T11:00:00.000+01",
            "2026-12-25T11:00:00.000+0100",
            "2026-12-25 05:00-05:00",
            "2026-12-25 10:00:00 UTC",
        ];
        for text in zoned.into_iter().chain(["2h", "2h ago", "PT2H", "1798192800", "1798192800000"]) {
            assert_eq!(parse_at(text, now), Ok(Moment { time, assumed_utc: false }), "{text}");
        }
        for text in ["2026-12-25T10:00:00.000", "2026-12-25 10:00"] {
            assert_eq!(parse_at(text, now), Ok(Moment { time, assumed_utc: true }), "{text}");
        }
        for text in ["", "0", "01/02/2026", "10:00", "2026-13-01", "1960-01-01", "12345"] {
            assert!(parse_at(text, now).is_err(), "{text}");
        }
    }
}
