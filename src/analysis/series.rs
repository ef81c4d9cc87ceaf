//! Walks a group's rows, and gathers what every sample says of each.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;

use super::History;
use super::progress::Window;
use super::progress::memory::PartitionMemory;
use super::share::{self, SharePartition};
use crate::snapshot::{Commit, Fault, FaultKind, FirstOffset, Group, GroupState, Log, Member, Name, ShareLags, Topic};

/// One partition in one sample, where both its commit and its log could be read.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Point {
    /// Seconds, counted from the latest sample: 0 for that one, negative before it.
    pub at: f64,
    pub commit: Option<i64>,
    pub log: Log,
    /// Whether the group was known to have no members.
    pub no_members: bool,
}

pub struct Series<'a> {
    pub group: &'a Name,
    /// `None` for a single look.
    pub window: Option<Window>,
    pub topic: &'a Name,
    pub partition: i32,
    pub owner: Option<&'a Arc<Member>>,
    /// The commit and the log in the latest sample. Either may be known without the other.
    pub commit: Option<i64>,
    pub log: Option<Log>,
    /// It is set for a share group. Its commits, here and in `points`, are those of `share::positions`.
    pub share: Option<SharePartition>,
    /// Why the commit or the log is unknown.
    pub fault: Option<Fault>,
    /// Oldest first. Ends with the latest sample unless there is a fault.
    pub points: &'a [Point],
    /// The last log end of a topic that had this name earlier in the window.
    pub former_end: Option<i64>,
    pub memory: Option<&'a PartitionMemory>,
    /// The time that the partition was searched for, and the answer.
    pub search: Option<(Timestamp, &'a Result<FirstOffset, Fault>)>,
}

struct Sample<'a> {
    at: f64,
    no_members: bool,
    commits: &'a [(i32, Commit)],
    share_lags: Option<&'a ShareLags>,
    topic: Option<&'a Topic>,
}

impl Sample<'_> {
    fn commit(&self, partition: i32) -> Result<Option<i64>, &Fault> {
        match self.commits.binary_search_by_key(&partition, |(partition, _)| *partition) {
            Ok(index) => self.commits[index].1.as_ref().map(|offset| Some(*offset)).map_err(Box::as_ref),
            Err(_) => Ok(None),
        }
    }

    fn point(&self, partition: i32) -> Option<Point> {
        Some(Point {
            at: self.at,
            commit: self.commit(partition).ok()?,
            log: self.topic?.log(partition)?,
            no_members: self.no_members,
        })
    }

    fn log_fault(&self, partition: i32) -> Option<Fault> {
        let absent = || {
            Fault::new(
                FaultKind::UnknownTopic,
                "the topic has no such partition. It may have been made anew with fewer.",
            )
        };
        match self.topic.map(|topic| (&topic.partitions, topic.partition(partition))) {
            Some((Err(fault), _)) => Some(fault.clone()),
            Some((_, Some(found))) => found.log.as_ref().err().cloned(),
            _ => Some(absent()),
        }
    }
}

/// Visits all partitions of every topic that the group has a commit on or is assigned, sorted.
pub fn for_each(history: &History, group: &Group, mut visit: impl FnMut(Series)) {
    let owners = group.owners();
    let past: Vec<_> = history
        .samples()
        .filter_map(|snapshot| {
            let group = snapshot.group(&group.name).filter(|then| then.is_share() == group.is_share())?;
            Some((
                snapshot,
                group.commits.as_ref().ok()?,
                group.brief_members.is_empty()
                    && group
                        .membership
                        .as_ref()
                        .is_ok_and(|it| it.members.is_empty() && it.state != GroupState::Unknown),
            ))
        })
        .collect();
    let memory = history.memory.groups.get(&group.name).filter(|_| !group.is_share());
    let window = Window::of(history, &group.name);
    let mut points = Vec::with_capacity(past.len());

    for topic in group.topics() {
        let samples: Vec<_> = past
            .iter()
            .map(|&(snapshot, commits, no_members)| Sample {
                no_members,
                at: -history.seconds_before_latest(snapshot),
                commits: commits.of_topic(topic),
                share_lags: commits.share_lags.as_deref(),
                topic: snapshot.topics.get(topic),
            })
            .collect();
        let Some(latest) = samples.last() else { continue };
        let known = latest.topic.and_then(|topic| topic.partitions.as_ref().ok()).map_or(0, Vec::len);
        let known = i32::try_from(known).unwrap_or(i32::MAX);
        // Where the topic could not be described, the group itself is all that names partitions.
        let assigned = owners.keys().filter(|(name, _)| *name == &**topic).map(|(_, partition)| *partition);
        let named = latest.commits.iter().map(|(partition, _)| *partition).chain(assigned);
        let beyond: BTreeSet<i32> = named.filter(|partition| *partition >= known).collect();
        let id = latest.topic.and_then(|topic| topic.id);
        let former = samples
            .iter()
            .filter_map(|sample| sample.topic)
            .rfind(|topic| topic.id.zip(id).is_some_and(|(a, b)| a != b));
        let key = |partition, time| (topic.clone(), partition, time);
        let mut searched =
            history.probes.search.range(key(0, Timestamp::MIN)..=key(i32::MAX, Timestamp::MAX)).peekable();

        for partition in (0..known).chain(beyond) {
            let answers = std::iter::from_fn(|| searched.next_if(|((_, number, _), _)| *number <= partition));
            let search = answers.last().filter(|((_, number, _), _)| *number == partition);
            points.clear();
            let same_topic = samples.iter().filter(|sample| sample.topic.is_some_and(|topic| topic.id == id));
            let (commit, mut owner) = (latest.commit(partition), owners.get(&(&**topic, partition)).copied());
            let share = latest.share_lags.map(|_| {
                let place = (topic.clone(), partition);
                let lag = |sample: &Sample| sample.share_lags?.get(&place).copied();
                points = share::positions(same_topic.clone().filter_map(|it| Some((it.point(partition)?, lag(it)))));
                let members = group.membership.iter().flat_map(|membership| &membership.members);
                let members = members.filter(|member| member.partitions.binary_search(&place).is_ok()).count();
                owner = owner.filter(|_| members == 1);
                SharePartition { start: commit.ok().flatten(), lag: lag(latest), members }
            });
            if share.is_none() {
                points.extend(same_topic.filter_map(|sample| sample.point(partition)));
            }
            visit(Series {
                group: &group.name,
                window,
                topic,
                partition,
                owner,
                commit: match share {
                    Some(_) => points.last().filter(|point| point.at == latest.at).and_then(|point| point.commit),
                    None => commit.ok().flatten(),
                },
                share,
                log: latest.topic.and_then(|topic| topic.log(partition)),
                fault: commit.err().cloned().or_else(|| latest.log_fault(partition)),
                points: &points,
                former_end: former.and_then(|topic| topic.log(partition)).map(|log| log.high_watermark),
                memory: memory.and_then(|memory| memory.partitions.get(&(topic.clone(), partition))),
                search: search.map(|((_, _, time), found)| (*time, found)),
            });
        }
    }
}
