//! The members of each kind of group.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::groups::{is_of_consumers, state};
use super::{Answer, Api, Names, assigned, error, usual};
use crate::kafka::api::DEPARTED_EPOCH;
use crate::kafka::api::wire::Reader;
use crate::snapshot::{
    Epochs, GroupState, Member, MemberEpoch, Membership, Protocol, Restore, Subscription, Tasks, TopicPartition,
    Topology,
};

pub fn classic_group<'a>(body: &mut Reader<'a>, names: &mut Names<'a>) -> Option<Answer<'a, Membership>> {
    let (error, group, state, protocol_type, assignor) =
        (error(body)?, body.text()?, body.text()?, body.text()?, body.text()?);
    let members = body.structs(|it| {
        let (id, instance, client, host) = (it.text()?, it.nullable_string()?, it.text()?, it.text()?);
        let (mut subscribed, mut assignment) = (Reader::new(it.bytes()?), Reader::new(it.bytes()?));
        let topics = subscribed.i16().and_then(|_version| subscribed.list(|it| names.read(it)));
        let subscription = topics.map(Subscription::of);
        // Any member can write any bytes here, so they may be undecodable in a sound response.
        let partitions = match assignment.left() {
            0 => Some(Vec::new()),
            _ => assignment.i16().and_then(|_version| assignment.list(|topic| assigned(topic, names))),
        };
        Some(
            partitions
                .map(|partitions| Member { subscription, ..member(id, instance, client, host, partitions) }.into()),
        )
    })?;
    let _authorized_operations = body.i32()?;
    let members = if is_of_consumers(protocol_type) { members.into_iter().collect::<Option<_>>() } else { None };
    let membership = members.and_then(|members| membership(state, Protocol::Classic, assignor, members));
    Some((group, usual(error, membership.map(with_unassigned_topics))))
}

pub fn consumer_group<'a>(body: &mut Reader<'a>, api: Api, names: &mut Names<'a>) -> Option<Answer<'a, Membership>> {
    let (error, _words, group, state) = (error(body)?, body.nullable_string()?, body.text()?, body.text()?);
    let (group_epoch, target_assignment, assignor) = (body.i32()?, body.i32()?, body.text()?);
    let mut epochs = Epochs { group: group_epoch, target_assignment, members: BTreeMap::new() };
    let members = body.structs(|it| {
        let (id, instance, _rack, epoch) = (it.text()?, it.nullable_string()?, it.nullable_string()?, it.i32()?);
        let (client, host, topics, pattern) =
            (it.text()?, it.text()?, it.list(|it| names.read(it))?, it.nullable_string()?);
        let pattern = pattern.filter(|it| !it.is_empty()).map(|it| String::from_utf8_lossy(it).into_owned());
        let subscription = Some(Subscription { topics: topics.into_iter().collect(), pattern }.into());
        let (current, target_assignment) = (assignment(it, names)?, sorted(assignment(it, names)?));
        let is_upgraded = match if api == Api::CONSUMER_GROUP_DESCRIBE { it.array()? } else { [0xff] } {
            [0] => Some(false),
            [1] => Some(true),
            _ => None,
        };
        epochs.members.insert(id.to_owned(), MemberEpoch { epoch, target_assignment, is_upgraded });
        Some((Member { subscription, ..member(id, instance, client, host, current) }.into(), epoch))
    })?;
    let (_authorized_operations, epochs) = (body.i32()?, Some(Arc::new(epochs)));
    let membership = membership_by_epoch(state, Protocol::Consumer, assignor, members);
    Some((group, usual(error, membership.map(|it| with_unassigned_topics(Membership { epochs, ..it })))))
}

