//! One client, the brokers that it knows, and what has gone wrong with each.

use std::collections::HashMap;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::conf::{self, Role};
use super::connect_error::{self, ConnectError, ConnectErrorKind};
use super::ffi::{Client, Event, Link, LinkState};
use crate::config::Settings;
use crate::kafka::api::{AnyRequest, AnyResponse, Broker, ErrorCode, Ticket};
use crate::kafka::deadline::Deadline;
use crate::kafka::throttles::{QUOTA_ADVICE, Throttles};
use crate::kafka::token::Supply;
use crate::snapshot::{Fault, FaultKind};

/// How long failures must last to count. A host's first address may be dead and its second alive.
const GRACE: Duration = Duration::from_millis(700);

pub struct Connection {
    pub client: Arc<Client>,
    pub settings: Settings,
    pub tokens: Option<Supply>,
    /// Empty until the first answer.
    pub brokers: Vec<Broker>,
    /// The latest failure of each link that has not answered since, and when the first was.
    errors: Vec<(ConnectError, Instant)>,
    /// The broker that each request went to.
    sent: HashMap<Ticket, i32>,
    /// The broker that last answered at the address that it advertises.
    pub last_answered: Option<i32>,
    /// Whether a broker asked for a client certificate, and ours was not sent because of its issuer.
    pub withheld_certificate: bool,
    pub throttles: Arc<Throttles>,
}

impl Connection {
    /// The client for admin requests.
    pub fn open(settings: &Settings) -> Result<Self> {
        settings.trace.step(format_args!("connecting"));
        let mut connection = Self::of(settings, Role::Admin)?;
        connection.take_tokens(Supply::start(settings));
        Ok(connection)
    }

    /// Another client, which shares this one's tokens. It also starts from the broker that answered
    /// last, since in a long run the first addresses may have gone.
    pub fn sibling(&self, role: Role) -> Result<Self> {
        let mut settings = self.settings.clone();
        let live = self.last_answered.map(|broker| self.link(broker)).filter(|link| link.state == LinkState::Up);
        settings.bootstrap.extend(live.map(|link| link.address).filter(|it| !self.settings.bootstrap.contains(it)));
        let mut sibling = Self::of(&settings, role)?;
        sibling.take_tokens(self.tokens.clone());
        Ok(sibling)
    }

    fn take_tokens(&mut self, tokens: Option<Supply>) {
        tokens.iter().for_each(|tokens| tokens.serve(&self.client));
        self.tokens = tokens;
    }

