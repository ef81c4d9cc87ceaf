//! Finds each group's partition of the offsets topic, and reads the span that the group needs.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::group::Gatherer;
use super::old_part::{OldPartition, OldParts, Sought};
use super::scan::{Mark, Scan, Scans};
use super::{Logs, Pasts, absent, clock, of_offsets_topic};
use crate::budget::ReadBudget;
use crate::kafka::api::{OFFSETS_TOPIC, partition_of};
use crate::kafka::records::ranges::RangeReader;
use crate::parallel::{self, GROUPS_AT_ONCE};
use crate::snapshot::{Fault, FaultKind, Group, Isolation, Log, Name, Reach, Search, Searches, Snapshot};

/// The topic `__consumer_offsets` of a cluster, or of the simulator.
pub trait OffsetsTopic {
    fn partition_count(&mut self) -> Result<usize, Fault>;

    /// Measures these partitions' logs and makes the searches, in one round.
    fn measure(&mut self, partitions: &BTreeSet<i32>, searches: &Searches) -> Result<(Logs, Search), Fault>;

    fn scan(&mut self, reader: &mut impl RangeReader, partitions: &[i32], isolation: Isolation) -> Result<(), Fault>;

    /// The time by this machine's clock.
    fn now(&self) -> Timestamp;
}

/// Reads the past of each group, which must have a reach. If the whole read fails, every group gets that fault.
pub fn read_pasts(
    topic: &mut impl OffsetsTopic,
    groups: &[&Group],
    look: &Snapshot,
    reaches: &BTreeMap<Name, Reach>,
    mut budget: ReadBudget,
) -> Result<Pasts, Fault> {
    if reaches.values().any(|reach| reach.is_exhaustive) {
        budget.most_bytes = usize::MAX;
    }
    // The budget grows with the groups in doubt, so that the last commit of each of their partitions fits.
    let commits: usize = groups.iter().flat_map(|group| &group.commits).map(|commits| commits.count()).sum();
    budget.optional_bytes += commits * budget.optional_bytes_of_a_commit;
    let (count, places, mut pasts) = locate(topic, groups, reaches)?;
    let is_heavy = groups.len() > GROUPS_AT_ONCE;
    let scans = parallel::map_all(Vec::from_iter(&places), is_heavy, |(number, place)| {
        let gatherers = place.groups.iter().map(|group| Gatherer::new(group, look, &reaches[&group.name]));
        (*number, Scan::new(*number, count, place.log, [place.needed, place.wanted], gatherers.collect()))
    });
    let mut scans = Scans::new(BTreeMap::from_iter(scans), budget);
    let mut goes_on = true;
    for isolation in [Isolation::Uncommitted, Isolation::Committed] {
        scans.isolation = isolation;
        let due = scans.due();
        goes_on = goes_on && read(topic, &mut scans, &due, isolation)?;
    }
    let newest_record_at = scans.last_at();
    clock::check_brokers(newest_record_at, topic.now())?;

    let mut old = OldParts { all: BTreeMap::new(), bytes_left: scans.bytes_left(), run_length: budget.first_run };
    let why_cut_short = scans.why_cut_short();
    let finish = |scan: Scan| (scan.reached(), Vec::from_iter(scan.finish(look.taken_at, &why_cut_short)));
    let finished = parallel::map_all(scans.all.into_values().collect(), is_heavy, finish);
    for ((reached, found), (number, place)) in finished.into_iter().zip(&places) {
        let unread = place.log.start..reached;
        pasts.extend(found);
        let sought = place.groups.iter().filter_map(|group| {
            Sought::of(group, pasts.get(&group.name)?.as_ref().ok()?, reaches[&group.name].old_before?)
        });
        let sought: Vec<_> = sought.collect();
        if let Some(end) = place.old.filter(|_| goes_on && !sought.is_empty()) {
            let end = Mark { offset: end.offset.min(place.log.stable), ..end };
            old.all.insert(*number, OldPartition::new(unread, end, sought));
        }
    }
    let due = Vec::from_iter(old.all.iter().filter(|(_, part)| !part.is_read_to_its_end()).map(|(number, _)| *number));
    read(topic, &mut old, &due, Isolation::Committed)?;
    old.add_to(&mut pasts, look.taken_at);
    pasts.values_mut().flatten().for_each(|past| past.newest_record_at = newest_record_at);
    Ok(pasts)
}

/// Returns whether time and bytes are left. What was read until they ran out still holds.
fn read(
    topic: &mut impl OffsetsTopic,
    reader: &mut impl RangeReader,
    due: &[i32],
    isolation: Isolation,
) -> Result<bool, Fault> {
    match if due.is_empty() { Ok(()) } else { topic.scan(reader, due, isolation) } {
        Ok(()) => Ok(!reader.has_had_enough()),
        Err(fault) if fault.kind == FaultKind::Timeout => Ok(false),
        Err(fault) => Err(fault),
    }
}

/// The groups on one partition of the offsets topic, and how far back they reach together.
struct Place<'a> {
    groups: Vec<&'a Group>,
    log: Log,
    needed: Mark,
    wanted: Mark,
    /// Where the old part ends.
    old: Option<Mark>,
}

/// Gives the number of partitions, those that can be read, and why the groups on the others have no past.
fn locate<'a>(
    topic: &mut impl OffsetsTopic,
    groups: &[&'a Group],
    reaches: &BTreeMap<Name, Reach>,
) -> Result<(usize, BTreeMap<i32, Place<'a>>, Pasts), Fault> {
    let count = topic.partition_count()?;
    let mut placed = BTreeMap::<i32, (Vec<&Group>, Reach)>::new();
    for group in groups {
        let (number, own) = (partition_of(&group.name, count).ok_or_else(absent)?, reaches[&group.name]);
        let (groups, reach) = placed.entry(number).or_insert((Vec::new(), own));
        groups.push(group);
        (reach.needed, reach.wanted) = (reach.needed.min(own.needed), reach.wanted.min(own.wanted));
        reach.old_before = reach.old_before.max(own.old_before);
    }
    let mut searches = Searches::new();
    for (number, (_, reach)) in &placed {
        for time in [reach.needed, reach.wanted].into_iter().chain(reach.old_before) {
            searches.entry(time).or_default().insert((Name::from(OFFSETS_TOPIC), *number));
        }
    }
    let (logs, found) = topic.measure(&placed.keys().copied().collect(), &searches)?;
    let (mut places, mut failed) = (BTreeMap::new(), Pasts::new());
    for (number, (groups, reach)) in placed {
        let place = logs.get(number as usize).cloned().unwrap_or_else(|| Err(absent())).and_then(|log| {
            let mark = |time| {
                let first =
                    found.get(&(OFFSETS_TOPIC.into(), number, time)).cloned().unwrap_or_else(|| Err(absent()))?;
                let offset =
                    first.map_or(log.high_watermark, |(offset, _)| offset.clamp(log.start, log.high_watermark));
                Ok::<_, Fault>(Mark { time, offset })
            };
            let (needed, wanted, old) =
                (mark(reach.needed)?, mark(reach.wanted)?, reach.old_before.map(mark).transpose()?);
            Ok(Place { groups: groups.clone(), log, needed, wanted, old })
        });
        match place {
            Ok(place) => _ = places.insert(number, place),
            Err(why) => failed.extend(groups.iter().map(|it| (it.name.clone(), Err(of_offsets_topic(&why))))),
        }
    }
    Ok((count, places, failed))
}
