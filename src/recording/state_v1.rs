//! Opens version 1 of the state file. It held a few looks, the commits that stood still, and each one's last moves.
//!
//! What else it held was derived from commits, and is learnt again from these.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde::Deserialize;

use super::decode::{self, signed};
use super::format::{Line, Log};
use crate::analysis::activity::{Activity, CommitList, GroupActivity, LogEnd, LogEnds, TimedCommit, TopicCommits};
use crate::analysis::time::{self, LONG_AGO, Time};
use crate::snapshot::Name;

/// No topic has more, and a damaged number must not take all memory.
const MOST_PARTITIONS: u32 = 200_000;

#[derive(Deserialize)]
pub struct State {
    pub cluster_id: Option<Name>,
    samples: Vec<Line>,
    stills: Vec<Still>,
    #[serde(default)]
    rhythms: Vec<Rhythm>,
}

/// A commit that stood still with something to read.
#[derive(Deserialize)]
struct Still {
    group: Name,
    topic: Name,
    topic_id: Option<String>,
    partition: u32,
    commit: u64,
    since: Timestamp,
    last_seen: Timestamp,
    log: Log,
}

#[derive(Deserialize)]
struct Rhythm {
    group: Name,
    last_seen: Timestamp,
    /// By topic, these are each partition, its commit, and its last moves from the latest on.
    moves: BTreeMap<Name, Vec<(u32, u64, Vec<Move>)>>,
}

/// It has the time, the offsets by which a commit moved, and the lag before it did.
type Move = (Timestamp, i64, u64);

pub fn decode(state: State) -> Result<Activity> {
    let mut activity = Activity::default();
    for sample in state.samples {
        let (look, ..) = decode::line(sample)?;
        activity.add_look(&look, |_| true);
    }
    for rhythm in state.rhythms {
        for (topic, partitions) in rhythm.moves {
            for (partition, commit, moves) in partitions {
                let (mut offset, mut commits) = (signed::<_, i64>(commit)?, Vec::new());
                for (at, offsets, _) in moves {
                    commits.insert(0, TimedCommit { offset, after: time::of(at), at: time::of(at) });
                    offset = offset.saturating_sub(offsets).max(0);
                }
                ensure!(commits.is_sorted_by(|a, b| a.at <= b.at), "its commits are out of order");
                let list = list_of(&mut activity, &rhythm.group, &topic, partition, time::of(rhythm.last_seen))?;
                prepend(list, commits);
            }
        }
    }
    for still in state.stills {
        let (since, log, id) = (time::of(still.since), decode::log(still.log)?, decode::id(still.topic_id)?);
        let list = list_of(&mut activity, &still.group, &still.topic, still.partition, time::of(still.last_seen))?;
        prepend(list, vec![TimedCommit { offset: signed(still.commit)?, after: LONG_AGO, at: since }]);
        if let Some(group) = activity.groups.get_mut(&still.group) {
            group.since = group.since.min(since);
            group.topics.get_mut(&still.topic).into_iter().for_each(|topic| topic.id = topic.id.or(id));
        }
        let ends = &mut activity.topics.entry(still.topic).or_default().partitions;
        ends.resize_with(ends.len().max(still.partition as usize + 1), LogEnds::default);
        let points = &mut ends[still.partition as usize].points;
        if points.first().is_none_or(|first| since < first.at && log.high_watermark <= first.end) {
            points.insert(0, LogEnd { at: since, end: log.high_watermark, start: Some(log.start) });
        }
    }
    Ok(activity)
}

fn list_of<'a>(
    activity: &'a mut Activity,
    group: &Name,
    topic: &Name,
    partition: u32,
    seen_at: Time,
) -> Result<&'a mut CommitList> {
    ensure!(partition < MOST_PARTITIONS, "a partition's number is out of range");
    let group = activity.groups.entry(group.clone()).or_insert(GroupActivity { since: seen_at, ..Default::default() });
    let lists =
        &mut group.topics.entry(topic.clone()).or_insert(TopicCommits { seen_at, ..Default::default() }).partitions;
    lists.resize_with(lists.len().max(partition as usize + 1), CommitList::default);
    Ok(&mut lists[partition as usize])
}

/// The file's looks reach less far back than these commits may.
fn prepend(list: &mut CommitList, mut earlier: Vec<TimedCommit>) {
    earlier.retain(|commit| list.moves.first().is_none_or(|first| commit.at <= first.at));
    list.moves.insert_many(0, earlier);
    list.moves.dedup_by_key(|commit| commit.offset);
}
