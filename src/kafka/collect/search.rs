//! Offsets by time. A search needs no right but Describe.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::dispatcher::{Calls, Dispatcher};
use super::leaders::{self, Wanted};
use super::metadata::{self, ByTopic};
use super::retry::{Unfinished, retrying};
use crate::kafka::api::{Error, ErrorCode, ListOffsets, OffsetSpec, Retry};
use crate::snapshot::{Fault, FaultKind, Position, Search, Searches};

/// Searches that have been sent, and not yet awaited.
pub struct Searching<'a> {
    wanted: &'a Searches,
    calls: Calls<ListOffsets>,
}

impl<'a> Searching<'a> {
    pub fn start(dispatcher: &mut Dispatcher, known: &mut ByTopic, wanted: &'a Searches) -> Self {
        metadata::describe_unknown(dispatcher, known, wanted.values().flatten().map(|(topic, _)| topic));
        Self::send(dispatcher, known, wanted, false)
    }

    /// Where a leader has moved, the new one is asked.
    pub fn finish(self, dispatcher: &mut Dispatcher, known: &mut ByTopic) -> Search {
        let (mut found, mut moved) = self.receive(dispatcher, known);
        retrying(dispatcher, |dispatcher, retries| {
            if retries > 0 {
                let names: BTreeSet<_> = moved.values().flatten().map(|(topic, _)| topic.clone()).collect();
                known.extend(metadata::describe(dispatcher, Vec::from_iter(names)));
                let (again, moved_again) = Searching::send(dispatcher, known, &moved, false).receive(dispatcher, known);
                found.extend(again);
                moved = moved_again;
            }
            // More requests follow within the same deadline, so one partition whose leader has moved is retried only briefly.
            Unfinished { retry: if moved.is_empty() { Retry::Never } else { Retry::Briefly }, others_wait: true }
        });
        found
    }

    fn send(dispatcher: &mut Dispatcher, topics: &ByTopic, wanted: &'a Searches, others_wait: bool) -> Self {
        let mut by_leader = Wanted::new();
        for (time, partitions) in wanted {
            for (topic, number) in partitions {
                if let Ok(leader) = leader(topics, topic, *number) {
                    by_leader.entry((OffsetSpec::Time(*time), leader)).or_default().push((topic.clone(), *number));
                }
            }
        }
        Self { wanted, calls: leaders::send(dispatcher, by_leader, others_wait) }
    }

    /// Gives an answer or a fault for each search, and the searches that met a leader which had moved.
    fn receive(self, dispatcher: &mut Dispatcher, topics: &ByTopic) -> (Search, Searches) {
        let (mut answers, mut moved) = (Vec::new(), Searches::new());
        leaders::receive(dispatcher, self.calls, |(spec, (topic, number), offset)| {
            if let OffsetSpec::Time(time) = spec {
                if offset.as_ref().is_err_and(|error| error.retry() == Retry::Patiently) {
                    moved.entry(time).or_default().insert((topic.clone(), number));
                }
                answers.push(((topic, number, time), offset.map_err(fault)));
            }
        });
        let mut found = Search::from_iter(answers);
        if found.len() < self.wanted.values().map(BTreeSet::len).sum() {
            for (time, partitions) in self.wanted {
                for (topic, number) in partitions {
                    let why = || leader(topics, topic, *number).err().unwrap_or(Error::LeftOut).fault();
                    found.entry((topic.clone(), *number, *time)).or_insert_with(|| Err(why()));
                }
            }
        }
        (found, moved)
    }
}

/// Searches at each of `times`, latest first, until an answer lies at or before each position.
/// To go further back could make a broker read indexes from tiered storage for nothing.
pub fn search_backwards(
    dispatcher: &mut Dispatcher,
    known: &mut ByTopic,
    positions: &[Position],
    times: &[Timestamp],
) -> Search {
    metadata::describe_unknown(dispatcher, known, positions.iter().map(|position| &position.topic));
    let (mut found, mut open) = (Search::new(), Vec::from_iter(positions));
    for &time in times.iter().rev() {
        let wanted = Searches::from([(time, open.iter().map(|it| (it.topic.clone(), it.partition)).collect())]);
        found.extend(Searching::send(dispatcher, known, &wanted, !found.is_empty()).receive(dispatcher, known).0);
        open.retain(|it| match found.get(&(it.topic.clone(), it.partition, time)) {
            Some(Ok(found)) => found.is_none_or(|(offset, _)| offset > it.offset),
            _ => false,
        });
    }
    found
}

pub fn leader(topics: &ByTopic, topic: &str, number: i32) -> Result<i32, Error> {
    let topic = topics.get(topic).ok_or(Error::LeftOut)?.as_ref().map_err(Error::clone)?;
    let placement = usize::try_from(number).ok().and_then(|index| topic.partitions.get(index)).ok_or(Error::LeftOut)?;
    Ok(placement.leader.ok_or(ErrorCode::LEADER_NOT_AVAILABLE)?)
}

fn fault(error: Error) -> Fault {
    let (why, broker) = match error {
        // Kafka answers so for some seconds after a tiered partition gets a leader.
        Error::Code { code: ErrorCode::REPLICA_NOT_AVAILABLE, broker } => (
            "the broker cannot search the partition by time yet, as while it loads tiered storage. Look again in a moment.",
            broker,
        ),
        Error::Code { code: ErrorCode::UNKNOWN_SERVER_ERROR, broker } => (
            "the broker failed to search the partition by time, as it does where a compressed batch is damaged. Its log may say more.",
            broker,
        ),
        _ => return error.fault(),
    };
    Fault { broker, ..Fault::new(FaultKind::Broker, why) }
}
