//! The direct client. It sends what librdkafka cannot, or cannot in bulk. `api/routing.rs` says what that is.
//!
//! Where librdkafka has a way of its own, a failure here only declines the request. librdkafka then does the
//! work or tells why that fails.

mod connection;
mod failure;
pub mod messages;
mod sasl;
#[cfg(test)]
mod tests;

mod worker;

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use super::api::{AnyRequest, Broker, Delivery, ErrorCode, Route, Ticket};
use super::deadline::DIRECT_SILENCE;
use super::throttles::Throttles;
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
    /// A broker on which the client has failed is left to librdkafka for a while.
    paused: BTreeMap<i32, Pause>,
    failed: VecDeque<(Ticket, Delivery)>,
}

struct Pause {
    until: Instant,
    length: Duration,
    failure: Failure,
}

const PAUSE: Duration = Duration::from_secs(60);
/// librdkafka has logged in with the same credentials, so a failed login is more likely a passing fault.
const FIRST_PAUSE_OF_LOGINS: Duration = Duration::from_millis(500);

/// A thread serves each broker. It ends when this is dropped.
struct WorkerHandle {
    address: Option<String>,
    /// `poll` hands these over together. A worker that got one alone would wait for its response before it sent the next.
    unsent: Vec<Job>,
    jobs: mpsc::Sender<Vec<Job>>,
    outcomes: mpsc::Receiver<Outcome>,
    pending: BTreeMap<Ticket, Route>,
    /// When it last answered, or was given work after a rest.
    heard_at: Instant,
}

impl Direct {
    /// It connects to nothing until it is given a request. It gives `None` for settings that it cannot serve.
    pub fn new(
        settings: &Settings,
        tokens: Option<Supply>,
        throttles: Arc<Throttles>,
        host: Arc<dyn Host>,
    ) -> Option<Self> {
        let can_log_in = matches!(settings.client.sasl, None | Some(Sasl::Password { .. } | Sasl::Token { .. }));
        (settings.allows_direct && can_log_in).then(|| Self {
            connector: Arc::new(Connector::new(settings, tokens, throttles)),
            host,
            workers: BTreeMap::new(),
            addresses: BTreeMap::new(),
            paused: BTreeMap::new(),
            failed: VecDeque::new(),
        })
    }

    /// The delivery comes from `poll`.
    pub fn send(&mut self, ticket: Ticket, id: i32, request: &AnyRequest) {
        let route = request.route();
        // A request that has no other way is worth a new attempt, unless a login failed. Its success ends the pause.
        if let Some(pause) = self.paused.get(&id)
            && Instant::now() < pause.until
            && (route == Route::DirectFirst || matches!(pause.failure, Failure::Login))
        {
            return self.failed.push_back((ticket, route.failure(pause.failure.code())));
        }
        let broker = self.worker(id);
        if broker.pending.is_empty() {
            broker.heard_at = Instant::now();
        }
        broker.unsent.push((ticket, request.clone()));
        broker.pending.insert(ticket, route);
    }

    /// Connects ahead of the first request, which then takes one round trip less.
    pub fn connect_to_all(&mut self, brokers: &[Broker]) {
        brokers.iter().for_each(|broker| self.connect_early(broker.id));
    }

    fn connect_early(&mut self, id: i32) {
        if self.paused.get(&id).is_none_or(|pause| Instant::now() >= pause.until) {
            self.worker(id);
        }
    }

    pub fn is_connected_to(&self, id: i32) -> bool {
        self.workers.contains_key(&id)
    }

    /// Replaces each connection on which requests that nobody awaits any more are still unanswered. New requests would
    /// wait behind those.
    pub fn abandon_requests(&mut self) {
        while self.poll().is_some() {}
        let busy = self.workers.extract_if(.., |_, worker| !worker.pending.is_empty());
        Vec::from_iter(busy.map(|(id, _)| id)).into_iter().for_each(|id| self.connect_early(id));
    }

