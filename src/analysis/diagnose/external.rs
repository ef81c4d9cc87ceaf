//! The causes of the lag of a Spark job or a mirror. Neither has members, and a reset of a group would not reach it.

use super::evidence::{self, places};
use super::{Case, Code, Finding, Step, severity};
use super::{damaged_batch, data_expired, negative_lag, offsets_rewound, offsets_skipped, under_capacity};
use crate::analysis::{Row, time};
use crate::snapshot::{External, ExternalKind, UnfinishedBatch};
use crate::words::duration;

/// The cause and the next step, for Spark and for a mirror.
struct Advice {
    spark: [&'static str; 2],
    mirror: [&'static str; 2],
}

impl Advice {
    /// Takes the place of what a finding says to the owner of a consumer group.
    fn replace_in(&self, case: &Case, findings: Vec<Finding>) -> Vec<Finding> {
        let [cause, step] = if is_spark(case) { self.spark } else { self.mirror };
        let reword =
            |finding| Finding { cause: cause.to_owned(), next_steps: vec![Step::Say(step.to_owned())], ..finding };
        findings.into_iter().map(reword).collect()
    }
}

fn is_spark(case: &Case) -> bool {
    case.group.external.is_some_and(|it| it.kind == ExternalKind::Spark)
}

pub(super) fn beyond_the_log(case: &Case) -> Vec<Finding> {
    let advice = Advice {
        spark: [
            "The checkpoint is of another cluster, or the topic was re-created or truncated. Spark then fails, unless failOnDataLoss is false.",
            "Check that -b is the cluster that the job reads. If so, read the driver's log.",
        ],
        mirror: [
            "The offsets are of another source cluster, or the topic was re-created or truncated. A mirror that restarts once the log has grown skips all below its offset.",
            "Check that -b is the mirror's source. If so, compare the topic on both clusters before you rely on the copy.",
        ],
    };
    advice.replace_in(case, negative_lag::find(case))
}

pub(super) fn expired(case: &Case) -> Vec<Finding> {
    let advice = Advice {
        spark: [
            "The job fell further behind than retention allows, or the records were deleted on request. Spark then fails, unless failOnDataLoss is false.",
            "Restore the lost records from their source, if they matter. Then read the driver's log.",
        ],
        mirror: [
            "The mirror fell further behind than retention allows, or the records were deleted on request. It goes on from the oldest record that is left.",
            "Restore the lost records on the target from their source, if they matter.",
        ],
    };
    advice.replace_in(case, data_expired::find(case))
}

pub(super) fn damaged(case: &Case) -> Vec<Finding> {
    const BOTH: [&str; 2] = [
        "The broker's disk has damaged the batch, and Java's consumer cannot pass it.",
        "Check the segment with kafka-dump-log. If another replica has a sound copy, make that one the leader.",
    ];
    Advice { spark: BOTH, mirror: BOTH }.replace_in(case, damaged_batch::find(case))
}

pub(super) fn too_slow(case: &Case) -> Vec<Finding> {
    let advice = Advice {
        spark: [
            "Records are written faster than the job handles them. If traffic only peaks for now, the lag will drain by itself.",
            "Check whether maxOffsetsPerTrigger holds the job back. If its batches take longer than the trigger, give it more executors.",
        ],
        mirror: [
            "Records are written faster than the mirror copies them. If traffic only peaks for now, the lag will drain by itself.",
            "Check the link to the target and the target's quotas. If they have room, raise the mirror's tasks.max.",
        ],
    };
    advice.replace_in(case, under_capacity::find(case))
}

pub(super) fn never_begun(case: &Case) -> Vec<Finding> {
    let rows = case.rows_for(Code::NeverCommits);
    if rows.is_empty() {
        return Vec::new();
    }
    let advice = Advice {
        spark: [
            "The job is assigned only some partitions of the topic, or has finished no batch since these were added.",
            "Check the job's subscription. If it is meant so, give a gate --uncommitted ignore.",
        ],
        mirror: [
            "The mirror's topics setting leaves the topic out, or it has not run since the partition was added. It looks for new ones every 10 minutes by default.",
            "Check that setting and refresh.topics.interval.seconds, and read the mirror's log.",
        ],
    };
    let summary = format!("No offset has been stored for {}, although records wait there.", places(&rows));
    advice.replace_in(case, vec![start(case, Code::NeverCommits, &rows, summary)])
}

pub(super) fn leapt(case: &Case) -> Vec<Finding> {
    let advice = Advice {
        spark: [
            "The checkpoint was replaced or edited, or the job went on after a loss of records.",
            "Read the driver's log from that time.",
        ],
        mirror: [
            "The mirror's offsets were changed by hand, two mirrors share them, or it went on after a loss of records.",
            "Read the mirror's log from that time.",
        ],
    };
    advice.replace_in(case, [offsets_skipped::find(case), offsets_rewound::find(case)].concat())
}

pub(super) fn halted(case: &Case) -> Vec<Finding> {
    let silent = case.rows_for(Code::ConsumerStopped);
    let left_behind = case
        .rows(|row| case.calls_for(row, Code::StuckPartition) && row.is_stuck() && !row.is_for(Code::ConsumerStopped));
    let mut findings = Vec::new();
    if !silent.is_empty() {
        findings.push(match case.group.external {
            Some(External { unfinished_batch: Some(batch), .. }) => unfinished(case, &silent, batch),
            Some(External { kind: ExternalKind::Spark, .. }) => job_stopped(case, &silent),
            _ => mirror_stopped(case, &silent),
        });
    }
    if !left_behind.is_empty() {
        let (places, seconds) = (places(&left_behind), evidence::length_of_wait(&left_behind));
        let summary = format!("The offset on {places} has not moved for {seconds}, while others have.");
        let advice = Advice {
            spark: [
                "The job no longer reads there, or the partition's leader was away.",
                "Check the job's subscription, and read the driver's log.",
            ],
            mirror: [
                "One of the mirror's tasks has failed, or the mirror no longer copies the topic.",
                "Read the mirror's log, and check its topics setting. If the topic is not meant to be copied, leave it out with --exclude-topic.",
            ],
        };
        findings.extend(advice.replace_in(case, vec![start(case, Code::StuckPartition, &left_behind, summary)]));
    }
    findings
}

fn start(case: &Case, code: Code, rows: &[&Row], summary: String) -> Finding {
    let last = case.group.latest_known_commit_at.map(|at| {
        format!("Its offsets were last stored at {at:.0}, {} ago.", duration(case.observed.seconds_since(at)))
    });
    let last = if code == Code::ConsumerStopped { last } else { None };
    Finding::new(code, severity(rows), rows, summary)
        .seen([evidence::waited(rows)])
        .seen(last)
        .seen(evidence::interval(rows))
}

/// Nothing in a checkpoint shows that it is a copy, so each of its findings must own up to that.
const IF_A_COPY: &str = "If the folder is a copy, the job may have gone on since.";

fn unfinished(case: &Case, rows: &[&Row], UnfinishedBatch { number, began_at }: UnfinishedBatch) -> Finding {
    let seconds = case.observed.now() - time::of(began_at);
    let summary = format!(
        "Batch {number} began {} ago and has not finished, so records wait on {}. {IF_A_COPY}",
        duration(seconds),
        places(rows)
    );
    start(case, Code::ConsumerStopped, rows, summary)
        .because(
            "The batch hangs, fails again and again, or is very large. Or the job was stopped in the middle of it.",
        )
        .say(format!("Check whether the job runs. If so, find batch {number} in the Spark UI or the driver's log."))
}

fn job_stopped(case: &Case, rows: &[&Row]) -> Finding {
    let waited = evidence::stuck_for(rows);
    let seconds = case.group.last_commit().map_or(waited, |last| last.seconds);
    let summary = format!(
        "The job has begun no batch for {}, and records wait on {}. {IF_A_COPY}",
        duration(seconds),
        places(rows)
    );
    start(case, Code::ConsumerStopped, rows, summary)
        .because("The job has stopped, cannot reach Kafka, or now uses another checkpoint.")
        .say("Check whether the job runs, and read the driver's log.")
        .offer_a_limit(case, rows, "this job runs only now and then")
}

fn mirror_stopped(case: &Case, rows: &[&Row]) -> Finding {
    let seconds = evidence::length_of_wait(rows);
    let summary =
        format!("The mirror has stored no offset, and records have waited for {seconds} on {}.", places(rows));
    start(case, Code::ConsumerStopped, rows, summary)
        .because("The mirror has stopped, its tasks have failed, or it cannot reach one of the clusters.")
        .say("Check whether the mirror runs, and read its log. A task that has failed is not restarted by itself.")
}
