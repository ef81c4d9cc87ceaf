//! The clients of one cluster: librdkafka's for admin requests and for each kind of fetch, and the direct one.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::{Arc, Weak, mpsc};
use std::time::Duration;

use anyhow::Result;

use super::api::{
    AllMetadata, AnyRequest, AnyResponse, Broker, Delivery, ErrorCode, ListAllGroups, PARTITIONS_FOR_DIRECT_CLIENT,
    Route, Ticket, Transport,
};
use super::direct::{Direct, Host};
use super::rdkafka::ffi::{Client, return_freed_memory};
use super::rdkafka::{Connection, Role};
use crate::config::Settings;
use crate::snapshot::{Fault, FaultKind, Isolation, Name};

pub struct Clients {
    pub admin: Connection,
    readers: BTreeMap<Role, Connection>,
    direct: Option<Direct>,
    /// For the requests that read logs, which would hold up the others.
    direct_reader: Option<Direct>,
    last_ticket: Ticket,
    /// These requests were settled without being sent, or on a thread of their own.
    settled: (mpsc::Sender<Settled>, mpsc::Receiver<Settled>),
}

/// What a command is likely to read after each look.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExpectedReads {
    None,
    Searches,
    Records,
    /// A command that runs on will sooner or later read the offsets topic, and look transactions up.
    Any,
}

type Settled = (Ticket, Delivery);

impl Clients {
    pub fn open(settings: &Settings) -> Result<Self> {
        let admin = Connection::open(settings)?;
        let host = Arc::new(Arc::downgrade(&admin.client));
        let [direct, direct_reader] =
            [host.clone(), host].map(|host| Direct::new(settings, admin.tokens.clone(), admin.throttles.clone(), host));
        Ok(Self { admin, readers: BTreeMap::new(), direct, direct_reader, last_ticket: 0, settled: mpsc::channel() })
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

    /// Starts to connect whichever client will read logs, so that it is ready when the look is.
    pub fn prepare_reads(&mut self, reads: ExpectedReads) -> Result<(), Fault> {
        if let (Some(direct), ExpectedReads::Any) = (&mut self.direct, reads) {
            direct.connect_to_all(&self.admin.brokers);
        }
        let roles: &[Role] = match (&mut self.direct_reader, reads) {
            (_, ExpectedReads::None) | (None, ExpectedReads::Searches) => &[],
            (Some(direct), _) => {
                direct.connect_to_all(&self.admin.brokers);
                &[]
            }
            (None, ExpectedReads::Records) => &[Role::Reader(Isolation::Committed)],
            (None, ExpectedReads::Any) => {
                &[Role::Reader(Isolation::Committed), Role::OffsetsTopic(Isolation::Committed)]
            }
        };
        roles.iter().try_for_each(|role| self.fetcher(*role).map(drop))
    }

    /// For when the time for earlier fetches and searches has run out.
    pub fn abandon_reads(&mut self) {
        self.direct_reader.iter_mut().for_each(Direct::abandon_requests);
    }

    /// Before each look. Log lines would otherwise pile up, and a reader that could not connect
    /// would never start from another broker.
    pub fn clean_up_readers(&mut self) {
        self.abandon_reads();
        self.readers.values_mut().for_each(Connection::drain);
        for (_, reader) in
            self.readers.extract_if(.., |_, reader| reader.client.first_brokers(Duration::ZERO).is_empty())
        {
            close_in_background(reader);
        }
    }

    fn send_by_librdkafka(
        &mut self,
        ticket: Ticket,
        broker: i32,
        request: &AnyRequest,
        timeout: Duration,
    ) -> Result<(), ErrorCode> {
        match *request {
            AnyRequest::ListAllGroups(ListAllGroups { timeout }) => {
                self.on_thread(ticket, move |client| client.list_all_groups(timeout).map(AnyResponse::ListAllGroups))
            }
            AnyRequest::AllMetadata(AllMetadata { timeout }) => {
                self.on_thread(ticket, move |client| client.all_topics(timeout).map(AnyResponse::AllMetadata))
            }
            _ => self.admin.send(ticket, broker, request, timeout)?,
        }
        Ok(())
    }

    /// For those of librdkafka's calls that block.
    fn on_thread(&self, ticket: Ticket, call: impl FnOnce(&Client) -> Result<AnyResponse, ErrorCode> + Send + 'static) {
        let (client, settled) = (self.admin.client.clone(), self.settled.0.clone());
        std::thread::spawn(move || {
            let _ = settled.send((ticket, Delivery::Response(call(&client))));
            client.wake();
        });
    }
}

impl Transport for Clients {
    fn send(&mut self, broker: i32, request: &AnyRequest, route: Route, timeout: Duration) -> Ticket {
        self.last_ticket += 1;
        let ticket = self.last_ticket;
        let direct = if request.reads_a_log() { &mut self.direct_reader } else { &mut self.direct };
        let refusal = match (route, direct) {
            (Route::Librdkafka, _) => self.send_by_librdkafka(ticket, broker, request, timeout).err(),
            // A search alone is not worth another connection and login.
            (_, Some(direct)) if request.is_search() && !direct.is_connected_to(broker) => {
                Some(ErrorCode::DIRECT_CLIENT_OFF)
            }
            (_, Some(direct)) => {
                direct.send(ticket, broker, request);
                None
            }
            (_, None) => Some(ErrorCode::DIRECT_CLIENT_OFF),
        };
        if let Some(error) = refusal {
            let _ = self.settled.0.send((ticket, route.failure(error)));
        }
        ticket
    }

