//! The flags of `reset-offsets`, and the request that they amount to.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::ArgGroup;

use super::options::{Topics, Writing};
use super::plan_and_apply;
use super::request::{Change, LeavesOut, WriteRequest};
use crate::analysis::Flag;
use crate::analysis::reset::{Offsets, Request, Target};
use crate::commands::exit::Exit;
use crate::commands::names::name;
use crate::commands::options::Format;
use crate::commands::output;
use crate::commands::selection::{Groups, require_groups};
use crate::commands::spelling::Spelling;
use crate::config::time::{self, Moment};
use crate::config::{Scope, duration};
use crate::offsets::backup::Backup;
use crate::offsets::import;
use crate::render::kafka_tool;
use crate::snapshot::Name;
use crate::words;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Only {
    Negative,
    Expired,
}

/// Move a group's commits. It only shows a plan, unless you add --execute
#[derive(clap::Args)]
#[command(
    group(ArgGroup::new("target").required(true)),
    after_help = "\
Examples:
  laglens reset-offsets orders-service --all-topics --to-earliest -b broker:9092
  laglens reset-offsets orders-service --topic orders:1 --skip-record --expect-offset 480 --execute
  laglens reset-offsets orders-service --only negative --to-latest --execute
  laglens reset-offsets orders-v2 --create --from-group orders-service --execute
  laglens reset-offsets orders-service --topic orders --to-datetime 2h --export > plan.csv

Exit codes: 0 planned or applied, 1 refused, 2 bad usage, 3 unknown or applied in part.")]
pub struct Args {
    #[command(flatten)]
    group_choice: Groups,
    #[command(flatten)]
    topics: Topics,

    /// Every partition that the group has a commit on
    #[arg(long)]
    all_topics: bool,

    /// Create a named group if it does not exist
    #[arg(long, conflicts_with_all = ["all_groups", "group_regex", "idle_for"])]
    create: bool,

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
    #[arg(long, value_name = "FILE", group = "target", help_heading = "Target", conflicts_with = "idle_for")]
    from_file: Option<PathBuf>,

    /// To the commits of another group
    #[arg(long, value_name = "GROUP", group = "target", help_heading = "Target", value_parser = name, conflicts_with_all = ["all_groups", "group_regex", "idle_for"])]
    from_group: Option<Name>,

    /// Past the next record of one partition, given as --topic T:N
    #[arg(long, group = "target", help_heading = "Target", conflicts_with_all = ["all_groups", "group_regex"])]
    skip_record: bool,

    /// With --skip-record: refuse unless the commit is this offset, so that a second run skips nothing more
    #[arg(long, value_name = "OFFSET", help_heading = "Target", value_parser = clap::value_parser!(i64).range(0..))]
    expect_offset: Option<i64>,

    /// Exactly to the commits in a backup
    #[arg(long, value_name = "BACKUP", group = "target", help_heading = "Target", conflicts_with_all = ["all_groups", "idle_for"])]
    undo: Option<PathBuf>,

    /// Print the plan as Kafka's CSV
    #[arg(long, conflicts_with_all = ["output", "json"], help_heading = "Output")]
    export: bool,

    #[command(flatten)]
    writing: Writing,
}

pub fn run(args: Args, spelling: Spelling) -> Result<Exit> {
    let is_export = args.export || args.writing.output.format() == Format::Csv;
    let format = if is_export { Format::Csv } else { args.writing.output.table_or_json("reset-offsets")? };
    let (request, shown) = (args.request(spelling)?, args.writing.output.spelling(spelling));
    if shown == Spelling::Kafka && !args.writing.execute && !args.writing.dry_run {
        output::progress(kafka_tool::NO_ACTION);
    }
    plan_and_apply::run(request, &args.writing, format, shown)
}

