//! Commits that do not move: which are halts, how bad, and why.

use super::scene::*;
use super::table::*;
use crate::analysis::Flag;

const NEVER: i64 = i64::MAX;

#[test]
fn stuck_partition() {
    let stops_at = |second: i64| part(move |t| 10 * t.min(second), |t| 10 * t);
    check([
        (scene(30, [stuck(), keeping_up()]), "critical stuck-partition"),
        (scene(30, [stuck(), committing(15, NEVER)]), "critical stuck-partition"),
        (scene(30, [stuck(), committing(16, NEVER)]), "info undecided"),
        (scene(30, [stuck(), stuck(), keeping_up()]), "critical stuck-partition"),
        (scene(30, [stops_at(17), keeping_up()]), "warning stuck-partition"),
        (scene(30, [stops_at(18), keeping_up()]), ""),
        (scene(40, [stops_at(10), keeping_up()]), "critical stuck-partition"),
        (scene(40, [stops_at(11), keeping_up()]), "warning stuck-partition"),
        // No commit falls in the window, but the young records beside the old one show that there are some.
        (scene(3, [stuck().aged(100.0), committing(5, NEVER).aged(3.0)]), "warning stuck-partition"),
        (scene(3, [stuck().aged(100.0), committing(5, NEVER).aged(99.0)]), "warning consumer-stopped"),
    ]);
    let words = [
        "a on /10.0.0.1",
        "offset 50, written",
        "20s old, 90 bytes",
        "paused",
        "later record",
        "--topic t:0 --skip-record",
    ];
    says(scene(30, [stuck(), keeping_up()]), &words);
    says(scene(30, [of("b", stuck()), keeping_up()]), &["a hung consumer looks the same"]);
    says(scene(30, [stuck().unreadable(), keeping_up()]), &["No read has confirmed", "!--skip-record"]);
}

#[test]
fn the_suspect_is_the_oldest_record_and_never_the_largest_lag() {
    let two = |age, end| scene(30, [still(0, 9000).aged(40.0), still(7, end).aged(age), keeping_up()]);
    says(two(41.1, 8000), &["on t/1: offset 7", "--topic t:1 --skip-record", "!on t/0: offset"]);
    says(two(40.1, 4000), &["--topic t:1 --skip-record"]);
    says(two(40.0, 4000), &["too close in time", "!--skip-record"]);
    says(two(40.9, 8000), &["on t/1: offset 7", "on t/0: offset 0", "too close in time", "!--skip-record"]);
    says(scene(30, [stuck().aged(None), stuck(), keeping_up()]), &["!--skip-record"]);
}

#[test]
fn a_sink_that_commits_whole_files_is_never_critical() {
    let files = |size: i64| part(move |t| (7 * t + 90) / size * size, |t| 7 * t + 90);
    let timed = || part(|t| 3 + t / 5 * 50, |t| 3 + 10 * t);
    let left = |records| still(0, records).aged(7200.0);
    check([
        (scene(30, [left(99), files(100)]), "info stuck-partition"),
        (scene(30, [left(100), files(100)]), "critical stuck-partition"),
        (scene(30, [left(37), committing(5, NEVER)]), "critical stuck-partition"),
        (scene(30, [left(37), committing(5, NEVER)]).named("connect-s3"), "info stuck-partition"),
        (scene(30, [stuck().aged(7200.0), committing(5, NEVER)]).named("connect-s3"), "critical stuck-partition"),
        (scene(30, [left(9999)]).named("connect-s3"), "info stuck-partition"),
        (scene(90, [left(10_000)]).named("connect-s3"), "critical consumer-stopped"),
        // Steady traffic on a timer.
        (scene(30, [left(37), timed(), timed()]), "critical stuck-partition"),
        (scene(30, [left(37).unowned()]).named("connect-s3"), "critical consumer-stopped"),
        (scene(30, [still(0, 37), files(100)]), "info undecided"),
    ]);
    says(scene(30, [left(37), files(100)]), &["buffering sink", "!--skip-record"]);
    assert_eq!(scene(30, [left(37), files(100)]).verdict(), "warning frozen stale");
}