    fn worker(&mut self, id: i32) -> &mut WorkerHandle {
        self.workers.entry(id).or_insert_with(|| {
            let address = self.addresses.get(&id).cloned().or_else(|| self.host.address(id));
            let (jobs, outcomes) = worker::start(id, address.clone(), self.connector.clone(), self.host.clone());
            WorkerHandle {
                address,
                unsent: Vec::new(),
                jobs,
                outcomes,
                pending: BTreeMap::new(),
                heard_at: Instant::now(),
            }
        })
    }

    /// It does not wait. The host is woken when there is something new.
    pub fn poll(&mut self) -> Option<(Ticket, Delivery)> {
        let patience = self.connector.settings.timeout.length.mul_f64(DIRECT_SILENCE);
        for worker in self.workers.values_mut().filter(|worker| !worker.unsent.is_empty()) {
            // If the worker has ended, its failure stands for these requests too.
            let _ = worker.jobs.send(std::mem::take(&mut worker.unsent));
        }
        let mut failures = Vec::new();
        for (id, broker) in self.workers.iter_mut().filter(|(_, broker)| !broker.pending.is_empty()) {
            match broker.outcomes.try_recv() {
                Ok(Ok((ticket, delivery))) => {
                    broker.pending.remove(&ticket);
                    broker.heard_at = Instant::now();
                    self.paused.remove(id);
                    failures.into_iter().for_each(|(id, failure)| self.pause(id, failure));
                    return Some((ticket, delivery));
                }
                Ok(Err(failure)) => failures.push((*id, failure)),
                Err(mpsc::TryRecvError::Disconnected) => failures.push((*id, Failure::Silent)),
                Err(_) if self.connector.throttles.holds_back(*id) => {}
                // For a request that cannot be declined, the look decides how long to wait.
                Err(_)
                    if broker.heard_at.elapsed() > patience
                        && broker.pending.values().any(|it| *it == Route::DirectFirst) =>
                {
                    failures.push((*id, Failure::Silent))
                }
                Err(_) => {}
            }
        }
        failures.into_iter().for_each(|(id, failure)| self.pause(id, failure));
        self.failed.pop_front()
    }

    /// Whether the request is here, where it is answered or declined without being waited out.
    pub fn may_decline(&self, ticket: Ticket) -> bool {
        self.failed.iter().any(|(failed, _)| *failed == ticket)
            || self.workers.values().any(|worker| worker.pending.get(&ticket) == Some(&Route::DirectFirst))
    }

    /// Closes the connection to each broker that has left or moved. Its old address may be another's by now.
    pub fn set_brokers(&mut self, brokers: &[Broker]) {
        self.addresses = brokers.iter().filter_map(|broker| Some((broker.id, broker.address.clone()?))).collect();
        let outdated =
            self.workers.extract_if(.., |id, it| it.address.is_none() || it.address.as_ref() != self.addresses.get(id));
        self.failed.extend(outdated.flat_map(|(_, worker)| worker.fail(ErrorCode::TRANSPORT)));
    }

    fn pause(&mut self, id: i32, failure: Failure) {
        self.connector.settings.trace.step(format_args!("direct client: broker {id} is left to librdkafka: {failure}"));
        let length = match (&failure, self.paused.get(&id)) {
            // The password may have been changed since librdkafka logged in, and some brokers lock the account.
            (Failure::Login | Failure::TooManyConnects, Some(earlier)) => PAUSE.min(2 * earlier.length),
            (Failure::Login | Failure::TooManyConnects, None) => FIRST_PAUSE_OF_LOGINS,
            _ => PAUSE,
        };
        self.failed.extend(self.workers.remove(&id).into_iter().flat_map(|worker| worker.fail(failure.code())));
        self.paused.insert(id, Pause { until: Instant::now() + length, length, failure });
    }
}

impl WorkerHandle {
    fn fail(self, code: ErrorCode) -> impl Iterator<Item = (Ticket, Delivery)> {
        self.pending.into_iter().map(move |(ticket, route)| (ticket, route.failure(code)))
    }
}