pub fn share_group<'a>(body: &mut Reader<'a>, names: &mut Names<'a>) -> Option<Answer<'a, Membership>> {
    let (error, _words, group, state) = (error(body)?, body.nullable_string()?, body.text()?, body.text()?);
    let (_group_epoch, _assignment_epoch, assignor) = (body.i32()?, body.i32()?, body.text()?);
    let members = body.structs(|it| {
        let (id, _rack, _epoch, client, host) = (it.text()?, it.nullable_string()?, it.i32()?, it.text()?, it.text()?);
        let subscription = Some(Subscription::of(it.list(|it| names.read(it))?));
        Some(Member { subscription, ..member(id, None, client, host, assignment(it, names)?) }.into())
    })?;
    let _authorized_operations = body.i32()?;
    let membership = membership(state, Protocol::Share, assignor, members);
    Some((group, usual(error, membership)))
}

fn assignment<'a>(body: &mut Reader<'a>, names: &mut Names<'a>) -> Option<Vec<Vec<TopicPartition>>> {
    let topics = body.structs(|topic| topic.array::<16>().and_then(|_id| assigned(topic, names)))?;
    body.skip_tagged_fields().map(|()| topics)
}

/// A task's partitions are its number times its topics, so a few bytes could name a great many.
const MOST_PARTITIONS: usize = 1_000_000;

pub fn streams_group<'a>(body: &mut Reader<'a>, names: &mut Names<'a>) -> Option<Answer<'a, Membership>> {
    let (error, _words, group, state) = (error(body)?, body.nullable_string()?, body.text()?, body.text()?);
    let (_group_epoch, _assignment_epoch) = (body.i32()?, body.i32()?);
    let (topology, mut room) = (body.nullable_struct(|it| topology(it, names))?.unwrap_or_default(), MOST_PARTITIONS);
    let subscription = Subscription::of(topology.0.values().flatten().cloned());
    let members = body.structs(|it| {
        let (id, epoch, instance, _rack) = (it.text()?, it.i32()?, it.nullable_string()?, it.nullable_string()?);
        let (client, host, _topology_epoch, _process) = (it.text()?, it.text()?, it.i32()?, it.string()?);
        let _endpoint = it.nullable_struct(|it| it.string().and(it.i16()))?;
        let _client_tags = skip_pairs(it)?;
        let (offsets, ends) = (task_offsets(it)?, task_offsets(it)?);
        let (active, _target, _is_classic) = (active_tasks(it)?, active_tasks(it)?, it.array::<1>()?);
        let partitions: Vec<_> = active.iter().flat_map(|tasks| topology.partitions(tasks)).take(room + 1).collect();
        room = room.checked_sub(partitions.len())?;
        let (subscription, restores) = (Some(subscription.clone()), restores(&topology, &active, &offsets, &ends));
        Some((Member { subscription, restores, ..member(id, instance, client, host, vec![partitions]) }.into(), epoch))
    })?;
    let (_authorized_operations, topology) = (body.i32()?, Some(Arc::new(topology)));
    Some((
        group,
        usual(
            error,
            membership_by_epoch(state, Protocol::Streams, "", members).map(|it| Membership { topology, ..it }),
        ),
    ))
}

/// Offsets in changelogs, by subtopology and task.
type TaskOffsets<'a> = BTreeMap<(&'a str, i32), i64>;

fn task_offsets<'a>(body: &mut Reader<'a>) -> Option<TaskOffsets<'a>> {
    Some(body.structs(|it| Some(((it.text()?, it.i32()?), it.i64()?)))?.into_iter().collect())
}

/// A member reports the greatest `i64` for an end that it does not know yet.
fn restores(
    topology: &Topology,
    active: &[Tasks],
    offsets: &TaskOffsets,
    ends: &TaskOffsets,
) -> BTreeMap<TopicPartition, Restore> {
    let mut restores = BTreeMap::new();
    for (id, number) in active.iter().flat_map(|(id, numbers)| numbers.iter().map(move |number| (id, *number))) {
        if let (Some(&offset), Some(&end)) = (offsets.get(&(id, number)), ends.get(&(id, number)))
            && (0..end).contains(&offset)
            && end < i64::MAX
        {
            let task = (id.clone(), vec![number]);
            restores.extend(topology.partitions(&task).map(|partition| (partition, Restore { offset, end })));
        }
    }
    restores
}

