//! A group's rows, and what they add up to.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;

use super::abandoned::{Abandoned, Disuse};
use super::activity::LastCommit;
use super::age::AgeBounds;
use super::criteria::{Criteria, GroupCriteria, Kept};
use super::finding::{Code, Finding, Severity};
use super::flag::{Flag, Flags, Status};
use super::headroom::Headroom;
use super::incidents::Symptoms;
use super::input::Input;
use super::input::last_write::PartitionLog;
use super::observations::Observations;
use super::progress::{self, MemberPace};
use super::row::{Row, Shared};
use super::trend::Trend;
use super::{reading, time};
use crate::config::limits::Entry;
use crate::snapshot::{
    External, Fault, FaultKind, Group, GroupState, Member, Membership, Name, Protocol, TopicPartition,
};

#[derive(Debug, Clone)]
pub struct GroupReport {
    pub name: Name,
    pub taken_at: Timestamp,
    pub coordinator: Option<i32>,
    pub membership: Option<Membership>,
    pub is_share: bool,
    pub external: Option<External>,
    pub is_abandoned: bool,
    /// The group's entry in the limits file.
    pub entry: Option<Arc<Entry>>,
    pub criteria: GroupCriteria,
    /// Why its commits or its members could not be read.
    pub fault: Option<Fault>,
    pub rows: Vec<Row>,
    pub totals: Totals,
    /// The seconds over which its rates and trends are measured. `None` for a single look.
    pub window_seconds: Option<f64>,
    /// From when its past is known.
    pub covered_since: Option<Timestamp>,
    /// The latest commit that is known. Looks see only commits that move, so a later one may have repeated its offsets.
    pub latest_known_commit_at: Option<Timestamp>,
    /// The members that have a partition, until the findings are made. Empty where no record has waited for long.
    pub(super) paces: Vec<MemberPace>,
    /// The cause comes first.
    pub findings: Vec<Finding>,
    /// What it may share with other groups. `None` for a healthy one.
    pub symptoms: Option<Box<Symptoms>>,
    /// The group's topics, where their silence is to be judged or explained.
    pub inputs: Vec<Input>,
    /// Set for a group that was named.
    pub last_writes: Option<BTreeMap<TopicPartition, Timestamp>>,
    /// Set where `diagnose` finds a named group healthy.
    pub headroom: Option<Box<Headroom>>,
}

#[derive(Debug, Clone)]
pub struct MemberReport {
    /// `None` for the partitions that no member owns.
    pub member: Option<Arc<Member>>,
    pub partitions: Vec<TopicPartition>,
    pub totals: Totals,
}

impl MemberReport {
    pub fn subscription(&self) -> Option<Vec<String>> {
        Some(self.member.as_ref()?.subscription.as_ref()?.names())
    }
}

#[derive(Debug, Clone)]
pub struct TopicTotals {
    pub topic: Name,
    pub partition_count: usize,
    pub totals: Totals,
}

/// Each number is `None` when no row has one, and a lower bound unless `complete`.
#[derive(Debug, Clone, PartialEq)]
pub struct Totals {
    pub status: Status,
    pub complete: bool,
    pub flags: Flags,
    pub total_lag: Option<i64>,
    pub max_lag: Option<i64>,
    pub backlog: Option<i64>,
    /// The worst of the rows' trends.
    pub trend: Option<Trend>,
    /// The age of the oldest unread record on any row.
    pub age: AgeBounds,
}

