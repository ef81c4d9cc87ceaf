//! A group or a topic is excused only on evidence.

use super::scene::*;
use super::table::*;
use crate::analysis::{Criteria, History, Idleness, Window};

#[track_caller]
fn statuses<const N: usize>(cases: [(Scene, &str); N]) {
    let (found, expected): (Vec<_>, Vec<_>) =
        cases.into_iter().map(|(scene, it)| (scene.group().totals.status.name(), it)).unzip();
    assert_eq!(found, expected);
}

/// It commits until second 100, and its member leaves at this second.
fn stopped(left_at: i64) -> Part {
    committing(5, 100).owned(move |t| (t <= left_at).then_some("a"))
}

#[test]
fn a_group_has_had_neither_a_member_nor_a_commit() {
    let at = |second, part| after(second, [part]).abandoned_after(600);
    statuses([
        (at(690, stopped(100)), "critical"),
        (at(710, stopped(100)), "abandoned"),
        (at(710, stopped(100)).unnamed(), "abandoned"),
        // Its member was stuck for long, and has only just been stopped.
        (at(900, stopped(800)), "critical"),
        (at(900, stopped(i64::MAX)), "critical"),
        (at(900, restarting_without_commits()), "critical"),
        // Something without membership repeats its commit.
        (at(900, stopped(100).repeating()), "critical"),
        // Its records are older than the limit, but it committed lately.
        (at(400, stopped(100).aged(9000.0)), "critical"),
    ]);
    check([(at(710, stopped(100)), "info abandoned")]);
    says(at(710, stopped(100)), &["its last commit came 10m10s ago", "laglens delete-group g"]);
}

fn restarting_without_commits() -> Part {
    committing(5, 100).owned(|t| (t <= 100 || t % 40 == 10).then_some("a"))
}

#[test]
fn without_a_past_the_oldest_record_must_be_that_old() {
    let look = |age: f64| scene(0, [stuck().unowned().aged(age)]);
    statuses([
        (look(86_000.0), "warning"),
        (look(87_000.0), "abandoned"),
        (look(87_000.0).unnamed(), "abandoned"),
        (scene(0, [stuck().aged(87_000.0)]), "warning"),
        // It is seen to work through those old records.
        (scene(5, [part(|t| 10 * t, |_| 9000).unowned().aged(87_000.0)]), "warning"),
    ]);
    says(look(87_000.0), &["The time of the last commit is unknown"]);
}

#[test]
fn a_commit_outside_the_log_is_no_fault_of_an_abandoned_group() {
    let expired = || still(5, 100).starting(|t| if t < 50 { 0 } else { 100 }).unowned();
    statuses([
        (after(700, [expired()]).abandoned_after(600).unnamed(), "abandoned"),
        (after(500, [expired()]).abandoned_after(600).unnamed(), "critical"),
        (scene(0, [still(5, 100).starting(|_| 100).unowned()]), "critical"),
        (after(700, [still(500, 100).unowned()]).abandoned_after(600).unnamed(), "abandoned"),
    ]);
}

#[test]
fn a_job_is_critical_before_it_is_abandoned() {
    let job = || part(|t| t.min(900) / 300 * 300, |t| t + 1).unowned();
    let declared = |second| after(second, [stopped(100)]).abandoned_after(200).limited("max-age = '10m'");
    statuses([
        (after(1190, [job()]).abandoned_after(200), "ok"),
        (after(1900, [job()]).abandoned_after(200), "critical"),
        (after(2100, [job()]).abandoned_after(200), "abandoned"),
        (declared(690), "ok"),
        (declared(710), "critical"),
        (declared(910), "abandoned"),
    ]);
}

#[test]
fn a_group_that_must_have_members_is_never_abandoned() {
    let declared = |lines| after(900, [stopped(100)]).abandoned_after(600).limited(lines);
    statuses([(declared("min-members = 1"), "critical"), (declared("max-lag = 1"), "abandoned")]);
}

#[test]
fn a_console_consumer_is_abandoned_once_it_is_empty() {
    let look = |part, name| scene(0, [part]).called(name);
    statuses([
        (look(still(5, 5).unowned(), "console-consumer-4711"), "abandoned"),
        (look(still(5, 5), "console-consumer-4711"), "ok"),
        (look(still(5, 5).unowned(), "console-consumer-service"), "ok"),
    ]);
}

#[test]
fn a_topic_that_a_live_group_has_left_keeps_its_lag_and_does_not_count() {
    let at = |second, left_at| after(second, [stopped(left_at)]).with_idle(1).abandoned_after(600);
    statuses([(at(690, 100), "critical"), (at(710, 100), "ok"), (at(900, 800), "critical")]);
    let group = at(710, 100).group();
    assert_eq!(
        (at(710, 100).verdict(), group.totals.total_lag),
        ("abandoned stale abandoned".into(), group.rows[0].lag())
    );
    says(at(710, 100), &["The group has left t", "laglens delete-offsets g --topic=t"]);
}

#[test]
fn idleness_takes_the_commit_log() {
    let idleness = |scene: Scene, seconds| {
        let history = scene.charted();
        Idleness::of(&history, &history.latest().groups[0], seconds, &scene.criteria.of("g"))
    };
    let dead = || after(700, [stopped(100)]);
    assert!(matches!(idleness(dead(), 500.0), Idleness::Idle(last) if last.seconds == 600.0));
    assert_eq!(idleness(dead(), 650.0), Idleness::Active);
    assert_eq!(idleness(after(700, [stopped(400)]), 500.0), Idleness::Active);
    assert_eq!(idleness(dead().limited("max-age = '1h'"), 500.0), Idleness::WithinItsLimit);
    assert_eq!(idleness(dead().timing_out(), 500.0), Idleness::Unproven);
    let look = History::new(scene(0, [stuck().unowned().aged(1e6)]).snapshot(0), Window::None);
    assert_eq!(Idleness::of(&look, &look.latest().groups[0], 1.0, &Criteria::default().of("g")), Idleness::Unproven);
}

#[test]
fn the_most_urgent_is_running_and_recent() {
    let groups = [
        after(200, [committing(5, 100)]),
        after(900, [committing(5, 100)]),
        after(300, [stopped(100)]),
        after(900, [stopped(100)]),
        after(160, [committing(5, 100)]),
        after(100, [keeping_up()]),
        after(900, [stopped(100)]).abandoned_after(600),
    ];
    assert!(groups.map(|scene| scene.group().urgency()).is_sorted_by(|a, b| a < b));
}
