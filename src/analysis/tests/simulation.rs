//! Measures the rules on seeded, simulated groups. See the counts with:
//! `cargo test --lib simulation -- --nocapture`

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use fastrand::Rng;

use super::scene::*;
use crate::analysis::diagnose::Code::{self, *};
use crate::analysis::diagnose::Severity;

const GROUPS: u64 = 1_000;
/// Seconds that are simulated before the window. A lasting fault begins half way through them.
const PAST: usize = 200;
const MEMBERS: [&str; 4] = ["a", "b", "c", "d"];
const FAULTS: [Code; 16] = [
    StuckPartition,
    StuckMember,
    ConsumerStopped,
    UnderCapacity,
    HotPartition,
    Draining,
    NegativeLag,
    DataExpired,
    RetentionRisk,
    OffsetsSkipped,
    OffsetsRewound,
    LogShrank,
    OpenTransaction,
    Rebalancing,
    CommitOffByOne,
    ReplicasBehind,
];

#[derive(Clone, Copy, PartialEq)]
enum Traffic {
    Steady,
    Breathing,
    Bursty,
    Idle,
}

struct Group {
    random: Rng,
    fault: Option<Code>,
    traffic: Traffic,
    /// Records a second on a partition, on average.
    rate: f64,
    cycle: usize,
    phases: Vec<usize>,
    has_members: bool,
    window: usize,
    /// When a fault that is an event happens.
    event: usize,
}

fn simulate(seed: u64, fault: Option<Code>, cycles: RangeInclusive<usize>, window: usize) -> Scene {
    use Traffic::*;
    let mut random = Rng::with_seed(seed);
    let cycle = random.usize(cycles);
    let mut group = Group {
        // A fault shows only where there is traffic, but for one.
        traffic: match fault {
            None => [Steady, Breathing, Bursty, Idle][random.usize(..4)],
            Some(CommitOffByOne) => Idle,
            Some(_) => [Steady, Breathing, Bursty][random.usize(..3)],
        },
        rate: 5.0 * 200_f64.powf(random.f64()),
        phases: (0..random.usize(2..=4)).map(|_| random.usize(..cycle)).collect(),
        has_members: match fault {
            None | Some(ConsumerStopped) => random.u8(..4) > 0,
            Some(fault) => fault != OffsetsSkipped,
        },
        event: PAST + random.usize(2..window - 2),
        random,
        fault,
        cycle,
        window,
    };
    let parts: Vec<_> = (0..group.phases.len() * 2).map(|index| group.partition(index)).collect();
    let retention = if fault == Some(RetentionRisk) { 3_600 } else { 604_800 };
    scene(window as i64, parts).retaining(retention, None, "delete")
}

impl Group {
    fn arrivals(&mut self, second: usize) -> f64 {
        let noise = 0.7 + 0.6 * self.random.f64();
        match self.traffic {
            Traffic::Steady => self.rate * noise,
            Traffic::Breathing => self.rate * noise * (1.0 + 0.5 * (second as f64 / 7.0).sin()),
            Traffic::Bursty => self.rate * noise * if self.random.u8(..10) == 0 { 7.0 } else { 1.0 / 3.0 },
            Traffic::Idle => f64::from(self.random.u8(..100) == 0),
        }
    }