impl Totals {
    pub fn of<'a>(rows: impl Iterator<Item = &'a Row> + Clone) -> Self {
        let all = rows.clone();
        let lags = all.clone().filter_map(|row| row.lag());
        // If some rows are in use, the abandoned ones add only their lag and the flag `abandoned`.
        let has_others = all.clone().any(|row| row.status != Status::Abandoned);
        let rows = rows.filter(move |row| !has_others || row.status != Status::Abandoned);
        let mut flags: Flags = rows.clone().map(|row| row.flags).collect();
        flags |= Flag::Abandoned.only_if(all.clone().any(|row| row.status == Status::Abandoned));
        let all_trends_known = rows.clone().all(|row| row.trend().is_some() || row.flags.contains(Flag::NoCommit));
        let with_commit = rows.clone().filter(|row| !row.flags.contains(Flag::NoCommit));
        let ages = with_commit.map(|row| match row.age_seconds() {
            None => row.age_bounds().unwrap_or_default(),
            exact => AgeBounds { at_least: exact, at_most: exact },
        });
        let age = ages.reduce(AgeBounds::or_older).unwrap_or_default();
        Self {
            // A lower bound of 0 says nothing, and is dropped.
            age: AgeBounds { at_least: age.at_least.filter(|it| *it > 0.0 || age.exact().is_some()), ..age },
            status: rows.clone().map(|row| row.status).max().unwrap_or(Status::Ok),
            complete: !flags.contains(Flag::Unknown),
            flags,
            // A negative lag must not cancel a real one.
            total_lag: lags.clone().map(|lag| lag.max(0)).reduce(i64::saturating_add),
            max_lag: lags.max(),
            backlog: all.filter_map(|row| row.backlog()).reduce(i64::saturating_add),
            trend: rows.filter_map(Row::trend).max().filter(|trend| all_trends_known || *trend == Trend::Growing),
        }
    }

    /// Adds what holds of the whole group.
    fn of_group(mut self, has_no_rows: bool, fault: &Option<Fault>) -> Self {
        self.flags |= Flag::Unknown.only_if(fault.is_some());
        self.complete &= fault.is_none();
        // Kafka hides the topics that we may not describe, so no rows is no proof of no lag.
        if fault.is_some() || has_no_rows {
            self.status = self.status.max(Status::Unknown);
        }
        self
    }

    fn of_all(rows: &[Row], fault: &Option<Fault>, is_abandoned: bool) -> Self {
        let mut totals = Self::of(rows.iter()).of_group(rows.is_empty(), fault);
        totals.flags |= Flag::Abandoned.only_if(is_abandoned);
        totals.status = match is_abandoned {
            true if totals.complete => Status::Abandoned,
            _ => totals.status.max(Status::Ok),
        };
        totals
    }

    fn with_findings<'a>(self, findings: impl Iterator<Item = &'a Finding>) -> Self {
        let severities = findings.map(|finding| finding.severity).filter(|severity| *severity > Severity::Info);
        Self { status: severities.map(Severity::status).fold(self.status, Status::max), ..self }
    }
}

impl GroupReport {
    pub(super) fn new(observed: &Observations, group: &Group, criteria: &Criteria) -> Self {
        let draws_curves = criteria.kept == Kept::Curves;
        let is_named = criteria.named.contains(&group.name);
        let needs_inputs = criteria.diagnoses(&group.name) || criteria.max_silence_of(&group.name).is_some();
        let (entry, criteria) = (criteria.limits.entry(&group.name).cloned(), criteria.of(&group.name));
        let readings = reading::of_group(observed, group, &criteria);
        let (mut progress, paces) = progress::of_group(observed, group, &readings, &criteria);
        for ((progress, _), row) in progress.iter_mut().zip(&readings).take_while(|_| draws_curves) {
            progress
                .motion
                .iter_mut()
                .for_each(|it| it.lags = Some(progress::curve(observed, &group.name, row, it.seconds)));
        }
        let abandoned = Abandoned::of(observed, group, &readings, &progress, &criteria);
        let (mut progress, shared) = (progress.into_iter(), &mut Shared::default());
        let row = |reading| match abandoned.of_row(&reading) {
            Some(Disuse::Proven) => Row::abandoned(reading, progress.next().map(|(it, _)| it), shared),
            Some(Disuse::Unproven) => Row::maybe_abandoned(reading, progress.next().map(|(it, _)| it), shared),
            None => Row::new(observed, reading, progress.next(), group.membership.is_ok(), &criteria, shared),
        };
        let rows: Vec<_> = readings.into_iter().map(row).collect();

        let activity = observed.activity.groups.get(&group.name);
        let lists = || activity.into_iter().flat_map(|it| it.topics.values()).flat_map(|topic| &topic.partitions);
        let first_commit_at = lists().filter_map(|list| Some(list.moves.first()?.at)).reduce(f64::min);
        let logged_since =
            activity.and_then(|it| it.logged_since()).map(|since| since.max(first_commit_at.unwrap_or(since)));
        let known_seconds = activity.map(|it| observed.now() - it.since).filter(|seconds| *seconds > 0.0);
        // A cluster that never describes its groups has still given all that it can.
        let undescribed = group.membership.as_ref().err().filter(|fault| fault.kind != FaultKind::Unsupported);
        let fault = group.commits.as_ref().err().or(undescribed).cloned();
        let is_abandoned = abandoned == Abandoned::Group(Disuse::Proven);
        let totals = Totals::of_all(&rows, &fault, is_abandoned);
        let topics = rows.chunk_by(|a, b| a.topic == b.topic).take_while(|_| needs_inputs);
        let last_write = |row: &Row| {
            Some((row.partition_id(), PartitionLog::new(observed, &row.topic, row.partition)?.last_write()?))
        };
        Self {
            inputs: topics.map(|rows| Input::of(observed, &group.name, &rows[0].topic)).collect(),
            last_writes: is_named.then(|| rows.iter().filter_map(last_write).collect()),
            headroom: None,
            taken_at: observed.latest().taken_at,
            name: group.name.clone(),
            coordinator: group.coordinator,
            membership: group.membership.clone().ok(),
            is_share: group.is_share(),
            external: group.external,
            is_abandoned,
            entry,
            criteria,
            fault,
            rows,
            totals,
            window_seconds: known_seconds.map(|seconds| seconds.min(observed.recent_seconds())),
            covered_since: logged_since
                .map(|since| time::timestamp(since).max(observed.asked_since.unwrap_or(Timestamp::MIN))),
            latest_known_commit_at: activity
                .and_then(|it| it.last_move_at())
                .into_iter()
                .chain(lists().filter_map(|list| list.logged_at))
                .reduce(f64::max)
                .map(time::timestamp),
            paces,
            findings: Vec::new(),
            symptoms: None,
        }
    }

