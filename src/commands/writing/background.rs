//! Asks the cluster what a plan does not show: who else commits, when commits expire, and what is hidden from us.

use std::time::Duration;

use jiff::Timestamp;

use crate::analysis::reset::{Expiry, Operation, Plan, SILENCE, Unseen};
use crate::analysis::{LastCommit, time};
use crate::kafka::Collector;
use crate::kafka::commit_log::Budget;
use crate::snapshot::{FaultKind, Name, Reach, Snapshot};

const BUDGET: Budget = Budget { most_bytes: 32 << 20, ..Budget::USUAL };

/// Only a right that covers every topic covers this one.
const MADE_UP_TOPIC: &str = "laglens-probe-of-rights";

pub fn add(collector: &mut Collector, plan: &mut Plan, look: &Snapshot) {
    let groups = plan.groups().into_iter().filter(|name| !plan.new_groups.contains(name));
    let groups = groups.filter_map(|name| look.group(&name).cloned());
    let empty = groups.filter(|group| !group.has_members());
    let look = Snapshot {
        taken_at: look.taken_at,
        groups: empty.collect(),
        topics: look.topics.clone(),
        ..Snapshot::default()
    };
    let Some(first) = look.groups.first() else { return };
    if plan.operation == Operation::DeleteGroups {
        plan.may_hide_commits = hides_topics(collector);
    }
    let is_reset = plan.operation == Operation::Reset;
    let coordinator = if is_reset { first.coordinator } else { None };
    let retention = coordinator.and_then(|it| collector.within(collector.time_left() / 4, |c| c.offsets_retention(it)));
    let length = retention.unwrap_or(Duration::ZERO).max(SILENCE.unsigned_abs());
    // Kafka takes times below 1 for requests of another kind.
    let since = look.taken_at.checked_sub(length).unwrap_or_default().max(Timestamp::UNIX_EPOCH + SILENCE);
    // The plan of a deletion shows each group's last commit, so it reads on while that is cheap.
    let wanted = if plan.operation == Operation::DeleteGroups { Timestamp::UNIX_EPOCH + SILENCE } else { since };
    let reach = Reach { needed: since, wanted, needs_a_record: false };
    let reaches = look.groups.iter().map(|group| (group.name.clone(), reach)).collect();
    let pasts = collector.within(collector.time_left() / 2, |it| it.commit_log(&look, &reaches, BUDGET));
    for group in &look.groups {
        let past = pasts.get(&group.name).and_then(|past| past.as_ref().ok());
        plan.unseen.insert(group.name.clone(), Unseen::of(past, look.taken_at));
        if let Some(past) = past.filter(|past| past.whole_until.is_none()) {
            let at = past.last_commit_at();
            let seconds = look
                .taken_at
                .duration_since(at.or(past.first_commit_at()).unwrap_or(past.whole_since))
                .as_secs_f64()
                .max(0.0);
            plan.last_commits
                .insert(group.name.clone(), LastCommit { at: at.map(time::of), seconds, unchanged_seconds: seconds });
        }
        if is_reset {
            plan.expiries.insert(group.name.clone(), Expiry::of(group, past, retention, look.taken_at));
        }
    }
}

/// Kafka leaves the topics that we may not describe out of a group's commits, without a sign.
fn hides_topics(collector: &mut Collector) -> bool {
    let probed = collector.topics(&[Name::from(MADE_UP_TOPIC)]);
    // Only a broker that has answered for the topic shows that nothing is hidden.
    probed.values().all(|topic| topic.partitions.as_ref().is_err_and(|it| it.kind != FaultKind::UnknownTopic))
}
