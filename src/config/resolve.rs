//! Layers the sources of settings. What is typed outranks the environment, and that outranks the default profile.
//!
//! Nobody sees the environment or the default profile on the command line. So where one of them names brokers, its
//! credentials go to those brokers alone.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::address::{self, Addresses, BOOTSTRAP, brokers_of};
use super::client::{self, Pool, Protocol};
use super::inputs::variable;
use super::profile::{Profile, ProfileTable, chosen_file};
use super::property::Property;
use super::providers;
use super::settings::{Choice, Settings, Timeout};
use crate::trace::Trace;

const BOOTSTRAP_VARIABLE: &str = "LAGLENS_BOOTSTRAP_SERVER";

/// What the command line gave.
#[derive(Default)]
pub struct Sources {
    pub bootstrap: Option<String>,
    pub connect_to: Vec<String>,
    pub profile: Option<String>,
    pub profile_file: Option<PathBuf>,
    pub no_profile: bool,
    /// A mirror's target gets nothing from the environment, whose brokers and credentials are the source's.
    pub ignores_environment: bool,
    pub no_direct: bool,
    pub command_config: Option<PathBuf>,
    pub properties: Vec<Property>,
    pub token_command: Option<String>,
    pub timeout: Option<Duration>,
    pub trace: Trace,
}

pub fn resolve(sources: Sources) -> Result<(Settings, Choice)> {
    let of_cluster = |name| if sources.ignores_environment { None } else { variable(name) };
    let file = sources.command_config.as_deref().map(providers::load).transpose()?.unwrap_or_default();
    let mut flags = sources.properties.clone();
    flags.extend(sources.bootstrap.iter().map(|servers| Property::new(BOOTSTRAP, servers, "--bootstrap-server")));
    let is_blank = |it: &Property| client::canonical(&it.key) == BOOTSTRAP && it.value.is_empty();
    ensure!(!flags.iter().any(is_blank), "the address of the brokers is empty. Check that the shell variable is set.");
    let of_flags = brokers_of(&flags)?;
    // As with Kafka's tools, a file may hold a placeholder where -b gives the brokers.
    let unless_typed =
        |brokers: Result<_>| brokers.or_else(|error| if of_flags.is_some() { Ok(None) } else { Err(error) });
    let of_file = unless_typed(brokers_of(&file))?;
    let of_variable = of_cluster(BOOTSTRAP_VARIABLE).map(|servers| address::parse_list(&servers));
    let of_variable = of_variable.transpose().context(BOOTSTRAP_VARIABLE)?;

    let profile_file = chosen_file(sources.profile_file.clone());
    let typed = of_flags.clone().or(of_file.clone());
    let (profile, unused_profile) = profile(&sources, profile_file.clone(), typed.as_ref(), of_variable.as_ref())?;
    let of_profile = unless_typed(profile.brokers())?;
    let addresses = match sources.profile {
        Some(_) => typed.or(of_profile.clone()).or(of_variable.clone()),
        None => typed.or(of_variable.clone()).or(of_profile.clone()),
    };
    ensure!(
        addresses.is_some() || !sources.ignores_environment,
        "the profile names no brokers. Add them to it, or give them with --mirror-to."
    );
    let mut addresses = addresses.map_or_else(|| address::parse_list(address::DEFAULT), Ok)?;

    let is_elsewhere = of_variable.map_or(unused_profile.is_some(), |own| !own.has_all(&addresses));
    let mut variable_token = if is_elsewhere { None } else { of_cluster("LAGLENS_TOKEN_COMMAND") };
    if variable_token.is_some() {
        let typed_profile = if sources.profile.is_some() { &profile.layers[..] } else { &[] };
        if client::settles_login(&pool_of(typed_profile.iter().chain([&file, &flags]).cloned())?) {
            variable_token = None;
        }
    }
    let mut pool = pool_of(profile.layers.into_iter().chain([file, flags]))?;
    pool.layer(vec![Property::new(BOOTSTRAP, &addresses.list.join(","), "the brokers")])?;

    let own_token = if pool.wants_password() { None } else { profile.token_command };
    if sources.token_command.is_some() || (sources.profile.is_some() && own_token.is_some()) {
        variable_token = None;
    }
    let uses_token_variable = variable_token.is_some();

    // An address's prefix may add to the protocol that a file or a profile was written for, and takes nothing away.
    let mut written_for = of_file.and_then(|it| it.protocol).or(of_profile.and_then(|it| it.protocol));
    if own_token.is_some() && pool.get("security.protocol").is_none() {
        written_for.get_or_insert(Protocol::SaslSsl);
    }
    addresses.protocol = written_for.into_iter().chain(addresses.protocol).reduce(Protocol::together);
    let client = client::settings(&pool, addresses.protocol, sources.token_command.or(variable_token).or(own_token))?;
    sources.trace.step(format_args!("settings: {} over {client}", addresses.list.join(",")));

    let mut tunnels = profile.tunnels;
    if !sources.connect_to.is_empty() {
        tunnels.add(&sources.connect_to.join(",")).context("--connect-to")?;
    }
    let choice = Choice {
        addresses: addresses.to_string(),
        profile_file: profile.name.as_ref().and(profile_file),
        profile: profile.name,
        limits: profile.limits,
        uses_token_variable,
    };
    let settings = Settings {
        bootstrap: addresses.list,
        tunnels,
        client,
        timeout: Timeout::new(sources.timeout.or(profile.timeout)),
        trace: sources.trace,
        is_demo: false,
        allows_direct: !sources.no_direct,
        unused_profile,
        had_outage: false,
    };
    Ok((settings, choice))
}

fn pool_of(layers: impl Iterator<Item = Vec<Property>>) -> Result<Pool> {
    let mut pool = Pool::default();
    for layer in layers {
        pool.layer(layer)?;
    }
    Ok(pool)
}

/// Gives the profile to use, which may be an empty one, and the name of one that is left aside for its brokers.
fn profile(
    sources: &Sources,
    file: Option<PathBuf>,
    typed: Option<&Addresses>,
    of_variable: Option<&Addresses>,
) -> Result<(Profile, Option<String>)> {
    let name = sources.profile.clone().or_else(|| variable("LAGLENS_PROFILE"));
    // A file for one cluster must not inherit the default profile's settings for another.
    if sources.no_profile || (name.is_none() && sources.command_config.is_some()) {
        return Ok((Profile::default(), None));
    }
    let is_default = name.is_none();
    let Some(table) = ProfileTable::find(name, file)? else { return Ok((Profile::default(), None)) };
    if sources.profile.is_none()
        && let Some(wanted) = typed.or(of_variable)
        && table.brokers()?.is_some_and(|own| !own.has_all(wanted))
    {
        ensure!(
            is_default || typed.is_some(),
            "LAGLENS_PROFILE and {BOOTSTRAP_VARIABLE} name different brokers. Unset one of them, or choose with --profile or -b."
        );
        sources.trace.step(format_args!("the profile {} names other brokers, and is not used", table.name));
        return Ok((Profile::default(), Some(table.name)));
    }
    sources.trace.step(format_args!("settings: {}", table.origin));
    let mut profile = table.read(sources.command_config.is_none())?;
    // A typed file takes the place of the profile's own. The profile's credentials must still go to its brokers.
    if typed.is_none()
        && profile.brokers()?.is_none()
        && let Some(own) = table.brokers()?
    {
        profile.layers[0].push(Property::new(BOOTSTRAP, &own.to_string(), &table.origin));
    }
    Ok((profile, None))
}
