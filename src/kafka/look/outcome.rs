//! Turns what a look gathered into a snapshot, and names what was asked for and not found.

use std::time::Duration;

use jiff::Timestamp;

use super::Look;
use super::groups::{GroupSlot, Question};
use super::topics::TopicSlot;
use crate::kafka::failure::Failure;
use crate::snapshot::{Fault, FaultKind, Group, GroupState, Name, Partition, Problem, Snapshot, Topic};
use crate::words;

impl Look<'_> {
    pub(super) fn into_snapshot(mut self, taken_at: Timestamp) -> Snapshot {
        let asked_any = self.scope.catalog.is_none() || !self.groups.is_empty();
        if let Some(fault) = self.flight.total_failure().filter(|_| asked_any) {
            return Snapshot::failed(taken_at, fault);
        }
        if self.scope.is_open() {
            self.problems.extend(self.directory.gaps());
            self.problems.extend(self.unmatched_pattern(self.groups.keys()));
        }
        let slots = std::mem::take(&mut self.groups);
        let any_filtered = slots.values().any(|slot| slot.filtered);
        let groups: Vec<_> = slots.into_iter().filter_map(|(name, slot)| self.group(name, slot)).collect();
        let topics = std::mem::take(&mut self.topics).into_iter().map(|(name, slot)| (name, topic(slot))).collect();
        let mut snapshot = Snapshot {
            taken_at,
            cluster_id: self.flight.client().cluster_id(Duration::ZERO),
            groups,
            topics,
            problems: std::mem::take(&mut self.problems),
            is_past: false,
        };
        self.check_topic_filters(&mut snapshot, any_filtered);
        snapshot
    }

    /// `None` for a group that is not there, or that the topic filters leave out.
    fn group(&mut self, name: Name, slot: GroupSlot) -> Option<Group> {
        let GroupSlot { commits, membership, inquiries, filtered } = slot;
        let why = |question: Question| fault_or_gap(inquiries[question as usize].failure.as_ref());
        let commits = commits.ok_or_else(|| why(Question::Commits));
        let membership = match (&commits, membership) {
            (Err(fault), _) => Err(fault.clone()),
            (_, Some(membership)) if membership.state == GroupState::Dead => Err(Fault::new(
                FaultKind::Unsupported,
                "members and owners are unknown: the group uses a protocol other than the consumer's, such as that of Kafka Streams.",
            )),
            (_, Some(membership)) => Ok(membership),
            (_, None) => Err(match why(Question::Members) {
                fault if fault.kind == FaultKind::Unsupported => {
                    Fault::new(fault.kind, "members and owners are unknown: this cluster does not describe its groups.")
                }
                fault => fault,
            }),
        };
        let coordinator = self.coordinators.get(&name).copied().filter(|_| commits.is_ok());
        let group = Group { name, coordinator, commits, membership, brief_members: Vec::new() };
        if group.commits.is_err() || !group.topics().is_empty() {
            return Some(group);
        }
        let named = self.scope.named.contains(&group.name);
        let undescribed = group.membership.as_ref().is_err_and(|fault| fault.kind == FaultKind::Unsupported);
        let cataloged = self.scope.catalog.as_ref().is_some_and(|catalog| catalog.groups.contains(&group.name));
        if undescribed && !filtered && !cataloged {
            if named {
                let fault = self.absence(&group.name);
                self.problems.push(Problem::of_group(&group.name, fault));
            }
            return None;
        }
        let left_out = filtered || cataloged || !self.scope.topics.is_empty();
        if left_out
            && named
            && self.scope.topics.iter().all(|topic| self.topics.get(topic).is_some_and(|slot| slot.logs.is_some()))
        {
            let message = "the topic filters leave the group no partition. Run without them to see its topics.";
            self.problems.push(Problem::of_group(&group.name, Fault::new(FaultKind::NoMatch, message)));
        }
        (named || !left_out).then_some(group)
    }

    /// Why a named group has neither commits nor members.
    fn absence(&mut self, group: &str) -> Fault {
        let patience = self.flight.deadline.left().min(Duration::from_secs(1));
        if self.scope.catalog.is_none() && self.flight.client().is_listed(group, patience) {
            return Fault::new(
                FaultKind::NotConsumerGroup,
                "the name exists, but is no consumer group: it may be a share group, or a Connect or Streams one. It has no committed offsets to measure. Kafka's kafka-groups --list gives its type.",
            );
        }
        if !self.directory.was_asked {
            self.list_groups();
        }
        let near = words::near_names(
            group,
            self.directory.listings().map(|listing| &*listing.name).filter(|name| *name != group),
        );
        let offer = match near.is_empty() {
            true => String::new(),
            false => format!(
                " Did you mean {}?",
                near.iter().map(|name| words::shell(name)).collect::<Vec<_>>().join(" or ")
            ),
        };
        let message = format!(
            "no such group.{offer} If the name is right, its offsets may have expired (offsets.retention.minutes), or its consumers keep them outside Kafka."
        );
        Fault::new(FaultKind::UnknownGroup, message)
    }

    /// A filter that matches nothing is a failure, so that a typo cannot pass for no lag.
    fn check_topic_filters(&self, snapshot: &mut Snapshot, any_filtered: bool) {
        let explained = !snapshot.problems.is_empty() || snapshot.groups.iter().any(|group| group.commits.is_err());
        for name in &self.scope.topics {
            if snapshot.groups.iter().any(|group| group.topics().contains(name)) {
                continue;
            }
            let unread = "none of the chosen groups reads the topic. Run without --topic to see what they read.";
            let fault = match snapshot.topics.get(name).map(|topic| &topic.partitions) {
                Some(Err(fault)) => fault.clone(),
                _ if explained => continue,
                _ => Fault::new(FaultKind::NoMatch, unread),
            };
            snapshot.problems.push(Problem::of_topic(name, fault));
        }
        let excluded_all = any_filtered || !self.scope.excluded_topics.is_empty() && self.scope.catalog.is_some();
        if excluded_all && snapshot.groups.is_empty() && snapshot.problems.is_empty() {
            let message = "--exclude-topic leaves nothing to measure. Exclude fewer topics.";
            snapshot.problems.push(Fault::new(FaultKind::NoMatch, message).into());
        }
    }
}

pub(super) fn topic(slot: TopicSlot) -> Topic {
    let partition = |log: &super::logs::LogSlot| Partition {
        placement: log.placement.clone(),
        log: log.log().ok_or_else(|| fault_or_gap(log.failure.as_deref())),
    };
    let partitions = slot.logs.map(|logs| logs.iter().map(partition).collect());
    Topic { id: slot.id, partitions: partitions.ok_or_else(|| fault_or_gap(slot.failure.as_ref())) }
}

pub(super) fn fault_or_gap(failure: Option<&Failure>) -> Fault {
    match failure {
        Some(failure) => failure.fault.clone(),
        None => Fault::new(FaultKind::Broker, "the broker left it out of its answer. Look again."),
    }
}
