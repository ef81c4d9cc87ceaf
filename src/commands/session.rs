//! The samples that a command takes, from a cluster or a recording, and what they add up to.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::connection::Connection;
use super::follow_ups::{FollowUps, expected_reads};
use super::options::Sampling;
use super::other_groups::OtherGroups;
use super::progress::window_bar;
use crate::analysis::timeline::{HistoryReport, Span, TimelineBuilder};
use crate::analysis::{Criteria, Observations, Report, Status, Window, coverage};
use crate::config::Scope;
use crate::interrupt::Interrupt;
use crate::kafka::Limit;
use crate::recording::Replay;
use crate::render::Invocation;
use crate::sampling::{AskedSpan, Files, Live, Schedule, narrow_to_idle};
use crate::snapshot::{Fault, FaultKind, GroupCommits, Name, Problem, TopicPartition, WholeRecord};
use crate::words;

const INTERVAL: Duration = Duration::from_secs(1);
/// How often a command that runs on saves its state file.
const SAVE_EVERY: Duration = Duration::from_secs(10);

enum Feed {
    Live(Box<Live>),
    Replay(Replay),
}

pub struct Session {
    feed: Feed,
    observed: Option<Observations>,
    pub scope: Scope,
    pub criteria: Criteria,
    pub interrupt: Interrupt,
    pub invocation: Invocation,
    /// If there are any, a report has only the groups with one of these.
    pub statuses: Vec<Status>,
    interval: Duration,
    notes: Vec<String>,
    others: OtherGroups,
}

impl Session {
    pub fn open(connection: &Connection, mut scope: Scope, sampling: &Sampling, follow_ups: FollowUps) -> Result<Self> {
        ensure!(
            !sampling.ages.no_age || sampling.since.is_none_or(|since| since.is_zero()),
            "the past is read and searched for, which --no-age rules out. Leave that option out."
        );
        let interrupt = Interrupt::on_signals()?;
        scope.keeps_other_topics = !sampling.ages.no_age && !scope.consumer_groups_only;
        let (feed, mut invocation, criteria) = match &sampling.recordings.replay {
            Some(path) => {
                ensure!(
                    scope.idle_for.is_none(),
                    "--idle-for reads days of the past, which a recording does not hold. Use --status abandoned."
                );
                ensure!(
                    scope.external.is_empty(),
                    "a recording holds a Spark job or a mirror as a group. Choose it by its name, such as mirror:east."
                );
                let criteria = follow_ups.criteria(sampling.ages.criteria(None, &mut scope)?, sampling, &scope);
                let mut invocation = connection.invocation(None);
                invocation.replay(path);
                (
                    Feed::Replay(Replay::open(path, sampling.watching.window, !sampling.ages.no_age)?),
                    invocation,
                    criteria,
                )
            }
            None => {
                let files = Files::open(
                    sampling.recordings.record.as_deref(),
                    sampling.record_whole,
                    sampling.state_file.as_deref(),
                )?;
                let (mut cluster, invocation) = connection.connect(&mut scope, &interrupt)?;
                let criteria = sampling.ages.criteria(cluster.limits_of_profile.as_deref(), &mut scope)?;
                let criteria = follow_ups.criteria(criteria, sampling, &scope);
                narrow_to_idle(&mut cluster, &mut scope, &criteria);
                let follow_ups = FollowUps { ages: follow_ups.ages || connection.demo, ..follow_ups };
                let questions = follow_ups.questions(sampling, &scope, criteria.clone());
                cluster.collector.expected_reads = expected_reads(&questions, &scope);
                (Feed::Live(Live::new(cluster, questions, files).into()), invocation, criteria)
            }
        };
        sampling.ages.keep_in(&mut invocation);
        if let Some(since) = sampling.since {
            invocation.keep_duration("--since", since);
        }
        let interval = sampling.watching.interval.unwrap_or(INTERVAL);
        Ok(Self {
            feed,
            observed: None,
            scope,
            criteria,
            interrupt,
            invocation,
            statuses: Vec::new(),
            interval,
            notes: Vec::new(),
            others: OtherGroups::default(),
        })
    }

