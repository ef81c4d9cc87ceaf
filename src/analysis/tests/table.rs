//! What the tables of histories share. Their cases come in pairs, one on each side of a boundary.

use super::scene::*;
use crate::analysis::diagnose::Finding;
use crate::render::Invocation;

#[track_caller]
pub fn check<const N: usize>(cases: [(Scene, &str); N]) {
    let (found, expected): (Vec<_>, Vec<_>) = cases.into_iter().map(|(scene, it)| (scene.diagnosis(), it)).unzip();
    let wrong: Vec<_> =
        found.iter().zip(expected).enumerate().filter(|(_, (found, expected))| found != expected).collect();
    assert!(wrong.is_empty(), "the case, what was found and what was expected: {wrong:?}");
}

/// All that a finding says.
pub fn text(finding: &Finding) -> String {
    let steps = finding.next_steps.iter().map(|step| Invocation::default().step("g", step));
    let lines = [finding.summary.clone(), finding.cause.clone()].into_iter().chain(finding.evidence.clone());
    lines.chain(steps).collect::<Vec<_>>().join("\n")
}

/// Asserts that the first finding says each of `words`, but for those that start with `!`.
#[track_caller]
pub fn says(scene: Scene, words: &[&str]) {
    has_words(&scene.group().findings[0], words);
}

#[track_caller]
pub fn has_words(finding: &Finding, words: &[&str]) {
    let text = text(finding);
    for word in words.iter().chain(&["!--execute"]) {
        let (word, is_wanted) = word.strip_prefix('!').map_or((*word, true), |word| (word, false));
        assert_eq!(text.contains(word), is_wanted, "{word:?} in\n{text}");
    }
}

pub fn stuck() -> Part {
    part(|_| 50, |t| 100 + 10 * t)
}

pub fn of(owner: &'static str, part: Part) -> Part {
    part.owned(move |_| Some(owner))
}

/// Offsets a second, with 1000 behind at first.
pub fn paced(written: i64, consumed: i64) -> Part {
    part(move |t| consumed * t, move |t| 1000 + written * t).aged(20.0)
}

/// About ten records a second, committed at this interval until `last`.
pub fn committing(interval: i64, last: i64) -> Part {
    let end = |t: i64| 10 * t + t * t % 7;
    part(move |t| end(t.min(last) / interval * interval), move |t| end(t) + 1)
}
