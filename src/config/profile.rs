//! Named connections, in a TOML file.
//!
//! It is walked by hand, since the errors of serde and toml quote values, and those may be secrets.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use etcetera::BaseStrategy;
use toml::{Table, Value};

use super::address::{self, Addresses, brokers_of};
use super::inputs::{SETTINGS_LIMIT, variable};
use super::property::Property;
use super::tunnels::Tunnels;
use super::{duration, providers};
use crate::{files, words};

#[derive(Default)]
pub struct Profile {
    pub name: Option<String>,
    /// The settings of its `command-config` file, and then its own.
    pub layers: [Vec<Property>; 2],
    pub tunnels: Tunnels,
    pub token_command: Option<String>,
    pub timeout: Option<Duration>,
    pub limits: Option<PathBuf>,
}

impl Profile {
    pub fn brokers(&self) -> Result<Option<Addresses>> {
        brokers_of(&self.layers.concat())
    }
}

fn usual_file() -> Option<PathBuf> {
    etcetera::choose_base_strategy().ok().map(|folders| folders.config_dir().join("laglens/config.toml"))
}

/// The file that takes the place of the usual one, if `typed` or the environment names one.
pub fn chosen_file(typed: Option<PathBuf>) -> Option<PathBuf> {
    typed.or_else(|| variable("LAGLENS_CONFIG").map(PathBuf::from))
}

/// Gives `None` if the profile file cannot be read.
pub fn profile_names(typed_file: Option<PathBuf>) -> Option<Vec<String>> {
    let path = chosen_file(typed_file).or_else(usual_file)?;
    let table: Table = files::read_text(&path, "profile file", SETTINGS_LIMIT).ok()?.parse().ok()?;
    Some(table.get("profiles")?.as_table()?.keys().cloned().collect())
}

/// A profile as its file has it. Its secrets are not read yet, since it may turn out to be for other brokers.
pub struct ProfileTable {
    pub name: String,
    pub origin: String,
    table: Table,
    folder: PathBuf,
}

impl ProfileTable {
    /// Finds the named profile, or else the file's default. `chosen` replaces the usual file.
    pub fn find(name: Option<String>, chosen: Option<PathBuf>) -> Result<Option<Self>> {
        let Some(path) = chosen.or(usual_file().filter(|path| name.is_some() || path.exists())) else {
            return name
                .map_or(Ok(None), |_| bail!("there is no home folder to find profiles in. Set LAGLENS_CONFIG."));
        };
        let text = files::read_text(&path, "profile file", SETTINGS_LIMIT)?;
        let file = path.display();
        let table: Table = text.parse().map_err(|error: toml::de::Error| {
            let line =
                text.bytes().take(error.span().map_or(0, |span| span.start)).filter(|byte| *byte == b'\n').count();
            anyhow!(
                "{file}, line {}: this is not TOML ({}). Write each setting as key = \"value\".",
                line + 1,
                error.message()
            )
        })?;
        check_keys(&table, &["default", "profiles"]).context(file.to_string())?;
        let default =
            table.get("default").map(|value| scalar("default", value)).transpose().context(file.to_string())?;
        let Some(name) = name.or(default) else { return Ok(None) };

        let profiles = table.get("profiles").and_then(Value::as_table);
        let Some(profile) = profiles.and_then(|profiles| profiles.get(&name)?.as_table()) else {
            let known: Vec<_> = profiles.into_iter().flat_map(Table::keys).map(String::as_str).collect();
            let offer = if known.is_empty() { String::new() } else { format!(", or use one of {}", known.join(", ")) };
            bail!("{file} has no profile {name}. Add a [profiles.{name}] table{offer}.");
        };
        let origin = format!("{file}, profile {name}");
        Ok(Some(Self {
            name,
            origin,
            table: profile.clone(),
            folder: path.parent().unwrap_or(Path::new("")).to_owned(),
        }))
    }

