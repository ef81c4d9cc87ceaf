//! Holds every command against real applications. `tests/fixtures/scores.txt` has the result for each.

use std::collections::BTreeSet;
use std::time::Duration;

use super::recorded::{APPLICATIONS, Application, FIXTURES, Truth, each, unnamed};
use super::replayed::Access;
use super::table::text;
use crate::analysis::diagnose::{Action, Reset, Step};
use crate::analysis::gate::{Conditions, FailOn};
use crate::analysis::{GroupReport, Report, Status};
use crate::sampling::Questions;

/// Commands are compared at each look of `serve`. Single looks come at this step, which is in time with no application.
const SERVE: usize = 15;
pub const STEP: usize = 7;
/// Without the past, a command may watch for this long, so it is run less often.
const WATCH: usize = 30;
const STEP_WITHOUT_PAST: usize = 19;

/// How many runs were right, and how many there were.
#[derive(Default, Clone, Copy)]
struct Share(usize, usize);

impl Share {
    fn count(&mut self, is_right: bool) {
        *self = Self(self.0 + usize::from(is_right), self.1 + 1);
    }

    fn percent(self) -> f64 {
        100.0 * self.0 as f64 / self.1 as f64
    }
}

#[derive(Default)]
struct Score {
    /// The first two count runs of `diagnose`: at a fault from two minutes on, and at a healthy group from its third commit.
    with_past: Share,
    without_past: Share,
    /// The same for the looks of `serve`, with the past.
    served: Share,
    agreed: Share,
    wrongs: Vec<String>,
    misses: BTreeSet<String>,
}

#[derive(Debug, PartialEq)]
pub enum Gate {
    Passes,
    Fails,
    CannotTell,
}

pub fn gate(conditions: &Conditions, report: &Report) -> Gate {
    match conditions.assess(report) {
        it if !it.violations.is_empty() => Gate::Fails,
        it if it.unknown.is_empty() => Gate::Passes,
        _ => Gate::CannotTell,
    }
}

pub fn check(report: &Report) -> Gate {
    gate(&plain_check(), report)
}

fn plain_check() -> Conditions {
    Conditions { fail_on: vec![FailOn::Critical], ..Conditions::default() }
}

pub fn status(report: &Report) -> Status {
    report.groups[0].totals.status
}

impl Score {
    fn of(application: &Application) -> Self {
        let (mut score, last) = (Self::default(), application.seconds());
        let is_thorough = std::env::var_os("EVERY_SECOND").is_some();
        for second in (0..=last).step_by(if is_thorough { 1 } else { STEP }) {
            let report = application.diagnose(second);
            score.hold(application, second, "diagnose", &report, true);
            score.grade(application, second, &report.groups[0], Access::Whole);
            for access in [Access::Busy, Access::Denied] {
                let with_less = application.once(second, Questions::default(), access);
                score.hold(application, second, &format!("{access:?} diagnose"), &with_less, access == Access::Busy);
            }
        }

        for second in (0..=last - WATCH).step_by(if is_thorough { 1 } else { STEP_WITHOUT_PAST }) {
            let patience =
                |report: &Report| Duration::from_secs(if report.needs_watching() { WATCH as u64 } else { 0 });
            let report = application.watch(second, Access::Denied, patience);
            score.hold(application, second, "watching diagnose", &report, false);
            score.grade(application, second, &report.groups[0], Access::Denied);
            let report = application.watch(second, Access::Denied, |report| plain_check().patience(report));
            score.hold(application, second, "watching check", &report, false);
            let groups = application.once(second, unnamed(), Access::Denied);
            score.hold(application, second, "groups without a past", &groups, false);
        }

        let moments = || (0..=last).step_by(SERVE);
        let running = [
            ("watch", application.follow((0..=last).step_by(if is_thorough { 1 } else { 3 }), Access::Whole)),
            ("serve", application.follow(moments(), Access::Whole)),
            ("restarted serve", application.runs(moments(), Access::Whole)),
            ("serve without a past", application.follow(moments(), Access::Denied)),
        ];
        for (index, (command, reports)) in running.iter().enumerate() {
            reports.iter().for_each(|(second, report)| score.hold(application, *second, command, report, index < 3));
        }
        for second in moments() {
            let groups = application.once(second, unnamed(), Access::Whole);
            score.hold(application, second, "groups", &groups, true);
            score.grade_served(application, second, &running[1].1[&second].groups[0]);
            let once = [status(&groups), status(&application.diagnose(second))];
            let statuses: Vec<_> =
                once.into_iter().chain(running[..3].iter().map(|(_, it)| status(&it[&second]))).collect();
            let is_agreed = statuses.iter().all(|it| *it == statuses[0]);
            score.agreed.count(is_agreed);
            if !is_agreed {
                score.misses.insert(format!(
                    "second {second}: groups, diagnose, watch, serve and its restart say {statuses:?}"
                ));
            }
        }
        score
    }

