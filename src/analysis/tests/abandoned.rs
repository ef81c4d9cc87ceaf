//! A group or a topic is excused only on evidence.

use std::time::Duration;

use super::scene::*;
use super::table::*;
use crate::analysis::{Idleness, Observations, Report, Window};
use crate::snapshot::{GroupPast, Subscription};

#[track_caller]
fn statuses<const N: usize>(cases: [(Scene, &str); N]) {
    let (found, expected): (Vec<_>, Vec<_>) =
        cases.into_iter().map(|(scene, it)| (scene.group().totals.status.name(), it)).unzip();
    assert_eq!(found, expected);
}

/// A consumer that commits until second 100, and its member leaves at this second.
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
fn old_records_are_no_proof() {
    let look = |seconds, age: f64| scene(seconds, [stuck().unowned().aged(age)]);
    let watched = |seconds| look(seconds, 87_000.0).abandoned_after(600);
    statuses([
        (look(0, 87_000.0), "warning"),
        (look(0, 87_000.0).unnamed(), "warning"),
        (scene(0, [still(5, 100).starting(|_| 50).unowned().aged(87_000.0)]), "warning"),
        (watched(599), "warning"),
        (watched(600), "abandoned"),
        // Not abandoned: the records are under a day old, or the group was seen alive.
        (look(599, 86_000.0), "critical"),
        (scene(599, [stopped(100).aged(87_000.0)]), "critical"),
        (scene(5, [part(|t| 10 * t, |_| 9000).unowned().aged(87_000.0)]), "ok"),
    ]);
    says(look(0, 87_000.0), &["may be abandoned", "!delete"]);
    assert!(look(0, 86_000.0).group().urgency() < look(0, 87_000.0).group().urgency());
}

#[test]
fn a_record_must_have_waited_that_long() {
    let quiet_until = |second: i64| part(|t| 10 * t.min(100), move |t| 10 * t.min(100) + 500 * i64::from(t >= second));
    let at = |second| after(1000, [quiet_until(second).owned(|t| (t <= 100).then_some("a"))]).abandoned_after(600);
    statuses([(at(2000), "ok"), (at(700), "critical"), (at(300), "abandoned")]);
}

#[test]
fn a_topic_is_left_only_if_no_member_subscribes_to_it() {
    let subscribing = |subscription: Option<Subscription>| {
        let scene = after(710, [stopped(100)]).with_idle(1).abandoned_after(600);
        let mut look = scene.snapshot(710);
        let member = &mut look.groups[0].membership.as_mut().unwrap().members[0];
        std::sync::Arc::make_mut(member).subscription = subscription.map(Into::into);
        let mut observed = Observations::new(look, Window::None);
        scene.answer(&mut observed);
        Report::new(&observed, &scene.criteria).groups[0].totals.status.name()
    };
    let to = |topic: &str, pattern: &str| {
        Some(Subscription { topics: [topic.into()].into(), pattern: Some(pattern.into()) })
    };
    let statuses = [to("u", "t.+"), to("t", "u"), to("u", "t.*"), to("u", "("), None].map(subscribing);
    assert_eq!(statuses, ["ok", "critical", "critical", "critical", "warning"]);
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
fn idleness_takes_the_whole_span_of_the_past() {
    let idleness = |scene: Scene, seconds, change: fn(&mut GroupPast)| {
        let observed = scene.charted();
        let (look, mut past) = (observed.latest(), observed.past.as_ref().unwrap().groups["g"].clone());
        past.iter_mut().for_each(change);
        past.iter_mut().for_each(|it| it.used_at = it.members.last().map(|change| change.at));
        match Idleness::of(&look.groups[0], Some(&past), look.taken_at, seconds, &scene.criteria.of("g")) {
            Idleness::Idle(last) => format!("idle for {}", last.seconds),
            Idleness::Unproven(_) => "Unproven".to_owned(),
            other => format!("{other:?}"),
        }
    };
    let dead = || after(700, [stopped(100)]);
    assert_eq!(idleness(dead(), 500.0, |_| {}), "idle for 600");
    assert_eq!(idleness(dead(), 650.0, |_| {}), "Active");
    assert_eq!(idleness(after(700, [stopped(400)]), 500.0, |_| {}), "Active");
    assert_eq!(idleness(dead().limited("max-age = '1h'"), 500.0, |_| {}), "Spared");
    assert_eq!(idleness(dead().limited("min-members = 1"), 500.0, |_| {}), "Spared");
    assert_eq!(idleness(dead().timing_out(), 500.0, |_| {}), "Unproven");
    assert_eq!(idleness(dead().logged_until(150), 500.0, |_| {}), "Unproven");
    assert_eq!(idleness(dead(), 500.0, |past| past.read_since += Duration::from_secs(201)), "Unproven");
    assert_eq!(idleness(dead(), 500.0, |past| past.lacks_a_commit = true), "Unproven");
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
