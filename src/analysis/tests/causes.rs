//! The causes that lie outside a consumer's code, each beside what looks like it.

use std::sync::Arc;

use super::scene::*;
use super::table::*;
use crate::analysis::{Observations, Report, Window};
use crate::snapshot::{Fault, FaultKind, Member, Quota, QuotaName, Restore, Snapshot, Subscription};

/// Offsets that come at one rate until second 300, and at another from then on.
fn changing(before: i64, after: i64) -> impl Fn(i64) -> i64 + Copy {
    move |t| before * t.min(300) + after * (t - 300).max(0)
}

fn shifted(written: (i64, i64), handled: (i64, i64)) -> Part {
    part(changing(handled.0, handled.1), changing(written.0, written.1))
}

#[test]
fn what_changed_decides_between_a_surge_a_slowdown_and_too_little_capacity() {
    check([
        (after(420, [shifted((10, 100), (10, 30))]), "warning traffic-surge"),
        (after(420, [shifted((10, 100), (10, 100))]), ""),
        (after(420, [shifted((10, 25), (10, 15))]), "warning under-capacity"),
        (after(420, [shifted((100, 100), (100, 50))]), "warning slowed-down"),
        (after(420, [shifted((100, 50), (100, 50))]), ""),
        (after(420, [shifted((100, 100), (50, 50))]), "warning under-capacity"),
        (after(370, [shifted((100, 100), (100, 1))]), "warning slowed-down"),
        (after(390, [shifted((100, 100), (100, 1))]), "critical slowed-down"),
        (after(420, [shifted((100, 1), (100, 1))]), ""),
        (after(925, [part(|t| 10 * t.min(300) + 15 * (t - 900).max(0), |t| 10 * t)]), "info draining"),
        (after(420, [shifted((100, 100), (1, 1))]), "warning under-capacity"),
    ]);
    says(after(420, [shifted((10, 100), (10, 30))]), &["from 10 to 10", "1m58s ago", "!cale"]);
}

#[test]
fn traffic_that_comes_back_after_a_silence_is_no_surge() {
    let written = |t: i64| 100 * (t.min(100) + (t - 300).max(0));
    let handled = |t: i64| 100 * t.min(100) + 60 * (t - 300).max(0);

    check([(after(480, [part(handled, written)]), "warning slowed-down")]);
}

#[test]
fn a_few_records_after_a_pause_do_not_excuse_the_stop_that_follows() {
    let after_a_pause = |records: i64| {
        let handled = move |t: i64| (20 * t.min(300) - 40).max(0) + if t >= 325 { records } else { 0 };
        after(415, [part(handled, |t| 20 * t)]).diagnosis()
    };
    assert_eq!(after_a_pause(20), "critical consumer-stopped");
    // The same pause is a slow poll if it got through a good part of the input, and the next one takes longer.
    assert!(!after_a_pause(100).contains("critical"));
}

#[test]
fn a_rate_is_not_averaged_across_a_stop() {
    let handled = |t: i64| 12 * t.min(200) + 30 * (t - 300).max(0);
    says(after(325, [part(handled, |t| 12 * t)]), &["handles 30 offsets a second while 12", "about 43s left"]);
}

fn with_quota(user: QuotaName, client_id: QuotaName, bytes_per_second: f64, parts: Vec<Part>) -> Scene {
    let mut scene = after(200, parts);
    scene.quotas = Ok(vec![Quota { user, client_id, bytes_per_second }]);
    scene
}

#[test]
fn a_quota_is_the_cause_only_if_it_is_theirs_and_they_read_at_its_rate() {
    // A record takes 100 bytes, so this member reads 3,000 bytes a second.
    let slow = || vec![part(|t| 30 * t, |t| 90 * t)];
    let named = |name: &str| QuotaName::Named(name.into());
    let of_client = |name, bytes, parts| with_quota(QuotaName::Absent, named(name), bytes, parts);
    let steady = || part(|t| 30 * t, |t| 30 * t);
    check([
        (of_client("a", 3000.0, slow()), "warning throttled"),
        (with_quota(QuotaName::Absent, QuotaName::Default, 3000.0, slow()), "warning throttled"),
        (of_client("b", 3000.0, slow()), "warning under-capacity"),
        (of_client("a", 6000.0, slow()), "warning under-capacity"),
        (of_client("a", 1000.0, slow()), "warning under-capacity"),
        (of_client("a", 3000.0, vec![steady()]), ""),
        (of_client("a", 3000.0, vec![steady(), stuck()]), "critical stuck-partition"),
    ]);
    says(with_quota(named("billing"), QuotaName::Absent, 3000.0, slow()), &["user billing may hold"]);

    let mut denied = after(200, slow());
    denied.quotas = Err(Fault::new(FaultKind::Authorization, "it is denied."));
    says(denied, &["A client quota may be the cause"]);
}

