//! Who holds a transaction open. A partition's leader knows the producer, and a coordinator knows its transaction.

use std::collections::{BTreeMap, BTreeSet};

use jiff::SignedDuration;

use super::denials::{Denials, Operation};
use super::dispatcher::{Answer, Dispatcher};
use super::{metadata, search};
use crate::kafka::api::{
    ActiveProducer, DescribeProducers, DescribeTransactions, DescribedTransaction, Error, ErrorCode, ListTransactions,
};
use crate::kafka::deadline::Patience;
use crate::snapshot::{Fault, FaultKind, Name, OpenTransaction, TopicPartition, TransactionState};

const TRANSACTIONS_TOPIC: &str = "__transaction_state";
const PROBE: &str = "laglens-probe-transaction";

type ByPartition<T> = BTreeMap<TopicPartition, Result<T, Fault>>;

/// Gives the oldest open transaction of each partition that still has one. `partitions` are sorted.
pub fn transactions(
    dispatcher: &mut Dispatcher,
    denials: &mut Denials,
    partitions: &[TopicPartition],
) -> ByPartition<OpenTransaction> {
    let open = oldest_producers(dispatcher, denials, partitions);
    let producer_ids: BTreeSet<_> = open.values().flatten().map(|producer| producer.producer_id).collect();
    let (known, unheard) = coordinators(dispatcher, Vec::from_iter(producer_ids));
    let (mut found, mut doubt) = (ByPartition::new(), None);
    for (partition, producer) in &open {
        let transaction = producer.clone().and_then(|ActiveProducer { producer_id, first_offset }| {
            let (transactional_id, state) = match known.get(&producer_id) {
                Some((broker, id)) => (Some(id.clone()), state(dispatcher, *broker, id, partition)?),
                None => {
                    doubt
                        .get_or_insert_with(|| unheard.clone().map_or_else(|| sees_all(dispatcher, denials), Err))
                        .clone()?;
                    (None, TransactionState::Hanging)
                }
            };
            Ok(OpenTransaction { producer_id, first_offset, transactional_id, state })
        });
        found.insert(partition.clone(), transaction);
    }
    // A transaction that has ended meanwhile would seem to hang, or be taken for its producer's next.
    let named: Vec<_> = found.iter().filter(|(_, it)| it.is_ok()).map(|(partition, _)| partition.clone()).collect();
    let mut later = oldest_producers(dispatcher, denials, &named);
    for partition in named {
        match later.remove(&partition) {
            Some(Err(fault)) => drop(found.insert(partition, Err(fault))),
            now if now.as_ref() != open.get(&partition) => drop(found.remove(&partition)),
            _ => {}
        }
    }
    found
}

fn oldest_producers(
    dispatcher: &mut Dispatcher,
    denials: &mut Denials,
    partitions: &[TopicPartition],
) -> ByPartition<ActiveProducer> {
    let names: BTreeSet<_> = partitions.iter().map(|(topic, _)| topic.clone()).collect();
    let topics = metadata::describe(dispatcher, Vec::from_iter(names));
    let (mut found, mut wanted) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
    for place @ (topic, number) in partitions {
        let error = match search::leader(&topics, topic, *number) {
            _ if denials.has(Operation::Read, topic) => ErrorCode::TOPIC_AUTHORIZATION_FAILED.into(),
            Ok(leader) => {
                wanted.entry(leader).or_default().push(place.clone());
                Error::LeftOut
            }
            Err(error) => error,
        };
        found.insert(place.clone(), Err(error));
    }
    let mut calls = dispatcher.calls(Patience::brief());
    wanted
        .into_iter()
        .for_each(|(leader, partitions)| dispatcher.send(&calls, leader, DescribeProducers { partitions }));
    while let Some(Answer { broker, request, result }) = dispatcher.next(&mut calls) {
        match result {
            Ok(answers) => {
                found.extend(answers.into_iter().map(|(place, it)| (place, it.map_err(|code| code.at(broker)))))
            }
            Err(error) => found.extend(request.partitions.into_iter().map(|place| (place, Err(error.clone())))),
        }
    }
    let mut oldest = ByPartition::new();
    for (place, producers) in found {
        let producer = producers.map(|all| all.into_iter().min_by_key(|it| it.first_offset)).map_err(|error| {
            if error.code() != Some(ErrorCode::TOPIC_AUTHORIZATION_FAILED) {
                return fault(&error);
            }
            denials.note(Operation::Read, &place.0);
            Fault::new(FaultKind::Authorization, "access is denied. Ask for the Read right on the topic.")
        });
        oldest.extend(producer.transpose().map(|producer| (place, producer)));
    }
    oldest
}

