//! What a member's other partitions say about one on which records wait.
//!
//! A consumer fetches up to `max.partition.fetch.bytes` of each partition, and handles one such
//! fetch before the next. So the partitions of a member that is behind take turns.

use std::cmp::Reverse;
use std::collections::HashMap;

use jiff::Timestamp;

use super::halt::POLL_RECORDS;
use super::memory::{Move, PartitionMemory};
use super::rhythm::SLOW_COMMIT_SECONDS;
use crate::analysis::{Flag, Row};

/// The default of `max.partition.fetch.bytes`. It counts compressed bytes, and we see only the others.
const FETCH_BYTES: f64 = 1_048_576.0;
/// What a record takes in a batch besides its key, value and headers.
const RECORD_OVERHEAD: f64 = 8.0;
/// A turn that was seen counts as the size of a fetch up to this.
const LARGEST_FETCH_BYTES: f64 = 5.0 * FETCH_BYTES;
/// What is assumed where no record could be read.
const SMALL_RECORD: usize = 32;

/// A row with a commit, and what is remembered of it.
pub type Partition<'a> = (&'a Row, &'a PartitionMemory);

/// The turns that one partition was seen to get while it was behind.
#[derive(Debug, Clone, Copy, Default)]
pub struct OwnTurns {
    /// When the last three began, the latest first.
    pub began: [Option<Timestamp>; 3],
    /// The offsets of the one under way, and of the last that ended.
    pub under_way: Option<i64>,
    pub last: i64,
}

impl OwnTurns {
    pub fn note_move(&mut self, step: Move) {
        if step.offsets < 0 || step.left() < POLL_RECORDS {
            *self = Self::default();
            return;
        }
        if self.under_way.is_none() {
            self.began = [Some(step.at), self.began[0], self.began[1]];
        }
        self.under_way = Some(self.under_way.unwrap_or(0).saturating_add(step.offsets));
    }

    /// Its member has committed on other partitions only.
    pub fn note_rest(&mut self) {
        self.last = self.under_way.take().unwrap_or(self.last);
    }
}

/// The partitions of one member. One that waits has not moved since it began to, so all that is
/// later than that happened on the others.
pub struct Turns<'a> {
    pub backlog: i64,
    pub committed_at: Option<Timestamp>,
    /// The latest commit that left more unread than is ever in flight.
    pub was_behind_at: Option<Timestamp>,
    /// The age of its oldest unread record, and the least such age on a partition that is written to.
    pub oldest: Option<f64>,
    pub youngest_busy: Option<f64>,
    /// The greatest age that any partition which moved can have had in the window.
    pub oldest_in_work: Option<f64>,
    pub may_be_replaying: bool,
    /// The latest time after which one partition has begun three turns. Their order can change from
    /// round to round, so it takes three to show that another partition has missed a whole round.
    pub three_turns_after: Option<Timestamp>,
    record_bytes: f64,
    /// The most offsets that a turn was seen to take.
    longest_turn: i64,
    topics: HashMap<&'a str, Queue<'a>>,
}

/// Of one topic, the two rows that have the most left to read, and the one that has the most of those that moved.
#[derive(Default)]
struct Queue<'a> {
    last: [Option<&'a Row>; 2],
    last_moved: Option<&'a Row>,
}

/// By how many fetches a partition trails, beyond what the partitions' sizes explain.
pub struct Trail {
    pub behind_all: f64,
    pub behind_those_that_moved: f64,
}

