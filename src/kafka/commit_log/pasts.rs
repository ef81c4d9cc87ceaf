//! Finds each group's partition of the offsets topic, and has the span that it needs read there.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::budget::Budget;
use super::group::Gatherer;
use super::scan::{Scan, Scans, Span};
use super::{Pasts, absent, clock, of_commit_log};
use crate::kafka::api::{OFFSETS_TOPIC, partition_of};
use crate::kafka::records::ranges::RangeReader;
use crate::snapshot::{Fault, FaultKind, Group, Isolation, Log, Name, Reach, Search, Snapshot, TopicPartition};

/// The topic `__consumer_offsets` of a cluster, or of the simulator.
pub trait OffsetsTopic {
    /// Gives the log of every partition. Only those of these groups need be measured.
    fn logs(&mut self, groups: &[&Group]) -> Result<Vec<Result<Log, Fault>>, Fault>;

    fn search_for(&mut self, wanted: &[(Timestamp, Vec<TopicPartition>)]) -> Search;

    fn scan(&mut self, reader: &mut impl RangeReader, partitions: &[i32], isolation: Isolation) -> Result<(), Fault>;

    /// The time by this machine's clock.
    fn now(&self) -> Timestamp;
}

/// Each of the groups must have a reach. A failure of the whole is one of every group.
pub fn read_pasts(
    topic: &mut impl OffsetsTopic,
    groups: &[&Group],
    look: &Snapshot,
    reaches: &BTreeMap<Name, Reach>,
    budget: Budget,
) -> Result<Pasts, Fault> {
    let logs = topic.logs(groups)?;
    let mut placed = BTreeMap::<i32, Vec<&Group>>::new();
    for group in groups {
        placed.entry(partition_of(&group.name, logs.len()).ok_or_else(absent)?).or_default().push(group);
    }
    let furthest = |groups: &[&Group]| {
        let all = || groups.iter().map(|group| reaches[&group.name]);
        [all().map(|reach| reach.needed).min(), all().map(|reach| reach.wanted).min()].map(Option::unwrap_or_default)
    };
    let mut searches = BTreeMap::<_, BTreeSet<_>>::new();
    for (number, groups) in &placed {
        for time in furthest(groups) {
            searches.entry(time).or_default().insert((Name::from(OFFSETS_TOPIC), *number));
        }
    }
    let found =
        topic.search_for(&Vec::from_iter(searches.into_iter().map(|(time, places)| (time, Vec::from_iter(places)))));

    let (mut pasts, mut scans, count) = (Pasts::new(), Scans::new(budget), placed.len() as i64);
    for (number, groups) in placed {
        let [needed, wanted] = furthest(&groups);
        let first_from = |time, log: Log| {
            let first = found.get(&(OFFSETS_TOPIC.into(), number, time)).cloned().unwrap_or_else(|| Err(absent()))?;
            Ok::<_, Fault>(first.map_or(log.stable, |(offset, _)| offset))
        };
        match logs[number as usize]
            .clone()
            .and_then(|log| Ok((log, first_from(needed, log)?, first_from(wanted, log)?)))
        {
            Ok((log, first_needed, first_wanted)) => {
                let span = Span { since: wanted, first_needed, first_wanted, lead_in: budget.lead_in / count };
                let mut scan = Scan::new(number, logs.len(), log, span);
                groups.into_iter().for_each(|it| scan.add(Gatherer::new(it, look, reaches[&it.name].needs_a_record)));
                scans.all.insert(number, scan);
            }
            Err(why) => pasts.extend(groups.into_iter().map(|it| (it.name.clone(), Err(of_commit_log(&why))))),
        }
    }
    let numbers = Vec::from_iter(scans.all.keys().copied());
    match topic.scan(&mut scans, &numbers, Isolation::Committed) {
        // What was read until then still holds.
        Err(fault) if fault.kind == FaultKind::Timeout => {}
        outcome => outcome?,
    }
    clock::check_brokers(scans.all.values().filter_map(Scan::last_at).max(), topic.now())?;
    pasts.extend(scans.all.into_values().flat_map(|scan| scan.finish(look)));
    Ok(pasts)
}
