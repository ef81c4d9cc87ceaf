//! Why a connection failed, told from librdkafka's log lines, which are all that it gives.

use super::ffi::{Link, LinkState};
use crate::snapshot::{Fault, FaultKind};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cause {
    Refused,
    UnknownHost,
    Other(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Trouble {
    /// `None` for a bootstrap address.
    pub broker: Option<i32>,
    pub address: String,
    pub cause: Cause,
}

impl Trouble {
    /// Reads a FAIL line: `[PROTOCOL://]HOST:PORT/ID: TEXT`.
    pub fn parse(line: &str) -> Option<Self> {
        let (name, text) = line.split_once(": ")?;
        let (address, id) = name.rsplit_once('/')?;
        let address = address.rsplit("://").next()?;
        let broker = if id == "bootstrap" { None } else { Some(id.parse().ok()?) };
        let cause = if text.contains("Connection refused") {
            Cause::Refused
        } else if text.contains("Failed to resolve") {
            Cause::UnknownHost
        } else {
            Cause::Other(text.rsplit_once(" (after ").map_or(text, |(text, _)| text).to_owned())
        };
        Some(Self { broker, address: address.to_owned(), cause })
    }

    pub fn fault(&self) -> Fault {
        let who = who(self.broker, &self.address);
        let step = match self.broker {
            None => "Check the address given with -b, and that the broker is running.",
            Some(_) => "Check that the broker is running, and that its advertised.listeners can be reached from here.",
        };
        let message = match &self.cause {
            Cause::Refused => format!("{who} refused the connection: nothing listens there. {step}"),
            Cause::UnknownHost => format!("the host name of {who} is unknown. {step}"),
            Cause::Other(text) => format!("the connection to {who} failed ({text}). {step}"),
        };
        Fault { broker: self.broker, ..Fault::new(FaultKind::Connection, message) }
    }
}

/// A link that has neither failed nor answered.
pub fn silence(link: &Link) -> Fault {
    let who = who(link.broker, &link.address);
    let message = match link.state {
        LinkState::Down | LinkState::Connecting => {
            format!("{who} could not be reached in time. Check the address, firewalls and VPN, or raise --timeout.")
        }
        _ => format!("{who} accepted the connection but did not answer in time. Check its health, or raise --timeout."),
    };
    Fault { broker: link.broker, ..Fault::new(FaultKind::Timeout, message) }
}

fn who(broker: Option<i32>, address: &str) -> String {
    match broker {
        Some(id) => format!("broker {id} at {address}"),
        None => address.to_owned(),
    }
}
