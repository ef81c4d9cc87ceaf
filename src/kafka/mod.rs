//! Talks to brokers and returns snapshots. Nothing here joins a group or creates a topic, and
//! only `writer` commits.

mod bounds;
mod client_conf;
mod connection;
mod deadline;
mod failure;
mod ffi;
mod flight;
mod key_sample;
mod lane;
mod look;
mod reader;
mod token;
mod trouble;
mod writer;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;

use crate::config::{Scope, Settings, Timeout};
use crate::interrupt::{Interrupt, LAST_WORDS};
use crate::snapshot::{Fault, FaultKind, KeySample, Name, Position, Problem, Read, Search, Snapshot, TopicConfig};
use connection::Connection;
use deadline::Deadline;
use flight::Flight;
use look::Look;

pub use ffi::Listing;

/// librdkafka's version, and what is built into it.
pub fn library() -> String {
    let features = ffi::Conf::new().ok().and_then(|conf| conf.get(c"builtin.features")).unwrap_or_default();
    format!("librdkafka {} ({})", rdkafka::util::get_rdkafka_version().1, features.replace(',', ", "))
}

pub struct Collector {
    settings: Settings,
    connection: Connection,
    /// Where each group was found last time.
    coordinators: HashMap<Name, i32>,
    /// That of the latest look, which the reads after it share.
    deadline: Deadline,
    interrupt: Interrupt,
    /// The last look reached no broker. A new client starts from the bootstrap addresses again.
    lost: bool,
    /// No look runs past this, whatever its own deadline.
    pub limit: Option<Instant>,
}

impl Collector {
    /// Starts to connect. Fails only on settings that cannot be used.
    pub fn new(settings: Settings, interrupt: Interrupt) -> Result<Self> {
        Ok(Self {
            connection: Connection::open(&settings)?,
            coordinators: HashMap::new(),
            deadline: Deadline::start(settings.timeout, interrupt.clone()),
            settings,
            interrupt,
            lost: false,
            limit: None,
        })
    }

    pub fn look(&mut self, scope: &Scope) -> Snapshot {
        match self.begin(scope, |look| look.measure_groups()) {
            Ok(snapshot) => snapshot,
            Err(fault) => Snapshot::failed(Timestamp::now(), fault),
        }
    }

    /// The groups in scope, sorted, without their offsets.
    pub fn list(&mut self, scope: &Scope) -> (Vec<Listing>, Vec<Problem>) {
        self.begin(scope, |look| look.list_only()).unwrap_or_else(|fault| (Vec::new(), vec![fault.into()]))
    }

    /// The first record at each position, within what is left of the latest look's deadline.
    /// Where reading is denied, its time is bracketed, exactly so at each of these ages.
    pub fn read(&mut self, positions: Vec<Position>, now: Timestamp, limits: &[Duration]) -> Vec<(Position, Read)> {
        let mut reads = reader::read(&mut self.connection, &self.deadline, positions);
        self.settings.trace.step(format_args!("records read: {}", reads.len()));
        let is_denied = |read: &Read| matches!(read, Read::Failed(fault) if fault.kind == FaultKind::Authorization);
        let denied = reads.iter().filter(|(_, read)| is_denied(read));
        let denied: BTreeSet<_> = denied.map(|(position, _)| (position.topic.clone(), position.partition)).collect();
        if denied.is_empty() {
            return reads;
        }
        let (partitions, times) = (Vec::from_iter(denied), bounds::ladder(now, limits));
        let search = self.search(&partitions, &times);
        for (position, read) in reads.iter_mut().filter(|(_, read)| is_denied(read)) {
            *read = Read::Denied(bounds::written(position, &search));
        }
        reads
    }

    /// Like `read`, this and the next two take what is left of the latest look's deadline.
    pub fn search(&mut self, partitions: &[(Name, i32)], times: &[Timestamp]) -> Search {
        let search = self.fly(&Scope::default(), |look| look.search(partitions, times)).unwrap_or_else(|fault| {
            let keys =
                partitions.iter().flat_map(|(topic, number)| times.iter().map(|time| (topic.clone(), *number, *time)));
            keys.map(|key| (key, Err(fault.clone()))).collect()
        });
        self.settings.trace.step(format_args!("partitions searched by time: {}", partitions.len()));
        search
    }

    pub fn configs(&mut self, topics: &[Name]) -> BTreeMap<Name, Result<TopicConfig, Fault>> {
        let configs = self.fly(&Scope::default(), |look| look.configs(topics));
        self.settings.trace.step(format_args!("topics' settings read: {}", topics.len()));
        configs.unwrap_or_else(|fault| topics.iter().map(|topic| (topic.clone(), Err(fault.clone()))).collect())
    }

    pub fn sample_keys(&mut self, topic: &Name, partition: i32, offsets: Range<i64>) -> KeySample {
        key_sample::sample(&self.connection, &self.deadline, topic, partition, offsets)
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupt.is_raised()
    }

    pub fn timeout(&self) -> Duration {
        self.settings.timeout.length
    }

    /// Gives the reads that follow a signal a short deadline of their own.
    pub fn wind_down(&mut self) {
        let limit = Instant::now() + LAST_WORDS / 2;
        self.deadline = Deadline::start(Timeout { elastic: false, ..self.settings.timeout }, Interrupt::default())
            .no_later_than(Some(limit));
    }

    /// Starts a look, with a deadline of its own.
    fn begin<T>(&mut self, scope: &Scope, work: impl Fn(Look) -> T) -> Result<T, Fault> {
        self.deadline = Deadline::start(self.settings.timeout, self.interrupt.clone()).no_later_than(self.limit);
        if self.lost {
            self.reconnect();
        }
        match self.fly(scope, &work) {
            Err(fault) if fault.kind == FaultKind::Authentication && self.settings.client.try_second_reading() => {
                self.reconnect();
                self.fly(scope, work)
            }
            outcome => outcome,
        }
    }

    fn fly<T>(&mut self, scope: &Scope, work: impl Fn(Look) -> T) -> Result<T, Fault> {
        let flight = Flight::begin(&mut self.connection, &mut self.deadline);
        self.lost = flight.is_err();
        Ok(work(Look::new(flight?, scope, &mut self.coordinators)))
    }

    fn reconnect(&mut self) {
        if let Ok(fresh) = Connection::open(&self.settings) {
            std::mem::replace(&mut self.connection, fresh).close_in_background();
        }
    }
}
