use std::collections::BTreeSet;

use anyhow::Result;

use super::connection::Connection;
use super::follow_ups::expected_reads;
use super::options::{AgeOptions, Format, Output};
use super::selection::{GroupExclusions, Topics};

use super::exit::Exit;
use super::output;
use crate::analysis::{Observations, Report, TopicsReport, Window, coverage};
use crate::config::Scope;
use crate::config::time::{self, Moment};
use crate::interrupt::Interrupt;
use crate::render::{json, table};
use crate::sampling::{Cluster, Questions};
use crate::snapshot::{Round, Search};

/// Show a topic's offsets, writes, replicas and retention, and the groups that read it
#[derive(clap::Args)]
#[command(
    mut_arg("topics", |it| it.required_unless_present_any(["topic", "topic_regex"])),
    after_help = "\
Examples:
  laglens topic orders.events -b broker:9092
  laglens topic orders.events --at 2026-12-25T10:00:00Z
  laglens topic orders.events payments --at 2h --json")]
pub struct Args {
    /// Add the first offset from this time on: RFC 3339, or 2h for two hours ago
    #[arg(long, value_name = "TIME", value_parser = time::parse)]
    at: Option<Moment>,

    #[command(flatten)]
    ages: AgeOptions,
    #[command(flatten)]
    topics: Topics,
    #[command(flatten)]
    group_exclusions: GroupExclusions,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Connection,
}

pub fn run(args: Args) -> Result<Exit> {
    let format = args.output.table_or_json("topic")?;
    let scope = args.group_exclusions.apply(Scope { all_groups: true, ..Scope::default() })?;
    let mut scope = args.topics.apply(scope)?;
    scope.unread_topics = !scope.topic_patterns.is_empty();
    let (mut cluster, _) = args.connection.connect(&mut scope, &Interrupt::on_signals()?)?;
    let criteria = args.ages.criteria(cluster.limits_of_profile.as_deref(), &mut scope)?;
    scope.keeps_other_topics = !args.ages.no_age;
    let ages = args.ages.choice(args.connection.demo, &scope);
    let mut questions = Questions { criteria: criteria.clone(), ages, ..Questions::default() };
    cluster.collector.expected_reads = expected_reads(&questions, &scope);
    let mut observed = Observations::new(cluster.collector.look(&scope), Window::None);
    let found = observed
        .latest()
        .topics
        .iter()
        .filter(|(name, _)| scope.has_topic(name))
        .filter_map(|(name, topic)| Some((name, topic.partitions.as_ref().ok()?)));
    let partitions: BTreeSet<_> =
        found.clone().flat_map(|(name, all)| (0..).take(all.len()).map(|it| (name.clone(), it))).collect();
    let found: Vec<_> = found.map(|(name, _)| name.clone()).collect();
    let mut search = Search::new();
    if !found.is_empty() {
        let written = if args.ages.no_age { BTreeSet::new() } else { partitions.clone() };
        let of_rates = (TopicsReport::rates_since(&observed), written.clone());
        let searches = [of_rates].into_iter().chain(args.at.map(|at| (at.time, partitions))).collect();
        let round = Round { searches, configs: found, last_writes: written, ..Round::default() };
        let answers = cluster.ask(&round, observed.latest());
        (observed.probes.configs, observed.probes.last_writes, search) =
            (answers.configs, answers.last_writes, answers.search);
    }
    questions.ask(&mut cluster, &mut observed);
    let mut groups = Report::new(&observed, &criteria);
    groups.add_notes(coverage::notes(&observed, &groups.groups));
    let mut report = TopicsReport::new(&observed, groups, &scope, args.at.map(|at| at.time), &search);
    report.notes.extend(args.at.and_then(Moment::note));
    let written = output::to_stdout(|out, screen| match format {
        Format::Json => json::write_topics(out, screen, &report),
        _ => table::topics(out, screen, &report),
    });
    report.notes.iter().for_each(|note| output::note(note));
    Ok(output::conclude(written, &report.problems))
}
