//! What the user asked for, resolved into settings for a client and a scope for a look.

pub mod address;
pub mod client;
pub mod duration;
mod external;
pub mod labels;
pub mod limits;
mod profile;
pub mod properties;
mod providers;
mod resolve;
mod scope;
pub mod time;
mod tunnels;

use std::path::PathBuf;
use std::time::Duration;

use crate::trace::Trace;
use client::ClientSettings;

pub use external::{ExternalChoice, Location, MirrorChoice};
pub use limits::{Limits, LimitsFile};
pub use properties::Property;
pub use resolve::{Sources, resolve, variable};
pub use scope::{Catalog, Exclusions, Scope};
pub use tunnels::Tunnels;

/// Far above any real properties file or profile.
const SETTINGS_LIMIT: u64 = crate::files::MEGABYTE;

/// It holds secrets, so it has no `Debug`.
#[derive(Clone)]
pub struct Settings {
    /// Each as `host:port`.
    pub bootstrap: Vec<String>,
    pub tunnels: Tunnels,
    pub client: ClientSettings,
    pub timeout: Timeout,
    pub trace: Trace,
    pub is_demo: bool,
    /// Whether the direct client may be used.
    pub allows_direct: bool,
    /// The default profile, or that of the environment, where it was left aside because it names other brokers.
    pub unused_profile: Option<String>,
    /// Whether an earlier look of this run reached no broker. New clients then wait longer between attempts.
    pub had_outage: bool,
}

impl Settings {
    pub fn for_demo(bootstrap: String, timeout: Option<Duration>, trace: Trace) -> Self {
        let (client, timeout) = (ClientSettings::default(), Timeout::new(timeout));
        Self {
            bootstrap: vec![bootstrap],
            tunnels: Tunnels::default(),
            client,
            timeout,
            trace,
            is_demo: true,
            allows_direct: false,
            unused_profile: None,
            had_outage: false,
        }
    }
}

/// What the environment and the files settled, so that a suggested command can say it outright.
pub struct Choice {
    /// As `-b` takes them.
    pub addresses: String,
    pub profile: Option<String>,
    /// The file of that profile, unless it is the usual one.
    pub profile_file: Option<PathBuf>,
    /// This is the limits file that the profile names.
    pub limits: Option<PathBuf>,
    /// Whether the token comes from `LAGLENS_TOKEN_COMMAND`.
    pub uses_token_variable: bool,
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
