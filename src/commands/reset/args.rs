//! The flags of `reset-offsets`, and the request that they amount to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::ArgGroup;

use crate::analysis::Flag;
use crate::analysis::reset::{Offsets, Request, Target};
use crate::commands::connection::Connection;
use crate::commands::options::{Output, name};
use crate::config::time::{self, Moment};
use crate::config::{Scope, duration};
use crate::offsets::backup::Backup;
use crate::offsets::import;
use crate::snapshot::Name;
use crate::words;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Only {
    Negative,
    Expired,
}

/// Move a group's commits: show the plan, and with --execute apply it, with a backup and an undo
#[derive(clap::Args)]
#[command(group(ArgGroup::new("target").required(true)), after_help = "\
Examples:
  laglens reset-offsets orders-service --all-topics --to-earliest -b broker:9092
  laglens reset-offsets orders-service --topic orders:1 --skip-record --execute
  laglens reset-offsets orders-service --only negative --to-latest --execute
  laglens reset-offsets orders-service --topic orders --to-datetime 2h --export > plan.csv

Exit codes: 0 planned or applied, 1 refused, 2 bad usage, 3 unknown or applied in part.")]
pub struct Args {
    /// Groups, by their literal names
    #[arg(value_name = "GROUP", value_parser = name)]
    groups: Vec<Name>,

    /// A group, by its literal name; repeatable
    #[arg(short, long, value_parser = name)]
    group: Vec<Name>,

    /// Every consumer group
    #[arg(long, conflicts_with_all = ["groups", "group", "undo", "skip_record"])]
    all_groups: bool,

    /// All partitions of a topic, or with T:0,2 some of them; repeatable
    #[arg(long, value_name = "TOPIC[:N,N]", value_parser = partitions)]
    topic: Vec<(Name, Option<BTreeSet<i32>>)>,

    /// Every partition that the group has a commit on
    #[arg(long, conflicts_with = "topic")]
    all_topics: bool,

    /// Only the partitions that carry this flag
    #[arg(long, value_name = "FLAG")]
    only: Option<Only>,

    /// To the log start
    #[arg(long, group = "target", help_heading = "Target")]
    to_earliest: bool,

    /// To the log end
    #[arg(long, group = "target", help_heading = "Target")]
    to_latest: bool,

    /// To where it is, or to the log end where it has no commit
    #[arg(long, group = "target", help_heading = "Target")]
    to_current: bool,

    /// To this offset
    #[arg(long, value_name = "OFFSET", group = "target", help_heading = "Target", allow_negative_numbers = true)]
    to_offset: Option<i64>,

    /// Ahead by this many offsets, or back if it is negative
    #[arg(long, value_name = "OFFSETS", group = "target", help_heading = "Target", allow_negative_numbers = true)]
    shift_by: Option<i64>,

    /// To the first record from this time on; UTC unless it has a zone
    #[arg(long, value_name = "TIME", group = "target", help_heading = "Target", value_parser = time::parse)]
    to_datetime: Option<Moment>,

    /// To the first record from this long ago on, like 2h or PT2H
    #[arg(long, value_name = "DURATION", group = "target", help_heading = "Target", value_parser = duration::parse)]
    by_duration: Option<Duration>,

    /// To the offsets in a CSV file, as --export and Kafka's tool write it
    #[arg(long, value_name = "FILE", group = "target", help_heading = "Target")]
    from_file: Option<PathBuf>,

    /// Past the next record of one partition, given as --topic T:N
    #[arg(long, group = "target", help_heading = "Target")]
    skip_record: bool,

    /// Exactly to the commits in a backup
    #[arg(long, value_name = "BACKUP", group = "target", help_heading = "Target")]
    undo: Option<PathBuf>,

    /// Only show the plan (the default)
    #[arg(long)]
    dry_run: bool,

    /// Apply the plan
    #[arg(long, conflicts_with = "dry_run")]
    pub execute: bool,

    /// The new file for the old commits [default: in ~/.local/state/laglens/backups]
    #[arg(long, value_name = "FILE")]
    pub backup: Option<PathBuf>,

    /// Print the plan as Kafka's CSV
    #[arg(long, conflicts_with_all = ["output", "json"])]
    pub export: bool,

    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub connection: Connection,
}

pub struct Order {
    pub request: Request,
    pub scope: Scope,
    pub restoring: Option<Backup>,
    pub notes: Vec<String>,
}

impl Args {
    /// As in Kafka's tool, only then does an export leave the group out.
    pub fn names_one_group(&self) -> bool {
        self.groups.iter().chain(&self.group).collect::<BTreeSet<_>>().len() == 1
    }

