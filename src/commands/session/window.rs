//! One look, or a fixed window of them.

use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};

use super::Pace;
use super::live::Live;
use crate::analysis::History;
use crate::commands::output;
use crate::config::Scope;
use crate::interrupt::Interrupt;
use crate::words;

pub struct Plan<'a> {
    pub scope: &'a Scope,
    pub interval: Duration,
    pub interrupt: &'a Interrupt,
}

/// Leaves the last sample to be concluded. Returns a note if a signal ended the window.
pub fn fill(
    live: &mut Live,
    history: &mut Option<History>,
    window: Option<Duration>,
    plan: &Plan,
) -> Result<Option<String>> {
    let started = Instant::now();
    live.join_other_runs(window);
    live.sample(history, plan.scope)?;
    // With nothing to follow, a window would only keep the error waiting.
    let has_groups =
        history.as_ref().is_some_and(|history| history.latest().groups.iter().any(|it| it.commits.is_ok()));
    let Some(window) = window.filter(|_| has_groups) else { return Ok(None) };

    // The window starts when the first look has measured, unless that would leave the last
    // look too little of the time-out, which the whole run keeps to.
    let timeout = live.collector.timeout();
    let (first, end) = (Instant::now(), (Instant::now() + window).min(started + window + timeout / 4));
    live.collector.limit = Some(started + window + timeout.mul_f64(0.98));
    let (progress, mut pace) = (progress_bar(window), Pace::new(plan.interval, plan.interrupt.clone()));
    loop {
        history.iter().for_each(|history| live.record(history));
        let on_time = pace.wait(Some(end), || progress.set_position(first.elapsed().as_millis() as u64));
        if !on_time || !live.sample(history, plan.scope)? {
            live.collector.wind_down();
            let seen = history.as_ref().and_then(History::window_seconds).unwrap_or(0.0);
            return Ok(Some(format!("a signal ended the window after {}.", words::duration(seen))));
        }
        if Instant::now() >= end {
            return Ok(None);
        }
    }
}

/// On stderr: a bar on a terminal, which clears itself, and one line in a log.
fn progress_bar(window: Duration) -> ProgressBar {
    let message = format!("sampling for {}; Ctrl-C ends it early", words::duration(window.as_secs_f64()));
    let style =
        ProgressStyle::with_template("{msg} [{bar:24}] {elapsed}").unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(window.as_millis() as u64).with_style(style.progress_chars("=> "));
    if bar.is_hidden() {
        output::progress(&message);
    }
    bar.with_message(message)
}
