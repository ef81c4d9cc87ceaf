//! Histories of one group on one topic, written as functions of the second.

mod part;
mod staged;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use crate::analysis::diagnose::Finding;
use crate::analysis::timeline::{HistoryReport, Span, TimelineBuilder};
use crate::analysis::{Criteria, Flag, GroupReport, Observations, Report, Window};
use crate::config::LimitsFile;
use crate::sampling::{AskedSpan, ExactAges, Questions};
use crate::snapshot::*;
use staged::Staged;

pub use part::{Part, keeping_up, part, still};

type Over<T> = Box<dyn Fn(i64) -> T>;

pub struct Scene {
    seconds: i64,
    parts: Vec<Part>,
    config: TopicConfig,
    topic_id: Over<u128>,
    is_named: bool,
    has_past: bool,
    is_one_look: bool,
    is_our_clock_ahead: bool,
    /// Whether every search and read, and that of the offsets topic, runs out of time.
    times_out: bool,
    /// An open transaction holds a commit of the group from this second on.
    logged_until: Option<i64>,
    idle_members: usize,
    name: &'static str,
    pub quotas: Result<Vec<Quota>, Fault>,
    pub criteria: Criteria,
}

fn time(second: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000 + second).unwrap()
}

/// Gives one look at this second, at a cluster whose offsets topic has every second before it.
pub fn after(seconds: i64, parts: impl IntoIterator<Item = Part>) -> Scene {
    Scene { has_past: true, is_one_look: true, ..scene(seconds, parts) }
}

/// Gives one look at this second, at a cluster that shows no offsets topic.
pub fn scene_without_a_past(seconds: i64, part: Part) -> Scene {
    Scene { is_one_look: true, ..scene(seconds, [part]) }
}

/// Gives a window with a look a second, at a cluster that shows no offsets topic. With 0 seconds it is one look.
pub fn scene(seconds: i64, parts: impl IntoIterator<Item = Part>) -> Scene {
    let config = TopicConfig {
        min_insync_replicas: None,
        retention_ms: Some(604_800_000),
        retention_bytes: None,
        segment_ms: None,
        segment_bytes: None,
        cleanup_policy: "delete".into(),
        timestamp_type: None,
    };
    Scene {
        seconds,
        parts: parts.into_iter().collect(),
        config,
        topic_id: Box::new(|_| 1),
        is_named: true,
        has_past: false,
        is_one_look: false,
        is_our_clock_ahead: false,
        times_out: false,
        logged_until: None,
        idle_members: 0,
        name: "g",
        quotas: Ok(Vec::new()),
        criteria: Criteria::default(),
    }
}

impl Scene {
    pub fn retaining(self, seconds: i64, bytes: Option<i64>, policy: &str) -> Self {
        let (retention_ms, cleanup_policy) = (Some(seconds * 1000), policy.to_owned());
        Self { config: TopicConfig { retention_ms, retention_bytes: bytes, cleanup_policy, ..self.config }, ..self }
    }

    pub fn rolling(self, seconds: i64, bytes: i64) -> Self {
        let config = TopicConfig { segment_ms: Some(seconds * 1000), segment_bytes: Some(bytes), ..self.config };
        Self { config, ..self }
    }

    /// As in `groups`, where the group is not named.
    pub fn unnamed(self) -> Self {
        Self { is_named: false, ..self }
    }

    /// As in `diagnose GROUP`.
    pub fn diagnosed(self) -> Self {
        let named = Arc::new([self.name.into()].into());
        Self { criteria: Criteria { named, is_diagnosis: true, ..self.criteria }, ..self }
    }

    pub fn with_idle(self, idle_members: usize) -> Self {
        Self { idle_members, ..self }
    }

    /// The brokers say so when they are asked.
    pub fn with_our_clock_ahead(self) -> Self {
        Self { is_our_clock_ahead: true, ..self }
    }