    pub fn observed(&self) -> Option<&Observations> {
        self.observed.as_ref()
    }

    /// Gives its own, and then those of the other runs in a recording.
    pub fn all_observed(&self) -> impl Iterator<Item = &Observations> {
        let replay = if let Feed::Replay(replay) = &self.feed { Some(replay) } else { None };
        self.observed.iter().chain(replay.into_iter().flat_map(|replay| replay.other_runs(&self.scope)))
    }

    /// Reads the latest look's commits again, with their leader epochs. A recording has none of those.
    pub fn stored_commits(&mut self, problems: &mut Vec<Problem>) -> BTreeMap<Name, GroupCommits> {
        let (Feed::Live(live), Some(observed)) = (&mut self.feed, &self.observed) else { return BTreeMap::new() };
        let mut wanted = BTreeMap::new();
        for group in observed.latest().groups.iter().filter(|group| !group.is_share()) {
            if let Some(commits) = group.commits.iter().find(|commits| commits.count() > 0) {
                wanted.insert(
                    group.name.clone(),
                    commits.iter().map(|(topic, number, _)| (topic.clone(), number)).collect(),
                );
            }
        }
        let mut stored = BTreeMap::new();
        for (group, answer) in live.cluster.collector.stored(&wanted) {
            match answer {
                Ok(commits) => drop(stored.insert(group, commits)),
                Err(fault) => problems.push(Problem::of_group(&group, fault)),
            }
        }
        stored
    }

    pub fn whole_record(&mut self, partition: &TopicPartition, offset: i64) -> Result<WholeRecord, Fault> {
        match &mut self.feed {
            Feed::Live(live) => live.cluster.collector.whole_record(partition, offset),
            Feed::Replay(_) => Err(Fault::new(FaultKind::Unsupported, "a recording holds no record's bytes.")),
        }
    }

    pub fn is_replay(&self) -> bool {
        matches!(self.feed, Feed::Replay(_))
    }

    /// For a command that reports on look after look.
    pub fn run_on(&mut self, window: Option<Duration>, interval: Option<Duration>) {
        self.interval = interval.unwrap_or(self.interval);
        if let Feed::Live(live) = &mut self.feed {
            (live.runs_on, live.window) = (true, window.map_or(Window::None, Window::Last));
        }
    }

    pub fn schedule(&self) -> Schedule {
        Schedule::new(self.interval, self.interrupt.clone())
    }

    /// One more sample, with all the questions that it raises. `None` at the end of a recording,
    /// or if a signal cut the look short.
    pub fn next(&mut self) -> Result<Option<Report>> {
        if self.advance()? { self.report().map(Some) } else { Ok(None) }
    }

    /// Like `next`, without a report. Returns whether there was a sample.
    fn advance(&mut self) -> Result<bool> {
        let more = match &mut self.feed {
            Feed::Replay(replay) => replay.advance(&mut self.observed, &self.scope)?,
            Feed::Live(live) => live.look(&mut self.observed, &self.scope)?,
        };
        if let (true, Feed::Live(live), Some(observed)) = (more, &mut self.feed, &mut self.observed) {
            live.conclude(observed);
            live.save(observed, &self.scope, SAVE_EVERY);
        }
        Ok(more)
    }

