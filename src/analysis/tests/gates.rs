//! Each condition passes, fails, or cannot tell.

use std::time::Duration;

use super::scene::*;
use super::table::{committing, stuck};
use crate::analysis::Flag;
use crate::analysis::gate::{Conditions, Counting, FailOn};
use crate::config::{Limits, Scope};

#[derive(Debug, PartialEq)]
enum Verdict {
    Pass,
    Fail,
    Unknown,
}
use Verdict::*;

#[track_caller]
fn check<const N: usize>(conditions: Conditions, cases: [(Scene, Verdict); N]) {
    for (index, (scene, expected)) in cases.into_iter().enumerate() {
        let mut report = scene.report();
        conditions.judge(&mut report, &Scope { named: ["g".into()].into(), ..Scope::default() });
        let verdict = if report.is_violated() {
            Fail
        } else if report.is_complete() {
            Pass
        } else {
            Unknown
        };
        assert_eq!(verdict, expected, "case {index}: {:?} {:?}", report.violations, report.problems);
    }
}

fn within(limits: Limits) -> Conditions {
    Conditions { limits, ..Conditions::default() }
}

fn look<const N: usize>(parts: [Part; N]) -> Scene {
    scene(0, parts)
}

fn lost() -> Part {
    still(5, 5).measured(|_| false)
}

#[test]
fn lag_limits_are_held_against_the_backlog() {
    let max_lag = within(Limits { max_lag: Some(5), ..Limits::default() });
    check(
        max_lag.clone(),
        [
            (look([still(5, 10), still(5, 10)]), Pass),
            (look([still(4, 10)]), Fail),
            (look([still(0, 10).markers(0..10)]), Pass),
            (look([still(11, 10)]), Fail),
            (look([still(5, 10).starting(|_| 10)]), Fail),
            (look([still(0, 6).uncommitted()]), Fail),
            (look([still(5, 10), lost()]), Unknown),
            (look([still(4, 10), lost()]), Fail),
            (look([]), Unknown),
        ],
    );
    check(
        Conditions { counting: Counting { ignore_uncommitted: true, ..Counting::default() }, ..max_lag },
        [(look([still(0, 6).uncommitted(), still(5, 5)]), Pass), (look([still(0, 6).uncommitted()]), Unknown)],
    );
    check(
        within(Limits { max_total_lag: Some(10), ..Limits::default() }),
        [
            (look([still(5, 10), still(5, 10)]), Pass),
            (look([still(5, 10), still(4, 10)]), Fail),
            (look([still(5, 10), still(11, 10)]), Fail),
            (look([still(5, 10), lost()]), Unknown),
        ],
    );
}

#[test]
fn only_what_was_written_at_the_start_counts_until_current() {
    check(
        Conditions {
            counting: Counting { until: [(("t".into(), 0), 11)].into(), ..Counting::default() },
            ..within(Limits { max_lag: Some(0), ..Limits::default() })
        },
        [
            (look([still(11, 50)]), Pass),
            (look([still(10, 50)]), Fail),
            (look([still(10, 50).markers(10..11)]), Pass),
            (look([still(60, 50)]), Fail),
        ],
    );
}

#[test]
fn age_needs_a_read() {
    check(
        within(Limits { max_age: Some(Duration::from_secs(20)), ..Limits::default() }),
        [
            (look([still(5, 10).aged(20.0)]), Pass),
            (look([still(5, 10).aged(20.1)]), Fail),
            (look([still(5, 10).unreadable()]), Unknown),
            (look([still(10, 10).unreadable()]), Pass),
            (look([still(5, 10).aged(None)]), Unknown),
            (look([still(5, 10).uncommitted()]), Unknown),
            (look([still(0, 0).uncommitted()]), Pass),
        ],
    );
}

#[test]
fn drain_time_needs_a_trend() {
    let paced = |written: i64, consumed: i64| part(move |t| consumed * t, move |t| 1000 + written * t);
    check(
        within(Limits { max_drain_time: Some(Duration::from_secs(70)), ..Limits::default() }),
        [
            (scene(30, [paced(10, 20)]), Pass),
            (scene(29, [paced(10, 20)]), Fail),
            (scene(30, [paced(10, 5)]), Fail),
            (scene(30, [still(5, 10)]), Fail),
            (scene(30, [paced(10, 10)]), Pass),
            (scene(30, [paced(10, 10).aged(301.0)]), Fail),
            (scene(30, [paced(10, 10).unreadable()]), Unknown),
            (scene(30, [part(|_| 5, |t| 5 + t / 21)]), Pass),
            (scene(30, [part(|_| 5, |t| 5 + t / 14)]), Unknown),
        ],
    );
}

fn default_gate() -> Conditions {
    Conditions { fail_on: vec![FailOn::Critical], is_check: true, ..Conditions::default() }
}

#[test]
fn check_holds_a_group_to_its_own_limits() {
    let stopped = || after(400, [committing(5, 100).owned(|t| (t <= 100).then_some("a"))]);
    let files = || part(|t| (7 * t + 90) / 100 * 100, |t| 7 * t + 90);
    let buffering = || after(900, [part(|_| 0, |t| t.min(20)), files()]);
    check(
        default_gate(),
        [
            (stopped(), Fail),
            (stopped().limited("max-age = '6m'"), Pass),
            (stopped().limited("max-age = '4m'"), Fail),
            // A limit on the lag does not say that the group may stop.
            (stopped().limited("max-lag = 1000000"), Fail),
            (buffering(), Unknown),
            (buffering().limited("max-age = '1h'"), Pass),
            (buffering().limited("max-lag = 100"), Unknown),
            (buffering().limited("min-members = 1"), Unknown),
            (look([still(5, 10).aged(1.0)]).limited("max-lag = 4"), Fail),
            (look([still(5, 10).aged(None)]).limited("max-age = '1h'"), Unknown),
        ],
    );
    let report = look([still(5, 10).aged(1.0)]).limited("max-lag = 4").report();
    assert_eq!(Vec::from_iter(default_gate().assess(&report).violations.iter().map(|it| it.condition)), ["max-lag"]);
}