fn topology<'a>(body: &mut Reader<'a>, names: &mut Names<'a>) -> Option<Topology> {
    let _epoch = body.i32()?;
    let subtopologies = body.structs(|it| {
        let (id, sources, _sinks) = (it.text()?, it.list(|it| names.read(it))?, it.list(|it| it.string().map(drop))?);
        let mut internal_topics = || {
            it.structs(|topic| {
                let (name, _partitions_and_replicas, _configs) =
                    (names.read(topic)?, topic.array::<6>()?, skip_pairs(topic)?);
                Some(name)
            })
        };
        let (_changelogs, repartition_sources) = (internal_topics()?, internal_topics()?);
        Some((id.to_owned(), [sources, repartition_sources].concat()))
    })?;
    Some(Topology(subtopologies.into_iter().collect()))
}

fn skip_pairs(body: &mut Reader) -> Option<Vec<()>> {
    body.structs(|pair| pair.string().and(pair.string()).map(drop))
}

/// Standby and warm-up tasks read only changelogs, on which nothing is committed.
fn active_tasks(body: &mut Reader) -> Option<Vec<Tasks>> {
    let mut tasks = || body.structs(|it| Some((it.text()?.to_owned(), it.list(Reader::i32)?)));
    let (active, _standby, _warm_up) = (tasks()?, tasks()?, tasks()?);
    body.skip_tagged_fields().map(|()| active)
}

fn member(id: &str, instance: Option<&[u8]>, client: &str, host: &str, topics: Vec<Vec<TopicPartition>>) -> Member {
    let partitions = sorted(topics);
    let instance_id = instance.filter(|id| !id.is_empty()).map(|id| String::from_utf8_lossy(id).into_owned());
    let (consumer_id, client_id, host) = (id.into(), client.into(), host.into());
    Member { consumer_id, client_id, instance_id, host, partitions, ..Member::default() }
}

/// During a rebalance, topics are without an owner only for the moment.
fn with_unassigned_topics(membership: Membership) -> Membership {
    let members = || membership.with_departed().take_while(|_| membership.state == GroupState::Stable);
    let mut topics: BTreeSet<_> = members().flat_map(|it| &it.subscription).flat_map(|it| &it.topics).collect();
    for same_topic in members().flat_map(|member| member.partitions.chunk_by(|a, b| a.0 == b.0)) {
        topics.remove(&same_topic[0].0);
    }
    Membership { unassigned_topics: topics.into_iter().cloned().collect(), ..membership }
}

fn sorted(topics: Vec<Vec<TopicPartition>>) -> Vec<TopicPartition> {
    let mut partitions = topics.concat();
    partitions.sort();
    partitions.dedup();
    partitions
}

/// Sets apart the static members that have closed. Each member comes with its epoch.
fn membership_by_epoch(
    state: &str,
    protocol: Protocol,
    assignor: &str,
    all: Vec<(Arc<Member>, i32)>,
) -> Option<Membership> {
    let (mut members, mut departed) = (Vec::new(), Vec::new());
    for (member, epoch) in all {
        if epoch == DEPARTED_EPOCH { &mut departed } else { &mut members }.push(member);
    }
    departed.sort_by(|a, b| a.consumer_id.cmp(&b.consumer_id));
    Some(Membership { departed, ..membership(state, protocol, assignor, members)? })
}

/// A group of the other protocol is described as dead, so that state is left to librdkafka, which asks both ways.
fn membership(
    state_name: &str,
    protocol: Protocol,
    assignor: &str,
    mut members: Vec<Arc<Member>>,
) -> Option<Membership> {
    members.sort_by(|a, b| a.consumer_id.cmp(&b.consumer_id));
    let (state, assignor) = (state(state_name, protocol), (!assignor.is_empty()).then(|| assignor.to_owned()));
    (state != GroupState::Dead).then_some(Membership {
        state,
        protocol: Some(protocol),
        assignor,
        members,
        ..Membership::default()
    })
}
