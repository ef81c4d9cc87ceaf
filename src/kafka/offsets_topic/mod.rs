//! Reads groups' past commits and members from the offsets topic, `__consumer_offsets`.

mod clock;
mod commits;
mod group;
mod members;
mod old_part;
mod pasts;
pub mod record;
mod runs;
mod scan;
pub mod wholeness;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::api::{ErrorCode, OFFSETS_TOPIC};
use super::clients::Clients;
use super::collect::Searching;
use super::records::ranges::RangeReader;
use super::{Collector, Operation, collect};
use crate::budget::ReadBudget;
use crate::snapshot::{Fault, FaultKind, Group, GroupPast, Isolation, Log, Name, Reach, Search, Searches, Snapshot};

pub use pasts::{OffsetsTopic, read_pasts};

/// A transaction holds its commits open for milliseconds, unless its producer has died.
const TRANSACTION_PATIENCE: Duration = Duration::from_millis(400);

/// Indexed by partition.
pub type Logs = Vec<Result<Log, Fault>>;

type Pasts = BTreeMap<Name, Result<GroupPast, Fault>>;

impl OffsetsTopic for Collector {
    fn partition_count(&mut self) -> Result<usize, Fault> {
        let name = Name::from(OFFSETS_TOPIC);
        if self.cache.denials.hides(&name) {
            return Err(denied());
        }
        if !self.cache.topics.contains_key(&name) {
            self.follow_up(|dispatcher, cache| collect::describe_unknown(dispatcher, &mut cache.topics, [&name]));
        }
        match self.cache.topics.get(&name).ok_or_else(absent)? {
            Ok(topic) => Ok(topic.partitions.len()),
            Err(error) => Err(of_offsets_topic(&error.fault())),
        }
    }

    fn measure(&mut self, partitions: &BTreeSet<i32>, searches: &Searches) -> Result<(Logs, Search), Fault> {
        let (mut logs, search) = self.logs_and_search(partitions, searches)?;
        let end = Instant::now() + TRANSACTION_PATIENCE;
        while logs.iter().flatten().any(|log| log.stable < log.high_watermark)
            && Instant::now() < end
            && self.sleep_until(Instant::now() + TRANSACTION_PATIENCE / 16)
            && let Ok((later, _)) = self.logs_and_search(partitions, &Searches::new())
        {
            for (log, later) in logs.iter_mut().zip(later) {
                if let (Ok(log), Ok(later)) = (log, later) {
                    log.stable = later.stable.min(log.high_watermark);
                }
            }
        }
        Ok((logs, search))
    }

    fn scan(&mut self, reader: &mut impl RangeReader, partitions: &[i32], isolation: Isolation) -> Result<(), Fault> {
        self.read_for(reader, &OFFSETS_TOPIC.into(), partitions, isolation)
    }

    fn now(&self) -> Timestamp {
        Timestamp::now()
    }
}

impl Collector {
    /// Gives the past of each group that has a reach, as far back as that says or as the budget allows.
    pub fn pasts(&mut self, look: &Snapshot, reaches: &BTreeMap<Name, Reach>, budget: ReadBudget) -> Pasts {
        let wanted = look.groups.iter().filter(|group| group.commits.is_ok() && reaches.contains_key(&group.name));
        let (shares, groups): (Vec<_>, Vec<_>) =
            wanted.filter(|group| group.external.is_none()).partition(|group| group.is_share());
        self.clients.iter_mut().for_each(Clients::abandon_reads);
        let pasts = if groups.is_empty() { Ok(Pasts::new()) } else { read_pasts(self, &groups, look, reaches, budget) };
        let unknown =
            |groups: &[&Group], fault: Fault| groups.iter().map(|it| (it.name.clone(), Err(fault.clone()))).collect();
        let why = "Kafka does not store a share group's progress in __consumer_offsets. To get a history of it, keep watch --record running.";
        let mut of_shares: Pasts = unknown(&shares, Fault::new(FaultKind::Unsupported, why));
        let mut pasts = pasts.unwrap_or_else(|fault| unknown(&groups, fault));
        // Each refusal is a line in the broker's audit log, so a run that goes on does not ask again and again.
        if pasts.values().any(|past| past.as_ref().is_err_and(|why| why.kind == FaultKind::Authorization)) {
            self.cache.denials.note(Operation::Read, &OFFSETS_TOPIC.into());
        }
        pasts.append(&mut of_shares);
        pasts
    }

    /// Measures the chosen partitions while the searches are under way.
    fn logs_and_search(&mut self, chosen: &BTreeSet<i32>, searches: &Searches) -> Result<(Logs, Search), Fault> {
        let (topic, search) = self.follow_up(|dispatcher, cache| {
            let searching = Searching::start(dispatcher, &mut cache.topics, searches);
            let topic = collect::partitions_of(dispatcher, &mut cache.topics, &OFFSETS_TOPIC.into(), chosen);
            (topic, searching.finish(dispatcher, &mut cache.topics))
        });
        self.settings.trace.step(format_args!("{OFFSETS_TOPIC} measured; searches: {}", search.len()));
        let partitions = topic.ok_or_else(absent)?.partitions.map_err(|why| of_offsets_topic(&why))?;
        Ok((partitions.into_iter().map(|it| it.log).collect(), search))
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
        _ => of_offsets_topic(&error.fault()),
    }
}

fn of_offsets_topic(why: &Fault) -> Fault {
    match why.kind {
        FaultKind::Authorization => denied(),
        FaultKind::UnknownTopic => absent(),
        _ => why.clone().within("__consumer_offsets cannot be read"),
    }
}

fn disagreement() -> Fault {
    Fault::new(
        FaultKind::Unsupported,
        "__consumer_offsets does not hold the commits where Apache Kafka keeps them. To have a past on this cluster, keep watch --record running.",
    )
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
