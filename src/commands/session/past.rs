//! Reads the past that leads up to a look, within a budget of time and bytes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use jiff::Timestamp;

use crate::analysis::past::{PRESENT, times};
use crate::analysis::questions;
use crate::kafka::Collector;
use crate::snapshot::{CLOCK_TOLERANCE, Fault, FaultKind, Group, LogEnds, Name, Past, Snapshot, Topic, TopicPartition};

/// This much is read also where less is asked for, to learn the rhythm.
const DEFAULT_LENGTH: Duration = Duration::from_mins(15);
/// For the commit log and for searches each, where nobody asked for the past.
const SHORT_TIME: Duration = Duration::from_secs(1);
const FEW_BYTES: usize = 32 << 20;
const MANY_BYTES: usize = 256 << 20;
/// Searches go out in waves, so that an answer can save later ones.
const TIMES_AT_ONCE: usize = 24;
const SEARCHES_AT_ONCE: usize = 1500;
/// A search fails if it ends in a damaged batch. So many of a partition's may, and only their times are left out.
const MOST_FAILED_SEARCHES: usize = 2;
/// For how long after the look a log is given to grow.
const GROWTH_PATIENCE: Duration = Duration::from_secs(1);
/// A little over the default of `auto.commit.interval.ms`.
const CLOCK_PATIENCE: Duration = Duration::from_millis(5500);

/// How much of the past a command wants, and for what.
#[derive(Debug, Clone, Copy)]
pub struct Lookback {
    pub length: Duration,
    /// Where a chart ends. `None` for the look.
    pub until: Option<Timestamp>,
    pub is_chart: bool,
    /// Whether the user asked for it, which is worth more time.
    pub is_asked_for: bool,
    /// At least this much of it stands in for a window. Without that, it only teaches each group's rhythm.
    pub window: Option<Duration>,
}

impl Lookback {
    /// `since` is the option, where 0 turns the past off.
    pub fn of(since: Option<Duration>) -> Option<Self> {
        let length = Some(since.unwrap_or(DEFAULT_LENGTH)).filter(|length| !length.is_zero())?;
        Some(Self { length, until: None, is_chart: false, is_asked_for: since.is_some(), window: None })
    }

    pub fn as_window(self) -> Self {
        Self { window: Some(PRESENT.min(self.length)), ..self }
    }
}

pub fn read(collector: &mut Collector, look: &Snapshot, lookback: Lookback) -> Past {
    let (started, until) = (Instant::now(), look.taken_at);
    let end = lookback.until.map_or(until, |end| end.min(until));
    // Kafka takes times below 1 for requests of another kind.
    let first = Timestamp::UNIX_EPOCH + Duration::from_millis(1);
    let asked_since = end.checked_sub(lookback.length).map_or(first, |since| since.max(first));
    let since = asked_since.min(until - DEFAULT_LENGTH);
    // Each step leaves a part of the time-out to those after it.
    let most_time = if lookback.is_asked_for { Duration::MAX } else { SHORT_TIME };
    let time = most_time.min(collector.time_left() / 2);
    let most_bytes = if lookback.is_asked_for { MANY_BYTES } else { FEW_BYTES };
    let groups = collector.within(time, |collector| collector.commit_log(look, since, most_bytes));
    let mut past = Past { since, asked_since, until, groups, ..Past::default() };

    let partitions = times::partitions(&past, look);
    let wanted = times::choose(&past, partitions.len(), lookback.is_chart.then_some(end));
    past.log_ends = partitions.into_iter().map(|partition| (partition, Ok(LogEnds::default()))).collect();
    // A wave may run over, since one that is given up on would hold up the requests behind it.
    let last_wave = Instant::now() + most_time.min(collector.time_left() / 3);
    let quiet = collector.within(collector.time_left() / 2, |collector| {
        let quiet = check_newest_timestamps(collector, &mut past);
        search(collector, &mut past, &wanted, last_wave);
        quiet
    });
    if lookback.window.is_some() && quiet.len() == past.log_ends.len() && may_seem_silent(&past, look) {
        let patience = CLOCK_PATIENCE.min(collector.time_left() * 2 / 3);
        if let Err(why) = collector.check_own_clock(until, patience) {
            past.groups.values_mut().for_each(|group| *group = Err(why.clone()));
        }
    }
    if !quiet.is_empty() && collector.sleep_until(started + GROWTH_PATIENCE.min(collector.time_left() / 4)) {
        check_growth(collector, &mut past, look, quiet);
    }
    past
}

