//! A Spark Structured Streaming job, by its checkpoint. Nothing here writes to that.

pub mod batch;
mod checkpoint;
mod files;
mod newer_records;
pub mod s3;
mod store;

use std::path::Path;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use jiff::Timestamp;

use super::Reader;
use crate::config::{Location, Scope};
use crate::interrupt::Interrupt;
use crate::kafka::{Collector, Limit};
use crate::net::http::Outage;
use crate::snapshot::{External, ExternalKind, Fault, FaultKind, Group, GroupPast, Name, Reach, Snapshot};
use crate::trace::Trace;
use checkpoint::Standing;
use files::Files;
use store::{Folder, Store};

/// How often a wait for the store looks for a signal. A store's own error also gets this long to arrive.
const SLICE: Duration = Duration::from_millis(50);

/// Refuses a wrong folder before anything connects. A mount that does not answer at once is left to the look.
pub fn check_at_once(location: &Location) -> Result<()> {
    let Location::Folder(folder) = location.clone() else { return Ok(()) };
    on_a_thread(move || check_folder(&folder)).recv_timeout(4 * SLICE).unwrap_or(Ok(()))
}

fn check_folder(folder: &Path) -> Result<()> {
    let shown = folder.display();
    std::fs::read_dir(folder)
        .map_err(|cause| anyhow!("cannot read {shown}: {cause}. Check the path and its permissions."))?;
    ensure!(
        folder.join("offsets").is_dir(),
        "{shown} is no Spark checkpoint, since it has no folder offsets. Name the job's checkpointLocation, which has the folders offsets and commits."
    );
    Ok(())
}

fn on_a_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Receiver<T> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(work()));
    receiver
}

pub struct SparkJob {
    name: Name,
    location: Location,
    /// A thread that hangs on a mount keeps the lock, so that no more threads pile up behind it.
    files: Arc<Mutex<Files>>,
    interrupt: Interrupt,
    under_way: Option<Receiver<Result<Standing, Fault>>>,
    /// The job had the offsets of the latest look by this time.
    known_by: Timestamp,
}

impl SparkJob {
    pub fn new(name: Name, location: &Location, trace: Trace, interrupt: Interrupt) -> Result<Self> {
        let store: Box<dyn Store> = match location {
            Location::Folder(folder) => Box::new(Folder(folder.clone())),
            Location::S3 { bucket, path } => Box::new(s3::Bucket::new(bucket, path)?),
        };
        let files = Arc::new(Files::new(store, location.to_string(), trace).into());
        Ok(Self { name, location: location.clone(), files, interrupt, under_way: None, known_by: Timestamp::MAX })
    }

    fn start<T: Send + 'static>(
        &self,
        deadline: Instant,
        work: impl FnOnce(&mut Files) -> Result<T> + Send + 'static,
    ) -> Receiver<Result<T, Fault>> {
        let (files, late) = (self.files.clone(), self.late());
        on_a_thread(move || {
            let mut files = files.try_lock().map_err(|_| late)?;
            files.deadline = deadline;
            work(&mut files).map_err(|error| {
                let kind = if error.is::<Outage>() { FaultKind::Connection } else { FaultKind::Unmeasured };
                Fault::new(kind, format!("{error:#}"))
            })
        })
    }

    fn finish<T>(&self, work: &Receiver<Result<T, Fault>>, deadline: Instant) -> Result<T, Fault> {
        loop {
            match work.recv_timeout(SLICE) {
                Ok(outcome) => return outcome,
                Err(_) if self.interrupt.is_raised() => {
                    return Err(Fault::new(FaultKind::Interrupted, "a signal came before the checkpoint was read."));
                }
                Err(RecvTimeoutError::Timeout) if Instant::now() < deadline + SLICE => {}
                Err(_) => return Err(self.late()),
            }
        }
    }

    fn late(&self) -> Fault {
        let why =
            format!("{} could not be read in time. Check its mount or its store, or raise --timeout.", self.location);
        Fault::new(FaultKind::Timeout, why)
    }
}

impl Reader for SparkJob {
    fn begin(&mut self, limit: Limit) {
        self.under_way = Some(self.start(limit.at, checkpoint::standing));
    }

    fn groups(&mut self, _: &mut Collector, _: &Scope, limit: Limit) -> Result<Vec<Group>, Fault> {
        let work = self.under_way.take().unwrap_or_else(|| self.start(limit.at, checkpoint::standing));
        let mut external = External::of(ExternalKind::Spark);
        let commits = self.finish(&work, limit.at).map(|it| {
            (external.unfinished_batch, external.batch_length) = (it.unfinished_batch, it.batch_length);
            self.known_by = it.known_by;
            it.commits
        });
        Ok(vec![external.group(self.name.clone(), commits)])
    }

    fn verify(&mut self, source: &mut Collector, scope: &Scope, look: &mut Snapshot) {
        newer_records::refuse(source, look, &self.name, self.known_by, scope.is_gate);
    }

    fn past(&mut self, group: &Name, &reach: &Reach, deadline: Instant) -> Option<Result<GroupPast, Fault>> {
        let read = || self.finish(&self.start(deadline, move |files| checkpoint::past(files, &reach)), deadline);
        (*group == self.name).then(read)
    }
}
