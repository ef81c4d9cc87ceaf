//! The checkpoint folder of a Spark Structured Streaming job. Nothing here writes to it.
//!
//! Spark writes `offsets/N` before batch N, and `commits/N` once the batch is done. It deletes the oldest as it goes.

pub mod batch;

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;

use super::past::{self, Positions};
use crate::files::{self, MEGABYTE};
use crate::snapshot::{
    CLOCK_TOLERANCE, Commits, Cutoff, External, ExternalKind, Fault, FaultKind, Group, GroupPast, Name, Reach,
    TopicPartition, UnfinishedBatch,
};
use batch::{Batch, Offsets};

/// This is room for some 200,000 partitions.
const LARGEST_FILE: u64 = 4 * MEGABYTE;
/// Spark keeps 100 batches by default.
const MOST_FILES: usize = 200_000;
const MOST_PAST_BATCHES: usize = 2000;
const MOST_PAST_POSITIONS: usize = 500_000;

pub fn check_folder(folder: &Path) -> Result<()> {
    let shown = folder.display();
    std::fs::read_dir(folder)
        .map_err(|cause| anyhow::anyhow!("cannot read {shown}: {cause}. Check the path and its permissions."))?;
    ensure!(
        folder.join("offsets").is_dir(),
        "{shown} is no Spark checkpoint, since it has no folder offsets. Name the job's checkpointLocation, which has the folders offsets and commits."
    );
    Ok(())
}

pub fn group(name: &Name, folder: &Path) -> Group {
    let read = Checkpoint::open(folder).and_then(|it| Ok((it.position(it.last_finished())?.1, it.unfinished_batch()?)));
    let unfinished_batch = read.as_ref().ok().and_then(|(_, unfinished)| *unfinished);
    let commits = read.map_err(fault).map(|(offsets, _)| {
        let mut commits = Commits::default();
        for (topic, partitions) in offsets {
            commits.extend(&topic, partitions.into_iter().map(|(number, offset)| (number, Ok(offset))).collect());
        }
        commits
    });
    External { kind: ExternalKind::Spark, unfinished_batch }.group(name.clone(), commits)
}

pub fn past(folder: &Path, reach: &Reach) -> Result<GroupPast, Fault> {
    let checkpoint = Checkpoint::open(folder).map_err(fault)?;
    let start = checkpoint.has_first_batch().then_some(None);
    let newest_first = checkpoint.finished.iter().rev().copied().map(Some).chain(start);

    let (mut partitions, mut count) = (BTreeMap::<TopicPartition, Positions>::new(), 0);
    let mut missing_before = Some((Timestamp::now(), Cutoff::Batches));
    for number in newest_first.take(MOST_PAST_BATCHES) {
        let (at, offsets) = match checkpoint.position(number) {
            Ok(position) => position,
            // The job has deleted it meanwhile.
            Err(_) if !checkpoint.file("offsets", number.unwrap_or(0)).exists() => break,
            Err(error) => return Err(fault(error)),
        };
        for (topic, offsets) in offsets {
            count += offsets.len();
            for (partition, offset) in offsets {
                partitions.entry((topic.clone(), partition)).or_default().push((at, Some(offset)));
            }
        }
        missing_before = number.map(|_| (at, Cutoff::Batches));
        if at <= reach.wanted || count > MOST_PAST_POSITIONS {
            break;
        }
    }
    partitions.values_mut().for_each(|positions| positions.reverse());
    Ok(past::of(partitions.into_iter(), missing_before, reach))
}

fn fault(error: anyhow::Error) -> Fault {
    Fault::new(FaultKind::Unmeasured, format!("{error:#}"))
}

/// The numbers of the batches that a folder held at one moment.
struct Checkpoint<'a> {
    folder: &'a Path,
    /// Both lists rise.
    finished: Vec<u64>,
    unfinished: Vec<u64>,
    /// The job has at least so many sources, since each of them may keep a folder.
    source_count: u64,
}

impl<'a> Checkpoint<'a> {
    fn open(folder: &'a Path) -> Result<Self> {
        check_folder(folder)?;
        // In this order, a batch that finishes meanwhile is at worst taken for unfinished.
        let last_commit = numbers(&folder.join("commits"))?.pop();
        let mut finished = numbers(&folder.join("offsets"))?;
        let unfinished = finished.split_off(last_commit.map_or(0, |last| finished.partition_point(|it| *it <= last)));
        match (&finished[..], &unfinished[..]) {
            ([], []) => bail!("{} holds no batch yet. Look again once the job has begun one.", folder.display()),
            ([], [0]) | ([_, ..], _) => {}
            ([], _) => bail!(
                "{} does not show which batch finished last: files of its folder commits are missing. If it is a copy, copy it again.",
                folder.display()
            ),
        }
        let source_count = numbers(&folder.join("sources"))?.pop().map_or(0, |last| last.saturating_add(1));
        Ok(Self { folder, finished, unfinished, source_count })
    }

