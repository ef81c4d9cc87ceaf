//! The verdicts that every command and format shows.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;

use super::finding::Code;
use super::headroom::Headroom;
use super::incidents::{self, Incident, Symptoms};
use super::input::last_write;
use super::rules::Verdict;
use super::thresholds::{IN_DOUBT, WATCHED};
use super::violation::Violation;
use super::{
    Criteria, Flag, GroupReport, Kept, Note, Observations, ReplicasReport, Row, Status, Trend, diagnose, reading,
    successor,
};
use crate::config::limits::Entry;
use crate::parallel::{self, GROUPS_AT_ONCE};
use crate::snapshot::{FaultKind, Group, Name, Problem, Topic};
use crate::words;

#[derive(Debug, Clone)]
pub struct Report {
    pub taken_at: Timestamp,
    pub cluster_id: Option<Name>,
    pub window_seconds: Option<f64>,
    /// Whether the report rests on more than one look.
    pub is_sampled: bool,
    /// Whether its looks cover the whole of `--window`, or without one as long as a gate waits by default.
    pub was_watched: bool,
    /// Whether the report rests on one look at offsets, without any read or search.
    pub lacks_ages: bool,
    /// Whether the past of every group was asked for, so that all rows tell of their last commits.
    pub has_past: bool,
    /// Whether the groups were chosen by name, by status or by idleness. All of them are then worth a line.
    pub is_handpicked: bool,
    /// Worst first.
    pub incidents: Vec<Incident>,
    /// Sorted by name.
    pub groups: Vec<GroupReport>,
    pub brokers: BTreeMap<i32, Option<String>>,
    pub topics: BTreeMap<Name, Topic>,
    /// The last write to each topic, where that is known.
    pub last_writes: BTreeMap<Name, Timestamp>,
    /// Whether a group without rows is proven to have no commit that is hidden from us.
    pub shows_every_topic: bool,
    /// The entries of the limits file that ask for members, and match no group.
    pub missing_groups: Vec<Arc<Entry>>,
    /// False if topics that no group reads were asked for, and could not be listed.
    pub are_topics_listed: bool,
    /// All that was asked for and could not be measured.
    pub problems: Vec<Problem>,
    /// Set if followers were asked for. Their problems are kept there, and not in `problems`.
    pub replicas: Option<ReplicasReport>,
    pub notes: Vec<Note>,
    /// Set once a gate has judged the report.
    pub violations: Option<Vec<Violation>>,
    /// The abandoned groups that the gate did not judge.
    pub excused: BTreeSet<Name>,
    /// Whether a `wait` failed only because new records kept coming.
    pub is_outrun: bool,
    /// The time of `--for`, if a `wait` has used it all up.
    pub waited: Option<std::time::Duration>,
}

impl Report {
    pub fn new(observed: &Observations, criteria: &Criteria) -> Self {
        Self::beside(observed, criteria, &[])
    }

    /// `others` are groups that were not chosen, and may share a cause with those that were.
    pub fn beside(observed: &Observations, criteria: &Criteria, others: &[GroupReport]) -> Self {
        let latest = observed.latest();
        let mut groups = judge_groups(observed, &Vec::from_iter(&latest.groups), criteria);
        let incidents = incidents::find(latest, &mut groups, others, criteria.kept);
        if criteria.kept != Kept::Totals {
            successor::note(&mut groups, others);
            incidents::upstream::note(&mut groups, others, observed.now());
        }
        let mut topics = latest.topics.clone();
        if !latest.other_topics.is_empty() {
            topics.retain(|name, _| !latest.other_topics.contains(name));
        }
        let mut problems = latest.problems.clone();
        for group in &groups {
            problems.extend(group.fault.clone().map(|fault| Problem::of_group(&group.name, fault)));
            problems.extend(group.rows.iter().take_while(|_| !group.totals.complete).filter_map(|row| {
                row.fault().map(|fault| Problem::of_row(&group.name, row.topic.clone(), row.partition, fault.clone()))
            }));
        }
        let notes = notes(observed, &groups);
        let may_know_writes = !observed.probes.last_writes.is_empty() || observed.sampled_seconds().is_some();
        let last_write = |name: &Name| Some((name.clone(), last_write::of_topic(observed, name)?));
        let last_writes = topics.keys().take_while(|_| may_know_writes).filter_map(last_write).collect();
        let covered_since = observed.asked_since.and(groups.iter().filter_map(|it| it.covered_since).min());
        Self {
            taken_at: latest.taken_at,
            cluster_id: latest.cluster_id.clone(),
            window_seconds: observed.sampled_seconds().or(covered_since.map(|since| observed.seconds_since(since))),
            is_sampled: observed.sampled_seconds().is_some(),
            was_watched: observed
                .sampled_seconds()
                .is_some_and(|it| observed.asked_window().is_some() || it >= WATCHED),
            lacks_ages: observed.sampled_seconds().is_none()
                && observed.probes.reads.is_empty()
                && observed.probes.search.is_empty(),
            has_past: observed.asked_since.is_some(),
            is_handpicked: false,
            incidents,
            groups,
            brokers: latest.brokers.clone(),
            topics,
            last_writes,
            shows_every_topic: latest.shows_every_topic,
            missing_groups: latest
                .missing_groups
                .iter()
                .filter_map(|it| criteria.limits.entries.get(*it).cloned())
                .collect(),
            are_topics_listed: latest.unlisted_topics.is_none(),
            problems,
            replicas: latest.replicas.has_all.then(|| ReplicasReport::new(observed)),
            notes,
            violations: None,
            excused: BTreeSet::new(),
            is_outrun: false,
            waited: None,
        }
    }

