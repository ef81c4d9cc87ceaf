//! What to tell the owner of a mirror.

use super::super::evidence::{self, places};
use super::{Advice, Case, Code, Finding, start};
use crate::analysis::Row;

pub const ADVICE: Advice = Advice {
    beyond_the_log: [
        "The offsets are of another source cluster, or the topic was re-created or truncated. A mirror that restarts once the log has grown skips all below its offset.",
        "Check that -b is the mirror's source. If so, compare the topic on both clusters before you rely on the copy.",
    ],
    expired: [
        "The mirror fell further behind than retention allows, or the records were deleted on request. It goes on from the oldest record that is left.",
        "Restore the lost records on the target from their source, if they matter.",
    ],
    too_slow: [
        "Records are written faster than the mirror copies them. If traffic only peaks for now, the lag will drain by itself.",
        "Check the link to the target and the target's quotas. If they have room, raise the mirror's tasks.max.",
    ],
    never_begun: [
        "The mirror's topics setting leaves the topic out, or it has not run since the partition was added. It looks for new ones every 10 minutes by default.",
        "Check that setting and refresh.topics.interval.seconds, and read the mirror's log.",
    ],
    leapt: [
        "The mirror's offsets were changed by hand, two mirrors share them, or it went on after a loss of records.",
        "Read the mirror's log from that time.",
    ],
    left_behind: [
        "One of the mirror's tasks has failed, or the mirror no longer copies the topic.",
        "Read the mirror's log, and check its topics setting. If the topic is not meant to be copied, leave it out with --exclude-topic.",
    ],
    stopped,
};

fn stopped(case: &Case, rows: &[&Row]) -> Finding {
    let seconds = evidence::length_of_wait(rows);
    let summary =
        format!("The mirror has stored no offset, and records have waited for {seconds} on {}.", places(rows));
    start(case, Code::ConsumerStopped, rows, summary)
        .because("The mirror has stopped, its tasks have failed, or it cannot reach one of the clusters.")
        .say("Check whether the mirror runs, and read its log. A task that has failed is not restarted by itself.")
}
