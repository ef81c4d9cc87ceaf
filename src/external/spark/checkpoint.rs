//! How far a job has come, by the files of its checkpoint.
//!
//! Spark writes `offsets/N` before batch N, and `commits/N` once the batch is done. In real-time mode and with the
//! continuous trigger, it writes both at the end. It deletes the oldest as it goes.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use jiff::{SignedDuration, Timestamp};

use super::batch::{self, Batch, Offsets};
use super::files::{Files, Vanished};
use crate::external::past::{self, Positions};
use crate::net::http::MOST_CONNECTIONS;
use crate::snapshot::{
    CLOCK_TOLERANCE, Commits, Cutoff, Fault, FaultKind, GroupPast, Name, Reach, TopicPartition, UnfinishedBatch,
};

/// The default of `Trigger.RealTime`.
const USUAL_REAL_TIME_BATCH: SignedDuration = SignedDuration::from_mins(5);
const MOST_PAST_BATCHES: usize = 2000;
const MOST_PAST_POSITIONS: usize = 500_000;
/// Two sources of one topic are compared with their progress over this many batches.
const BATCHES_TO_COMPARE: usize = 20;

pub struct Standing {
    pub commits: Commits,
    /// The job had these offsets by this time at the latest.
    pub known_by: Timestamp,
    pub unfinished_batch: Option<UnfinishedBatch>,
    pub batch_length: Option<Duration>,
}

/// The next offsets to read once a batch had finished, or those from which the job started.
struct Position {
    sources: Vec<Offsets>,
    at: Timestamp,
    batch_length: Option<SignedDuration>,
}

pub fn standing(files: &mut Files) -> Result<Standing> {
    // A job with short batches may delete a file between the listing and the read.
    for _ in 0..2 {
        match read_standing(files) {
            Err(error) if error.is::<Vanished>() => {}
            outcome => return outcome,
        }
    }
    read_standing(files)
}

fn read_standing(files: &mut Files) -> Result<Standing> {
    files.list()?;
    let (finished, shown) = (finished(files), files.shown.clone());
    let unfinished = files.offsets.keys().nth(finished.len()).copied();
    ensure!(
        !finished.is_empty() || unfinished.is_none() || (unfinished == Some(0) && files.offsets.len() == 1),
        "{shown} does not show which batch finished last: files of its folder commits are missing. If it is a copy, copy it again."
    );
    // One round trip serves all that is usually needed. Errors come up again below, where they matter.
    files.batches(&Vec::from_iter(finished.iter().rev().take(2).copied().chain(unfinished)));
    let position = match finished.last() {
        Some(last) => end_of(files, *last)?,
        None => start(files)?.with_context(|| {
            format!(
                "{shown} holds no finished batch. Check that it is the job's checkpointLocation, or look again later."
            )
        })?,
    };
    let mut commits = Commits::default();
    for (topic, partitions) in batch::lowest(&position.sources) {
        let fault = are_apart(files, &finished, &position, &topic)?.then(|| Box::new(two_logs()));
        let commit = |offset| fault.clone().map_or(Ok(offset), Err);
        commits.extend(&topic, partitions.into_iter().map(|(number, offset)| (number, commit(offset))).collect());
    }
    if let Some(newest) = finished.last().copied().or(unfinished) {
        add_unbegun_topics(files, newest, &mut commits)?;
    }
    // In a copy, a real-time batch is dated by its start. The batch before it shows how long it may have run.
    let began = |number: &u64| files.batch(*number).ok()?.began_at;
    let length = match Vec::from_iter(finished.iter().rev().take(2).filter_map(began))[..] {
        [last, before] if last == position.at => last.duration_since(before).min(USUAL_REAL_TIME_BATCH),
        _ => SignedDuration::ZERO,
    };
    Ok(Standing {
        commits,
        known_by: position.at.checked_add(length).unwrap_or(position.at),
        unfinished_batch: unfinished.map(|number| unfinished_batch(files, number)).transpose()?.flatten(),
        batch_length: position.batch_length.map(SignedDuration::unsigned_abs),
    })
}

