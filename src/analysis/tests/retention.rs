//! The time to loss, the headroom, and the skip that follows a loss.

use super::scene::*;
use super::table::*;
use crate::analysis::headroom::{Downtime, Headroom};

const WEEK: i64 = 604_800;

fn left(scene: Scene) -> Option<f64> {
    scene.group().seconds_to_loss().map(f64::round)
}

#[test]
fn a_loss_within_a_day_is_a_risk_to_a_group_in_trouble_or_near_the_limit() {
    let stopped = |seconds, bytes, policy| scene(30, [stuck().aged(100.0)]).retaining(seconds, bytes, policy);
    let (with, without) = ("warning consumer-stopped, warning retention-risk", "warning consumer-stopped");
    let has_just_stopped = |seconds| after(320, [committing(5, 300)]).retaining(seconds, None, "delete");
    check([
        (stopped(86_499, None, "delete"), with),
        (stopped(86_501, None, "delete"), without),
        (stopped(200, None, "compact,delete"), with),
        (stopped(200, Some(1), "compact"), without),
        // 100 bytes a record, 10 a second, and 350 waiting.
        (stopped(WEEK, Some(86_434_000), "delete"), with),
        (stopped(WEEK, Some(86_436_000), "delete"), without),
        (scene(30, [paced(10, 10).aged(100.0)]).retaining(200, None, "delete"), ""),
        (scene(30, [paced(10, 10).aged(100.0)]).retaining(100, None, "delete"), "warning retention-risk"),
        (has_just_stopped(3600), "info undecided"),
        (has_just_stopped(24), "warning retention-risk"),
    ]);
    assert_eq!(left(stopped(700, None, "delete")), Some(600.0));
    assert_eq!(left(stopped(WEEK, None, "delete")), Some(604_700.0));
    assert_eq!(left(scene(30, [paced(100, 50).aged(25.0)]).retaining(625, None, "delete")), Some(1200.0));
    assert_eq!(left(after(300, [keeping_up()]).retaining(60, None, "delete")), None);
}

#[test]
fn the_figure_is_the_same_whichever_ages_were_asked_for() {
    let stops_at = |second: i64, rate: i64| part(move |t| rate * t.min(second), move |t| rate * t);
    for (seconds, bytes) in [(3600, None), (WEEK, Some(5_000_000))] {
        let scene =
            || after(900, [stops_at(500, 40), stops_at(100, 1), stops_at(300, 10)]).retaining(seconds, bytes, "delete");
        let figures =
            |scene: Scene| Vec::from_iter(scene.group().rows.iter().map(|row| row.seconds_to_loss().unwrap().round()));
        assert_eq!(figures(scene().unnamed()), figures(scene()));
    }
    // Without the past, one look cannot tell a pace, and the early side is a stop.
    assert_eq!(left(scene(0, [stuck().aged(100.0)]).retaining(3600, None, "delete")), Some(3500.0));
}

#[test]
fn a_limit_of_size_takes_nothing_from_a_logs_first_segment() {
    // Each record takes 100 bytes, 10 come in a second, and the log holds 400 from the last two minutes.
    let stopped = |seconds, bytes| scene(30, [stuck().aged(100.0)]).retaining(seconds, bytes, "delete");
    let gigabyte = 1 << 30;
    assert!(left(stopped(WEEK, Some(1000)).rolling(WEEK, gigabyte)) > Some(86_400.0));
    assert_eq!(left(stopped(WEEK, Some(1000)).rolling(WEEK, 100_000)), Some(61.0));
    assert_eq!(left(stopped(WEEK, Some(1000)).rolling(3600, gigabyte)), Some(3487.0));
    // Where the log may have several segments, the commit may be at the end of one.
    assert_eq!(left(stopped(WEEK, Some(1000)).rolling(WEEK, 10_000)), Some(0.0));
    // Once its producer stops, the first segment expires by time like any other.
    assert_eq!(left(stopped(600, None).rolling(WEEK, gigabyte)), Some(500.0));
}