    pub fn brokers(&self) -> Result<Option<Addresses>> {
        match self.table.get("bootstrap-server") {
            Some(servers) => {
                let servers = scalar("bootstrap-server", servers).and_then(|servers| address::parse_list(&servers));
                servers.map(Some).context(self.origin.clone())
            }
            None => self.read(true)?.brokers(),
        }
    }

    /// Without `with_file`, its `command-config` is left out, for another to take its place.
    pub fn read(&self, with_file: bool) -> Result<Profile> {
        let profile = read(&self.table, &self.folder, &self.origin, with_file).context(self.origin.clone())?;
        Ok(Profile { name: Some(self.name.clone()), ..profile })
    }
}

fn read(table: &Table, folder: &Path, origin: &str, with_file: bool) -> Result<Profile> {
    check_keys(
        table,
        &["bootstrap-server", "command-config", "connect-to", "token-command", "timeout", "limits", "properties"],
    )?;
    let text = |key| table.get(key).map(|value| scalar(key, value)).transpose();
    let mut properties = Vec::new();
    if let Some(value) = table.get("properties") {
        let inner = value.as_table().context("properties is not a table. Write it as [profiles.NAME.properties].")?;
        flatten("", inner, folder, &mut |key, value| properties.push(Property::new(key, value, origin)))?;
    }
    properties.extend(text("bootstrap-server")?.map(|servers| Property::new("bootstrap.servers", &servers, origin)));
    let timeout = text("timeout")?.map(|text| duration::parse_timeout(&text)).transpose();
    let mut tunnels = Tunnels::default();
    text("connect-to")?.iter().filter(|it| !it.is_empty()).try_for_each(|it| tunnels.add(it)).context("connect-to")?;
    let of_file = match text("command-config")? {
        Some(path) if with_file => providers::load(&locate(&path, folder))?,
        _ => Vec::new(),
    };
    Ok(Profile {
        name: None,
        tunnels,
        layers: [of_file, properties],
        token_command: text("token-command")?,
        limits: text("limits")?.map(|path| locate(&path, folder)),
        timeout: timeout.map_err(|cause| anyhow!("timeout cannot be used: {cause}."))?,
    })
}

/// TOML reads `sasl.password = ...` as nested tables. They are joined again here.
fn flatten(prefix: &str, table: &Table, folder: &Path, add: &mut impl FnMut(&str, &str)) -> Result<()> {
    for (key, value) in table {
        let key = format!("{prefix}{key}");
        let only = |name| value.as_table().filter(|inner| inner.len() == 1)?.get(name)?.as_str();
        match (only("env"), only("file"), value) {
            (Some(name), _, _) => add(&key, &providers::from_variable(name)?),
            (_, Some(path), _) => add(&key, &providers::from_file(&locate(path, folder))?),
            (_, _, Value::Table(inner)) => flatten(&format!("{key}."), inner, folder, add)?,
            (_, _, Value::String(path)) if key.ends_with(".location") && path != "probe" => {
                add(&key, &locate(path, folder).to_string_lossy());
            }
            _ => add(&key, &scalar(&key, value)?),
        }
    }
    Ok(())
}

fn scalar(key: &str, value: &Value) -> Result<String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Integer(number) => Ok(number.to_string()),
        Value::Boolean(truth) => Ok(truth.to_string()),
        Value::Array(items) => Ok(items.iter().map(|item| scalar(key, item)).collect::<Result<Vec<_>>>()?.join(",")),
        _ => bail!("{key} is not text. Put its value in quotes."),
    }
}

/// A path is relative to the profile file, so that it holds in any working folder.
fn locate(path: &str, folder: &Path) -> PathBuf {
    match (path.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => folder.join(path),
    }
}

fn check_keys(table: &Table, known: &[&str]) -> Result<()> {
    let Some(key) = table.keys().find(|key| !known.contains(&key.as_str())) else { return Ok(()) };
    let key = &words::excerpt(key);
    match words::near_names(key, known.iter().copied()).first() {
        Some(near) => bail!("{key} is not a setting. Did you mean {near}?"),
        None => bail!(
            "{key} is not a setting here. Use {}; client settings go under [profiles.NAME.properties].",
            known.join(", ")
        ),
    }
}
