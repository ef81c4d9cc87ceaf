//! Durations as people type them.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

/// Far beyond any use, and small enough to add to a clock without overflow.
const LONGEST: Duration = Duration::from_secs(100 * 365 * 86_400);

pub fn parse(text: &str) -> Result<Duration, String> {
    let text = text.trim();
    if text == "0" {
        return Ok(Duration::ZERO);
    }
    if text.parse::<f64>().is_ok_and(f64::is_finite) {
        return Err(format!("it has no unit. Write {text}s for seconds, or use ms, m, h or d"));
    }
    let span = text.parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    let span = span.map_err(|_| "it is not a duration. Write it like 500ms, 30s, 5m or 1h30m")?;
    match Duration::try_from(span) {
        Ok(duration) if duration <= LONGEST => Ok(duration),
        Ok(_) => Err("it is longer than 100 years. Choose a shorter one".to_owned()),
        Err(_) => Err("it is negative. Write it like 500ms, 30s, 5m or 1h30m".to_owned()),
    }
}

pub fn parse_positive(text: &str) -> Result<Duration, String> {
    positive(parse(text)?)
}

/// A bare number is milliseconds, as in Kafka's tools.
pub fn parse_timeout(text: &str) -> Result<Duration, String> {
    match text.trim().parse::<u32>() {
        Ok(millis) => positive(Duration::from_millis(millis.into())),
        Err(_) => parse_positive(text),
    }
}

fn positive(duration: Duration) -> Result<Duration, String> {
    if duration < Duration::from_millis(1) {
        return Err("it must be at least 1ms. Write it like 500ms, 30s, 5m or 1h30m".to_owned());
    }
    Ok(duration)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_usual_spellings() {
        for (text, millis) in [
            ("500ms", 500),
            ("30s", 30_000),
            ("1.5s", 1_500),
            ("1h30m", 5_400_000),
            ("2d", 172_800_000),
            ("PT1M", 60_000),
        ] {
            assert_eq!(parse(text), Ok(Duration::from_millis(millis)), "{text}");
        }
    }

    #[test]
    fn only_a_timeout_may_lack_a_unit() {
        assert_eq!(parse_timeout("5000"), Ok(Duration::from_secs(5)));
        assert!(parse("30").unwrap_err().contains("Write 30s"));
    }

    #[test]
    fn refuses_what_is_no_length_of_time() {
        for text in ["", "soon", "-5s", "0s", "1 month", "nan", "99999999999999999999h", "900000h"] {
            assert!(parse_positive(text).is_err(), "{text}");
        }
    }
}
