//! What changed when lag began to grow: the input, the pace of the consumer, or neither.
//!
//! Until then the consumer kept up, so its commits show the earlier input without any timestamp.

use super::activity::offset_at;
use super::facts::{MemberCommits, Partition};
use super::thresholds::*;
use super::time::{LONG_AGO, Time};
use super::trend::{self, Trough};
use crate::snapshot::Name;

/// Earlier rates are measured over at most this many seconds, in steps no shorter than the next constant.
const LONGEST_BEFORE: f64 = 300.0;
const STEP: f64 = 20.0;

#[derive(Debug, Clone, Copy)]
struct Rate {
    offsets: f64,
    seconds: f64,
}

impl Rate {
    fn per_second(self) -> f64 {
        self.offsets / self.seconds
    }

    /// Whether this rate is `factor` times the other, by a margin that the chance arrival of records does not explain.
    fn exceeds(self, other: Self, factor: f64) -> bool {
        let chance = |rate: Self| 2.0 * (rate.offsets + 1.0).sqrt() / rate.seconds;
        self.per_second() >= factor * other.per_second()
            && self.per_second() - chance(self) > other.per_second() + chance(other)
    }
}

/// A rate in offsets a second, before and after the moment at which lag began to grow.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Shift {
    pub since: Time,
    pub before: f64,
    pub after: f64,
}

/// The moment at which lag began to grow, and the spans on either side that are compared.
pub struct Onset {
    at: Time,
    /// The times that divide the span before the onset into steps, the latest first.
    steps: Vec<Time>,
    after: (Time, Time),
}

impl Onset {
    /// `times` are those at which the commits are known, in order.
    pub fn find(lags: &[Trough], times: impl DoubleEndedIterator<Item = Time>) -> Option<Self> {
        let (last, least) = (lags.last()?, lags.iter().map(|it| it.lag).reduce(f64::min)?);
        let noise = CHANCE_RECORDS.max((last.lag - least) / 20.0);
        let low = lags.iter().rposition(|it| it.lag <= least + noise)?;
        let first = lags.get(low + 1).filter(|first| last.at - first.at >= STEP && last.lag > first.lag)?;
        // Lag is known only at a few times, so the line of its growth is extended back to where it began.
        let growth = (last.lag - first.lag) / (last.at - first.at);
        let earliest = lags[low].at - (lags[low].lag - least) / growth;
        let at = (first.at - (first.lag - least) / growth).max(earliest);

        // Lag that was high when it is first known may have been growing for long before.
        let known_since = if lags[0].lag > noise { lags[0].at } else { LONG_AGO };
        let mut steps = Vec::<Time>::new();
        for time in times.rev().skip_while(|time| *time > at - CLOCK_SKEW).take_while(|time| *time >= known_since) {
            if steps.first().is_some_and(|latest| latest - time > LONGEST_BEFORE) {
                break;
            }
            steps.extend(steps.last().is_none_or(|later| later - time >= STEP).then_some(time));
        }
        (steps.len() > 1).then_some(Self { at, steps, after: (first.at, last.at) })
    }

    fn rate(count: &impl Fn(Time, Time) -> f64, (from, to): (Time, Time)) -> Rate {
        Rate { offsets: count(from, to), seconds: to - from }
    }

    fn before(&self) -> (Time, Time) {
        (self.steps[self.steps.len() - 1], self.steps[0])
    }

    fn shift(&self, before: Rate, after: Rate) -> Shift {
        Shift { since: self.at, before: before.per_second(), after: after.per_second() }
    }

    /// Gives the rates if input has surged. Each closure counts the offsets between two times. Input is compared with
    /// the busiest earlier step, so that a burst or the end of a silence is no surge.
    pub fn surge(&self, earlier: impl Fn(Time, Time) -> f64, written: impl Fn(Time, Time) -> f64) -> Option<Shift> {
        let (before, after) = (Self::rate(&earlier, self.before()), Self::rate(&written, self.after));
        let mut steps = self.steps.windows(2).map(|ends| Self::rate(&earlier, (ends[1], ends[0])));
        let has_surged = after.exceeds(before, SURGE) && steps.all(|step| after.exceeds(step, SURGE * 2.0 / 3.0));
        has_surged.then(|| self.shift(before, after))
    }

    fn slowdown(&self, handled: impl Fn(Time, Time) -> f64) -> Option<Shift> {
        let (before, after) = (Self::rate(&handled, self.before()), Self::rate(&handled, self.after));
        // A single leap, such as one over expired records, must not count as the earlier pace.
        let steps = self.steps.windows(2).map(|ends| Self::rate(&handled, (ends[1], ends[0])));
        let faster = steps.filter(|step| step.per_second() * SLOWED_DOWN >= after.per_second()).count();
        (before.exceeds(after, 1.0 / SLOWED_DOWN) && 2 * faster >= self.steps.len()).then(|| self.shift(before, after))
    }
}

/// What changed for a member that falls behind. The default is that nothing is seen to have changed.
#[derive(Debug, Clone, Default)]
pub struct Change {
    pub slowdown: Option<Shift>,
    /// The member's topics whose input has surged, with the rates of all their partitions.
    pub surges: Vec<(Name, Shift)>,
}

impl Change {
    /// `all` are the partitions of its group, sorted by topic.
    pub fn of(member: &MemberCommits, all: &[Partition], now: Time) -> Self {
        let lags = trend::troughs_from_the_start(member, now, span(member));
        let Some(onset) = Onset::find(&lags, member.times.iter().map(|commit| commit.at)) else {
            return Self::default();
        };

        let surge = |topic: &[Partition]| {
            let own = || member.partitions.iter().copied().filter(|it| it.topic == topic[0].topic);
            onset.surge(|from, to| committed(own(), from, to), |from, to| written(own(), from, to))?;
            let shift =
                onset.surge(|from, to| committed(topic.iter(), from, to), |from, to| written(topic.iter(), from, to));
            Some((topic[0].topic.clone(), shift?))
        };
        Self {
            slowdown: onset
                .slowdown(|from, to| member.advance(from, to))
                .filter(|_| !member.leaves_one_behind(onset.after.0, now)),
            surges: all.chunk_by(|a, b| a.topic == b.topic).filter_map(surge).collect(),
        }
    }
}

/// How many seconds of a member's past to read, to see the time before its oldest record came.
pub fn span(member: &MemberCommits) -> f64 {
    TREND_SPAN + member.age().unwrap_or(0.0)
}

/// Counts the offsets committed between two times. If a commit is unknown the count is infinite, so that no surge is
/// claimed.
fn committed<'a>(partitions: impl Iterator<Item = &'a Partition<'a>>, from: Time, to: Time) -> f64 {
    let advance = |it: &Partition| Some((offset_at(it.commits, to)? - offset_at(it.commits, from)?).max(0) as f64);
    partitions.filter(|it| it.has_commit).map(|it| advance(it).unwrap_or(f64::INFINITY)).sum()
}

/// Counts the offsets written between two times. The logs of a member that keeps up were not searched, so its commits
/// are used instead.
fn written<'a>(partitions: impl Iterator<Item = &'a Partition<'a>>, from: Time, to: Time) -> f64 {
    let of_partition = |it: &Partition| match it.backlog {
        Some(backlog) if !backlog.is_young => Some(it.ends.estimate(to)? - it.ends.estimate(from)?),
        _ => Some((offset_at(it.commits, to)? - offset_at(it.commits, from)?) as f64),
    };
    partitions.filter(|it| it.has_commit).filter_map(of_partition).sum::<f64>().max(0.0)
}