    /// Hands on up to `count` reports, until `deliver` declines or a signal comes.
    pub fn follow(&mut self, count: u64, is_paced: bool, mut deliver: impl FnMut(Report) -> bool) -> Result<()> {
        let (mut schedule, mut incidents) = (self.schedule(), None);
        for left in (0..count).rev() {
            let mut report = self.next()?;
            report.iter_mut().for_each(|report| report.follow_incidents(&mut incidents));
            let goes_on = report.is_some_and(&mut deliver) && left > 0;
            if !goes_on || self.interrupt.is_raised() || (is_paced && !schedule.wait(None, || {})) {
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
            live.end_by(time.max(Instant::now() + live.cluster.collector.timeout()));
        }
    }

    /// One look, a window of them, or a whole recording.
    pub fn observe(&mut self, window: Option<Duration>) -> Result<Report> {
        match (&mut self.feed, window) {
            (Feed::Replay(_), _) => self.replay_all(|_| {})?,
            (Feed::Live(_), None) => return self.next()?.context("no look was taken"),
            (Feed::Live(live), Some(window)) => {
                live.window = Window::WholeRun;
                let started = Instant::now();
                live.look(&mut self.observed, &self.scope)?;
                self.sample_for(window, started, None)?;
            }
        }
        self.finish()
    }

    /// Goes on looking after `observe`, for as long as `patience` asks of the latest report, and at most for `length`.
    pub fn observe_while(&mut self, length: Duration, patience: &dyn Fn(&Report) -> Duration) -> Result<Report> {
        self.sample_for(length, Instant::now(), Some(patience))?;
        self.finish()
    }

    /// The first look has been taken. Without `patience`, only the last look is followed by questions.
    fn sample_for(
        &mut self,
        length: Duration,
        started: Instant,
        patience: Option<&dyn Fn(&Report) -> Duration>,
    ) -> Result<()> {
        let (Feed::Live(live), Some(observed)) = (&mut self.feed, &mut self.observed) else { return Ok(()) };
        // If no group could be measured, a window would only delay the error.
        let look = observed.latest();
        let has_followers = look.replicas.has_all && !look.replicas.followers.is_empty();
        if !has_followers && look.groups.iter().all(|it| it.commits.is_err()) {
            live.conclude(observed);
            return Ok(());
        }
        // The window starts when the first look has measured, unless that would leave the last look too little of the
        // time-out, which the whole run keeps to.
        let (timeout, first) = (live.cluster.collector.timeout(), Instant::now());
        let end = (first + length).min(started + length + timeout / 4);
        live.cluster.collector.limit = Some(Limit { at: started + length + timeout.mul_f64(0.98), is_firm: false });
        let (progress, mut schedule) =
            (window_bar(length, patience.is_some()), Schedule::new(self.interval, self.interrupt.clone()));
        if patience.is_none() {
            live.record(observed);
        }
        loop {
            let is_on_time = schedule.wait(Some(end), || progress.set_position(first.elapsed().as_millis() as u64));
            let has_looked = is_on_time && live.look(&mut self.observed, &self.scope)?;
            let observed = self.observed.as_mut().context("no look was taken")?;
            if !has_looked {
                live.cluster.collector.wind_down();
                let seen = words::duration(observed.sampled_seconds().unwrap_or(0.0));
                self.notes.push(format!("a signal ended the window after {seen}."));
            }
            let is_last = !has_looked || Instant::now() >= end;
            if is_last || patience.is_some() {
                live.conclude(observed)
            } else {
                live.record(observed)
            }
            if is_last
                || patience.is_some_and(|patience| first.elapsed() >= patience(&Report::new(observed, &self.criteria)))
            {
                return Ok(());
            }
        }
    }

    /// Looks at the groups that were not chosen, if the report has a fault that they may share. Returns whether it did,
    /// and later reports then count them.
    pub fn look_at_others(&mut self, report: &Report, sampling: &Sampling) -> Result<bool> {
        let is_needless = self.scope.all_groups || sampling.ages.no_age || !report.has_a_fault_to_compare();
        self.others = match (&mut self.feed, &sampling.recordings.replay) {
            _ if is_needless || self.interrupt.is_raised() => return Ok(false),
            (Feed::Live(live), _) if !live.questions.skips_past => {
                OtherGroups::in_cluster(&mut live.cluster, &self.scope, &self.criteria)
            }
            (_, Some(path)) => OtherGroups::in_recording(path, sampling.watching.window, &self.scope, &self.criteria)?,
            (_, None) => return Ok(false),
        };
        Ok(true)
    }

    /// Gives the lag and the events of a whole span, from the cluster's past or from a recording.
    pub fn retrace(&mut self, span: Span, sampling: &Sampling) -> Result<HistoryReport> {
        let mut builder = TimelineBuilder::new(span, self.criteria.clone());
        match &mut self.feed {
            Feed::Replay(replay) => {
                replay.skip_failures();
                self.replay_all(|observed| builder.add_latest(observed))?;
            }
            Feed::Live(live) => {
                let times = span.times(jiff::Timestamp::now());
                let length = times.end().duration_since(*times.start()).unsigned_abs();
                live.questions.asked = Some(AskedSpan { length, until: span.until, is_chart: true });
                self.advance()?;
                self.observed.iter().for_each(|observed| builder.add_latest(observed));
            }
        }
        let mut report = self.judge()?;
        if self.look_at_others(&report, sampling)? {
            report = self.judge()?;
        }
        Ok(HistoryReport::new(self.observed.as_ref().context("no look was taken")?, report, builder, self.is_replay()))
    }

    fn finish(&mut self) -> Result<Report> {
        self.close();
        if let Some(seconds) = self.observed.as_mut().and_then(Observations::drop_failed_end) {
            self.notes.push(format!(
                "the end of the window could not be measured, so this is from {} earlier.",
                words::duration(seconds)
            ));
        }
        self.report()
    }

    fn replay_all(&mut self, mut visit: impl FnMut(&Observations)) -> Result<()> {
        while let Feed::Replay(replay) = &mut self.feed
            && replay.advance(&mut self.observed, &self.scope)?
        {
            self.observed.iter().for_each(&mut visit);
            if self.interrupt.is_raised() {
                self.notes.push("a signal ended the replay early.".to_owned());
                break;
            }
        }
        if let Some(look) = self.observed.as_ref().map(Observations::latest) {
            let cluster = look.cluster_id.as_ref().map_or(String::new(), |id| format!(" of cluster {id}"));
            super::output::note(&format!("this is a replay{cluster}, as of {:.0}.", look.taken_at));
        }
        Ok(())
    }

    /// For when the process is about to end, since freeing half a million rows takes time.
    pub fn end_with(self, report: Report) {
        std::mem::forget((self, report));
    }

    /// Saves the state file, which a command that runs on does only now and then.
    pub fn close(&mut self) {
        if let (Feed::Live(live), Some(observed)) = (&mut self.feed, &self.observed) {
            live.save(observed, &self.scope, Duration::ZERO);
        }
    }

    pub fn report(&self) -> Result<Report> {
        let mut report = self.judge()?;
        if let Some(observed) = &self.observed {
            report.add_notes(coverage::notes(observed, &report.groups));
        }
        if !self.statuses.is_empty() {
            let had_groups = !report.groups.is_empty();
            report.groups.retain(|group| self.statuses.contains(&group.totals.status));
            report.add_notes((had_groups && report.groups.is_empty()).then(|| "no group has that status.".to_owned()));
        }
        Ok(report)
    }

    /// Makes the report, without the notes on gaps in the past.
    fn judge(&self) -> Result<Report> {
        ensure!(
            !self.is_replay() || self.observed.is_some(),
            "the recording holds no whole sample. Make one with --record."
        );
        let observed = self.observed.as_ref().context("no look was taken")?;
        let mut report = Report::beside(observed, &self.criteria, &self.others.groups);
        if let Feed::Live(live) = &self.feed {
            live.cluster.collector.trace().step(format_args!("groups judged: {}", report.groups.len()));
        }
        report.add_notes(self.notes.iter().chain(&self.others.note).cloned());
        report.is_handpicked = !self.scope.is_open() || self.scope.idle_for.is_some() || !self.statuses.is_empty();
        match &self.feed {
            Feed::Live(live) => report.problems.extend(live.file_problems()),
            Feed::Replay(replay) => {
                replay
                    .other_runs(&self.scope)
                    .for_each(|observed| report.add_groups_of(Report::new(observed, &self.criteria)));
                report.notes.extend(replay.notes());
            }
        }
        Ok(report)
    }
}
