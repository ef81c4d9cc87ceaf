//! Rates and trend over a window.
//!
//! Commits arrive in steps, so even a healthy lag is a sawtooth. It is therefore compared at
//! its troughs alone: the samples in which a new commit was first seen.

use crate::analysis::row::lag;
use crate::analysis::series::Point;
use crate::analysis::skip::{self, Skip};

/// How many lags are kept for a sparkline.
const SPARKS: usize = 30;
/// A greater rise in lag counts, however many records came.
const MOST_BY_CHANCE: f64 = 25.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trend {
    Steady,
    Draining,
    Growing,
}

impl Trend {
    pub fn name(self) -> &'static str {
        match self {
            Self::Steady => "steady",
            Self::Draining => "draining",
            Self::Growing => "growing",
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Motion {
    /// The seconds from the partition's first sample to its last.
    pub seconds: f64,
    /// In how many samples the commit differed from the one before.
    pub moves: usize,
    /// The latest step backwards: from, to.
    pub rewind: Option<(i64, i64)>,
    pub skip: Option<Skip>,
    /// Oldest first, at even steps through the samples.
    pub lags: Vec<i64>,
    pub least_lag: Option<i64>,
    /// Whether neither the commit nor the end moved between the last two samples.
    pub rests: bool,
    /// How many seconds ago it last had no lag.
    pub caught_up: Option<f64>,
    /// Whether the last stable offset stayed where it was.
    pub stable_stood: bool,
    /// Whether its latest commit left only what is ever in flight.
    pub keeps_up: bool,
    pub produce_rate: Option<f64>,
    /// The lesser of the rates in the window's two halves, which one burst does not raise.
    pub calm_produce_rate: f64,
    pub consume_rate: Option<f64>,
    /// The same over whole rounds, where a member's partitions take turns.
    pub lasting_consume_rate: Option<f64>,
    pub trend: Option<Trend>,
    pub drain_seconds: Option<f64>,
}

impl Motion {
    /// Whether consuming and producing are all that moved it.
    pub fn is_orderly(&self) -> bool {
        self.rewind.is_none() && self.skip.is_none() && self.produce_rate.is_some()
    }
}

#[derive(Debug, Clone, Copy)]
struct Trough {
    at: f64,
    commit: i64,
    lag: f64,
    /// What was written since the sample before. The commit fell somewhere in that time, so the
    /// true trough is lower by anything up to this.
    blur: f64,
}

/// `None` with fewer than two points.
pub fn motion(points: &[Point], backlog: i64) -> Option<Motion> {
    let [first, .., last] = points else { return None };
    let steps = || points.iter().zip(&points[1..]);
    let seconds = last.at - first.at;
    let shrank = steps().any(|(before, after)| after.log.high_watermark < before.log.high_watermark);
    let moves = || steps().filter(|(before, after)| before.commit != after.commit);
    let lag_at = |point: &Point| Some(lag(point.commit?, point.log));
    let sparks = points.len().min(SPARKS);
    let written =
        |from: &Point, to: &Point| (to.log.high_watermark - from.log.high_watermark) as f64 / (to.at - from.at);
    let middle = &points[points.len() / 2];
    let mut motion = Motion {
        seconds,
        moves: moves().count(),
        skip: skip::find(points),
        lags: (0..sparks).filter_map(|spark| lag_at(&points[spark * (points.len() - 1) / (sparks - 1)])).collect(),
        least_lag: points.iter().filter_map(lag_at).min(),
        caught_up: points.iter().rfind(|point| lag_at(point) == Some(0)).map(|point| -point.at),
        rests: steps().next_back().is_some_and(|(before, after)| {
            (before.commit, before.log.high_watermark) == (after.commit, after.log.high_watermark)
        }),
        stable_stood: first.log.stable == last.log.stable,
        rewind: steps().filter_map(|(before, after)| before.commit.zip(after.commit)).rfind(|(from, to)| to < from),
        produce_rate: (!shrank).then(|| written(first, last)),
        calm_produce_rate: written(first, middle).min(written(middle, last)).max(0.0),
        ..Motion::default()
    };
    let Some(commit) = last.commit.filter(|_| motion.rewind.is_none()) else { return Some(motion) };

    let troughs = troughs(points);
    motion.keeps_up = backlog == 0 || troughs.last().is_some_and(|last| last.lag <= last.blur + slack(points));
    motion.consume_rate = match troughs[..] {
        _ if motion.skip.is_some() => None,
        [] => Some(0.0),
        // One step says how far the consumer went, and not in what time.
        [_] => None,
        [from, .., to] => Some((to.commit - from.commit) as f64 / (to.at - from.at)),
    };
    motion.lasting_consume_rate = motion.consume_rate;
    if shrank || lag(commit, last.log) < 0 {
        return Some(motion);
    }
    let (trend, drain_rate) = match troughs[..] {
        _ if backlog == 0 => (Some(Trend::Steady), None),
        [] => (None, None),
        _ if motion.skip.is_some() => (None, None),
        _ if motion.keeps_up => (Some(Trend::Steady), None),
        _ => trend(points, &troughs, &motion),
    };
    motion.trend = trend;
    motion.drain_seconds = if backlog == 0 { Some(0.0) } else { drain_rate.map(|rate| backlog as f64 / rate) };
    Some(motion)
}

fn trough(point: &Point, blur: i64) -> Option<Trough> {
    let commit = point.commit?;
    Some(Trough { at: point.at, commit, lag: lag(commit, point.log) as f64, blur: blur as f64 })
}

fn troughs(points: &[Point]) -> Vec<Trough> {
    let moved = points.iter().zip(&points[1..]).filter(|(before, after)| before.commit != after.commit);
    let mut troughs: Vec<_> = moved
        .filter_map(|(before, after)| trough(after, after.log.high_watermark - before.log.high_watermark))
        .collect();
    // Commits that come faster than samples make every sample a trough, the first too.
    if troughs.len() > 1 && troughs.len() == points.len() - 1 {
        troughs.splice(..0, trough(&points[0], points[1].log.high_watermark - points[0].log.high_watermark));
    }
    troughs
}

/// The trend, and when draining the offsets a second by which lag falls.
fn trend(points: &[Point], troughs: &[Trough], motion: &Motion) -> (Option<Trend>, Option<f64>) {
    let ([start, .., now], Some(&first), Some(&last)) = (points, troughs.first(), troughs.last()) else {
        return (None, None);
    };
    let slack = slack(points);
    let rose = |from: Trough, to: Trough| to.lag - to.blur - from.lag > slack;
    let fell = |from: Trough, to: Trough| from.lag - from.blur - to.lag > slack;

    if troughs.len() == 1 {
        // The first sample is no lower than the trough before it, so a rise from there is real.
        let growing = trough(start, 0).is_some_and(|start| rose(start, last));
        let draining = now.log.high_watermark == start.log.high_watermark;
        return (if growing { Some(Trend::Growing) } else { draining.then_some(Trend::Draining) }, None);
    }
    let peak = troughs.iter().copied().fold(first, |peak, next| if next.lag > peak.lag { next } else { peak });
    let middle = troughs[troughs.len() / 2];
    // A commit may or may not include the poll in hand, so a rising lag can dip by one step.
    let steps = troughs.windows(2).filter(|pair| pair[0].at >= peak.at).map(|pair| pair[1].commit - pair[0].commit);
    let step = steps.max().unwrap_or(0);
    if fell(peak, last) && !(rose(first, last) && peak.lag - last.lag < step as f64) {
        // A few commits can mislead. Unless a burst explains it, lag that ends higher than it began is not draining.
        let is_even = motion.produce_rate.is_some_and(|rate| motion.calm_produce_rate > 0.75 * rate);
        if is_even && troughs.len() <= 4 && trough(now, 0).map(|it| it.lag) > trough(start, 0).map(|it| it.lag) {
            return (None, None);
        }
        let still_falling = last.lag < middle.lag || peak.at >= middle.at || troughs.len() == 2;
        let rate = (peak.lag - last.lag) / (last.at - peak.at);
        return if still_falling { (Some(Trend::Draining), Some(rate)) } else { (Some(Trend::Steady), None) };
    }
    if !rose(first, last) {
        return (Some(Trend::Steady), None);
    }
    // Records come by chance, so a rise by a few of them shows nothing.
    let records = (last.commit - first.commit) as f64 * 2.0 + last.lag - first.lag;
    if last.lag - first.lag < (2.0 * records.sqrt()).min(MOST_BY_CHANCE) {
        return (None, None);
    }
    // A job leaves what came while it ran, which is more after a longer run.
    let is_job = points.iter().any(|it| it.no_members) && !points.iter().all(|it| it.no_members);
    if is_job && last.lag - first.lag < (last.commit - first.commit) as f64 / 4.0 {
        return (None, None);
    }
    // One burst raises lag too. Growth is a rise in both halves of the window.
    let early_share = (middle.lag - first.lag) / (last.lag - first.lag);
    let is_always_outpaced = motion.consume_rate.is_some_and(|rate| motion.calm_produce_rate > 1.1 * rate);
    let sustained = troughs.len() == 2 || is_always_outpaced || (0.1..0.95).contains(&early_share);
    (sustained.then_some(Trend::Growing), None)
}

/// Two offsets for transaction markers, and a share of the traffic for records in flight.
fn slack(points: &[Point]) -> f64 {
    let [first, .., last] = points else { return 0.0 };
    2.0 + 0.25 * (last.log.high_watermark - first.log.high_watermark) as f64 / (points.len() - 1) as f64
}