#[test]
fn partitions_take_turns_unless_one_trails_by_several_fetches() {
    // A fetch holds 10,700 of these records.
    let (end, hour) = (1_000_000, 3600.0);
    let pair = |behind: i64| {
        [still(200_000 - behind, end).aged(2.0 * hour), part(|t| 200_000 + 100 * t, move |_| end).aged(hour)]
    };
    check([
        (scene(30, pair(29_000)), "info draining"),
        (scene(30, pair(30_000)), "warning stuck-partition"),
        (scene(30, pair(168_000)), "warning stuck-partition"),
        (scene(30, pair(169_000)), "critical stuck-partition"),
        // The partition that holds more falls behind on equal turns.
        (
            scene(30, [still(200_000, 2 * end).aged(2.0 * hour), part(|t| 200_000 + 100 * t, move |_| end).aged(hour)]),
            "info draining",
        ),
    ]);
    // Its member is 20s behind on another partition, which takes too long to catch up twice.
    let beside =
        |backlog: i64, age| [still(20_000 - backlog, 20_000).aged(age), part(|t| 19_500 + 10 * t, |t| 19_700 + 10 * t)];
    check([
        (scene(30, beside(12_000, 2400.0)), "critical stuck-partition"),
        (scene(30, beside(2000, 301.0)), "warning stuck-partition"),
        (scene(30, beside(2000, 299.0)), ""),
        (scene(45, beside(2000, 299.0)), "critical stuck-partition"),
        (scene(30, pair(180_000).into_iter().chain([still(20_000, end).aged(2.0 * hour)])), "critical stuck-partition"),
        (scene(30, pair(190_000).map(Part::unreadable)), "warning stuck-partition"),
    ]);
    assert_eq!(scene(30, pair(0)).verdict(), "warning stale queued");
    assert!(scene(30, pair(0)).unnamed().group().rows[0].flags.has(Flag::Queued));
    assert_eq!(scene(30, pair(30_000)).unnamed().diagnosis(), "warning stuck-partition");
    says(scene(30, pair(169_000)), &["no turn", "!--skip-record"]);
}

#[test]
fn stuck_member() {
    let hung = |end: i64| [still(0, end), still(0, 5)].map(|part| of("b", part.aged(16.0)));
    let beside = |seconds, end, other: Part| scene(seconds, hung(end).into_iter().chain([other]));
    check([
        (scene(30, [of("b", stuck()), of("b", stuck()), keeping_up()]), "critical stuck-member"),
        (scene(30, [of("b", stuck()), of("b", stuck()), of("b", still(5, 5)), keeping_up()]), "critical stuck-member"),
        (
            scene(30, [of("b", stuck()), of("b", stuck()), of("b", keeping_up()), keeping_up()]),
            "critical stuck-partition",
        ),
        (scene(30, [of("b", stuck()), of("c", stuck()), keeping_up()]), "critical stuck-partition"),
        // Beside members that commit every 5s, it is late after 16s, and far beyond that after 20s.
        (beside(16, 100, committing(5, NEVER)), "info undecided"),
        (beside(17, 100, committing(5, NEVER)), "warning stuck-member"),
        (beside(20, 100, committing(5, NEVER)), "critical stuck-member"),
        // A burst makes for one long poll.
        (beside(27, 900, keeping_up()), "info undecided"),
        (beside(84, 900, keeping_up()), "warning stuck-member"),
        (beside(85, 900, keeping_up()), "critical stuck-member"),
    ]);
    let many =
        ["b", "b", "c", "c", "d", "d", "e", "e"].map(|owner| of(owner, stuck())).into_iter().chain([keeping_up()]);
    says(scene(30, many), &["4 of the group's 5 members"]);
    says(beside(30, 100, keeping_up()), &["The oldest unread record", "thread dump", "!--skip-record"]);
}

#[test]
fn consumer_stopped() {
    let two = |age: f64| [stuck().aged(age), stuck().aged(age)];
    check([
        (scene(0, two(900.0)), ""),
        (scene(30, two(85.0)), "info undecided"),
        (scene(30, two(86.0)), "warning consumer-stopped"),
        (scene(30, two(301.0)), "critical consumer-stopped"),
        (scene(1, two(301.0).map(Part::unowned)), "critical consumer-stopped"),
        (scene(30, [stuck().unowned(), keeping_up()]), "critical consumer-stopped"),
        (scene(30, [stuck().unowned(), keeping_up().unowned()]), "critical stuck-partition"),
    ]);
    says(scene(10, two(90.0)), &["present but silent", "max.poll.interval.ms", "rhythm is unknown", "!--skip-record"]);
    says(scene(10, two(90.0).map(Part::unowned)), &["members are gone", "The oldest unread record"]);
    says(scene(10, [stuck().aged(301.0), still(5, 5)]), &["a poison pill all look the same", "--skip-record"]);
    says(scene(10, [stuck().aged(301.0).unowned()]), &["!--skip-record"]);
    says(scene(30, two(20.0)), &["too short to tell", "diagnose g --window 3m"]);
}

#[test]
fn a_wait_is_held_against_the_groups_rhythm() {
    check([
        (scene(36, [committing(5, 20)]), ""),
        (scene(37, [committing(5, 20)]), "warning consumer-stopped"),
        (scene(48, [committing(5, 20)]), "warning consumer-stopped"),
        (scene(49, [committing(5, 20)]), "critical consumer-stopped"),
        // A restart takes longer than a commit.
        (scene(105, [committing(5, 20).unowned()]), "warning consumer-stopped"),
        (scene(106, [committing(5, 20).unowned()]), "critical consumer-stopped"),
        (scene(205, [committing(60, 120)]), ""),
        (scene(206, [committing(60, 120)]), "warning consumer-stopped"),
        (scene(301, [committing(60, 120)]), "critical consumer-stopped"),
        // One commit shows no rhythm.
        (scene(145, [committing(60, 60)]), ""),
        (scene(290, [committing(60, 60)]), "warning consumer-stopped"),
    ]);
}

