//! Which rows of a report are shown, and in what order.

use std::cmp::Reverse;

use crate::analysis::{GroupReport, MemberReport, Report, Row, Status, TopicTotals, Totals};

/// What one line stands for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Subject {
    #[default]
    Partitions,
    Topics,
    Members,
    /// Groups, with their coordinator and protocol, as Kafka's `--state` shows them.
    States,
    Groups,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, clap::ValueEnum)]
pub enum Sort {
    /// By group, topic and partition
    #[default]
    Name,
    /// Largest lag first
    Lag,
    /// Oldest unread record first
    Age,
    /// Worst status first
    Status,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct View {
    pub subject: Subject,
    pub sort: Sort,
    pub lagging_only: bool,
    /// Whether a table or CSV has a column for the last commit.
    pub last_commits: bool,
}

impl View {
    pub fn shows_row(self, row: &Row) -> bool {
        !self.lagging_only || row.is_lagging()
    }

    pub fn shows(self, totals: &Totals) -> bool {
        !self.lagging_only || totals.backlog.is_some_and(|backlog| backlog > 0) || totals.status > Status::Ok
    }

    pub fn partitions(self, report: &Report) -> Vec<(&GroupReport, &Row)> {
        self.rows_of(report.groups.iter())
    }

    pub fn rows_of<'a>(self, groups: impl Iterator<Item = &'a GroupReport>) -> Vec<(&'a GroupReport, &'a Row)> {
        let rows = groups
            .flat_map(|group| group.rows.iter().map(move |row| (group, row)))
            .filter(|(_, row)| self.shows_row(row));
        self.sorted(rows.collect(), |(_, row)| (row.status, row.lag(), row.age_at_least().or(row.age_at_most())))
    }

    pub fn members(self, report: &Report) -> Vec<(&GroupReport, MemberReport)> {
        let members =
            report.groups.iter().flat_map(|group| group.members().into_iter().map(move |member| (group, member)));
        self.sorted(members.filter(|(_, member)| self.shows(&member.totals)).collect(), |(_, it)| order(&it.totals))
    }

    pub fn topics(self, report: &Report) -> Vec<(&GroupReport, TopicTotals)> {
        let topics = report.groups.iter().flat_map(|group| group.topics().map(move |topic| (group, topic)));
        self.sorted(topics.filter(|(_, topic)| self.shows(&topic.totals)).collect(), |(_, it)| order(&it.totals))
    }

    pub fn groups(self, report: &Report) -> Vec<&GroupReport> {
        let mut groups = match self.sort {
            Sort::Status => report.worst_first(),
            _ => self.sorted(Vec::from_iter(&report.groups), |group| order(&group.totals)),
        };
        groups.retain(|group| self.shows(&group.totals));
        groups
    }

    /// Items come in order of name, which ties keep. What is unknown goes last.
    fn sorted<T>(self, mut items: Vec<T>, key: impl Fn(&T) -> (Status, Option<i64>, Option<f64>)) -> Vec<T> {
        match self.sort {
            Sort::Name => {}
            Sort::Lag => items.sort_by_cached_key(|item| Reverse(key(item).1)),
            Sort::Age => items.sort_by_cached_key(|item| Reverse(key(item).2.map(|age| (age * 1000.0) as i64))),
            Sort::Status => items.sort_by_cached_key(|item| {
                let (status, lag, _) = key(item);
                Reverse((status, lag))
            }),
        }
        items
    }
}

/// On a terminal, abandoned groups would push the others out of sight. This takes them from a list, and returns them.
pub fn fold_abandoned<'a>(groups: &mut Vec<&'a GroupReport>, report: &Report) -> Vec<&'a GroupReport> {
    let is_abandoned = |group: &GroupReport| group.totals.status == Status::Abandoned;
    if report.is_handpicked || groups.iter().filter(|group| is_abandoned(group)).count() < 2 {
        return Vec::new();
    }
    groups.extract_if(.., |group| is_abandoned(group)).collect()
}

fn order(totals: &Totals) -> (Status, Option<i64>, Option<f64>) {
    (totals.status, totals.total_lag, totals.age.at_least.or(totals.age.at_most))
}
