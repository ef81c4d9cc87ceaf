//! The limits that an owner declares for a group.

use super::scene::*;
use super::table::*;

#[test]
fn within_its_max_age_no_wait_is_a_fault() {
    let scenes: [fn() -> Scene; 6] = [
        || after(900, [committing(5, 100).owned(|t| (t <= 100).then_some("a"))]),
        || after(900, [committing(5, 100), keeping_up()]),
        || after(900, [part(|_| 0, |t| t.min(20)), part(|t| t / 20 * 200, |t| 10 * t)]),
        || after(900, [part(|t| 5 * t, |t| 10 * t)]),
        || after(900, [part(|t| 10 * t.min(100), |t| 10 * t).open_from(1000)]),
        || scene(0, [stuck().aged(800.0)]),
    ];
    for (index, scene) in scenes.into_iter().enumerate() {
        assert_ne!(scene().group().totals.status.name(), "ok", "case {index}");
        for scene in [scene, scene]
            .into_iter()
            .zip([false, true])
            .map(|(it, unnamed)| move || if unnamed { it().unnamed() } else { it() })
        {
            let within = scene().limited("max-age = '16m'");
            assert_eq!(within.group().totals.status.name(), "ok", "case {index}");
            assert!(["", "info open-transaction"].contains(&&*within.diagnosis()), "case {index}");
            assert!(scene().limited("max-age = '7m'").diagnosis().contains("critical over-limit"), "case {index}");
        }
    }
}

#[test]
fn crash_loops_and_lost_records_still_count() {
    let crashing = stuck().owned(|t| (t % 13 >= 10).then(|| ["a", "b", "c"][(t / 13) as usize]));
    check([
        (after(26, [crashing]).limited("max-age = '1h'"), "critical crash-loop"),
        (scene(0, [still(5, 100).starting(|_| 50)]).limited("max-age = '1h'"), "critical data-expired"),
    ]);
}

#[test]
fn a_short_limit_holds_on_time_for_a_group_that_is_not_named() {
    let stalled = |seconds: i64| after(100 + seconds, [committing(1, 100)]).unnamed().limited("max-age = '8s'");
    assert_eq!(stalled(7).group().totals.status.name(), "ok");
    assert!(stalled(9).diagnosis().contains("critical over-limit"));
    assert_eq!(stalled(9).group().totals.age.at_least, Some(9.0));
}

#[test]
fn each_limit_is_named_with_its_line() {
    let busy = |lines| scene(0, [still(0, 60).aged(1.0), still(0, 50).aged(1.0)]).limited(lines);
    check([(busy("max-lag = 60\nmax-total-lag = 110\nmin-members = 1"), "")]);
    says(busy("min-members = 1\nmax-lag = 59"), &["max-lag = 59 (limits.toml, line 4)", "t/0 has 60 offsets", "!t/1"]);
    says(busy("max-total-lag = 109"), &["It has 110 offsets left"]);
    says(busy("min-members = 2"), &["It has 1 member."]);
    assert_eq!(busy("max-lag = 59").verdict(), "critical");
    let draining = |lines| scene(30, [paced(10, 20)]).limited(lines);
    check([
        (draining("max-drain-time = '2m'"), "info draining"),
        (draining("max-drain-time = '1m'"), "critical over-limit, info draining"),
    ]);
}

#[test]
fn a_doubt_shows_the_lines_to_add() {
    let job = || after(4000, [committing(5, 100).owned(|t| (t <= 100).then_some("a"))]);
    says(job(), &["[[groups]]\nmatch = \"^g$\"\nmax-age = \"6h\""]);
    says(after(200, [committing(5, 100), keeping_up()]), &["![[groups]]"]);
    says(after(600, [committing(5, 400).owned(|t| (t <= 400).then_some("a"))]), &["members are gone", "![[groups]]"]);
    says(job().limited("max-age = '1h'"), &["![[groups]]"]);
    let between_runs = |second| after(second, [part(|t| t / 1000 * 1000, |t| t + 1).unowned()]);
    check([(between_runs(3200), ""), (between_runs(3400), "warning undecided")]);
    says(between_runs(3400), &["a job between its runs", "max-age = \"1h\""]);
}
