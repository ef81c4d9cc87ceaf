//! A checkpoint's files, as far as they have been listed and read. A file is read again only if it has changed.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, anyhow};
use jiff::Timestamp;

use super::batch::{self, Batch, Offsets};
use super::store::{Entry, LARGEST_FILE, Store};
use crate::net::http::MOST_CONNECTIONS;
use crate::trace::Trace;

/// A file was listed, and was gone when it was to be read.
#[derive(Debug)]
pub struct Vanished;

impl std::fmt::Display for Vanished {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("it was listed, and then gone. Check whether the checkpoint is being deleted or replaced.")
    }
}

impl std::error::Error for Vanished {}

/// The offsets from which the job's Kafka sources started.
#[derive(Default)]
pub struct Start {
    pub sources: Vec<Offsets>,
    pub written_at: Option<Timestamp>,
}

pub struct Files {
    store: Box<dyn Store>,
    /// The checkpoint's location, for errors.
    pub shown: String,
    pub deadline: Instant,
    /// The folders `offsets` and `commits`, by the number of the batch.
    pub offsets: BTreeMap<u64, Entry>,
    pub commits: BTreeMap<u64, Entry>,
    /// The folders of `sources`. Each distinct source may keep one.
    pub sources: Vec<Entry>,
    batches: BTreeMap<u64, Arc<Batch>>,
    start: Option<Arc<Start>>,
    trace: Trace,
}

impl Files {
    pub fn new(store: Box<dyn Store>, shown: String, trace: Trace) -> Self {
        let (offsets, commits, sources, batches, start) = Default::default();
        Self { store, shown, deadline: Instant::now(), offsets, commits, sources, batches, start, trace }
    }

    /// A batch that finishes between the listings is at worst taken for unfinished.
    pub fn list(&mut self) -> Result<()> {
        let listings = at_once(&["offsets", "commits", "sources"], |folder| self.store.list(folder, self.deadline));
        let mut listings = listings.into_iter().collect::<Result<Vec<_>>>()?.into_iter();
        let mut next = || listings.next().unwrap_or_default();
        let numbered = |entries: Vec<Entry>| {
            BTreeMap::from_iter(entries.into_iter().filter_map(|entry| Some((entry.name.parse::<u64>().ok()?, entry))))
        };
        let (offsets, commits, sources) = (numbered(next()), numbered(next()), next());
        self.batches.retain(|number, _| offsets.get(number) == self.offsets.get(number));
        // A checkpoint that is made anew has another first batch.
        if offsets.is_empty() || offsets.get(&0) != self.offsets.get(&0) || sources != self.sources {
            self.start = None;
        }
        (self.offsets, self.commits, self.sources) = (offsets, commits, sources);
        self.trace.step(format_args!("{} listed; batches: {}", self.shown, self.offsets.len()));
        Ok(())
    }

    pub fn batch(&mut self, number: u64) -> Result<Arc<Batch>> {
        self.batches(&[number]).remove(0)
    }

    /// Reads those that are not known yet, all at once.
    pub fn batches(&mut self, numbers: &[u64]) -> Vec<Result<Arc<Batch>>> {
        let new = Vec::from_iter(numbers.iter().copied().filter(|number| !self.batches.contains_key(number)));
        let mut read = at_once(&new, |number| self.parse(&format!("offsets/{number}"), batch::parse_batch)).into_iter();
        if !new.is_empty() {
            self.trace.step(format_args!("{} read; batches: {}", self.shown, new.len()));
        }
        let batch = |number: &u64| {
            if let Some(outcome) = new.contains(number).then(|| read.next()).flatten() {
                self.batches.insert(*number, outcome?.into());
            }
            Ok(self.batches[number].clone())
        };
        numbers.iter().map(batch).collect()
    }

    pub fn start(&mut self) -> Result<Arc<Start>> {
        if let Some(start) = &self.start {
            return Ok(start.clone());
        }
        let mut start = Start::default();
        for found in at_once(&self.sources, |source| self.start_of(&source.name)) {
            if let Some((offsets, written_at)) = found? {
                start.sources.push(offsets);
                start.written_at = start.written_at.max(written_at);
            }
        }
        Ok(self.start.insert(start.into()).clone())
    }

    /// Gives `None` for a source of another kind. The file source, for one, keeps a long list under the same name.
    fn start_of(&self, source: &str) -> Result<Option<(Offsets, Option<Timestamp>)>> {
        let entries = self.store.list(&format!("sources/{source}"), self.deadline)?;
        let Some(first) = entries.iter().find(|it| it.name == "0" && it.size <= LARGEST_FILE) else { return Ok(None) };
        Ok(self.parse(&format!("sources/{source}/0"), batch::parse_start)?.map(|offsets| (offsets, first.written_at)))
    }

    fn parse<T>(&self, path: &str, parser: fn(&[u8]) -> Result<T>) -> Result<T> {
        let parsed = self.store.read(path, self.deadline)?.ok_or(Vanished.into()).and_then(|bytes| parser(&bytes));
        parsed.with_context(|| format!("{}/{path}", self.shown))
    }
}

/// Gives each item a thread, since the work is waiting for a store.
fn at_once<T: Sync, U: Send>(items: &[T], work: impl Fn(&T) -> Result<U> + Sync) -> Vec<Result<U>> {
    let mut outcomes = Vec::new();
    for some in items.chunks(MOST_CONNECTIONS) {
        std::thread::scope(|scope| {
            let threads = Vec::from_iter(some.iter().map(|item| scope.spawn(|| work(item))));
            let failed = |_| Err(anyhow!("reading the checkpoint failed. Try again."));
            outcomes.extend(threads.into_iter().map(|thread| thread.join().unwrap_or_else(failed)));
        });
    }
    outcomes
}
