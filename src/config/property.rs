//! One client setting.

use anyhow::{Result, anyhow, ensure};

/// The value may be a secret, so it has no `Debug`.
#[derive(Clone)]
pub struct Property {
    pub key: String,
    pub value: String,
    /// Where it was set, for errors.
    pub origin: String,
}

impl Property {
    pub fn new(key: &str, value: &str, origin: &str) -> Self {
        Self { key: key.trim().to_owned(), value: value.trim().to_owned(), origin: origin.to_owned() }
    }

    /// From `KEY=VALUE` on the command line.
    pub fn from_flag(text: &str) -> Result<Self> {
        let (key, value) = text.split_once('=').unwrap_or_default();
        ensure!(!key.trim().is_empty(), "a -X setting lacks its key or its '='. Write it as -X KEY=VALUE.");
        Ok(Self::new(key, value, "-X"))
    }

    /// `ORIGIN: KEY COMPLAINT`. The value is never quoted.
    pub fn error(&self, complaint: impl std::fmt::Display) -> anyhow::Error {
        anyhow!("{}: {} {complaint}", self.origin, self.key)
    }
}