#[test]
fn old_records_are_not_critical_in_a_window_that_one_poll_can_fill() {
    let old = |backlog: i64| still(1, 1 + backlog).aged(7200.0);
    let apart = || [old(9000), still(3000, 9000).aged(4800.0)];
    check([
        (scene(3, [old(499)]), "critical consumer-stopped"),
        (scene(27, [old(500)]), "info undecided"),
        (scene(28, [old(500)]), "critical consumer-stopped"),
        (scene(84, [still(0, 500).aged(7200.0)]), "info undecided"),
        (scene(1, [still(0, 500).aged(7200.0).unowned()]), "critical consumer-stopped"),
        (scene(30, [old(9000), still(600, 9000).aged(7100.0)].map(Part::unowned)), "critical consumer-stopped"),
        (scene(30, apart().map(Part::unowned)), "info undecided"),
        (scene(30, [old(9000), of("b", part(|t| t / 20 * 500, |_| 9000).aged(7200.0))]), "info undecided"),
        (scene(30, [old(9000), of("b", part(|t| t / 12 * 500, |_| 9000).aged(7200.0))]), "critical stuck-partition"),
        (scene(84, apart()), "info undecided"),
        (scene(85, apart()), "critical consumer-stopped"),
    ]);
    says(scene(84, [old(500)]), &["!--skip-record"]);
    says(scene(85, [old(500)]), &["--skip-record"]);
}

/// A new member every `period` seconds, which stays for `life` of them.
fn restarting(part: Part, period: i64, life: i64) -> Part {
    part.owned(move |t| (t % period >= period - life).then(|| ["a", "b", "c", "d", "e"][(t / period % 5) as usize]))
}

#[test]
fn crash_loop_and_rebalancing() {
    let queued = still(0, 90_000).owned(|t| Some(["b", "c", "a"][(t / 8).min(2) as usize]));
    let handed_over = |part: Part, period: i64| part.owned(move |t| Some(["a", "b", "c"][(t / period % 3) as usize]));
    check([
        (scene(26, [restarting(stuck(), 13, 3)]), "critical crash-loop"),
        (scene(25, [restarting(stuck(), 13, 3)]), "info undecided"),
        (scene(60, [restarting(stuck(), 25, 16)]), "critical crash-loop"),
        // Two members leave a replay, and the third takes their partition on.
        (scene(30, [queued, part(|t| 100 * t, |_| 90_000)]), "info rebalancing, info draining"),
        (scene(60, [restarting(stuck(), 25, 17)]), "warning rebalancing"),
        (scene(60, [restarting(stuck().aged(86.0), 25, 17)]), "critical rebalancing"),
        // A job commits in each of its runs.
        (scene(60, [restarting(committing(13, NEVER), 13, 3)]), ""),
        // The members that come and go are not those of the partition that waits.
        (scene(26, [of("z", stuck()), restarting(committing(13, NEVER), 13, 3)]), "info rebalancing, info undecided"),
        (scene(30, [handed_over(keeping_up(), 16)]), ""),
        (scene(30, [handed_over(keeping_up(), 15)]), "info rebalancing"),
        (scene(30, [handed_over(paced(10, 5), 15)]), "warning rebalancing, warning under-capacity"),
    ]);
    says(scene(26, [restarting(stuck(), 13, 3)]), &["2 members joined and 2 left: a and b", "--skip-record"]);
    says(
        scene(60, [restarting(stuck(), 25, 17)]),
        &["max.poll.interval.ms", "The oldest unread record", "!--skip-record"],
    );
}

#[test]
fn never_commits() {
    let unknown = || keeping_up().uncommitted();
    check([
        (scene(6, [unknown()]), "warning never-commits"),
        (scene(5, [unknown()]), "info undecided"),
        (scene(30, [still(0, 100).uncommitted()]), ""),
        (scene(30, [unknown(), keeping_up()]), ""),
        (scene(30, [unknown().owned(|t| (t > 26).then_some("a"))]), "info undecided"),
    ]);
    says(scene(30, [unknown()]), &["enable.auto.commit=false", "once a minute looks the same"]);
    says(scene(90, [unknown()]), &["!looks the same"]);
}

#[test]
fn turns_that_were_seen_show_a_missed_round_and_the_size_of_a_fetch() {
    // The first of two partitions that take turns of so many seconds, at so many offsets a second.
    let in_turn = |first: bool, seconds: i64, rate: i64| {
        let worked = move |t: i64| (0..t).filter(|second| (second / seconds % 2 == 0) == first).count() as i64;
        part(move |t| 1000 + rate * worked(t), |_| 1_000_000).aged(7200.0)
    };
    let beside = |window, seconds, rate| {
        scene(
            window,
            [still(1000, 1_000_000).aged(7200.0), in_turn(true, seconds, rate), in_turn(false, seconds, rate)],
        )
    };
    check([
        (beside(101, 25, 10), "critical stuck-partition"),
        (beside(100, 25, 10), "info draining"),
        (beside(85, 5, 10), "info draining"),
        // A turn takes 4 MB, and each of the others has had one.
        (beside(80, 40, 1000), "info draining"),
    ]);
}
