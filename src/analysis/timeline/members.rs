//! When a group rebalanced, and when its last member left.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{Event, EventKind};
use crate::snapshot::{Group, GroupPast, MemberChange};

#[derive(Default)]
pub struct MemberEvents {
    /// The consumer ids. `None` while they are unknown.
    members: Option<BTreeSet<String>>,
    seen_at: Option<Timestamp>,
    was_rebalancing: bool,
    /// Oldest first, each with whether the commit log told of it. Samples can miss a member.
    events: Vec<(Event, bool)>,
}

impl MemberEvents {
    pub fn add(&mut self, group: &Group, now: Timestamp, logged: Option<&GroupPast>) {
        let changes = logged.map_or(&[][..], |logged| &logged.members);
        let new = changes.partition_point(|change| Some(change.at) <= self.seen_at);
        changes[new..].iter().take_while(|change| change.at <= now).for_each(|change| self.add_change(change));
        self.seen_at = Some(now);
        let (Ok(membership), []) = (&group.membership, changes) else { return };
        if membership.state.is_rebalancing() {
            self.was_rebalancing = true;
            return;
        }
        let after: BTreeSet<_> = membership.members.iter().map(|member| member.consumer_id.clone()).collect();
        let (brief, was_rebalancing) = (group.brief_members.len(), std::mem::take(&mut self.was_rebalancing));
        let Some(before) = self.members.replace(after.clone()) else { return };
        let (joined, left) = (after.difference(&before).count() + brief, before.difference(&after).count() + brief);
        if joined + left > 0 || was_rebalancing {
            self.note(now, after.len(), joined, left, false);
        }
    }

    fn add_change(&mut self, change: &MemberChange) {
        let was_known = self.members.is_some();
        let members = self.members.get_or_insert_default();
        let left = change.left.iter().filter(|id| members.remove(*id)).count();
        let joined = change.members.iter().filter(|member| members.insert(member.consumer_id.clone())).count();
        let count = members.len();
        if change.is_rebalance {
            self.note(change.at, count, if was_known { joined } else { 0 }, left, true);
        }
    }

    fn note(&mut self, at: Timestamp, members: usize, joined: usize, left: usize, is_logged: bool) {
        let kind = if members == 0 { EventKind::Emptied } else { EventKind::Rebalanced { members, joined, left } };
        self.events.push((Event { at, partition: None, kind }, is_logged));
    }

    /// The time of the last change before this one.
    pub fn changed_at(&self, time: Timestamp) -> Option<Timestamp> {
        self.before(time).map(|(event, _)| event.at)
    }

    /// Whether the commit log shows that the group's members had all left.
    pub fn had_emptied(&self, time: Timestamp) -> bool {
        self.before(time).is_some_and(|(event, is_logged)| *is_logged && event.kind == EventKind::Emptied)
    }

    fn before(&self, time: Timestamp) -> Option<&(Event, bool)> {
        self.events[..self.events.partition_point(|(event, _)| event.at < time)].last()
    }

    pub fn finish(self) -> impl Iterator<Item = Event> {
        self.events.into_iter().map(|(event, _)| event)
    }
}
