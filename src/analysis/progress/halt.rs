//! Whether a commit that does not move is a halt. This is the one place that decides it.

use std::cell::RefCell;
use std::collections::HashMap;

use jiff::Timestamp;

use super::memory::{GroupMemory, PartitionMemory};
use super::rhythm::{LATE_SECONDS, SLOW_COMMIT_SECONDS, overdue};
use super::sink::Files;
use super::turnover::{BRIEF_SECONDS, Summary};
use super::turns::Turns;
use super::wait::Wait;
use super::{Halt, HaltKind, Progress};
use crate::analysis::{Criteria, Flag, History, Row};
use crate::snapshot::Group;

/// The default of `max.poll.records`.
pub const POLL_RECORDS: i64 = 500;
/// A little under the default window, so that a run with defaults comes to a verdict.
pub const DEFAULT_WINDOW_SECONDS: f64 = 28.0;
/// Compression packs more records into a fetch, commonly up to the first figure and rarely up to the second.
const SUSPICIOUS_FETCHES: f64 = 3.0;
const CERTAIN_FETCHES: f64 = 16.0;

/// What holds for all members of a group.
pub struct Context<'a> {
    history: &'a History,
    memory: &'a GroupMemory,
    is_connect: bool,
    stale_after: f64,
    usual_wait: f64,
    interval: Option<f64>,
    /// The latest time after which one partition's commit moved twice.
    moved_twice_after: Option<Timestamp>,
    /// Whether some commit has left a full poll unread.
    is_behind: bool,
    /// Who joined and left after each time. Most waits of a group share a few such times.
    turnovers: RefCell<HashMap<Timestamp, Summary>>,
}

/// A member on which records wait.
struct Member<'a> {
    turns: &'a Turns<'a>,
    /// Since when it has made no commit although records waited, and how many seconds that is.
    resting_since: Timestamp,
    rested: f64,
    /// Who joined and left meanwhile.
    turnover: Summary,
    has_owner: bool,
    had_a_burst: bool,
}

/// A row on which a record waits.
struct Waiting<'a> {
    index: usize,
    row: &'a Row,
    memory: &'a PartitionMemory,
    wait: Wait,
    is_buffered: bool,
}

impl<'a> Context<'a> {
    pub fn new(history: &'a History, group: &Group, memory: &'a GroupMemory, criteria: &Criteria) -> Self {
        Self {
            history,
            memory,
            is_connect: group.name.starts_with("connect-"),
            stale_after: criteria.stale_after.as_secs_f64(),
            usual_wait: memory.rhythm.usual_wait(),
            interval: memory.rhythm.interval(),
            moved_twice_after: memory.partitions.values().filter_map(|it| Some(it.moves[1]?.at)).max(),
            is_behind: memory.partitions.values().filter_map(|it| it.moves[0]).any(|it| it.left() >= POLL_RECORDS),
            turnovers: RefCell::default(),
        }
    }

    fn turnover(&self, since: Timestamp) -> Summary {
        *self.turnovers.borrow_mut().entry(since).or_insert_with(|| self.memory.turnover.summary(since))
    }

    /// The progress of those among these rows on which a record waits, and whether each commit is late.
    pub fn judge_member(&self, rows: &[Row], indices: &[usize]) -> Vec<(usize, Progress, bool)> {
        let remembered =
            |index: &usize| Some((*index, &rows[*index], self.memory.partitions.get(&rows[*index].partition_id())?));
        let all: Vec<_> = indices.iter().filter_map(remembered).collect();
        if all.iter().all(|(_, row, _)| row.wait().is_none()) {
            return Vec::new();
        }
        let partitions: Vec<_> = all.iter().map(|(_, row, memory)| (*row, *memory)).collect();
        let (turns, files) = (Turns::of(&partitions), Files::of(&partitions, self.is_connect));
        let waiting = all.iter().filter_map(|&(index, row, memory)| {
            let wait = row.wait()?;
            let is_buffered = row.owner.is_some() && files.may_hold((row, memory), wait, &turns);
            Some(Waiting { index, row, memory, wait, is_buffered })
        });
        let waiting: Vec<_> = waiting.collect();
        // What a sink holds back says nothing of the member as a whole.
        let telling = || waiting.iter().filter(|it| !it.is_buffered);
        let first = telling().map(|it| it.wait.since).min().unwrap_or(self.history.latest().taken_at);
        let resting_since = first.max(turns.committed_at.unwrap_or(first));
        let member = Member {
            resting_since,
            rested: self.history.seconds_since(resting_since),
            turnover: self.turnover(resting_since),
            has_owner: waiting.iter().any(|it| it.row.owner.is_some()),
            had_a_burst: telling().any(|it| had_a_burst(it.row)),
            turns: &turns,
        };
        let whole = self.of_member(&member, &telling().collect::<Vec<_>>());
        let judge = |it: &Waiting| {
            let progress = self.of_row(&member, whole, it);
            let is_harmless = it.is_buffered || matches!(progress, Progress::Queued | Progress::InRhythm);
            (
                it.index,
                progress,
                !is_harmless && self.interval.is_some() && it.wait.seconds.min(member.rested) > self.overdue(),
            )
        };
        waiting.iter().map(judge).collect()
    }

