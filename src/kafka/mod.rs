//! Talks to brokers and returns snapshots. Nothing here joins a group, commits or creates a topic.

mod bounds;
mod client_conf;
mod connection;
mod deadline;
mod failure;
mod ffi;
mod flight;
mod look;
mod reader;
mod token;
mod trouble;

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use crate::config::{Scope, Settings};
use crate::interrupt::Interrupt;
use crate::snapshot::{Fault, FaultKind, Name, Position, Problem, Read, Snapshot};
use connection::Connection;
use deadline::Deadline;
use flight::Flight;
use look::Look;

pub use ffi::Listing;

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
        let search = self.fly(&Scope::default(), |look| look.search(&partitions, &times)).unwrap_or_default();
        self.settings.trace.step(format_args!("ages bracketed: {}", partitions.len()));
        for (position, read) in reads.iter_mut().filter(|(_, read)| is_denied(read)) {
            *read = Read::Denied(bounds::written(position, &search));
        }
        reads
    }

    /// Gives the reads that follow a deadline of their own, which the first signal does not end.
    pub fn wind_down(&mut self) {
        self.deadline = Deadline::start(self.settings.timeout, Interrupt::default());
    }

    /// Starts a look, with a deadline of its own.
    fn begin<T>(&mut self, scope: &Scope, work: impl Fn(Look) -> T) -> Result<T, Fault> {
        self.deadline = Deadline::start(self.settings.timeout, self.interrupt.clone());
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
