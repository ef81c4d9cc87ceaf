//! The clients of one cluster: one for admin requests, and one for each kind of fetch that is made.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::time::Duration;

use anyhow::Result;

use super::client_conf::Role;
use super::connection::Connection;
use crate::config::Settings;
use crate::snapshot::{Fault, FaultKind, Isolation};

pub struct Clients {
    pub admin: Connection,
    readers: BTreeMap<Role, Connection>,
}

impl Clients {
    pub fn open(settings: &Settings) -> Result<Self> {
        Ok(Self { admin: Connection::open(settings)?, readers: BTreeMap::new() })
    }

    pub fn reader(&mut self, isolation: Isolation) -> Result<&mut Connection, Fault> {
        self.fetcher(Role::Reader(isolation))
    }

    /// Starts to connect on first use.
    pub fn fetcher(&mut self, role: Role) -> Result<&mut Connection, Fault> {
        match self.readers.entry(role) {
            Entry::Occupied(open) => Ok(open.into_mut()),
            Entry::Vacant(absent) => Ok(absent.insert(self.admin.sibling(role).map_err(unopened)?)),
        }
    }

    pub fn close(&mut self, role: Role) {
        self.readers.remove(&role).into_iter().for_each(close_in_background);
    }

    /// Before each look. Log lines would otherwise pile up, and a reader that could not connect
    /// would never start from another broker.
    pub fn tend_readers(&mut self) {
        self.readers.values_mut().for_each(Connection::drain);
        for (_, reader) in
            self.readers.extract_if(.., |_, reader| reader.client.first_brokers(Duration::ZERO).is_empty())
        {
            close_in_background(reader);
        }
    }
}

/// Closing joins librdkafka's threads, and one of them may be stuck in DNS.
pub fn close_in_background(clients: impl Send + 'static) {
    std::thread::spawn(move || drop(clients));
}

pub fn unopened(error: anyhow::Error) -> Fault {
    Fault::new(FaultKind::Client, error.to_string())
}
