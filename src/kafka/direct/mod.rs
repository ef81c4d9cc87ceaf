//! The direct client. It sends only what librdkafka cannot: a list of groups with their types, and
//! requests for many groups at once.
//!
//! It never reports a failure of its own. It declines the request, and librdkafka then does the work or
//! tells why that fails.

mod connection;
mod failure;
pub mod messages;
mod sasl;
#[cfg(test)]
mod tests;
mod tls;
mod worker;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use super::api::{AnyRequest, Broker, Delivery, OffsetFetch, Ticket};
use super::budget::DIRECT_SILENCE;
use super::token::Supply;
use crate::config::Settings;
use crate::config::client::Sasl;
use connection::Connector;
use failure::Failure;
use worker::{Job, Outcome};

/// What the direct client needs of librdkafka, which has found the brokers.
pub trait Host: Send + Sync {
    /// Gives the address that a broker advertised first, as `host:port`.
    fn address(&self, broker: i32) -> Option<String>;

    /// Ends the wait for the next delivery.
    fn wake(&self);
}

pub struct Direct {
    connector: Arc<Connector>,
    host: Arc<dyn Host>,
    workers: BTreeMap<i32, WorkerHandle>,
    /// These are from the latest list of brokers. The list that comes with connecting has none.
    addresses: BTreeMap<i32, String>,
    /// A broker on which the client has failed is left to librdkafka until this time.
    paused: BTreeMap<i32, Instant>,
    declined: VecDeque<Ticket>,
}

/// A thread serves each broker. It ends when this is dropped.
struct WorkerHandle {
    address: Option<String>,
    jobs: mpsc::Sender<Job>,
    outcomes: mpsc::Receiver<Outcome>,
    pending: BTreeSet<Ticket>,
    /// When it last answered, or was given work after a rest.
    heard_at: Instant,
}

impl Direct {
    /// It connects to nothing until it is given a request. It gives `None` for settings that it cannot serve.
    pub fn new(settings: &Settings, tokens: Option<Supply>, host: Arc<dyn Host>) -> Option<Self> {
        let can_log_in = matches!(settings.client.sasl, None | Some(Sasl::Password { .. } | Sasl::Token { .. }));
        (settings.allows_direct && can_log_in).then(|| Self {
            connector: Arc::new(Connector::new(settings, tokens)),
            host,
            workers: BTreeMap::new(),
            addresses: BTreeMap::new(),
            paused: BTreeMap::new(),
            declined: VecDeque::new(),
        })
    }

    /// Returns whether it took the request.
    pub fn send(&mut self, ticket: Ticket, id: i32, request: &AnyRequest) -> bool {
        let is_ours = match request {
            AnyRequest::OffsetFetch(OffsetFetch { partitions: Some(_), .. }) => false,
            _ => matches!(request, AnyRequest::ListGroups(_)) || request.has_many_groups(),
        };
        if !is_ours || self.paused.get(&id).is_some_and(|until| Instant::now() < *until) {
            return false;
        }
        let broker = self.workers.entry(id).or_insert_with(|| {
            let address = self.addresses.get(&id).cloned().or_else(|| self.host.address(id));
            let (jobs, outcomes) = worker::start(id, address.clone(), self.connector.clone(), self.host.clone());
            WorkerHandle { address, jobs, outcomes, pending: BTreeSet::new(), heard_at: Instant::now() }
        });
        if broker.pending.is_empty() {
            broker.heard_at = Instant::now();
        }
        broker.jobs.send((ticket, request.clone())).is_ok() && broker.pending.insert(ticket)
    }

    /// It does not wait. The host is woken when there is something new.
    pub fn poll(&mut self) -> Option<(Ticket, Delivery)> {
        let patience = self.connector.settings.timeout.length.mul_f64(DIRECT_SILENCE);
        let mut failures = Vec::new();
        for (id, broker) in self.workers.iter_mut().filter(|(_, broker)| !broker.pending.is_empty()) {
            match broker.outcomes.try_recv() {
                Ok(Ok((ticket, delivery))) => {
                    broker.pending.remove(&ticket);
                    broker.heard_at = Instant::now();
                    failures.into_iter().for_each(|(id, failure)| self.pause(id, failure));
                    return Some((ticket, delivery));
                }
                Ok(Err(failure)) => failures.push((*id, failure)),
                Err(_) if broker.heard_at.elapsed() > patience => failures.push((*id, Failure::Silent)),
                Err(_) => {}
            }
        }
        failures.into_iter().for_each(|(id, failure)| self.pause(id, failure));
        self.declined.pop_front().map(|ticket| (ticket, Delivery::Declined))
    }

    /// Whether the request is here, where it is answered or declined without being waited out.
    pub fn holds(&self, ticket: Ticket) -> bool {
        self.declined.contains(&ticket) || self.workers.values().any(|worker| worker.pending.contains(&ticket))
    }

    /// Closes the connection to each broker that has left or moved. Its old address may be another's by now.
    pub fn set_brokers(&mut self, brokers: &[Broker]) {
        self.addresses = brokers.iter().filter_map(|broker| Some((broker.id, broker.address.clone()?))).collect();
        let outdated =
            self.workers.extract_if(.., |id, it| it.address.is_none() || it.address.as_ref() != self.addresses.get(id));
        self.declined.extend(outdated.flat_map(|(_, worker)| worker.pending));
    }

    fn pause(&mut self, id: i32, failure: Failure) {
        self.connector.settings.trace.step(format_args!("direct client: broker {id} is left to librdkafka: {failure}"));
        // A broker logs each failed login, and some lock the account.
        let pause = Duration::from_secs(if matches!(failure, Failure::Login) { 3600 } else { 60 });
        self.paused.insert(id, Instant::now() + pause);
        self.declined.extend(self.workers.remove(&id).into_iter().flat_map(|broker| broker.pending));
    }
}
