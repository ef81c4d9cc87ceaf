//! Gets a look its clients: which credentials to try, and how soon to try again after a failure.

use std::time::{Duration, Instant};

use super::Collector;
use super::api::Transport;
use super::clients::{self, Clients};
use super::collect::Dispatcher;
use crate::config::client::Alternative;
use crate::snapshot::{Fault, FaultKind};

/// New clients are made no more often than this, however short the interval between looks.
const LEAST_PAUSE: Duration = Duration::from_secs(1);
/// A broker logs each failed login, and some lock the account. So after those the pause doubles, up to this.
const LONGEST_PAUSE_OF_LOGINS: Duration = Duration::from_secs(32);

const NO_KEY_FITS: &str = "the broker asked for a client certificate, and no key in the settings is from an authority that it trusts. So none was sent, and without SASL the broker may hide groups and topics. Check ssl.keystore.location.";

/// The latest look reached no broker.
pub struct Outage {
    fault: Fault,
    pause: Duration,
    retry_at: Instant,
}

impl Collector {
    /// After a failure no client is left, so nothing connects or logs in between looks.
    pub(super) fn connect(&mut self) -> Result<(), Fault> {
        let started = Instant::now();
        if let Some(outage) = self.outage.as_ref().filter(|outage| started < outage.retry_at) {
            return Err(outage.fault.clone());
        }
        let outcome = self.resume_or_start().and_then(|()| self.check_tunnels());
        match &outcome {
            Ok(()) => self.outage = None,
            // The sample before this one still needs the clients for its reads.
            Err(_) if self.interrupt.is_raised() => {}
            Err(fault) => {
                self.close();
                let pause = match &self.outage {
                    Some(earlier) if fault.kind == FaultKind::Authentication => 2 * earlier.pause,
                    _ => LEAST_PAUSE,
                };
                let pause = pause.min(LONGEST_PAUSE_OF_LOGINS);
                self.outage = Some(Outage { fault: fault.clone(), pause, retry_at: started + pause });
                self.settings.had_outage = true;
            }
        }
        outcome
    }

    fn resume_or_start(&mut self) -> Result<(), Fault> {
        if let Some(clients) = self.clients.as_mut().filter(|clients| !clients.admin.brokers.is_empty()) {
            clients.clean_up_readers();
            match Dispatcher::new(clients, &mut self.deadline, self.settings.trace).refresh_brokers() {
                // Every broker may have moved, and the bootstrap addresses may lead to the new ones.
                Err(_) if !self.deadline.has_passed() => self.close(),
                outcome => return outcome,
            }
        }
        self.start()
    }

    /// Where a broker turns the password or the certificate down and the settings hold others, it tries those.
    fn start(&mut self) -> Result<(), Fault> {
        let (mut tried, mut rejection) = (Vec::new(), None);
        loop {
            let admin = match &mut self.clients {
                Some(clients) => &mut clients.admin,
                closed => &mut closed.insert(Clients::open(&self.settings).map_err(clients::unopened)?).admin,
            };
            let outcome = admin.bootstrap(&self.deadline);
            let alternative = match outcome.as_ref().map_err(|fault| fault.kind) {
                // A broker for which a certificate is optional has let us in without one.
                Ok(()) if admin.withheld_certificate => Alternative::Certificate,
                Err(FaultKind::Tls) => Alternative::Certificate,
                Err(FaultKind::Authentication) => Alternative::Password,
                _ => return outcome,
            };
            if alternative == Alternative::Certificate {
                rejection = outcome.clone().err().or(rejection);
            }
            self.close();
            tried.push(alternative);
            let failures = tried.iter().filter(|it| **it == alternative).count();
            if !self.deadline.has_passed() && self.settings.client.try_next(alternative, failures) {
                continue;
            }
            outcome?;
            rejection.take().map_or(Ok(()), Err)?;
            // The direct client would present the key, and be turned away.
            self.settings.client.tls.iter_mut().for_each(|tls| tls.identities.clear());
            self.connection_notes.push(NO_KEY_FITS.to_owned());
        }
    }

    /// A broker would answer for another, and some answers do not show that.
    fn check_tunnels(&mut self) -> Result<(), Fault> {
        if self.settings.tunnels.is_empty() {
            return Ok(());
        }
        let Some(clients) = &mut self.clients else { return Ok(()) };
        if clients.admin.brokers.iter().any(|broker| broker.address.is_none()) {
            Dispatcher::new(clients, &mut self.deadline, self.settings.trace).refresh_brokers()?;
        }
        let brokers: Vec<_> = clients.brokers().into_iter().filter_map(|id| Some((id, clients.address(id)?))).collect();
        let shared = self.settings.tunnels.check_distinct(&brokers, self.settings.client.tls.is_some());
        shared.map_err(|why| Fault::new(FaultKind::Connection, why))
    }

    fn close(&mut self) {
        self.clients.take().into_iter().for_each(clients::close_in_background);
    }
}
