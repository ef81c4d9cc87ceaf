//! The options that choose a Spark job or a mirror.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::names::name;
use crate::config::{ExternalChoice, Location, MirrorChoice};
use crate::external::spark;
use crate::snapshot::{ExternalKind, Name};

/// The ids of the options.
pub const OPTIONS: [&str; 4] = ["spark_checkpoint", "mirror_to", "mirror_to_profile", "mirror_offsets_topic"];

const HEADING: &str = "Spark and MirrorMaker 2";

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("mirror").multiple(true))]
pub struct ExternalOptions {
    /// A Spark Structured Streaming job, by its checkpoint: a folder, or s3://BUCKET/PATH; repeatable
    #[arg(long, help_heading = HEADING, value_name = "[NAME=]DIR")]
    spark_checkpoint: Vec<String>,

    /// The MirrorMaker 2 that copies this cluster to that one
    #[arg(long, help_heading = HEADING, value_name = "HOST:PORT", group = "mirror")]
    mirror_to: Option<String>,

    /// The MirrorMaker 2 that copies this cluster to the cluster of this profile
    #[arg(long, help_heading = HEADING, value_name = "NAME", group = "mirror")]
    mirror_to_profile: Option<String>,

    /// The topic with the mirror's offsets [default: mm2-offsets.ALIAS.internal]
    #[arg(long, help_heading = HEADING, value_name = "TOPIC", requires = "mirror", value_parser = name)]
    mirror_offsets_topic: Option<Name>,
}

impl ExternalOptions {
    pub fn is_used(&self) -> bool {
        !self.spark_checkpoint.is_empty() || self.has_mirror()
    }

    fn has_mirror(&self) -> bool {
        self.mirror_to.is_some() || self.mirror_to_profile.is_some()
    }

    /// Takes the names of these groups out of `named`, which is left with the groups to ask Kafka for.
    pub fn choice(&self, named: &mut BTreeSet<Name>) -> Result<ExternalChoice> {
        let mut checkpoints = BTreeMap::new();
        for text in &self.spark_checkpoint {
            let (group, folder) = checkpoint(text).context("--spark-checkpoint")?;
            named.remove(&group);
            ensure!(
                checkpoints.insert(group.clone(), folder).is_none(),
                "two checkpoints are both called {group}. Give each a name, as in --spark-checkpoint orders=DIR."
            );
        }
        if !self.has_mirror() {
            return Ok(ExternalChoice { checkpoints, mirror: None });
        }
        let alias_of = |group: &Name| match ExternalKind::of_group(group)? {
            (ExternalKind::Mirror, alias) => Some(Name::from(alias)),
            _ => None,
        };
        let aliases: Vec<_> = named.iter().filter_map(alias_of).collect();
        named.retain(|group| alias_of(group).is_none());
        ensure!(aliases.len() <= 1, "several mirrors are named, but -b is the source of only one. Name that one.");
        ensure!(
            !checkpoints.keys().any(|group| alias_of(group).is_some()),
            "a checkpoint has the name of a mirror. Give it another."
        );
        let (alias, connector) = match aliases.first() {
            Some(name) if let Some((alias, connector)) = name.split_once('/') => {
                (Some(alias.into()), Some(connector.into()))
            }
            alias => (alias.cloned(), None),
        };
        let mirror = MirrorChoice {
            addresses: self.mirror_to.clone(),
            profile: self.mirror_to_profile.clone(),
            offsets_topic: self.mirror_offsets_topic.clone(),
            alias,
            connector,
        };
        Ok(ExternalChoice { checkpoints, mirror: Some(mirror) })
    }
}

fn checkpoint(text: &str) -> Result<(Name, Location)> {
    // A folder's own name may have the sign too, as in date=2026-01-01.
    let (group, folder) = match text.split_once('=') {
        Some((group, folder)) if !group.contains('/') && !Path::new(text).exists() => (Some(group), folder),
        _ => (None, text),
    };
    ensure!(!folder.is_empty() && group != Some(""), "it is empty. Check that the shell variable is set.");
    let location = Location::parse(folder)?;
    spark::check_at_once(&location)?;
    Ok((group.map_or_else(|| location.group(), Name::from), location))
}
