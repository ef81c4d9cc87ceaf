//! Records wait and no commit of the group moves, or none on a topic that its members have left.

use super::evidence::{self, places};
use super::{Case, Code, Finding, severity};
use crate::analysis::Row;
use crate::words::{self, count, duration};

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let halted = case.unexplained_halts();
    if case.group.rows.iter().any(|row| case.is_moving(row)) {
        return abandoned(case, &halted).into_iter().collect();
    }
    let Some(seconds) = halted.iter().filter_map(|row| case.halted(row)).reduce(f64::min) else { return Vec::new() };
    if let Some(finding) = abandoned(case, &halted).filter(|finding| finding.partitions.len() == halted.len()) {
        return vec![finding];
    }
    let summary =
        format!("No commit of the group has moved for {}, and records wait on {}.", duration(seconds), places(&halted));
    let finding =
        Finding::new(Code::ConsumerStopped, severity(&halted), &halted, summary).seen([evidence::waited(&halted)]);
    let finding = match case.group.membership.as_ref().map(|membership| &membership.members[..]) {
        Some([]) => finding
            .seen(["Its members are gone: the group is empty.".to_owned()])
            .because("The consumers were stopped, crashed or were expelled. Or they run without membership, as Flink's do, and have stopped committing.")
            .say("Start the consumers, or find out from their logs why they left."),
        Some(members) => {
            let who = words::some_of(members.iter().map(|member| format!("{} on {}", member.label(), member.host)));
            finding
                .seen([format!("{} present but silent: {who}.", count(members.len(), "member"))])
                .because("The consumers are alive but do no work: they may all wait on something they share, such as a database.")
                .say("Read the consumers' logs, and take a thread dump of one.")
        }
        None => finding
            .seen(["Whether it has members is unknown.".to_owned()])
            .because("The consumers are down, or alive and blocked.")
            .say("Check that the consumers are running, and read their logs."),
    };
    let [only] = halted[..] else { return vec![finding.may_be_slow_commits(case, &halted)] };
    let finding = finding.seen(evidence::record(case, only)).because(match only.lag() {
        Some(1) => "With one record waiting, a poison pill looks the same, and so does an application that commits the last offset instead of the next; the next record tells which.",
        _ => "Only one partition has records waiting, so a poison pill there looks the same; the consumer's log, or traffic on another partition, tells which.",
    });
    vec![finding.may_be_slow_commits(case, &halted).offer_to_skip(only)]
}

fn abandoned(case: &Case, halted: &[&Row]) -> Option<Finding> {
    let is_settled = case.group.member_count() > Some(0) && !case.group.state().is_rebalancing();
    let rows: Vec<_> = halted.iter().copied().filter(|row| is_settled && row.owner.is_none()).collect();
    let topic = &rows.first()?.topic;
    let summary = format!("Nobody consumes {}: the group has members, but none owns it.", places(&rows));
    let finding = Finding::new(Code::ConsumerStopped, severity(&rows), &rows, summary)
        .seen([evidence::waited(&rows)])
        .because("The members no longer subscribe to the topic and its commits are left over, or the consumers that read it are gone.")
        .say("If the group should read it, check the subscription. If not, leave it out:")
        .run("diagnose", &[format!("--exclude-topic={topic}")]);
    Some(finding)
}
