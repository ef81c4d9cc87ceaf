//! Labels that users add to metrics.

use crate::words;

/// Our own series have these. A second label of the same name would make Prometheus refuse the whole page.
pub const TAKEN: [&str; 16] = [
    "consumergroup",
    "topic",
    "partition",
    "status",
    "state",
    "flag",
    "trend",
    "code",
    "severity",
    "client_id",
    "host",
    "follower",
    "id",
    "address",
    "incident",
    "broker",
];

pub fn check_name(name: &str, taken: &[&str]) -> Result<(), String> {
    let is_valid = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let why = match is_valid {
        false => "Start with a letter, and use only letters, digits and _",
        true if taken.contains(&name) => "laglens uses it itself, so choose another",
        true => return Ok(()),
    };
    Err(format!("'{}' cannot be the name of a label. {why}", words::excerpt(name)))
}

/// Reads `KEY=VALUE`.
pub fn parse(text: &str) -> Result<(String, String), String> {
    let pair = text.split_once('=').filter(|(_, value)| !value.is_empty());
    let (name, value) = pair.ok_or("it has no value. Write it like cluster=production")?;
    check_name(name, &TAKEN)?;
    Ok((name.to_owned(), value.to_owned()))
}
