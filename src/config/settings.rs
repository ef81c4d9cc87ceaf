//! The settings of one connection, once all their sources are layered.

use std::path::PathBuf;
use std::time::Duration;

use super::client::ClientSettings;
use super::tunnels::Tunnels;
use crate::trace::Trace;

/// No `Debug`, since the settings hold secrets.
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
    /// The limits file that the profile names.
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
    pub(super) fn new(chosen: Option<Duration>) -> Self {
        Self { length: chosen.unwrap_or(Duration::from_secs(10)), elastic: chosen.is_none() }
    }
}
