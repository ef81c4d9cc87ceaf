//! One look, or a fixed window of them.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::Pace;
use super::live::Live;
use crate::analysis::History;
use crate::commands::progress::window_bar;
use crate::config::Scope;
use crate::interrupt::Interrupt;
use crate::kafka::Limit;
use crate::words;

/// For how much of a window empty groups are also described between samples.
const LOOK_FOR_MEMBERS: Duration = Duration::from_mins(3);

pub struct Plan<'a> {
    pub scope: &'a Scope,
    pub interval: Duration,
    pub interrupt: &'a Interrupt,
}

/// What became of a window.
#[derive(Default)]
pub struct Outcome {
    /// Why the past could not stand in for it.
    pub shortfall: Option<String>,
    /// The note on a signal that ended it.
    pub cut_short: Option<String>,
}

/// Leaves the last sample to be concluded.
pub fn fill(live: &mut Live, history: &mut Option<History>, window: Option<Duration>, plan: &Plan) -> Result<Outcome> {
    let started = Instant::now();
    live.join_other_runs(window);
    live.sample(history, plan.scope)?;
    let looked = Instant::now();
    let shortfall = history.as_mut().and_then(|history| live.look_back(history, window.is_some()));
    // With nothing to follow, a window would only keep the error waiting.
    let has_rows = history.as_ref().map(History::latest).is_some_and(|look| {
        look.groups.iter().any(|it| it.commits.is_ok())
            || (look.replicas.has_all && !look.replicas.followers.is_empty())
    });
    let is_replaced = history.as_ref().is_some_and(|history| history.past_window.is_some());
    let Some(window) = window.filter(|_| has_rows && !is_replaced) else { return Ok(Outcome::default()) };
    let shortfall =
        shortfall.map(|why| format!("it sampled for {}, since {why}", words::duration(window.as_secs_f64())));

    // The window starts when the first look has measured, unless that would leave the last
    // look too little of the time-out, which the whole run keeps to.
    let timeout = live.collector.timeout();
    let (first, end) = (looked, (looked + window).min(started + window + timeout / 4));
    live.collector.limit = Some(Limit { at: started + window + timeout.mul_f64(0.98), is_firm: false });
    let (progress, mut pace) =
        (window_bar(window), Pace::new(plan.interval, plan.interrupt.clone()).counted_from(looked));
    loop {
        history.iter().for_each(|history| live.record(history));
        if let Some(history) = history.as_ref().filter(|_| first.elapsed() < LOOK_FOR_MEMBERS) {
            live.expect_brief_members(history, plan.scope);
        }
        let on_time = pace.wait(Some(end), || {
            progress.set_position(first.elapsed().as_millis() as u64);
            live.look_for_members();
        });
        if !on_time || !live.sample(history, plan.scope)? {
            live.collector.wind_down();
            let seen = history.as_ref().and_then(History::window_seconds).unwrap_or(0.0);
            let cut_short = Some(format!("a signal ended the window after {}.", words::duration(seen)));
            return Ok(Outcome { shortfall, cut_short });
        }
        if Instant::now() >= end {
            return Ok(Outcome { shortfall, cut_short: None });
        }
    }
}
