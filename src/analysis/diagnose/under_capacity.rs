//! Lag grows while commits move, and no one member, partition or assignment is to blame.

use super::evidence::{self, places};
use super::{Action, Case, Code, Finding, consumers_needed, severity};
use crate::analysis::Row;
use crate::analysis::progress::MemberPace;
use crate::words::{count, rate};

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let behind = case.falling_behind();
    let rows: Vec<&Row> = behind.iter().flat_map(|(_, rows)| rows).copied().collect();
    if rows.is_empty() {
        return Vec::new();
    }
    let summary = format!("Lag grows on {} while commits move.", places(&rows));
    let finding = Finding::new(Code::UnderCapacity, severity(&rows), &rows, summary)
        .seen([evidence::waited(&rows)])
        .because("Records are written faster than the consumers handle them.")
        .may_be_a_quota(case);
    let sum = |of: fn(&MemberPace) -> Option<f64>| behind.iter().map(|(pace, _)| of(pace)).sum::<Option<f64>>();
    let rates = sum(|pace| pace.produce_rate).zip(sum(|pace| pace.consume_rate));
    let Some((written, consumed)) = rates.filter(|(written, consumed)| written > consumed && *consumed > 0.0) else {
        return vec![
            finding.seen(["Too few commits were seen to tell how fast it consumes.".to_owned()]).look_longer(case),
        ];
    };
    let finding = finding.seen([format!(
        "There, {} offsets a second are written and {} consumed.",
        rate(written),
        rate(consumed)
    )]);
    let standing = case.rows(|row| row.facts().is_some_and(|it| it.wait > it.thresholds.long && !it.is_its_own_habit));
    if !standing.is_empty() {
        let (places, seconds) = (places(&standing), evidence::length_of_wait(&standing));
        let doubt = format!(
            "The commit on {places} has not moved for {seconds}. More consumers help only if it is waiting for its turn, and is not stuck."
        );
        return vec![finding.say(doubt).look_longer(case)];
    }
    let busy: Vec<_> = behind.iter().map(|(pace, _)| *pace).collect();
    let Some((consumers, to_drain)) = consumers_needed::by_pace_of(case, &busy) else {
        let times = written / consumed;
        return vec![
            finding.say(format!(
                "It takes about {times:.1} times the present consumers to keep up, and more to catch up."
            )),
        ];
    };

    let (each, owned, needed) =
        (consumed / busy.len() as f64, case.rows(|row| row.owner.is_some()), consumers.to_keep_up);
    let (members, partitions) = (case.group.member_count().unwrap_or_default(), owned.len());
    let present = evidence::idle_members(case).unwrap_or_else(|| format!("the group has {members}"));
    let finding = finding.seen([
        format!(
            "A busy member handles {} a second, so it takes about {} to keep up. At present {present}.",
            rate(each),
            count(needed, "consumer")
        ),
        to_drain,
    ]);
    let finding = Finding { consumers_needed: Some(consumers), ..finding };
    let finding = if needed > partitions {
        let more = if members < partitions {
            format!(" Also scale the group to {partitions}, so that each partition has a consumer.")
        } else {
            String::new()
        };
        finding
            .say(format!("Make handling faster, or parallel within each consumer: no more than {partitions} can be at work, one on each partition.{more}"))
            .say("Add partitions only if that cannot be done. It cannot be undone, moves keys to other partitions, and leaves today's backlog where it is.")
    } else if needed > members {
        finding.say(format!("Scale the group to at least {needed} consumers, and further to catch up."))
    } else {
        finding
            .say("There are enough consumers, but some get more traffic than others. Compare them:")
            .run(Action::ListMembers)
    };
    vec![finding]
}
