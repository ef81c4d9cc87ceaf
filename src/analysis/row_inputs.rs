//! Walks a group's rows, and gathers what the observations hold of each.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;

use super::activity::{CommitList, LogEnds, share_position};
use super::observations::Observations;
use crate::snapshot::{Fault, FaultKind, FirstOffset, Group, Log, Member, Name, Topic};

static NO_COMMITS: CommitList =
    CommitList { moves: smallvec::SmallVec::new_const(), logged_at: None, share_start: None };
static NO_ENDS: LogEnds = LogEnds { points: Vec::new(), shrink: None, is_misdated: false };

/// A time that a partition was searched for, with the answer.
pub type Answer<'a> = (Timestamp, &'a Result<FirstOffset, Fault>);

pub struct RowInputs<'a, 'b> {
    pub topic: &'a Name,
    pub partition: i32,
    pub owner: Option<&'a Arc<Member>>,
    /// The commit and the log in the latest look. Either may be known without the other.
    pub commit: Option<i64>,
    pub log: Option<Log>,
    /// Set for a share group, whose `commit` is its position.
    pub share: Option<SharePartition>,
    /// Why the commit or the log is unknown.
    pub fault: Option<Fault>,
    pub commits: &'a CommitList,
    pub ends: &'a LogEnds,
    /// Whether this machine's clock was found to be behind. A timestamp then gives no upper bound on an age.
    pub is_clock_behind: bool,
    /// In order of time.
    pub searches: &'b [Answer<'a>],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SharePartition {
    pub start: Option<i64>,
    pub lag: Option<i64>,
    /// How many members are assigned the partition.
    pub members: usize,
}

/// Visits all partitions of every topic that the group has a commit on or is assigned, sorted.
pub fn for_each<'a>(observed: &'a Observations, group: &'a Group, mut visit: impl FnMut(RowInputs<'a, '_>)) {
    let Ok(commits) = &group.commits else { return };
    let (owners, activity) = (group.owners(), observed.activity.groups.get(&group.name));
    let mut searches = Vec::new();
    for name in group.topics() {
        let (topic, offsets) = (observed.latest().topics.get(name), commits.of_topic(name));
        let known = topic.and_then(|topic| topic.partitions.as_ref().ok()).map_or(0, Vec::len);
        let known = i32::try_from(known).unwrap_or(i32::MAX);
        // If the topic could not be described, only the group's commits and assignments name its partitions.
        let assigned = owners.keys().filter(|(topic, _)| *topic == &**name).map(|(_, partition)| *partition);
        let named = offsets.iter().map(|(partition, _)| *partition).chain(assigned);
        let beyond: BTreeSet<i32> = named.filter(|partition| *partition >= known).collect();

        let lists = activity.and_then(|it| it.topics.get(name)).map_or(&[][..], |it| &it.partitions);
        let ends = observed.activity.topics.get(name).map_or(&[][..], |it| &it.partitions);
        let key = |partition, time| (name.clone(), partition, time);
        let mut searched =
            observed.probes.search.range(key(0, Timestamp::MIN)..=key(i32::MAX, Timestamp::MAX)).peekable();
        for partition in (0..known).chain(beyond) {
            searches.clear();
            while let Some(((_, number, time), found)) = searched.next_if(|((_, number, _), _)| *number <= partition) {
                searches.extend((*number == partition).then_some((*time, found)));
            }
            let index = offsets.binary_search_by_key(&partition, |(partition, _)| *partition).ok();
            let commit = index.map(|index| offsets[index].1.as_ref());
            let mut inputs = RowInputs {
                topic: name,
                partition,
                owner: owners.get(&(&**name, partition)).copied(),
                commit: commit.and_then(Result::ok).copied(),
                log: topic.and_then(|topic| topic.log(partition)),
                share: None,
                fault: commit.and_then(Result::err).map(|it| Fault::clone(it)).or_else(|| log_fault(topic, partition)),
                commits: lists.get(partition as usize).unwrap_or(&NO_COMMITS),
                ends: ends.get(partition as usize).unwrap_or(&NO_ENDS),
                is_clock_behind: activity.is_some_and(|it| it.past.shows_our_clock_behind()),
                searches: &searches,
            };
            if let Some(lags) = &commits.share_lags {
                inputs = of_share_group(inputs, group, lags.get(&(name.clone(), partition)).copied());
            }
            visit(inputs);
        }
    }
}

fn of_share_group<'a, 'b>(inputs: RowInputs<'a, 'b>, group: &Group, lag: Option<i64>) -> RowInputs<'a, 'b> {
    let place = (inputs.topic.clone(), inputs.partition);
    let members = group.membership.iter().flat_map(|membership| &membership.members);
    let members = members.filter(|member| member.partitions.binary_search(&place).is_ok()).count();
    let position = || {
        let in_one_look = share_position(inputs.commit?, lag?, inputs.log?);
        Some(inputs.commits.moves.last().map_or(in_one_look, |last| last.offset))
    };
    RowInputs {
        owner: if members == 1 { inputs.owner } else { None },
        commit: position(),
        share: Some(SharePartition { start: inputs.commit, lag, members }),
        ..inputs
    }
}

fn log_fault(topic: Option<&Topic>, partition: i32) -> Option<Fault> {
    match topic.map(|topic| (&topic.partitions, topic.partition(partition))) {
        Some((Err(fault), _)) => Some(fault.clone()),
        Some((_, Some(found))) => found.log.as_ref().err().cloned(),
        _ => {
            let why = "the topic has no such partition. It may have been made anew with fewer.";
            Some(Fault::new(FaultKind::UnknownTopic, why))
        }
    }
}
