//! `--reset-offsets`, `--delete` and `--delete-offsets`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use super::{ERRORS, Table, exception, failure, or_dash, state_name};
use crate::analysis::reset::{Operation, Partitions};
use crate::render::Reset;
use crate::snapshot::{Fault, FaultKind, Name, Problem, Snapshot};
use crate::words::identifying;

/// It goes to stderr.
pub const NO_ACTION: &str = "WARN: No action will be performed as the --execute option is missing. ";

/// What the command line said, and the look on which the plan rests.
pub struct Asked<'a> {
    pub look: &'a Snapshot,
    pub named: &'a BTreeSet<Name>,
    pub topics: &'a Partitions,
    pub is_by_time: bool,
}

/// `export` is printed in place of a reset's table.
pub fn write(out: &mut impl Write, reset: &Reset, asked: &Asked, export: Option<&[u8]>) -> io::Result<()> {
    match reset.plan.operation {
        Operation::Reset => plan(out, reset, asked, export),
        Operation::DeleteGroups => deleted_groups(out, reset, asked),
        Operation::DeleteOffsets => deleted_offsets(out, reset, asked),
    }
}

/// It stands for a refusal that Kafka's tool does not know.
fn refused() -> Fault {
    Fault::new(FaultKind::Unmeasured, "")
}

fn plan(out: &mut impl Write, reset: &Reset, asked: &Asked, export: Option<&[u8]>) -> io::Result<()> {
    for group in asked.look.groups.iter().filter(|group| group.has_members() && !group.is_share()) {
        let (name, state) = (identifying(&group.name), group.membership.as_ref().map_or("", |it| state_name(it.state)));
        writeln!(
            out,
            "\nError: Assignments can only be reset if the group '{name}' is inactive, but the current state is {state}."
        )?;
    }
    if let Some(problem) = reset.plan.problems.first() {
        return failure(out, problem);
    } else if !reset.refusals.is_empty() {
        return failure(out, &refused().into());
    }
    for step in &reset.plan.moves {
        if asked.is_by_time && step.new == step.log.map(|log| log.high_watermark) {
            let (topic, partition) = (identifying(&step.place.1), step.place.2);
            writeln!(
                out,
                "\nWarn: Partition {partition} from topic {topic} is empty. Falling back to latest known offset."
            )?;
        }
    }
    if let Some(csv) = export {
        out.write_all(csv)?;
        return writeln!(out);
    }
    let mut table = Table::new([("GROUP", true), ("TOPIC", true), ("PARTITION", true), ("NEW-OFFSET", true)]);
    for step in &reset.plan.moves {
        table.add([&step.place.0, &step.place.1, &step.place.2.to_string(), &or_dash(step.new)]);
    }
    writeln!(out)?;
    if asked.look.groups.is_empty() { Ok(()) } else { table.write(out) }
}

fn deleted_groups(out: &mut impl Write, reset: &Reset, asked: &Asked) -> io::Result<()> {
    let plan = &reset.plan;
    let of_all = plan.problems.iter().find(|problem| problem.group.is_none());
    if let Some(problem) = of_all
        && asked.named.is_empty()
        && asked.look.groups.is_empty()
    {
        return failure(out, problem);
    }
    let chosen: BTreeSet<_> = asked.named.iter().chain(asked.look.groups.iter().map(|group| &group.name)).collect();
    let (deleted, failed): (Vec<_>, Vec<_>) =
        chosen.into_iter().partition(|it| plan.deleted_groups.get(*it) == Some(&Some(true)));
    let deleted: Vec<_> = deleted.into_iter().map(|group| format!("'{}'", identifying(group))).collect();
    if failed.is_empty() && of_all.is_none() {
        return writeln!(out, "Deletion of requested consumer groups ({}) was successful.", deleted.join(", "));
    }
    writeln!(out, "\nError: Deletion of some consumer groups failed:")?;
    for group in failed {
        let cause = match plan.problems.iter().find(|it| it.group.as_ref() == Some(group)).or(of_all) {
            _ if asked.look.group(group).is_some_and(|it| it.has_members()) => {
                format!("{ERRORS}.GroupNotEmptyException: The group is not empty.")
            }
            problem => exception(problem.map_or(&refused(), |problem| &problem.fault)),
        };
        writeln!(out, "* Group '{}' could not be deleted due to: {cause}", identifying(group))?;
    }
    if !deleted.is_empty() {
        writeln!(out, "\nThese consumer groups were deleted successfully: {}", deleted.join(", "))?;
    }
    Ok(())
}

