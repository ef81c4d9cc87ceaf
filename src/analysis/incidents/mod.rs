//! Incidents: one cause that several groups share.
//!
//! They are found in the reports of all groups, after each has its status. An incident changes no status. It only
//! replaces advice that looks for the cause within one group.

mod broker_down;
pub mod moments;
mod shared_stop;
pub(super) mod surge;
mod symptoms;
pub(super) mod upstream;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

pub use symptoms::Symptoms;

use super::finding::{Code, Finding, Severity};
use super::step::Step;
use super::{GroupReport, Kept, Status};
use crate::snapshot::{Name, Snapshot};
use crate::words;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Kind {
    BrokerFault { broker: i32 },
    TrafficSurge { topic: Name },
    StoppedTogether { host: Option<String> },
}

impl Kind {
    pub fn code(&self) -> &'static str {
        match self {
            Self::BrokerFault { .. } => Code::BrokerFault.name(),
            Self::TrafficSurge { .. } => Code::TrafficSurge.name(),
            Self::StoppedTogether { .. } => "stopped-together",
        }
    }
}

#[derive(Debug, Clone)]
pub struct Incident {
    pub kind: Kind,
    /// Identifies the incident for as long as a run follows it.
    pub id: String,
    pub severity: Severity,
    pub summary: String,
    /// `None` if nothing shows when it began.
    pub since: Option<Timestamp>,
    /// Sorted.
    pub groups: Vec<Name>,
    /// What is known, and what speaks against other causes.
    pub evidence: Vec<String>,
    pub cause: String,
    pub next_steps: Vec<String>,
    part: Part,
}

/// Which findings of its groups an incident explains.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Part {
    /// The findings that name the cause already.
    Told(&'static [Code]),
    /// The stops that have lasted no longer than these seconds. An older stop has a cause of its own.
    Stops(f64),
}

impl Incident {
    fn new(kind: Kind, groups: &[&GroupReport], since: Option<Timestamp>, summary: String, part: Part) -> Self {
        let id = match &kind {
            Kind::BrokerFault { broker } => format!("broker-{broker}"),
            Kind::TrafficSurge { topic } => format!("surge-{topic}"),
            Kind::StoppedTogether { .. } => format!("stop-{:.0}", since.unwrap_or_default()),
        };
        let is_critical = groups.iter().any(|group| group.totals.status == Status::Critical);
        let mut names: Vec<_> = groups.iter().map(|group| group.name.clone()).collect();
        names.sort();
        let teams = BTreeSet::from_iter(groups.iter().filter_map(|group| group.entry.as_ref()?.labels.get("team")));
        let teams = (!teams.is_empty()).then(|| format!("The groups belong to {}.", words::some_of(teams)));
        Self {
            kind,
            id,
            severity: if is_critical { Severity::Critical } else { Severity::Warning },
            summary,
            since,
            groups: names,
            evidence: teams.into_iter().collect(),
            cause: String::new(),
            next_steps: Vec::new(),
            part,
        }
    }

    fn explained(self, evidence: Vec<String>, cause: &str, step: &str) -> Self {
        let (cause, next_steps) = (cause.to_owned(), vec![step.to_owned()]);
        Self { evidence: [evidence, self.evidence].concat(), cause, next_steps, ..self }
    }

    pub fn has(&self, group: &str) -> bool {
        self.groups.binary_search_by(|name| (**name).cmp(group)).is_ok()
    }

    /// Takes over the id that this incident had in the look before, so that its alert goes on. A new id could differ,
    /// because the moment of a shared stop shifts as groups join it.
    pub(super) fn go_on_from(&mut self, before: &mut Vec<Self>, now: Timestamp) {
        let is_same = |other: &Self| match (&self.kind, &other.kind) {
            (Kind::StoppedTogether { .. }, Kind::StoppedTogether { .. }) => {
                let is_near = |(a, b): (Timestamp, Timestamp)| a.duration_since(b).as_secs().abs() <= 60;
                self.since.zip(other.since).is_some_and(is_near) && self.groups.iter().any(|name| other.has(name))
            }
            (own, others) => own == others,
        };
        match before.iter().position(is_same).map(|index| before.remove(index)) {
            Some(same) => (self.id, self.since) = (same.id, self.since.or(same.since)),
            None => self.since = self.since.or(Some(now)),
        }
    }

