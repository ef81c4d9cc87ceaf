//! A connection to the chosen cluster, and the looks that a command takes through it.

use std::mem::ManuallyDrop;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};

use super::connection::Connection;
use super::options::Sampling;
use crate::analysis::{History, Report, wanted_reads};
use crate::config::Scope;
use crate::interrupt::Interrupt;
use crate::kafka::{Collector, Listing};
use crate::render::Invocation;
use crate::snapshot::Problem;
use crate::words;

pub struct Session {
    /// Left for the end of the process: closing takes longer than a look.
    collector: ManuallyDrop<Collector>,
    scope: Scope,
    interrupt: Interrupt,
    pub invocation: Invocation,
}

impl Session {
    pub fn open(options: &Connection, mut scope: Scope) -> Result<Self> {
        let interrupt = Interrupt::on_signals().context("cannot listen for signals")?;
        let (settings, catalog) = options.settings()?;
        scope.catalog = catalog;
        let invocation = options.invocation();
        let collector = ManuallyDrop::new(Collector::new(settings, interrupt.clone())?);
        Ok(Self { collector, scope, interrupt, invocation })
    }

    pub fn list(&mut self) -> (Vec<Listing>, Vec<Problem>) {
        self.collector.list(&self.scope)
    }

    /// One look, or a window of them.
    pub fn report(&mut self, sampling: &Sampling) -> Report {
        let started = Instant::now();
        let mut history = History::new(self.collector.look(&self.scope));
        let mut cut_short = false;
        // With nothing to follow, a window would only keep the error waiting.
        if let Some(window) = sampling.window
            && history.latest().groups.iter().any(|group| group.commits.is_ok())
        {
            let interval = sampling.interval.unwrap_or(Duration::from_secs(1));
            cut_short = !self.sample(&mut history, started, window, interval);
        }
        // A second round reads into an open transaction that the first has run up against.
        for _ in 0..2 {
            let is_named = |group: &str| self.scope.named.contains(group) || self.scope.catalog.is_some();
            let wanted = wanted_reads(&history, |group| sampling.read_policy(is_named(group)));
            if wanted.is_empty() {
                break;
            }
            history.add_reads(self.collector.read(
                wanted,
                history.latest().taken_at,
                &[sampling.criteria().stale_after],
            ));
        }
        let mut report = Report::new(&history, sampling.criteria());
        if cut_short {
            let seen = words::duration(report.window_seconds.unwrap_or(0.0));
            report.notes.push(format!("a signal ended the window after {seen}."));
        }
        report
    }

    /// Whether the window ran to its end.
    fn sample(&mut self, history: &mut History, started: Instant, window: Duration, interval: Duration) -> bool {
        // The first look includes connecting, so the window starts when it has measured.
        let since_first = jiff::Timestamp::now().duration_since(history.latest().taken_at);
        let start =
            Instant::now().checked_sub(since_first.try_into().unwrap_or_default()).unwrap_or(started).max(started);
        let end = start + window;
        let progress = progress_bar(window);
        let mut due = start;
        while due < end {
            // A slow look drops the samples that it overran. A sliver at the end joins the last.
            due = (due + interval).max(Instant::now());
            if due + interval / 4 >= end {
                due = end;
            }
            let on_time = self.interrupt.sleep_until(due, || progress.set_position(start.elapsed().as_millis() as u64));
            let snapshot = on_time.then(|| self.collector.look(&self.scope));
            match snapshot.filter(|_| !self.interrupt.is_raised()) {
                Some(snapshot) => history.push(snapshot),
                None => {
                    self.collector.wind_down();
                    return false;
                }
            }
            if Instant::now() >= end + interval {
                break;
            }
        }
        true
    }
}

/// On stderr: a bar on a terminal, which clears itself, and one line in a log.
fn progress_bar(window: Duration) -> ProgressBar {
    let message = format!("sampling for {}; Ctrl-C ends it early", words::duration(window.as_secs_f64()));
    let style =
        ProgressStyle::with_template("{msg} [{bar:24}] {elapsed}").unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(window.as_millis() as u64).with_style(style.progress_chars("=> "));
    if bar.is_hidden() {
        super::output::progress(&message);
    }
    bar.with_message(message)
}
