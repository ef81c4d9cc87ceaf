//! `CASES` sets how many cases are run, and `SEED` the first seed.

use std::collections::BTreeMap;

use super::commands::{self, Outcome};
use super::judge::Judge;
use super::story::{Choice, Command, Condition, Hindrances, Neighbour, Story};
use super::world::World;
use super::{MINUTE, SECOND};
use crate::parallel;

const USUAL_CASES: u64 = 6000;

#[derive(Default)]
struct Tally {
    /// For each property that was broken: how often, and the first seeds.
    objections: BTreeMap<&'static str, (usize, Vec<u64>)>,
    /// Runs of plain `check` on a healthy group with all evidence, and the seeds of those that did not pass.
    healthy_checks: usize,
    held_up: Vec<u64>,
    /// How often each answer was given that needs a proof.
    good_answers: BTreeMap<&'static str, usize>,
}

impl Tally {
    fn add(&mut self, seed: u64, verdict: Verdict) {
        if let Some(objection) = verdict.objection {
            let (count, seeds) = self.objections.entry(objection).or_default();
            *count += 1;
            seeds.extend((seeds.len() < 3).then_some(seed));
        }
        self.healthy_checks += usize::from(verdict.healthy_check_passed.is_some());
        self.held_up.extend((verdict.healthy_check_passed == Some(false)).then_some(seed));
        verdict.good_answer.into_iter().for_each(|answer| *self.good_answers.entry(answer).or_default() += 1);
    }
}

struct Verdict {
    objection: Option<&'static str>,
    healthy_check_passed: Option<bool>,
    good_answer: Option<&'static str>,
}

fn play(story: &Story) -> (Outcome, Verdict) {
    let world = World::of(&story.consumer);
    let outcome = commands::run(story, &world);
    let judge = Judge::new(story, &world, &outcome);
    let is_healthy_check =
        story.command == Command::Check(Condition::None) && judge.is_healthy() && judge.has_all_evidence();
    let good_answers = [
        (outcome.exit_code == Some(0), "passed"),
        (outcome.is_chosen_as_idle, "idle"),
        (outcome.status == Some("abandoned"), "abandoned"),
    ];
    let verdict = Verdict {
        objection: judge.objection(),
        healthy_check_passed: is_healthy_check.then_some(outcome.exit_code == Some(0)),
        good_answer: good_answers.into_iter().find_map(|(is_given, answer)| is_given.then_some(answer)),
    };
    (outcome, verdict)
}

fn tell(seed: u64) -> String {
    let story = Story::of(seed);
    let (Outcome { at, exit_code, status, rules, findings, .. }, _) = play(&story);
    format!(
        "  SEED={seed}: {story}\n    At {}s: exit code {exit_code:?}, status {status:?}, rules {rules:?}, findings {findings:?}.\n",
        at / 1000
    )
}

#[test]
fn no_good_answer_is_false_and_healthy_groups_pass() {
    let setting = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().expect("a whole number"));
    let (first, cases) = (setting("SEED").unwrap_or(0), setting("CASES").unwrap_or(USUAL_CASES));
    let seeds = Vec::from_iter(first..first + cases);
    let verdicts =
        parallel::map_runs(&seeds, 50, |seeds| Vec::from_iter(seeds.iter().map(|seed| play(&Story::of(*seed)).1)));
    let mut tally = Tally::default();
    seeds.iter().zip(verdicts.flatten()).for_each(|(seed, verdict)| tally.add(*seed, verdict));

    let Tally { objections, healthy_checks, held_up, good_answers } = tally;
    println!("{cases} cases: {good_answers:?}. {} of {healthy_checks} healthy checks did not pass.", held_up.len());
    let mut failures = String::new();
    for (objection, (count, seeds)) in objections {
        failures += &format!("{count} times, {objection}:\n{}", String::from_iter(seeds.into_iter().map(tell)));
    }
    if 100 * held_up.len() >= healthy_checks.max(1) {
        failures +=
            &format!("healthy groups do not pass:\n{}", String::from_iter(held_up.into_iter().take(8).map(tell)));
    }
    assert!(failures.is_empty(), "{failures}");
    // Never to give a good answer would break no property.
    assert!(cases < USUAL_CASES || good_answers.values().filter(|count| **count as u64 > cases / 500).count() == 3);
}

/// Gives single looks at a named group, with nothing hidden.
fn plain_looks() -> impl Iterator<Item = (u64, Story)> {
    let (command, choice, hindrances) = (Command::Groups, Choice::Named, Hindrances::default());
    (0..1000).map(move |seed| (seed, Story { command, choice, hindrances, ..Story::of(seed) }))
}

#[test]
fn a_neighbours_commits_and_transactions_make_no_status_milder() {
    let gravity =
        |status| ["abandoned", "ok", "warning", "unknown", "critical"].iter().position(|it| Some(*it) == status);
    for (seed, story) in plain_looks() {
        let alone = play(&story).0.status;
        for neighbour in [Neighbour::CommitsEvery(40 * SECOND), Neighbour::HasTransactionOpenFrom(-3 * MINUTE)] {
            let hindrances = Hindrances { neighbour: Some(neighbour), ..story.hindrances };
            let story = Story { hindrances, ..story.clone() };
            let beside = play(&story).0.status;
            assert!(gravity(beside) >= gravity(alone), "seed {seed} is {beside:?}, and {alone:?} alone: {story}");
        }
    }
}

#[test]
fn a_look_explains_what_is_not_ok() {
    for (seed, story) in plain_looks() {
        let Outcome { status, group, .. } = play(&story).0;
        assert!(status == Some("ok") || !group.unwrap().findings.is_empty(), "seed {seed} is {status:?}: {story}");
    }
}
