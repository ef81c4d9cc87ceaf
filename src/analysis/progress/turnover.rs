//! The members that joined and left a group.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use jiff::Timestamp;

use super::seconds;
use crate::snapshot::{GroupState, Member, Membership};

/// So many changes are remembered, and a few more for each member.
const LEAST_CHANGES: usize = 256;

/// A consumer that fails on a record does so at once. One that stays for longer than this has
/// more likely overrun `max.poll.interval.ms`, or was stopped. A rebalance that takes longer
/// waits for a member that does not answer.
pub const BRIEF_SECONDS: f64 = 15.0;

#[derive(Debug, Clone, Default)]
pub struct Turnover {
    /// Oldest first.
    changes: VecDeque<Change>,
    /// `None` until the group has been described.
    members: Option<Vec<Arc<Member>>>,
    most_members: usize,
    /// The first and last sample of the latest stretch in which the same members were at work.
    settled: Option<(Timestamp, Timestamp)>,
    is_settled: bool,
    /// The first and last sample of the last two rebalances, the latest first.
    rebalances: [Option<(Timestamp, Timestamp)>; 2],
    is_rebalancing: bool,
}

#[derive(Debug, Clone)]
pub struct Change {
    pub at: Timestamp,
    pub member: Arc<Member>,
    /// `None` if it joined. If it left, for how many seconds the group had last been at work.
    pub left_after: Option<f64>,
}

/// The changes from some time on.
#[derive(Debug, Clone, Copy, Default)]
pub struct Summary {
    pub joined: usize,
    pub left: usize,
    /// How many both joined and left.
    pub came_and_went: usize,
    /// Whether the latest to leave had worked for longer than a crash takes.
    pub stayed_long: bool,
    /// Whether one joined soon after another left.
    pub was_replaced: bool,
    /// How many seconds the last two rebalances have lasted together.
    pub rebalance_seconds: f64,
}

impl Turnover {
    pub(super) fn update(&mut self, membership: &Membership, brief: &[Arc<Member>], now: Timestamp) {
        for member in brief {
            self.changes.extend([None, Some(0.0)].map(|left_after| Change {
                at: now,
                member: member.clone(),
                left_after,
            }));
        }
        let (before, after) = (self.members.replace(membership.members.clone()), &membership.members);
        let before = before.as_ref().unwrap_or(after);
        let (left, joined) = (only_in(before, after), only_in(after, before));
        let has_changed = !(left.is_empty() && joined.is_empty());
        let worked = self.settled.take_if(|_| !left.is_empty()).map_or(0.0, |(since, until)| seconds(since, until));
        self.changes.extend(left.into_iter().map(|member| Change { at: now, member, left_after: Some(worked) }));
        self.changes.extend(joined.into_iter().map(|member| Change { at: now, member, left_after: None }));
        self.most_members = self.most_members.max(after.len());
        self.changes.drain(..self.changes.len().saturating_sub(LEAST_CHANGES + 6 * self.most_members));

        let extended = |stretch: Option<(Timestamp, Timestamp)>, goes_on: bool| {
            Some((stretch.filter(|_| goes_on).map_or(now, |(since, _)| since), now))
        };
        if membership.state == GroupState::Stable {
            self.settled = extended(self.settled, self.is_settled && !has_changed);
        }
        if membership.state.is_rebalancing() {
            let former = self.rebalances[usize::from(self.is_rebalancing)];
            self.rebalances = [extended(self.rebalances[0], self.is_rebalancing), former];
        }
        (self.is_settled, self.is_rebalancing) =
            (membership.state == GroupState::Stable, membership.state.is_rebalancing());
    }

    /// Oldest first.
    pub fn since(&self, time: Timestamp) -> impl DoubleEndedIterator<Item = &Change> + Clone {
        self.changes.range(self.changes.partition_point(|change| change.at <= time)..)
    }

    pub fn last_left_at(&self) -> Option<Timestamp> {
        self.changes.iter().rfind(|change| change.left_after.is_some()).map(|change| change.at)
    }

    pub fn summary(&self, time: Timestamp) -> Summary {
        let (mut summary, mut joined, mut last_left) = (Summary::default(), HashSet::new(), None);
        for Change { at, member, left_after } in self.since(time) {
            if let Some(worked) = left_after {
                summary.left += 1;
                summary.came_and_went += usize::from(joined.contains(&member.consumer_id));
                (summary.stayed_long, last_left) = (*worked > BRIEF_SECONDS, Some(*at));
            } else {
                summary.joined += 1;
                summary.was_replaced |= last_left.is_some_and(|left| seconds(left, *at) <= BRIEF_SECONDS);
                joined.insert(&member.consumer_id);
            }
        }
        let rebalances = self.rebalances.iter().flatten().map(|(since, until)| seconds(time.max(*since), *until));
        Summary { rebalance_seconds: rebalances.map(|seconds| seconds.max(0.0)).sum(), ..summary }
    }
}

impl Summary {
    pub fn is_calm(&self) -> bool {
        self.joined + self.left == 0 && self.rebalance_seconds == 0.0
    }
}

fn only_in(these: &[Arc<Member>], those: &[Arc<Member>]) -> Vec<Arc<Member>> {
    let ids: HashSet<_> = those.iter().map(|member| &member.consumer_id).collect();
    these.iter().filter(|member| !ids.contains(&member.consumer_id)).cloned().collect()
}
