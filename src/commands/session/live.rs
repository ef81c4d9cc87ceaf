//! Looks at a cluster, the questions that follow each, and the files that keep them.

use std::hash::{BuildHasher, RandomState};
use std::mem::ManuallyDrop;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;

use super::brief_members::BriefMembers;
use super::past::{self, Lookback};
use super::records::learn_ages;
use crate::analysis::past::gaps;
use crate::analysis::{Criteria, History, Horizon, ReadPolicy, Report, questions};
use crate::commands::connection::Connection;
use crate::commands::options::{Ages, Sampling};
use crate::config::Scope;
use crate::interrupt::Interrupt;
use crate::kafka::{Collector, Limit};
use crate::recording::{Mark, Recorder, StateFile};
use crate::render::Invocation;
use crate::snapshot::{Fault, FaultKind, Name, Problem, Snapshot};

/// How many earlier looks a single one is judged with, in a state file or a recording.
const REMEMBERED_LOOKS: usize = 5;

/// Another run holds a lock for milliseconds, so this much is granted even when the time is up.
const LEAST_PATIENCE: Duration = Duration::from_millis(250);

/// What a command wants to know beyond offsets.
#[derive(Clone, Copy, Default)]
pub struct FollowUps {
    /// Whether to read ages for every group, and not only those that are named.
    pub ages: bool,
    /// Whether to sample the keys of hot partitions.
    pub keys: bool,
    /// An age that a verdict turns on.
    pub age_limit: Option<Duration>,
}

/// The collector is left for the end of the process: closing takes longer than a look.
pub fn connect(
    options: &Connection,
    scope: &mut Scope,
    interrupt: &Interrupt,
) -> Result<(ManuallyDrop<Collector>, Invocation)> {
    let (settings, catalog, invocation) = options.settings()?;
    scope.catalog = catalog;
    Ok((ManuallyDrop::new(Collector::new(settings, interrupt.clone())?), invocation))
}

pub struct Live {
    pub collector: ManuallyDrop<Collector>,
    /// `None` for a fixed window.
    pub horizon: Option<Horizon>,
    follow_ups: FollowUps,
    ages: Ages,
    brief_members: BriefMembers,
    recorder: Option<Recorder>,
    state: Option<StateFile>,
    /// What the state file held, until the first look.
    resumed: Option<History>,
    /// The past to read after the first look that finds a group.
    pub lookback: Option<Lookback>,
    /// Whether any sample of this run is in the recording.
    has_recorded: bool,
    /// A random number, which tells its samples from those of other runs.
    run: u32,
    saved_at: Option<Instant>,
    /// How long the state file last took to load or save.
    state_work: Duration,
    /// When the run must be over, with its state saved.
    end: Option<Instant>,
    /// The latest failure to write the recording, and the state file.
    file_faults: [Option<Fault>; 2],
}

impl Live {
    pub fn open(
        options: &Connection,
        scope: &mut Scope,
        sampling: &Sampling,
        follow_ups: FollowUps,
        interrupt: &Interrupt,
    ) -> Result<(Self, Invocation)> {
        let started = Instant::now();
        let mut state = sampling.state_file.as_deref().map(StateFile::new).transpose()?;
        let resumed = state.as_mut().map(StateFile::load).transpose()?.flatten();
        // A save reads the file again, and then writes it.
        let state_work = 2 * started.elapsed();
        let (mut collector, invocation) = connect(options, scope, interrupt)?;
        let (ages, follow_ups) = (sampling.ages, FollowUps { ages: follow_ups.ages || options.demo, ..follow_ups });
        collector.expects_reads = ages.policy(follow_ups.ages || !scope.named.is_empty()) == ReadPolicy::Always;
        let live = Self {
            collector,
            horizon: None,
            follow_ups,
            ages,
            brief_members: BriefMembers::default(),
            recorder: sampling.record.as_deref().map(|path| Recorder::open(path, sampling.record_whole)).transpose()?,
            state,
            resumed,
            lookback: None,
            has_recorded: false,
            run: RandomState::new().hash_one(()) as u32,
            saved_at: None,
            state_work,
            end: None,
            file_faults: [None, None],
        };
        Ok((live, invocation))
    }

    /// No look runs so late that the state could not be saved by then.
    pub fn end_by(&mut self, end: Instant) {
        self.end = Some(end);
        self.collector.limit = Some(Limit { at: end.checked_sub(self.state_work).unwrap_or(end), is_firm: true });
    }

    /// How long to wait for another run to let go of a file.
    fn patience(&self) -> Duration {
        self.collector.time_left().max(LEAST_PATIENCE)
    }

    /// Whether a run of the last hour saw each of these groups. An older look would hide a
    /// consumer that moved on and then got stuck.
    pub fn is_resumed(&self, scope: &Scope) -> bool {
        let is_recent = |sample: &&Snapshot| Timestamp::now().duration_since(sample.taken_at).as_hours() < 1;
        let recent = || self.resumed.iter().flat_map(History::samples).filter(is_recent);
        let saw = |test: &dyn Fn(&Name) -> bool| {
            recent().flat_map(|it| &it.groups).any(|it| it.commits.is_ok() && test(&it.name))
        };
        saw(&|name| scope.has_group(name)) && scope.named.iter().all(|named| saw(&|name| name == named))
    }

