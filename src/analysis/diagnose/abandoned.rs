//! Nobody runs a group any more, or its members have left a topic.

use super::evidence;
use super::{Action, Case, Code, Finding, Severity};
use crate::analysis::abandoned::is_console_consumer;
use crate::analysis::{Flag, Row, time};
use crate::snapshot::Name;
use crate::words::duration;

pub(super) fn of_group(case: &Case) -> Finding {
    let rows: Vec<_> = case.group.rows.iter().collect();
    let finding = if is_console_consumer(&case.group.name) {
        Finding::new(Code::Abandoned, Severity::Info, &rows, "A console consumer has left this group behind.".into())
            .seen([evidence::waited(&rows)])
            .because("kafka-console-consumer makes up a new group for each run.")
    } else {
        let summary = format!("The group has no members, and {}.", silence(case, None));
        Finding::new(Code::Abandoned, Severity::Info, &rows, summary)
            .seen([evidence::waited(&rows)])
            .because("Its application was retired or renamed. A job that runs very seldom looks the same, and so does an outage that nobody has noticed.")
    };
    if case.group.is_share {
        return finding.say("If it is not coming back, delete it with Kafka's kafka-share-groups.");
    }
    finding
        .say("If it is not coming back, see this plan to delete it. It changes nothing:")
        .run(Action::PlanGroupDeletion)
}

pub(super) fn of_topics(case: &Case) -> Vec<Finding> {
    let rows: Vec<_> = case.group.rows.iter().filter(|row| row.flags.contains(Flag::Abandoned)).collect();
    let of_topic = |rows: &[&Row]| {
        let topic = &rows[0].topic;
        let summary = format!("The group has left {topic}: no member reads it, and {}.", silence(case, Some(topic)));
        let finding = Finding::new(Code::Abandoned, Severity::Info, rows, summary)
            .seen([evidence::waited(rows)])
            .because("The members no longer subscribe to the topic. Kafka keeps their old commits, and that lag does not count towards the status.");
        if case.group.is_share {
            return finding.say("If that is meant, delete its offsets there with Kafka's kafka-share-groups.");
        }
        finding
            .say("If that is meant, see this plan to delete those commits. It changes nothing:")
            .run(Action::PlanDeletion(topic.clone()))
    };
    rows.chunk_by(|a, b| a.topic == b.topic).map(of_topic).collect()
}

/// Old records wait for nobody, and nothing shows since when.
pub(super) fn unproven(case: &Case) -> Vec<Finding> {
    let rows: Vec<_> = case.group.rows.iter().filter(|row| row.may_be_abandoned()).collect();
    if rows.is_empty() {
        return Vec::new();
    }
    let summary = format!("Nobody is seen to read {}, which may be abandoned.", evidence::places(&rows));
    let finding = Finding::new(Code::Undecided, Severity::Warning, &rows, summary)
        .seen([evidence::waited(&rows)])
        .because("A retired application looks like this. So does one that stopped a moment ago on old records, and a job without members that works through them.");
    let limit = duration(case.group.criteria.abandoned_after.as_secs_f64());
    let finding = match &case.group.membership {
        Some(it) if it.lacks_subscriptions() => finding.say(
            "Check whether its members subscribe to the topic. Only the direct client can tell, which is off with --no-direct and with Kerberos.",
        ),
        _ => finding.say(format!(
            "Ask its owner. laglens can tell from __consumer_offsets, or once serve or a --state-file has followed it for {limit}."
        )),
    };
    vec![finding]
}

fn silence(case: &Case, topic: Option<&Name>) -> String {
    match case.activity().and_then(|activity| activity.last_commit(topic, case.observed.now())) {
        Some(last) if let Some(at) = last.at => {
            format!("its last commit came {} ago, at {:.0}", duration(last.seconds), time::timestamp(at))
        }
        Some(last) => format!("its commits have not moved for at least {}", duration(last.unchanged_seconds)),
        None => "it has no commit".to_owned(),
    }
}
