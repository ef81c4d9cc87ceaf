//! Offsets that no consumer group holds: those of Spark jobs, and of MirrorMaker 2.
//!
//! Each kind implements `Reader`, and gives commits and a past in the form that a consumer group has. So the same rules
//! judge them. The advice for each kind is in `analysis/diagnose/external`, since a replay needs it too.

pub mod mirror;
mod past;
pub mod spark;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use crate::config::Scope;
use crate::kafka::{Collector, Limit};
use crate::snapshot::{Fault, FaultKind, Group, GroupPast, Name, Problem, Reach, Snapshot, Topic};
pub use mirror::Mirror;
pub use spark::SparkJob;

/// A program that reads Kafka, and keeps its offsets itself. `source` is the cluster that it reads.
pub trait Reader: Send {
    /// Starts what can go on while other readers are asked.
    fn begin(&mut self, _limit: Limit) {}

    /// Reads the offsets. Fails only if not even the name of a group is known.
    fn groups(&mut self, source: &mut Collector, scope: &Scope, limit: Limit) -> Result<Vec<Group>, Fault>;

    /// Holds the offsets against the source's logs, and makes unknown what cannot be believed.
    fn verify(&mut self, source: &mut Collector, scope: &Scope, look: &mut Snapshot);

    /// Gives `None` for a group that is not this reader's.
    fn past(&mut self, group: &Name, reach: &Reach, deadline: Instant) -> Option<Result<GroupPast, Fault>>;
}

#[derive(Default)]
pub struct Readers(Vec<Box<dyn Reader>>);

impl Readers {
    pub fn add(&mut self, reader: impl Reader + 'static) {
        self.0.push(Box::new(reader));
    }

    /// Makes a look at the groups in scope, whoever holds their offsets. All of it keeps to one time-out.
    pub fn look(&mut self, collector: &mut Collector, scope: &Scope) -> Snapshot {
        if self.0.is_empty() {
            return collector.look(scope);
        }
        let (started, timeout, own_limit) = (Instant::now(), collector.timeout(), collector.limit);
        let limit = |share: f64| {
            let at = started + timeout.mul_f64(share);
            own_limit.map_or(Limit { at, is_firm: false }, |own| Limit { at: at.min(own.at), ..own })
        };
        // As for any group, the commits are read before the log ends.
        self.0.iter_mut().for_each(|reader| reader.begin(limit(0.5)));
        collector.limit = Some(limit(0.98));
        let (mut groups, mut problems) = (Vec::new(), Vec::new());
        for reader in &mut self.0 {
            match reader.groups(collector, scope, limit(0.5)) {
                Ok(found) => groups.extend(found),
                Err(fault) => problems.push(Problem::from(fault)),
            }
        }
        for group in &mut groups {
            if scope.narrow(group) {
                problems.push(Problem::of_group(&group.name, Scope::no_partition_left()));
            }
        }
        let mut look = match groups.is_empty() && !scope.has_kafka_groups() {
            true => Snapshot { taken_at: Timestamp::now(), ..Snapshot::default() },
            false => collector.look_with(scope, &groups),
        };
        collector.limit = own_limit;
        look.problems.append(&mut problems);
        groups.iter().for_each(|group| explain_absent_topics(&mut look, group));
        self.0.iter_mut().for_each(|reader| reader.verify(collector, scope, &mut look));
        look.groups.iter_mut().for_each(|group| doubt_markers(group, &look.topics));
        look
    }

    /// Gives the past of each of the readers' groups that has a reach.
    pub fn pasts(
        &mut self,
        look: &Snapshot,
        reaches: &BTreeMap<Name, Reach>,
        time: Duration,
    ) -> BTreeMap<Name, Result<GroupPast, Fault>> {
        let deadline = Instant::now() + time;
        let past = |group: &Group| {
            let reach = reaches.get(&group.name)?;
            Some((group.name.clone(), self.0.iter_mut().find_map(|it| it.past(&group.name, reach, deadline))?))
        };
        look.groups.iter().filter(|group| group.external.is_some() && group.commits.is_ok()).filter_map(past).collect()
    }
}

/// Kafka deletes a group's commits with their topic. A reader's offsets stay, and name no cluster.
fn explain_absent_topics(look: &mut Snapshot, group: &Group) {
    let why = "this cluster has no such topic. Check that -b is the cluster that is read. If the topic was deleted, or is on another cluster, leave it out with --exclude-topic.";
    for name in group.topics() {
        if let Some(Err(fault)) = look.topics.get_mut(name).map(|topic| &mut topic.partitions)
            && fault.kind == FaultKind::UnknownTopic
        {
            fault.message = why.into();
        }
    }
}

/// Once retention has emptied a log, nothing shows whether the last few offsets were markers or records.
fn doubt_markers(group: &mut Group, topics: &BTreeMap<Name, Topic>) {
    let (Some(external), Ok(commits)) = (group.external, &mut group.commits) else { return };
    let why = "the log is empty, and its last offsets were deleted unread. They may have been transaction markers or records. If nothing is missing downstream, leave the topic out with --exclude-topic.";
    let in_doubt = commits.iter().filter_map(|(topic, number, commit)| {
        let log = topics.get(topic)?.log(number).filter(|log| log.start == log.high_watermark)?;
        (1..=external.kind.most_markers())
            .contains(&(log.start - commit.as_ref().ok()?))
            .then(|| (topic.clone(), number))
    });
    for (topic, number) in Vec::from_iter(in_doubt) {
        commits.insert(&topic, number, Err(Fault::new(FaultKind::Unmeasured, why).into()));
    }
}

/// Kafka's rules for a topic's name. A name from a file or a record goes into requests only if it keeps to them.
fn is_topic_name(name: &str) -> bool {
    (1..250).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}