    /// `whole` is the verdict on the row's member.
    fn of_row(&self, member: &Member, whole: Progress, waiting: &Waiting) -> Progress {
        let Waiting { row, memory, wait, .. } = *waiting;
        if row.damage().is_some() && (wait.fills_window || wait.seconds > self.overdue()) {
            return waiting.halted(HaltKind::DamagedBatch, true);
        }
        // A row that kept its owner is not what other members fail on.
        let changed_hands = row.owner.is_none() || memory.owned_since > Some(wait.since);
        let turnover = if changed_hands { self.turnover(wait.since) } else { Summary::default() };
        let has_crashed = turnover.came_and_went > 0 && !turnover.stayed_long && !self.is_taken_over(member, waiting);
        if has_crashed && turnover.left > 1 {
            return waiting.halted(HaltKind::CrashLoop, true);
        }
        let progress = match whole {
            Progress::Halted(halt) if halt.kind == HaltKind::WholeMember && member.rested <= self.overdue() => {
                self.by_ages(member, waiting, halt)
            }
            Progress::Halted(halt) => waiting.halted(halt.kind, halt.is_critical),
            _ if member.turns.committed_at > Some(wait.since) => self.of_passed(member, waiting),
            _ if waiting.is_buffered => self.of_buffered(waiting),
            _ => whole,
        };
        match progress {
            Progress::Halted(halt) if has_crashed && halt.is_critical => waiting.halted(HaltKind::CrashLoop, true),
            Progress::Undecided if !wait.fills_window => Progress::Advancing,
            _ => progress,
        }
    }

    /// Whether the row has gone to a member that lasts, and that works through a backlog.
    fn is_taken_over(&self, member: &Member, Waiting { row, memory, wait, .. }: &Waiting) -> bool {
        let (Some(owner), Some(since)) = (&row.owner, memory.owned_since) else { return false };
        let is_new = || self.memory.turnover.since(wait.since).any(|it| it.member.consumer_id == owner.consumer_id);
        member.turns.was_behind_at >= Some(since) && (self.history.seconds_since(since) > BRIEF_SECONDS || !is_new())
    }

    /// Narrows a halt in a window too short to hold a commit. A busy partition with only young records
    /// shows that the member has committed lately, so only its old partitions are halted.
    fn by_ages(&self, member: &Member, waiting: &Waiting, halt: Halt) -> Progress {
        let is_young = |age: f64| age <= self.overdue().min(self.stale_after) / 2.0;
        let is_old = |age: f64| age > self.overdue().min(self.stale_after);
        match member.turns.youngest_busy.is_some_and(is_young) && member.turns.oldest.is_some_and(is_old) {
            true if waiting.is_buffered => self.of_buffered(waiting),
            true if waiting.row.age_at_least().is_some_and(is_old) => {
                waiting.halted(HaltKind::PassedOver, halt.is_critical)
            }
            true => Progress::Undecided,
            false => waiting.halted(halt.kind, halt.is_critical),
        }
    }

