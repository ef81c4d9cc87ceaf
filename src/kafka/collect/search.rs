//! Offsets by time. A search needs no right but Describe.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::Dispatcher;
use super::leaders::{Wanted, list_offsets};
use super::metadata::{self, ByTopic};
use super::retry::{Unfinished, retrying};
use crate::kafka::api::{Error, ErrorCode, OffsetSpec, Retry};
use crate::snapshot::{Fault, FaultKind, Position, Search, TopicPartition};

type Searches = Vec<(Timestamp, Vec<TopicPartition>)>;

/// Searches for several times at once, each on its own partitions. Where a leader has moved, it asks the new one.
pub fn search(dispatcher: &mut Dispatcher, known: &mut ByTopic, wanted: &[(Timestamp, Vec<TopicPartition>)]) -> Search {
    let (mut found, mut open) = (Search::new(), wanted.to_vec());
    retrying(dispatcher, |dispatcher, retries| {
        let mut names: BTreeSet<_> =
            open.iter().flat_map(|(_, partitions)| partitions).map(|(topic, _)| topic).collect();
        names.retain(|name| retries > 0 || !known.get(*name).is_some_and(Result::is_ok));
        known.extend(metadata::describe(dispatcher, names.into_iter().cloned().collect()));
        open = search_leaders(dispatcher, known, &open, false, &mut found);
        // More requests follow within the same deadline, so one partition whose leader has moved is retried only briefly.
        Unfinished { retry: if open.is_empty() { Retry::Never } else { Retry::Briefly }, others_wait: true }
    });
    found
}

/// Searches at each of `times`, latest first, until an answer lies at or before each position.
/// To go further back could make a broker read indexes from tiered storage for nothing.
pub fn search_backwards(dispatcher: &mut Dispatcher, positions: &[Position], times: &[Timestamp]) -> Search {
    let names: BTreeSet<_> = positions.iter().map(|position| position.topic.clone()).collect();
    let topics = metadata::describe(dispatcher, Vec::from_iter(names));
    let (mut found, mut open) = (Search::new(), Vec::from_iter(positions));
    for &time in times.iter().rev() {
        let partitions: BTreeSet<_> = open.iter().map(|it| (it.topic.clone(), it.partition)).collect();
        search_leaders(dispatcher, &topics, &[(time, Vec::from_iter(partitions))], !found.is_empty(), &mut found);
        open.retain(|it| match found.get(&(it.topic.clone(), it.partition, time)) {
            Some(Ok(found)) => found.is_none_or(|(offset, _)| offset > it.offset),
            _ => false,
        });
    }
    found
}

/// It adds the answers to `found`, and returns the searches that met a leader which had moved.
fn search_leaders(
    dispatcher: &mut Dispatcher,
    topics: &ByTopic,
    searches: &[(Timestamp, Vec<TopicPartition>)],
    others_wait: bool,
    found: &mut Search,
) -> Searches {
    let (mut moved, mut wanted, left_out) = (BTreeMap::<_, Vec<_>>::new(), Wanted::new(), Error::LeftOut.fault());
    for (time, partitions) in searches {
        for (topic, number) in partitions {
            let fault = match leader(topics, topic, *number) {
                Ok(leader) => {
                    wanted.entry((OffsetSpec::Time(*time), leader)).or_default().push((topic.clone(), *number));
                    left_out.clone()
                }
                Err(error) => error.fault(),
            };
            found.insert((topic.clone(), *number, *time), Err(fault));
        }
    }
    list_offsets(dispatcher, wanted, others_wait, |(spec, (topic, number), offset)| {
        if let OffsetSpec::Time(time) = spec {
            if offset.as_ref().is_err_and(|error| error.retry() == Retry::Patiently) {
                moved.entry(time).or_default().push((topic.clone(), number));
            }
            found.insert((topic, number, time), offset.map_err(fault));
        }
    });
    moved.into_iter().collect()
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