    fn partition(&mut self, index: usize) -> Part {
        let member = index / 2;
        let is_struck = match self.fault {
            Some(
                StuckPartition | HotPartition | NegativeLag | DataExpired | OpenTransaction | LogShrank
                | ReplicasBehind,
            ) => index == 0,
            Some(StuckMember) => member == 0,
            _ => true,
        };
        let fault = self.fault.filter(|_| is_struck);
        let capacity = self.rate * (1.5 + 8.0 * self.random.f64().powi(2));
        let short = self.rate * (0.3 + 0.4 * self.random.f64());
        let (mut written, mut read, mut commit) = (1_000.0, 1_000.0, 1_000);
        let (mut ends, mut commits) = (Vec::new(), Vec::new());
        for second in 0..=PAST + self.window {
            let begun = second >= PAST / 2;
            written += self.arrivals(second) * if fault == Some(HotPartition) && begun { 12.0 } else { 1.0 };
            let speed = match fault.filter(|_| begun) {
                Some(
                    StuckPartition | StuckMember | ConsumerStopped | RetentionRisk | OffsetsSkipped | DataExpired
                    | OpenTransaction,
                ) => 0.0,
                Some(UnderCapacity) => short,
                Some(HotPartition) => capacity.min(4.0 * self.rate),
                _ => capacity.max(1.0),
            };
            if fault == Some(Draining) && second == PAST / 2 {
                written += capacity * 1_000.0;
            }
            read = written.floor().min(read + speed);
            if second % self.cycle == self.phases[member] {
                commit = read as i64 - i64::from(fault == Some(CommitOffByOne));
            }
            match fault.filter(|_| second == self.event) {
                Some(OffsetsSkipped) => (read, commit) = (written, written as i64),
                Some(OffsetsRewound) => (read, commit) = (0.0, 0),
                Some(LogShrank) => (written, read, commit) = (0.0, 0.0, 0),
                _ => {}
            }
            ends.push(written as i64);
            commits.push(if fault == Some(NegativeLag) { 1 << 40 } else { commit });
        }
        let arrived = ends.iter().position(|end| *end > commit).unwrap_or(ends.len() - 1);
        let age = (ends.len() - 1 - arrived) as f64;
        let (has_members, churn) = (self.has_members, self.random.i64(3..12));
        let owner = move |t: i64| {
            let turn = if fault == Some(Rebalancing) { (t / churn) as usize } else { 0 };
            has_members.then_some(MEMBERS[(member + turn) % MEMBERS.len()])
        };
        let part = part(move |t| commits[PAST + t as usize], move |t| ends[PAST + t as usize]).aged(age).owned(owner);
        match fault {
            Some(DataExpired) => part.starting(move |_| commit + 50),
            Some(OpenTransaction) => part.open_from(commit),
            Some(ReplicasBehind) => part.behind_on(2),
            _ => part,
        }
    }
}

#[test]
fn no_healthy_group_gets_a_critical_finding() {
    let mut counts = BTreeMap::new();
    for seed in 0..GROUPS {
        let findings = simulate(seed, None, 1..=60, 30).group().findings;
        let worst = findings.first().map(|finding| (finding.severity, finding.code.name()));
        assert!(worst.is_none_or(|(severity, _)| severity < Severity::Critical), "seed {seed}: {findings:#?}");
        *counts.entry(worst).or_insert(0) += 1;
    }
    println!("healthy, commits every 1 to 60 s, 30 s window, by worst finding: {counts:?}");
}

/// How many have their fault as the first finding. That of retention comes after its cause.
fn right_causes(cycles: RangeInclusive<usize>, window: usize) -> u64 {
    let mut misses = BTreeMap::new();
    for seed in 0..GROUPS {
        let fault = FAULTS[seed as usize % FAULTS.len()];
        let findings = simulate(seed, Some(fault), cycles.clone(), window).group().findings;
        let named =
            findings.iter().take(if fault == RetentionRisk { 2 } else { 1 }).any(|finding| finding.code == fault);
        if !named {
            *misses.entry((fault.name(), findings.first().map(|finding| finding.code.name()))).or_insert(0) += 1;
        }
    }
    let right = GROUPS - misses.values().sum::<u64>();
    println!("faulty, commits every {cycles:?} s, {window} s window: {right} of {GROUPS} right; missed {misses:?}");
    right
}

#[test]
fn faults_are_named_when_the_window_holds_three_commits() {
    assert!(right_causes(1..=10, 30) >= 950);
    assert!(right_causes(1..=60, 180) >= 950);
}

#[test]
fn most_faults_are_named_even_when_it_does_not() {
    assert!(right_causes(1..=60, 30) >= 600);
}