    /// Judges a row on which a record waited while its member committed on another.
    fn of_passed(&self, member: &Member, waiting: &Waiting) -> Progress {
        let Waiting { row, memory, wait, .. } = *waiting;
        let was_passed = wait.was_passed_over;
        if !was_passed && member.turns.was_behind_at > Some(wait.since) {
            return self.of_queued(member, waiting);
        }
        // A member that has only just been given the partition has yet to show what it does with it.
        let watched = self.history.seconds_since(wait.since.max(memory.owned_since.unwrap_or(wait.since)));
        let patience = if memory.owned_since > Some(wait.since) { LATE_SECONDS } else { self.patience(member) };
        let is_stale = row.flags.has(Flag::Stale) && watched >= patience.min(self.stale_after);
        if waiting.is_buffered {
            self.of_buffered(waiting)
        } else if wait.fills_window && (was_passed || is_stale) {
            waiting.halted(HaltKind::PassedOver, true)
        } else if was_passed && wait.seconds > self.overdue() {
            waiting.halted(HaltKind::PassedOver, wait.seconds > self.far_beyond(DEFAULT_WINDOW_SECONDS))
        } else {
            self.unproven(wait.seconds)
        }
    }

    /// Judges a row that waits while its member works through a backlog on others.
    fn of_queued(&self, member: &Member, waiting: &Waiting) -> Progress {
        let Waiting { row, memory, wait, .. } = *waiting;
        let trail = member.turns.trail((row, memory));
        // Partitions that take turns are of like age, unless this one gets far more traffic.
        let is_left_behind = row.flags.has(Flag::Stale)
            && wait.seconds >= DEFAULT_WINDOW_SECONDS.min(self.stale_after)
            && member.turns.oldest_in_work.zip(row.age_at_least()).is_some_and(|(others, own)| others < own / 10.0);
        let has_missed_a_round = member.turns.three_turns_after > Some(wait.since).max(memory.owned_since)
            && wait.seconds > LATE_SECONDS
            && row.backlog() >= Some(POLL_RECORDS)
            && !waiting.is_buffered;
        let is_critical =
            has_missed_a_round || trail.behind_those_that_moved > if is_left_behind { 1.0 } else { CERTAIN_FETCHES };
        match wait.fills_window && (is_critical || is_left_behind || trail.behind_all > SUSPICIOUS_FETCHES) {
            true => waiting.halted(HaltKind::FarBehind, is_critical),
            false => Progress::Queued,
        }
    }

    /// Records in a sink's buffer are worth a word only once they are stale.
    fn of_buffered(&self, waiting: &Waiting) -> Progress {
        let is_harm = waiting.row.flags.has(Flag::Stale) && waiting.wait.fills_window;
        if is_harm { waiting.halted(HaltKind::MayBeBuffered, false) } else { self.unproven(waiting.wait.seconds) }
    }

    /// Judges the time for which the member has made no commit at all, though records wait on these rows.
    fn of_member(&self, member: &Member, waiting: &[&Waiting]) -> Progress {
        let Member { rested, turnover, .. } = *member;
        let halted = |kind, is_critical| Progress::Halted(Halt { kind, seconds: rested, is_critical });
        if self.unproven(rested) == Progress::InRhythm {
            return Progress::InRhythm;
        }
        let frozen =
            || waiting.iter().filter(|it| it.wait.fills_window && member.turns.committed_at <= Some(it.wait.since));
        // Ages reach back before the window. After a commit was seen, they only add the lag that it left.
        let ages = frozen().filter(|_| member.turns.committed_at.is_none()).filter_map(|it| it.row.age_at_least());
        let age = ages.fold(rested, f64::max);

        let awaits_a_member = turnover.rebalance_seconds > BRIEF_SECONDS;
        if rested >= DEFAULT_WINDOW_SECONDS && (awaits_a_member || turnover.came_and_went > 0 || turnover.was_replaced)
        {
            let may_be_replaying = member.turns.may_be_replaying && turnover.came_and_went == 0;
            let is_lasting = if may_be_replaying { rested } else { age } > LATE_SECONDS;
            // A consumer that is killed does not leave, so its successor waits for the session to end.
            let was_killed = awaits_a_member && !turnover.stayed_long && turnover.joined + turnover.left > 0;
            return halted(
                if was_killed && is_lasting { HaltKind::CrashLoop } else { HaltKind::Rebalancing },
                is_lasting,
            );
        }
        if rested < self.patience(member) || self.has_just_taken_over(member, waiting) {
            return Progress::Undecided;
        }
        let is_stale = |it: &&Waiting| it.row.flags.has(Flag::Stale);
        let is_stale = frozen().any(is_stale) || (rested > self.overdue() && waiting.iter().any(is_stale));
        let others_went_on = frozen().next().is_some()
            && self.moved_twice_after > Some(member.resting_since)
            && rested >= DEFAULT_WINDOW_SECONDS.min(5.0 * self.usual_wait);
        let has_little = member.has_owner && member.turns.backlog < POLL_RECORDS;
        let is_far_beyond = rested > self.far_beyond(if has_little { DEFAULT_WINDOW_SECONDS } else { LATE_SECONDS });
        // One poll of a burst can take many times as long as any before it.
        let may_be_a_long_poll = member.has_owner && member.had_a_burst && rested < LATE_SECONDS;
        match (is_stale || (!may_be_a_long_poll && (others_went_on || is_far_beyond)), age > self.overdue()) {
            (false, false) => Progress::Undecided,
            (is_critical, _) => halted(HaltKind::WholeMember, is_critical),
        }
    }

