//! Keeps the clients of one cluster supplied with OAUTHBEARER tokens.
//!
//! librdkafka can fetch them only when it is built with a curl that has TLS, which the bundled
//! build silently lacks.

mod answer;
mod command;
mod msk;
mod oidc;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use anyhow::{Result, anyhow};
use jiff::Timestamp;

use super::rdkafka::ffi::Client;
use crate::config::Settings;
use crate::config::client::{Sasl, TokenSource};
use crate::files;
use crate::net::http::Outage;
use crate::snapshot::{Fault, FaultKind};
use answer::Token;

/// Tokens take a few kilobytes.
const LIMIT: u64 = files::MEGABYTE;
const TICK: Duration = Duration::from_millis(200);
const AFTER_FAILURE: Duration = Duration::from_secs(2);

/// The current token, or why there is none.
#[derive(Clone)]
pub struct Supply(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    clients: Vec<Weak<Client>>,
    extensions: Vec<(String, String)>,
    token: Option<Token>,
    failure: Option<Fault>,
}

impl State {
    /// Hands the token to every client.
    fn share(&mut self) {
        let Some(Token { value, expires }) = &self.token else { return };
        let mut clients = self.clients.iter().filter_map(Weak::upgrade);
        if *expires > Timestamp::now() && !clients.all(|client| client.set_token(value, *expires, &self.extensions)) {
            let message =
                "the token or its extensions hold characters that SASL forbids. Check that the token alone is printed.";
            (self.token, self.failure) = (None, Some(Fault::new(FaultKind::Authentication, message)));
        }
    }
}

impl Supply {
    /// It works on a thread until the last copy is dropped. It gives `None` where the settings need no tokens.
    pub fn start(settings: &Settings) -> Option<Self> {
        let Some(Sasl::Token { source, extensions }) = &settings.client.sasl else { return None };
        let state = State { extensions: extensions.clone(), ..State::default() };
        let supply = Self(Arc::new(state.into()));
        let (shared, source, settings) = (Arc::downgrade(&supply.0), source.clone(), settings.clone());
        std::thread::spawn(move || {
            // By the wall clock, which goes on while a laptop sleeps.
            let mut due = Timestamp::MIN;
            while let Some(supply) = shared.upgrade().map(Self) {
                if Timestamp::now() >= due {
                    due = supply.renew(&source, &settings);
                }
                drop(supply);
                std::thread::sleep(TICK);
            }
        });
        Some(supply)
    }

    /// librdkafka has checked its characters.
    pub fn token(&self) -> Option<String> {
        self.state().token.as_ref().filter(|token| token.expires > Timestamp::now()).map(|token| token.value.clone())
    }

    pub fn serve(&self, client: &Arc<Client>) {
        let mut state = self.state();
        state.clients.push(Arc::downgrade(client));
        state.share();
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns when to do so again.
    fn renew(&self, source: &TokenSource, settings: &Settings) -> Timestamp {
        let outcome = fetch(source, settings.timeout.length.mul_f64(0.9));
        let (mut state, now) = (self.state(), Timestamp::now());
        match outcome {
            Ok(token @ Token { expires, .. }) => {
                settings.trace.step(format_args!("got a token that is valid until {expires:.0}"));
                (state.token, state.failure) = (Some(token), None);
                state.share();
                let life = expires.duration_since(now).unsigned_abs();
                now + if state.token.is_some() { life.mul_f64(0.7).max(Duration::from_secs(1)) } else { AFTER_FAILURE }
            }
            Err(error) => {
                settings.trace.step(format_args!("{error:#}"));
                // `wait` gives up on wrong credentials, and rides out an outage.
                let kind = if error.is::<Outage>() { FaultKind::Connection } else { FaultKind::Authentication };
                state.failure = Some(Fault::new(kind, format!("{error:#}")));
                now + AFTER_FAILURE
            }
        }
    }

    /// `or_late`: the time is up, so a token that is still on its way is the cause too.
    pub fn fault(&self, or_late: bool) -> Option<Fault> {
        let state = self.state();
        if state.token.as_ref().is_some_and(|token| token.expires > Timestamp::now()) {
            return None;
        }
        let late = "no token came in time. Check its source, or raise --timeout.";
        state.failure.clone().or_else(|| or_late.then(|| Fault::new(FaultKind::Authentication, late)))
    }
}

fn fetch(source: &TokenSource, timeout: Duration) -> Result<Token> {
    let (from, text) = match source {
        TokenSource::Command(line) => ("the token command", command::run(line, timeout)?),
        TokenSource::File(path) => ("the token file", files::read_text(path, "token file", LIMIT)?),
        TokenSource::Given(token) => ("oauth.access.token", token.clone()),
        TokenSource::Oidc(oidc) => ("the token endpoint", oidc::request(oidc, timeout)?),
        TokenSource::MskIam(settings) => return msk::token(settings, timeout),
    };
    answer::parse(&text, Timestamp::now()).map_err(|cause| anyhow!("{from} {cause}"))
}
