//! Reads groups' past commits and members from the commit log, the topic `__consumer_offsets`.

mod clock;
mod group;
mod members;
pub mod record;
mod scan;
mod silence;
pub mod wholeness;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use super::api::{ErrorCode, OFFSETS_TOPIC, partition_of};
use super::rdkafka::Role;
use super::{Collector, Operation, collect};
use crate::snapshot::{Fault, FaultKind, Group, GroupPast, Log, Name, Partition, Reach, Snapshot};
use group::Gatherer;
use scan::{Scan, Span};

/// So many offsets before the span are read too, shared among the partitions.
const LEAD_IN: i64 = 20_000;
/// A transaction holds its commits open for milliseconds, unless its producer has died.
const TRANSACTION_PATIENCE: Duration = Duration::from_millis(400);

type Pasts = BTreeMap<Name, Result<GroupPast, Fault>>;

impl Collector {
    /// Gives the past of each group that has a reach, as far back as that says or as `most_bytes` allow.
    pub fn commit_log(&mut self, look: &Snapshot, reaches: &BTreeMap<Name, Reach>, most_bytes: usize) -> Pasts {
        let wanted = look.groups.iter().filter(|group| group.commits.is_ok() && reaches.contains_key(&group.name));
        let (shares, groups): (Vec<_>, Vec<_>) =
            wanted.filter(|group| group.external.is_none()).partition(|group| group.is_share());
        let pasts = if groups.is_empty() { Ok(Pasts::new()) } else { self.scan(&groups, look, reaches, most_bytes) };
        self.clients.iter_mut().for_each(|clients| clients.close(Role::CommitLog));
        let unknown =
            |groups: &[&Group], fault: Fault| groups.iter().map(|it| (it.name.clone(), Err(fault.clone()))).collect();
        let why = "Kafka does not store a share group's progress in __consumer_offsets. To get a history of it, keep watch --record running.";
        let mut of_shares: Pasts = unknown(&shares, Fault::new(FaultKind::Unsupported, why));
        of_shares.append(&mut pasts.unwrap_or_else(|fault| unknown(&groups, fault)));
        of_shares
    }

    fn scan(
        &mut self,
        groups: &[&Group],
        look: &Snapshot,
        reaches: &BTreeMap<Name, Reach>,
        most_bytes: usize,
    ) -> Result<Pasts, Fault> {
        // Only now, since a client that has been refused must not ask for the topic.
        let partitions =
            self.commit_log_offsets(|count| groups.iter().filter_map(|it| partition_of(&it.name, count)).collect())?;
        self.clients.iter_mut().try_for_each(|clients| clients.fetcher(Role::CommitLog).map(drop))?;
        let mut placed = BTreeMap::<i32, Vec<&Group>>::new();
        for group in groups {
            let partition = partition_of(&group.name, partitions.len()).ok_or_else(absent)?;
            placed.entry(partition).or_default().push(group);
        }
        let numbers: Vec<_> = placed.keys().copied().collect();
        let logs = self.await_transactions(partitions.clone(), &numbers);
        let furthest = |groups: &[&Group]| {
            let all = || groups.iter().map(|group| reaches[&group.name]);
            [all().map(|reach| reach.needed).min(), all().map(|reach| reach.wanted).min()]
                .map(Option::unwrap_or_default)
        };
        let mut searches = BTreeMap::<_, BTreeSet<_>>::new();
        for (number, groups) in &placed {
            furthest(groups)
                .into_iter()
                .for_each(|time| _ = searches.entry(time).or_default().insert((Name::from(OFFSETS_TOPIC), *number)));
        }
        let found =
            self.search_all(&Vec::from_iter(searches.into_iter().map(|(time, places)| (time, Vec::from_iter(places)))));

        let (mut pasts, mut scans) = (Pasts::new(), BTreeMap::new());
        for ((number, groups), log) in placed.into_iter().zip(logs) {
            let [needed, wanted] = furthest(&groups);
            let first_from = |time, log: Log| {
                let first =
                    found.get(&(OFFSETS_TOPIC.into(), number, time)).cloned().unwrap_or_else(|| Err(absent()))?;
                Ok::<_, Fault>(first.map_or(log.stable, |(offset, _)| offset))
            };
            match log.and_then(|log| Ok((log, first_from(needed, log)?, first_from(wanted, log)?))) {
                Ok((log, first_needed, first_wanted)) => {
                    let span =
                        Span { since: wanted, first_needed, first_wanted, lead_in: LEAD_IN / numbers.len() as i64 };
                    let mut scan = Scan::new(number, partitions.len(), log, span);
                    groups
                        .into_iter()
                        .for_each(|group| scan.add(Gatherer::new(group, look, reaches[&group.name].needs_a_record)));
                    scans.insert(number, scan);
                }
                Err(why) => pasts.extend(groups.into_iter().map(|it| (it.name.clone(), Err(of_commit_log(&why))))),
            }
        }
        let connection = self.clients.as_mut().ok_or_else(absent)?.fetcher(Role::CommitLog)?;
        connection.bootstrap(&self.deadline)?;
        let cost = scan::read(&connection.client, &self.deadline, &mut scans, most_bytes);
        self.settings.trace.step(format_args!("commit log read; records: {}, bytes: {}", cost.records, cost.bytes));
        self.deadline.interruption().map_or(Ok(()), Err)?;
        clock::check_brokers(scans.values().filter_map(Scan::last_at).max())?;
        pasts.extend(scans.into_values().flat_map(|scan| scan.finish(look)));
        // Each refusal is a line in the broker's audit log, so a run that goes on does not ask again and again.
        if pasts.values().any(|past| past.as_ref().is_err_and(|why| why.kind == FaultKind::Authorization)) {
            self.cache.denials.note(Operation::Read, &OFFSETS_TOPIC.into());
        }
        Ok(pasts)
    }

