//! A story in a few lines, for whoever reads a failure.

use std::fmt;

use super::story::{Consumer, Hindrances, Story};
use super::traffic::{Stamps, Traffic};

/// Times are milliseconds from the start of the command.
impl fmt::Display for Story {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { consumer, hindrances, command, choice, limit } = self;
        let Consumer { kind, commit_interval, started_at, backlog, speed, partitions, traffic, .. } = consumer;
        let Traffic { spacing, bursts, quiet, stamps, retention, .. } = traffic;
        let Hindrances { compacted_before, neighbour, times_out_after, clock_ahead_by, .. } = hindrances;
        let said = |parts: &[Option<String>]| Vec::from_iter(parts.iter().flatten().cloned()).join(", ");
        let flag = |holds: bool, text: &str| holds.then(|| text.to_owned());
        let group = said(&[
            Some(format!(
                "{kind:?} from {started_at} at {speed}x on {partitions} partitions, commits every {commit_interval}"
            )),
            flag(consumer.repeats, "repeats commits"),
            flag(!consumer.is_classic, "KIP-848"),
            flag(consumer.is_transactional, "transactional"),
            (*backlog > 0).then(|| format!("starts {backlog} behind")),
            consumer.restarted_at.map(|at| format!("restarts at {at}")),
            consumer.second_topic.map(|it| format!("second topic {it:?}")),
            consumer.trouble.map(|(trouble, at)| format!("{trouble:?} at {at}")),
        ]);
        let topic = said(&[
            Some(format!("A record every {spacing}")),
            (*bursts > 1).then(|| format!("in bursts every {bursts}")),
            quiet.map(|(from, until)| format!("quiet from {from} to {until}")),
            (*stamps != Stamps::True).then(|| format!("timestamps {stamps:?}")),
            retention.map(|length| format!("kept for {length}")),
        ]);
        let run = said(&[
            Some(format!("{command:?} of {choice:?}")),
            limit.map(|limit| format!("limits file {limit:?}")),
            flag(hindrances.hides_past, "past hidden"),
            flag(hindrances.denies_records, "records denied"),
            compacted_before.map(|at| format!("compacted before {at}")),
            neighbour.map(|it| format!("neighbour {it:?}")),
            times_out_after.map(|count| format!("times out after {count} rounds")),
            (*clock_ahead_by != 0).then(|| format!("our clock ahead by {clock_ahead_by}")),
        ]);
        write!(out, "{group}.\n    {topic}. {run}.")
    }
}
