//! From a group's activity to the facts that the rules ask about each partition on which records wait.

pub mod habit;
mod member;
mod owners;
mod trickle;
mod turns;
mod wait;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use super::activity::GroupActivity;
use super::criteria::GroupCriteria;
use super::thresholds::*;
use super::time::{self, LONG_AGO, Time};
use crate::snapshot::TopicPartition;
use crate::words;
use habit::Gap;
use owners::Ownership;
use turns::Turns;

pub use member::{Backlog, CommitTime, MemberCommits, Partition};
pub use trickle::Trickle;
pub use wait::{is_beyond_any_poll, stands_alone};

/// What the rules ask about one partition on which records wait. Lengths of time are in seconds.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Facts {
    pub has_commit: bool,
    pub has_owner: bool,
    /// When its owner got the partition, if that is known and the commit has not moved since.
    pub untouched_since: Option<Time>,
    /// Whether members subscribe to its topic, and none has been given any of that.
    pub is_unassigned: bool,
    /// Whether its task restores state, and was not seen to stall.
    pub is_restoring: bool,
    pub may_be_abandoned: bool,
    /// Whether the group's past was read.
    pub knows_past: bool,
    /// Whether the commit was seen to move, or the past has its time.
    pub knows_last_commit: bool,
    pub is_damaged: bool,
    pub is_held_back: bool,
    pub is_stale: bool,
    pub is_young: bool,
    /// Whether the group has a `max-age`, and every record is known to be younger.
    pub is_within_limit: bool,
    /// The oldest record is at least this old by its timestamp.
    pub age: f64,
    /// A record is known to have waited for this long at a commit that did not move.
    pub wait: f64,
    /// The wait may be this long: the timestamps say so, and no commit is known since.
    pub possible_wait: f64,
    /// Whether the wait began before all that is known, so that its length is only a lower bound.
    pub may_be_longer: bool,
    /// Whether the records are a single batch, whose old timestamps do not prove that it has waited.
    pub is_lone_batch: bool,
    /// How long the member has made no commit on any partition, within this wait.
    pub silence: f64,
    pub member_has_committed: bool,
    /// Whether its member has been working through a backlog on other partitions during the wait. For a long wait, it
    /// must also have been seen to change from one partition to another.
    pub is_waiting_its_turn: bool,
    /// Whether the wait for a turn is only assumed, because a new owner has not been through all its partitions yet.
    pub is_turn_assumed: bool,
    /// The member's commit interval before the wait.
    pub interval: Option<f64>,
    pub thresholds: Thresholds,
    /// Whether this partition's commits are usually as far apart as this wait.
    pub is_its_own_habit: bool,
    /// Whether the member's partitions have paused for as long before, and went on by themselves.
    pub is_usual_pause: bool,
    /// Whether this partition's previous gap was as long. That proves no habit yet, but a sink that flushes by time
    /// looks like it.
    pub has_waited_as_long: bool,
    /// How many owners left the group during the wait. It is 0 once the present owner has settled down to work.
    pub owners_lost: usize,
    /// Whether an owner has left during the wait, and there was another before or after it.
    pub has_changed_owner: bool,
    /// Whether one of the last two owners left just after it got the partition. The next field says whether the last
    /// one's session timed out.
    pub has_crashed: bool,
    pub last_owner_expired: bool,
    /// Whether the group is rebalancing, or has done so again and again during the wait.
    pub is_rebalancing: bool,
    /// Whether its member has twice fetched and committed new records on another partition during the wait.
    pub is_passed_over: bool,
    /// Whether its member's other partitions have had a whole round of turns during the wait.
    pub has_missed_a_round: bool,
    /// Whether fewer records wait than its member has lately committed at once on any partition.
    pub is_less_than_a_commit: bool,
    /// Whether the member is also proven to commit a partition only once it has a fixed number of its records.
    pub is_buffered: bool,
    /// Whether all that waits came during the running batch of a real-time job, which has probably handled it.
    pub is_in_its_batch: bool,
    pub trickle: Trickle,
}

impl Facts {
    /// Whether the wait may be long, and began before the first look at a group whose past is unknown.
    pub fn began_unseen(&self) -> bool {
        self.has_commit && !self.knows_past && !self.knows_last_commit && self.possible_wait > self.thresholds.long
    }

    pub fn length_of_wait(&self) -> String {
        format!("{}{}", if self.may_be_longer { "at least " } else { "" }, words::duration(self.wait))
    }
}

