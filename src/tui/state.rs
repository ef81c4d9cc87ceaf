//! What the screen shows, and where the user is in it.

use std::collections::HashMap;
use std::time::Instant;

use super::Options;
use crate::analysis::{Flag, GroupReport, Report, Row};
use crate::render::{Sort, View, fold_abandoned};
use crate::snapshot::{Member, Name, Problem};

const SPARKS: usize = 30;

/// A group, or with a partition number a topic.
type Key = (Name, Option<i32>);

#[derive(Clone, Copy)]
pub enum Item<'a> {
    Group(&'a GroupReport),
    Partition(&'a GroupReport, &'a Row),
}

impl Item<'_> {
    fn key(self) -> Key {
        match self {
            Self::Group(group) => (group.name.clone(), None),
            Self::Partition(_, row) => (row.topic.clone(), Some(row.partition)),
        }
    }
}

#[derive(Default)]
pub struct Cursor {
    /// It follows this item when the order changes. Until the user moves, it stays at the top.
    key: Option<Key>,
    pub filter: String,
    /// The first line in view.
    pub top: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Browsing,
    Filtering,
    Help,
    /// The findings in full, scrolled by this many lines.
    Reading(u16),
}

pub struct State {
    pub options: Options,
    /// The latest report that measured anything, and when it came.
    pub shown: Option<(Report, Instant)>,
    pub last_problems: Option<Vec<Problem>>,
    /// Whether looks have failed since `shown`.
    pub is_outage: bool,
    pub has_ended: bool,
    pub is_paused: bool,
    pub total_lags: HashMap<Name, Vec<i64>>,
    pub sort: Sort,
    pub mode: Mode,
    /// The group whose partitions are listed, and the place in the list of groups to go back to.
    pub opened: Option<(Name, Cursor)>,
    pub cursor: Cursor,
    pub page: usize,
}

impl State {
    pub fn new(options: Options) -> Self {
        Self {
            options,
            shown: None,
            last_problems: None,
            is_outage: false,
            has_ended: false,
            is_paused: false,
            total_lags: HashMap::new(),
            sort: Sort::Status,
            mode: Mode::Browsing,
            opened: None,
            cursor: Cursor::default(),
            page: 10,
        }
    }

    /// A pause holds a replay up. Live sampling goes on, so that the window has no hole.
    pub fn wants_reports(&self) -> bool {
        !(self.has_ended || (self.is_paused && self.options.is_replay))
    }

    pub fn receive(&mut self, report: Report) {
        if self.is_paused {
            return;
        }
        self.last_problems = Some(report.problems.clone());
        self.is_outage = self.is_spoilt_by_outage(&report);
        if self.is_outage {
            return;
        }
        let mut before = std::mem::take(&mut self.total_lags);
        for group in &report.groups {
            let mut lags = before.remove(&group.name).unwrap_or_default();
            if group.totals.complete {
                lags.extend(group.totals.total_lag);
            }
            lags.drain(..lags.len().saturating_sub(SPARKS));
            self.total_lags.insert(group.name.clone(), lags);
        }
        self.shown = Some((report, Instant::now()));
    }

    /// An outage can begin in the middle of a look. That look then names its groups, but has none of their lags.
    fn is_spoilt_by_outage(&self, report: &Report) -> bool {
        let has_lag = |report: &Report| report.rows().any(|(_, row)| row.lag().is_some());
        let shows_lag = self.shown.as_ref().is_some_and(|(shown, _)| has_lag(shown));
        let is_blank = if shows_lag { !has_lag(report) } else { report.groups.is_empty() };
        is_blank && report.problems.iter().any(|it| it.group.is_none() || it.fault.kind.is_unavailable())
    }

    /// Gives the groups of the list, and how many abandoned ones it leaves out. A filter searches those too.
    pub fn groups<'a>(&self, report: &'a Report) -> (Vec<&'a GroupReport>, usize) {
        let mut groups = View { sort: self.sort, ..View::default() }.groups(report);
        let folded = if self.cursor.filter.is_empty() { fold_abandoned(&mut groups, report).len() } else { 0 };
        (groups, folded)
    }

    /// Filtered and sorted, with the index of the one that is selected.
    pub fn items(&self) -> (Vec<Item<'_>>, usize) {
        let Some((report, _)) = &self.shown else { return (Vec::new(), 0) };
        let (view, filter) = (View { sort: self.sort, ..View::default() }, self.cursor.filter.to_lowercase());
        let matches = |text: &str| text.to_lowercase().contains(&filter);
        let is_member = |it: &Member| matches(it.label()) || matches(&it.client_id) || matches(&it.host);
        let mut items: Vec<_> = match &self.opened {
            None => self.groups(report).0.into_iter().map(Item::Group).collect(),
            Some((name, _)) => {
                let rows = view.rows_of(report.groups.iter().filter(|group| group.name == *name));
                rows.into_iter().map(|(group, row)| Item::Partition(group, row)).collect()
            }
        };
        items.retain(|item| match item {
            _ if filter.is_empty() => true,
            Item::Group(group) => {
                let causes = group.findings.iter().map(|finding| finding.code.name());
                let mut members = group.membership.iter().flat_map(|it| &it.members);
                matches(&group.name)
                    || members.any(|it| is_member(it))
                    || group
                        .totals
                        .flags
                        .iter()
                        .map(Flag::name)
                        .chain(causes)
                        .chain([group.totals.status.name()])
                        .any(matches)
            }
            Item::Partition(_, row) => {
                matches(&row.place())
                    || row.flags.iter().map(Flag::name).any(matches)
                    || row.owner.as_ref().is_some_and(|it| is_member(it))
            }
        });
        let selected = self.cursor.key.as_ref().and_then(|key| items.iter().position(|item| item.key() == *key));
        (items, selected.unwrap_or(0))
    }

    pub fn step(&mut self, lines: isize) {
        let (items, selected) = self.items();
        let target = selected.saturating_add_signed(lines).min(items.len().saturating_sub(1));
        self.cursor.key = items.get(target).map(|item| item.key());
    }

    pub fn open(&mut self) {
        self.step(0);
        match self.cursor.key.clone() {
            Some((group, None)) => self.opened = Some((group, std::mem::take(&mut self.cursor))),
            Some(_) => self.mode = Mode::Reading(0),
            None => {}
        }
    }

    pub fn back(&mut self) {
        if !self.cursor.filter.is_empty() {
            self.cursor.filter.clear();
        } else if let Some((_, cursor)) = self.opened.take() {
            self.cursor = cursor;
        }
    }

    pub fn next_sort(&mut self) {
        self.sort = match self.sort {
            Sort::Status => Sort::Lag,
            Sort::Lag => Sort::Age,
            Sort::Age => Sort::Name,
            Sort::Name => Sort::Status,
        };
        self.cursor.key = None;
    }
}
