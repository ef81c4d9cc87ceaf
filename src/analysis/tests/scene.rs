//! Histories of one group on one topic, written as functions of the second.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use crate::analysis::diagnose::Finding;
use crate::analysis::{Criteria, GroupReport, History, ReadPolicy, Report, questions};
use crate::snapshot::*;

type Over<T> = Box<dyn Fn(i64) -> T>;

/// One partition.
pub struct Part {
    commit: Over<Option<i64>>,
    start: Over<i64>,
    end: Over<i64>,
    open_from: Option<i64>,
    /// The offsets that hold no record.
    markers: std::ops::Range<i64>,
    owner: Over<Option<&'static str>>,
    /// Of every record, at the last sample. `None` for records without a timestamp.
    age: Option<f64>,
    /// The offsets below this are an hour old, whatever `age` says.
    old_before: i64,
    readable: bool,
    measured: Over<bool>,
    out_of_sync: Vec<i32>,
    /// It makes the group a share group, and the commit its start offset.
    share_lag: Option<Over<Option<i64>>>,
}

pub fn part(commit: impl Fn(i64) -> i64 + 'static, end: impl Fn(i64) -> i64 + 'static) -> Part {
    Part {
        commit: Box::new(move |second| Some(commit(second))),
        start: Box::new(|_| 0),
        end: Box::new(end),
        open_from: None,
        markers: 0..0,
        owner: Box::new(|_| Some("a")),
        age: Some(20.0),
        old_before: 0,
        readable: true,
        measured: Box::new(|_| true),
        out_of_sync: Vec::new(),
        share_lag: None,
    }
}

pub fn still(commit: i64, end: i64) -> Part {
    part(move |_| commit, move |_| end)
}

/// Ten records a second, committed as they come.
pub fn keeping_up() -> Part {
    part(|t| 100 + 10 * t, |t| 100 + 10 * t)
}

impl Part {
    pub fn uncommitted(self) -> Self {
        Self { commit: Box::new(|_| None), ..self }
    }

    pub fn starting(self, start: impl Fn(i64) -> i64 + 'static) -> Self {
        Self { start: Box::new(start), ..self }
    }

    pub fn open_from(self, offset: i64) -> Self {
        Self { open_from: Some(offset), ..self }
    }

    pub fn markers(self, markers: std::ops::Range<i64>) -> Self {
        Self { markers, ..self }
    }

    pub fn owned(self, owner: impl Fn(i64) -> Option<&'static str> + 'static) -> Self {
        Self { owner: Box::new(owner), ..self }
    }

    pub fn unowned(self) -> Self {
        self.owned(|_| None)
    }

    pub fn aged(self, age: impl Into<Option<f64>>) -> Self {
        Self { age: age.into(), ..self }
    }

    pub fn old_before(self, old_before: i64) -> Self {
        Self { old_before, ..self }
    }

    pub fn unreadable(self) -> Self {
        Self { readable: false, ..self }
    }

    pub fn measured(self, measured: impl Fn(i64) -> bool + 'static) -> Self {
        Self { measured: Box::new(measured), ..self }
    }

    pub fn behind_on(self, broker: i32) -> Self {
        Self { out_of_sync: vec![broker], ..self }
    }

    pub fn shared<T: Into<Option<i64>>>(self, lag: impl Fn(i64) -> T + 'static) -> Self {
        Self { share_lag: Some(Box::new(move |second| lag(second).into())), ..self }
    }

    fn partition(&self, second: i64) -> Partition {
        let end = (self.end)(second);
        let log = Log {
            start: (self.start)(second).min(end),
            stable: self.open_from.unwrap_or(end).min(end),
            high_watermark: end,
        };
        let log = if (self.measured)(second) { Ok(log) } else { Err(Fault::new(FaultKind::NoLeader, "no leader.")) };
        let placement =
            Placement { leader: log.is_ok().then_some(1), replicas: vec![1, 2], out_of_sync: self.out_of_sync.clone() };
        Partition { placement: placement.into(), log }
    }

    fn written(&self, offset: i64, now: Timestamp) -> Option<Timestamp> {
        let age = if offset < self.old_before { 3600.0 } else { self.age? };
        Some(now - SignedDuration::from_secs_f64(age))
    }

    fn search(&self, time: Timestamp, now: Timestamp) -> FirstOffset {
        Some((self.old_before, self.written(self.old_before, now).filter(|written| *written >= time)?))
    }

    fn read(&self, position: &Position, log: Log, now: Timestamp) -> Read {
        let offset = if self.markers.contains(&position.offset) { self.markers.end } else { position.offset };
        let limit = if position.isolation == Isolation::Committed { log.stable } else { log.high_watermark };
        let timestamp = self.written(offset, now).map(|time| (time, TimestampType::CreateTime));
        match self.readable {
            false if offset < self.old_before => {
                Read::Denied(Written { from: None, before: Some(now - SignedDuration::from_mins(15)) })
            }
            false => Read::Denied(Written::default()),
            true if offset >= limit => Read::NothingBefore(limit),
            true => Read::Record(Record { offset, timestamp, size: 90, content: None }),
        }
    }
}

pub struct Scene {
    seconds: i64,
    parts: Vec<Part>,
    config: TopicConfig,
    topic_id: Over<u128>,
    policy: ReadPolicy,
    name: &'static str,
    idle_members: usize,
}

/// A sample a second. With 0 seconds it is one look.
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
        policy: ReadPolicy::Always,
        name: "g",
        idle_members: 0,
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
        Self { policy: ReadPolicy::WhereInDoubt, ..self }
    }

    pub fn named(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    pub fn with_idle(self, idle_members: usize) -> Self {
        Self { idle_members, ..self }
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
            is_past: false,
            taken_at: Timestamp::from_second(1_800_000_000 + second).unwrap(),
            groups: vec![Group {
                name: self.name.into(),
                coordinator: Some(1),
                commits: Ok(commits),
                membership,
                brief_members: Vec::new(),
            }],
            topics: [(topic, Topic { id: Some((self.topic_id)(second)), partitions })].into(),
            ..Snapshot::default()
        }
    }

    pub fn history(&self) -> History {
        let mut history = History::new(self.snapshot(0), None);
        (1..=self.seconds).for_each(|second| history.push(self.snapshot(second)));
        self.answer(&mut history);
        history
    }

    /// Makes the searches and reads that the history asks for.
    pub fn answer(&self, history: &mut History) {
        let (time, now) = (questions::stale_before(history, &Criteria::default()).unwrap(), history.latest().taken_at);
        for (topic, partition) in questions::searches(history, |_| self.policy) {
            let found = self.parts[partition as usize].search(time, now);
            history.probes.search.insert((topic, partition, time), Ok(found));
        }
        for _ in 0..2 {
            let latest = history.latest();
            let read = |position: Position| {
                let log = latest.topics["t"].log(position.partition).unwrap();
                let read = self.parts[position.partition as usize].read(&position, log, latest.taken_at);
                (position, read)
            };
            let reads: Vec<_> = questions::reads(history, |_| self.policy).into_iter().map(read).collect();
            history.probes.reads.extend(reads);
        }
        history.probes.configs.insert("t".into(), Ok(self.config.clone()));
    }

    pub fn report(&self) -> Report {
        Report::new(&self.history(), Criteria::default())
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
        [row.status.name()].into_iter().chain(row.flags.names()).collect::<Vec<_>>().join(" ")
    }
}
