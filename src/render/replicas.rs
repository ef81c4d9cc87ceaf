//! What `replicas` shows, and its table and CSV.

use std::cmp::Reverse;
use std::io::{self, Write};

use super::Screen;
use super::csv::{Field, known, records, text};
use super::grid::{self, Cell, Column, Fit};
use crate::analysis::{BrokerReport, FollowerReport, Report, Trend};
use crate::snapshot::Problem;
use crate::words::{count, duration, round};

pub use super::json::write_replicas as json;
pub use super::prometheus::replicas as prometheus;

pub struct Shown<'a> {
    pub report: &'a Report,
    /// Sorted by topic, partition and broker.
    pub followers: Vec<&'a FollowerReport>,
    pub brokers: &'a [BrokerReport],
    pub problems: Vec<Problem>,
    pub notes: Vec<String>,
}

impl<'a> Shown<'a> {
    pub fn new(report: &'a Report, lagging_only: bool) -> Self {
        let (followers, brokers, problems, notes) = (Vec::new(), &[][..], report.problems.clone(), report.note_texts());
        let mut shown = Self { report, followers, brokers, problems, notes };
        let Some(replicas) = &report.replicas else { return shown };
        shown.followers.extend(replicas.followers.iter().filter(|it| !lagging_only || it.is_lagging()));
        shown.brokers = &replicas.brokers;
        shown.problems.extend(replicas.problems.iter().cloned());
        shown.notes.extend(match replicas.unreplicated {
            0 if replicas.followers.is_empty() && shown.problems.is_empty() => {
                Some("there is no topic in scope, or none that you may describe.".to_owned())
            }
            0 => None,
            1 => Some("1 partition has a single replica, and so no follower.".to_owned()),
            partitions => {
                Some(format!("{} have a single replica, and so no follower.", count(partitions, "partition")))
            }
        });
        shown
    }

    fn worst_first(&self) -> Vec<&'a FollowerReport> {
        let mut followers = self.followers.clone();
        followers.sort_by_key(|it| Reverse((it.status(), it.lag.map(i64::saturating_abs))));
        followers
    }
}

/// The brokers come last, where they stay in sight under thousands of rows.
pub fn table(out: &mut impl Write, screen: Screen, shown: &Shown) -> io::Result<()> {
    let has_window = shown.report.window_seconds.is_some();
    if !shown.followers.is_empty() {
        grid::write(out, screen, &followers(has_window), &shown.worst_first())?;
        writeln!(out)?;
    }
    let mut all: Vec<_> = shown.brokers.iter().collect();
    all.sort_by_key(|it| Reverse((it.status, it.total_lag)));
    if all.is_empty() { Ok(()) } else { grid::write(out, screen, &brokers(has_window), &all) }
}

fn followers<'a>(has_window: bool) -> Vec<Column<&'a FollowerReport>> {
    type C<'a> = Column<&'a FollowerReport>;
    let mut columns = vec![
        C::text("TOPIC", |it, cell| cell.text(&it.follower.topic)).fit(Fit::Shorten),
        C::number("PARTITION", |it, cell| cell.number(Some(it.follower.partition))).short("PART"),
        C::number("LEADER", |it, cell| cell.number(it.follower.leader)),
        C::number("FOLLOWER", |it, cell| cell.number(Some(it.follower.broker))),
        C::number("LEADER-END", |it, cell| cell.number(it.follower.leader_end.as_ref().ok().copied())).fit(Fit::Drop),
        C::number("FOLLOWER-END", |it, cell| cell.number(it.follower.end.as_ref().ok().copied())).fit(Fit::Drop),
        C::number("LAG", |it, cell| cell.number(it.lag)),
    ];
    if has_window {
        columns.push(C::text("TREND", |it, cell| cell.value(it.trend.map(Trend::name))));
        columns.push(C::number("CATCH-UP", |it, cell| cell.value(it.catch_up_seconds.map(duration))));
    }
    let in_sync = C::text("IN-SYNC", |it, cell| cell.word(if it.follower.is_in_sync { "yes" } else { "no" }));
    columns.push(in_sync.coloured(|it| it.status()));
    columns
}

fn brokers<'a>(has_window: bool) -> Vec<Column<&'a BrokerReport>> {
    type C<'a> = Column<&'a BrokerReport>;
    fn total(cell: &mut Cell, broker: &BrokerReport, lag: Option<i64>) {
        cell.word(if lag.is_some() && broker.unknown > 0 { ">=" } else { "" });
        cell.number(lag);
    }
    let mut columns = vec![
        C::number("BROKER", |it, cell| cell.number(Some(it.id))),
        C::number("FOLLOWERS", |it, cell| cell.number(Some(it.followers))),
        C::number("OUT-OF-SYNC", |it, cell| cell.number(Some(it.out_of_sync))),
        C::number("UNKNOWN", |it, cell| cell.number(Some(it.unknown))),
        C::number("TOTAL-LAG", |it, cell| total(cell, it, it.total_lag)).short("TOTAL"),
        C::number("MAX-LAG", |it, cell| total(cell, it, it.max_lag)).short("MAX"),
    ];
    if has_window {
        columns.push(C::text("TREND", |it, cell| cell.value(it.trend.map(Trend::name))));
        columns.push(C::number("CATCH-UP", |it, cell| cell.value(it.catch_up_seconds.map(duration))));
    }
    columns.push(C::text("STATUS", |it, cell| cell.word(it.status.name())).coloured(|it| it.status));
    columns
}

pub fn csv(out: &mut impl Write, shown: &Shown) -> io::Result<()> {
    let fields: [Field<&FollowerReport>; 11] = [
        ("topic", |it| text(&it.follower.topic)),
        ("partition", |it| it.follower.partition.to_string()),
        ("leader", |it| known(it.follower.leader)),
        ("follower", |it| it.follower.broker.to_string()),
        ("leader_end_offset", |it| known(it.follower.leader_end.as_ref().ok())),
        ("follower_end_offset", |it| known(it.follower.end.as_ref().ok())),
        ("lag", |it| known(it.lag)),
        ("in_sync", |it| it.follower.is_in_sync.to_string()),
        ("trend", |it| known(it.trend.map(Trend::name))),
        ("catch_up_seconds", |it| known(it.catch_up_seconds.map(round))),
        ("error", |it| known(it.follower.fault().map(|fault| text(&fault.message)))),
    ];
    records(out, &fields, shown.worst_first())
}