/// Gives each producer's coordinator and transactional id, and why some may be missing.
fn coordinators(dispatcher: &mut Dispatcher, producer_ids: Vec<i64>) -> (BTreeMap<i64, (i32, Name)>, Option<Fault>) {
    let (mut known, mut unheard, mut calls) = (BTreeMap::new(), None, dispatcher.calls(Patience::brief()));
    // An empty filter would list every transaction.
    let brokers = if producer_ids.is_empty() { Vec::new() } else { dispatcher.transport.brokers() };
    for broker in brokers {
        dispatcher.send(&calls, broker, ListTransactions { producer_ids: producer_ids.clone() });
    }
    while let Some(Answer { broker, result, .. }) = dispatcher.next(&mut calls) {
        match result {
            Ok(listed) => known.extend(listed.into_iter().map(|(producer, id)| (producer, (broker, id)))),
            Err(error) => unheard = Some(fault(&error)),
        }
    }
    (known, unheard)
}

fn state(
    dispatcher: &mut Dispatcher,
    broker: i32,
    id: &Name,
    partition: &TopicPartition,
) -> Result<TransactionState, Fault> {
    let described = describe(dispatcher, broker, id).map_err(|error| fault(&error))?;
    Ok(match described.started_at {
        _ if !described.partitions.contains(partition) => TransactionState::Hanging,
        Some(started_at) if described.is_ongoing => {
            let timeout = Some(described.timeout_ms).filter(|millis| *millis < i32::MAX);
            let end = |millis: i32| started_at.checked_add(SignedDuration::from_millis(millis.into())).ok();
            TransactionState::Ongoing { started_at, times_out_at: timeout.and_then(end) }
        }
        _ => TransactionState::Ending,
    })
}

fn describe(dispatcher: &mut Dispatcher, broker: i32, id: &Name) -> Result<DescribedTransaction, Error> {
    let mut calls = dispatcher.calls(Patience::brief());
    dispatcher.send(&calls, broker, DescribeTransactions { transactional_id: id.clone() });
    dispatcher.next(&mut calls).map_or(Err(Error::LeftOut), |answer| answer.result)
}

/// Checks that a producer which no coordinator listed is known to none. Kafka leaves out, without a word, the ids
/// that may not be described and those whose coordinator is down. A made-up id shows whether all may be described.
fn sees_all(dispatcher: &mut Dispatcher, denials: &mut Denials) -> Result<(), Fault> {
    let (probe, topic) = (Name::from(PROBE), Name::from(TRANSACTIONS_TOPIC));
    let denied = ErrorCode::TRANSACTIONAL_ID_AUTHORIZATION_FAILED;
    if !denials.has(Operation::Describe, &probe) {
        let broker = dispatcher.healthy_broker().ok_or_else(|| Error::LeftOut.fault())?;
        match describe(dispatcher, broker, &probe).map_err(|error| (error.code(), error)) {
            Err((Some(code), _)) if code == denied => denials.note(Operation::Describe, &probe),
            Ok(_) | Err((Some(ErrorCode::TRANSACTIONAL_ID_NOT_FOUND | ErrorCode::NOT_COORDINATOR), _)) => {}
            Err((_, error)) => return Err(fault(&error)),
        }
    }
    if denials.has(Operation::Describe, &probe) {
        return Err(denied.fault());
    }
    let coordinators = match denials.has(Operation::Describe, &topic) {
        true => Err(ErrorCode::TOPIC_AUTHORIZATION_FAILED.into()),
        false => metadata::describe(dispatcher, vec![topic.clone()]).remove(&topic).unwrap_or(Err(Error::LeftOut)),
    };
    let live = dispatcher.transport.brokers();
    match coordinators.map_err(|error| (error.code(), error)) {
        Ok(it) if it.partitions.iter().all(|it| it.leader.is_some_and(|leader| live.contains(&leader))) => Ok(()),
        Ok(_) => Err(fault(&ErrorCode::COORDINATOR_NOT_AVAILABLE.into())),
        Err((Some(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION), _)) => Ok(()),
        Err((Some(ErrorCode::TOPIC_AUTHORIZATION_FAILED), _)) => {
            denials.note(Operation::Describe, &topic);
            let why =
                "no coordinator lists it, so it may hang. To tell, ask for the Describe right on __transaction_state.";
            Err(Fault::new(FaultKind::Authorization, why))
        }
        Err((_, error)) => Err(error.fault()),
    }
}

fn fault(error: &Error) -> Fault {
    match error.code() {
        Some(ErrorCode::UNSUPPORTED_VERSION) => Fault::new(FaultKind::Unsupported, "that takes Kafka 3.0 or later."),
        Some(code) if code.is_about_coordinator() => Fault::new(
            FaultKind::NoCoordinator,
            "a transaction coordinator is down or still loading. Check the brokers that hold __transaction_state.",
        ),
        _ => error.fault(),
    }
}
