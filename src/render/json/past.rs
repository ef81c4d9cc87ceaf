//! The fields that the past adds to a group and to a partition.

use serde::{Serialize, Serializer};

use crate::analysis::timeline::{self, Timeline};
use crate::analysis::{self, LastCommit};
use crate::analysis::{GroupReport, Row};
use crate::snapshot::TopicPartition;
use crate::words::time;

/// What a document has of a group's past, if it has any.
#[derive(Clone, Copy)]
pub enum Depth<'a> {
    LastCommits,
    /// `None` where the past could not be read.
    Timeline(Option<&'a Timeline>),
}

#[derive(Serialize)]
pub struct GroupPast<'a> {
    covered_since: Option<String>,
    last_commit_at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    events: Option<Vec<Event<'a>>>,
}

#[derive(Serialize)]
pub struct PartitionPast<'a> {
    last_commit_at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    points: Option<Points<'a>>,
}

impl<'a> Depth<'a> {
    pub fn of_group(self, group: &GroupReport) -> GroupPast<'a> {
        let events =
            |timeline: Option<&'a Timeline>| timeline.iter().flat_map(|it| &it.events).map(Event::new).collect();
        let events = self.timeline().map(events);
        GroupPast { covered_since: group.covered_since.map(time), last_commit_at: at(group.last_commit()), events }
    }

    pub fn of_row(self, row: &Row) -> PartitionPast<'a> {
        let points = self.timeline().map(|timeline| Points(timeline, row.partition_id()));
        PartitionPast { last_commit_at: at(row.last_commit()), points }
    }

    fn timeline(self) -> Option<Option<&'a Timeline>> {
        if let Self::Timeline(timeline) = self { Some(timeline) } else { None }
    }
}

pub fn at(last: Option<LastCommit>) -> Option<String> {
    last?.at.map(|at| time(analysis::time::timestamp(at)))
}

#[derive(Serialize)]
struct Event<'a> {
    at: String,
    kind: &'static str,
    topic: Option<&'a str>,
    partition: Option<i32>,
}

impl<'a> Event<'a> {
    fn new(event: &'a timeline::Event) -> Self {
        let (topic, partition) = event.partition.as_ref().map(|(topic, partition)| (&**topic, *partition)).unzip();
        let topic =
            if let timeline::EventKind::TrafficSurge { topic, .. } = &event.kind { Some(&**topic) } else { topic };
        Self { at: time(event.at), kind: event.kind.name(), topic, partition }
    }
}

pub struct Points<'a>(Option<&'a Timeline>, TopicPartition);

#[derive(Serialize)]
struct Point {
    at: String,
    committed_offset: Option<i64>,
    log_end_offset: Option<i64>,
    lag: Option<i64>,
}

impl Serialize for Points<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let points = self.0.iter().flat_map(|timeline| timeline.points.of(&self.1));
        serializer.collect_seq(points.map(|(at, it)| Point {
            at: time(at),
            committed_offset: it.committed,
            log_end_offset: it.log_end,
            lag: it.lag,
        }))
    }
}
