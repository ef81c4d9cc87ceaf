//! Finds the stops that came at the same moment, and says how often chance would do that.
//!
//! On a large cluster, something stops all the time. So a few stops at one moment mean a shared cause only if few other
//! groups stopped around then.

use crate::analysis::activity::TimedCommit;
use crate::analysis::thresholds::SLOW_COMMIT_INTERVAL;
use crate::analysis::time::Time;

/// A cause that is shared reaches its groups within a few seconds.
const SPREAD: f64 = 2.5;
/// Other stops are counted within each of these distances in seconds. The highest rate is used.
const SURROUNDINGS: [f64; 3] = [90.0, 600.0, 3600.0];
/// Stops come more unevenly than chance alone would have them, so twice as many are expected as were counted.
const UNEVENNESS: f64 = 2.0;
/// The least rate of stops that is assumed: one for each group in this many seconds. The longer time holds if no other
/// group has a fault.
const USUAL_TIME_BETWEEN_STOPS: f64 = 1800.0;
const CALM_TIME_BETWEEN_STOPS: f64 = 86_400.0;
/// This many stops at another moment may be a second incident, so they are not counted as chance.
const ANOTHER_INCIDENT: usize = 5;
/// A coincidence is believed if chance would make one like it in fewer than this share of looks.
pub const UNLIKELY: f64 = 0.01;
pub const LEAST_GROUPS: usize = 3;
/// Only the largest sets are tried.
const MOST_TRIES: usize = 20;

/// The span in which a consumer stopped.
#[derive(Debug, Clone, Copy)]
pub struct Moment {
    pub earliest: Time,
    pub latest: Time,
}

impl Moment {
    /// Gives the span in which the consumer stopped. One that blocks made its last commit up to an interval earlier,
    /// and one that commits in the background up to an interval later. An unknown interval is taken from the last gaps
    /// between `commits`.
    ///
    /// A stop on a silent topic cannot be dated, and gives `None`.
    pub fn of_stop(commits: &[TimedCommit], waits_since: Time, interval: Option<f64>) -> Option<Self> {
        let last = commits.last().filter(|last| last.is_move())?;
        let gaps =
            commits.windows(2).rev().take(2).filter(|pair| pair[0].is_move()).map(|pair| pair[1].at - pair[0].at);
        let interval = interval.or(gaps.reduce(f64::max).map(|gap| gap.min(SLOW_COMMIT_INTERVAL)))?;
        let (earliest, latest) = (last.after - interval - SPREAD, waits_since.max(last.at) + interval + SPREAD);
        (waits_since - last.at <= interval + SLOW_COMMIT_INTERVAL).then_some(Self { earliest, latest })
    }

    pub fn middle(self) -> Time {
        self.earliest.midpoint(self.latest)
    }

    fn holds(self, time: Time) -> bool {
        (self.earliest..=self.latest).contains(&time)
    }

    fn length(self) -> f64 {
        self.latest - self.earliest
    }
}

/// Stops whose spans all overlap.
pub struct Coincidence<T> {
    pub members: Vec<(T, Moment)>,
    /// In about this share of looks, unrelated stops would coincide like this.
    pub chance: f64,
}

impl<T> Coincidence<T> {
    pub fn is_shared_stop(&self) -> bool {
        self.members.len() >= LEAST_GROUPS && self.chance < UNLIKELY
    }

    /// The middle of the time that all spans have in common.
    pub fn at(&self) -> Time {
        let moments = self.members.iter().map(|(_, moment)| *moment);
        let common =
            |a: Moment, b: Moment| Moment { earliest: a.earliest.max(b.earliest), latest: a.latest.min(b.latest) };
        moments.reduce(common).map_or(0.0, Moment::middle)
    }
}

/// Offers each set of two or more stops, the largest first. A set that `take` declines counts as chance from then on.
/// `fault_count` also counts the faults whose time is unknown.
pub fn each_coincidence<T>(
    mut stops: Vec<(T, Moment)>,
    fault_count: usize,
    now: Time,
    mut take: impl FnMut(&Coincidence<T>) -> bool,
) {
    let mut declined = Vec::new();
    for _ in 0..MOST_TRIES {
        let Some(at) = busiest_time(stops.iter().map(|(_, moment)| *moment)) else { return };
        let members = Vec::from_iter(stops.extract_if(.., |(_, moment)| moment.holds(at)));
        let own = Vec::from_iter(members.iter().map(|(_, moment)| *moment));
        let others = Vec::from_iter(stops.iter().map(|(_, moment)| *moment).chain(declined.iter().copied()));
        let between = if fault_count > own.len() { USUAL_TIME_BETWEEN_STOPS } else { CALM_TIME_BETWEEN_STOPS };
        let chance = chance(&own, &without_another_incident(others, now), between, at, now);
        let coincidence = Coincidence { members, chance };
        if !take(&coincidence) {
            declined.extend(own);
        }
    }
}

fn without_another_incident(stops: Vec<Moment>, now: Time) -> Vec<Moment> {
    let Some(at) = busiest_time(stops.iter().copied()) else { return stops };
    let (together, rest): (Vec<_>, Vec<_>) = stops.iter().partition(|moment| moment.holds(at));
    let may_be_one =
        together.len() >= ANOTHER_INCIDENT && chance(&together, &rest, USUAL_TIME_BETWEEN_STOPS, at, now) < 1.0;
    if may_be_one { rest } else { stops }
}

/// Gives a time that lies in the most spans, if any lies in two.
fn busiest_time(stops: impl Iterator<Item = Moment>) -> Option<Time> {
    let mut edges = Vec::from_iter(stops.flat_map(|it| [(it.earliest, 1), (it.latest, -1)]));
    edges.sort_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(&a.1)));
    let (mut open, mut busiest) = (0, (1, None));
    for (at, step) in edges {
        open += step;
        busiest = if open > busiest.0 { (open, Some(at)) } else { busiest };
    }
    busiest.1
}

/// If a moment lies in `expected` spans on average, it lies in `n` with a chance of at most `expected^n / n!`. Any stop
/// could have been the first of such a set.
fn chance(members: &[Moment], others: &[Moment], time_between_stops: f64, at: Time, now: Time) -> f64 {
    let own_lengths: f64 = members.iter().map(|moment| moment.length()).sum();
    let own_mean = own_lengths / members.len() as f64;
    let within = |distance: f64| {
        let near = others.iter().filter(|other| (other.middle() - at).abs() <= distance + own_mean);
        near.map(|other| other.length().midpoint(own_mean)).sum::<f64>() / (distance + distance.min(now - at).max(0.0))
    };
    let expected = UNEVENNESS * SURROUNDINGS.into_iter().map(within).fold(own_lengths / time_between_stops, f64::max);
    let logarithm: f64 = (1..members.len()).map(|count| (expected / count as f64).ln()).sum();
    logarithm.exp() * (members.len() + others.len()) as f64
}
