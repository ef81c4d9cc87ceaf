//! A member falls behind on several partitions, while another has none or far fewer.

use super::evidence::{self, places};
use super::{Action, Case, Code, Finding, Severity};
use crate::analysis::Row;
use crate::snapshot::Protocol;
use crate::words::count;

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let Some(membership) = case.group.membership.as_ref().filter(|it| !it.state.is_rebalancing()) else {
        return Vec::new();
    };
    let fewest = membership.members.iter().map(|member| member.partitions.len()).min().unwrap_or(0);
    let mut loaded = case.falling_behind();
    loaded.retain(|(pace, _)| {
        let busy = case.rows_of(pace).into_iter().filter(|row| row.produce_rate().is_some_and(|rate| rate > 0.0));
        pace.member.is_some() && busy.count() >= fewest + 2
    });
    let Some((member, owned)) = loaded.iter().find_map(|(pace, _)| Some((pace.member.as_ref()?, pace.rows.len())))
    else {
        return Vec::new();
    };
    let rows: Vec<&Row> = loaded.iter().flat_map(|(_, rows)| rows).copied().collect();
    let others = evidence::idle_members(case).unwrap_or_else(|| format!("another has {fewest}"));
    let summary =
        format!("The member {} has {} and falls behind, while {others}.", member.label(), count(owned, "partition"));
    let assignor = membership.assignor.as_ref().map(|name| format!("The group's assignor is {name}."));
    let setting = match membership.protocol {
        Some(Protocol::Consumer) => "group.remote.assignor to uniform",
        _ => {
            "partition.assignment.strategy to CooperativeStickyAssignor or RoundRobinAssignor (in librdkafka, cooperative-sticky or roundrobin)"
        }
    };
    let finding = Finding::new(Code::UnevenAssignment, Severity::Warning, &rows, summary)
        .seen([format!("Lag grows on {}: {}", places(&rows), evidence::waited(&rows))])
        .seen(assignor)
        .because("The range assignor deals out each topic alone, so the first members get the most of every topic. Or the members do not all subscribe to the same topics.")
        .say(format!("Set {setting} on all members. More consumers will not help. To see who owns what:"))
        .run(Action::ListMembers);
    vec![finding]
}
