//! How far the evidence on a group reaches. What was not read never counts as what did not happen.

use super::GroupActivity;
use crate::analysis::time::{self, Time};
use crate::snapshot::{Cause, Fault, GroupPast, Name};

/// What the offsets topic has told of a group.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum PastEvidence {
    #[default]
    NotAsked,
    /// A missing right, a time-out, a clock that is off: the fault names the reason.
    Unread {
        at: Time,
        why: Fault,
    },
    Known(KnownPast),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct KnownPast {
    /// No commit is missing from this time on. Earlier ones were compacted away, or lay beyond the budget for reading.
    pub whole_since: Time,
    /// The offsets topic was read from this time on. Compaction may have thinned it, but it keeps each partition's last
    /// commit and the last change of members.
    pub read_since: Time,
    pub read_at: Time,
    /// An open transaction may hold commits of the group from this time on.
    pub pending_since: Option<Time>,
}

impl PastEvidence {
    pub fn known(&self) -> Option<KnownPast> {
        if let Self::Known(known) = self { Some(*known) } else { None }
    }

    pub fn shows_our_clock_behind(&self) -> bool {
        matches!(self, Self::Unread { why, .. } if why.cause == Some(Cause::ClockBehind))
    }

    pub fn tried_at(&self) -> Option<Time> {
        match self {
            Self::NotAsked => None,
            Self::Unread { at, .. } => Some(*at),
            Self::Known(known) => Some(known.read_at),
        }
    }

    /// Adds a read of the offsets topic. If it overlaps the read before, the past is known from the start of that one.
    pub(super) fn extend(&mut self, past: &GroupPast, now: Time) -> KnownPast {
        let joined = |since, earlier: fn(KnownPast) -> Time| {
            let since = time::of(since).min(now);
            self.known().filter(|known| since <= known.read_at).map_or(since, |known| since.min(earlier(known)))
        };
        let known = KnownPast {
            whole_since: joined(past.whole_since, |it| it.whole_since),
            read_since: joined(past.read_since, |it| it.read_since),
            read_at: now,
            pending_since: past.whole_until.map(time::of),
        };
        *self = Self::Known(known);
        known
    }
}

/// What is proven about the use of a group, or of one of its topics.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Use {
    /// Whether a member or a commit was ever seen.
    pub was_seen: bool,
    /// Since this time no member has owned it, and no commit has moved or been repeated.
    pub none_since: Time,
}

impl GroupActivity {
    /// For a group that is empty now.
    pub fn use_of_group(&self, now: Time) -> Use {
        let commits = self.use_of_commits(None, now);
        let sign = [self.members.last_sign(), self.used_at].into_iter().flatten().reduce(f64::max);
        let empty_since =
            [self.members.empty_since(), self.logged_empty_since].into_iter().flatten().fold(now, f64::min);
        let is_pending = self.past.known().is_some_and(|known| known.pending_since.is_some());
        Use {
            was_seen: commits.was_seen || sign.is_some(),
            none_since: if is_pending {
                now
            } else {
                sign.into_iter().fold(commits.none_since.max(empty_since), f64::max)
            },
        }
    }

    /// For a topic of which no member has a partition now.
    pub fn use_of_topic(&self, topic: &Name, now: Time) -> Use {
        let (commits, owned_until) = (self.use_of_commits(Some(topic), now), self.members.owned_until(topic));
        Use {
            was_seen: commits.was_seen || owned_until.is_some(),
            none_since: owned_until.into_iter().fold(commits.none_since, f64::max),
        }
    }

    fn use_of_commits(&self, topic: Option<&Name>, now: Time) -> Use {
        let lasts = || self.lists(topic).filter_map(|list| Some((list.moves.last()?, list.logged_at)));
        let times = lasts().map(|(last, logged_at)| logged_at.map_or(last.at, |at| at.max(last.at)));
        Use {
            was_seen: lasts().any(|(last, logged_at)| last.is_move() || logged_at.is_some()),
            none_since: times.reduce(f64::max).unwrap_or(now),
        }
    }
}
