//! Histories of one group on one topic, written as functions of the second.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use crate::analysis::diagnose::Finding;
use crate::analysis::timeline::{HistoryReport, Span, TimelineBuilder};
use crate::analysis::{Criteria, Flag, GroupReport, History, Report, Window};
use crate::config::LimitsFile;
use crate::sampling::{Ages, Asked, Cluster, Questions};
use crate::snapshot::*;

type Over<T> = Box<dyn Fn(i64) -> T>;

#[derive(Clone, Copy)]
enum Age {
    /// A record's timestamp is the second in which it came. Those that are there at the start are 20s old.
    AsWritten,
    /// Every record is this old at the latest look.
    Fixed(f64),
    NoTimestamp,
}

/// One partition.
pub struct Part {
    commit: Over<Option<i64>>,
    start: Over<i64>,
    end: Over<i64>,
    open_from: Option<i64>,
    /// The offsets that hold no record.
    markers: std::ops::Range<i64>,
    owner: Over<Option<&'static str>>,
    age: Age,
    timestamp_type: TimestampType,
    /// The offsets below this are an hour old, whatever `age` says.
    old_before: i64,
    /// Whether its commit is made again every second, even if it has not moved.
    repeats: bool,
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
        age: Age::AsWritten,
        timestamp_type: TimestampType::CreateTime,
        old_before: 0,
        repeats: false,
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
        Self { age: age.into().map_or(Age::NoTimestamp, Age::Fixed), ..self }
    }

    pub fn stamped_by_the_broker(self) -> Self {
        Self { timestamp_type: TimestampType::LogAppendTime, ..self }
    }

    pub fn old_before(self, old_before: i64) -> Self {
        Self { old_before, ..self }
    }

    pub fn repeating(self) -> Self {
        Self { repeats: true, ..self }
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

    fn written(&self, offset: i64, now: i64) -> Option<Timestamp> {
        let age = match self.age {
            _ if offset < self.old_before => 3600.0,
            Age::AsWritten if offset < (self.end)(0) => now as f64 + 20.0,
            Age::AsWritten => (now - (0..now).find(|second| (self.end)(*second) > offset).unwrap_or(now)) as f64,
            Age::Fixed(age) => age,
            Age::NoTimestamp => return None,
        };
        Some(time(now) - SignedDuration::from_secs_f64(age))
    }

    fn search(&self, at: Timestamp, now: i64) -> FirstOffset {
        let firsts = [(self.start)(now), self.old_before].into_iter().chain((0..now).map(&self.end));
        let mut firsts = firsts.filter(|offset| ((self.start)(now)..(self.end)(now)).contains(offset));
        let is_late = |offset: &i64| match self.age {
            // This spares a long scene the search for each offset's second.
            Age::AsWritten if *offset >= (self.end)(0).max(self.old_before) => {
                let before = at.duration_since(time(0)).as_secs_f64().ceil() as i64 - 1;
                before < now && *offset >= (self.end)(before.max(0))
            }
            _ => self.written(*offset, now).is_some_and(|written| written >= at),
        };
        let offset = firsts.find(is_late)?;
        Some((offset, self.written(offset, now)?))
    }

    fn read(&self, position: &Position, log: Log, now: i64) -> Read {
        let offset = if self.markers.contains(&position.offset) { self.markers.end } else { position.offset };
        let limit = if position.isolation == Isolation::Committed { log.stable } else { log.high_watermark };
        let timestamp = self.written(offset, now).map(|time| (time, self.timestamp_type));
        match self.readable {
            false if offset < self.old_before => {
                Read::Denied(Written { from: None, before: Some(time(now) - SignedDuration::from_mins(15)) })
            }
            // Searches by time bracket the age at these limits.
            false if let (Age::AsWritten, Some((written, _))) = (self.age, timestamp) => {
                let mut limits = [300, 85, 15].into_iter().map(|age| time(now - age));
                Read::Denied(Written { from: None, before: limits.find(|limit| written < *limit && now > 85) })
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
    is_named: bool,
    has_commit_log: bool,
    is_our_clock_ahead: bool,
    /// Whether every search and read, and that of the commit log, runs out of time.
    times_out: bool,
    shared_silence: Option<(i64, i64)>,
    /// An open transaction hides the commit log after this second.
    logged_until: Option<i64>,
    idle_members: usize,
    name: &'static str,
    pub criteria: Criteria,
}

fn time(second: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000 + second).unwrap()
}

/// Gives one look at this second, at a cluster whose commit log has every second before it.
pub fn after(seconds: i64, parts: impl IntoIterator<Item = Part>) -> Scene {
    Scene { has_commit_log: true, ..scene(seconds, parts) }
}

/// Gives a window with a look a second, at a cluster that shows no commit log. With 0 seconds it is one look.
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
        has_commit_log: false,
        is_our_clock_ahead: false,
        times_out: false,
        shared_silence: None,
        logged_until: None,
        idle_members: 0,
        name: "g",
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

    /// These are the lines of the group's entry, from line 3 of the file on.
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

    pub fn with_others_silent(self, from: i64, until: i64) -> Self {
        Self { shared_silence: Some((from, until)), ..self }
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

    pub fn history(&self) -> History {
        let first = if self.has_commit_log { self.seconds } else { 0 };
        let mut history =
            History::new(self.snapshot(first), if first < self.seconds { Window::WholeRun } else { Window::None });
        (first + 1..=self.seconds).for_each(|second| history.push(self.snapshot(second)));
        self.answer(&mut history);
        history
    }

    /// Asks what every command asks after a look.
    pub fn answer(&self, history: &mut History) {
        let ages = if self.is_named { Ages::All } else { Ages::Of(Default::default()) };
        let mut cluster = Staged { scene: self, now: history.latest().taken_at.duration_since(time(0)).as_secs() };
        Questions { ages, criteria: self.criteria.clone(), ..Questions::default() }.ask(&mut cluster, history);
        history.probes.configs.insert("t".into(), Ok(self.config.clone()));
    }

    fn commit_log(&self, now: i64) -> GroupPast {
        let longest_pause = Some(Duration::from_secs(5));
        let mut past = GroupPast { whole_since: time(0), longest_pause, ..GroupPast::default() };
        past.shared_silence = self.shared_silence.map(|(from, until)| (time(from), time(until)));
        past.whole_until = self.logged_until.filter(|until| *until < now).map(time);
        let now = now.min(self.logged_until.unwrap_or(now));
        let mut members = crate::analysis::activity::Members::default();
        for second in 0..=now {
            members.add_look(self.snapshot(second).groups[0].membership.as_ref().unwrap(), time(second));
        }
        past.members = members.changes().to_vec();
        for (number, part) in (0..).zip(&self.parts) {
            let mut changes: Vec<_> = (0..=now).map(|second| (time(second), (part.commit)(second))).collect();
            changes.dedup_by_key(|(_, offset)| *offset);
            let last_at = if part.repeats { Some(time(now)) } else { changes.last().map(|(at, _)| *at) };
            let last_at = if past.whole_until.is_some() { None } else { last_at };
            past.commits.insert(("t".into(), number), CommitHistory { changes, last_at });
        }
        past
    }

    /// Asks what `history` asks about the whole scene.
    pub fn charted(&self) -> History {
        let mut history = History::new(self.snapshot(self.seconds), Window::None);
        let asked = Some(Asked { length: Duration::from_secs(self.seconds as u64), until: None, is_chart: true });
        Questions { asked, criteria: self.criteria.clone(), ..Questions::default() }
            .ask(&mut Staged { scene: self, now: self.seconds }, &mut history);
        history
    }

    /// Gives the events that `history` shows, each as its second and its name.
    pub fn events(&self) -> Vec<(i64, &'static str)> {
        let history = self.charted();
        let mut builder = TimelineBuilder::new(Span::default(), self.criteria.clone());
        builder.add_latest(&history);
        let past = HistoryReport::new(&history, Report::new(&history, &Criteria::default()), builder, false);
        let events = past.timeline(&past.report.groups[0]).unwrap().events.iter().filter(|it| it.partition.is_some());
        events.map(|it| (it.at.duration_since(time(0)).as_secs(), it.kind.name())).collect()
    }

    pub fn report(&self) -> Report {
        Report::new(&self.history(), &self.criteria)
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

/// A scene's cluster at one second.
struct Staged<'a> {
    scene: &'a Scene,
    now: i64,
}

impl Staged<'_> {
    fn in_time(&self) -> Result<(), Fault> {
        if self.scene.times_out { Err(Fault::new(FaultKind::Timeout, "the time ran out.")) } else { Ok(()) }
    }
}

impl Cluster for Staged<'_> {
    fn time_left(&self) -> Duration {
        Duration::from_hours(1)
    }

    fn within<T>(&mut self, _: Duration, work: impl FnOnce(&mut Self) -> T) -> T {
        work(self)
    }

    fn search(&mut self, wanted: &[(Timestamp, Vec<TopicPartition>)]) -> Search {
        let all = wanted
            .iter()
            .flat_map(|(at, partitions)| partitions.iter().map(move |(topic, number)| (topic.clone(), *number, *at)));
        let search = |number: i32, at| self.in_time().map(|()| self.scene.parts[number as usize].search(at, self.now));
        all.map(|key| (key.clone(), search(key.1, key.2))).collect()
    }

    fn read(&mut self, positions: Vec<Position>, look: &Snapshot, _: &[Duration]) -> Vec<(Position, Read)> {
        let read = |at: &Position| match self.in_time() {
            Ok(()) => {
                self.scene.parts[at.partition as usize].read(at, look.topics["t"].log(at.partition).unwrap(), self.now)
            }
            Err(fault) => Read::Failed(fault),
        };
        positions.iter().map(|position| (position.clone(), read(position))).collect()
    }

    fn commit_log(&mut self, _: &Snapshot, _: &BTreeMap<Name, Reach>) -> BTreeMap<Name, Result<GroupPast, Fault>> {
        let hidden = Fault::new(FaultKind::Unsupported, "it is hidden.");
        let past = if self.scene.has_commit_log { Ok(self.scene.commit_log(self.now)) } else { Err(hidden) };
        [(self.scene.name.into(), self.in_time().and(past))].into()
    }

    fn check_clock(&mut self, _: Timestamp, _: Duration) -> Result<(), Fault> {
        if self.scene.is_our_clock_ahead {
            Err(Fault::new(FaultKind::Unmeasured, "our clock is ahead."))
        } else {
            Ok(())
        }
    }

    fn topics_after(&mut self, _: &[Name], _: Timestamp, _: Duration) -> BTreeMap<Name, Topic> {
        self.scene.snapshot(self.now + 1).topics
    }

    fn configs(&mut self, _: &[Name]) -> BTreeMap<Name, Result<TopicConfig, Fault>> {
        [("t".into(), Ok(self.scene.config.clone()))].into()
    }

    fn transactions(&mut self, _: &[TopicPartition]) -> BTreeMap<TopicPartition, Result<OpenTransaction, Fault>> {
        BTreeMap::new()
    }

    fn sample_keys(&mut self, _: &TopicPartition, _: std::ops::Range<i64>) -> KeySample {
        KeySample::default()
    }
}
