//! What the members were given differs from what they asked for.

use std::collections::BTreeSet;

use super::evidence::{self, SHOWN, places};
use super::{Action, Case, Code, Finding, severity};
use crate::analysis::Row;
use crate::snapshot::{GroupState, Member};
use crate::words;

const CAUSE: &str = "Services with different topics share one group id, and the member that leads the group deals out only the topics that it knows. KafkaJS does that.";
const STEP: &str = "Give each service a group id of its own. A new id has no commits, so copy them first, or it starts by auto.offset.reset. To see who asked for what:";

pub(super) fn not_assigned(case: &Case) -> Vec<Finding> {
    let Some(membership) = case.group.membership.as_ref().filter(|it| it.state == GroupState::Stable) else {
        return Vec::new();
    };
    let is_wanted = |row: &Row| row.owner.is_none() && membership.subscribes_to(&row.topic) == Some(true);
    let rows = case.unexplained(|row| row.is_stuck() && is_wanted(row) && case.group.departed_owner(row).is_none());
    let Some(first) = rows.first() else { return Vec::new() };
    let asking = membership.members.iter().filter(|member| member.subscribes_to(&first.topic) == Some(true));
    let summary = format!("Nobody has been given {}, although members subscribe to {}.", places(&rows), first.topic);
    let finding = Finding::new(Code::NotAssigned, severity(&rows), &rows, summary)
        .seen([evidence::waited(&rows)])
        .seen(asking.take(SHOWN).map(|member| asked_and_given(member)));
    let finding = match membership.members.windows(2).all(|pair| pair[0].subscription == pair[1].subscription) {
        true => finding
            .because("The group's assignor left them out, or the member that leads the group does not see them.")
            .say("Check the assignor, and that every member may describe the topic. A restart of one member makes the group deal anew. To see who has what:"),
        false => finding.because(CAUSE).say(STEP),
    };
    vec![finding.run(Action::ListMembers)]
}

pub(super) fn not_subscribed(case: &Case) -> Vec<Finding> {
    let is_unwanted = |row: &Row| row.owner.as_ref().is_some_and(|it| it.subscribes_to(&row.topic) == Some(false));
    // A KIP-848 member keeps a topic that it has left until the group is stable again.
    let rows = case.unexplained(|row| case.group.state() == GroupState::Stable && is_unwanted(row));
    if rows.is_empty() {
        return Vec::new();
    }
    let owners = BTreeSet::from_iter(rows.iter().filter_map(|row| row.owner.as_deref()).map(asked_and_given));
    let summary = format!("Nobody reads {}: the owner has not subscribed to the topic.", places(&rows));
    let finding = Finding::new(Code::NotSubscribed, severity(&rows), &rows, summary)
        .seen([evidence::waited(&rows)])
        .seen(owners.into_iter().take(SHOWN))
        .because(CAUSE)
        .say(STEP)
        .run(Action::ListMembers);
    vec![finding]
}

fn asked_and_given(member: &Member) -> String {
    let asked = words::some_of(member.subscription.iter().flat_map(|it| it.names()));
    let given = words::some_of(BTreeSet::from_iter(member.partitions.iter().map(|(topic, _)| topic)));
    let or_nothing = |names: String| if names.is_empty() { "nothing".to_owned() } else { names };
    format!(
        "{} on {} subscribes to {}, and was given {}.",
        member.label(),
        member.host,
        or_nothing(asked),
        or_nothing(given)
    )
}
