//! The samples that a command takes, from a cluster or a recording, and the history they make.

mod brief_members;
mod live;
mod pace;
mod past;
mod records;
mod timelines;
mod window;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::connection::Connection;
use super::options::Sampling;
use crate::analysis::past::gaps;
use crate::analysis::{Criteria, History, Horizon, Report};
use crate::config::Scope;
use crate::interrupt::Interrupt;
use crate::recording::Replay;
use crate::render::Invocation;
use crate::snapshot::{GroupCommits, Name, Problem, TopicPartition};
use crate::words;
use live::Live;
use past::Lookback;

pub use live::{FollowUps, connect};
pub use pace::Pace;
pub use records::{learn_ages, read_records};

const INTERVAL: Duration = Duration::from_secs(1);
/// How often a command that runs on saves its state file.
const SAVE_EVERY: Duration = Duration::from_secs(10);

enum Feed {
    Live(Box<Live>),
    Replay(Replay),
}

pub struct Session {
    feed: Feed,
    history: Option<History>,
    pub scope: Scope,
    pub criteria: Criteria,
    pub interrupt: Interrupt,
    pub invocation: Invocation,
    interval: Duration,
    /// The past that the options allow.
    lookback: Option<Lookback>,
    /// Why a window was sampled after all. It replaces the other notes on the past.
    shortfall: Option<String>,
    notes: Vec<String>,
}

impl Session {
    pub fn open(connection: &Connection, mut scope: Scope, sampling: &Sampling, follow_ups: FollowUps) -> Result<Self> {
        ensure!(
            !sampling.ages.no_age || sampling.since.is_none_or(|since| since.is_zero()),
            "the past is read and searched for, which --no-age rules out. Leave that option out."
        );
        let interrupt = Interrupt::on_signals()?;
        let (feed, mut invocation) = match &sampling.replay {
            Some(path) => {
                let mut invocation = connection.invocation(None);
                invocation.replay(path);
                (Feed::Replay(Replay::open(path, sampling.window, !sampling.ages.no_age)?), invocation)
            }
            None => {
                let (live, invocation) = Live::open(connection, &mut scope, sampling, follow_ups, &interrupt)?;
                (Feed::Live(live.into()), invocation)
            }
        };
        // The demo's stuck partition shows only once its member has committed twice, so a short window gets three samples.
        let half_of_demo = sampling.window.filter(|_| connection.demo).map(|window| window / 2);
        let interval = sampling.interval.unwrap_or(half_of_demo.unwrap_or(INTERVAL).min(INTERVAL));
        let criteria = sampling.ages.criteria();
        if criteria.stale_after != Criteria::default().stale_after {
            invocation.stale_after(criteria.stale_after);
        }
        let lookback =
            Lookback::of(sampling.since).filter(|it| it.is_asked_for || !(sampling.ages.no_age || connection.demo));
        let (history, shortfall, notes) = (None, None, Vec::new());
        Ok(Self { feed, history, scope, criteria, interrupt, invocation, interval, lookback, shortfall, notes })
    }

    /// Has the past read after the first look, as `purpose` changes or declines what the options allow.
    pub fn look_back(&mut self, purpose: impl FnOnce(Lookback) -> Option<Lookback>) {
        if let Feed::Live(live) = &mut self.feed {
            live.lookback = self.lookback.and_then(purpose);
        }
    }

    /// For `describe` and `groups`: the past only if it is asked for, and then in place of a window.
    pub fn observe_as_asked(&mut self, window: Option<Duration>) -> Result<Report> {
        self.look_back(|it| it.is_asked_for.then(|| if window.is_some() { it } else { it.as_window() }));
        self.observe(window)
    }

    pub fn history(&self) -> Option<&History> {
        self.history.as_ref()
    }

    /// Gives its own, and then those of the other runs in a recording.
    pub fn histories(&self) -> impl Iterator<Item = &History> {
        let replay = if let Feed::Replay(replay) = &self.feed { Some(replay) } else { None };
        self.history.iter().chain(replay.into_iter().flat_map(|replay| replay.other_runs(&self.scope)))
    }

    /// Reads the latest look's commits again, with their leader epochs. A recording has none of those.
    pub fn stored_commits(&mut self, problems: &mut Vec<Problem>) -> BTreeMap<Name, GroupCommits> {
        let (Feed::Live(live), Some(history)) = (&mut self.feed, &self.history) else { return BTreeMap::new() };
        let mut wanted = BTreeMap::new();
        for group in history.latest().groups.iter().filter(|group| !group.is_share()) {
            if let Some(commits) = group.commits.iter().find(|commits| commits.count() > 0) {
                wanted.insert(
                    group.name.clone(),
                    commits.iter().map(|(topic, number, _)| (topic.clone(), number)).collect(),
                );
            }
        }
        let mut stored = BTreeMap::new();
        for (group, answer) in live.collector.stored(&wanted) {
            match answer {
                Ok(commits) => drop(stored.insert(group, commits)),
                Err(fault) => problems.push(Problem::of_group(&group, fault)),
            }
        }
        stored
    }

    pub fn is_replay(&self) -> bool {
        matches!(self.feed, Feed::Replay(_))
    }

    /// Whether a state file holds recent looks at its groups.
    pub fn is_resumed(&self) -> bool {
        matches!(&self.feed, Feed::Live(live) if live.is_resumed(&self.scope))
    }

