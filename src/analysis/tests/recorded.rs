//! Recordings of real applications, each with what is known to be true of it.
//!
//! Each has a look a second, and ends with the whole offsets topic. So it can stand in for its cluster at any second, and
//! every command can be run on it through the real pipeline.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use flate2::read::GzDecoder;

use super::replayed::{Access, Replayed, Timestamps};
use crate::analysis::timeline::{HistoryReport, Span, TimelineBuilder};
use crate::analysis::{Criteria, Observations, Report, Window};
use crate::config::Scope;
use crate::parallel;
use crate::recording::{Replay, StateFile};
use crate::sampling::{AskedSpan, ExactAges, Questions};
use crate::snapshot::{Fault, GroupPasts, Probes, Quota, Snapshot, TopicPartition};

pub const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");
const OUTAGES: [&str; 7] = [
    "crash-loop",
    "stuck-partition",
    "stuck-member",
    "consumer-stopped",
    "rebalancing",
    "damaged-batch",
    "open-transaction",
];

/// Each `truth.toml` explains the fields.
#[derive(Clone, Default, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Truth {
    pub fault: Option<String>,
    #[serde(default)]
    pub also: Vec<String>,
    #[serde(default)]
    outage: bool,
    #[serde(default)]
    pub may_stall: bool,
    pub begins: Option<usize>,
    pub shows: Option<String>,
    pub culprit: Option<(i32, i64)>,
}

impl Truth {
    /// Whether a partition is no longer consumed at all.
    pub fn is_outage(&self) -> bool {
        self.outage || self.fault.as_deref().is_some_and(|fault| OUTAGES.contains(&fault))
    }

    pub fn begins(&self) -> usize {
        self.begins.unwrap_or(20)
    }
}

pub struct Application {
    pub name: String,
    pub truth: Truth,
    /// There is one a second, each with the reads that were made for it.
    pub samples: Vec<(Snapshot, Probes)>,
    pub pasts: GroupPasts,
    pub quotas: Option<Result<Vec<Quota>, Fault>>,
    pub timestamps: BTreeMap<TopicPartition, Timestamps>,
}

pub static APPLICATIONS: LazyLock<Vec<Application>> = LazyLock::new(|| {
    let of_set = |set: &'static str| {
        let text = std::fs::read_to_string(format!("{FIXTURES}/{set}/truth.toml")).unwrap();
        toml::from_str::<BTreeMap<String, Truth>>(&text)
            .unwrap()
            .into_iter()
            .map(move |(name, truth)| (set, name, truth))
    };
    let all: Vec<_> = ["applications", "causes", "frameworks"].into_iter().flat_map(of_set).collect();
    each(&all, |(set, name, truth)| Application::load(set, name, truth))
});

pub fn application(name: &str) -> &'static Application {
    APPLICATIONS.iter().find(|it| it.name == name).unwrap()
}

/// Maps on all cores.
pub fn each<T: Sync, U: Send>(items: &[T], map: impl Fn(&T) -> U + Sync) -> Vec<U> {
    parallel::map_runs(items, 1, |one| map(&one[0])).collect()
}

/// The questions of `groups`, `watch` and `serve`. Those of `describe GROUP` and `check` are the default.
pub fn unnamed() -> Questions {
    Questions { ages: ExactAges::Of(Default::default()), ..Questions::default() }
}

impl Application {
    pub fn load(set: &'static str, name: &str, truth: &Truth) -> Self {
        let path = Path::new(FIXTURES).join(format!("{set}/{name}.jsonl.gz"));
        let mut replay = Replay::of(GzDecoder::new(File::open(&path).unwrap()), &path, None, true);
        let (mut samples, mut past, mut history) = (Vec::new(), None, None);
        while replay.advance(&mut history, &all_groups()).unwrap() {
            let history = history.take().unwrap();
            past = history.past.clone();
            samples.push((history.latest().clone(), history.probes));
        }
        let timestamps = Timestamps::of(&samples);
        // The last is the look of `history`, which came a while after the others.
        let quotas = samples.pop().unwrap().1.quotas;
        samples.retain(|(look, _)| !look.groups.is_empty());
        Self { name: name.to_owned(), truth: truth.clone(), samples, pasts: past.unwrap(), quotas, timestamps }
    }

    pub fn seconds(&self) -> usize {
        self.samples.len() - 1
    }

