//! Looks at a cluster, and the files that keep them.

use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::ask::Questions;
use super::cluster::Connected;
use crate::analysis::activity::Activity;
use crate::analysis::{Observations, Window};
use crate::config::Scope;
use crate::kafka::Limit;
use crate::recording::{Mark, Recorder, StateFile};
use crate::snapshot::{Fault, FaultKind, Problem};

/// The least time to wait for a file's lock, even when the time is up. Another run holds it only for milliseconds.
const LEAST_PATIENCE: Duration = Duration::from_millis(250);

/// The recording and the state file. They are opened before anything connects, so that a wrong path costs the brokers
/// nothing.
pub struct Files {
    recorder: Option<Recorder>,
    state: Option<StateFile>,
    /// What the state file held. Taken at the first look.
    resumed: Option<Activity>,
    /// How long the state file last took to load or save.
    state_work: Duration,
}

impl Files {
    pub fn open(record: Option<&Path>, is_always_whole: bool, state_file: Option<&Path>) -> Result<Self> {
        let started = Instant::now();
        let mut state = state_file.map(StateFile::new).transpose()?;
        let resumed = state.as_mut().map(StateFile::load).transpose()?.flatten();
        // A save reads the file again, and then writes it.
        let state_work = 2 * started.elapsed();
        Ok(Self {
            recorder: record.map(|path| Recorder::open(path, is_always_whole)).transpose()?,
            state,
            resumed,
            state_work,
        })
    }
}

pub struct Live {
    pub cluster: Connected,
    pub questions: Questions,
    pub window: Window,
    /// Whether the command takes look after look, and reports on each.
    pub runs_on: bool,
    files: Files,
    /// Whether any look of this run is in the recording.
    has_recorded: bool,
    /// A random number that tells this run's looks from those of other runs.
    run: u32,
    saved_at: Option<Instant>,
    /// The time by which the run must be over, with its state saved.
    end: Option<Instant>,
    /// The latest failures to write the recording and the state file.
    file_faults: [Option<Fault>; 2],
}

impl Live {
    pub fn new(cluster: Connected, questions: Questions, files: Files) -> Self {
        Self {
            cluster,
            questions,
            window: Window::None,
            runs_on: false,
            files,
            has_recorded: false,
            run: RandomState::new().hash_one(()) as u32,
            saved_at: None,
            end: None,
            file_faults: [None, None],
        }
    }

    /// Limits all looks, so that the state can still be saved by `end`.
    pub fn end_by(&mut self, end: Instant) {
        self.end = Some(end);
        self.cluster.collector.limit =
            Some(Limit { at: end.checked_sub(self.files.state_work).unwrap_or(end), is_firm: true });
    }

    /// Returns whether the look was added. A look that a signal cut short is dropped, unless it is the first.
    pub fn look(&mut self, observed: &mut Option<Observations>, scope: &Scope) -> Result<bool> {
        let look = self.cluster.external.look(&mut self.cluster.collector, scope);
        if let Some(state) = &mut self.files.state {
            state.check_cluster(look.cluster_id.as_deref())?;
        }
        match observed {
            Some(_) if self.cluster.collector.is_interrupted() => return Ok(false),
            Some(observed) => observed.push(look),
            None if self.files.state.is_some() => {
                *observed =
                    Some(Observations::resume(self.files.resumed.take().unwrap_or_default(), look, self.window));
            }
            None => *observed = Some(Observations::new(look, self.window)),
        }
        Ok(true)
    }

    /// Asks what the latest look leaves open, and records it with the answers.
    pub fn conclude(&mut self, observed: &mut Observations) {
        self.questions.ask(&mut self.cluster, observed);
        self.record(observed);
    }

    /// A look that is in the recording already is written again, with the answers that came since.
    pub fn record(&mut self, observed: &Observations) {
        let patience = self.patience();
        let Some(recorder) = &mut self.files.recorder else { return };
        // A replay judges successive runs of one look each as a single run, just as a state file would have joined them.
        let joins = !self.runs_on && (self.files.state.is_some() || self.window == Window::None);
        let mark = Mark {
            run: (!joins).then_some(self.run),
            starts_window: !self.has_recorded && !joins,
            window: self.window,
        };
        // A run that reports once must own up to any look that was lost.
        let earlier = if self.runs_on { None } else { self.file_faults[0].take() };
        self.file_faults[0] = recorder.append(observed, mark, patience).err().map(file_fault).or(earlier);
        self.has_recorded = true;
    }

    pub fn save(&mut self, observed: &Observations, scope: &Scope, at_most_every: Duration) {
        if let Some(state) = &self.files.state
            && self.saved_at.is_none_or(|last| last.elapsed() >= at_most_every)
        {
            let started = Instant::now();
            let saved = state.save(observed, scope, self.patience());
            self.files.state_work = if saved.is_ok() { started.elapsed() } else { self.files.state_work };
            (self.file_faults[1], self.saved_at) = (saved.err().map(file_fault), Some(Instant::now()));
            self.end.into_iter().for_each(|end| self.end_by(end));
        }
    }

    pub fn file_problems(&self) -> impl Iterator<Item = Problem> {
        self.file_faults.iter().flatten().cloned().map(Problem::from)
    }

    /// How long to wait for another run to release a file.
    fn patience(&self) -> Duration {
        self.cluster.collector.time_left().max(LEAST_PATIENCE)
    }
}

fn file_fault(error: anyhow::Error) -> Fault {
    Fault::new(FaultKind::File, format!("{error:#}"))
}
