//! A leap of the commit that consuming does not explain.
//!
//! A big step alone proves nothing, since that is also how a batch is committed.

use super::progress::POLL_RECORDS;
use super::progress::turnover::BRIEF_SECONDS;
use super::series::Point;

/// Below this, any consumer could have read it all between two samples.
const LEAST_LEAP: i64 = 100;
/// The longest that a consumer without membership is taken to go between commits.
const LONGEST_CYCLE_SECONDS: f64 = 90.0;
/// How many times its earlier pace a consumer must have reached.
const SPEED_UP: f64 = 10.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    /// The commit had fallen off the log.
    FromExpired,
    WithoutMembers,
    BeyondItsPace,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Skip {
    pub from: i64,
    pub to: i64,
    pub sign: Sign,
}

/// Finds the latest skip.
pub fn find(points: &[Point]) -> Option<Skip> {
    (1..points.len()).rev().find_map(|index| {
        let (before, after) = (points[index - 1], points[index]);
        let (from, to) = before.commit.zip(after.commit).filter(|(from, to)| to > from)?;
        let sign = if from < before.log.start - 1 && to >= before.log.start {
            Sign::FromExpired
        } else if to - from < LEAST_LEAP || to < before.log.stable || to > after.log.high_watermark {
            return None;
        } else if is_unattended(points, index, from, to) {
            Sign::WithoutMembers
        } else if is_beyond_pace(&points[..=index], to - from) {
            Sign::BeyondItsPace
        } else {
            return None;
        };
        Some(Skip { from, to, sign })
    })
}

/// The one move of a group without members, over a backlog that its traffic does not account for.
fn is_unattended(points: &[Point], index: usize, from: i64, to: i64) -> bool {
    let (first, last) = (points[0], points[points.len() - 1]);
    let rate = (last.log.high_watermark - first.log.high_watermark) as f64 / (last.at - first.at);
    let standing = first.log.high_watermark - from;
    // A member that crashes can get one poll through between two samples.
    let may_be_a_poll =
        to - from == POLL_RECORDS || (to - from < POLL_RECORDS && !points.iter().all(|it| it.no_members));
    // Commits are read before members, so a job's last commit can show a sample after it has left.
    let may_have_just_left = index == 1 && points[1].at - first.at < BRIEF_SECONDS;
    !may_be_a_poll
        && !may_have_just_left
        && points[index - 1].no_members
        && points[index].no_members
        && points[..index].iter().all(|point| point.commit == Some(from))
        && points[index..].iter().all(|point| point.commit == points[index].commit || !point.no_members)
        && standing >= LEAST_LEAP.max((to - from) / 4)
        && (to - from) as f64 > rate * LONGEST_CYCLE_SECONDS
}

/// The consumer crept through this very backlog, and so showed how fast it can go. The leap is
/// the last step of `points`.
fn is_beyond_pace(points: &[Point], leap: i64) -> bool {
    let steps = points.iter().zip(&points[1..]).filter_map(|(before, after)| {
        let (from, to) = before.commit.zip(after.commit).filter(|(from, to)| to > from)?;
        Some((after.at, to - from, before.log.stable - to))
    });
    let steps: Vec<_> = steps.collect();
    let [.., (start, _, left_first), (end, step, left_second), (now, _, _)] = steps[..] else { return false };
    let pace = step as f64 / (end - start);
    left_first.min(left_second) >= leap / 2 && leap as f64 > SPEED_UP * pace * (now - end).max(end - start)
}