impl<'a> Turns<'a> {
    pub fn of(partitions: &[Partition<'a>]) -> Self {
        let rows = || partitions.iter().map(|(row, _)| *row);
        let lagging: Vec<_> = rows().filter(|row| row.backlog() > Some(0)).collect();
        let mut topics = HashMap::<_, Queue>::new();
        for row in lagging.iter().copied() {
            let queue = topics.entry(&*row.topic).or_default();
            let mut three = [queue.last[0], queue.last[1], Some(row)];
            three.sort_by_key(|row| Reverse(row.map(Row::backlog)));
            queue.last = [three[0], three[1]];
            let moved = Some(row).filter(|row| row.moves() > 0);
            queue.last_moved = moved.into_iter().chain(queue.last_moved).max_by_key(|row| row.backlog());
        }
        let moves = partitions.iter().flat_map(|(_, memory)| memory.moves.iter().flatten());
        let busy = rows().filter(|row| row.produce_rate() > Some(0.0));
        let in_work = rows().filter(|row| row.moves() > 0).map(greatest_age);
        let record_bytes = rows().filter_map(Row::record).map(|record| record.size).min().unwrap_or(SMALL_RECORD);
        let backlog = lagging.iter().filter_map(|row| row.backlog()).fold(0, i64::saturating_add);
        Self {
            backlog,
            committed_at: partitions.iter().filter_map(|(_, memory)| memory.tended_at()).max(),
            was_behind_at: moves.filter(|it| it.left() > 10 + it.offsets / 4).map(|it| it.at).max(),
            oldest: rows().filter_map(Row::age_at_least).reduce(f64::max),
            youngest_busy: busy.filter_map(Row::age_at_most).reduce(f64::min),
            oldest_in_work: in_work.reduce(|one, other| Some(one?.max(other?))).flatten(),
            may_be_replaying: may_be_replaying(&lagging, backlog),
            three_turns_after: partitions.iter().filter_map(|(_, memory)| memory.own_turns.began[2]).max(),
            record_bytes: record_bytes as f64 + RECORD_OVERHEAD,
            longest_turn: partitions.iter().map(|(_, memory)| memory.own_turns.last).max().unwrap_or(0),
            topics,
        }
    }

    pub fn trail(&self, (row, memory): Partition) -> Trail {
        // One that was seen to move has had its turn, whatever it missed before.
        let queue = self.topics.get(&*row.topic).filter(|_| memory.moved_at().is_none());
        let behind = |other: Option<&Row>| {
            let size = |row: &Row| row.log().map_or(0, |log| log.high_watermark - log.start);
            let other =
                other.filter(|other| row.age_at_most().zip(other.age_at_least()).is_none_or(|(own, its)| own > its));
            // Equal turns leave a partition that holds more with more to read, by up to the difference.
            let offsets = other.and_then(|other| {
                Some((row.backlog()? - other.backlog()?).saturating_sub((size(row) - size(other)).max(0)))
            });
            let seen = memory.waiting.map_or(0.0, |waiting| waiting.others_advanced);
            seen.max(offsets.unwrap_or(0) as f64) * self.record_bytes / FETCH_BYTES
        };
        let next = queue.and_then(|queue| queue.last.into_iter().flatten().find(|other| !std::ptr::eq(*other, row)));
        // Compression packs more into a fetch, which the turns that were seen show.
        let packing =
            (self.longest_turn as f64 * self.record_bytes).clamp(FETCH_BYTES, LARGEST_FETCH_BYTES) / FETCH_BYTES;
        Trail {
            behind_all: behind(next) / packing,
            behind_those_that_moved: behind(queue.and_then(|queue| queue.last_moved)),
        }
    }
}

/// The row's age now, scaled up to its greatest lag in the window.
fn greatest_age(row: &Row) -> Option<f64> {
    let (greatest, now) = (*row.motion()?.lags.iter().max()?, row.lag().filter(|lag| *lag > 0)?);
    Some(row.age_at_most()? * (greatest as f64 / now as f64).max(1.0))
}

/// Whether all these backlogs are old, and either a poll or more apart, or not begun by the member
/// that owns them. A consumer that kept up until it halted has left them begun, and equally old.
fn may_be_replaying(lagging: &[&Row], backlog: i64) -> bool {
    let is_apart = |topic: &[&Row]| {
        let youngest = topic.iter().filter_map(|row| row.age_seconds()).fold(f64::INFINITY, f64::min);
        topic.iter().any(|row| {
            let (age, backlog) = (row.age_seconds().unwrap_or(0.0), row.backlog().unwrap_or(0) as f64);
            // Far more groups have died a little behind than replay without membership.
            let least = SLOW_COMMIT_SECONDS.max(if row.owner.is_some() { 0.0 } else { age / 50.0 });
            age - youngest > least && backlog * (age - youngest) / age >= POLL_RECORDS as f64
        })
    };
    let is_at_start = |row: &&Row| row.owner.is_some() && row.committed() == row.log().map(|log| log.start);
    let is_starting = backlog >= POLL_RECORDS && lagging.iter().all(is_at_start);
    lagging.iter().all(|row| row.flags.has(Flag::Stale))
        && (is_starting || lagging.chunk_by(|a, b| a.topic == b.topic).any(is_apart))
}