    /// Gives all partitions, and measures those that `choose` takes from so many.
    fn commit_log_offsets(&mut self, choose: impl FnOnce(usize) -> BTreeSet<i32>) -> Result<Vec<Partition>, Fault> {
        let name = Name::from(OFFSETS_TOPIC);
        if [Operation::Describe, Operation::Read].into_iter().any(|it| self.cache.denials.has(it, &name)) {
            return Err(denied());
        }
        let topic =
            self.follow_up(|dispatcher, _| collect::partitions_of(dispatcher, &name, choose)).ok_or_else(absent)?;
        topic.partitions.map_err(|why| of_commit_log(&why))
    }

    /// The logs with these numbers. Each keeps an open transaction only if that stays open.
    fn await_transactions(&mut self, first: Vec<Partition>, numbers: &[i32]) -> Vec<Result<Log, Fault>> {
        let log_of =
            |all: &[Partition], number: i32| all.get(number as usize).map_or(Err(absent()), |it| it.log.clone());
        let mut logs: Vec<_> = numbers.iter().map(|number| log_of(&first, *number)).collect();
        let end = Instant::now() + TRANSACTION_PATIENCE;
        while logs.iter().flatten().any(|log| log.stable < log.high_watermark)
            && Instant::now() < end
            && self.sleep_until(Instant::now() + TRANSACTION_PATIENCE / 16)
            && let Ok(later) = self.commit_log_offsets(|_| numbers.iter().copied().collect())
        {
            for (log, number) in logs.iter_mut().zip(numbers) {
                if let (Ok(log), Ok(later)) = (log, log_of(&later, *number)) {
                    log.stable = later.stable.min(log.high_watermark);
                }
            }
        }
        logs
    }
}

fn fault(error: ErrorCode) -> Fault {
    match error {
        code if code.is_undecodable() => Fault::new(
            FaultKind::Client,
            "laglens cannot decode a batch of __consumer_offsets. Check its segments with kafka-dump-log, or use a shorter --since.",
        ),
        ErrorCode::AUTO_OFFSET_RESET => {
            Fault::new(FaultKind::Broker, "__consumer_offsets was cut while it was read. Look again.")
        }
        _ => of_commit_log(&error.fault()),
    }
}

fn of_commit_log(why: &Fault) -> Fault {
    match why.kind {
        FaultKind::Authorization => denied(),
        FaultKind::UnknownTopic => absent(),
        _ => why.clone().within("__consumer_offsets cannot be read"),
    }
}

fn denied() -> Fault {
    Fault::new(
        FaultKind::Authorization,
        "reading __consumer_offsets is denied. Ask for the ACL: --operation Read --topic __consumer_offsets.",
    )
}

fn absent() -> Fault {
    Fault::new(
        FaultKind::Unsupported,
        "this cluster does not show __consumer_offsets. To get a history there, keep watch --record running.",
    )
}