    /// Marks the findings that the incident explains. Those that blame the group get the incident's cause instead.
    fn tell(&self, group: &mut GroupReport, kept: Kept) {
        let Part::Stops(longest) = self.part else {
            let is_told =
                |finding: &&mut Finding| matches!(self.part, Part::Told(codes) if codes.contains(&finding.code));
            return group.findings.iter_mut().filter(is_told).for_each(|finding| finding.is_of_incident = true);
        };
        let mut stops = Vec::from_iter(group.findings.extract_if(.., |it| it.is_an_outage() && it.wait <= longest));
        if let (Kind::BrokerFault { broker }, [first, others @ ..]) = (&self.kind, &mut stops[..]) {
            first.partitions.extend(others.iter().flat_map(|it| it.partitions.clone()));
            first.partitions.sort();
            first.code = Code::BrokerFault;
            first.summary = format!(
                "Like others, the group gets no further where it needs broker {broker}. Records have waited for {}.",
                words::duration(first.wait)
            );
            stops.truncate(1);
        }
        for finding in stops {
            let mut finding = Finding { is_of_incident: true, ..finding.without_advice() };
            if kept != Kept::Totals {
                finding.evidence.push(self.summary.clone());
                (finding.cause, finding.next_steps) =
                    (self.cause.clone(), self.next_steps.iter().cloned().map(Step::Say).collect());
            }
            group.findings.push(finding);
        }
        group.findings.sort_by_key(Finding::order);
    }
}

/// Gives the incidents of `groups`, worst first. `others` were not chosen, and only serve as evidence.
pub fn find(look: &Snapshot, groups: &mut [GroupReport], others: &[GroupReport], kept: Kept) -> Vec<Incident> {
    let all = Vec::from_iter(groups.iter().chain(others));
    let mut incidents = broker_down::find(look, &all);
    // A group is in at most one incident.
    let mut free = Vec::from_iter(all.iter().copied().filter(|group| group.symptoms.is_some()));
    free.retain(|group| !incidents.iter().any(|it| it.has(&group.name)));
    incidents.extend(shared_stop::find(look, &free, &all, !incidents.is_empty()));
    free.retain(|group| !incidents.iter().any(|it| it.has(&group.name)));
    incidents.extend(surge::find(look, &free, &all));

    if incidents.iter().any(|it| it.part == Part::Told(broker_down::TOLD)) {
        let findings = groups.iter_mut().flat_map(|group| &mut group.findings);
        findings.filter(|it| it.code == Code::ReplicasBehind).for_each(|finding| finding.is_of_incident = true);
    }
    let mut own =
        BTreeMap::from_iter(groups.iter_mut().filter(|it| it.symptoms.is_some()).map(|it| (it.name.clone(), it)));
    incidents.retain(|it| it.groups.is_empty() || it.groups.iter().any(|name| own.contains_key(name)));
    for incident in &incidents {
        incident.groups.iter().filter_map(|name| own.remove(name)).for_each(|group| incident.tell(group, kept));
    }
    incidents.sort_by_key(|it| Reverse((it.severity, it.groups.len())));
    incidents
}

/// Gives the healthy groups that read on in any of these topics.
fn reading_on<'a>(all: &[&'a GroupReport], topics: &BTreeSet<&Name>) -> Vec<&'a GroupReport> {
    let reads_on = |group: &GroupReport| {
        let mut rows = group.rows.iter().filter(|row| topics.contains(&row.topic) && row.committed().is_some());
        group.totals.status == Status::Ok && rows.any(|row| row.keeps_up())
    };
    all.iter().copied().filter(|group| reads_on(group)).collect()
}