    /// Whether it got these rows lately, and not in place of a member that had only just left.
    /// That they have waited for long then says nothing of this member.
    fn has_just_taken_over(&self, member: &Member, waiting: &[&Waiting]) -> bool {
        let owned_since = waiting.iter().map(|it| it.memory.owned_since).min().flatten().filter(|_| member.has_owner);
        let Some(owned) = owned_since.map(|since| self.history.seconds_since(since)) else { return false };
        let left = self.memory.turnover.last_left_at().map(|left| self.history.seconds_since(left));
        owned < LATE_SECONDS.min(self.stale_after) && left.is_none_or(|left| left > owned + LATE_SECONDS)
    }

    /// Judges a wait that nothing has shown to be a halt.
    fn unproven(&self, seconds: f64) -> Progress {
        let is_usual = self.usual_wait > 0.0 && seconds <= 1.25 * self.usual_wait + 1.0;
        if is_usual { Progress::InRhythm } else { Progress::Undecided }
    }

    /// After how many seconds a commit is late. A rhythm that is not known may be a slow one.
    fn overdue(&self) -> f64 {
        overdue(self.interval.unwrap_or(self.usual_wait.max(SLOW_COMMIT_SECONDS)))
    }

    /// After how many seconds a wait is far beyond the group's rhythm. Never, while that is unknown.
    fn far_beyond(&self, least: f64) -> f64 {
        self.interval.map_or(f64::INFINITY, |interval| least.max(3.0 * interval))
    }

    /// For how many seconds a healthy member in this state might make no commit, however old its records.
    fn patience(&self, member: &Member) -> f64 {
        // A job that has only left is between its runs, and a member that has just joined must yet commit.
        let Summary { joined, left, .. } = member.turnover;
        let is_starting = !member.turnover.is_calm() && (joined > 0 || left == 0);
        let has_a_full_poll = member.has_owner && member.turns.backlog >= POLL_RECORDS;
        // Its peers work through a backlog too, with polls of a length that is not known yet.
        let is_as_its_peers = has_a_full_poll && self.is_behind && self.interval.is_none();
        let seconds = if member.turns.may_be_replaying || is_starting || is_as_its_peers {
            LATE_SECONDS
        } else if left > 0 || has_a_full_poll || (member.has_owner && member.had_a_burst) {
            DEFAULT_WINDOW_SECONDS.max(1.25 * self.interval.unwrap_or(0.0))
        } else {
            0.0
        };
        seconds.min(self.stale_after)
    }
}

impl Waiting<'_> {
    fn halted(&self, kind: HaltKind, is_critical: bool) -> Progress {
        Progress::Halted(Halt { kind, seconds: self.wait.seconds, is_critical })
    }
}

/// Whether more waits than its traffic has brought, so that the member's last poll was a long one.
fn had_a_burst(row: &Row) -> bool {
    let (Some(backlog), Some(age), Some(motion)) = (row.backlog(), row.age_seconds(), row.motion()) else {
        return false;
    };
    let at_once = backlog as f64 - motion.calm_produce_rate * age;
    !row.flags.has(Flag::Stale) && at_once > (backlog.max(POLL_RECORDS) / 2) as f64
}
