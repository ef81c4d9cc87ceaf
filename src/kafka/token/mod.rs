//! Keeps a client supplied with OAUTHBEARER tokens.
//!
//! librdkafka can fetch them only when it is built with a curl that has TLS, which the bundled
//! build silently lacks.

mod answer;
mod command;
mod oidc;

use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use anyhow::{Result, anyhow};
use jiff::Timestamp;

use super::ffi::Client;
use crate::config::Settings;
use crate::config::client::TokenSource;
use crate::files;
use crate::snapshot::{Fault, FaultKind};

/// Tokens take a few kilobytes.
const LIMIT: u64 = files::MEGABYTE;
const TICK: Duration = Duration::from_millis(200);
const AFTER_FAILURE: Duration = Duration::from_secs(2);

/// Why the client has no valid token, while it has none.
#[derive(Clone)]
pub struct Supply(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    valid_until: Option<Timestamp>,
    failure: Option<String>,
}

impl Supply {
    /// Works on a thread, until the client is dropped.
    pub fn start(client: &Arc<Client>, source: &TokenSource, settings: &Settings) -> Self {
        let supply = Self(Arc::default());
        let (shared, client, source, settings) =
            (supply.clone(), Arc::downgrade(client), source.clone(), settings.clone());
        std::thread::spawn(move || {
            // By the wall clock, which goes on while a laptop sleeps.
            let mut due = Timestamp::MIN;
            while client.strong_count() > 0 {
                if Timestamp::now() >= due {
                    due = shared.renew(&client, &source, &settings);
                }
                std::thread::sleep(TICK);
            }
        });
        supply
    }

    /// Returns when to do so again.
    fn renew(&self, client: &Weak<Client>, source: &TokenSource, settings: &Settings) -> Timestamp {
        let outcome = fetch(source, settings.timeout.length.mul_f64(0.9)).and_then(|token| {
            let set = client.upgrade().map(|client| client.set_token(&token.value, token.expires, &settings.client.extensions));
            match set {
                Some(false) => Err(anyhow!("the token or its extensions hold characters that SASL forbids. Check that the token alone is printed.")),
                _ => Ok(token.expires),
            }
        });
        let (mut state, now) = (self.0.lock().unwrap_or_else(PoisonError::into_inner), Timestamp::now());
        match outcome {
            Ok(expires) => {
                settings.trace.step(format_args!("got a token that is valid until {expires:.0}"));
                *state = State { valid_until: Some(expires), failure: None };
                now + expires.duration_since(now).unsigned_abs().mul_f64(0.7).max(Duration::from_secs(1))
            }
            Err(error) => {
                settings.trace.step(format_args!("{error:#}"));
                state.failure = Some(format!("{error:#}"));
                now + AFTER_FAILURE
            }
        }
    }

    /// `or_late`: the time is up, so a token that is still on its way is the cause too.
    pub fn fault(&self, or_late: bool) -> Option<Fault> {
        let state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if state.valid_until.is_some_and(|until| until > Timestamp::now()) {
            return None;
        }
        let late = or_late.then_some("no token came in time. Check its source, or raise --timeout.");
        Some(Fault::new(FaultKind::Authentication, state.failure.as_deref().or(late)?))
    }
}

fn fetch(source: &TokenSource, timeout: Duration) -> Result<answer::Token> {
    let (from, text) = match source {
        TokenSource::Command(line) => ("the token command", command::run(line, timeout)?),
        TokenSource::File(path) => ("the token file", files::read_text(path, "token file", LIMIT)?),
        TokenSource::Oidc(oidc) => ("the token endpoint", oidc::request(oidc, timeout)?),
    };
    answer::parse(&text, Timestamp::now()).map_err(|cause| anyhow!("{from} {cause}"))
}
