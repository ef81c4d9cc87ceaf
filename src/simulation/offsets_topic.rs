//! The records that a coordinator would have written to `__consumer_offsets`, in Kafka's own layouts.

use std::collections::HashSet;

use super::story::{Hindrances, Neighbour};
use super::world::{Member, World};
use super::{END, Millis};

pub const GROUP: &str = "service";
/// A busy neighbour writes so many commits, each with this much metadata.
const BUSY_COMMITS: i64 = 300;
pub const BUSY_BYTES: usize = 1000;

pub struct Entry {
    pub offset: i64,
    pub at: Millis,
    pub key: Vec<u8>,
    pub value: Option<Vec<u8>>,
    /// Whether it belongs to a transaction that never ends.
    pub is_pending: bool,
    has_marker: bool,
}

fn entry(at: Millis, key: Vec<u8>, value: Option<Vec<u8>>) -> Entry {
    Entry { offset: 0, at, key, value, is_pending: false, has_marker: false }
}

fn text(text: &str) -> Vec<u8> {
    [&(text.len() as i16).to_be_bytes(), text.as_bytes()].concat()
}

fn int(number: usize) -> Vec<u8> {
    (number as i32).to_be_bytes().to_vec()
}

fn key(kind: u8, group: &str, rest: &[u8]) -> Vec<u8> {
    [&[0, kind], &text(group)[..], rest].concat()
}

fn commit(at: Millis, group: &str, (topic, number): (&str, i32), offset: i64, metadata: usize) -> Entry {
    let value = [&[0, 3][..], &offset.to_be_bytes(), &vec![0; metadata]].concat();
    entry(at, key(1, group, &[text(topic), int(number as usize)].concat()), Some(value))
}

pub fn topic_id(topic: &str) -> u128 {
    topic.len() as u128
}

/// The oldest comes first.
pub fn entries(world: &World, hindrances: &Hindrances) -> Vec<Entry> {
    let mut all = Vec::new();
    for partition in &world.partitions {
        let place = (partition.topic, partition.number);
        let commits = partition.commits.iter().map(|(at, offset)| commit(*at, GROUP, place, *offset, 0));
        all.extend(commits.map(|it| Entry { has_marker: world.consumer.is_transactional, ..it }));
    }
    let mut before = &[][..];
    for (number, (at, members)) in (1..).zip(&world.generations) {
        match world.consumer.is_classic {
            true => all.push(entry(*at, key(2, GROUP, &[]), Some(generation(world, number, members)))),
            false => all.extend(epoch(world, *at, before, members)),
        }
        before = members;
    }
    let of_neighbour = |at, metadata| commit(at, "neighbour", ("other", 0), at - super::BEGINNING, metadata);
    match hindrances.neighbour {
        None => {}
        Some(Neighbour::CommitsEvery(interval)) => {
            all.extend((world.consumer.started_at..END).step_by(interval as usize).map(|at| of_neighbour(at, 0)));
        }
        Some(Neighbour::BusyFrom(from)) => {
            all.extend(
                (from..END).step_by(((END - from) / BUSY_COMMITS) as usize).map(|at| of_neighbour(at, BUSY_BYTES)),
            );
        }
        Some(Neighbour::HasTransactionOpenFrom(at)) => all.push(Entry { is_pending: true, ..of_neighbour(at, 0) }),
    }
    all.sort_by_key(|entry| entry.at);
    let mut next = 0;
    for entry in &mut all {
        (entry.offset, next) = (next, next + 1 + i64::from(entry.has_marker));
    }
    if let Some(before) = hindrances.compacted_before {
        compact(&mut all, before);
    }
    all
}

/// Keeps the last record of each key, unless that deletes it. The cleaner stops at an open transaction.
fn compact(all: &mut Vec<Entry>, before: Millis) {
    let count = all.iter().take_while(|entry| entry.at < before && !entry.is_pending).count();
    // The active segment is never compacted, so the last record stays.
    let rest = all.split_off(count.min(all.len().saturating_sub(1)));
    let mut seen = HashSet::new();
    all.reverse();
    all.retain(|entry| seen.insert(entry.key.clone()) && entry.value.is_some());
    all.reverse();
    all.extend(rest);
}

fn generation(world: &World, number: usize, members: &[Member]) -> Vec<u8> {
    let member = |member: &Member| {
        let partitions = member.partitions.iter().map(|index| &world.partitions[*index]);
        let topics = partitions.flat_map(|it| [text(it.topic), int(1), int(it.number as usize)].concat());
        let assignment = [vec![0, 0], int(member.partitions.len()), topics.collect()].concat();
        [text(&member.id), text("client"), text("host"), int(45_000), int(0), int(assignment.len()), assignment]
            .concat()
    };
    let members = [int(members.len()), members.iter().flat_map(member).collect()].concat();
    [vec![0, 0], text("consumer"), int(number), text("range"), text("leader"), members].concat()
}

/// The records of one change in a KIP-848 group. Their values have compact strings and lists.
fn epoch(world: &World, at: Millis, before: &[Member], members: &[Member]) -> Vec<Entry> {
    const GROUP_EPOCH: u8 = 3;
    const METADATA: u8 = 5;
    const ASSIGNMENT: u8 = 8;
    let of_member = |kind, member: &Member, value| entry(at, key(kind, GROUP, &text(&member.id)), value);
    let mut all = vec![entry(at, key(GROUP_EPOCH, GROUP, &[]), Some(vec![0; 7]))];
    for gone in before.iter().filter(|it| members.iter().all(|member| member.id != it.id)) {
        all.extend([ASSIGNMENT, METADATA].map(|kind| of_member(kind, gone, None)));
    }
    for member in members {
        let is_new = before.iter().all(|it| it.id != member.id);
        all.extend(is_new.then(|| of_member(METADATA, member, Some(b"\0\0\0\0\x07client\x05host".to_vec()))));
        let partitions = member.partitions.iter().map(|index| &world.partitions[*index]);
        let topics = partitions
            .flat_map(|it| [&topic_id(it.topic).to_be_bytes()[..], &[2], &int(it.number as usize), &[0]].concat());
        let head = [vec![0, 0], int(2), int(usize::from(!is_new)), vec![0, member.partitions.len() as u8 + 1]];
        all.push(of_member(ASSIGNMENT, member, Some([head.concat(), topics.collect()].concat())));
    }
    all
}
