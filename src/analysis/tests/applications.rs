//! Holds every rule against real applications. See the scores with:
//! `cargo test --lib applications -- --nocapture`

use std::collections::BTreeMap;
use std::time::Duration;

use super::recorded::{APPLICATIONS, Application, application, each};
use super::table::has_words;
use crate::analysis::diagnose::{Action, Code, Finding, Reset, Severity, Step};
use crate::analysis::gate::{Conditions, FailOn};
use crate::analysis::{Flag, GroupReport, Report, Status};

/// A window starts every so many seconds, which is no multiple of any application's rhythm.
/// With `EVERY_WINDOW=1`, one starts every second.
const STEP: usize = 7;
const LENGTHS: [usize; 13] = [0, 1, 2, 3, 5, 8, 12, 20, 30, 45, 60, 90, 120];

#[derive(Default)]
struct Score {
    /// Windows of any length, and reports of `watch`, `serve` and runs with a state file.
    reports: usize,
    wrongs: Vec<String>,
    /// What came first in the windows that hold three commits.
    verdicts: BTreeMap<&'static str, usize>,
    right: usize,
}

impl Score {
    fn of(application: &Application) -> Self {
        let (mut score, fitting) = (Self::default(), application.truth.window.unwrap_or(30));
        let mut lengths = [&LENGTHS[..], &[fitting]].concat();
        lengths.sort();
        lengths.dedup();
        let step = if std::env::var_os("EVERY_WINDOW").is_some() { 1 } else { STEP };
        for start in (0..application.seconds()).step_by(step) {
            for (length, report) in application.windows(start, &lengths) {
                score.check(application, &report.groups[0], &format!("{length}s from second {start}"));
                if length == fitting {
                    score.grade(application, &report.groups[0]);
                }
            }
        }
        let (watch, serve) = (application.follow(1, 30), application.follow(15, 300));
        for (command, reports) in [("watch", watch), ("serve", serve), ("cron", application.runs(50))] {
            for report in reports {
                score.check(application, &report.groups[0], &format!("{command} at {}", report.taken_at));
            }
        }
        score
    }

    /// Notes what must not happen at any window.
    fn check(&mut self, Application { truth, .. }: &Application, group: &GroupReport, when: &str) {
        self.reports += 1;
        if truth.fault.is_none() && group.totals.status == Status::Critical {
            self.wrongs.push(format!("{when}: critical {:?}", group.findings.first().map(|it| it.code)));
        }
        for (finding, partition, reset) in group.findings.iter().flat_map(resets) {
            let commit = group.rows.iter().find(|row| row.partition == partition).and_then(|row| row.committed());
            // From outside, a partition that is paused looks like a poison pill. The advice names the pause first.
            let is_paused = truth.culprit.is_none() && truth.fault.as_deref() == Some(finding.code.name());
            if reset != Reset::SkipRecord || !(truth.culprit == commit.map(|it| (partition, it)) || is_paused) {
                self.wrongs.push(format!("{when}: {reset:?} on partition {partition}, for {:?}", finding.code));
            }
        }
    }

    fn grade(&mut self, Application { truth, .. }: &Application, group: &GroupReport) {
        let first = group.findings.first();
        let name = first.map_or("nothing", |finding| finding.code.name());
        *self.verdicts.entry(name).or_default() += 1;
        self.right += usize::from(match (&truth.fault, &truth.shows) {
            (Some(fault), _) => name == fault,
            (None, Some(shows)) => name == shows,
            (None, None) => first.is_none_or(|it| it.severity == Severity::Info && it.code != Code::Undecided),
        });
    }

    fn share(&self) -> f64 {
        self.right as f64 / self.verdicts.values().sum::<usize>() as f64
    }
}

fn resets(finding: &Finding) -> impl Iterator<Item = (&Finding, i32, Reset)> {
    finding.next_steps.iter().filter_map(move |step| match step {
        Step::Run(Action::PlanReset(partitions, reset)) => Some((finding, partitions[0].1, *reset)),
        _ => None,
    })
}

#[test]
fn no_healthy_group_is_critical_no_sound_record_is_skipped_and_causes_are_right() {
    let scores: Vec<_> = APPLICATIONS.iter().zip(each(&APPLICATIONS, Score::of)).collect();
    for (Application { name, .. }, score) in &scores {
        println!("{name:28} {:3.0}% {:?}", 100.0 * score.share(), score.verdicts);
        score.wrongs.iter().take(3).for_each(|wrong| println!("    one of {} wrong: {wrong}", score.wrongs.len()));
    }
    for (set, held_out) in [("first", false), ("held out", true)] {
        let set_scores: Vec<_> =
            scores.iter().filter(|(it, _)| it.truth.held_out == held_out).map(|(_, it)| it).collect();
        let share = set_scores.iter().map(|it| it.share()).sum::<f64>() / set_scores.len() as f64;
        let (reports, wrongs) = set_scores.iter().fold((0, 0), |sum, it| (sum.0 + it.reports, sum.1 + it.wrongs.len()));
        println!(
            "{set}: {} applications, {:.1}% right, {wrongs} false alarms and wrong resets in {reports} reports",
            set_scores.len(),
            100.0 * share
        );
    }
    assert!(scores.iter().all(|(_, score)| score.wrongs.is_empty()));
    assert!(scores.iter().map(|(_, it)| it.share()).sum::<f64>() >= 0.9 * scores.len() as f64);
}

