//! Whether a member commits as a sink does that writes whole files. Such a sink leaves the last
//! records of a quiet partition uncommitted for good.

use super::halt::POLL_RECORDS;
use super::memory::Move;
use super::turns::{Partition, Turns};
use super::wait::Wait;
use crate::analysis::Flag;

/// No sink writes files of fewer records, and one that shows no commit is not taken to hold more.
const LEAST_FILE_RECORDS: i64 = 10;
const MOST_FILE_RECORDS: i64 = 10_000;

/// What one member's latest commits say of its files.
pub struct Files {
    is_connect: bool,
    commits: usize,
    /// The most offsets that one commit passed.
    largest: i64,
    /// The records in a file, if the commits fit one size.
    size: Option<i64>,
}

impl Files {
    pub fn of(partitions: &[Partition], is_connect: bool) -> Self {
        let moves =
            || partitions.iter().flat_map(|(_, memory)| memory.moves.iter().flatten()).filter(|it| it.offsets > 0);
        let busy = partitions.iter().filter(|(row, _)| row.produce_rate() > Some(0.0));
        let most_held = busy.filter_map(|(row, _)| row.backlog()).chain(moves().map(|it| it.lag_before)).max();
        // Steady traffic and a timer give equal steps too, but at the same times and at any offset.
        let times: Vec<_> = partitions.iter().filter_map(|(_, it)| Some([it.moves[0]?.at, it.moves[1]?.at])).collect();
        let is_timed = times.len() > 1 && times.iter().all(|it| *it == times[0]);
        let fits = |size: &i64| {
            // A sink holds records back, and never a whole file of them.
            *size >= LEAST_FILE_RECORDS
                && most_held > Some(size / 10)
                && moves().map(Move::left).all(|left| left < *size)
                && (!is_timed || partitions.iter().all(|(_, memory)| memory.commit % size == 0))
        };
        let steps = || moves().map(|it| it.offsets);
        let size = steps().reduce(greatest_common_divisor).filter(fits);
        Self { is_connect, commits: steps().count(), largest: steps().max().unwrap_or(0), size }
    }

    /// Whether what waits on a partition may be the start of a file.
    pub fn may_hold(&self, (row, memory): Partition, wait: Wait, turns: &Turns) -> bool {
        let (backlog, is_quiet) = (row.backlog().unwrap_or(0), wait.written == 0);
        // The record that fills a file is in the log a moment before the file's commit.
        let settled = backlog.saturating_sub((2.0 * row.produce_rate().unwrap_or(0.0)).ceil() as i64);
        if self.is_connect && (settled < self.largest || (is_quiet && backlog < MOST_FILE_RECORDS)) {
            return true;
        }
        match self.commits {
            // A busy partition with only young records shows that there are commits, though none was seen.
            0 => {
                let has_committed =
                    turns.youngest_busy.zip(row.age_at_least()).is_some_and(|(young, own)| young < own / 10.0);
                has_committed
                    && row.flags.has(Flag::Stale)
                    && backlog < if is_quiet { MOST_FILE_RECORDS } else { POLL_RECORDS }
            }
            // The partition's own one commit shows no pattern.
            1 if memory.moved_at().is_some() => false,
            _ => self.size.is_some_and(|size| settled < size),
        }
    }
}

fn greatest_common_divisor(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