    /// Notes what must never happen. `has_past` says that the offsets topic could be read.
    fn hold(
        &mut self,
        Application { truth, .. }: &Application,
        second: usize,
        command: &str,
        report: &Report,
        has_past: bool,
    ) {
        let (group, seconds_in) = (&report.groups[0], second.saturating_sub(truth.begins()));
        let cause = group.findings.first().map(|it| (it.code.name(), it.rule));
        let mut wrong = |what: &str| self.wrongs.push(format!("{command} at second {second}: {what} {cause:?}"));
        if status(report) == Status::Critical
            && !truth.may_stall
            && (!truth.is_outage()
                || truth.begins.is_some_and(|it| second + if command.starts_with("watching") { WATCH } else { 0 } < it))
        {
            wrong("critical");
        }
        if truth.is_outage()
            && seconds_in >= 120
            && (status(report) == Status::Ok
                || ((command.ends_with("diagnose") || command.ends_with("check")) && check(report) == Gate::Passes))
        {
            wrong("passes after two minutes");
        }
        if truth.is_outage()
            && has_past
            && seconds_in >= 240
            && (status(report) != Status::Critical || check(report) != Gate::Fails)
        {
            wrong("not critical after four minutes");
        }

        for finding in &group.findings {
            let advice = text(finding);
            if truth.is_outage() && seconds_in >= 120 && advice.contains("Scale the group") {
                wrong("advice to scale a stuck group");
            }
            if !truth.is_outage() && advice.contains("restart it") {
                wrong("advice to restart a member that works");
            }
            for step in &finding.next_steps {
                let Step::Run(Action::PlanReset(partitions, reset)) = step else { continue };
                // The skip is offered only on the condition that the consumer's log names that very record.
                let is_sound = truth.culprit.is_some_and(|(partition, _)| partition != partitions[0].1);
                if !truth.is_outage() || (matches!(reset, Reset::SkipRecord(_)) && is_sound) {
                    wrong(&format!("{reset:?} on partition {}", partitions[0].1));
                }
            }
        }
    }

    fn grade(&mut self, application: &Application, second: usize, group: &GroupReport, access: Access) {
        let Some(is_right) = self.is_right(application, second, group, &format!("{access:?}")) else { return };
        if access == Access::Whole { &mut self.with_past } else { &mut self.without_past }.count(is_right);
    }

    fn grade_served(&mut self, application: &Application, second: usize, group: &GroupReport) {
        let is_right = self.is_right(application, second, group, "Served");
        is_right.into_iter().for_each(|is_right| self.served.count(is_right));
    }

    /// `None` while it is too early to tell.
    fn is_right(&mut self, application: &Application, second: usize, group: &GroupReport, how: &str) -> Option<bool> {
        let Application { name, truth, pasts, samples, .. } = application;
        let cause = group.findings.first().map_or("nothing", |finding| finding.code.name());
        let changes = pasts.of(name).unwrap().commits.values().flat_map(|history| &history.changes);
        let since_start =
            changes.map(|(at, _)| *at).filter(|at| (samples[0].0.taken_at..samples[second].0.taken_at).contains(at));
        let commits = since_start.map(|at| at.as_second()).collect::<BTreeSet<_>>().len();
        let is_right = match &truth.fault {
            Some(fault) if second >= truth.begins() + 120 => cause == fault || truth.also.iter().any(|it| it == cause),
            None if commits >= 3 => group.totals.status == Status::Ok,
            _ => return None,
        };
        if !is_right {
            self.misses
                .insert(format!("{how} at second {second}: {cause} {:?}", group.findings.first().map(|it| it.rule)));
        }
        Some(is_right)
    }
}

/// To see each miss, add `--nocapture`. To accept new scores, set `UPDATE_SCORES=1`. With `EVERY_SECOND=1` it looks
/// at every second, which gives other counts.
#[test]
fn every_command_judges_every_application_rightly() {
    let scores: Vec<_> = APPLICATIONS.iter().zip(each(&APPLICATIONS, Score::of)).collect();
    let line = |name: &str, shares: [Share; 4]| {
        format!(
            "{name:30}{}\n",
            String::from_iter(shares.map(|Share(right, all)| format!("{:>20}", format!("{right} of {all}"))))
        )
    };
    let mut table = format!(
        "{:30}{:>20}{:>20}{:>20}{:>20}\n",
        "Application", "Right with the past", "Right without", "Right in serve", "Commands agree"
    );
    for (Application { name, .. }, score) in &scores {
        table += &line(name, [score.with_past, score.without_past, score.served, score.agreed]);
        score.wrongs.iter().take(4).for_each(|wrong| println!("{name}: ONE OF {} WRONG: {wrong}", score.wrongs.len()));
        score.misses.iter().for_each(|miss| println!("{name}: {miss}"));
    }
    let mut sum = |label: &str, chosen: fn(&Truth) -> bool| {
        let scores = Vec::from_iter(scores.iter().filter(|(it, _)| chosen(&it.truth)).map(|(_, score)| score));
        let total = |of: fn(&Score) -> Share| {
            scores.iter().map(|it| of(it)).fold(Share(0, 0), |a, b| Share(a.0 + b.0, a.1 + b.1))
        };
        let shares =
            [total(|it| it.with_past), total(|it| it.without_past), total(|it| it.served), total(|it| it.agreed)];
        table += &line(&format!("All {} {label}", scores.len()), shares);
        shares.map(Share::percent)
    };
    let outages = sum("outages", Truth::is_outage);
    let other_faults = sum("other faults", |it| it.fault.is_some() && !it.is_outage());
    let healthy = sum("healthy", |it| it.fault.is_none());
    println!("{}", &table[table.find("All ").unwrap()..]);

    assert!(scores.iter().all(|(_, score)| score.wrongs.is_empty()));
    assert!(
        outages[0] >= 99.0 && outages[1] >= 85.0 && other_faults[0] >= 99.0 && healthy[0] > 98.0 && healthy[2] > 98.0
    );
    let path = format!("{FIXTURES}/scores.txt");
    if std::env::var_os("UPDATE_SCORES").is_some() {
        std::fs::write(&path, &table).unwrap();
    }
    assert_eq!(table, std::fs::read_to_string(path).unwrap());
}
