//! Cases come in pairs, one on each side of a boundary.

use super::scene::*;
use crate::analysis::Status;

#[test]
fn one_look() {
    let cases = [
        (still(100, 100), "ok"),
        (still(101, 100), "critical negative"),
        (still(60, 100).starting(|_| 60), "ok"),
        (still(59, 100).starting(|_| 60), "critical expired"),
        (still(99, 100).starting(|_| 100), "ok expired"),
        (still(98, 100).starting(|_| 100), "critical expired"),
        (still(0, 0).uncommitted(), "ok no-commit"),
        (still(0, 1).uncommitted().aged(9e6), "warning no-commit"),
        (still(10, 10).unowned(), "ok"),
        (still(9, 10).unowned(), "ok unassigned"),
        (still(9, 10).unowned().aged(86.0), "warning unassigned"),
        (still(9, 10).unowned().aged(None), "warning unassigned"),
        (still(9, 10).aged(300.0), "warning"),
        (still(9, 10).aged(300.1), "warning stale"),
        (still(10, 17).markers(10..17), "ok markers-only"),
        (still(10, 17).markers(10..16), "ok"),
        (still(200, 250).open_from(200), "ok open-transaction"),
        (still(200, 250).open_from(200).aged(301.0), "critical stale open-transaction"),
        (still(200, 250).open_from(200).aged(None), "warning open-transaction"),
        (still(10, 16).markers(10..11).open_from(11), "ok open-transaction"),
        (still(10, 16).open_from(11), "ok"),
        (still(5, 10).measured(|_| false), "critical unknown"),
    ];
    for (index, (part, verdict)) in cases.into_iter().enumerate() {
        assert_eq!(scene(0, [part]).verdict(), verdict, "case {index}");
    }
}

#[test]
fn frozen_or_only_quiet() {
    let moves_once = || part(|t| if t < 5 { 10 } else { 20 }, |_| 20);
    let cases = [
        (vec![still(10, 11)], "ok frozen"),
        (vec![still(10, 11).markers(10..11)], "ok markers-only"),
        (vec![still(10, 11).aged(301.0)], "warning frozen stale"),
        (vec![still(10, 31).aged(301.0), keeping_up()], "critical frozen stale"),
        (vec![still(10, 11), moves_once()], "ok frozen"),
        (vec![part(|_| 10, |t| 11 + t)], "ok frozen"),
        (vec![part(|_| 10, |t| 10 + t / 10)], "ok"),
        (vec![part(|t| 10 + t, |t| 110 + t)], "ok"),
        (vec![still(20, 110).open_from(5)], "ok frozen"),
        (vec![still(5, 110).open_from(5)], "ok open-transaction"),
        (vec![still(10, 100).starting(|_| 100)], "critical expired"),
        (vec![still(0, 100).uncommitted().aged(9e6)], "warning no-commit"),
        (vec![part(|t| if t < 5 { 100 } else { 20 }, |_| 100)], "warning rewound"),
        (vec![part(|t| 10 + t, |t| 15 + t).unowned()], "ok"),
        (vec![still(10, 15).unowned()], "ok frozen unassigned"),
        (vec![still(10, 15).measured(|t| t >= 5)], "ok frozen"),
    ];
    for (index, (parts, verdict)) in cases.into_iter().enumerate() {
        assert_eq!(scene(10, parts).verdict(), verdict, "case {index}");
    }
}

#[test]
fn a_negative_lag_does_not_cancel_a_real_one() {
    let totals = scene(0, [still(150, 100), still(50, 100)]).group().totals;
    assert_eq!((totals.total_lag, totals.max_lag, totals.backlog), (Some(50), Some(50), Some(50)));
}

#[test]
fn totals_say_when_they_are_lower_bounds() {
    let report = scene(0, [still(5, 10), still(5, 10).measured(|_| false)]).report();
    let totals = &report.groups[0].totals;
    assert_eq!((totals.total_lag, totals.complete, totals.status), (Some(5), false, Status::Critical));
    assert!(!report.is_complete());
    assert_eq!(scene(0, [still(5, 10).measured(|_| false)]).group().totals.total_lag, None);
}

#[test]
fn ages_are_never_invented() {
    let age = |seconds, part| scene(seconds, [part]).group().rows[0].age_seconds();
    assert_eq!(age(0, still(5, 10).aged(42.0)), Some(42.0));
    assert_eq!(age(0, still(10, 10)), Some(0.0));
    assert_eq!(age(0, still(5, 10).aged(-2.0)), Some(0.0));
    assert_eq!(age(0, still(5, 10).aged(-60.0)), None);
    assert_eq!(age(0, still(5, 10).aged(None)), None);
    assert_eq!(age(0, still(5, 10).uncommitted()), None);
    // The record carries an old timestamp, but was seen to arrive.
    assert_eq!(age(10, part(|_| 5, |t| 5 + t / 8).aged(9e6)), Some(3.0));
}

#[test]
fn only_a_group_in_doubt_has_its_past_read() {
    let has_past = |age: f64| {
        [scene(0, [still(5, 10).aged(age)]), scene(0, [still(5, 10).aged(age)]).unnamed()]
            .map(|it| it.observed().past.is_some())
    };
    assert_eq!((has_past(14.9), has_past(15.1)), ([false; 2], [true; 2]));
    assert!(scene(0, [still(5, 6).markers(5..6).aged(900.0)]).unnamed().observed().past.is_none());
}
