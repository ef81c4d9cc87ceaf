use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::scene::*;
use crate::analysis::{Flag, Status, Trend};

/// Commit, start and end in each sample, with no order among them.
fn any_samples() -> impl Strategy<Value = Vec<(i64, i64, i64)>> {
    let offset = || prop_oneof![8 => 0..30i64, 1 => i64::MAX - 3..=i64::MAX];
    prop::collection::vec((offset(), offset(), offset()), 1..8)
}

fn part_of(samples: &[(i64, i64, i64)]) -> Part {
    let series = |pick: fn(&(i64, i64, i64)) -> i64| {
        let values: Vec<_> = samples.iter().map(pick).collect();
        move |t: i64| values[t as usize % values.len()]
    };
    part(series(|s| s.0), series(|s| s.2)).starting(series(|s| s.1))
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, cases: 1000, ..Config::default() })]

    #[test]
    fn any_history_gives_a_consistent_row(samples in any_samples(), other in any_samples(), open in 0..60i64) {
        let report = scene(samples.len() as i64 - 1, [part_of(&samples).open_from(open), part_of(&other)]).report();
        let (group, row) = report.rows().next().unwrap();
        let (commit, _, end) = *samples.last().unwrap();
        prop_assert_eq!(row.lag(), Some(end - commit));
        prop_assert_eq!(row.flags.has(Flag::Negative), commit > end);
        prop_assert!((0..=(end - commit).max(0)).contains(&row.backlog().unwrap()));
        prop_assert!(group.totals.total_lag >= row.lag() && group.totals.status >= row.status);
        let worst = group.findings.iter().map(|finding| finding.severity.status()).max().unwrap_or(Status::Ok);
        prop_assert!(worst <= group.totals.status);
        prop_assert_eq!(worst == Status::Critical, group.totals.status == Status::Critical);
        for number in [row.age_seconds(), row.produce_rate(), row.consume_rate(), row.drain_seconds()] {
            prop_assert!(number.is_none_or(|number| number.is_finite() && number >= 0.0));
        }
        if row.flags.has(Flag::Frozen) {
            prop_assert!(samples.iter().all(|sample| sample.0 == commit) && row.backlog() > Some(0));
            prop_assert!(!row.flags.has(Flag::MarkersOnly) && !row.flags.has(Flag::OpenTransaction));
        }
    }

    #[test]
    fn a_sawtooth_is_never_growth(rate in 1..5000i64, cycle in 1..10i64, phase in 0..10i64, behind in 0..5000i64) {
        let commit = move |t: i64| (t + phase) / cycle * cycle * rate;
        let group = scene(30, [part(commit, move |t| (t + phase) * rate + behind)]).group();
        prop_assert_eq!((group.totals.trend, group.totals.status), (Some(Trend::Steady), Status::Ok));
    }
}