#[test]
fn no_limit_is_suggested_beyond_the_retention() {
    let retained = |seconds| after(400, [stuck().unowned()]).retaining(seconds, None, "delete");
    says(retained(WEEK), &["max-age = \"15m\""]);
    says(retained(600), &["max-age = \"8m\""]);
    says(retained(500), &["!max-age"]);
}

fn headroom(scene: Scene) -> Option<Headroom> {
    scene.diagnosed().group().headroom.map(|it| *it)
}

#[test]
fn a_healthy_group_is_told_how_long_it_could_be_down() {
    let downtime = |seconds, bytes, policy| {
        headroom(after(300, [keeping_up()]).retaining(seconds, bytes, policy)).unwrap().downtime
    };
    assert_eq!(downtime(3600, None, "delete"), Downtime::AtMost(3600.0, "t".into()));
    assert!(matches!(downtime(3600, Some(500_000), "delete"), Downtime::AtMost(490.0..=500.0, _)));
    assert_eq!(downtime(3600, None, "compact"), Downtime::Unlimited);
    let unread = after(300, [keeping_up().unreadable()]).retaining(3600, Some(500_000), "delete");
    assert_eq!(headroom(unread).unwrap().downtime, Downtime::Unknown("t".into()));
    assert_eq!(headroom(after(300, [stuck()])), None);
}

#[test]
fn only_a_backlog_that_was_worked_off_shows_the_best_pace() {
    let catch_up = |part| {
        headroom(after(600, [part])).unwrap().catch_up.map(|it| (it.best_pace.round(), it.present_input.round()))
    };
    let after_a_stop = |t: i64| (10 * t).min(1000 + 50 * (t - 200).max(0));
    assert_eq!(catch_up(part(after_a_stop, |t| 10 * t)), Some((50.0, 10.0)));

    let busy_for_a_while = |t: i64| 10 * t + 40 * (t - 200).clamp(0, 25);
    assert_eq!(catch_up(part(busy_for_a_while, busy_for_a_while)), None);
    assert_eq!(catch_up(keeping_up()), None);
    assert_eq!(catch_up(part(|t| if (100..200).contains(&t) { 1000 } else { 10 * t }, |t| 10 * t)), None);
}

#[test]
fn a_diagnosis_reports_a_skip_for_fifteen_minutes() {
    let reset = |now| {
        let commit = |t: i64| if (100..300).contains(&t) { 1000 } else { 10 * if t < 320 { t.min(300) } else { t } };
        after(now, [part(commit, |t| 10 * t).owned(|t| (!(101..320).contains(&t)).then_some("a"))])
    };
    check([(reset(900).diagnosed(), "warning offsets-skipped"), (reset(1210).diagnosed(), ""), (reset(900), "")]);
    says(reset(900).diagnosed(), &["leapt ahead 10m ago", "from 1000 to 3000"]);
}

#[test]
fn a_reset_of_a_job_without_members_is_told_from_its_restart() {
    let job = |resumes: bool| {
        let commit = move |t: i64| {
            10 * if t < 300 {
                t.min(100) / 10 * 10
            } else if resumes {
                t / 10 * 10
            } else {
                300
            }
        };
        after(330, [part(commit, |t| 10 * t).unowned()]).diagnosed().diagnosis()
    };
    assert!(job(false).contains("offsets-skipped") && !job(true).contains("offsets-skipped"), "{}", job(false));
}

#[test]
fn retention_that_overtook_a_slow_consumer_shows_after_it_has_caught_up() {
    let retained = |commit: fn(i64) -> i64, end: fn(i64) -> i64| {
        after(500, [part(commit, end).starting(move |t| end((t - 60).max(0)))])
            .retaining(60, None, "delete")
            .diagnosed()
    };
    // It handles 2 records a second of 20 from second 100 on, until retention reaches it.
    let overtaken = |t: i64| if (100..167).contains(&t) { 2000 + 2 * (t - 100) } else { 20 * t };
    says(retained(overtaken, |t| 20 * t), &["Retention had overtaken the commit"]);
    let with_a_burst = |t: i64| 20 * t + if t >= 167 { 1200 } else { 0 };
    check([(retained(with_a_burst, with_a_burst), ""), (retained(|t| 20 * t, |t| 20 * t), "")]);
}
