//! Offsets that no consumer group holds: those of Spark jobs, and of MirrorMaker 2.
//!
//! Each source gives commits and a past in the form that a consumer group has, so the same rules judge them.

pub mod mirror;
mod past;
pub mod spark;

use std::collections::BTreeMap;
use std::time::Instant;

use jiff::Timestamp;

use crate::config::Scope;
use crate::kafka::{Collector, Limit};
use crate::snapshot::{ExternalKind, Fault, FaultKind, Group, GroupPast, Name, Problem, Reach, Snapshot};
use mirror::Mirror;

pub struct Sources {
    pub checkpoints: BTreeMap<Name, std::path::PathBuf>,
    pub mirror: Option<Mirror>,
}

impl Sources {
    /// Makes a look at the groups in scope, whoever holds their offsets. All of it keeps to one time-out.
    pub fn look(&mut self, collector: &mut Collector, scope: &Scope) -> Snapshot {
        let (started, timeout, own_limit) = (Instant::now(), collector.timeout(), collector.limit);
        let limit = |share: f64| {
            let at = started + timeout.mul_f64(share);
            own_limit.map_or(Limit { at, is_firm: false }, |own| Limit { at: at.min(own.at), ..own })
        };
        // As for any group, the commits are read before the log ends.
        let mut groups: Vec<_> = self.checkpoints.iter().map(|(name, folder)| spark::group(name, folder)).collect();
        let mut problems = Vec::new();
        if let Some(mirror) = &mut self.mirror {
            match mirror.group(scope, limit(0.5)) {
                Ok(group) => groups.push(group),
                Err(fault) if groups.is_empty() && !scope.has_kafka_groups() => {
                    return Snapshot::failed(Timestamp::now(), fault);
                }
                Err(fault) => problems.push(fault.into()),
            }
            collector.limit = Some(limit(0.98));
        }
        for group in &mut groups {
            if scope.narrow(group) {
                problems.push(Problem::of_group(&group.name, Scope::no_partition_left()));
            }
        }
        let mut look = collector.look_with(scope, &groups);
        collector.limit = own_limit;
        look.problems.append(&mut problems);
        groups.iter().for_each(|group| explain_absent_topics(&mut look, group));
        self.mirror.iter().for_each(|mirror| mirror.complete(&mut look, scope));
        look
    }

    /// Gives the past of each of its groups that has a reach.
    pub fn pasts(&self, look: &Snapshot, reaches: &BTreeMap<Name, Reach>) -> BTreeMap<Name, Result<GroupPast, Fault>> {
        let past = |group: &Group| {
            let reach = reaches.get(&group.name)?;
            let past = match group.external?.kind {
                ExternalKind::Spark => spark::past(self.checkpoints.get(&group.name)?, reach),
                ExternalKind::Mirror => Ok(self.mirror.as_ref()?.past(reach)?),
            };
            Some((group.name.clone(), past))
        };
        look.groups.iter().filter(|group| group.commits.is_ok()).filter_map(past).collect()
    }
}

/// Kafka deletes a group's commits with their topic. These offsets stay, and name no cluster.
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

/// These are Kafka's rules. A name from a file or a record goes into requests only if it keeps to them.
fn is_topic_name(name: &str) -> bool {
    (1..250).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}