/// Reads back from the batch that `standing` found to be the last.
pub fn past(files: &mut Files, reach: &Reach) -> Result<GroupPast> {
    let newest_first = Vec::from_iter(finished(files).into_iter().rev().take(MOST_PAST_BATCHES));
    let has_first_batch = newest_first.last().is_none_or(|oldest| *oldest == 0);
    let (mut partitions, mut count) = (BTreeMap::<TopicPartition, Positions>::new(), 0);
    let mut missing_before = Some((Timestamp::now(), Cutoff::Batches));
    for index in 0..newest_first.len() + usize::from(has_first_batch) {
        if index % MOST_CONNECTIONS == 0 {
            files.batches(&newest_first[index..newest_first.len().min(index + MOST_CONNECTIONS)]);
        }
        let number = newest_first.get(index).copied();
        let position = match number.map(|number| end_of(files, number)).or_else(|| start(files).transpose()) {
            Some(Err(error)) if error.is::<Vanished>() => break,
            Some(position) => position?,
            None => break,
        };
        for (topic, offsets) in batch::lowest(&position.sources) {
            count += offsets.len();
            for (partition, offset) in offsets {
                partitions.entry((topic.clone(), partition)).or_default().push((position.at, Some(offset)));
            }
        }
        missing_before = number.map(|_| (position.at, Cutoff::Batches));
        if position.at <= reach.wanted || count > MOST_PAST_POSITIONS {
            break;
        }
    }
    partitions.values_mut().for_each(|positions| positions.reverse());
    Ok(past::of(partitions.into_iter(), missing_before, reach))
}

/// Gives the numbers of the finished batches, rising. With asynchronous progress tracking they have gaps.
fn finished(files: &Files) -> Vec<u64> {
    let Some((last, _)) = files.commits.last_key_value() else { return Vec::new() };
    files.offsets.range(..=last).map(|(number, _)| *number).collect()
}

fn start(files: &mut Files) -> Result<Option<Position>> {
    let start = files.start()?;
    let first = files.offsets.contains_key(&0).then(|| files.batch(0)).transpose()?;
    let began_at = first.as_ref().and_then(|batch| batch.began_at);
    // Only a real-time job runs its first batch without a file for it. That file comes at the end, just before the commit.
    let batch_length = match began_at.zip(first.and_then(|batch| delay(files, 0, &batch))) {
        Some((began_at, delay)) => stores_at_the_end(files, 0, began_at, delay)?.then_some(delay),
        None => files.offsets.is_empty().then_some(USUAL_REAL_TIME_BATCH),
    };
    let at = began_at.or(start.written_at).filter(|_| !start.sources.is_empty());
    Ok(at.map(|at| Position { sources: start.sources.clone(), at, batch_length }))
}

fn end_of(files: &mut Files, number: u64) -> Result<Position> {
    let batch = files.batch(number)?;
    let folders = files.sources.iter().filter_map(|it| it.name.parse::<usize>().ok());
    ensure!(
        batch.uses.zip(folders.max()).is_none_or(|(uses, last)| last < uses),
        "{}/offsets/{number} is cut off, since it lacks one of the job's sources. If the folder is a copy, copy it again.",
        files.shown
    );
    let committed_at = files.commits.get(&number).and_then(|it| it.written_at);
    let (at, batch_length) = match (batch.began_at, delay(files, number, &batch)) {
        (None, _) => {
            (committed_at.or(files.offsets[&number].written_at).context("the store gives no times of files.")?, None)
        }
        (Some(began_at), Some(delay)) if stores_at_the_end(files, number, began_at, delay)? => {
            (began_at + delay, Some(delay))
        }
        (Some(began_at), Some(delay)) if delay.abs() <= CLOCK_TOLERANCE => {
            (committed_at.unwrap_or(began_at).max(began_at), None)
        }
        // Only a file's time tells when a batch finished, and a copy has new times.
        (Some(began_at), _) => (began_at, None),
    };
    Ok(Position { sources: batch.sources.clone(), at, batch_length })
}

