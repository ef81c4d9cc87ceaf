//! What must hold of every history. The recordings are held to the same in `applications.rs`.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::scene::*;
use crate::analysis::{Criteria, Flag, Observations, Report, Status, Trend, Window};

/// Commit, start and end in each look, with no order among them.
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

/// A group that commits on a timer. At second 300 some of its partitions stop, and one last commit may follow.
#[derive(Debug, Clone)]
struct Outage {
    interval: i64,
    /// The timer is ahead by so many seconds.
    phase: i64,
    /// For each partition, these are its records a second, its member, and whether it stops. The first always does.
    partitions: Vec<(i64, usize, bool)>,
    members_leave: bool,
}

const STOP: i64 = 300;

fn any_outage() -> impl Strategy<Value = Outage> {
    let partitions = prop::collection::vec((1..40i64, 0..2usize, any::<bool>()), 1..4);
    (prop::sample::select(vec![1, 5, 30, 60]), 0..60i64, partitions, any::<bool>())
        .prop_map(|(interval, phase, partitions, members_leave)| Outage { interval, phase, partitions, members_leave })
}

impl Outage {
    /// After the stop, records come so many times as fast.
    fn parts(&self, surge: i64) -> Vec<Part> {
        let Self { interval, phase, members_leave, .. } = *self;
        let part = |(index, &(rate, member, stops)): (usize, &(i64, usize, bool))| {
            let stops = stops || index == 0 || members_leave;
            let end = move |t: i64| rate * t + if stops { (surge - 1) * rate * (t - STOP).max(0) } else { 0 };
            // One second's records are in flight at each commit.
            let commit = move |t: i64| {
                let t = if members_leave { t.min(STOP) } else { t };
                let handled_until = (t - (t + phase) % interval - 1).max(0);
                end(if stops { handled_until.min(STOP) } else { handled_until })
            };
            part(commit, end).owned(move |t| (!members_leave || t <= STOP).then_some(["a", "b"][member]))
        };
        self.partitions.iter().enumerate().map(part).collect()
    }

    fn status(&self, seconds: i64, surge: i64) -> Status {
        after(STOP + seconds, self.parts(surge)).group().totals.status
    }
}

/// Gives the status after looks at these seconds.
fn followed(scene: Scene, seconds: impl Iterator<Item = i64>) -> Status {
    let mut observed = None::<Observations>;
    for look in seconds.map(|second| scene.snapshot(second)) {
        match &mut observed {
            Some(observed) => observed.push(look),
            None => observed = Some(Observations::new(look, Window::None)),
        }
        scene.answer(observed.as_mut().unwrap());
    }
    Report::new(&observed.unwrap(), &Criteria::default()).groups[0].totals.status
}

fn config(cases: u32) -> Config {
    Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, cases, ..Config::default() }
}

proptest! {
    #![proptest_config(config(1000))]

    #[test]
    fn any_history_gives_a_consistent_row(samples in any_samples(), other in any_samples(), open in 0..60i64) {
        let report = scene(samples.len() as i64 - 1, [part_of(&samples).open_from(open), part_of(&other)]).report();
        let (group, row) = report.rows().next().unwrap();
        let (commit, _, end) = *samples.last().unwrap();
        prop_assert_eq!(row.lag(), Some(end - commit));
        prop_assert_eq!(row.flags.contains(Flag::Negative), commit > end);
        prop_assert!((0..=(end - commit).max(0)).contains(&row.backlog().unwrap()));
        prop_assert!(group.totals.total_lag >= row.lag() && group.totals.status >= row.status);
        let worst = group.findings.iter().map(|finding| finding.severity.status()).max().unwrap_or(Status::Ok);
        prop_assert!(worst <= group.totals.status);
        prop_assert_eq!(worst == Status::Critical, group.totals.status == Status::Critical);
        for number in [row.age_seconds(), row.produce_rate(), row.consume_rate(), row.drain_seconds()] {
            prop_assert!(number.is_none_or(|number| number.is_finite() && number >= 0.0));
        }
        if row.flags.contains(Flag::Frozen) {
            prop_assert!(samples.iter().all(|sample| sample.0 == commit) && row.backlog() > Some(0));
            prop_assert!(!row.flags.contains(Flag::MarkersOnly) && !row.flags.contains(Flag::OpenTransaction));
        }
    }

    #[test]
    fn a_sawtooth_is_never_growth(rate in 1..5000i64, cycle in 1..10i64, phase in 0..10i64, behind in 0..5000i64) {
        let commit = move |t: i64| (t + phase) / cycle * cycle * rate;
        let group = scene(30, [part(commit, move |t| (t + phase) * rate + behind)]).group();
        prop_assert_eq!((group.totals.trend, group.totals.status), (Some(Trend::Steady), Status::Ok));
    }
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn more_harm_never_gives_a_milder_verdict(outage in any_outage(), seconds in 0..300i64, longer in 1..100i64, surge in 2..20i64) {
        let status = outage.status(seconds, 1);
        prop_assert!(outage.status(seconds + longer, 1) >= status);
        prop_assert!(outage.status(seconds, surge) >= status);
        prop_assert!(seconds < 120 || status >= Status::Warning);
        prop_assert!(seconds < 240 || status == Status::Critical);
    }

    #[test]
    fn less_evidence_never_turns_an_outage_into_ok(outage in any_outage(), seconds in 90..300i64, looks in 0..20i64) {
        let now = STOP + seconds;
        let without_past = || scene(0, outage.parts(1));
        prop_assert!(followed(without_past(), now - looks..=now) >= Status::Warning);
        prop_assert!(followed(without_past().unnamed(), now - looks..=now) >= Status::Warning);
        prop_assert!(after(now, outage.parts(1).into_iter().map(Part::unreadable)).group().totals.status >= Status::Warning);
    }

    #[test]
    fn an_offsets_topic_whose_end_is_hidden_takes_nothing_from_the_looks(outage in any_outage(), hidden in 200..STOP) {
        let (now, cluster) = (STOP + 300, after(0, outage.parts(1)).logged_until(hidden));
        prop_assert_eq!(followed(cluster, (STOP - 150..=now).step_by(15)), Status::Critical);
    }

    #[test]
    fn all_commands_agree(outage in any_outage(), steps in 0..20i64, interval in prop::sample::select(vec![5, 15])) {
        // The second is none at which a verdict changes.
        let now = STOP + 7 + 15 * steps;
        let cluster = || after(now, outage.parts(1));
        let status = cluster().group().totals.status;
        prop_assert_eq!(cluster().unnamed().group().totals.status, status);
        prop_assert_eq!(followed(cluster().unnamed(), (now - 150..=now).step_by(interval)), status);
    }
}