impl Args {
    fn request(&self, spelling: Spelling) -> Result<WriteRequest> {
        let (mut scope, mut topics) = self.topics.apply(self.group_choice.scope_to_write(spelling)?)?;
        let names_one_group = scope.named.len() == 1 && !scope.is_open();
        let mut notes = Vec::from_iter(self.to_datetime.and_then(Moment::note));
        if self.all_topics && !topics.is_empty() {
            ensure!(spelling == Spelling::Kafka, "--all-topics cannot be used with --topic. Remove one of the two.");
            notes.push("--all-topics overrides --topic, as in Kafka's tool. Every topic is reset.".to_owned());
            topics.clear();
            scope.topics.clear();
        }
        let restoring = self.undo.as_deref().map(Backup::read).transpose()?;
        let mut target = self.target(&scope.named, restoring.as_ref())?;
        if let Some(source) = &self.from_group {
            ensure!(!scope.named.is_empty(), "no group was named to copy to. Name it before --from-group.");
            ensure!(!scope.named.contains(source), "{source} cannot be copied to itself. Name another group.");
        } else if let Target::Listed(offsets) | Target::Restored(offsets) = &mut target {
            notes.extend(choose_from_file(offsets, &mut scope)?);
        } else {
            require_groups(&scope)?;
            ensure!(
                self.all_topics || scope.chooses_topics() || self.only.is_some(),
                "no topic was named. Give --topic T, --topic T:0,2 or --all-topics."
            );
            ensure!(
                !self.create || !topics.is_empty(),
                "a new group has no topics to choose from. Name them with --topic, or use --from-group."
            );
        }
        let is_one = names_one_group
            && topics.len() == 1
            && topics.values().all(|it| it.as_ref().is_some_and(|numbers| numbers.len() == 1));
        ensure!(
            !self.skip_record || is_one,
            "--skip-record takes one group and one partition. Name it as --topic T:N."
        );
        ensure!(
            self.skip_record || self.expect_offset.is_none(),
            "--expect-offset guards a skip. Use it with --skip-record."
        );
        let only = self.only.map(|only| match only {
            Only::Negative => Flag::Negative,
            Only::Expired => Flag::Expired,
        });
        Ok(WriteRequest {
            change: Change::Reset(Request { target, topics, only }),
            // A backup's groups did exist, and may have been deleted since.
            may_create: self.create || restoring.is_some(),
            copied_group: self.from_group.clone(),
            leaves_out: match self.writing.output.spelling(spelling) {
                _ if restoring.is_some() => LeavesOut::AnyGroup,
                Spelling::Kafka => LeavesOut::ActiveGroups,
                Spelling::Ours => LeavesOut::Nothing,
            },
            may_delete_hidden: false,
            exports_groups: !names_one_group,
            scope,
            restoring,
            notes,
        })
    }

    fn target(&self, named: &BTreeSet<Name>, restoring: Option<&Backup>) -> Result<Target> {
        if let Some(backup) = restoring {
            return Ok(Target::Restored(backup.offsets()));
        }
        if let Some(path) = &self.from_file {
            let the_one = if named.len() == 1 { named.first() } else { None };
            let placed = import::read(path)?.into_iter().map(|((group, topic, partition), offset)| {
                Some(((group.or(the_one.cloned())?, topic, partition), Some(offset)))
            });
            return placed
                .collect::<Option<Offsets>>()
                .map(Target::Listed)
                .context("the file names no group, so it serves exactly one. Name that.");
        }
        if self.from_group.is_some() {
            return Ok(Target::Listed(Offsets::new()));
        }
        let time = self.to_datetime.map(|at| at.time).or(self.by_duration.map(|ago| jiff::Timestamp::now() - ago));
        let switches = [
            (self.to_earliest, Target::Earliest),
            (self.to_latest, Target::Latest),
            (self.to_current, Target::Current),
            (self.skip_record, Target::SkipRecord { expected: self.expect_offset }),
        ];
        let switched = switches.into_iter().find(|(is_set, _)| *is_set).map(|(_, target)| target);
        let valued = self.to_offset.map(Target::Offset).or(self.shift_by.map(Target::Shift)).or(time.map(Target::Time));
        switched.or(valued).context("no target was given. Add one, such as --to-earliest.")
    }
}

/// Narrows the scope to what the file has, and the file to what the filters allow. It may give notes.
fn choose_from_file(offsets: &mut Offsets, scope: &mut Scope) -> Result<Vec<String>> {
    let in_file: BTreeSet<_> = offsets.keys().map(|(group, ..)| group.clone()).collect();
    if let Some(absent) = scope.named.difference(&in_file).next() {
        bail!(
            "the file has no offsets for {absent}, only for {}. Check the group and the file.",
            words::some_of(&in_file)
        );
    }
    // The write would reach what a mistyped exclusion was meant to spare.
    let topics: BTreeSet<_> = offsets.keys().map(|(_, topic, _)| topic.clone()).collect();
    for (kind, exclusions, names) in
        [("group", &scope.excluded_groups, &in_file), ("topic", &scope.excluded_topics, &topics)]
    {
        if let Some(idle) = exclusions.idle(&format!("--exclude-{kind}"), names.iter()).first() {
            bail!(
                "{idle} matches none of the file's {kind}s, which are {}. Correct it. For a pattern, use --exclude-{kind}-regex.",
                words::some_of(names)
            );
        }
    }
    let mut notes = Vec::new();
    scope.all_groups |= !scope.has_groups();
    let named: BTreeSet<_> = in_file.iter().filter(|group| scope.has_group(group)).cloned().collect();
    if named != in_file {
        notes.push(format!("the file's offsets for {} are left out.", words::some_of(in_file.difference(&named))));
    }
    if scope.topics.is_empty() {
        offsets.retain(|(group, topic, _), _| named.contains(group) && scope.has_topic(topic));
        scope.topics = offsets.keys().map(|(_, topic, _)| topic.clone()).collect();
    }
    ensure!(!named.is_empty() && !offsets.is_empty(), "the filters leave nothing of the file. Check them against it.");
    *scope = Scope { named, topics: std::mem::take(&mut scope.topics), ..Scope::default() };
    Ok(notes)
}