/// How long after its batch began a file of `offsets` was written.
fn delay(files: &Files, number: u64, batch: &Batch) -> Option<SignedDuration> {
    Some(files.offsets.get(&number)?.written_at?.duration_since(batch.began_at?))
}

/// Tells real-time mode from a copy. In both, a batch's file is late. But in a copy, so is the file before it.
fn stores_at_the_end(files: &mut Files, number: u64, began_at: Timestamp, late_by: SignedDuration) -> Result<bool> {
    if late_by <= CLOCK_TOLERANCE {
        return Ok(false);
    }
    let written_before = match files.offsets.range(..number).next_back().map(|(before, it)| (*before, it.written_at)) {
        Some((before, written_at)) => {
            // One late file among timely ones has been edited or copied alone.
            let batch = files.batch(before).ok();
            written_at.filter(|_| batch.and_then(|it| delay(files, before, &it)).is_some_and(|it| it > CLOCK_TOLERANCE))
        }
        None if number == 0 => files.start()?.written_at,
        None => None,
    };
    Ok(written_before.is_some_and(|at| at.duration_since(began_at) <= CLOCK_TOLERANCE))
}

/// Two sources of one log ask for its end a moment apart, so they differ by little beside how far they have come.
fn are_apart(files: &mut Files, finished: &[u64], position: &Position, topic: &Name) -> Result<bool> {
    let lowest = |sources: &[Offsets]| batch::lowest(sources).remove(topic).unwrap_or_default();
    let lead = |ahead: &BTreeMap<i32, i64>, behind: &BTreeMap<i32, i64>| {
        ahead.iter().filter_map(|(number, offset)| Some(offset - behind.get(number)?)).fold(0, i64::saturating_add)
    };
    let now = lowest(&position.sources);
    let apart = position.sources.iter().filter_map(|source| Some(lead(source.get(topic)?, &now))).max().unwrap_or(0);
    if apart == 0 {
        return Ok(false);
    }
    let earlier = match finished[finished.len().saturating_sub(BATCHES_TO_COMPARE)..] {
        [] | [0, ..] => lowest(&files.start()?.sources),
        [oldest, ..] => lowest(&files.batch(oldest)?.sources),
    };
    Ok(apart > lead(&now, &earlier) / 10)
}

fn two_logs() -> Fault {
    let why = "two of the job's sources read a topic of this name, at offsets that are far apart. They may read two clusters, and a checkpoint does not say which is which. Leave the topic out with --exclude-topic.";
    Fault::new(FaultKind::Unmeasured, why)
}

/// Adds the topics of Kafka sources that have no offset yet, so that their partitions get rows without a commit.
fn add_unbegun_topics(files: &mut Files, newest: u64, commits: &mut Commits) -> Result<()> {
    let batch = files.batch(newest)?;
    let start = if batch.has_unbegun_source { files.start()? } else { Default::default() };
    batch.sources.iter().chain(&start.sources).flatten().for_each(|(topic, _)| commits.extend(topic, Vec::new()));
    match commits.topics().next() {
        Some(_) => Ok(()),
        None if batch.has_unbegun_source => {
            bail!("the job of {} has no commit yet on any Kafka topic. Look again once it has read one.", files.shown)
        }
        None => bail!(
            "the job of {} reads no Kafka topic, so it has no lag to measure. Check that it is the right folder.",
            files.shown
        ),
    }
}

fn unfinished_batch(files: &mut Files, number: u64) -> Result<Option<UnfinishedBatch>> {
    let written_at = files.offsets[&number].written_at;
    match files.batch(number) {
        Ok(batch) => Ok(batch.began_at.or(written_at).map(|began_at| UnfinishedBatch { number, began_at })),
        // A mounted object store can show a file while it is being written.
        Err(_) if written_at.is_none_or(|at| Timestamp::now().duration_since(at) < CLOCK_TOLERANCE) => Ok(None),
        Err(error) => Err(error),
    }
}
