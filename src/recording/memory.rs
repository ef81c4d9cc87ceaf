//! What a state file keeps of each group's progress, beyond the few samples that it holds.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;

use super::decode::{self, signed};
use super::{encode, format};
use crate::analysis::progress::memory::{GroupMemory, Memory, Move, PartitionMemory, Waiting};
use crate::analysis::progress::rhythm::Rhythm;
use crate::analysis::progress::turns::OwnTurns;
use crate::snapshot::Name;

pub fn stills(memory: &Memory) -> impl Iterator<Item = format::Still> {
    memory.groups.iter().flat_map(|(name, group)| {
        group.partitions.iter().filter_map(|((topic, partition), memory)| {
            let waiting = memory.waiting?;
            Some(format::Still {
                group: name.clone(),
                topic: topic.clone(),
                topic_id: memory.topic_id.map(encode::id),
                partition: *partition as u32,
                commit: memory.commit as u64,
                since: waiting.since,
                last_seen: group.seen_at.unwrap_or(waiting.since),
                log: encode::log(&waiting.log),
                others_advanced: waiting.others_advanced as u64,
                was_passed_over: waiting.was_passed_over,
            })
        })
    })
}

pub fn rhythms(memory: &Memory) -> impl Iterator<Item = format::Rhythm> {
    memory.groups.iter().filter_map(|(name, group)| rhythm(name, group))
}

/// `None` for a group that was never seen to commit.
fn rhythm(name: &Name, group: &GroupMemory) -> Option<format::Rhythm> {
    let mut moves = BTreeMap::<_, Vec<_>>::new();
    for ((topic, partition), memory) in group.partitions.iter().filter(|(_, memory)| memory.moved_at().is_some()) {
        let latest = memory.moves.iter().flatten().map(|it| (it.at, it.offsets, it.lag_before as u64)).collect();
        moves.entry(topic.clone()).or_default().push((*partition as u32, memory.commit as u64, latest));
    }
    let turns = group.partitions.iter().filter(|(_, memory)| memory.own_turns.began[0].is_some());
    let turns = turns.map(|((topic, partition), memory)| {
        let (OwnTurns { began, under_way, last }, count) =
            (memory.own_turns, |it: i64| it.try_into().unwrap_or(u32::MAX));
        format::Turns {
            topic: topic.clone(),
            partition: *partition as u32,
            began,
            under_way: under_way.map(count),
            last: count(last),
        }
    });
    Some(format::Rhythm {
        group: name.clone(),
        last_seen: group.seen_at.filter(|_| !moves.is_empty())?,
        waits: group.rhythm.waits.clone(),
        interval_millis: group.rhythm.intervals.iter().map(|seconds| (seconds * 1000.0).round() as u64).collect(),
        moves,
        turns: turns.collect(),
    })
}

/// Adds to what the file's samples have shown, which does not reach as far back.
pub fn restore(memory: &mut Memory, stills: Vec<format::Still>, rhythms: Vec<format::Rhythm>) -> Result<()> {
    for still in stills {
        let group = memory.groups.entry(still.group).or_default();
        group.seen_at = group.seen_at.max(Some(still.last_seen));
        let known = group.partitions.entry((still.topic, signed(still.partition)?)).or_default();
        let (commit, topic_id) = (signed(still.commit)?, decode::id(still.topic_id)?);
        if (known.commit, known.topic_id) != (commit, topic_id) {
            *known = PartitionMemory { commit, topic_id, ..PartitionMemory::default() };
        }
        known.waiting = Some(Waiting {
            since: still.since,
            log: decode::log(still.log)?,
            others_advanced: still.others_advanced as f64,
            was_passed_over: still.was_passed_over,
        });
    }
    for rhythm in rhythms {
        let group = memory.groups.entry(rhythm.group).or_default();
        group.seen_at = group.seen_at.max(Some(rhythm.last_seen));
        let intervals = rhythm.interval_millis.into_iter().map(|millis| Duration::from_millis(millis).as_secs_f64());
        group.rhythm = Rhythm::of(rhythm.waits, intervals.collect());
        for format::Turns { topic, partition, began, under_way, last } in rhythm.turns {
            if let Some(known) = group.partitions.get_mut(&(topic, signed(partition)?)) {
                known.own_turns = OwnTurns { began, under_way: under_way.map(i64::from), last: last.into() };
            }
        }
        for (topic, partitions) in rhythm.moves {
            for (partition, commit, moves) in partitions {
                let (known, commit) =
                    (group.partitions.get_mut(&(topic.clone(), signed(partition)?)), signed::<_, i64>(commit)?);
                let Some(known) = known.filter(|known| known.commit == commit) else { continue };
                for (slot, (at, offsets, lag_before)) in known.moves.iter_mut().zip(moves) {
                    *slot = Some(Move { at, offsets, lag_before: signed(lag_before)? });
                }
            }
        }
    }
    Ok(())
}