    /// For a command that runs on: each report covers the last `window`. Returns that.
    pub fn slide(&mut self, window: Option<Duration>, interval: Option<Duration>) -> Duration {
        self.interval = interval.unwrap_or(self.interval);
        let span = window.unwrap_or((20 * self.interval).max(Duration::from_secs(30)));
        if let Feed::Live(live) = &mut self.feed {
            live.horizon = Some(Horizon { span, least: 0 });
        }
        span
    }

    pub fn pace(&self) -> Pace {
        Pace::new(self.interval, self.interrupt.clone())
    }

    /// One more sample, with all the questions that it raises. `None` at the end of a recording,
    /// or if a signal cut the look short.
    pub fn next(&mut self) -> Result<Option<Report>> {
        let more = match &mut self.feed {
            Feed::Replay(replay) => replay.advance(&mut self.history, &self.scope)?,
            Feed::Live(live) => live.sample(&mut self.history, &self.scope)?,
        };
        if let (true, Feed::Live(live), Some(history)) = (more, &mut self.feed, &mut self.history) {
            live.look_back(history, false);
            live.conclude(history, &self.scope, self.criteria);
            live.save(history, &self.scope, SAVE_EVERY);
        }
        if more { self.report().map(Some) } else { Ok(None) }
    }

    /// Hands on up to `count` reports, until `deliver` declines or a signal comes.
    pub fn follow(&mut self, count: u64, is_paced: bool, mut deliver: impl FnMut(Report) -> bool) -> Result<()> {
        let mut pace = self.pace();
        for left in (0..count).rev() {
            let goes_on = self.next()?.is_some_and(&mut deliver) && left > 0;
            if !goes_on || self.interrupt.is_raised() || (is_paced && !pace.wait(None, || {})) {
                break;
            }
        }
        self.close();
        // A recording may be empty, or end in a line that is cut off.
        if let Feed::Replay(replay) = &self.feed {
            self.report()?;
            replay.notes().for_each(|note| super::output::note(&note.to_string()));
        }
        Ok(())
    }

    /// The run ends by this time, though the first look has its whole time-out.
    pub fn end_by(&mut self, time: Instant) {
        if let Feed::Live(live) = &mut self.feed {
            live.end_by(time.max(Instant::now() + live.collector.timeout()));
        }
    }

    /// One look, a window of them, or a whole recording.
    pub fn observe(&mut self, window: Option<Duration>) -> Result<Report> {
        match &mut self.feed {
            Feed::Replay(_) => self.replay_all(|_| {})?,
            Feed::Live(live) => {
                let plan = window::Plan { scope: &self.scope, interval: self.interval, interrupt: &self.interrupt };
                let outcome = window::fill(live, &mut self.history, window, &plan)?;
                self.shortfall = outcome.shortfall;
                self.notes.extend(outcome.cut_short);
                if let Some(history) = &mut self.history {
                    live.conclude(history, &self.scope, self.criteria);
                }
            }
        }
        self.close();
        if let Some(seconds) = self.history.as_mut().and_then(History::drop_failed_end) {
            self.notes.push(format!(
                "the end of the window could not be measured, so this is from {} earlier.",
                words::duration(seconds)
            ));
        }
        self.report()
    }

    fn replay_all(&mut self, mut visit: impl FnMut(&History)) -> Result<()> {
        while let Feed::Replay(replay) = &mut self.feed
            && replay.advance(&mut self.history, &self.scope)?
        {
            self.history.iter().for_each(&mut visit);
            if self.interrupt.is_raised() {
                self.notes.push("a signal ended the replay early.".to_owned());
                break;
            }
        }
        Ok(())
    }

    /// Saves the state file, which a command that runs on does only now and then.
    pub fn close(&mut self) {
        if let (Feed::Live(live), Some(history)) = (&mut self.feed, &self.history) {
            live.save(history, &self.scope, Duration::ZERO);
        }
    }

    /// Of the latest sample, by topic and partition. They include records above a high watermark that has stopped.
    pub fn log_ends(&self) -> impl Iterator<Item = (TopicPartition, i64)> {
        let looks = self.history.iter().map(History::latest);
        looks.flat_map(|look| look.topics.iter().map(move |topic| (look, topic))).flat_map(|(look, (name, topic))| {
            (0..).zip(topic.partitions.iter().flatten()).filter_map(|(number, partition)| {
                let place = (name.clone(), number);
                let end = look.replicas.stopped.get(&place).cloned();
                let end = end.unwrap_or(partition.log.clone().map(|log| log.high_watermark));
                Some((place, end.ok()?))
            })
        })
    }

    pub fn report(&self) -> Result<Report> {
        let mut report = self.judge()?;
        match (&self.shortfall, &self.history) {
            (None, Some(history)) => report.add_notes(gaps::notes(history, &report.groups)),
            (shortfall, _) => report.add_notes(shortfall.clone()),
        }
        Ok(report)
    }

    /// A report that says nothing of what the past lacks.
    fn judge(&self) -> Result<Report> {
        ensure!(
            !self.is_replay() || self.history.is_some(),
            "the recording holds no whole sample. Make one with --record."
        );
        let mut report = Report::new(self.history.as_ref().context("no look was taken")?, self.criteria);
        report.add_notes(self.notes.iter().cloned());
        match &self.feed {
            Feed::Live(live) => report.problems.extend(live.file_problems()),
            Feed::Replay(replay) => {
                replay
                    .other_runs(&self.scope)
                    .for_each(|history| report.add_groups_of(Report::new(history, self.criteria)));
                report.notes.extend(replay.notes());
            }
        }
        Ok(report)
    }
}
