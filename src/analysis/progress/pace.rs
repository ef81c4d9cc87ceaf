//! How fast each member works. Where its partitions take turns, only their sum has a trend.

use std::sync::Arc;

use super::{Motion, Progress, motion};
use crate::analysis::Row;
use crate::analysis::series::Point;
use crate::snapshot::{Log, Member};

#[derive(Debug, Clone)]
pub struct MemberPace {
    /// `None` for the partitions that no member owns.
    pub member: Option<Arc<Member>>,
    /// Indices into the group's rows.
    pub rows: Vec<usize>,
    /// Offsets a second, over all its partitions that are not halted.
    pub produce_rate: Option<f64>,
    pub consume_rate: Option<f64>,
    /// In how many samples it had committed anew.
    pub commits: usize,
    pub takes_turns: bool,
}

/// Also gives the member's trend and time to drain to the rows that take turns.
pub(super) fn measure(rows: &mut [Row], points: &[Vec<Point>], indices: Vec<usize>) -> MemberPace {
    let is_working = |row: &Row| row.committed().is_some() && row.motion().is_some() && row.halt().is_none();
    let working: Vec<_> = indices.iter().copied().filter(|index| is_working(&rows[*index])).collect();
    let all = || working.iter().map(|index| &rows[*index]);
    let is_orderly = all().all(|row| row.lag() >= Some(0) && row.motion().is_some_and(Motion::is_orderly));
    let backlog = all().filter_map(Row::backlog).fold(0, i64::saturating_add);
    let sum = sum(working.iter().map(|index| &points[*index][..]));
    let whole = motion(&sum, backlog).filter(|_| is_orderly).unwrap_or_default();

    let commits: Vec<_> =
        sum.windows(2).filter(|pair| pair[0].commit != pair[1].commit).map(|pair| pair[1].at).collect();
    let is_behind = all().any(|row| row.moves() > 0 && row.motion().is_some_and(|motion| !motion.keeps_up));
    let takes_turns = is_orderly
        && (all().any(|row| row.progress() == Progress::Queued)
            || (is_behind && working.iter().any(|index| waited_through(&points[*index], &commits))));
    for index in working.iter().filter(|_| takes_turns) {
        let commit_at = |at: f64| points[*index].iter().find(|point| point.at == at)?.commit;
        let between = |from: f64, to: f64| Some((commit_at(to)? - commit_at(from)?) as f64 / (to - from));
        let consume_rate = if let [first, .., last] = commits[..] { between(first, last) } else { None };
        rows[*index].share_pace(&whole, consume_rate, working.len());
    }
    let member = rows[indices[0]].owner.clone();
    let Motion { produce_rate, consume_rate, moves: commits, .. } = whole;
    MemberPace { member, rows: indices, produce_rate, consume_rate, commits, takes_turns }
}

/// The partitions as if they were one, in the samples that have a commit for each.
fn sum<'a>(mut partitions: impl Iterator<Item = &'a [Point]>) -> Vec<Point> {
    let mut sum: Vec<_> =
        partitions.next().unwrap_or_default().iter().copied().filter(|it| it.commit.is_some()).collect();
    for points in partitions {
        let mut points = points.iter().peekable();
        sum.retain_mut(|total| {
            while points.next_if(|point| point.at < total.at).is_some() {}
            let added = points.next_if(|point| point.at == total.at).and_then(|point| add(total, point));
            added.map(|added| *total = added).is_some()
        });
    }
    sum
}

fn add(one: &Point, other: &Point) -> Option<Point> {
    let log = Log {
        start: one.log.start.checked_add(other.log.start)?,
        stable: one.log.stable.checked_add(other.log.stable)?,
        high_watermark: one.log.high_watermark.checked_add(other.log.high_watermark)?,
    };
    Some(Point { commit: Some(one.commit?.checked_add(other.commit?)?), log, ..*one })
}

/// Whether the partition had records waiting, and no share in one of these commits of its member.
fn waited_through(points: &[Point], commits: &[f64]) -> bool {
    points.windows(2).any(|pair| {
        let waited = pair[0].commit == pair[1].commit && pair[0].commit < Some(pair[0].log.stable - 1);
        waited && commits.binary_search_by(|at| at.total_cmp(&pair[1].at)).is_ok()
    })
}