    /// Merges in the report of another run in the same recording: its other groups, or why it has none. A group or
    /// topic that either report has is no longer an error.
    pub fn add_groups_of(&mut self, mut other: Self) {
        let own: BTreeSet<_> = self.groups.iter().map(|group| group.name.clone()).collect();
        if !other.groups.is_empty() && other.groups.iter().all(|group| own.contains(&group.name)) {
            return;
        }
        other.groups.retain(|group| !own.contains(&group.name));
        other
            .problems
            .retain(|it| !it.group.as_ref().is_some_and(|group| own.contains(group)) && !self.problems.contains(it));
        other.notes.retain(|note| !self.notes.contains(note));
        other
            .incidents
            .retain(|it| self.incidents.iter().all(|own| own.id != it.id) && !own.iter().any(|name| it.has(name)));
        self.incidents.append(&mut other.incidents);
        self.groups.append(&mut other.groups);
        self.groups.sort_by(|a, b| a.name.cmp(&b.name));
        self.problems.append(&mut other.problems);
        self.notes.append(&mut other.notes);
        other.topics.append(&mut self.topics);
        self.topics = other.topics;
        self.problems.retain(|Problem { fault, group, topic, .. }| match fault.kind {
            FaultKind::UnknownGroup => !self.groups.iter().any(|it| Some(&it.name) == group.as_ref()),
            FaultKind::NoMatch => !topic.as_ref().is_some_and(|topic| self.topics.contains_key(topic)),
            _ => true,
        });
    }

    pub fn worst_first(&self) -> Vec<&GroupReport> {
        let mut groups = Vec::from_iter(&self.groups);
        groups.sort_by_cached_key(|group| group.urgency());
        groups
    }

    /// Whether only more looks can tell why old records wait, or whether a topic is silent.
    pub fn needs_watching(&self) -> bool {
        self.groups.iter().flat_map(|group| &group.inputs).any(|input| input.may_have_stopped())
            || self.rows().any(|(group, row)| {
                let lacks_evidence = group.covered_since.is_none() || row.progress().is_some_and(|it| it.is_misdated);
                let is_open = |it: &Verdict| match it.rule.is_at_work() {
                    true => {
                        it.facts.age >= IN_DOUBT && !row.motion().is_some_and(|it| it.keeps_up || it.is_trend_proven)
                    }
                    false => it.status != Status::Critical && !it.facts.is_within_limit,
                };
                lacks_evidence && row.verdict().is_some_and(is_open)
            })
    }

    /// Links this look's incidents to those in `before`, and stores them there for the next look. A look that failed
    /// ends no incident.
    pub fn follow_incidents(&mut self, before: &mut Option<Vec<Incident>>) {
        if let Some(before) = before {
            self.incidents.iter_mut().for_each(|incident| incident.go_on_from(before, self.taken_at));
        }
        if !self.groups.is_empty() {
            *before = Some(self.incidents.clone());
        }
    }

    pub fn incident_of(&self, group: &GroupReport) -> Option<&Incident> {
        self.incidents.iter().find(|incident| incident.has(&group.name))
    }

    /// Whether a group has a fault that others may share or explain.
    pub fn has_a_fault_to_compare(&self) -> bool {
        let mut findings = self.groups.iter().flat_map(|group| &group.findings);
        findings
            .any(|it| it.is_an_outage() || matches!(it.code, Code::TrafficSurge | Code::NoLeader | Code::InputSilent))
    }

    pub fn is_complete(&self) -> bool {
        self.problems.is_empty()
    }

    pub fn add_notes(&mut self, texts: impl IntoIterator<Item = String>) {
        self.notes.extend(texts.into_iter().map(Note::Text));
    }

    pub fn note_texts(&self) -> Vec<String> {
        self.notes.iter().map(Note::to_string).collect()
    }

    pub fn is_violated(&self) -> bool {
        self.violations.as_ref().is_some_and(|all| !all.is_empty())
    }

    pub fn rows(&self) -> impl Iterator<Item = (&GroupReport, &Row)> + Clone {
        self.groups.iter().flat_map(|group| group.rows.iter().map(move |row| (group, row)))
    }
}

