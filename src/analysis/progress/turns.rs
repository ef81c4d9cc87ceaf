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
use super::wait::Wait;
use crate::analysis::{Flag, Row};

/// The default of `max.partition.fetch.bytes`. It counts compressed bytes, and we see only the others.
const FETCH_BYTES: f64 = 1_048_576.0;
/// What a record takes in a batch besides its key, value and headers.
const RECORD_OVERHEAD: f64 = 8.0;
/// No sink writes files of fewer records.
const LEAST_FILE_RECORDS: i64 = 10;

/// The partitions of one member that have a commit. A partition that waits has not moved since it
/// began to, so all that is later than that happened on the others.
pub struct Turns<'a> {
    partitions: Vec<(&'a Row, &'a PartitionMemory)>,
    pub backlog: i64,
    pub committed_at: Option<Timestamp>,
    /// The latest time after which it has twice fetched and handled new records on one partition.
    /// Between two such fetches, every partition gets its turn.
    pub caught_up_twice_since: Option<Timestamp>,
    /// The latest commit that left more unread than is ever in flight.
    pub was_behind_at: Option<Timestamp>,
    /// The age of its oldest unread record, and the least such age on a partition that is written to.
    pub oldest: Option<f64>,
    pub youngest_busy: Option<f64>,
    /// The most offsets that one commit passed, and the greatest number that divides them all.
    steps: Option<(i64, i64)>,
    step_count: usize,
    /// The most that a commit left unread, and the most that a busy partition was seen to hold.
    most_left: i64,
    most_held: i64,
    smallest_record: Option<usize>,
    /// By topic, the two rows that have the most left to read.
    last_in_line: HashMap<&'a str, [Option<&'a Row>; 2]>,
}

impl<'a> Turns<'a> {
    pub fn of(partitions: Vec<(&'a Row, &'a PartitionMemory)>) -> Self {
        let rows = || partitions.iter().map(|(row, _)| *row);
        let busy = || rows().filter(|row| row.produce_rate() > Some(0.0));
        let moves = || partitions.iter().flat_map(|(_, memory)| memory.moves.iter().flatten());
        let steps = || moves().map(|it| it.offsets).filter(|offsets| *offsets > 0);
        let mut last_in_line = HashMap::<_, [Option<&Row>; 2]>::new();
        for row in rows().filter(|row| row.backlog() > Some(0)) {
            let two = last_in_line.entry(&*row.topic).or_default();
            let mut three = [two[0], two[1], Some(row)];
            three.sort_by_key(|row| Reverse(row.map(Row::backlog)));
            *two = [three[0], three[1]];
        }
        Self {
            backlog: rows().filter_map(Row::backlog).fold(0, i64::saturating_add),
            committed_at: partitions.iter().filter_map(|(_, memory)| memory.tended_at()).max(),
            caught_up_twice_since: partitions.iter().filter_map(|(_, memory)| memory.catch_ups.started[1]).max(),
            was_behind_at: moves().filter(|it| it.left() > 10 + it.offsets / 4).map(|it| it.at).max(),
            oldest: rows().filter_map(Row::age_at_least).reduce(f64::max),
            youngest_busy: busy().filter_map(Row::age_at_most).reduce(f64::min),
            steps: steps().max().zip(steps().reduce(greatest_common_divisor)),
            step_count: steps().count(),
            most_left: moves().map(Move::left).max().unwrap_or(0),
            most_held: busy().filter_map(Row::backlog).chain(moves().map(|it| it.lag_before)).max().unwrap_or(0),
            smallest_record: rows().filter_map(Row::record).map(|record| record.size).min(),
            last_in_line,
            partitions,
        }
    }

    /// By how many fetches the row trails all the others, beyond what their sizes explain.
    pub fn fetches_behind(&self, row: &Row, memory: &PartitionMemory) -> Option<f64> {
        let trails = || {
            // One that was seen to move has had its turn, whatever it missed before.
            let line = self.last_in_line.get(&*row.topic).filter(|_| memory.moved_at().is_none())?;
            let next = line.iter().flatten().find(|other| !std::ptr::eq(**other, row))?;
            // Equal turns leave a partition that holds more with more to read, by up to the difference.
            let size = |row: &Row| row.log.map(|log| log.high_watermark - log.start);
            let offsets = (row.backlog()? - next.backlog()?).saturating_sub((size(row)? - size(next)?).max(0));
            (row.age_seconds()? > next.age_seconds()?).then_some(offsets as f64)
        };
        let offsets = memory.waiting?.others_advanced.max(trails().unwrap_or(0.0));
        Some(offsets * (self.smallest_record? as f64 + RECORD_OVERHEAD) / FETCH_BYTES)
    }

    /// Whether all its backlogs are old, and either a poll or more apart, or not begun by the member
    /// that owns them. A consumer that kept up until it halted has left them begun, and equally old.
    pub fn may_be_replaying(&self) -> bool {
        let lagging: Vec<_> =
            self.partitions.iter().map(|(row, _)| *row).filter(|row| row.backlog() > Some(0)).collect();
        let is_apart = |topic: &[&Row]| {
            let mut ages = topic.iter().filter_map(|row| Some((row.age_seconds()?, row.backlog()? as f64)));
            let youngest = ages.clone().map(|(age, _)| age).fold(f64::INFINITY, f64::min);
            ages.any(|(age, backlog)| {
                age - youngest > SLOW_COMMIT_SECONDS && backlog * (age - youngest) / age >= POLL_RECORDS as f64
            })
        };
        let is_at_start = |row: &&Row| row.owner.is_some() && row.committed == row.log.map(|log| log.start);
        let is_starting = self.backlog >= POLL_RECORDS && lagging.iter().all(is_at_start);
        lagging.iter().all(|row| row.flags.has(Flag::Stale))
            && (is_starting || lagging.chunk_by(|a, b| a.topic == b.topic).any(is_apart))
    }

    /// Whether it looks like the start of a file in a sink that commits only whole ones.
    pub fn may_be_buffered(&self, row: &Row, memory: &PartitionMemory, wait: Wait, is_connect: bool) -> bool {
        let (backlog, is_quiet) = (row.backlog().unwrap_or(0), wait.written == 0);
        // The record that fills a file is in the log a moment before the file's commit.
        let settled = backlog.saturating_sub((2.0 * row.produce_rate().unwrap_or(0.0)).ceil() as i64);
        match self.steps {
            steps if is_connect && (is_quiet || steps.is_some_and(|(largest, _)| settled < largest)) => true,
            // The partition's own one commit shows no pattern.
            Some(_) if self.step_count == 1 && memory.moved_at().is_some() => false,
            // A sink holds records back, and never a whole file of them.
            Some((_, file)) => {
                file >= LEAST_FILE_RECORDS && settled.max(self.most_left) < file && self.most_held > file / 10
            }
            // No commit was seen, but a busy partition with only young records has had one lately.
            None => {
                let has_committed =
                    self.youngest_busy.zip(row.age_at_least()).is_some_and(|(young, own)| young < own / 10.0);
                row.flags.has(Flag::Stale) && (is_quiet || backlog < POLL_RECORDS) && has_committed
            }
        }
    }
}

fn greatest_common_divisor(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
