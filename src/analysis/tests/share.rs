//! Share groups. A part's commit is its start offset.

use super::scene::*;
use super::table::*;

/// Ten records a second come, and none is acknowledged. In some samples three come between the lag and the log end.
fn blocked() -> Part {
    part(|_| 90, |t| 200 + 10 * t).shared(|t| 100 + 10 * t - 3 * (t % 2))
}

fn flowing() -> Part {
    part(|t| 90 + 10 * t, |t| 100 + 10 * t).shared(|t| t % 3)
}

#[test]
fn flags_go_by_the_lag_and_not_by_the_start_offset() {
    let cases = [
        (scene(0, [still(7, 17).starting(|_| 17).shared(|_| 0)]), "ok"),
        (scene(0, [still(7, 20).starting(|_| 17).shared(|_| 5)]), "critical expired"),
        (scene(0, [still(7, 22).old_before(17).shared(|_| 5)]), "ok"),
        (scene(0, [still(7, 22).old_before(18).shared(|_| 5)]), "warning stale"),
        (scene(0, [still(7, 22).old_before(17).shared(|_| 5)]).unnamed(), "ok"),
        (scene(0, [still(7, 22).old_before(20).shared(|_| 5)]).unnamed(), "warning stale"),
        (scene(0, [still(7, 22).shared(|_| None)]), "unknown unknown"),
        (scene(0, [still(99, 22).shared(|_| None)]), "critical negative unknown"),
        (scene(0, [still(0, 22).uncommitted().aged(900.0).shared(|_| None)]), "warning no-commit"),
        (scene(30, [blocked()]), "warning frozen"),
        (scene(30, [blocked().aged(900.0)]), "critical frozen stale"),
        (scene(30, [flowing()]), "ok"),
        // One record holds the start offset back, and the others are acknowledged.
        (scene(30, [part(|_| 90, |t| 100 + 10 * t).shared(|_| 1)]), "ok"),
        (
            scene(30, [part(|t| if t < 9 { 90 } else { 0 }, |_| 100).shared(|t| if t < 9 { 0 } else { 100 })]),
            "warning rewound",
        ),
    ];
    for (index, (scene, expected)) in cases.into_iter().enumerate() {
        assert_eq!(scene.verdict(), expected, "case {index}");
    }
}

#[test]
fn findings_are_those_of_a_queue() {
    let replay = || part(|t| 50 * t, |_| 9000).shared(|t| 8990 - 50 * t);
    check([
        (scene(30, [blocked()]), "warning consumer-stopped"),
        (scene(10, [blocked()]), "info undecided"),
        (scene(0, [blocked().unowned().aged(900.0)]), "critical consumer-stopped"),
        (scene(30, [blocked(), flowing()]), "warning stuck-partition"),
        (scene(30, [still(0, 9000).shared(|_| 9000), replay()]), "info draining"),
        (scene(30, [blocked().owned(|_| Some("b")), replay()]), "warning stuck-partition"),
        (scene(30, [part(|t| 5 * t, |t| 100 + 20 * t).shared(|t| 90 + 15 * t)]), "warning under-capacity"),
        (scene(30, [flowing()]), ""),
    ]);
}

#[test]
fn an_age_is_exact_only_where_nothing_from_the_start_offset_on_is_done_with() {
    let row = |lag: i64| scene(0, [still(7, 22).old_before(17).shared(move |_| lag)]).group().rows.remove(0);
    assert_eq!(row(15).age_seconds(), Some(3600.0));
    assert_eq!((row(5).age_seconds(), row(5).age_at_least(), row(5).age_at_most()), (None, Some(20.0), Some(3600.0)));
}