/// The lengths of a wait at which its verdict changes.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Thresholds {
    /// Up to this length, a wait is usual for the group.
    pub late: f64,
    /// Up to this length, a wait may be a restart or one long poll.
    pub warning: f64,
    pub critical: f64,
    /// Beyond this length, a wait needs evidence that it is harmless.
    pub long: f64,
}

impl Thresholds {
    /// `has_stopped` says that the members have left, and were not seen to come back for regular runs.
    fn new(interval: Option<f64>, has_stopped: bool, criteria: &GroupCriteria) -> Self {
        let limited = |seconds| criteria.at_most_the_limit(seconds);
        let (late, critical) = match interval {
            Some(interval) => (LATE_INTERVALS * interval + limited(LATE_SLACK), CRITICAL_INTERVALS * interval),
            None if has_stopped => (0.0, limited(CRITICAL_INTERVALS * SLOW_COMMIT_INTERVAL)),
            None => (limited(LONG_WAIT), limited(CRITICAL_INTERVALS * SLOW_COMMIT_INTERVAL)),
        };
        let late = late.max(limited(IN_DOUBT));
        let long = late.max(limited(LONG_WAIT));
        Self { late, warning: late.max(limited(RESTART)), critical: critical.max(long), long }
    }
}

/// One group at the time that is judged.
pub struct GroupFacts<'a> {
    pub now: Time,
    activity: &'a GroupActivity,
    criteria: &'a GroupCriteria,
    pub is_share: bool,
    pub is_rebalancing: bool,
    owners: OnceCell<HashMap<&'a TopicPartition, Vec<Ownership<'a>>>>,
}

impl<'a> GroupFacts<'a> {
    pub fn new(activity: &'a GroupActivity, now: Time, criteria: &'a GroupCriteria) -> Self {
        Self { now, activity, criteria, is_share: false, is_rebalancing: false, owners: OnceCell::new() }
    }

    /// Gives the facts for each of the member's partitions on which a record waits.
    pub fn of_member(&self, member: &MemberCommits) -> Vec<Option<Facts>> {
        if member.partitions.iter().all(|partition| partition.backlog.is_none()) {
            return vec![None; member.partitions.len()];
        }
        let (gaps, has_left) =
            (habit::gaps_that_count(member, self.activity, self.now), habit::has_left(member, self.activity, self.now));
        let facts = MemberFacts {
            group: self,
            member,
            gaps,
            has_left,
            turns: OnceCell::new(),
            longest_pause: OnceCell::new(),
            trickle: OnceCell::new(),
            is_in_first_round: OnceCell::new(),
            around_waits: RefCell::default(),
        };
        member.partitions.iter().map(|partition| Some(facts.of_partition(partition, &partition.backlog?))).collect()
    }

    fn is_restoring(&self, partition: &Partition, owned_since: Time) -> bool {
        let progress = self.activity.restores.get(&(partition.topic.clone(), partition.number));
        progress.is_some_and(|it| {
            let since = if it.offset == 0 && owned_since > LONG_AGO { owned_since } else { it.since };
            self.now - since <= STALLED_RESTORE
        })
    }

    fn owners_of(&self, partition: &Partition) -> &[Ownership<'a>] {
        let all = self.owners.get_or_init(|| owners::of_partitions(self.activity.members.up_to(self.now)));
        all.get(&(partition.topic.clone(), partition.number)).map_or(&[], Vec::as_slice)
    }
}

struct MemberFacts<'a, 'g> {
    group: &'a GroupFacts<'g>,
    member: &'a MemberCommits<'a>,
    gaps: Vec<Gap>,
    has_left: bool,
    turns: OnceCell<Turns>,
    longest_pause: OnceCell<Option<f64>>,
    trickle: OnceCell<Trickle>,
    is_in_first_round: OnceCell<bool>,
    /// A cache, keyed by the number of commits since a wait began. Most of a member's waits share a few entries.
    around_waits: RefCell<HashMap<usize, AroundWait>>,
}

/// What a member's partitions together show about the start of one wait.
#[derive(Clone, Copy, Default)]
struct AroundWait {
    /// How long the member's next poll should have taken, given its pace and its backlog.
    next_poll: Option<f64>,
    /// The mean number of offsets by which its other partitions have advanced since.
    others_advanced: f64,
}