    pub fn order(&self) -> Result<Order> {
        let mut named: BTreeSet<_> = self.groups.iter().chain(&self.group).cloned().collect();
        let mut notes = Vec::from_iter(self.to_datetime.and_then(Moment::note));
        let restoring = self.undo.as_deref().map(Backup::read).transpose()?;
        let target = self.target(&named, restoring.as_ref())?;
        let topics = self.chosen_topics();
        let mut scope =
            Scope { all_groups: self.all_groups, topics: topics.keys().cloned().collect(), ..Scope::default() };
        if let Target::Listed(offsets) | Target::Restored(offsets) = &target {
            let mut listed: Vec<_> = offsets.keys().map(|(group, topic, _)| (group, topic)).collect();
            listed.dedup();
            let in_file: BTreeSet<_> = listed.iter().map(|(group, _)| Name::clone(group)).collect();
            if let Some(absent) = named.difference(&in_file).next() {
                bail!(
                    "the file has no offsets for {absent}, only for {}. Check the group and the file.",
                    words::some_of(&in_file)
                );
            }
            if named.is_empty() {
                (named, scope.all_groups) = (in_file, false);
            } else if named != in_file {
                notes.push(format!(
                    "the file's offsets for {} are left out.",
                    words::some_of(in_file.difference(&named))
                ));
            }
            let chosen = listed.iter().filter(|(group, _)| topics.is_empty() && named.contains(*group));
            scope.topics.extend(chosen.map(|(_, topic)| Name::clone(topic)));
        } else {
            ensure!(
                self.all_groups || !named.is_empty(),
                "no group was named. Name one; the groups command lists them."
            );
            ensure!(
                self.all_topics || !topics.is_empty() || self.only.is_some(),
                "no topic was named. Give --topic T, --topic T:0,2 or --all-topics."
            );
        }
        let is_one = named.len() == 1
            && topics.len() == 1
            && topics.values().all(|it| it.as_ref().is_some_and(|numbers| numbers.len() == 1));
        ensure!(
            !self.skip_record || is_one,
            "--skip-record takes one group and one partition. Name it as --topic T:N."
        );
        let only = self.only.map(|only| match only {
            Only::Negative => Flag::Negative,
            Only::Expired => Flag::Expired,
        });
        Ok(Order { request: Request { target, topics, only }, scope: Scope { named, ..scope }, restoring, notes })
    }

    fn target(&self, named: &BTreeSet<Name>, restoring: Option<&Backup>) -> Result<Target> {
        if let Some(backup) = restoring {
            return Ok(Target::Restored(
                backup.commits.iter().map(|(place, it)| (place.clone(), it.as_ref().map(|it| it.offset))).collect(),
            ));
        }
        if let Some(path) = &self.from_file {
            let the_one = named.first().filter(|_| named.len() == 1);
            let placed = import::read(path)?.into_iter().map(|((group, topic, partition), offset)| {
                Some(((group.or(the_one.cloned())?, topic, partition), Some(offset)))
            });
            return placed
                .collect::<Option<Offsets>>()
                .map(Target::Listed)
                .context("the file names no group, so it serves exactly one. Name that.");
        }
        let time = self.to_datetime.map(|at| at.time).or(self.by_duration.map(|ago| jiff::Timestamp::now() - ago));
        let switches = [
            (self.to_earliest, Target::Earliest),
            (self.to_latest, Target::Latest),
            (self.to_current, Target::Current),
            (self.skip_record, Target::SkipRecord),
        ];
        let switched = switches.into_iter().find(|(is_set, _)| *is_set).map(|(_, target)| target);
        let valued = self.to_offset.map(Target::Offset).or(self.shift_by.map(Target::Shift)).or(time.map(Target::Time));
        switched.or(valued).context("no target was given. Add one, such as --to-earliest.")
    }

    /// A topic that is named twice gets both sets of partitions.
    fn chosen_topics(&self) -> BTreeMap<Name, Option<BTreeSet<i32>>> {
        let mut topics = BTreeMap::new();
        for (topic, numbers) in &self.topic {
            let known = topics.entry(topic.clone()).or_insert(Some(BTreeSet::new()));
            *known = known.take().zip(numbers.as_ref()).map(|(known, more)| &known | more);
        }
        topics
    }
}

fn partitions(text: &str) -> Result<(Name, Option<BTreeSet<i32>>), &'static str> {
    let Some((topic, numbers)) = text.split_once(':') else { return Ok((name(text)?, None)) };
    let numbers: Option<_> =
        numbers.split(',').map(|number| number.trim().parse().ok().filter(|number| *number >= 0)).collect();
    Ok((name(topic)?, Some(numbers.ok_or("write the partitions as numbers with commas, like orders:0,2")?)))
}
