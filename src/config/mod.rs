//! What the user asked for, resolved into settings for a client and a scope for a look.

mod address;
pub mod client;
pub mod duration;
mod profile;
mod properties;
mod providers;
mod resolve;
mod scope;
pub mod time;

use std::time::Duration;

use crate::trace::Trace;
use client::ClientSettings;

pub use properties::Property;
pub use resolve::{Sources, resolve};
pub use scope::{Catalog, Scope};

/// Far above any real properties file or profile.
const SETTINGS_LIMIT: u64 = crate::files::MEGABYTE;

/// It holds secrets, so it has no `Debug`.
#[derive(Clone)]
pub struct Settings {
    /// Each as `host:port`.
    pub bootstrap: Vec<String>,
    pub client: ClientSettings,
    pub timeout: Timeout,
    pub trace: Trace,
}

impl Settings {
    /// For a cluster that needs no credentials.
    pub fn plain(bootstrap: String, timeout: Option<Duration>, trace: Trace) -> Self {
        Self { bootstrap: vec![bootstrap], client: ClientSettings::default(), timeout: Timeout::new(timeout), trace }
    }
}

/// The deadline for one look.
#[derive(Debug, Clone, Copy)]
pub struct Timeout {
    pub length: Duration,
    /// Whether a look may run over while answers keep coming. One that the user set is firm.
    pub elastic: bool,
}

impl Timeout {
    fn new(chosen: Option<Duration>) -> Self {
        Self { length: chosen.unwrap_or(Duration::from_secs(10)), elastic: chosen.is_none() }
    }
}
