//! What to tell the owner of a Spark job.

use super::super::evidence::{self, places};
use super::{Advice, Case, Code, Finding, start};
use crate::analysis::{Row, time};
use crate::snapshot::UnfinishedBatch;
use crate::words::duration;

pub const ADVICE: Advice = Advice {
    beyond_the_log: [
        "The checkpoint is of another cluster, or the topic was re-created or truncated. Spark then fails, unless failOnDataLoss is false.",
        "Check that -b is the cluster that the job reads. If so, read the driver's log.",
    ],
    expired: [
        "The job fell further behind than retention allows, or the records were deleted on request. Spark then fails, unless failOnDataLoss is false.",
        "Restore the lost records from their source, if they matter. Then read the driver's log.",
    ],
    too_slow: [
        "Records are written faster than the job handles them. If traffic only peaks for now, the lag will drain by itself.",
        "Check whether maxOffsetsPerTrigger holds the job back. If its batches take longer than the trigger, give it more executors.",
    ],
    never_begun: [
        "The job is assigned only some partitions of the topic, or has finished no batch since these were added.",
        "Check the job's subscription. If it is meant so, give a gate --uncommitted ignore.",
    ],
    leapt: [
        "The checkpoint was replaced or edited, or the job went on after a loss of records.",
        "Read the driver's log from that time.",
    ],
    left_behind: [
        "The job no longer reads there, or the partition's leader was away.",
        "Check the job's subscription, and read the driver's log.",
    ],
    stopped,
};

fn stopped(case: &Case, rows: &[&Row]) -> Finding {
    match case.group.external.and_then(|it| it.unfinished_batch) {
        Some(batch) => unfinished(case, rows, batch),
        None => job_stopped(case, rows),
    }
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
    let is_real_time = case.group.external.is_some_and(|it| it.batch_length.is_some());
    let summary = format!(
        "The job has {} no batch for {}, and records wait on {}. {IF_A_COPY}",
        if is_real_time { "finished" } else { "begun" },
        duration(seconds),
        places(rows)
    );
    let finding = start(case, Code::ConsumerStopped, rows, summary).because("The job has stopped, cannot reach Kafka, or now uses another checkpoint. With asyncProgressTrackingEnabled, it may also have handled the records and not stored its last batches.")
        .say("Check whether the job runs, and read the driver's log.");
    if is_real_time { finding } else { finding.offer_a_limit(case, rows, "this job runs only now and then") }
}