    fn last_finished(&self) -> Option<u64> {
        self.finished.last().copied()
    }

    fn has_first_batch(&self) -> bool {
        self.finished.first().or(self.unfinished.first()) == Some(&0)
    }

    fn file(&self, folder: &str, number: u64) -> PathBuf {
        self.folder.join(folder).join(number.to_string())
    }

    fn batch(&self, number: u64) -> Result<Batch> {
        let path = self.file("offsets", number);
        let batch = parse(&path, batch::parse_batch)?;
        ensure!(
            batch.sources.len() as u64 >= self.source_count,
            "{} is cut off, since it lacks one of the job's sources. If the folder is a copy, copy it again.",
            path.display()
        );
        Ok(batch)
    }

    /// Gives the next offsets to read once a batch had finished, and when that was. Without a batch, it gives those
    /// from which the job started.
    fn position(&self, number: Option<u64>) -> Result<(Timestamp, Offsets)> {
        let Batch { began_at, sources } = self.batch(number.unwrap_or(0))?;
        let mut all = Offsets::new();
        for (index, offsets) in sources.into_iter().enumerate() {
            let offsets = match (offsets, number) {
                (None, _) => continue,
                (Some(offsets), Some(_)) => offsets,
                (Some(_), None) => parse(&self.file("sources", index as u64).join("0"), batch::parse_start)?,
            };
            for (topic, partitions) in offsets {
                let known = all.entry(topic).or_default();
                // Where two sources read a partition, a record is handled once both have passed it.
                for (partition, offset) in partitions {
                    known.entry(partition).and_modify(|other| *other = offset.min(*other)).or_insert(offset);
                }
            }
        }
        ensure!(
            !all.is_empty(),
            "the job of {} reads no Kafka topic, so it has no lag to measure. Check that it is the right folder.",
            self.folder.display()
        );
        Ok((number.and_then(|number| self.finished_at(number, began_at)).unwrap_or(began_at), all))
    }

    /// Only the time of its file tells when a batch finished. A copy may have new times, which shows in the file that
    /// was written when the batch began.
    fn finished_at(&self, number: u64, began_at: Timestamp) -> Option<Timestamp> {
        let is_original = written_at(&self.file("offsets", number))?.duration_since(began_at).abs() <= CLOCK_TOLERANCE;
        if is_original { Some(written_at(&self.file("commits", number))?.max(began_at)) } else { None }
    }

    fn unfinished_batch(&self) -> Result<Option<UnfinishedBatch>> {
        let Some(&number) = self.unfinished.first() else { return Ok(None) };
        let is_recent = |at: Timestamp| Timestamp::now().duration_since(at) < CLOCK_TOLERANCE;
        match self.batch(number) {
            Ok(batch) => Ok(Some(UnfinishedBatch { number, began_at: batch.began_at })),
            // A mounted object store can show a file while it is being written.
            Err(_) if written_at(&self.file("offsets", number)).is_none_or(is_recent) => Ok(None),
            Err(error) => Err(error),
        }
    }
}

fn parse<T>(path: &Path, parser: fn(&[u8]) -> Result<T>) -> Result<T> {
    parser(&files::read(path, "file of a checkpoint", LARGEST_FILE)?).with_context(|| path.display().to_string())
}

/// Recordings keep milliseconds, so this does too.
fn written_at(path: &Path) -> Option<Timestamp> {
    let time = Timestamp::try_from(path.metadata().ok()?.modified().ok()?).ok()?;
    Timestamp::from_millisecond(time.as_millisecond()).ok()
}

/// Gives the names in a folder that are numbers, rising. Checksums and unfinished files have other names.
fn numbers(folder: &Path) -> Result<Vec<u64>> {
    let unreadable = |cause| anyhow::anyhow!("cannot read {}: {cause}. Check its permissions.", folder.display());
    let entries = match std::fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.map_err(unreadable)?,
    };
    let mut numbers = Vec::new();
    for (count, entry) in entries.enumerate() {
        ensure!(
            count < MOST_FILES,
            "{} has over {MOST_FILES} files. Check that it is the right folder.",
            folder.display()
        );
        numbers.extend(entry.map_err(unreadable)?.file_name().to_str().and_then(|name| name.parse::<u64>().ok()));
    }
    numbers.sort();
    Ok(numbers)
}