#[test]
fn what_is_abandoned_fails_only_a_gate_that_names_it() {
    let dead = || after(400, [committing(5, 100).unowned()]).abandoned_after(200);
    let left = || dead().with_idle(1);
    let strict = Conditions { limits: Limits { max_lag: Some(0), ..Limits::default() }, ..default_gate() };
    // A gate that has judged no partition does not pass.
    check(strict.clone(), [(dead(), Unknown), (left(), Unknown)]);
    for scene in [dead(), left()] {
        let mut report = scene.report();
        report.add_groups_of(look([still(5, 5)]).called("h").report());
        strict.judge(&mut report, &Scope::default());
        assert!(report.is_complete() && !report.is_violated());
    }
    let (named_groups, named_topics) = (["g".into()].into(), ["t".into()].into());
    let naming = |counting| Conditions { counting, ..default_gate() };
    check(naming(Counting { named_groups, ..Counting::default() }), [(dead(), Fail), (left(), Unknown)]);
    check(naming(Counting { named_topics, ..Counting::default() }), [(dead(), Unknown), (left(), Fail)]);
    check(
        Conditions { fail_on: vec![FailOn::Flag(Flag::Abandoned)], ..default_gate() },
        [(dead(), Fail), (left(), Fail)],
    );
}

#[test]
fn members_are_counted() {
    check(
        within(Limits { min_members: Some(1), ..Limits::default() }),
        [(look([still(5, 5)]), Pass), (look([still(5, 5).unowned()]), Fail)],
    );
}

#[test]
fn an_absent_flag_passes_only_if_it_could_have_been_seen() {
    let on = |fail_on| Conditions { fail_on: vec![fail_on], ..Conditions::default() };
    check(
        on(FailOn::Flag(Flag::Frozen)),
        [(scene(5, [still(5, 10)]), Fail), (scene(5, [keeping_up()]), Pass), (look([still(5, 10)]), Unknown)],
    );
    check(on(FailOn::Flag(Flag::Stale)), [(look([still(5, 10)]), Pass), (look([still(5, 10).unreadable()]), Unknown)]);
    check(on(FailOn::Flag(Flag::MarkersOnly)), [(look([still(5, 10).markers(5..10)]), Fail)]);
    check(
        on(FailOn::Flag(Flag::RetentionRisk)),
        [(scene(5, [still(5, 10)]), Pass), (scene(5, [still(5, 10).unreadable()]), Unknown)],
    );
    let held = || still(10, 16).markers(10..11).open_from(11);
    check(on(FailOn::Flag(Flag::OpenTransaction)), [(look([held()]), Fail), (look([held().unreadable()]), Unknown)]);
    let one_step = |retention| scene(5, [part(|t| t / 3, |t| 9 + t)]).retaining(retention, None, "delete");
    check(on(FailOn::Flag(Flag::RetentionRisk)), [(one_step(604_800), Pass), (one_step(80), Unknown)]);
    check(
        on(FailOn::Flag(Flag::RetentionRisk)),
        [
            (scene(5, [still(5, 10).starting(|_| 8)]), Unknown),
            (scene(5, [still(5, 10).starting(|_| 10)]), Unknown),
            (scene(5, [still(0, 10).uncommitted()]), Unknown),
            (scene(5, [still(0, 0).uncommitted()]), Pass),
            (scene(5, [still(9, 10).starting(|_| 10)]), Pass),
        ],
    );
    check(on(FailOn::Growing), [(scene(5, [part(|_| 5, |t| 9 + t)]), Fail), (scene(5, [keeping_up()]), Pass)]);
    check(
        on(FailOn::Critical),
        [
            (scene(5, [still(5, 10).aged(14.0)]), Pass),
            // The wait is short enough for a slow commit, but none was seen.
            (scene(5, [still(5, 10)]), Unknown),
            (scene(5, [part(|t| 5 + t / 4, |_| 10)]), Pass),
            (scene(30, [stuck(), keeping_up()]), Unknown),
            (after(90, [stuck(), keeping_up()]), Fail),
            // The wait may be a sink's buffer.
            (after(900, [still(5, 10), keeping_up()]), Unknown),
            (after(120, [still(0, 17_000).uncommitted().aged(21_600.0)]), Unknown),
            (scene(5, [still(5, 10).unreadable()]), Unknown),
            (look([still(11, 10)]), Fail),
            // Old records wait, on what may be a replay between two commits.
            (scene(5, [still(5, 900).aged(3600.0)]), Unknown),
            (after(5, [still(5, 900), part(|t| 50 * t, |_| 900)]), Pass),
            (scene(5, [still(5, 900), part(|t| 50 * t, |_| 900)]), Unknown),
            (scene(5, [still(5, 900), part(|t| 50 * t, |_| 900)].map(Part::unreadable)), Unknown),
        ],
    );
}