    /// Sets the findings, and raises the group's status to the worst of them.
    pub(super) fn set_findings(&mut self, findings: Vec<Finding>) {
        for finding in findings.iter().filter(|finding| matches!(finding.code, Code::OverLimit | Code::NoLeader)) {
            self.rows.iter_mut().filter(|row| finding.covers(row)).for_each(|row| row.status = Status::Critical);
        }
        self.totals = self.totals.clone().with_findings(findings.iter());
        (self.findings, self.paces) = (findings, Vec::new());
    }

    /// Drops the rows of these topics, and the findings that are only about them. All verdicts have been made by then.
    pub(super) fn leave_out(&mut self, topics: &BTreeSet<Name>) {
        self.rows.retain(|row| !topics.contains(&row.topic));
        self.inputs.retain(|input| !topics.contains(&input.topic));
        self.findings.retain_mut(|finding| {
            let is_of_the_group = finding.partitions.is_empty();
            finding.partitions.retain(|(topic, _)| !topics.contains(topic));
            is_of_the_group || !finding.partitions.is_empty()
        });
        self.totals = Totals::of_all(&self.rows, &self.fault, self.is_abandoned).with_findings(self.findings.iter());
    }

    pub(super) fn keep_only_totals(&mut self) {
        self.rows.dedup_by(|row, kept| row.differs_only_in_numbers(kept));
        self.rows.shrink_to_fit();
        self.findings.iter_mut().for_each(Finding::keep_only_summary);
    }

    /// Its totals on one topic, or `None` if it does not read that topic.
    pub fn totals_on(&self, topic: &Name) -> Option<Totals> {
        self.rows
            .chunk_by(|a, b| a.topic == b.topic)
            .find(|rows| rows[0].topic == *topic)
            .map(|rows| self.totals_of(rows))
    }

    pub fn topics(&self) -> impl Iterator<Item = TopicTotals> {
        let of_topic = |rows: &[Row]| TopicTotals {
            topic: rows[0].topic.clone(),
            partition_count: rows.len(),
            totals: self.totals_of(rows),
        };
        self.rows.chunk_by(|a, b| a.topic == b.topic).map(of_topic)
    }

    /// `rows` must be those of one topic.
    fn totals_of(&self, rows: &[Row]) -> Totals {
        let touches =
            |it: &&Finding| it.partitions.is_empty() || it.partitions.iter().any(|(name, _)| *name == rows[0].topic);
        Totals::of(rows.iter()).of_group(false, &self.fault).with_findings(self.findings.iter().filter(touches))
    }