/// Gives the rows and the findings of each group.
pub fn judge_groups(observed: &Observations, groups: &[&Group], criteria: &Criteria) -> Vec<GroupReport> {
    let are_logs_sound = !groups.is_empty() && diagnose::are_logs_sound(observed);
    let judge = |group: &Group| {
        let mut report = GroupReport::new(observed, group, criteria);
        diagnose::add_findings(observed, &mut report, criteria, are_logs_sound);
        if report.totals.status == Status::Ok && criteria.diagnoses(&group.name) {
            report.headroom = Headroom::of(observed, group, &report).map(Box::new);
        }
        if !observed.latest().other_topics.is_empty() {
            report.leave_out(&observed.latest().other_topics);
        }
        report.symptoms = Symptoms::of(observed, &report);
        if criteria.kept == Kept::Totals {
            report.keep_only_totals();
        }
        report
    };
    parallel::map_all(groups.to_vec(), groups.len() > GROUPS_AT_ONCE, judge)
}

fn notes(observed: &Observations, groups: &[GroupReport]) -> Vec<Note> {
    // Every note on a row is about a read, a search that failed or a window.
    let has_detail = !observed.probes.reads.is_empty()
        || observed.probes.search.values().any(Result::is_err)
        || !observed.activity.groups.is_empty();
    let rows = || groups.iter().take_while(|_| has_detail).flat_map(|group| &group.rows);
    let undescribed = observed
        .latest()
        .groups
        .iter()
        .filter(|group| group.commits.is_ok() && group.external.is_none())
        .filter_map(|group| group.membership.as_ref().err());
    let undescribed: BTreeSet<_> =
        undescribed.filter(|fault| fault.kind == FaultKind::Unsupported).map(|fault| &fault.message).collect();
    let mut notes: Vec<String> = undescribed.into_iter().map(|message| message.to_string()).collect();

    let unread: BTreeSet<_> = rows().filter_map(|row| Some((&row.read_fault()?.message, &row.topic))).collect();
    let unread: Vec<_> = unread.into_iter().collect();
    for same_cause in unread.chunk_by(|a, b| a.0 == b.0) {
        let topics = words::some_of(same_cause.iter().map(|(_, topic)| topic));
        notes.push(format!("ages are missing on {topics}: {}", same_cause[0].0));
    }

    let denied: BTreeSet<_> = rows().filter(|row| row.bracket().is_some()).map(|row| &row.topic).collect();
    if !denied.is_empty() {
        let topics = words::some_of(denied);
        notes.push(format!("ages on {topics} are only bounds: reading records is denied. Ask for the Read right on the topic, or use --no-age."));
    }

    let doubtful = groups.iter().filter(|group| {
        has_detail && !group.is_abandoned && reading::stale_is_in_doubt(group.rows.iter().map(|row| &**row))
    });
    let doubtful = words::some_of(doubtful.map(|group| &group.name));
    if !doubtful.is_empty() {
        notes.push(format!("stale is not judged on some partitions of {doubtful}: a search by time could not tell whether an old record waits there. Name the group, or use --age, to read them all."));
    }

    let undated: BTreeSet<_> =
        rows().filter(|row| row.record().is_some() && row.age_at_least().is_none()).map(|row| &row.topic).collect();
    if !undated.is_empty() {
        let topics = words::some_of(undated);
        notes.push(format!("ages are missing on {topics}: the oldest unread record has no timestamp, or one in the future. Check the producer's clock, and this one."));
    }

    let losing = rows().filter(|row| row.flags.contains(Flag::Frozen) || row.trend() == Some(Trend::Growing));
    let unknown = losing.filter_map(|row| Some((&row.topic, observed.probes.configs.get(&row.topic)?.as_ref().err()?)));
    let unknown: BTreeMap<_, _> = unknown.filter(|(_, fault)| fault.kind != FaultKind::Unsupported).collect();
    if let Some(fault) = unknown.values().next() {
        notes.push(format!("retention-risk is not judged on {}: {}", words::some_of(unknown.keys()), fault.message));
    }

    let mut unnamed = BTreeMap::<_, Vec<_>>::new();
    for ((topic, partition), found) in &observed.probes.transactions {
        if let Err(fault) = found {
            unnamed.entry(&fault.message).or_default().push(format!("{topic}/{partition}"));
        }
    }
    for (why, places) in unnamed {
        notes.push(format!("who holds the transaction on {} open is unknown: {why}", words::some_of(places)));
    }

    notes.extend(observed.latest().notes.iter().cloned());
    notes.extend(Note::without_offsets(&observed.latest().groups_without_offsets));

    let failed = observed.failures();
    let failed = (failed > 0 && !observed.latest().is_failure()).then_some(Note::FailedSamples(failed));
    let unlisted = observed.latest().unlisted_topics.clone().map(Note::UnlistedTopics);
    notes.into_iter().map(Note::Text).chain(unlisted).chain(failed).collect()
}
