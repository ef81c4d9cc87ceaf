//! Lag grows while commits move.

use std::collections::BTreeSet;

use super::evidence::{self, places};
use super::{Case, Code, Finding, Severity};
use crate::words::{count, rate};

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let rows = case.rows(|row| case.is_outpaced(row) && !case.is_claimed(row, &[Code::HotPartition]));
    if rows.is_empty() {
        return Vec::new();
    }
    let summary = format!("Lag grows on {} while commits move.", places(&rows));
    let finding = Finding::new(Code::UnderCapacity, Severity::Warning, &rows, summary)
        .seen([evidence::waited(&rows)])
        .because("Records are written faster than the consumers handle them. If traffic only peaks for now, the lag will drain by itself.");
    let written: Option<f64> = rows.iter().map(|row| row.produce_rate()).sum();
    let consumed: Option<f64> = rows.iter().map(|row| row.consume_rate()).sum();
    let Some((written, consumed)) =
        written.zip(consumed).filter(|(written, consumed)| written > consumed && *consumed > 0.0)
    else {
        return vec![
            finding.seen(["Too few commits were seen to tell how fast it consumes.".to_owned()]).look_longer(case),
        ];
    };
    let finding = finding.seen([format!(
        "There, {} offsets a second are written and {} consumed.",
        rate(written),
        rate(consumed)
    )]);

    // The members that fall behind work at their limit, on these partitions and their others.
    let busy: BTreeSet<_> = rows.iter().filter_map(|row| Some(&row.owner.as_ref()?.consumer_id)).collect();
    if busy.is_empty() {
        return vec![finding.say(format!(
            "It takes about {:.1} times the present consumers to keep up, and more to catch up.",
            written / consumed
        ))];
    }
    let theirs = case.rows(|row| row.owner.as_ref().is_some_and(|owner| busy.contains(&owner.consumer_id)));
    let each = theirs.iter().filter_map(|row| row.consume_rate()).sum::<f64>() / busy.len() as f64;
    let owned = case.rows(|row| row.owner.is_some());
    let needed = (owned.iter().filter_map(|row| row.produce_rate()).sum::<f64>() / each).ceil() as usize;
    let members = case.group.member_count().unwrap_or_default();
    let finding = finding.seen([format!(
        "A busy member handles {} a second, so about {} would keep up. The group has {members}.",
        rate(each),
        count(needed, "consumer")
    )]);
    let widest = case
        .group
        .rows
        .chunk_by(|a, b| a.topic == b.topic)
        .filter(|topic| rows.iter().any(|row| row.topic == topic[0].topic))
        .map(<[_]>::len)
        .max()
        .unwrap_or_default();
    let finding = if needed > widest {
        finding.say(format!(
            "That exceeds the {}, and a consumer without one is idle. Add partitions too, or make handling faster.",
            count(widest, "partition")
        ))
    } else if needed > members {
        finding.say(format!("Scale the group to at least {needed} consumers, and further to catch up."))
    } else {
        finding
            .say("There are enough consumers, but the work is spread unevenly or some are slow. Compare them:")
            .run("describe", &["--members"])
    };
    vec![finding]
}