impl MemberFacts<'_, '_> {
    fn of_partition(&self, partition: &Partition, backlog: &Backlog) -> Facts {
        let (group, now) = (self.group, self.group.now);
        let read_at = group.activity.past.known().map(|known| known.read_at);
        let wait = wait::of(partition, backlog, now, read_at);
        let mut facts = Facts {
            has_commit: partition.has_commit,
            has_owner: partition.owner.is_some(),
            is_unassigned: backlog.is_unassigned,
            is_damaged: backlog.is_damaged,
            is_held_back: backlog.is_held_back,
            is_stale: backlog.is_stale,
            is_young: backlog.is_young && !backlog.is_stale,
            is_within_limit: group.criteria.has_max_age
                && backlog.age_at_most.is_some_and(|age| age <= group.criteria.stale_after.as_secs_f64()),
            age: backlog.age.unwrap_or(0.0),
            wait: now - wait.since,
            possible_wait: now - wait.maybe_since,
            knows_past: read_at.is_some(),
            knows_last_commit: partition.logged_at.is_some() || partition.commits.last().is_some_and(|it| it.is_move()),
            may_be_longer: wait.since - wait.maybe_since > CLOCK_SKEW && !wait.is_lone_batch,
            is_lone_batch: wait.is_lone_batch,
            member_has_committed: !self.member.after(wait.since).is_empty(),
            ..Facts::default()
        };
        let is_brief = facts.possible_wait <= group.criteria.at_most_the_limit(IN_DOUBT) && !facts.is_stale;
        let AroundWait { next_poll, others_advanced } =
            if is_brief { AroundWait::default() } else { self.around_wait(wait.since) };
        let interval = habit::interval(habit::ended_by(&self.gaps, wait.since), wait.since);
        let mut interval = interval.or_else(|| habit::short_interval(&self.gaps));
        if group.activity.external.is_some_and(|it| it.kind.has_unseen_tasks()) {
            // A mirror's tasks commit separately, so the gaps of all together are shorter than those of this
            // partition's task.
            let own = habit::short_interval(&habit::of_partition(partition)).unwrap_or(SLOW_COMMIT_INTERVAL);
            interval = interval.map(|interval| interval.max(own));
        }
        let batch_seconds = group.activity.external.and_then(|it| it.batch_length).map(|it| it.as_secs_f64());
        interval = batch_seconds.or(interval);
        facts.interval = if group.is_share {
            Some(group.criteria.at_most_the_limit(IN_DOUBT))
        } else {
            interval.map(|it| it.max(next_poll.unwrap_or(0.0)))
        };
        facts.thresholds = Thresholds::new(facts.interval, self.has_left, group.criteria);
        if group.is_share {
            facts.thresholds.warning = facts.thresholds.late;
        }
        facts.is_in_its_batch = batch_seconds.is_some()
            && !group.criteria.has_max_age
            && facts.age.max(facts.possible_wait) <= facts.thresholds.late;
        let turns = self.turns.get_or_init(|| Turns::of(self.member));
        let has_seen_the_wait = facts.knows_past || facts.knows_last_commit;
        facts.is_waiting_its_turn = turns.worked_off_backlog_at > wait.since + SAME_COMMIT / 10.0
            && (facts.possible_wait <= facts.thresholds.long
                || (has_seen_the_wait
                    && turns.began_a_turn_at >= wait.since
                    && turns.fetched_twice_after < wait.since));
        let age = facts.age.max(facts.possible_wait);
        if !facts.is_young && age <= LONG_WAIT && self.member.partitions.len() > 1 {
            let pause = self.longest_pause.get_or_init(|| habit::longest_pause(self.member, group.activity, now));
            let usual = pause.map(|it| (LATE_INTERVALS * it + LATE_SLACK).max(RESTART));
            facts.is_usual_pause = usual.is_some_and(|usual| age <= group.criteria.at_most_the_limit(usual));
        }
        if !facts.is_young {
            facts.trickle = *self.trickle.get_or_init(|| Trickle::of(self.member, group.activity.since, now));
        }
        if is_brief {
            return facts;
        }

        let start = wait.since;
        let owners = if group.is_share { &[] } else { group.owners_of(partition) };
        let owned_since = match (partition.owner, owners.last()) {
            (Some(owner), Some(last)) if owner.consumer_id == last.consumer_id => last.since,
            _ => LONG_AGO,
        };
        if !partition.has_commit {
            let asked_since = if facts.is_unassigned { group.activity.members.last_sign() } else { None };
            facts.wait = facts.wait.min(now - asked_since.unwrap_or(owned_since));
        }
        let is_untouched = partition.commits.last().is_none_or(|last| last.at <= owned_since);
        facts.untouched_since = (facts.knows_past && is_untouched && owned_since > LONG_AGO).then_some(owned_since);
        let had_caught_up = facts.age <= facts.wait + IN_DOUBT;
        facts.is_turn_assumed = !facts.is_waiting_its_turn
            && (is_untouched || had_caught_up)
            && facts.knows_past
            && owned_since > LONG_AGO
            && now - turns.worked_off_backlog_at <= facts.thresholds.late
            && turns.fetched_twice_after < start.max(owned_since)
            && *self.is_in_first_round.get_or_init(|| turns::is_first_round(self.member, owned_since));
        facts.is_waiting_its_turn |= facts.is_turn_assumed;
        facts.is_restoring = group.is_restoring(partition, owned_since);
        facts.silence = self.silence(start.max(owned_since));
        // No past shows when a share group stopped. But it needs members to be read, and their locks expire, so stale
        // records that nobody acknowledges prove a stop.
        let has_members = !group.activity.members.is_empty_at(now);
        if group.is_share && facts.is_stale && !facts.member_has_committed && (facts.wait >= SHARE_LOCK || !has_members)
        {
            facts.silence = facts.silence.max(facts.possible_wait);
        }

        let lost: Vec<_> = owners.iter().filter(|owner| owner.left_at.is_some_and(|at| at >= start)).collect();
        let has_settled = partition.owner.is_some()
            && owners.last().is_some_and(|last| last.left_at.is_none())
            && (now - owned_since > SESSION_TIMEOUT + BRIEF_STAY
                || (now - owned_since > BRIEF_STAY && self.member.after(owned_since).len() >= COMMITS_OF_A_RECOVERY));
        if let Some(last) = lost.last().filter(|last| last.joined_at >= start && !has_settled) {
            facts.owners_lost = lost.len();
            facts.has_crashed =
                lost.iter().rev().take(2).any(|owner| owner.joined_at >= start && owner.ended_in_a_crash());
            facts.last_owner_expired = last.ended_with_its_session();
        }
        let changes = group.activity.members.up_to(now).iter().rev().take_while(|it| time::of(it.at) >= start);
        let rebalances = changes.filter(|change| change.is_rebalance && change.left.is_empty());
        facts.has_changed_owner = owners.len() > 1 && !lost.is_empty();
        facts.is_rebalancing = group.is_rebalancing || rebalances.count() > REBALANCES_OF_A_DEPLOYMENT;

        let in_hand_since = start.max(owned_since);
        facts.is_passed_over = turns.fetched_twice_after >= in_hand_since;
        facts.has_missed_a_round = (turns.whole_round_after > in_hand_since && backlog.count >= POLL_RECORDS)
            || (owned_since <= start
                && others_advanced * backlog.record_bytes.unwrap_or(0) as f64 > LARGEST_TURN_BYTES);
        facts.is_less_than_a_commit = facts.has_owner && turns.smallest_step.is_some_and(|step| backlog.count < step);
        let own_gaps = habit::of_partition(partition);
        let is_within = |own: f64| own > SLOW_COMMIT_INTERVAL && facts.wait <= LATE_INTERVALS * own + LATE_SLACK;
        facts.is_its_own_habit = habit::interval(&own_gaps, wait.since).is_some_and(is_within);
        facts.has_waited_as_long = own_gaps.last().is_some_and(|gap| is_within(gap.seconds));
        facts.is_its_own_habit |= facts.is_usual_pause;
        facts.is_buffered = facts.is_less_than_a_commit && turns.commits_by_count;

        facts
    }

    fn around_wait(&self, since: Time) -> AroundWait {
        let (member, later) = (self.member, self.member.after(since).len());
        *self.around_waits.borrow_mut().entry(later).or_insert_with(|| {
            let last = member.times[..member.times.len() - later].last();
            AroundWait {
                next_poll: last.and_then(|last| habit::next_poll(member, habit::ended_by(&self.gaps, since), last.at)),
                others_advanced: member.advance(since, self.group.now) / (member.partitions.len() - 1).max(1) as f64,
            }
        })
    }

    /// A few commits in a moment do not end a silence, since they may be one poll between two retries of a record.
    fn silence(&self, start: Time) -> f64 {
        let (mut longest, mut until) = (0.0, self.group.now);
        let commits = self.member.after(start);
        for (count, commit) in (1..).zip(commits.iter().rev()) {
            (longest, until) = (f64::max(longest, until - commit.at), commit.after);
            if count >= COMMITS_OF_A_RECOVERY && self.group.now - commit.at > IN_DOUBT {
                return longest;
            }
        }
        longest.max(until - start)
    }
}
