//! Each follower's log end, and its leader's.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::dispatcher::{Answer, Dispatcher};
use super::metadata;
use super::retry::{Unfinished, retrying};
use crate::config::Scope;
use crate::kafka::api::{Error, ErrorCode, ListReplicaEnds, Retry};
use crate::kafka::deadline::{Patience, READINGS_KEEP};
use crate::snapshot::{Fault, FaultKind, Follower, Name, Placement, Problem, Replicas, Topic, TopicPartition};

const MOST_RETRIES: u32 = 2;

type End = Result<i64, Arc<Fault>>;

/// Gives every follower of the topics in scope.
pub fn all(dispatcher: &mut Dispatcher, scope: &Scope) -> Replicas {
    let mut replicas = Replicas::default();
    retrying(dispatcher, |dispatcher, retries| {
        replicas = Replicas { has_all: true, ..Replicas::default() };
        let topics = metadata::in_scope(dispatcher, scope);
        let is_unlisted = topics.as_ref().is_err_and(|fault| fault.kind != FaultKind::NoMatch);
        for (name, topic) in topics.map_err(|fault| replicas.problems.push(fault.into())).unwrap_or_default() {
            let topic = topic.map_err(|error| replicas.problems.push(Problem::of_topic(&name, error.fault())));
            for (number, placement) in (0..).zip(topic.iter().flat_map(|topic| &topic.partitions)) {
                replicas.single_replicas += usize::from(placement.leader.is_some() && placement.replicas.len() == 1);
                replicas.followers.extend(followers(&name, number, placement));
            }
        }
        measure(dispatcher, &mut replicas.followers, Patience::new(true));
        // A follower seems to be ahead, or to be no replica, just after the partition has moved.
        let may_have_moved = |it: &Follower| {
            it.ends().is_some_and(|(leader, follower)| follower > leader)
                || (it.leader.is_some() && it.fault().is_some_and(|fault| fault.kind == FaultKind::NoLeader))
        };
        let is_doubtful = retries < MOST_RETRIES && (is_unlisted || replicas.followers.iter().any(may_have_moved));
        Unfinished { retry: if is_doubtful { Retry::Briefly } else { Retry::Never }, others_wait: false }
    });
    dispatcher.trace.step(format_args!("followers read: {}", replicas.followers.len()));
    replicas
}

/// Gives the followers that are out of sync, on topics whose leaders are known already.
pub fn out_of_sync(dispatcher: &mut Dispatcher, topics: &BTreeMap<Name, Topic>) -> Replicas {
    let mut behind = Vec::new();
    for (name, topic) in topics {
        for (number, partition) in (0..).zip(topic.partitions.iter().flatten()) {
            let placement = Some(&partition.placement).filter(|it| it.leader.is_some() && !it.is_whole());
            behind.extend(placement.into_iter().flat_map(|it| followers(name, number, it)).filter(|it| !it.is_in_sync));
        }
    }
    measure(dispatcher, &mut behind, Patience::brief());
    Replicas { followers: behind, ..Replicas::default() }
}

/// They come sorted by broker, and with ends that are yet to be measured.
fn followers(topic: &Name, partition: i32, placement: &Placement) -> impl Iterator<Item = Follower> {
    let mut brokers: Vec<_> = placement.replicas.iter().copied().filter(|it| Some(*it) != placement.leader).collect();
    brokers.sort_unstable();
    brokers.dedup();
    brokers.into_iter().map(move |broker| Follower {
        topic: topic.clone(),
        partition,
        broker,
        leader: placement.leader,
        is_in_sync: placement.leader.is_some() && !placement.out_of_sync.contains(&broker),
        leader_end: Ok(0),
        end: Ok(0),
    })
}

/// Followers are asked first. The other order would show them ahead of a busy leader.
fn measure(dispatcher: &mut Dispatcher, followers: &mut [Follower], patience: Patience) {
    let outdated_at = dispatcher.deadline.now() + READINGS_KEEP;
    let mut own = ends(dispatcher, followers, |it| Some(it.broker), patience);
    if dispatcher.deadline.now() > outdated_at {
        own = ends(dispatcher, followers, |it| Some(it.broker), patience);
    }
    let leaders = ends(dispatcher, followers, |it| it.leader, patience);
    let misrouted = misrouted(dispatcher, followers, patience);
    for ((follower, end), leader_end) in followers.iter_mut().zip(own).zip(leaders) {
        let checked = |broker: Option<i32>, end: End| match broker.and_then(|broker| misrouted.get(&broker)) {
            Some(fault) => Err(fault.clone()),
            None => end,
        };
        (follower.end, follower.leader_end) =
            (checked(Some(follower.broker), end), checked(follower.leader, leader_end));
    }
}

