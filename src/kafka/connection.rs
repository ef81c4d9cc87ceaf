//! One client, the brokers that it knows, and what has gone wrong with each.

use std::collections::HashMap;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::client_conf::{self, Role};
use super::deadline::Deadline;
use super::ffi::{Broker, Client, Error, Event, Link, LinkState, Reply, Request};
use super::token::Supply;
use super::trouble::{self, Cause, Trouble};
use crate::config::Settings;
use crate::snapshot::{Fault, FaultKind};

/// How long failures must last to count. A host's first address may be dead and its second alive.
const GRACE: Duration = Duration::from_millis(700);

pub struct Connection {
    pub client: Arc<Client>,
    pub settings: Settings,
    tokens: Option<Supply>,
    /// Empty until the first answer.
    pub brokers: Vec<Broker>,
    /// The latest failure of each link that has not answered since, and when the first was.
    troubles: Vec<(Trouble, Instant)>,
    /// The broker that each request went to.
    sent: HashMap<usize, i32>,
    tickets: usize,
    /// The broker that last answered at the address that it advertises.
    pub last_answered: Option<i32>,
}

impl Connection {
    /// The client for admin requests.
    pub fn open(settings: &Settings) -> Result<Self> {
        settings.trace.step(format_args!("connecting"));
        let client = client_conf::client(settings, Role::Admin)?;
        let tokens = settings.client.token_source.as_ref().map(|source| Supply::start(source, settings));
        Ok(Self::of(client, settings, tokens))
    }

    /// Another client, which shares this one's tokens. It also starts from the broker that answered
    /// last, since in a long run the first addresses may have gone.
    pub fn sibling(&self, role: Role) -> Result<Self> {
        let mut settings = self.settings.clone();
        let live = self.last_answered.map(|broker| self.link(broker)).filter(|link| link.state == LinkState::Up);
        settings.bootstrap.extend(live.map(|link| link.address).filter(|it| !self.settings.bootstrap.contains(it)));
        Ok(Self::of(client_conf::client(&settings, role)?, &settings, self.tokens.clone()))
    }

    fn of(client: Client, settings: &Settings, tokens: Option<Supply>) -> Self {
        let client = Arc::new(client);
        tokens.iter().for_each(|tokens| tokens.serve(&client));
        Self {
            tokens,
            client,
            settings: settings.clone(),
            brokers: Vec::new(),
            troubles: Vec::new(),
            sent: HashMap::new(),
            tickets: 0,
            last_answered: None,
        }
    }

    /// Waits for the first list of brokers, or for every address to have failed.
    pub fn bootstrap(&mut self, deadline: &Deadline) -> Result<(), Fault> {
        if !self.brokers.is_empty() {
            return Ok(());
        }
        let (sender, receiver) = mpsc::channel();
        let mut asking = false;
        let mut pause = Duration::ZERO;
        while !deadline.has_passed() {
            if !asking {
                self.ask_for_brokers(pause, deadline.left(), sender.clone());
                (asking, pause) = (true, Duration::from_millis(50));
            }
            self.poll(deadline.slice());
            match receiver.try_recv() {
                Ok(brokers) if !brokers.is_empty() => {
                    self.settings.trace.step(format_args!("connected; brokers: {}", brokers.len()));
                    self.troubles.retain(|(trouble, _)| trouble.broker.is_some());
                    self.brokers = brokers;
                    return Ok(());
                }
                Ok(_) => asking = false,
                Err(_) if self.is_hopeless() => break,
                Err(_) => {}
            }
        }
        if let Some((trouble, _)) = self.troubles.iter_mut().find(|(trouble, _)| trouble.cause == Cause::HungUp)
            && trouble::speaks_tls(&trouble.address, deadline.left().min(GRACE)) == Some(true)
        {
            trouble.cause = Cause::TlsMissing;
        }
        Err(deadline.interruption().unwrap_or_else(|| self.unreachable()))
    }

    fn is_hopeless(&self) -> bool {
        let links = self.candidates();
        // One broker's word on the credentials holds for all, so a hung address is not waited for.
        let is_refusal =
            |(trouble, since): &(Trouble, Instant)| trouble.cause == Cause::Credentials && since.elapsed() >= GRACE;
        (!links.is_empty() && links.iter().all(|link| self.is_failing(link)))
            || self.troubles.iter().any(is_refusal)
            || self.tokens.as_ref().is_some_and(|tokens| tokens.fault(false).is_some())
    }

    /// On a thread, since the call blocks and the reason why it cannot succeed arrives here.
    fn ask_for_brokers(&self, pause: Duration, timeout: Duration, answer: mpsc::Sender<Vec<Broker>>) {
        let client = self.client.clone();
        std::thread::spawn(move || {
            std::thread::sleep(pause);
            let _ = answer.send(client.first_brokers(timeout));
            client.wake();
        });
    }

    /// The brokers that the cluster has named, or until then the bootstrap addresses.
    fn candidates(&self) -> Vec<Link> {
        let mut links = self.client.links();
        if links.iter().any(|link| link.broker.is_some()) {
            links.retain(|link| link.broker.is_some());
        }
        links
    }

