use super::scene::*;
use crate::analysis::Trend::{self, *};

#[test]
fn trend_sees_through_the_commit_cycle() {
    let every = |cycle: i64, rate: i64| move |t: i64| 1000 + t / cycle * cycle * rate;
    let cases: [(Part, Option<Trend>); 10] = [
        (part(every(5, 100), |t| 1000 + 100 * t), Some(Steady)),
        (part(every(5, 100), |t| 5000 + 100 * t), Some(Steady)),
        (part(every(5, 60), |t| 1000 + 100 * t), Some(Growing)),
        (part(every(5, 200), |t| 9000 + 100 * t), Some(Draining)),
        (part(every(1, 99), |t| 1000 + 100 * t), Some(Steady)),
        (part(every(1, 90), |t| 1000 + 100 * t), Some(Growing)),
        // One burst is not growth.
        (part(every(1, 10), |t| 1100 + 10 * t + if t > 25 { 500 } else { 0 }), None),
        (still(10, 20), Some(Steady)),
        (part(|_| 10, |t| 20 + t), Some(Growing)),
        (part(|_| 10, |t| 10 + t / 28), None),
    ];
    for (index, (part, trend)) in cases.into_iter().enumerate() {
        assert_eq!(scene(28, [part]).group().rows[0].trend(), trend, "case {index}");
    }
}

#[test]
fn time_to_drain_comes_from_the_net_rate() {
    let row = scene(10, [part(|t| 150 * t, |t| 2000 + 100 * t)]).group().rows.remove(0);
    assert_eq!((row.produce_rate(), row.consume_rate()), (Some(100.0), Some(150.0)));
    assert_eq!((row.backlog(), row.drain_seconds()), (Some(1500), Some(30.0)));
}

#[test]
fn a_rewind_is_no_negative_rate() {
    let row = scene(10, [part(|t| if t < 5 { 100 } else { 20 }, |_| 100)]).group().rows.remove(0);
    assert_eq!((row.consume_rate(), row.trend()), (None, None));
}

#[test]
fn a_clock_that_is_set_back_starts_the_history_anew() {
    let scene = scene(5, [still(5, 10)]);
    let mut observed = scene.observed();
    observed.push(scene.snapshot(-100));
    assert_eq!(observed.sampled_seconds(), None);
}
