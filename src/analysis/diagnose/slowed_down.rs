//! Input is as before, and members handle much less than they did.

use super::evidence::{self, places};
use super::{Case, Code, Finding, severity};
use crate::analysis::progress::MemberPace;
use crate::analysis::thresholds::RESTART;
use crate::analysis::{Row, Rule, time};
use crate::words::{duration, rate};

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let has_as_good_as_stopped = |rows: &[&Row]| rows.iter().any(|row| row.rule() == Some(Rule::Trickle));
    let mut slowed = case.falling_behind();
    slowed.retain(|(pace, rows)| {
        has_as_good_as_stopped(rows) || (pace.change.surges.is_empty() && has_slowed(case, pace))
    });
    let rows: Vec<&Row> = slowed.iter().flat_map(|(_, rows)| rows).copied().collect();
    if rows.is_empty() {
        return Vec::new();
    }
    let shifts = || slowed.iter().map(|(pace, _)| pace.change.slowdown);
    let since = shifts().flatten().map(|it| it.since).reduce(f64::min);
    let rates = shifts().try_fold((0.0, 0.0), |(before, after), it| Some((before + it?.before, after + it?.after)));
    let summary = match rates.zip(since) {
        Some(((before, after), since)) => format!(
            "The group has slowed down from {} to {} offsets a second, at about {:.0}, {} ago.",
            rate(before),
            rate(after),
            time::timestamp(since),
            duration(case.observed.now() - since)
        ),
        None => "The group has slowed down, to under a tenth of its earlier pace.".to_owned(),
    };
    let written = slowed.iter().map(|(pace, _)| pace.produce_rate).sum::<Option<f64>>();
    let finding = Finding::new(Code::SlowedDown, severity(&rows), &rows, summary)
        .seen([format!("Lag grows on {}: {}", places(&rows), evidence::waited(&rows))])
        .seen(written.map(|written| format!("There, {} offsets a second are written.", rate(written))))
        .because("Something that the consumers wait for has become slow or is down, such as a database or the destination of their records. Or a deployment has made them slower. More consumers will not help.")
        .may_be_a_quota(case)
        .say("Read the consumers' logs from that time, and call the owner of whatever they wait for.");
    vec![finding]
}

/// A group that has lost members handles less too, so the pace of each member is compared.
fn has_slowed(case: &Case, pace: &MemberPace) -> bool {
    let Some(slowdown) = pace.change.slowdown else { return false };
    let before = case.activity().and_then(|it| it.members.at(slowdown.since - RESTART));
    before.is_none_or(|members| Some(members.len()) <= case.group.member_count())
}