    /// Why no broker can be asked.
    pub fn unreachable(&self) -> Fault {
        if let Some(fault) = self.tokens.as_ref().and_then(|tokens| tokens.fault(true)) {
            return fault;
        }
        let links = self.candidates();
        let telling =
            links.iter().rev().max_by_key(|link| self.trouble(link).map(|(trouble, _)| trouble.cause.weight()));
        let Some(link) = telling else {
            return Fault::new(FaultKind::Connection, "no broker could be tried. Check the addresses given with -b.");
        };
        let fault = self.fault_of(link);
        let lead = match (link.broker, links.len()) {
            (Some(_), _) if self.last_answered.is_none() => {
                "bootstrap worked, but no broker can be reached at the address that it advertises: ".to_owned()
            }
            (_, 1) => String::new(),
            (_, tried) => format!("none of {tried} addresses can be used: "),
        };
        Fault { message: format!("{lead}{}", fault.message).into(), ..fault }
    }

    /// Why a broker has not answered.
    pub fn silence_of(&self, broker: i32) -> Fault {
        self.fault_of(&self.link(broker))
    }

    /// Whether attempts to connect to it keep failing.
    pub fn is_down(&self, broker: i32) -> bool {
        self.troubles.iter().any(|(trouble, _)| trouble.broker == Some(broker)) && {
            let link = self.link(broker);
            link.state != LinkState::Up && self.is_failing(&link)
        }
    }

    fn link(&self, broker: i32) -> Link {
        let address = self.brokers.iter().find(|known| known.id == broker).and_then(|known| known.address.as_deref());
        let is_it = |link: &Link| link.broker == Some(broker) && address.is_none_or(|address| address == link.address);
        self.client.links().into_iter().find(is_it).unwrap_or_else(|| Link {
            broker: Some(broker),
            address: address.unwrap_or("an unknown address").to_owned(),
            state: LinkState::Down,
        })
    }

    fn trouble(&self, link: &Link) -> Option<&(Trouble, Instant)> {
        self.troubles.iter().find(|(trouble, _)| trouble.broker == link.broker && trouble.address == link.address)
    }

    fn is_failing(&self, link: &Link) -> bool {
        self.trouble(link).is_some_and(|(trouble, since)| trouble.cause.is_definite() || since.elapsed() >= GRACE)
    }

    fn fault_of(&self, link: &Link) -> Fault {
        self.trouble(link).map_or_else(|| trouble::silence(link), |(trouble, _)| trouble.fault(&self.settings.client))
    }

    pub fn send(&mut self, broker: i32, request: &Request, timeout: Duration) -> Result<usize, Error> {
        self.tickets += 1;
        self.client.send(self.tickets, broker, request, timeout)?;
        self.sent.insert(self.tickets, broker);
        Ok(self.tickets)
    }

    /// The next reply, with its ticket and broker. Other events are dealt with on the way.
    pub fn poll(&mut self, timeout: Duration) -> Option<(usize, i32, Result<Reply, Error>)> {
        let event = self.client.poll(timeout)?;
        self.handle(event)
    }

    /// Deals with all events that are waiting, for a client that is sent no requests.
    pub fn drain(&mut self) {
        while let Some(event) = self.client.poll(Duration::ZERO) {
            self.handle(event);
        }
    }

    fn handle(&mut self, event: Event) -> Option<(usize, i32, Result<Reply, Error>)> {
        match event {
            Event::Other => None,
            Event::Reply(ticket, result) => {
                let broker = self.sent.remove(&ticket)?;
                if result.as_ref().is_ok_and(Reply::came_from_broker) {
                    self.last_answered = Some(broker);
                    self.troubles.retain(|(trouble, _)| trouble.broker != Some(broker));
                }
                Some((ticket, broker, result))
            }
            Event::Log { facility, line } => {
                if let Some(trouble) = Trouble::parse(&facility, &line, self.settings.client.protocol) {
                    self.note(trouble);
                }
                None
            }
        }
    }

    fn note(&mut self, mut trouble: Trouble) {
        let has_answered = self.last_answered.is_some();
        // A broker that is going down hangs up just as one does that wants TLS or SASL.
        if has_answered && matches!(trouble.cause, Cause::HungUp | Cause::SaslMissing | Cause::TlsUnexpected) {
            trouble.cause = Cause::Other("it hung up".to_owned());
        }
        if !self.troubles.iter().any(|(known, _)| *known == trouble) {
            self.settings.trace.step(format_args!("{}", trouble.fault(&self.settings.client).message));
        }
        let same_link =
            |(known, _): &&mut (Trouble, Instant)| known.broker == trouble.broker && known.address == trouble.address;
        match self.troubles.iter_mut().find(same_link) {
            Some((known, _)) if has_answered && known.cause.weight() < 3 => *known = trouble,
            Some((known, _)) if trouble.cause.weight() >= known.cause.weight() => *known = trouble,
            Some(_) => {}
            None => self.troubles.push((trouble, Instant::now())),
        }
    }
}
