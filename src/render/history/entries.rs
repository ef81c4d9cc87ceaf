//! Events in plain words. Those that belong together make one entry.

use jiff::Timestamp;

use super::curve::Axis;
use crate::analysis::Status;
use crate::analysis::timeline::{Began, Event, EventKind, Sign};
use crate::render::table::assignment;
use crate::words::{count, duration, rate, shorten};

/// Events of one kind on several partitions within this long are one.
const SAME_MOMENT_SECONDS: f64 = 20.0;
/// So many changes of members, each within this long of the one before, are told as a series.
const LEAST_SERIES: usize = 4;
const SERIES_SECONDS: f64 = 150.0;
const LONGEST_LIST: usize = 120;

pub struct Entry {
    pub at: Timestamp,
    pub kind: &'static str,
    /// Only for the colour.
    pub status: Option<Status>,
    pub text: String,
}

/// Oldest first.
pub fn entries(events: &[Event], axis: Axis) -> Vec<Entry> {
    let is_of_members =
        |it: &&Event| matches!(it.kind, EventKind::Rebalanced { .. } | EventKind::Replaced { .. } | EventKind::Emptied);
    let (of_members, others): (Vec<_>, Vec<_>) = events.iter().partition(is_of_members);
    let mut entries = Vec::new();
    for series in of_members.chunk_by(|a, b| seconds(a.at, b.at) <= SERIES_SECONDS) {
        // The last one says how it ended.
        let (summed, single) = series.split_at(if series.len() >= LEAST_SERIES { series.len() - 1 } else { 0 });
        entries.extend(summed.last().map(|last| Entry {
            text: format!("Members came and went {} times, until {}.", summed.len(), axis.time(last.at)),
            kind: "rebalanced",
            status: None,
            ..entry(&summed[..1], axis)
        }));
        entries.extend(single.iter().map(|event| entry(&[event], axis)));
    }
    let mut moments: Vec<Vec<&Event>> = Vec::new();
    for event in others {
        let mut recent = moments.iter_mut().rev().take_while(|it| seconds(it[0].at, event.at) <= SAME_MOMENT_SECONDS);
        match recent
            .find(|it| is_alike(it[0], event))
            .filter(|it| it.iter().all(|other| other.partition != event.partition))
        {
            Some(moment) => moment.push(event),
            None => moments.push(vec![event]),
        }
    }
    entries.extend(moments.iter().map(|moment| entry(moment, axis)));
    // A peak ends with whatever else came in the same second.
    entries.sort_by_key(|entry| (entry.at.as_second(), entry.kind != "peak", entry.at));
    entries
}

fn is_alike(one: &Event, other: &Event) -> bool {
    let is_earlier = |it: &Event| matches!(it.kind, EventKind::Stalled { began: Began::Earlier(_), .. });
    one.kind.name() == other.kind.name() && is_earlier(one) == is_earlier(other)
}

fn seconds(from: Timestamp, to: Timestamp) -> f64 {
    to.duration_since(from).as_secs_f64()
}

/// The events are alike, and there is one at least.
fn entry(events: &[&Event], axis: Axis) -> Entry {
    let mut partitions: Vec<_> = events.iter().filter_map(|event| event.partition.clone()).collect();
    partitions.sort();
    let commit = match &partitions[..] {
        [(topic, partition)] => format!("The commit on {topic}/{partition}"),
        _ => format!("The commits on {}", shorten(&assignment(&partitions), LONGEST_LIST)),
    };
    let distance = |event: &&Event| match event.kind {
        EventKind::Rewound { from, to } | EventKind::Skipped { from, to, .. } => from.abs_diff(to),
        _ => 0,
    };
    let offsets = count(events.iter().map(distance).fold(0, u64::saturating_add), "offset");
    let by = |from, to| {
        if events.len() == 1 { format!("{offsets}, from {from} to {to}") } else { format!("{offsets} in all") }
    };
    let (status, text) = match events[0].kind {
        EventKind::Stalled { offset, began } => {
            let at = if events.len() == 1 { format!(" at {offset}") } else { String::new() };
            let text = match began {
                Began::Then => format!("{commit} stopped{at}, while records waited."),
                Began::Earlier(Some(time)) => format!("{commit} had stood still{at} since {}.", axis.time(time)),
                Began::Earlier(None) => format!("{commit} already stood still{at}, so the stall began earlier."),
            };
            (Some(Status::Critical), text)
        }
        EventKind::Resumed { seconds } => {
            (Some(Status::Ok), format!("{commit} moved again, after {}.", duration(seconds)))
        }
        EventKind::Rewound { from, to } => (Some(Status::Warning), format!("{commit} went back by {}.", by(from, to))),
        EventKind::Skipped { from, to, sign } => {
            let sign = match sign {
                Sign::FromExpired => "over records that had left the log",
                Sign::WithoutMembers => "while the group had no members",
                Sign::BeyondItsPace => "far beyond the group's pace",
            };
            (Some(Status::Warning), format!("{commit} leapt by {}, {sign}.", by(from, to)))
        }
        EventKind::Rebalanced { members, joined, left } => {
            let changes = [(joined, "joined"), (left, "left")].into_iter().filter(|(number, _)| *number > 0);
            let changes: Vec<_> = changes.map(|(number, verb)| format!("{number} {verb}")).collect();
            let changes = if changes.is_empty() { String::new() } else { format!(": {}", changes.join(" and ")) };
            (None, format!("The group went on with {}{changes}.", count(members, "member")))
        }
        EventKind::Replaced { members: 1 } => {
            (None, "A static member was replaced, and kept its partitions.".to_owned())
        }
        EventKind::Replaced { members } => {
            (None, format!("{members} static members were replaced, and kept their partitions."))
        }
        EventKind::Emptied => (Some(Status::Warning), "The last member left.".to_owned()),
        EventKind::TrafficSurge { ref topic, before, after } => (
            Some(Status::Warning),
            format!("Input on {topic} rose from {} to {} offsets a second.", rate(before), rate(after)),
        ),
        EventKind::StoppedTogether { others } => (
            Some(Status::Critical),
            format!("The group stopped at the same moment as {}.", count(others, "other group")),
        ),
        EventKind::Peak { lag } => (None, format!("Total lag was at its greatest: {lag}.")),
    };
    Entry { at: events[0].at, kind: events[0].kind.name(), status, text }
}
