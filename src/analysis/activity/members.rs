//! Who was in a group when.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;

use crate::analysis::thresholds::CLOCK_SKEW;
use crate::analysis::time::{self, Time};
use crate::snapshot::{Member, MemberChange, Membership, TopicPartition};

const MOST_CHANGES: usize = 256;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Members {
    /// The first change lists every member. Who was there before it is unknown.
    changes: Vec<MemberChange>,
    /// The number of members after each change.
    counts: Vec<usize>,
    /// The members after the last change, by consumer id.
    current: BTreeMap<String, Arc<Member>>,
    was_rebalancing: bool,
    /// The members that the last look found joining, with the time of that look.
    joining: Vec<(Arc<Member>, Timestamp)>,
}

impl Members {
    /// In order of time.
    pub fn changes(&self) -> &[MemberChange] {
        &self.changes
    }

    pub fn up_to(&self, time: Time) -> &[MemberChange] {
        &self.changes[..self.changes.partition_point(|change| time::of(change.at) <= time)]
    }

    /// Gives the members at a time, or `None` if they are unknown.
    pub fn at(&self, time: Time) -> Option<Vec<&Arc<Member>>> {
        let mut members = BTreeMap::new();
        for change in self.up_to(time) {
            change.left.iter().for_each(|id| _ = members.remove(id));
            members.extend(change.members.iter().map(|member| (&member.consumer_id, member)));
        }
        (!self.up_to(time).is_empty()).then(|| members.into_values().collect())
    }

    /// Gives the last time at which a member is known to have had a partition of the topic.
    pub fn owned_until(&self, topic: &str) -> Option<Time> {
        let (mut owners, mut until) = (BTreeSet::new(), None);
        for change in &self.changes {
            until = if owners.is_empty() { until } else { Some(time::of(change.at)) };
            change.left.iter().for_each(|id| _ = owners.remove(id));
            for member in &change.members {
                match member.partitions.iter().any(|(name, _)| **name == *topic) {
                    true => owners.insert(&member.consumer_id),
                    false => owners.remove(&member.consumer_id),
                };
            }
        }
        until
    }

    /// Gives the time of the last rebalance, which for an empty group is when its last member left.
    pub fn last_sign(&self) -> Option<Time> {
        self.changes.iter().rfind(|change| change.is_rebalance).map(|change| time::of(change.at))
    }

    /// Gives the time from which the group is known to have been empty.
    pub fn empty_since(&self) -> Option<Time> {
        let first = self.counts.iter().rposition(|count| *count > 0).map_or(0, |index| index + 1);
        Some(time::of(self.changes.get(first)?.at))
    }

    /// Whether the group is known to have had no member at a time.
    pub fn is_empty_at(&self, time: Time) -> bool {
        self.counts[..self.up_to(time).len()].last() == Some(&0)
    }

    /// If the group was empty at `time`, gives when its last member left.
    pub fn emptied_at(&self, time: Time) -> Option<Time> {
        let last = self.up_to(time).last().filter(|change| change.is_rebalance && change.members.is_empty())?;
        self.is_empty_at(time).then(|| time::of(last.at))
    }

    pub fn add(&mut self, change: MemberChange) {
        change.left.iter().for_each(|id| _ = self.current.remove(id));
        self.current.extend(change.members.iter().map(|member| (member.consumer_id.clone(), member.clone())));
        let at = self.changes.last().map_or(change.at, |last| last.at.max(change.at));
        self.changes.push(MemberChange { at, ..change });
        self.counts.push(self.current.len());
    }

    /// Notes a member that has come and gone between two looks. Its group was empty, so it got every partition.
    pub fn add_brief(
        &mut self,
        member: &Member,
        partitions: Vec<TopicPartition>,
        [joined_at, left_at]: [Timestamp; 2],
    ) {
        let change = MemberChange { is_rebalance: true, ..MemberChange::default() };
        let members = vec![Arc::new(Member { partitions, ..member.clone() })];
        self.add(MemberChange { at: joined_at, members, ..change.clone() });
        self.add(MemberChange { at: left_at, left: vec![member.consumer_id.clone()], ..change });
    }

    /// Adds a look's members. A rebalance is noted once it has ended, as the offsets topic does. `all` gives the
    /// group's partitions.
    pub fn add_look(&mut self, membership: &Membership, at: Timestamp, all: impl Fn() -> Vec<TopicPartition>) {
        // A member that crashes on its first poll is seen only while it joins.
        for (member, seen_at) in std::mem::take(&mut self.joining) {
            if self.current.is_empty() && membership.members.iter().all(|it| it.consumer_id != member.consumer_id) {
                self.add_brief(&member, all(), [seen_at, at]);
            }
        }
        if membership.state.is_rebalancing() {
            self.was_rebalancing = true;
            self.joining =
                membership.members.iter().filter(|_| self.current.is_empty()).map(|it| (it.clone(), at)).collect();
            return;
        }
        let is_rebalance = std::mem::take(&mut self.was_rebalancing);
        self.add_listing(MemberChange { at, members: membership.members.clone(), is_rebalance, ..Default::default() });
    }

    /// Replaces the changes that looks have shown with those of the offsets topic, because looks miss a member that
    /// leaves at once.
    pub fn add_logged(&mut self, logged: &[MemberChange], now: Timestamp) {
        let Some((first, later)) = logged.split_first() else { return };
        let older = std::mem::take(self).changes.into_iter().filter(|change| change.at < first.at);
        older.for_each(|change| self.add(change));
        self.add_listing(MemberChange { at: first.at.min(now), ..first.clone() });
        later.iter().for_each(|change| self.add(MemberChange { at: change.at.min(now), ..change.clone() }));
    }

    /// Whether a look lists a member that has just left. The offsets topic is read after the members, so it can be newer.
    /// Adding that look would make the member seem to have joined again.
    pub fn are_newer_than(&self, membership: &Membership, now: Time) -> bool {
        let latest = &self.changes[self.up_to(now - CLOCK_SKEW).len()..];
        let mut gone = latest.iter().flat_map(|change| &change.left).filter(|id| !self.current.contains_key(*id));
        gone.any(|id| membership.members.iter().any(|member| member.consumer_id == *id))
    }

    /// `listing` has every member, and not only those that changed.
    fn add_listing(&mut self, mut listing: MemberChange) {
        let mut gone: BTreeMap<_, _> = self.current.iter().collect();
        let mut has_joined = false;
        listing.members.retain(|member| {
            let before = gone.remove(&member.consumer_id);
            has_joined |= before.is_none();
            before.is_none_or(|before| before.partitions != member.partitions)
        });
        listing.left = gone.into_keys().cloned().collect();
        listing.is_rebalance |= !self.changes.is_empty() && (has_joined || !listing.left.is_empty());
        if listing.is_rebalance || self.changes.is_empty() || !listing.members.is_empty() {
            self.add(listing);
        }
    }

    /// Folds the oldest changes into one.
    pub fn thin(&mut self) {
        if self.changes.len() > 2 * MOST_CHANGES {
            let mut older = Self::default();
            self.changes.drain(..self.changes.len() - MOST_CHANGES).for_each(|change| older.add(change));
            let at = older.changes.last().map(|last| last.at).unwrap_or_default();
            self.counts.drain(..older.counts.len() - 1);
            let members = older.current.into_values().collect();
            self.changes.insert(0, MemberChange { at, members, ..Default::default() });
        }
    }
}
