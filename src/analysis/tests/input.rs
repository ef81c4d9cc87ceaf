//! Topics that have fallen silent, each beside one that only looks so.

use std::time::Duration;

use super::scene::*;
use super::table::*;
use crate::analysis::gate::Conditions;
use crate::config::Limits;

/// A group that keeps up with this traffic.
fn reading(now: i64, end: impl Fn(i64) -> i64 + Copy + 'static) -> Scene {
    after(now, [part(end, end)]).diagnosed()
}

fn stops_at_300(t: i64) -> i64 {
    2 * t.min(300)
}

#[test]
fn steady_traffic_that_has_stopped_is_dated_with_its_rate() {
    let words = ["since 2027-01-15T08:05:00Z, 10m ago", "2.0 offsets a second"];
    says(reading(900, stops_at_300), &words);
    says(scene_without_a_past(900, part(stops_at_300, stops_at_300)).diagnosed(), &words);
    says(after(900, [part(stops_at_300, stops_at_300).unreadable()]).diagnosed(), &words);
    assert_eq!(reading(900, stops_at_300).verdict(), "ok");
    check([(reading(335, stops_at_300), "info input-silent"), (reading(325, stops_at_300), "")]);
}

#[test]
fn a_topic_whose_gaps_are_as_long_is_not_silent() {
    let in_bursts = |t: i64| 50 * (60 * (t / 600) + (t % 600).min(60));
    check([
        (reading(3590, |t| t / 900), ""),
        (reading(2300, in_bursts), ""),
        (reading(900, |t| 1000 * t.min(3)), ""),
        (reading(900, |_| 0), ""),
        (reading(900, |t| t.min(600) / 30), ""),
        (reading(1500, |t| t.min(600) / 30), "info input-silent"),
        (after(900, [part(stops_at_300, stops_at_300), keeping_up()]).diagnosed(), ""),
        (after(900, [part(stops_at_300, stops_at_300), still(0, 0)]).diagnosed(), "info input-silent"),
    ]);
}

#[test]
fn old_timestamps_are_no_silence() {
    let late = |end: fn(i64) -> i64| part(end, end).stamped_earlier_by(600);
    check([
        (after(900, [late(|t| 2 * t)]).diagnosed(), ""),
        (scene_without_a_past(900, late(|t| 2 * t)).diagnosed(), ""),
    ]);
    says(after(900, [late(stops_at_300)]).diagnosed(), &["for at least 10m", "may have come later", "!since"]);
}

/// Gives the exit code of `check --max-silence` after one look.
fn gate(mut scene: Scene, seconds: u64) -> u8 {
    let max_silence = Some(Duration::from_secs(seconds));
    scene.criteria.max_silence = max_silence;
    let found = Conditions { limits: Limits { max_silence, ..Limits::default() }, ..Conditions::default() }
        .assess(&scene.report());
    if !found.violations.is_empty() { 1 } else { 3 * u8::from(!found.unknown.is_empty()) }
}

#[test]
fn a_limit_on_silence_holds_or_fails_only_on_proof() {
    let stopped = || part(stops_at_300, stops_at_300);
    let codes = [
        gate(after(900, [stopped()]), 590),
        gate(after(900, [stopped()]), 610),
        gate(scene_without_a_past(900, stopped()), 590),
        gate(after(900, [stopped(), keeping_up()]), 60),
        gate(after(900, [part(|t| 2 * t, |t| 2 * t).stamped_earlier_by(600)]), 60),
        gate(after(900, [stopped().stamped_earlier_by(600)]), 700),
        gate(after(900, [stopped()]).timing_out(), 590),
        gate(scene_without_a_past(900, stopped().aged(None)), 590),
        gate(scene_without_a_past(900, still(0, 0)), 590),
    ];
    assert_eq!(codes, [1, 0, 1, 0, 0, 3, 3, 3, 3]);
}

#[test]
fn the_owners_limit_makes_a_silence_critical_in_every_command() {
    let limited = |limit| after(900, [part(stops_at_300, stops_at_300)]).unnamed().limited(limit);
    check([
        (limited("max-silence = '5m'"), "critical over-limit"),
        (limited("max-silence = '15m'"), ""),
        (limited(""), ""),
    ]);
    says(limited("max-silence = '5m'"), &["max-silence = 5m", "no write for 10m", "producer"]);
}
