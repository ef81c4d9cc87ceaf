//! A report by topic instead of by group.

use jiff::Timestamp;

use super::{Note, Observations, Report, Totals};
use crate::config::Scope;
use crate::snapshot::{FaultKind, GroupState, Name, Partition, Problem, Search, TopicConfig};

pub struct TopicsReport {
    pub taken_at: Timestamp,
    /// The time that offsets were searched for.
    pub at: Option<Timestamp>,
    pub topics: Vec<TopicReport>,
    pub problems: Vec<Problem>,
    pub notes: Vec<String>,
}

pub struct TopicReport {
    pub name: Name,
    pub config: Option<TopicConfig>,
    pub partitions: Vec<PartitionFacts>,
    /// Each group that reads it, with its totals on this topic alone.
    pub readers: Vec<(Name, GroupState, Totals)>,
}

pub struct PartitionFacts {
    pub number: i32,
    pub partition: Partition,
    /// The first offset from that time on, which is the log end if no record is that late.
    pub offset_at: Option<i64>,
}

impl TopicsReport {
    pub fn new(observed: &Observations, report: Report, scope: &Scope, search: Option<(Timestamp, Search)>) -> Self {
        // That no group reads a topic is an answer here. A partition's fault is given once, below.
        let is_news = |problem: &Problem| problem.fault.kind != FaultKind::NoMatch && problem.topic.is_none();
        // Topics that cannot be listed are an error here, and no mere note.
        let notes = report.notes.iter().filter(|note| !matches!(note, Note::UnlistedTopics(_)));
        let mut notes: Vec<_> = notes.map(Note::to_string).collect();
        let mut problems: Vec<_> = report.problems.into_iter().filter(is_news).collect();
        problems.extend(observed.latest().unlisted_topics.clone().map(Problem::from));
        let mut topics = Vec::new();
        for (name, topic) in observed.latest().topics.iter().filter(|(name, _)| scope.has_topic(name)) {
            let Ok(found) =
                topic.partitions.as_ref().map_err(|fault| problems.push(Problem::of_topic(name, fault.clone())))
            else {
                continue;
            };
            let mut partitions = Vec::new();
            for (number, partition) in (0..).zip(found) {
                let at = search.as_ref().and_then(|(time, search)| search.get(&(name.clone(), number, *time)));
                if let Some(fault) = partition.log.as_ref().err().or(at.and_then(|at| at.as_ref().err())) {
                    problems.push(Problem { partition: Some(number), ..Problem::of_topic(name, fault.clone()) });
                }
                let offset_at = at.and_then(|at| {
                    at.as_ref().ok()?.map(|(offset, _)| offset).or(Some(topic.log(number)?.high_watermark))
                });
                partitions.push(PartitionFacts { number, partition: partition.clone(), offset_at });
            }
            let config = observed.probes.configs.get(name);
            if let Some(Err(fault)) = config {
                notes.push(format!("the retention of {name} is unknown: {}", fault.message));
            }
            let readers = report
                .groups
                .iter()
                .filter_map(|group| Some((group.name.clone(), group.state(), group.totals_on(name)?)));
            let config = config.and_then(|config| config.clone().ok());
            topics.push(TopicReport { name: name.clone(), config, partitions, readers: readers.collect() });
        }
        Self { taken_at: report.taken_at, at: search.map(|(time, _)| time), topics, problems, notes }
    }
}
