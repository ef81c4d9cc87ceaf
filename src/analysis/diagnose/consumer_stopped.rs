//! Records wait and no commit of the group moves, or none on a topic that its members have left.

use std::collections::BTreeSet;

use super::evidence::{self, places};
use super::restoring_state::reconsider;
use super::suspect::suspects;
use super::{Action, Case, Code, Finding, Severity, severity};
use crate::analysis::{Flag, Row, Rule};
use crate::snapshot::GroupState;
use crate::words::{self, count};

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let is_settled = case.group.member_count().is_some_and(|count| count > 0) && !case.group.state().is_rebalancing();
    let is_kept = |row: &Row| case.group.departed_owner(row).is_some();
    let waits = |row: &Row| case.calls_for(row, Code::ConsumerStopped);
    let kept = case.rows(|row| is_kept(row) && (waits(row) || row.flags.contains(Flag::Frozen)));
    let (unowned, halted): (Vec<_>, Vec<_>) =
        case.rows(|row| waits(row) && !is_kept(row)).into_iter().partition(|row| is_settled && row.owner.is_none());
    // Members with nothing to read show no sign of life either way.
    let is_at_work = |rows: Vec<&Row>| {
        let is_recent = |row: &&Row| {
            row.moves() > 0
                && row.rule().is_none_or(Rule::is_at_work)
                && row.last_commit().is_none_or(|last| last.unchanged_seconds < evidence::stuck_for(&halted) / 2.0)
        };
        !rows.iter().any(|row| row.is_for(Code::ConsumerStopped)) && rows.iter().any(is_recent)
    };
    let has_stopped = !halted.is_empty() && !case.group.paces.iter().any(|pace| is_at_work(case.rows_of(pace)));
    let findings = [
        has_stopped.then(|| reconsider(case, stopped(case, &halted), &halted)),
        of_departed(case, &kept),
        of_unowned(case, &unowned),
    ];
    findings.into_iter().flatten().collect()
}

fn of_departed(case: &Case, rows: &[&Row]) -> Option<Finding> {
    let owners: BTreeSet<_> = rows.iter().filter_map(|row| Some(case.group.departed_owner(row)?.label())).collect();
    owners.first()?;
    let summary = format!(
        "Nobody consumes {}: static members have closed, and hold their partitions until their sessions end.",
        places(rows)
    );
    let finding = Finding::new(Code::ConsumerStopped, severity(rows), rows, summary)
        .seen([evidence::waited(rows), format!("Closed: {}.", words::some_of(owners))])
        .because("Kafka keeps a static member's partitions for its restart. Other members get them after group.consumer.session.timeout.ms, 45s by default.")
        .say("Start those consumers again, each with its own group.instance.id.");
    Some(finding)
}

fn stopped(case: &Case, rows: &[&Row]) -> Finding {
    let seconds = evidence::length_of_wait(rows);
    let summary = format!("The group has stopped, and records have waited for {seconds} on {}.", places(rows));
    let finding = Finding::new(Code::ConsumerStopped, severity(rows), rows, summary)
        .seen([evidence::waited(rows)])
        .seen(evidence::last_commit(case, rows));
    let members = case.group.membership.as_ref().map(|membership| &membership.members[..]);
    let finding = match members {
        Some([]) => finding
            .seen(["Its members are gone: the group is empty.".to_owned()])
            .because("The consumers were stopped, or they crash too soon after each start to be seen. Or they run without membership, as Flink's do, and have stopped committing.")
            .say("Check whether the consumers run. Start them if they were stopped.")
            .offer_a_limit(case, rows, "this is a job that runs now and then"),
        Some(members) => {
            let who = words::some_of(members.iter().map(|member| format!("{} on {}", member.label(), member.host)));
            finding
                .seen([format!("{} present but silent: {who}.", count(members.len(), "member"))])
                .because("The consumers are alive, and commit nothing. They may wait on something that they share, such as a database, or be in one long poll. If that outlasts max.poll.interval.ms, 5m by default, they are expelled and start it over.")
                .say("Take a thread dump of one. If it is only slow, lower max.poll.records or raise max.poll.interval.ms.")
        }
        None => finding
            .seen(["Whether it has members is unknown.".to_owned()])
            .because("The consumers are down, or alive and blocked.")
            .say("Check whether the consumers run."),
    };
    let connect = case.group.name.strip_prefix("connect-").map(|connector| {
        let step = "see whether a task has failed: GET /connectors/NAME/status shows its error. A failed task is not restarted by itself.";
        format!("If this is Kafka Connect's sink {}, {step}", words::shell(connector))
    });
    let finding = connect.into_iter().fold(finding, Finding::say);
    let finding = finding.show(case, &suspects(rows)).may_be_slow_commits(rows);
    match rows {
        [only] if members.is_none_or(|members| !members.is_empty()) => {
            let finding = finding.because(match only.lag() {
                Some(1) => "With one record waiting, a poison pill looks the same, and so do a sink that buffers it and an application that commits the last offset instead of the next.",
                _ => "Only one partition has records waiting, so a pause, a sink that buffers them and a poison pill all look the same.",
            });
            if finding.severity == Severity::Critical { finding.offer_to_skip(case, rows) } else { finding }
        }
        _ => finding,
    }
}

fn of_unowned(case: &Case, rows: &[&Row]) -> Option<Finding> {
    let topic = rows.first()?.topic.clone();
    if case.group.state() == GroupState::NotReady {
        let summary = format!("The streams group is not ready, so nobody consumes {}.", places(rows));
        let finding = Finding::new(Code::ConsumerStopped, severity(rows), rows, summary)
            .seen([evidence::waited(rows)])
            .because("Kafka assigns no task while a source or internal topic of the topology is missing, or has the wrong number of partitions.")
            .say("Read the application's log, which names the topic. Create it, or give it the right partitions.");
        return Some(finding);
    }
    let summary = format!("Nobody consumes {}: the group has members, but none owns it.", places(rows));
    let finding = Finding::new(Code::ConsumerStopped, severity(rows), rows, summary)
        .seen([evidence::waited(rows)])
        .because("The members no longer subscribe to the topic and its commits are left over, or the consumers that read it are gone.")
        .say("If the group should read it, check the subscription. If not, leave it out:")
        .run(Action::DiagnoseWithout(topic.clone()))
        .say("If it has left the topic for good, see this plan to delete those commits. It changes nothing:")
        .run(Action::PlanDeletion(topic));
    Some(finding)
}
