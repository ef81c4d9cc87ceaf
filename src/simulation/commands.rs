//! Runs a story's command as `commands/` does, with simulated time in place of sleep.

use std::path::Path;
use std::sync::Arc;

use regex::RegexSet;

use super::cluster::{Requests, Simulated};
use super::offsets_topic::GROUP;
use super::story::{Choice, Command, Condition, Limit, Story};
use super::world::{TOPICS, World};
use super::{DAY, Millis, SECOND, duration, millis};
use crate::analysis::gate::{Conditions, Counting, FailOn, Waited, Waiting};
use crate::analysis::thresholds::RECENT;
use crate::analysis::{Criteria, Flag, GroupReport, Observations, Report, Window, time};
use crate::config::{Limits, LimitsFile, Scope};
use crate::recording::narrow;
use crate::sampling::{AskedSpan, ExactAges, Questions, choose_idle};

/// How long `wait` is given.
const WINDOW: Millis = 30 * SECOND;
/// The real commands look every second. Fewer looks make room for more cases.
pub const BETWEEN_LOOKS: Millis = 2 * SECOND;
pub const OWN_MAX_LAG: i64 = 1_000_000;

/// What the user gets, in the user's words.
#[derive(Debug, Default)]
pub struct Outcome {
    /// The time of the last look.
    pub at: Millis,
    pub exit_code: Option<u8>,
    pub status: Option<&'static str>,
    pub abandoned_topics: Vec<String>,
    pub is_chosen_as_idle: bool,
    /// The rules that decided, for whoever reads a failure.
    pub rules: Vec<&'static str>,
    pub findings: Vec<&'static str>,
    pub violations: Vec<&'static str>,
    /// The time that a finding gives for the last write to the first topic.
    pub silent_since: Option<Millis>,
    pub time_to_loss: Option<Millis>,
    pub requests: Requests,
    pub could_see_the_clock: bool,
    /// All that was reported of the group. The judge does not look at this.
    pub group: Option<GroupReport>,
}

struct Run<'a> {
    cluster: Simulated<'a>,
    scope: Scope,
    questions: Questions,
    observed: Option<Observations>,
    looked_at: Millis,
}

impl Run<'_> {
    fn next(&mut self, window: Window) -> Report {
        if self.observed.is_some() {
            self.cluster.now = self.cluster.now.max(self.looked_at + BETWEEN_LOOKS);
        }
        self.looked_at = self.cluster.now;
        let mut look = self.cluster.look();
        narrow(&mut look, &self.scope);
        match &mut self.observed {
            Some(observed) => observed.push(look),
            None => self.observed = Some(Observations::new(look, window)),
        }
        let observed = self.observed.as_mut().unwrap();
        self.questions.ask(&mut self.cluster, observed);
        Report::new(observed, &self.questions.criteria)
    }

    fn counting(&self) -> Counting {
        Counting {
            named_groups: self.scope.named.clone(),
            named_topics: self.scope.topics.clone(),
            ..Counting::default()
        }
    }

    fn check(&mut self, condition: Condition) -> Report {
        let (mut limits, mut fail_on) = (Limits::default(), Vec::new());
        match condition {
            Condition::None => {}
            Condition::MaxLag(offsets) => limits.max_lag = Some(offsets),
            Condition::MaxTotalLag(offsets) => limits.max_total_lag = Some(offsets),
            Condition::MaxAge(age) => limits.max_age = Some(duration(age)),
            Condition::MaxDrainTime(time) => limits.max_drain_time = Some(duration(time)),
            Condition::MaxSilence(time) => limits.max_silence = Some(duration(time)),
            Condition::MinMembers => limits.min_members = Some(1),
            Condition::Frozen => fail_on.push(FailOn::Flag(Flag::Frozen)),
            Condition::Stale => fail_on.push(FailOn::Flag(Flag::Stale)),
            Condition::Negative => fail_on.push(FailOn::Flag(Flag::Negative)),
            Condition::Growing => fail_on.push(FailOn::Growing),
        }
        let past = AskedSpan { length: duration(RECENT as Millis * SECOND), until: None, is_chart: false };
        self.questions.asked = fail_on.iter().any(|it| it.needs_every_past()).then_some(past);
        (self.questions.age_limit, self.questions.criteria.max_silence) = (limits.max_age, limits.max_silence);
        let conditions = Conditions::of_check(limits, fail_on, self.counting(), &self.scope);
        let mut report = self.next(Window::None);
        while duration(self.looked_at) < conditions.patience(&report) {
            report = self.next(Window::None);
        }
        conditions.judge(&mut report, &self.scope);
        report
    }

    fn diagnose(&mut self) -> Report {
        (self.questions.asked, self.questions.criteria.is_diagnosis) = (Some(AskedSpan::OF_A_DIAGNOSIS), true);
        let mut report = self.next(Window::None);
        while report.needs_watching() && self.looked_at < WINDOW {
            report = self.next(Window::None);
        }
        report
    }

    fn wait(&mut self, max_lag: i64) -> Report {
        let mut waiting = Waiting::new(max_lag, self.counting(), Vec::new());
        loop {
            let mut report = self.next(Window::Last(duration(WINDOW)));
            if waiting.judge(&mut report, &self.scope, false) != Waited::NotYet || self.looked_at >= WINDOW {
                return report;
            }
        }
    }
}

