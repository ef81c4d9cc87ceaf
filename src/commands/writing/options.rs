//! The options that the commands which write share.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

use crate::analysis::reset::Partitions;
use crate::commands::connection::Connection;
use crate::commands::names::name;
use crate::commands::options::Output;
use crate::commands::selection::{TopicFilters, refuse_match_of_all};
use crate::config::Scope;
use crate::snapshot::Name;

#[derive(clap::Args)]
#[command(next_help_heading = "Applying")]
pub struct Writing {
    /// Only show the plan (the default)
    #[arg(long)]
    pub dry_run: bool,

    /// Apply the plan
    #[arg(long, conflicts_with = "dry_run", overrides_with = "execute")]
    pub execute: bool,

    /// Go ahead although a job such as Flink's still commits, or the backup may lack commits
    #[arg(long, overrides_with = "force")]
    pub force: bool,

    /// With --idle-for: spare the groups that this file gives min-members, or a max-age that allows their rest [default: that of the profile]
    #[arg(long, value_name = "FILE", requires = "idle_for")]
    pub limits: Option<PathBuf>,
    /// The new file for the old commits [default: in ~/.local/state/laglens/backups]
    #[arg(long, value_name = "FILE")]
    pub backup: Option<PathBuf>,

    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub connection: Connection,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Groups and topics")]
pub struct Topics {
    /// All partitions of a topic, or with T:0,2 some of them; repeatable
    #[arg(long, value_name = "TOPIC[:N,N]", value_parser = partitions, conflicts_with = "topic_regex")]
    topic: Vec<(Name, Option<BTreeSet<i32>>)>,

    #[command(flatten)]
    filters: TopicFilters,
}

impl Topics {
    /// A topic that is named twice gets both sets of partitions.
    pub fn apply(&self, scope: Scope) -> Result<(Scope, Partitions)> {
        let mut topics = Partitions::new();
        for (topic, numbers) in &self.topic {
            let known = topics.entry(topic.clone()).or_insert(Some(BTreeSet::new()));
            *known = known.take().zip(numbers.as_ref()).map(|(known, more)| &known | more);
        }
        let scope = self.filters.apply(scope, topics.keys().cloned())?;
        refuse_match_of_all(&scope.topic_patterns, "--topic-regex")?;
        Ok((scope, topics))
    }
}

fn partitions(text: &str) -> Result<(Name, Option<BTreeSet<i32>>), &'static str> {
    let Some((topic, numbers)) = text.split_once(':') else { return Ok((name(text)?, None)) };
    let numbers: Option<_> =
        numbers.split(',').map(|number| number.trim().parse().ok().filter(|number| *number >= 0)).collect();
    Ok((name(topic)?, Some(numbers.ok_or("write the partitions as numbers with commas, like orders:0,2")?)))
}