    /// Lets a run of this window, or a single look, join the looks of other runs.
    pub fn join_other_runs(&mut self, window: Option<Duration>) {
        let horizon = Horizon { span: window.unwrap_or_default(), least: REMEMBERED_LOOKS };
        self.horizon = (self.state.is_some() || (window.is_none() && self.recorder.is_some())).then_some(horizon);
    }

    /// Whether the look was added. One that a signal cut short is kept only for lack of any other.
    pub fn sample(&mut self, history: &mut Option<History>, scope: &Scope) -> Result<bool> {
        let mut snapshot = self.collector.look(scope);
        std::mem::take(&mut self.brief_members).add_to(&mut snapshot);
        if let Some(state) = &mut self.state {
            state.check_cluster(snapshot.cluster_id.as_deref())?;
        }
        match history {
            Some(_) if self.collector.is_interrupted() => return Ok(false),
            Some(history) => history.push(snapshot),
            None => *history = Some(self.begin(snapshot)),
        }
        Ok(true)
    }

    /// Reads the past of the latest look, once in a run. Where it was to replace a window that the
    /// command `needs`, and cannot, it only teaches rhythms, and the reason is returned.
    pub fn look_back(&mut self, history: &mut History, needs_window: bool) -> Option<String> {
        let has_groups = history.latest().groups.iter().any(|group| group.commits.is_ok());
        let lookback = self.lookback.take_if(|_| has_groups)?;
        let past = past::read(&mut self.collector, history.latest(), lookback);
        let shortfall = lookback.window.filter(|_| needs_window).and_then(|_| gaps::shortfall(&past, history.latest()));
        history.add_past(past.into(), lookback.window.filter(|_| shortfall.is_none()));
        shortfall
    }

    /// Chooses the groups that `look_for_members` describes until the next sample.
    pub fn expect_brief_members(&mut self, history: &History, scope: &Scope) {
        self.brief_members = BriefMembers::of(questions::empty_groups(history, self.policy(scope)));
    }

    pub fn look_for_members(&mut self) {
        self.brief_members.look(&mut self.collector);
    }

    fn policy<'a>(&self, scope: &'a Scope) -> impl Fn(&str) -> ReadPolicy + use<'a> {
        let (ages, for_all) = (self.ages, self.follow_ups.ages);
        move |group| ages.policy(for_all || scope.named.contains(group))
    }

    fn begin(&mut self, first: Snapshot) -> History {
        let Some(mut history) = self.resumed.take() else { return History::new(first, self.horizon) };
        history.horizon = self.horizon;
        history.push(first);
        // They have served to tell markers from waiting records, and lack the records' content.
        history.probes.reads.clear();
        history
    }

    pub fn conclude(&mut self, history: &mut History, scope: &Scope, criteria: Criteria) {
        self.ask(history, scope, criteria);
        self.record(history);
    }

    /// Asks what the latest sample leaves open.
    pub fn ask(&mut self, history: &mut History, scope: &Scope, criteria: Criteria) {
        // First, since reads may take all the time that is left.
        let topics = questions::configs(history);
        if !topics.is_empty() {
            history.probes.configs.extend(self.collector.configs(&topics));
        }
        let policy = self.policy(scope);
        learn_ages(&mut self.collector, history, &criteria, self.follow_ups.age_limit, policy);
        // Without an age or a window, no transaction is seen to last.
        if !self.ages.no_age || history.window_seconds().is_some() {
            let held = questions::transactions(history, criteria);
            if !held.is_empty() {
                history.probes.transactions = self.collector.transactions(&held);
            }
        }
        if self.follow_ups.keys && !self.ages.no_age {
            for (topic, partition, offsets) in questions::key_samples(history, &Report::new(history, criteria)) {
                let place = (topic, partition);
                let sample = self.collector.sample_keys(&place, offsets);
                history.probes.keys.insert(place, sample);
            }
        }
    }

    /// A sample that is in the recording already is written again, with the answers that came since.
    pub fn record(&mut self, history: &History) {
        let patience = self.patience();
        let Some(recorder) = &mut self.recorder else { return };
        let joins = self.horizon.is_some_and(|horizon| horizon.least > 0);
        let mark = Mark {
            run: (!joins).then_some(self.run),
            starts_window: !self.has_recorded && !joins,
            horizon: self.horizon,
        };
        // A fixed window is reported once, and must own up to any sample that was lost.
        let earlier = self.file_faults[0].take().filter(|_| self.horizon.is_none_or(|horizon| horizon.least > 0));
        self.file_faults[0] = recorder.append(history, mark, patience).err().map(file_fault).or(earlier);
        self.has_recorded = true;
    }

    pub fn save(&mut self, history: &History, scope: &Scope, at_most_every: Duration) {
        if let Some(state) = &self.state
            && self.saved_at.is_none_or(|last| last.elapsed() >= at_most_every)
        {
            let started = Instant::now();
            let saved = state.save(history, scope, self.patience());
            self.state_work = if saved.is_ok() { started.elapsed() } else { self.state_work };
            (self.file_faults[1], self.saved_at) = (saved.err().map(file_fault), Some(Instant::now()));
            self.end.into_iter().for_each(|end| self.end_by(end));
        }
    }

    pub fn file_problems(&self) -> impl Iterator<Item = Problem> {
        self.file_faults.iter().flatten().cloned().map(Problem::from)
    }
}

fn file_fault(error: anyhow::Error) -> Fault {
    Fault::new(FaultKind::File, format!("{error:#}"))
}
