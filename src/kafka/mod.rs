//! Talks to brokers and returns snapshots. Nothing here joins a group or creates a topic, and
//! only `writer` commits.

pub mod api;
mod clients;
mod collect;
mod connect;
mod deadline;
pub mod direct;
mod follow_up;
pub mod offsets_topic;
mod rdkafka;
mod records;
mod throttles;
mod token;
mod writer;

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;

use crate::config::{Scope, Settings};
use crate::interrupt::{Interrupt, LAST_WORDS};
use crate::snapshot::{
    Fault, Group, Isolation, KeySample, Name, OpenTransaction, Snapshot, Topic, TopicPartition, WholeRecord,
};
use crate::trace::Trace;
use clients::Clients;
use collect::{Cache, Dispatcher, Operation};
use connect::Outage;
use deadline::Deadline;
use rdkafka::KerberosTicket;
use records::{key_sample, whole};
use throttles::QUOTA_ADVICE;

pub use clients::ExpectedReads;
pub use collect::Listed;
pub use deadline::Limit;
pub use rdkafka::ffi::use_one_memory_pool;
pub use rdkafka::library;
#[cfg(test)]
pub use records::ranges::RangeReader;

pub struct Collector {
    settings: Settings,
    /// `None` after a look that reached no broker, so that nothing tries to log in between looks.
    clients: Option<Clients>,
    outage: Option<Outage>,
    /// What the user should know of how we are connected.
    connection_notes: Vec<String>,
    ticket: Option<KerberosTicket>,
    cache: Cache,
    /// That of the latest look, which the reads after it share.
    deadline: Deadline,
    interrupt: Interrupt,
    /// No look runs past this, whatever its own deadline.
    pub limit: Option<Limit>,
    /// The client for these connects while the look is under way.
    pub expected_reads: ExpectedReads,
}

impl Collector {
    /// Starts to connect. Fails only on settings that cannot be used.
    pub fn new(settings: Settings, interrupt: Interrupt) -> Result<Self> {
        let ticket = KerberosTicket::prepare(&settings.client)?;
        let clients = match ticket {
            // Nothing can connect before the first look has got the ticket, so this only checks the settings.
            Some(_) => Clients::open(&Settings { bootstrap: Vec::new(), ..settings.clone() }).map(|_| None)?,
            None => Some(Clients::open(&settings)?),
        };
        Ok(Self {
            clients,
            outage: None,
            connection_notes: Vec::new(),
            ticket,
            cache: Cache::default(),
            deadline: Deadline::start(settings.timeout, interrupt.clone()),
            settings,
            interrupt,
            limit: None,
            expected_reads: ExpectedReads::None,
        })
    }

    pub fn look(&mut self, scope: &Scope) -> Snapshot {
        self.look_with(scope, &[])
    }

    /// It adds these groups, whose commits have just been read from elsewhere, and measures their topics.
    pub fn look_with(&mut self, scope: &Scope, external: &[Group]) -> Snapshot {
        match self.begin(|dispatcher, cache| collect::look(dispatcher, cache, scope, external)) {
            Ok((snapshot, notes)) => Snapshot { notes: [notes, snapshot.notes].concat(), ..snapshot },
            Err(fault) => Snapshot::failed(Timestamp::now(), fault),
        }
    }

    pub fn list(&mut self, scope: &Scope) -> Listed {
        match self.begin(|dispatcher, cache| collect::list(dispatcher, cache, scope)) {
            Ok((listed, notes)) => Listed { notes: [notes, listed.notes].concat(), ..listed },
            Err(fault) => Listed { problems: vec![fault.into()], ..Listed::default() },
        }
    }

    /// Gives no name if the topics cannot be listed.
    pub fn topic_names(&mut self, scope: &Scope) -> Vec<Name> {
        self.begin(|dispatcher, _| collect::topic_names(dispatcher, scope)).map_or(Vec::new(), |(names, _)| names)
    }

    /// This and the other questions after a look take what is left of that look's deadline.
    pub fn topics(&mut self, names: &[Name]) -> BTreeMap<Name, Topic> {
        self.follow_up(|dispatcher, _| collect::topics(dispatcher, names))
    }

    pub fn shows_every_topic(&mut self) -> bool {
        self.follow_up(|dispatcher, _| collect::shows_every_topic(dispatcher))
    }