/// Finds the brokers whose address leads to another. Any replica gives its log end, but only a leader
/// answers a consumer.
fn misrouted(dispatcher: &mut Dispatcher, followers: &[Follower], patience: Patience) -> BTreeMap<i32, Arc<Fault>> {
    let led = followers.iter().filter_map(|it| Some((it.leader?, (it.topic.clone(), it.partition))));
    let led: BTreeMap<i32, TopicPartition> = led.collect();
    let brokers: BTreeSet<_> = followers.iter().map(|it| it.broker).chain(led.keys().copied()).collect();
    let (live, mut calls) = (dispatcher.transport.brokers(), dispatcher.calls(patience));
    for broker in brokers.into_iter().filter(|broker| live.contains(broker)) {
        let of_others = led.iter().filter(|(leader, _)| **leader != broker).map(|(_, place)| place.clone());
        let partitions = Vec::from_iter(of_others.collect::<BTreeSet<_>>());
        if !partitions.is_empty() && !dispatcher.is_silent(broker) {
            dispatcher.send(&calls, broker, ListReplicaEnds { as_consumer: true, partitions });
        }
    }
    let mut misrouted = BTreeMap::new();
    while let Some(Answer { broker, result, .. }) = dispatcher.next(&mut calls) {
        if result.is_ok_and(|ends| ends.iter().any(|(_, end)| end.is_ok())) {
            let why = format!(
                "the address of broker {broker} answers as another broker would. Unless leaders have just moved, check where --connect-to, a tunnel or a load balancer sends it."
            );
            misrouted.insert(broker, Fault { broker: Some(broker), ..Fault::new(FaultKind::NoLeader, why) }.into());
        }
    }
    misrouted
}

/// Gives the log end of each follower's partition, on the broker that `choose` names.
fn ends(
    dispatcher: &mut Dispatcher,
    followers: &[Follower],
    choose: fn(&Follower) -> Option<i32>,
    patience: Patience,
) -> Vec<End> {
    let place = |it: &Follower| (choose(it), (it.topic.clone(), it.partition));
    log_ends(dispatcher, &followers.iter().map(place).collect::<Vec<_>>(), patience)
}

/// Gives the log end of each partition, on the broker that comes with it. The partitions are sorted.
pub fn log_ends(dispatcher: &mut Dispatcher, places: &[(Option<i32>, TopicPartition)], patience: Patience) -> Vec<End> {
    let mut wanted = BTreeMap::<i32, Vec<TopicPartition>>::new();
    for (broker, partition) in places.iter().filter_map(|(broker, partition)| Some(((*broker)?, partition))) {
        wanted.entry(broker).or_default().push(partition.clone());
    }
    let (live, mut calls) = (dispatcher.transport.brokers(), dispatcher.calls(patience));
    let mut answers = BTreeMap::<_, Result<HashMap<_, _>, Arc<Fault>>>::new();
    for (broker, mut partitions) in wanted {
        partitions.dedup();
        if !live.contains(&broker) {
            answers.insert(broker, Err(offline(broker).into()));
        } else if dispatcher.is_silent(broker) {
            answers.insert(broker, Err(dispatcher.unanswered(broker).fault().into()));
        } else {
            dispatcher.send(&calls, broker, ListReplicaEnds { as_consumer: false, partitions });
        }
    }
    while let Some(Answer { broker, result, .. }) = dispatcher.next(&mut calls) {
        answers.insert(broker, result.map(HashMap::from_iter).map_err(|error| unread(&error).into()));
    }
    let no_leader = Arc::new(ErrorCode::LEADER_NOT_AVAILABLE.fault());
    let end = |(broker, partition): &(Option<i32>, TopicPartition)| {
        let (broker, answer) = broker.and_then(|it| answers.get_key_value(&it)).ok_or_else(|| no_leader.clone())?;
        let found = answer.as_ref().map_err(Arc::clone)?.get(partition);
        let found = found.map_or(Err(Error::LeftOut), |end| end.map_err(|code| code.at(*broker)));
        found.map_err(|error| Fault { broker: Some(*broker), ..unread(&error) }.into())
    };
    places.iter().map(end).collect()
}

fn offline(broker: i32) -> Fault {
    let message =
        format!("broker {broker} is offline: the cluster does not list it. Start it, or reassign its replicas.");
    Fault { broker: Some(broker), ..Fault::new(FaultKind::Connection, message) }
}

fn unread(error: &Error) -> Fault {
    match error.fault() {
        fault if matches!(error.code(), Some(ErrorCode::DIRECT_CLIENT_OFF | ErrorCode::DIRECT_CLIENT_FAILED)) => {
            fault.within("a replica's log end is unknown")
        }
        fault if error.code() == Some(ErrorCode::NOT_LEADER_OR_FOLLOWER) => {
            let why = "the broker gives no log end for its replica. Either the partition is being reassigned, or this service answers only for leaders, as Redpanda does.";
            Fault { message: why.into(), ..fault }
        }
        fault => fault,
    }
}