/// Whether live members with a rhythm have records waiting, and no commit is recent by this machine's clock.
fn may_seem_silent(past: &Past, look: &Snapshot) -> bool {
    let last = past.groups.values().flatten().flat_map(|it| it.commits.values()).filter_map(|it| it.last_at).max();
    let is_due = |group: &Group| {
        past.of(&group.name).is_some_and(|it| it.longest_pause.is_some())
            && group.membership.as_ref().is_ok_and(|it| !it.members.is_empty())
            && group.commits.as_ref().is_ok_and(|commits| questions::has_backlog(look, commits))
    };
    last < Some(past.until - CLOCK_TOLERANCE) && look.groups.iter().any(is_due)
}

/// Takes the times in order, and starts no wave after `last_wave`.
fn search(collector: &mut Collector, past: &mut Past, times: &[Timestamp], last_wave: Instant) {
    let size = (SEARCHES_AT_ONCE / past.log_ends.len().max(1)).clamp(1, TIMES_AT_ONCE);
    // The first few answer all later ones for a partition that is idle.
    let (first, rest) = times.split_at(times.len().min(size).min(3));
    let mut failures = BTreeMap::<TopicPartition, usize>::new();
    for wave in [first].into_iter().chain(rest.chunks(size)) {
        let open = |past: &Past, time| {
            let open = past.log_ends.iter().filter(|(_, ends)| ends.as_ref().is_ok_and(|it| it.at(time).is_none()));
            open.map(|(partition, _)| partition.clone()).collect::<Vec<_>>()
        };
        let wanted: Vec<_> = wave.iter().map(|time| (*time, open(past, *time))).collect();
        for ((topic, partition, time), found) in collector.search_all(&wanted) {
            let partition = (topic, partition);
            match (past.log_ends.get_mut(&partition), found) {
                (Some(Ok(ends)), Ok(first)) => drop(ends.0.insert(time, first)),
                (Some(ends), Err(why)) if !is_cut_short(&why) => {
                    let failed = failures.entry(partition).or_default();
                    *failed += 1;
                    if *failed > MOST_FAILED_SEARCHES || *failed == times.len() {
                        *ends = Err(why);
                    }
                }
                _ => {}
            }
        }
        let answered: Vec<_> = wave.iter().filter(|time| open(past, **time).is_empty()).collect();
        past.times.extend(answered);
        if Instant::now() >= last_wave || collector.is_interrupted() {
            break;
        }
    }
    past.times.sort();
}

fn is_cut_short(why: &Fault) -> bool {
    matches!(why.kind, FaultKind::Timeout | FaultKind::Interrupted)
}

/// Rules out topics with a timestamp in the future. Returns the partitions without a recent one.
fn check_newest_timestamps(collector: &mut Collector, past: &mut Past) -> Vec<TopicPartition> {
    let all: Vec<_> = past.log_ends.keys().cloned().collect();
    let (recent, future) = (past.until - CLOCK_TOLERANCE, Timestamp::now() + CLOCK_TOLERANCE);
    let (mut quiet, mut ahead) = (Vec::new(), BTreeSet::new());
    for ((topic, partition, time), found) in collector.search_all(&[(recent, all.clone()), (future, all)]) {
        match (found, past.log_ends.get_mut(&(topic.clone(), partition))) {
            (Ok(None), _) if time == recent => quiet.push((topic, partition)),
            (Ok(Some(_)), _) if time == future => drop(ahead.insert(topic)),
            (Err(why), Some(ends)) => *ends = Err(why),
            _ => {}
        }
    }
    let why = "it has records with timestamps in the future, so a search by time cannot tell its past log ends. Check its producers' clocks, and this one.";
    rule_out(past, &ahead, why);
    quiet
}

/// Rules out topics that grow while their newest timestamp stays old, as under a backfill or a mirror.
fn check_growth(collector: &mut Collector, past: &mut Past, look: &Snapshot, mut quiet: Vec<TopicPartition>) {
    let names: BTreeSet<_> = quiet.iter().map(|(topic, _)| topic.clone()).collect();
    let later = collector.topics(&Vec::from_iter(names));
    quiet.retain(|(topic, partition)| {
        let log = |topics: &BTreeMap<Name, Topic>| topics.get(topic)?.log(*partition);
        log(&look.topics).zip(log(&later)).is_some_and(|(before, after)| after.high_watermark > before.high_watermark)
    });
    let found = collector.search(&quiet, past.until - CLOCK_TOLERANCE);
    let old = found.into_iter().filter(|(_, found)| *found == Ok(None)).map(|((topic, ..), _)| topic);
    let why = "its new records have old timestamps, so a search by time cannot tell its past log ends. Unless a backfill or a mirror writes them, check the producers' clocks, and this one.";
    rule_out(past, &old.collect(), why);
}

fn rule_out(past: &mut Past, topics: &BTreeSet<Name>, why: &str) {
    let why = Fault::new(FaultKind::Unmeasured, why);
    let struck = past.log_ends.iter_mut().filter(|((topic, _), _)| topics.contains(topic));
    struck.for_each(|(_, ends)| *ends = Err(why.clone()));
}