/// Kafka's tool takes one group. For several, each gets what it would print.
fn deleted_offsets(out: &mut impl Write, reset: &Reset, asked: &Asked) -> io::Result<()> {
    let groups = &reset.plan.groups() | asked.named;
    if let Some(problem) = reset.plan.problems.first()
        && groups.is_empty()
    {
        return failure(out, problem);
    }
    groups.iter().try_for_each(|group| deleted_offsets_of(out, reset, asked, group))
}

fn deleted_offsets_of(out: &mut impl Write, reset: &Reset, asked: &Asked, group: &Name) -> io::Result<()> {
    let (plan, found) = (&reset.plan, asked.look.group(group));
    // That there is no commit to delete is a success to Kafka.
    let is_own = |it: &&Problem| it.group.as_ref().is_none_or(|it| it == group) && it.fault.kind != FaultKind::NoMatch;
    let problem = plan.problems.iter().find(is_own);
    let is_subscribed = found
        .iter()
        .flat_map(|it| &it.membership)
        .flat_map(|it| it.with_departed())
        .any(|it| !it.partitions.is_empty());
    let cause = match problem {
        _ if is_subscribed => Some(format!(
            "{ERRORS}.GroupSubscribedToTopicException: Deleting offsets of a topic is forbidden while the consumer group is actively subscribed to it."
        )),
        Some(problem) => Some(exception(&problem.fault)),
        None => (!reset.is_executed() && !plan.moves_of(group).is_empty()).then(|| exception(&refused())),
    };
    match problem.filter(|it| it.topic.is_none()).map(|it| it.fault.kind) {
        _ if cause.is_none() => {
            writeln!(out, "Request succeeded for deleting offsets from group {}.", identifying(group))?
        }
        Some(FaultKind::UnknownGroup) => writeln!(out, "\nError: The group id does not exist.")?,
        Some(FaultKind::Authorization) => writeln!(out, "\nError: Group authorization failed.")?,
        _ => writeln!(out, "\nError: Encountered some partition-level error, see the follow-up details.")?,
    }
    // Each partition comes with whether its commit is seen to be gone. Kafka sorts by the text of topic and number.
    let mut rows = BTreeMap::new();
    let mut add = |topic: &Name, number: Option<i32>, is_gone| {
        rows.insert((format!("{topic}{}", or_dash(number)), topic.clone(), number), is_gone);
    };
    for (topic, numbers) in asked.topics {
        match (numbers, asked.look.topics.get(topic).and_then(|it| it.partitions.as_ref().ok())) {
            (Some(numbers), _) => numbers.iter().for_each(|number| add(topic, Some(*number), false)),
            (None, Some(all)) => (0..).take(all.len()).for_each(|number| add(topic, Some(number), false)),
            (None, None) => add(topic, None, false),
        }
    }
    plan.moves[plan.moves_of(group)].iter().for_each(|it| add(&it.place.1, Some(it.place.2), it.applied == Some(true)));
    let mut table = Table::new([("TOPIC", true), ("PARTITION", true), ("STATUS", true)]);
    for ((_, topic, number), is_gone) in rows {
        let status = match &cause {
            Some(cause) if !is_gone => format!("Error: {cause}"),
            _ => "Successful".to_owned(),
        };
        table.add([&topic, &or_dash(number), &status]);
    }
    writeln!(out)?;
    table.write(out)
}