fn change_member(look: &mut Snapshot, index: usize, change: impl Fn(&mut Member)) {
    change(Arc::make_mut(&mut look.groups[0].membership.as_mut().unwrap().members[index]));
}

/// Judges looks at these seconds, each of which is changed first.
fn judged(scene: &Scene, seconds: &[i64], change: impl Fn(i64, &mut Snapshot)) -> String {
    let mut observed = None::<Observations>;
    for second in seconds {
        let mut look = scene.snapshot(*second);
        change(*second, &mut look);
        match &mut observed {
            Some(observed) => observed.push(look),
            None => observed = Some(Observations::new(look, Window::None)),
        }
        scene.answer(observed.as_mut().unwrap());
    }
    let findings = Report::new(&observed.unwrap(), &scene.criteria).groups.remove(0).findings;
    Vec::from_iter(findings.iter().map(|it| format!("{} {}", it.severity.name(), it.code.name()))).join(", ")
}

#[test]
fn an_owner_that_has_not_subscribed_explains_only_a_wait() {
    let with_b = |part: Part| {
        let unsubscribe = |member: &mut Member| member.subscription = Some(Subscription::of(["other".into()]));
        judged(&after(400, [keeping_up(), of("b", part)]), &[400], |_, look| change_member(look, 1, unsubscribe))
    };
    assert_eq!(
        [with_b(stuck()), with_b(stuck().uncommitted()), with_b(keeping_up())],
        ["critical not-subscribed", "warning not-subscribed", ""]
    );
}

#[test]
fn a_topic_that_nobody_was_given_is_a_fault_once_it_has_records() {
    let unassigned = |part: Part| {
        judged(&after(400, [part.uncommitted().unowned()]).with_idle(1), &[400], |_, look| {
            change_member(look, 0, |member| member.subscription = Some(Subscription::of(["t".into()])));
            look.groups[0].membership.as_mut().unwrap().unassigned_topics = vec!["t".into()];
        })
    };
    assert_eq!([unassigned(stuck()), unassigned(still(0, 0))], ["critical not-assigned", ""]);
}

#[test]
fn a_restore_is_a_warning_until_it_stalls() {
    let restoring = |part: Part, offset: fn(i64) -> i64| {
        judged(&after(600, [part]), &[300, 400, 500, 600], |second, look| {
            let restore = Restore { offset: offset(second), end: 80_000 };
            change_member(look, 0, |member| member.restores = [(("t".into(), 0), restore)].into());
        })
    };
    assert_eq!(restoring(stuck(), |t| 100 * t), "warning restoring-state");
    assert_eq!(restoring(stuck(), |t| 100 * t.min(400)), "critical consumer-stopped");
    assert_eq!(restoring(keeping_up(), |_| 70_000), "");
}

#[test]
fn only_a_sink_that_commits_by_count_may_hold_stale_records() {
    let quiet = || part(|_| 0, |t| 37 * t.min(20) / 20);
    let uneven = |t: i64| 10 * t + t * t / 200;
    let by_count = part(move |t| uneven(t) / 500 * 500, uneven);
    let on_a_timer = part(|t| 10 * (t / 50 * 50), |t| 10 * t);
    let of_batches = part(move |t| uneven(t) / 500 * 500, move |t| uneven(t) / 500 * 500);
    check([
        (after(420, [by_count, quiet()]), "info stuck-partition"),
        (after(420, [on_a_timer, quiet()]), "warning stuck-partition"),
        (after(420, [of_batches, quiet()]), "warning stuck-partition"),
    ]);
}