#[test]
fn each_incident_is_told_in_the_words_that_help() {
    let cases: [(&str, &[&str]); 10] = [
        ("replay", &["replay-0 handles", "take turns", "gone in about"]),
        ("file-sink", &["buffering sink", "!--skip-record"]),
        ("connect-file-sink", &["Kafka Connect sink", "!--skip-record"]),
        ("deserializer-crash", &["on deserializer-crash/1: offset 30"]),
        ("handler-crash", &["on handler-crash/4: offset 50"]),
        ("slow-member", &["The member slow-member-1", "slow-member-0 handles", "!gone in"]),
        ("long-poll", &["max.poll.interval.ms"]),
        ("range-assignor", &["3 of the 4 members are idle", "partition.assignment.strategy", "!Add partitions"]),
        ("five-on-two", &["3 of the 5 members are idle"]),
        ("damaged-gzip", &["offsets 10 to 19", "from offset 20"]),
    ];
    for (name, words) in cases {
        has_words(&application(name).window(150, 65).groups[0].findings[0], words);
    }
}

fn is_violated(conditions: &Conditions, report: &Report) -> bool {
    let (violations, unknown) = conditions.assess(report);
    assert!(unknown.is_empty() || !violations.is_empty(), "{unknown:?}");
    !violations.is_empty()
}

#[test]
fn check_fails_on_a_crash_loop_and_passes_what_is_healthy() {
    let check = Conditions { fail_on: vec![FailOn::Critical], ..Conditions::default() };
    for start in (90..200).step_by(STEP) {
        for name in
            ["deserializer-crash", "handler-crash", "dies-without-leaving", "poll-limit", "blocked-static-member"]
        {
            assert!(is_violated(&check, &application(name).window(start, 30)), "{name} from second {start}");
        }
        for name in ["replay", "minute-commits", "minute-job", "file-sink", "streams"] {
            assert!(!is_violated(&check, &application(name).window(start, 30)), "{name} from second {start}");
        }
    }
}

#[test]
fn a_replay_is_not_frozen_and_its_time_to_drain_is_true() {
    let (max_drain_time, fail_on) = (Some(Duration::from_mins(30)), vec![FailOn::Flag(Flag::Frozen)]);
    let conditions = Conditions { max_drain_time, fail_on, ..Conditions::default() };
    for report in application("replay").follow(1, 30).iter().skip(30) {
        assert!(!is_violated(&conditions, report));
        // At 8 ms a record, it handles a little under 125 a second.
        let (group, expected) = (&report.groups[0], report.groups[0].totals.backlog.unwrap() as f64 / 123.0);
        assert!((0.85..1.15).contains(&(group.drain_seconds().unwrap() / expected)), "{:?}", group.drain_seconds());
    }
}

#[test]
fn watch_is_quiet_once_it_has_learnt_a_slow_rhythm() {
    for name in ["minute-commits", "minute-job", "checkpoints", "streams"] {
        for report in application(name).follow(1, 30).iter().skip(125) {
            let group = &report.groups[0];
            assert!(group.totals.status == Status::Ok && group.findings.is_empty(), "{name} at {}", report.taken_at);
        }
    }
}

#[test]
fn no_group_is_draining_while_its_lag_rises() {
    for name in ["slow-member", "five-on-two", "range-assignor", "hot-partition", "three-topics", "librdkafka-slow"] {
        for start in (0..160).step_by(3) {
            for (length, report) in application(name).windows(start, &[30, 45, 65]) {
                let group = &report.groups[0];
                let is_draining = group.findings.iter().any(|it| it.code == Code::Draining);
                assert!(!is_draining && group.drain_seconds().is_none(), "{name}, {length}s from second {start}");
            }
        }
    }
}

#[test]
fn a_state_file_learns_a_rhythm_that_is_longer_than_its_samples() {
    for name in ["minute-commits", "minute-job"] {
        let reports = application(name).runs(7);
        let statuses = |reports: &[Report]| reports.iter().map(|it| it.groups[0].totals.status).max();
        assert_eq!((statuses(&reports[..8]), statuses(&reports[18..])), (Some(Status::Warning), Some(Status::Ok)));
    }
}

#[test]
fn a_state_file_counts_turns_beyond_its_samples() {
    assert_eq!(application("paused-while-behind").runs(7).last().unwrap().groups[0].totals.status, Status::Critical);
}

#[test]
fn all_commands_come_to_the_same_status() {
    let status = |reports: Vec<Report>| reports.last().unwrap().groups[0].totals.status.name();
    let statuses = each(&APPLICATIONS, |it| {
        let diagnose = vec![it.window(0, it.seconds())];
        [diagnose, it.follow(1, 30), it.follow(15, 300), it.runs(25)].map(status)
    });
    let differing = APPLICATIONS.iter().zip(statuses).filter(|(_, all)| all.iter().any(|it| *it != all[0]));
    // Samples far apart see no member of the first. The second commits too unevenly for every 30s to show its growth.
    // The turns beside the third are too short for runs that are 25s apart.
    let known = ["crash-after-one-poll", "three-topics", "paused-while-behind"];
    let differing: Vec<_> =
        differing.map(|(it, all)| (&*it.name, all)).filter(|(name, _)| !known.contains(name)).collect();
    assert_eq!(differing, []);
}
