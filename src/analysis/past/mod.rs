//! Makes samples of the past that a cluster holds, so that the analysis of live samples judges it too.

pub mod gaps;
mod last_commit;
mod samples;
pub mod times;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::progress::memory::Memory;
use super::progress::rhythm::{LATE_SECONDS, SLOW_COMMIT_SECONDS};
use super::series::{self, Point};
use super::{History, skip};
use crate::snapshot::{GroupPast, Name, Past, Probes, Snapshot};

pub use last_commit::LastCommit;
pub use samples::samples;

/// Findings are about now. So rates and trends come from this much, or from a few commits if those take longer.
pub const PRESENT: Duration = Duration::from_secs(75);
const COMMITS_IN_A_WINDOW: f64 = 3.5;

/// From when a group's past is known: the commit log is whole, and has something of the group.
pub fn covered_since(past: &Past, group: &GroupPast) -> Timestamp {
    let rebalance = group.members.iter().find(|change| change.is_rebalance).map(|change| change.at);
    let first = group.first_commit_at().into_iter().chain(rebalance).min();
    past.since.max(group.whole_since).max(first.unwrap_or(past.since)).min(past.until)
}

/// The least seconds between two of the last few moves of any one commit.
fn shortest_recent_interval(group: &GroupPast) -> Option<f64> {
    let pairs = group.commits.values().flat_map(|history| history.changes.windows(2).rev().take(2));
    pairs.map(|pair| pair[1].0.duration_since(pair[0].0).as_secs_f64()).reduce(f64::min)
}

/// Java's automatic commits come on time even where no offset moves, so they show the rhythm of a quiet
/// topic. That tells something only once they have stopped: while they come, records may be held on purpose.
fn pause_before_silence(group: &GroupPast, now: Timestamp) -> Option<f64> {
    let last = group.last_commit_at()?;
    let pause = group.longest_pause?.as_secs_f64();
    (now.duration_since(last).as_secs_f64() > LATE_SECONDS.max(3.0 * pause)).then_some(pause)
}

/// How many seconds ago the commit went back, or skipped ahead.
fn leaps(points: &[Point]) -> impl Iterator<Item = f64> {
    let skip = skip::find(points).map(|skip| (skip.from, skip.to));
    let is_leap = move |step: (i64, i64)| step.1 < step.0 || Some(step) == skip;
    points
        .windows(2)
        .filter(move |pair| pair[0].commit.zip(pair[1].commit).is_some_and(is_leap))
        .map(|pair| -pair[1].at)
}

impl History {
    /// Learns from the past of the latest sample. With `window`, at least that much of the past also
    /// stands in for a window of live samples.
    pub fn add_past(&mut self, past: Arc<Past>, window: Option<Duration>) {
        let mut samples: Vec<_> = samples(&past, self.latest()).collect();
        let (mut memory, mut before) = (Memory::default(), None);
        for sample in samples.iter().chain([self.latest()]) {
            memory.update(sample, before.replace(sample), &Probes::default());
        }
        for (name, group) in &mut memory.groups {
            let Some(logged) = past.of(name) else { continue };
            // Samples at uneven times make commits seem up to half as far apart as they were.
            if let Some(exact) = shortest_recent_interval(logged) {
                group
                    .rhythm
                    .intervals
                    .iter_mut()
                    .filter(|it| (exact / 2.0..exact).contains(*it))
                    .for_each(|it| *it = exact);
            }
            group.rhythm.note_interval(pause_before_silence(logged, past.until));
            group.logged_commit_at = logged.last_commit_at();
        }
        let starts = past.groups.iter().filter_map(|(name, it)| Some((name, covered_since(&past, it.as_ref().ok()?))));
        self.memory.join(memory, &starts.collect());

        let window = window.filter(|_| !samples.is_empty());
        let sliding = self.horizon.filter(|horizon| horizon.least == 0 && self.window_seconds().is_none());
        if let Some(window) = window {
            self.stand_in(samples, window.as_secs_f64());
        } else if let Some(horizon) = sliding {
            samples.retain(|sample| self.seconds_before_latest(sample) <= horizon.span.as_secs_f64());
            self.set_earlier(samples);
        }
        (self.past, self.past_window) = (Some(past), window);
    }

    /// Gives each group a window of at least so many seconds, and of a few of its commits.
    fn stand_in(&mut self, samples: Vec<Snapshot>, least: f64) {
        let seconds = |name: &Name| {
            let interval = self.memory.groups.get(name).and_then(|group| group.rhythm.interval());
            least.max(COMMITS_IN_A_WINDOW * interval.unwrap_or(SLOW_COMMIT_SECONDS))
        };
        let mut windows = self.latest().groups.iter().map(|it| (it.name.clone(), seconds(&it.name))).collect();
        self.keep_windows(samples, &windows);
        // A rewind or a skip that is older than the least has ended, and says nothing of now.
        for (group, window) in self.latest().groups.iter().zip(windows.values_mut()).filter(|it| *it.1 > least) {
            series::for_each(self, group, |series| {
                *window = leaps(series.points).filter(|seconds| *seconds > least).fold(*window, f64::min);
            });
        }
        let samples = self.set_earlier(Vec::new());
        self.keep_windows(samples, &windows);
    }

    /// Leaves each group in the samples of so many seconds, and in the one before.
    fn keep_windows(&mut self, mut samples: Vec<Snapshot>, windows: &BTreeMap<Name, f64>) {
        let mut next_age = 0.0;
        for sample in samples.iter_mut().rev() {
            sample.groups.retain(|group| windows.get(&group.name).is_some_and(|window| next_age < *window));
            next_age = self.seconds_before_latest(sample);
        }
        samples.retain(|sample| !sample.groups.is_empty());
        self.set_earlier(samples);
    }

    /// The past, unless the history slides: what it says of the last commit would then go out of date.
    pub fn reported_past(&self) -> Option<&Past> {
        self.past.as_deref().filter(|_| self.horizon.is_none_or(|horizon| horizon.least > 0))
    }
}
