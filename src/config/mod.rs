//! What the user asked for, resolved into settings for a client and a scope for a look.

pub mod address;
pub mod duration;
mod scope;

use std::time::Duration;

pub use scope::{Catalog, Scope};

#[derive(Debug, Clone)]
pub struct Settings {
    /// Each as `host:port`.
    pub bootstrap: Vec<String>,
    pub timeout: Timeout,
}

/// The deadline for one look.
#[derive(Debug, Clone, Copy)]
pub struct Timeout {
    pub length: Duration,
    /// Whether a look may run over while answers keep coming. One that the user set is firm.
    pub elastic: bool,
}

impl Timeout {
    pub fn new(chosen: Option<Duration>) -> Self {
        Self { length: chosen.unwrap_or(Duration::from_secs(10)), elastic: chosen.is_none() }
    }
}