    pub fn transactions(
        &mut self,
        partitions: &[TopicPartition],
    ) -> BTreeMap<TopicPartition, Result<OpenTransaction, Fault>> {
        let found =
            self.follow_up(|dispatcher, cache| collect::transactions(dispatcher, &mut cache.denials, partitions));
        self.settings.trace.step(format_args!("open transactions looked up: {}", partitions.len()));
        found
    }

    pub fn sample_keys(&mut self, place: &TopicPartition, offsets: Range<i64>) -> KeySample {
        let clients = if self.cache.denials.has(Operation::Read, &place.0) { None } else { self.clients.as_mut() };
        let reader = clients.and_then(|clients| clients.reader(Isolation::Committed).ok());
        reader.map(|reader| key_sample::sample(&reader.client, &self.deadline, place, offsets)).unwrap_or_default()
    }

    /// It has a deadline of its own, since it follows all that a look has asked.
    pub fn whole_record(&mut self, place: &TopicPartition, offset: i64) -> Result<WholeRecord, Fault> {
        let clients = self.clients.as_mut().ok_or_else(|| api::Error::LeftOut.fault())?;
        let (reader, deadline) =
            (clients.reader(Isolation::Uncommitted)?, Deadline::start(self.settings.timeout, self.interrupt.clone()));
        reader.bootstrap(&deadline)?;
        whole::read(&reader.client, &deadline, place, offset)
    }

    /// Whether that time came before a signal did.
    pub fn sleep_until(&self, time: Instant) -> bool {
        self.interrupt.sleep_until(time, || {})
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupt.is_raised()
    }

    pub fn trace(&self) -> Trace {
        self.settings.trace
    }

    pub fn timeout(&self) -> Duration {
        self.settings.timeout.length
    }

    /// What is left of the latest look's deadline.
    pub fn time_left(&self) -> Duration {
        self.deadline.left()
    }

    /// Does work that may take no more than this of what is left of the deadline.
    pub fn within<T>(&mut self, time: Duration, work: impl FnOnce(&mut Self) -> T) -> T {
        let whole = self.shorten_deadline(time);
        let outcome = work(self);
        self.restore_deadline(whole);
        outcome
    }

    /// Returns the deadline that held before.
    pub fn shorten_deadline(&mut self, time: Duration) -> Deadline {
        let shorter = self.deadline.clone().within(Some(Limit { at: Instant::now() + time, is_firm: true }));
        std::mem::replace(&mut self.deadline, shorter)
    }

    pub fn restore_deadline(&mut self, deadline: Deadline) {
        self.deadline = deadline;
    }

    /// Gives the reads that follow a signal a short deadline of their own.
    pub fn wind_down(&mut self) {
        let limit = Limit { at: Instant::now() + LAST_WORDS / 2, is_firm: true };
        self.deadline = Deadline::start(self.settings.timeout, Interrupt::default()).within(Some(limit));
    }

    /// Makes a look, with a deadline of its own. It also gives the notes on the connection.
    fn begin<T>(&mut self, work: impl FnOnce(&mut Dispatcher, &mut Cache) -> T) -> Result<(T, Vec<String>), Fault> {
        let started = Instant::now();
        self.deadline = Deadline::start(self.settings.timeout, self.interrupt.clone()).within(self.limit);
        self.cache.denials.forget_old();
        self.ticket.as_mut().map(|ticket| ticket.renew_if_due(self.deadline.left(), &self.interrupt)).transpose()?;
        self.connect()?;
        let clients = self.clients.as_mut().ok_or_else(|| api::Error::LeftOut.fault())?;
        // The reader starts only now, so that wrong credentials are not tried twice over.
        clients.prepare_reads(self.expected_reads)?;
        let outcome = work(&mut Dispatcher::new(clients, &mut self.deadline, self.settings.trace), &mut self.cache);
        let mut notes = self.connection_notes.clone();
        if clients.admin.throttles.any_since(started) {
            notes.push(format!(
                "the look was slow, since brokers throttle laglens under a request quota. {QUOTA_ADVICE}"
            ));
        }
        Ok((outcome, notes))
    }

    /// Sends further requests after a look. If that look reached no broker, it sends none and gives an empty answer.
    fn follow_up<T: Default>(&mut self, work: impl FnOnce(&mut Dispatcher, &mut Cache) -> T) -> T {
        let Some(clients) = &mut self.clients else { return T::default() };
        work(&mut Dispatcher::new(clients, &mut self.deadline, self.settings.trace), &mut self.cache)
    }
}
