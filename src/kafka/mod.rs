//! Talks to brokers and returns snapshots. Nothing here joins a group, commits or creates a topic.

mod client_conf;
mod connection;
mod deadline;
mod failure;
mod ffi;
mod flight;
mod look;
mod reader;
mod trouble;

use std::collections::HashMap;

use anyhow::Result;
use jiff::Timestamp;

use crate::config::{Scope, Settings};
use crate::interrupt::Interrupt;
use crate::snapshot::{Fault, Name, Position, Problem, Read, Snapshot};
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
    pub fn read(&mut self, positions: Vec<Position>) -> Vec<(Position, Read)> {
        reader::read(&mut self.connection, &self.settings, &self.deadline, positions)
    }

    /// Gives the reads that follow a deadline of their own, which the first signal does not end.
    pub fn wind_down(&mut self) {
        self.deadline = Deadline::start(self.settings.timeout, Interrupt::default());
    }

    fn begin<T>(&mut self, scope: &Scope, work: impl FnOnce(Look) -> T) -> Result<T, Fault> {
        self.deadline = Deadline::start(self.settings.timeout, self.interrupt.clone());
        if self.lost
            && let Ok(fresh) = Connection::open(&self.settings)
        {
            std::mem::replace(&mut self.connection, fresh).close_in_background();
        }
        let flight = Flight::begin(&mut self.connection, &mut self.deadline);
        self.lost = flight.is_err();
        Ok(work(Look::new(flight?, scope, &mut self.coordinators)))
    }
}