    fn expect_partitions(&mut self, count: usize) {
        if let Some(direct) = &mut self.direct
            && count >= PARTITIONS_FOR_DIRECT_CLIENT * self.admin.brokers.len()
        {
            direct.connect_to_all(&self.admin.brokers);
        }
    }

    fn poll(&mut self, timeout: Duration) -> Option<(Ticket, Delivery)> {
        let ready = self
            .settled
            .1
            .try_recv()
            .ok()
            .or_else(|| self.direct.iter_mut().chain(&mut self.direct_reader).find_map(Direct::poll));
        ready.or_else(|| self.admin.poll(timeout).map(|(ticket, result)| (ticket, Delivery::Response(result))))
    }

    fn may_decline(&self, ticket: Ticket) -> bool {
        self.direct.iter().chain(&self.direct_reader).any(|direct| direct.may_decline(ticket))
    }

    fn brokers(&self) -> Vec<i32> {
        self.admin.brokers.iter().map(|broker| broker.id).collect()
    }

    fn address(&self, broker: i32) -> Option<String> {
        let listed = self.admin.brokers.iter().find(|it| it.id == broker)?.address.clone();
        listed.or_else(|| Arc::downgrade(&self.admin.client).address(broker))
    }

    fn set_brokers(&mut self, brokers: Vec<Broker>) {
        self.direct.iter_mut().chain(&mut self.direct_reader).for_each(|direct| direct.set_brokers(&brokers));
        self.admin.brokers = brokers;
    }

    fn last_answered(&self) -> Option<i32> {
        self.admin.last_answered
    }

    fn is_down(&self, broker: i32) -> bool {
        self.admin.is_down(broker)
    }

    fn is_throttled(&self, broker: i32) -> bool {
        self.admin.throttles.holds_back(broker)
    }

    fn silence_of(&self, broker: i32) -> Fault {
        self.admin.silence_of(broker)
    }

    fn unreachable(&self) -> Fault {
        self.admin.unreachable()
    }

    fn cluster_id(&self) -> Option<Name> {
        self.admin.client.cluster_id(Duration::ZERO)
    }
}

impl Host for Weak<Client> {
    fn address(&self, broker: i32) -> Option<String> {
        self.upgrade()?.links().into_iter().find(|link| link.broker == Some(broker)).map(|link| link.address)
    }

    fn wake(&self) {
        self.upgrade().inspect(|client| client.wake());
    }
}

/// Closing joins librdkafka's threads, and one of them may be stuck in DNS.
pub fn close_in_background(clients: impl Send + 'static) {
    std::thread::spawn(move || {
        drop(clients);
        return_freed_memory();
    });
}

pub fn unopened(error: anyhow::Error) -> Fault {
    Fault::new(FaultKind::Client, error.to_string())
}