pub fn run(story: &Story, world: &World) -> Outcome {
    let scope = scope(story);
    let criteria = Criteria {
        abandoned_after: duration(DAY),
        limits: scope.limits.clone(),
        named: scope.named.clone().into(),
        ..Criteria::default()
    };
    let ages = if story.command == Command::Groups { ExactAges::Of(scope.named.clone()) } else { ExactAges::All };
    let questions = Questions { criteria, ages, ..Questions::default() };
    let mut run =
        Run { cluster: Simulated::new(world, story.hindrances), scope, questions, observed: None, looked_at: 0 };
    let could_see_the_clock = run.cluster.shows_its_clock();
    let report = match story.command {
        Command::Groups => run.next(Window::None),
        Command::Diagnose => run.diagnose(),
        Command::Check(condition) => run.check(condition),
        Command::Wait { max_lag } => run.wait(max_lag),
        Command::IdleFor => {
            let look = run.cluster.look();
            let idle = choose_idle(&mut run.cluster, look, duration(DAY), &mut run.scope, &run.questions.criteria);
            return Outcome { is_chosen_as_idle: !idle.is_empty(), could_see_the_clock, ..Outcome::default() };
        }
    };
    let rows = || report.rows().map(|(_, row)| row);
    let exit_code = if report.is_violated() {
        1
    } else if report.is_complete() {
        0
    } else {
        3
    };
    let silence = report.groups.first().and_then(|group| group.input(&TOPICS[0].into()));
    Outcome {
        at: run.looked_at,
        exit_code: report.violations.as_ref().map(|_| exit_code),
        status: report.groups.first().map(|group| group.totals.status.name()),
        abandoned_topics: rows()
            .filter(|row| row.flags.contains(Flag::Abandoned))
            .map(|row| row.topic.to_string())
            .collect(),
        is_chosen_as_idle: false,
        rules: rows().map(|row| row.rule().map_or("-", |rule| rule.name())).collect(),
        findings: report.groups.iter().flat_map(|group| &group.findings).map(|it| it.code.name()).collect(),
        violations: report.violations.iter().flatten().map(|it| it.condition).collect(),
        silent_since: silence
            .filter(|it| it.stopped_traffic().is_some())
            .and_then(|it| it.silent_since(time::of(report.taken_at)))
            .map(|at| millis(time::timestamp(at))),
        time_to_loss: report
            .groups
            .first()
            .and_then(GroupReport::seconds_to_loss)
            .map(|seconds| (seconds * 1000.0) as Millis),
        requests: run.cluster.requests,
        could_see_the_clock,
        group: report.groups.first().cloned(),
    }
}

fn scope(story: &Story) -> Scope {
    let limits = story.limit.map(|limit| {
        let (group, line) = match limit {
            Limit::MaxLag => (GROUP, format!("max-lag = {OWN_MAX_LAG}")),
            Limit::MaxAge(age) => (GROUP, format!("max-age = '{age}ms'")),
            Limit::MinMembers => (GROUP, "min-members = 1".to_owned()),
            Limit::MinMembersOfAMissingGroup => ("removed", "min-members = 1".to_owned()),
        };
        Arc::new(
            LimitsFile::parse(&format!("[[groups]]\nmatch = '{group}'\n{line}"), Path::new("limits.toml")).unwrap(),
        )
    });
    let scope = Scope {
        limits: limits.unwrap_or_default(),
        keeps_other_topics: true,
        is_gate: matches!(story.command, Command::Check(_) | Command::Wait { .. }),
        ..Scope::default()
    };
    let patterns = |texts: &[&str]| RegexSet::new(texts).unwrap();
    match story.choice {
        Choice::Named => Scope { named: [GROUP.into()].into(), ..scope },
        Choice::AllGroups => Scope { all_groups: true, ..scope },
        Choice::Pattern => Scope { group_patterns: patterns(&["serv"]), ..scope },
        Choice::PatternAndTypo => Scope { group_patterns: patterns(&["serv", "sevr"]), ..scope },
        Choice::SecondTopicOnly => Scope { all_groups: true, topics: [TOPICS[1].into()].into(), ..scope },
    }
}
