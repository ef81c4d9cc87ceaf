//! Layers the sources of settings: flags over the environment, and that over files.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};

use super::client::{self, Pool};
use super::properties::{self, Property};
use super::{Choice, Settings, Timeout, address, profile};
use crate::trace::Trace;

/// What the command line gave.
pub struct Sources {
    pub bootstrap: Option<String>,
    pub connect_to: Vec<String>,
    pub profile: Option<String>,
    pub profile_file: Option<PathBuf>,
    pub no_profile: bool,
    pub no_direct: bool,
    pub command_config: Option<PathBuf>,
    pub properties: Vec<Property>,
    pub token_command: Option<String>,
    pub timeout: Option<Duration>,
    pub trace: Trace,
}

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

pub fn resolve(sources: Sources) -> Result<(Settings, Choice)> {
    let profile_file = sources.profile_file.or_else(|| variable("LAGLENS_CONFIG").map(PathBuf::from));
    // A file for one cluster must not inherit the default profile's settings for another.
    let profile = match sources.profile.or_else(|| variable("LAGLENS_PROFILE")) {
        name if sources.no_profile || (name.is_none() && sources.command_config.is_some()) => {
            profile::Profile::default()
        }
        name => profile::load(name, profile_file.clone(), sources.trace)?,
    };
    let bootstrap = |origin: &str, servers: Option<String>| Some(Property::new("bootstrap.servers", &servers?, origin));
    let file = |path: Option<PathBuf>| path.map_or(Ok(Vec::new()), |path| properties::load(&path));

    let mut pool = Pool::default();
    pool.layer(file(profile.command_config.filter(|_| sources.command_config.is_none()))?)?;
    pool.layer(profile.properties)?;
    pool.layer(file(sources.command_config)?)?;
    pool.layer(bootstrap("LAGLENS_BOOTSTRAP_SERVER", variable("LAGLENS_BOOTSTRAP_SERVER")))?;
    pool.layer(sources.properties)?;
    pool.layer(bootstrap("--bootstrap-server", sources.bootstrap))?;

    let addresses = match pool.get("bootstrap.servers") {
        Some(servers) => address::parse_list(&servers.value).context(servers.origin.clone())?,
        None => address::parse_list(address::DEFAULT)?,
    };
    let mut tunnels = profile.tunnels;
    if !sources.connect_to.is_empty() {
        tunnels.add(&sources.connect_to.join(",")).context("--connect-to")?;
    }
    let wants_password =
        pool.value("sasl.mechanism").map(str::to_uppercase).is_some_and(|it| it == "PLAIN" || it.starts_with("SCRAM"));
    let token_command = sources
        .token_command
        .or_else(|| variable("LAGLENS_TOKEN_COMMAND"))
        .or(profile.token_command.filter(|_| !wants_password));
    let client = client::settings(&pool, addresses.protocol, token_command)?;
    sources.trace.step(format_args!("settings: {} over {client}", addresses.list.join(",")));
    let timeout = Timeout::new(sources.timeout.or(profile.timeout));
    let choice = Choice {
        addresses: addresses.to_string(),
        profile_file: profile_file.filter(|_| profile.name.is_some()),
        profile: profile.name,
    };
    Ok((
        Settings {
            bootstrap: addresses.list,
            tunnels,
            client,
            timeout,
            trace: sources.trace,
            is_demo: false,
            allows_direct: !sources.no_direct,
        },
        choice,
    ))
}