    /// In how many seconds every backlog will be gone. `None` unless each of them falls.
    pub fn drain_seconds(&self) -> Option<f64> {
        let rows =
            self.rows.iter().filter(|row| !row.flags.contains(Flag::NoCommit) && !row.flags.contains(Flag::Abandoned));
        let times = rows.map(|row| row.drain_seconds().or(row.keeps_up().then_some(0.0)));
        times.reduce(|one, other| Some(one?.max(other?)))?
    }

    /// The least on any of its rows.
    pub fn seconds_to_loss(&self) -> Option<f64> {
        self.rows.iter().filter_map(Row::seconds_to_loss).reduce(f64::min)
    }

    pub fn last_write(&self, row: &Row) -> Option<Timestamp> {
        self.last_writes.as_ref()?.get(&row.partition_id()).copied()
    }

    pub fn input(&self, topic: &Name) -> Option<&Input> {
        self.inputs.iter().find(|input| input.topic == *topic)
    }

    /// The latest on any of its rows.
    pub fn last_commit(&self) -> Option<LastCommit> {
        self.rows.iter().filter_map(Row::last_commit).reduce(LastCommit::or_later)
    }

    /// Gives the longest commit interval among the members on which records wait.
    pub fn commit_interval(&self) -> Option<f64> {
        self.rows.iter().filter_map(|row| row.facts()?.interval).reduce(f64::max)
    }

    /// A sort key: the worst status first, then groups that are running, and then the most recent trouble. Groups of an
    /// incident come after those with a cause of their own, since the incident has its own line. Groups that may be
    /// abandoned come after other warnings.
    pub fn urgency(&self) -> impl Ord + use<> {
        let (status, is_trouble) = (self.totals.status, self.totals.status > Status::Ok);
        let is_running = || self.member_count() != Some(0) || self.rows.iter().any(|row| row.moves() > 0);
        let waits = self.rows.iter().filter_map(Row::verdict).filter(|it| it.status == status && !it.rule.is_at_work());
        let wait = waits.map(|verdict| verdict.facts.wait.max(verdict.facts.age) as u64).max();
        // Among running groups, an outage comes before a loss or a broken limit.
        let may_be_abandoned = || self.rows.iter().all(|row| row.status < status || row.may_be_abandoned());
        let is_of_incident = self.findings.first().is_some_and(|finding| finding.is_of_incident);
        let recency = is_trouble.then(|| {
            (status == Status::Warning && may_be_abandoned(), is_of_incident, !is_running(), wait.unwrap_or(u64::MAX))
        });
        (std::cmp::Reverse(status), recency, std::cmp::Reverse(self.totals.total_lag))
    }

    pub fn state(&self) -> GroupState {
        self.membership.as_ref().map_or(GroupState::Unknown, |membership| membership.state)
    }

    pub fn protocol(&self) -> Option<Protocol> {
        self.membership.as_ref().and_then(|membership| membership.protocol).or(self.is_share.then_some(Protocol::Share))
    }

    pub fn protocol_name(&self) -> Option<&'static str> {
        self.external.map(|it| it.kind.name()).or(self.protocol().map(Protocol::name))
    }

    /// Gives the static member that has closed, and for which Kafka keeps the row's partition.
    pub fn departed_owner(&self, row: &Row) -> Option<&Arc<Member>> {
        self.membership.as_ref().filter(|it| !it.departed.is_empty())?.departed_owner(&row.partition_id())
    }

    pub fn member_count(&self) -> Option<usize> {
        self.membership.as_ref().map(|membership| membership.members.len())
    }

    /// Every member, idle ones too, and then whatever no member owns. Members of a share group have partitions in common.
    pub fn members(&self) -> Vec<MemberReport> {
        let members = self.membership.iter().flat_map(|membership| &membership.members);
        let report = |member: Option<&Arc<Member>>| {
            let rows = self.rows.iter().filter(move |row| match member {
                Some(member) if self.is_share => member.partitions.binary_search(&row.partition_id()).is_ok(),
                Some(member) => row.owner.as_ref().is_some_and(|owner| Arc::ptr_eq(owner, member)),
                None => row.owner_count() == 0,
            });
            let partitions = rows.clone().map(|row| row.partition_id()).collect();
            MemberReport { member: member.cloned(), partitions, totals: Totals::of(rows) }
        };
        let unowned = Some(report(None)).filter(|unowned| !unowned.partitions.is_empty());
        members.map(|member| report(Some(member))).chain(unowned).collect()
    }
}
