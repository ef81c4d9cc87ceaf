//! Finds the members of an empty group that come and go between two samples.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use crate::kafka::Collector;
use crate::snapshot::{Member, Name, Snapshot};

/// With more groups than this, each would be described too seldom to be of use.
const MOST_GROUPS: usize = 8;

#[derive(Default)]
pub struct BriefMembers {
    /// The groups still to describe, in turn, each with its coordinator.
    groups: VecDeque<(Name, i32)>,
    /// By group and consumer id.
    seen: BTreeMap<(Name, String), Arc<Member>>,
}

impl BriefMembers {
    pub fn of(groups: Vec<(Name, i32)>) -> Self {
        Self { groups: if groups.len() > MOST_GROUPS { VecDeque::new() } else { groups.into() }, seen: BTreeMap::new() }
    }

    /// Describes one group. A group that gives no answer is left alone, since the next sample will say why.
    pub fn look(&mut self, collector: &mut Collector) {
        let Some((group, coordinator)) = self.groups.pop_front() else { return };
        let Some(members) = collector.members(&group, coordinator) else { return };
        self.seen.extend(members.into_iter().map(|member| ((group.clone(), member.consumer_id.clone()), member)));
        self.groups.push_back((group, coordinator));
    }

    /// Adds those who were seen, and are gone again by this sample.
    pub fn add_to(self, snapshot: &mut Snapshot) {
        for ((name, id), member) in self.seen {
            let Some(group) = snapshot.groups.iter_mut().find(|group| group.name == name) else { continue };
            if group.membership.as_ref().is_ok_and(|now| now.members.iter().all(|it| it.consumer_id != id)) {
                // The assignment may name topics that are out of scope, and is of no use.
                group.brief_members.push(Arc::new(Member { partitions: Vec::new(), ..Arc::unwrap_or_clone(member) }));
            }
        }
    }
}
