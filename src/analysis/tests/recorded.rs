//! Recordings of real applications, each with what is known to be true of it.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use flate2::read::GzDecoder;

use crate::analysis::timeline::{HistoryReport, Span, TimelineBuilder};
use crate::analysis::{Criteria, History, Horizon, Report};
use crate::config::Scope;
use crate::parallel;
use crate::recording::{Replay, StateFile};
use crate::snapshot::{Probes, Snapshot};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/applications");

/// `truth.toml` explains the fields.
#[derive(Clone, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Truth {
    pub fault: Option<String>,
    pub shows: Option<String>,
    pub culprit: Option<(i32, i64)>,
    pub window: Option<usize>,
    #[serde(default)]
    pub held_out: bool,
}

pub struct Application {
    pub name: String,
    pub truth: Truth,
    /// One a second, each with the reads that were made for it.
    samples: Vec<(Snapshot, Probes)>,
}

pub static APPLICATIONS: LazyLock<Vec<Application>> = LazyLock::new(|| {
    let truths: BTreeMap<String, Truth> =
        toml::from_str(&std::fs::read_to_string(format!("{FIXTURES}/truth.toml")).unwrap()).unwrap();
    each(&Vec::from_iter(truths), |(name, truth)| Application::load(name, truth))
});

pub fn application(name: &str) -> &'static Application {
    APPLICATIONS.iter().find(|it| it.name == name).unwrap()
}

/// What `diagnose` read of each application's past, two minutes into the faults.
pub fn pasts() -> Vec<History> {
    let path = Path::new(FIXTURES).join("pasts.jsonl.gz");
    let mut replay = Replay::of(GzDecoder::new(File::open(&path).unwrap()), &path, None, true);
    let mut history = None;
    std::iter::from_fn(|| replay.advance(&mut history, &all_groups()).unwrap().then(|| history.take())?).collect()
}

/// Maps on all cores.
pub fn each<T: Sync, U: Send>(items: &[T], map: impl Fn(&T) -> U + Sync) -> Vec<U> {
    parallel::map(items, 1, map)
}

impl Application {
    fn load(name: &str, truth: &Truth) -> Self {
        let path = Path::new(FIXTURES).join(format!("{name}.jsonl.gz"));
        let mut replay = Replay::of(GzDecoder::new(File::open(&path).unwrap()), &path, None, true);
        let (scope, mut samples) = (all_groups(), Vec::new());
        let mut history = None;
        while replay.advance(&mut history, &scope).unwrap() {
            samples.extend(history.take().map(|it| (it.latest().clone(), it.probes)));
        }
        Self { name: name.to_owned(), truth: truth.clone(), samples }
    }

    pub fn seconds(&self) -> usize {
        self.samples.len() - 1
    }

    /// What `diagnose` makes of windows of these lengths, which rise, from one second on.
    pub fn windows(&self, start: usize, lengths: &[usize]) -> Vec<(usize, Report)> {
        let mut history = History::new(self.samples[start].0.clone(), None);
        let (mut end, mut reports) = (start, Vec::new());
        for length in lengths.iter().filter(|length| start + *length <= self.seconds()) {
            self.samples[end + 1..=start + length].iter().for_each(|(sample, _)| history.push(sample.clone()));
            end = start + length;
            // A fixed window reads records only at its end.
            history.probes = self.samples[end].1.clone();
            reports.push((*length, Report::new(&history, Criteria::default())));
            history.probes = Probes::default();
        }
        reports
    }

    pub fn window(&self, start: usize, length: usize) -> Report {
        self.windows(start, &[length]).remove(0).1
    }

    /// What a command that runs on reports at each sample.
    pub fn follow(&self, interval: usize, span: u64) -> Vec<Report> {
        let horizon = Some(Horizon { span: Duration::from_secs(span), least: 0 });
        let mut history = History::new(self.samples[0].0.clone(), horizon);
        let reports = self.samples.iter().step_by(interval).skip(1).map(|(sample, probes)| {
            history.push(sample.clone());
            history.probes = probes.clone();
            Report::new(&history, Criteria::default())
        });
        reports.collect()
    }

    /// What `history` makes of the whole recording.
    pub fn history(&self) -> HistoryReport {
        let (mut history, mut builder) = (History::new(self.samples[0].0.clone(), None), timeline_builder());
        for (sample, probes) in &self.samples {
            history.push(sample.clone());
            history.probes = probes.clone();
            builder.add_latest(&history);
        }
        HistoryReport::new(&history, Report::new(&history, Criteria::default()), builder, true)
    }

    /// What single looks report that are joined only by a state file.
    pub fn runs(&self, interval: usize) -> Vec<Report> {
        let (folder, horizon) = (tempfile::tempdir().unwrap(), Some(Horizon { span: Duration::ZERO, least: 5 }));
        let reports = self.samples.iter().step_by(interval).map(|(sample, probes)| {
            let mut file = StateFile::new(&folder.path().join("state")).unwrap();
            let mut history = file.load().unwrap().unwrap_or_else(|| History::new(sample.clone(), horizon));
            history.horizon = horizon;
            history.push(sample.clone());
            history.probes = probes.clone();
            file.save(&history, &all_groups(), Duration::from_secs(60)).unwrap();
            Report::new(&history, Criteria::default())
        });
        reports.collect()
    }
}

pub fn timeline_builder() -> TimelineBuilder {
    TimelineBuilder::new(Span::default(), Criteria::default())
}

fn all_groups() -> Scope {
    Scope { all_groups: true, ..Scope::default() }
}