    fn of(settings: &Settings, role: Role) -> Result<Self> {
        let throttles = Arc::<Throttles>::default();
        Ok(Self {
            tokens: None,
            client: Arc::new(conf::client(settings, role, throttles.clone())?),
            settings: settings.clone(),
            brokers: Vec::new(),
            errors: Vec::new(),
            sent: HashMap::new(),
            last_answered: None,
            withheld_certificate: false,
            throttles,
        })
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
                    self.drain();
                    self.errors.retain(|(error, _)| error.broker.is_some());
                    self.brokers = brokers;
                    return Ok(());
                }
                Ok(_) => asking = false,
                Err(_) if self.is_hopeless() => break,
                Err(_) => {}
            }
        }
        if let Some((error, _)) = self.errors.iter_mut().find(|(error, _)| error.kind == ConnectErrorKind::HungUp)
            && connect_error::speaks_tls(self.settings.tunnels.follow(&error.address), deadline.left().min(GRACE))
                == Some(true)
        {
            error.kind = ConnectErrorKind::TlsMissing;
        }
        Err(deadline.interruption().unwrap_or_else(|| self.unreachable()))
    }

    fn is_hopeless(&self) -> bool {
        let links = self.candidates();
        // One broker's word on the credentials holds for all, so a hung address is not waited for.
        let is_refusal = |(error, since): &(ConnectError, Instant)| {
            error.kind == ConnectErrorKind::Credentials && since.elapsed() >= GRACE
        };
        (!links.is_empty() && links.iter().all(|link| self.is_failing(link)))
            || self.errors.iter().any(is_refusal)
            || self.tokens.as_ref().is_some_and(|tokens| tokens.fault(false).is_some())
    }

    /// On a thread, since the call blocks and the reason why it cannot succeed arrives here.
    fn ask_for_brokers(&self, pause: Duration, timeout: Duration, answer: mpsc::Sender<Vec<Broker>>) {
        let (client, end) = (Arc::downgrade(&self.client), Instant::now() + timeout);
        std::thread::spawn(move || {
            std::thread::sleep(pause);
            // The thread must not keep a closed client alive, which would go on trying to log in.
            while let Some(client) = client.upgrade() {
                let brokers = client.first_brokers(Duration::from_millis(100));
                if !brokers.is_empty() || Instant::now() >= end {
                    let _ = answer.send(brokers);
                    return client.wake();
                }
                drop(client);
                std::thread::sleep(Duration::from_millis(1));
            }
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
        let most_informative =
            links.iter().rev().max_by_key(|link| self.error_of(link).map(|(error, _)| error.kind.weight()));
        let Some(link) = most_informative else {
            return Fault::new(FaultKind::Connection, "no broker could be tried. Check the addresses given with -b.");
        };
        let mut fault = self.fault_of(link);
        let is_astray = link.broker.is_some() && self.last_answered.is_none();
        let may_tunnel = is_astray && matches!(fault.kind, FaultKind::Connection | FaultKind::Timeout);
        if let Some(advice) = connect_error::tunnels_to(&links, &self.settings)
            && may_tunnel
        {
            fault.message = format!("{} {advice}", fault.message).into();
        }
        let lead = match links.len() {
            _ if is_astray => {
                "bootstrap worked, but no broker can be reached at the address that it advertises: ".to_owned()
            }
            1 => String::new(),
            tried => format!("none of {tried} addresses can be used: "),
        };
        Fault { message: format!("{lead}{}", fault.message).into(), ..fault }
    }

    /// Why a broker has not answered.
    pub fn silence_of(&self, broker: i32) -> Fault {
        self.fault_of(&self.link(broker))
    }

    /// Whether attempts to connect to it keep failing.
    pub fn is_down(&self, broker: i32) -> bool {
        self.errors.iter().any(|(error, _)| error.broker == Some(broker)) && {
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

    fn error_of(&self, link: &Link) -> Option<&(ConnectError, Instant)> {
        self.errors.iter().find(|(error, _)| error.broker == link.broker && error.address == link.address)
    }

    fn is_failing(&self, link: &Link) -> bool {
        self.error_of(link).is_some_and(|(error, since)| match error.kind {
            // It asks us to come back, for as long as that takes.
            ConnectErrorKind::TooManyConnects => false,
            _ => error.kind.is_definite() || since.elapsed() >= GRACE,
        })
    }

    fn fault_of(&self, link: &Link) -> Fault {
        if let Some(broker) = link.broker.filter(|it| link.state == LinkState::Up && self.throttles.holds_back(*it)) {
            let why = format!(
                "broker {broker} did not answer in time, since it throttles laglens under a request quota. {QUOTA_ADVICE} Or raise --timeout."
            );
            return Fault { broker: link.broker, ..Fault::new(FaultKind::Timeout, why) };
        }
        self.error_of(link).map_or_else(
            || connect_error::silence(link, &self.settings.tunnels),
            |(error, _)| error.fault(&self.settings),
        )
    }

    pub fn send(
        &mut self,
        ticket: Ticket,
        broker: i32,
        request: &AnyRequest,
        timeout: Duration,
    ) -> Result<(), ErrorCode> {
        self.client.send(ticket, broker, request, timeout)?;
        self.sent.insert(ticket, broker);
        Ok(())
    }

    /// Gives the next response. Any other event is dealt with, and ends the wait.
    pub fn poll(&mut self, timeout: Duration) -> Option<(Ticket, Result<AnyResponse, ErrorCode>)> {
        let event = self.client.poll(timeout)?;
        self.handle(event)
    }

    /// Deals with all events that are waiting, while no request is under way.
    pub fn drain(&mut self) {
        while let Some(event) = self.client.poll(Duration::ZERO) {
            self.handle(event);
        }
    }

    fn handle(&mut self, event: Event) -> Option<(Ticket, Result<AnyResponse, ErrorCode>)> {
        match event {
            Event::Other => None,
            Event::Response(ticket, result) => {
                let broker = self.sent.remove(&ticket)?;
                if result.as_ref().is_ok_and(AnyResponse::came_from_broker) {
                    self.last_answered = Some(broker);
                    self.errors.retain(|(error, _)| error.broker != Some(broker));
                }
                Some((ticket, result))
            }
            Event::Log { facility, line } => {
                self.withheld_certificate |= facility == "SSL" && line.contains("No matching issuer found");
                if let Some(error) = ConnectError::parse(&facility, &line, self.settings.client.protocol()) {
                    self.note(error);
                }
                None
            }
        }
    }

    fn note(&mut self, mut error: ConnectError) {
        let has_answered = self.last_answered.is_some();
        // A broker that is going down hangs up just as one does that wants TLS or SASL.
        if has_answered
            && matches!(
                error.kind,
                ConnectErrorKind::HungUp | ConnectErrorKind::SaslMissing | ConnectErrorKind::TlsUnexpected
            )
        {
            error.kind = ConnectErrorKind::Other("it hung up".to_owned());
        }
        if !self.errors.iter().any(|(known, _)| *known == error) {
            self.settings.trace.step(format_args!("{}", error.fault(&self.settings).message));
        }
        let same_link =
            |(known, _): &&mut (ConnectError, Instant)| known.broker == error.broker && known.address == error.address;
        match self.errors.iter_mut().find(same_link) {
            Some((known, _)) if has_answered && known.kind.weight() < 3 => *known = error,
            Some((known, _)) if error.kind.weight() >= known.kind.weight() => *known = error,
            Some(_) => {}
            None => self.errors.push((error, Instant::now())),
        }
    }
}