    pub fn called(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    /// The lines of the group's entry, from line 3 of the file on.
    pub fn limited(self, lines: &str) -> Self {
        let file = LimitsFile::parse(&format!("[[groups]]\nmatch = '.'\n{lines}"), Path::new("limits.toml"));
        Self { criteria: Criteria { limits: file.unwrap().into(), ..self.criteria }, ..self }
    }

    pub fn abandoned_after(self, seconds: u64) -> Self {
        Self { criteria: Criteria { abandoned_after: Duration::from_secs(seconds), ..self.criteria }, ..self }
    }

    pub fn draining_within(self, seconds: u64) -> Self {
        Self { criteria: Criteria { drain_within: Duration::from_secs(seconds), ..self.criteria }, ..self }
    }

    pub fn timing_out(self) -> Self {
        Self { times_out: true, ..self }
    }

    pub fn logged_until(self, second: i64) -> Self {
        Self { logged_until: Some(second), ..self }
    }

    pub fn made_anew_at(self, second: i64) -> Self {
        Self { topic_id: Box::new(move |t| u128::from(t >= second)), ..self }
    }

    pub fn snapshot(&self, second: i64) -> Snapshot {
        let topic = Name::from("t");
        let mut commits = Commits::default();
        let mut members: Vec<Member> = Vec::new();
        let member = |name: &str, partitions| Member {
            consumer_id: format!("{name}-id"),
            client_id: name.to_owned(),
            instance_id: None,
            host: "/10.0.0.1".to_owned(),
            partitions,
            subscription: Some(Subscription::of((!name.starts_with("idle")).then(|| "t".into()))),
            ..Member::default()
        };
        for (index, part) in (0..).zip(&self.parts) {
            if let Some(commit) = (part.commit)(second) {
                commits.insert(&topic, index, Ok(commit));
            }
            if let Some(lag) = &part.share_lag {
                let lags = Arc::make_mut(commits.share_lags.get_or_insert_default());
                lags.extend(lag(second).map(|lag| ((topic.clone(), index), lag)));
            }
            let Some(owner) = (part.owner)(second) else { continue };
            match members.iter_mut().find(|member| member.client_id == owner) {
                Some(member) => member.partitions.push((topic.clone(), index)),
                None => members.push(member(owner, vec![(topic.clone(), index)])),
            }
        }
        members.extend((0..self.idle_members).map(|number| member(&format!("idle-{number}"), Vec::new())));
        let state = if members.is_empty() { GroupState::Empty } else { GroupState::Stable };
        let members = members.into_iter().map(Arc::new).collect();
        let membership = Ok(Membership { members, ..Membership::without_members(state, Some(Protocol::Classic)) });
        let partitions = Ok(self.parts.iter().map(|part| part.partition(second)).collect());
        Snapshot {
            taken_at: time(second),
            groups: vec![Group {
                name: self.name.into(),
                coordinator: Some(1),
                commits: Ok(commits),
                membership,
                brief_members: Vec::new(),
                external: None,
            }],
            topics: [(topic, Topic { id: Some((self.topic_id)(second)), partitions })].into(),
            ..Snapshot::default()
        }
    }

    pub fn observed(&self) -> Observations {
        let first = if self.is_one_look { self.seconds } else { 0 };
        let mut observed =
            Observations::new(self.snapshot(first), if first < self.seconds { Window::WholeRun } else { Window::None });
        (first + 1..=self.seconds).for_each(|second| observed.push(self.snapshot(second)));
        self.answer(&mut observed);
        observed
    }

    /// Asks what every command asks after a look.
    pub fn answer(&self, observed: &mut Observations) {
        let ages = if self.is_named { ExactAges::All } else { ExactAges::Of(Default::default()) };
        let mut cluster = Staged { scene: self, now: observed.latest().taken_at.duration_since(time(0)).as_secs() };
        let asked = self.criteria.is_diagnosis.then_some(AskedSpan::OF_A_DIAGNOSIS);
        Questions { ages, asked, criteria: self.criteria.clone(), ..Questions::default() }.ask(&mut cluster, observed);
        observed.probes.configs.insert("t".into(), Ok(self.config.clone()));
    }

    /// Asks what `history` asks about the whole scene.
    pub fn charted(&self) -> Observations {
        let mut observed = Observations::new(self.snapshot(self.seconds), Window::None);
        let asked = Some(AskedSpan { length: Duration::from_secs(self.seconds as u64), until: None, is_chart: true });
        Questions { asked, criteria: self.criteria.clone(), ..Questions::default() }
            .ask(&mut Staged { scene: self, now: self.seconds }, &mut observed);
        observed
    }

    /// Gives the events that `history` shows, each as its second and its name.
    pub fn events(&self) -> Vec<(i64, &'static str)> {
        let observed = self.charted();
        let mut builder = TimelineBuilder::new(Span::default(), self.criteria.clone());
        builder.add_latest(&observed);
        let past = HistoryReport::new(&observed, Report::new(&observed, &Criteria::default()), builder, false);
        let events = past.timeline(&past.report.groups[0]).unwrap().events.iter().filter(|it| it.partition.is_some());
        events.map(|it| (it.at.duration_since(time(0)).as_secs(), it.kind.name())).collect()
    }

    pub fn report(&self) -> Report {
        Report::new(&self.observed(), &self.criteria)
    }

    pub fn group(&self) -> GroupReport {
        self.report().groups.remove(0)
    }

    /// As `critical stuck-partition, warning retention-risk`.
    pub fn diagnosis(&self) -> String {
        let named = |finding: &Finding| format!("{} {}", finding.severity.name(), finding.code.name());
        self.group().findings.iter().map(named).collect::<Vec<_>>().join(", ")
    }

    /// The first partition's status and flags, as `critical frozen stale`.
    pub fn verdict(&self) -> String {
        let row = &self.group().rows[0];
        [row.status.name()].into_iter().chain(row.flags.iter().map(Flag::name)).collect::<Vec<_>>().join(" ")
    }
}