    fn ask(&self, second: usize, history: &mut Observations, questions: &mut Questions, access: Access) -> Report {
        questions.ask(&mut Replayed { application: self, second, access }, history);
        Report::new(history, &questions.criteria)
    }

    /// Gives what a command reports that takes one look, with nothing having run before.
    pub fn once(&self, second: usize, mut questions: Questions, access: Access) -> Report {
        self.ask(second, &mut Observations::new(self.samples[second].0.clone(), Window::None), &mut questions, access)
    }

    /// Gives all that `diagnose` learns.
    pub fn observed(&self, second: usize) -> Observations {
        let mut observed = Observations::new(self.samples[second].0.clone(), Window::None);
        self.ask(second, &mut observed, &mut Questions::default(), Access::Whole);
        observed
    }

    pub fn diagnose(&self, second: usize) -> Report {
        let named = Arc::new(self.samples[second].0.groups.iter().map(|group| group.name.clone()).collect());
        let criteria = Criteria { named, is_diagnosis: true, ..Criteria::default() };
        self.once(
            second,
            Questions { criteria, asked: Some(AskedSpan::OF_A_DIAGNOSIS), ..Questions::default() },
            Access::Whole,
        )
    }

    /// Gives what a command reports that looks every second, for as long as `patience` asks of its latest report.
    pub fn watch(&self, second: usize, access: Access, patience: impl Fn(&Report) -> Duration) -> Report {
        let (mut history, mut questions) =
            (Observations::new(self.samples[second].0.clone(), Window::None), Questions::default());
        let mut report = self.ask(second, &mut history, &mut questions, access);
        for later in second + 1..=self.seconds() {
            if (later - second) as u64 > patience(&report).as_secs() {
                break;
            }
            history.push(self.samples[later].0.clone());
            report = self.ask(later, &mut history, &mut questions, access);
        }
        report
    }

    /// Gives what a command that runs on reports at each of these seconds.
    pub fn follow(&self, seconds: impl IntoIterator<Item = usize>, access: Access) -> BTreeMap<usize, Report> {
        let (mut history, mut questions) = (None::<Observations>, unnamed());
        let report = |second: usize| {
            let look = self.samples[second].0.clone();
            match &mut history {
                Some(history) => history.push(look),
                None => history = Some(Observations::new(look, Window::None)),
            }
            (second, self.ask(second, history.as_mut().unwrap(), &mut questions, access))
        };
        seconds.into_iter().map(report).collect()
    }

    /// Gives what single looks report that are joined only by a state file.
    pub fn runs(&self, seconds: impl IntoIterator<Item = usize>, access: Access) -> BTreeMap<usize, Report> {
        let folder = tempfile::tempdir().unwrap();
        let report = |second: usize| {
            let mut file = StateFile::new(&folder.path().join("state")).unwrap();
            let known = file.load().unwrap().unwrap_or_default();
            let mut history = Observations::resume(known, self.samples[second].0.clone(), Window::None);
            let report = self.ask(second, &mut history, &mut unnamed(), access);
            file.save(&history, &all_groups(), Duration::from_secs(60)).unwrap();
            (second, report)
        };
        seconds.into_iter().map(report).collect()
    }

    /// Gives what `history` makes of the cluster's past.
    pub fn history(&self, second: usize) -> HistoryReport {
        let asked = Some(AskedSpan { length: Duration::from_hours(1), until: None, is_chart: true });
        let mut history = Observations::new(self.samples[second].0.clone(), Window::None);
        let report = self.ask(second, &mut history, &mut Questions { asked, ..Questions::default() }, Access::Whole);
        let mut builder = TimelineBuilder::new(Span::default(), Criteria::default());
        builder.add_latest(&history);
        HistoryReport::new(&history, report, builder, false)
    }

    /// Gives what `history` makes of a recording that has no past.
    pub fn replayed_history(&self) -> HistoryReport {
        let mut history = Observations::new(self.samples[0].0.clone(), Window::None);
        let mut builder = TimelineBuilder::new(Span::default(), Criteria::default());
        for (look, probes) in &self.samples {
            history.push(look.clone());
            history.set_probes(probes.clone());
            builder.add_latest(&history);
        }
        HistoryReport::new(&history, Report::new(&history, &Criteria::default()), builder, true)
    }
}

fn all_groups() -> Scope {
    Scope { all_groups: true, ..Scope::default() }
}
