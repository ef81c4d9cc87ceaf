//! What `kafka-consumer-groups` 4.4 prints, for the scripts that read it. Nothing of ours is added.

mod describe;
mod writes;

use std::io::{self, Write};

use crate::snapshot::{Cause, Fault, FaultKind, GroupState, KafkaRelease, Listing, Problem, Protocol};
use crate::words::{identifying, width_of};

pub use describe::Described;
pub use writes::{Asked, NO_ACTION, write};

const ERRORS: &str = "org.apache.kafka.common.errors";

/// For `--state` or `--type`. Without those, Kafka's list is bare names, as ours is.
pub fn list(
    out: &mut impl Write,
    listings: &[Listing],
    release: KafkaRelease,
    with_state: bool,
    with_type: bool,
) -> io::Result<()> {
    let mut table = Table::new([("GROUP", true), ("TYPE", with_type), ("STATE", with_state)]);
    for listing in listings {
        let kind = match listing.protocol {
            _ if release == KafkaRelease::Before3_8 => "Unknown",
            Some(Protocol::Consumer) => "Consumer",
            _ => "Classic",
        };
        table.add([&listing.name, kind, state_name(listing.state)]);
    }
    table.write(out)
}

/// Kafka's tool stops at its first failure, and then prints this alone.
pub fn failure(out: &mut impl Write, Problem { fault, group, .. }: &Problem) -> io::Result<()> {
    let cause = match (fault.kind, group) {
        (FaultKind::UnknownGroup, Some(group)) => {
            format!("{ERRORS}.GroupIdNotFoundException: Group {} not found.", identifying(group))
        }
        (FaultKind::NotConsumerGroup, Some(group)) => {
            format!("{ERRORS}.GroupIdNotFoundException: Group {} is not a consumer group.", identifying(group))
        }
        _ => exception(fault),
    };
    writeln!(out, "\nError: Executing consumer group command failed due to {cause}")
}

/// Gives the exception that Java's client throws for the same cause. Our own words for it go to stderr.
fn exception(fault: &Fault) -> String {
    let exception = match fault.kind {
        FaultKind::Connection | FaultKind::Timeout | FaultKind::NoCoordinator => "TimeoutException",
        FaultKind::Tls => "SslAuthenticationException",
        FaultKind::Authentication => "SaslAuthenticationException",
        FaultKind::Authorization if fault.cause == Some(Cause::TopicDenied) => {
            "TopicAuthorizationException: Topic authorization failed."
        }
        FaultKind::Authorization => "GroupAuthorizationException: Group authorization failed.",
        FaultKind::Interrupted => "InterruptException",
        FaultKind::Unsupported => "UnsupportedVersionException",
        FaultKind::NoLeader => "LeaderNotAvailableException",
        FaultKind::UnknownGroup | FaultKind::NotConsumerGroup => {
            "GroupIdNotFoundException: The group id does not exist."
        }
        FaultKind::UnknownTopic => "UnknownTopicOrPartitionException: This server does not host this topic-partition.",
        _ => "ApiException",
    };
    format!("{ERRORS}.{exception}")
}

fn state_name(state: GroupState) -> &'static str {
    match state {
        GroupState::Stable => "Stable",
        GroupState::Empty => "Empty",
        GroupState::PreparingRebalance => "PreparingRebalance",
        GroupState::CompletingRebalance => "CompletingRebalance",
        GroupState::Assigning => "Assigning",
        // Assigning lasts only until the next heartbeat, so a state that is one of the two is nearly always this.
        GroupState::Reconciling | GroupState::Rebalancing => "Reconciling",
        GroupState::NotReady => "NotReady",
        GroupState::Dead => "Dead",
        GroupState::Unknown => "Unknown",
    }
}

/// Columns that are aligned to the left, and never fitted to a terminal.
struct Table<const N: usize> {
    is_shown: [bool; N],
    /// The header is the first.
    rows: Vec<[String; N]>,
}

impl<const N: usize> Table<N> {
    fn new(columns: [(&str, bool); N]) -> Self {
        Self { is_shown: columns.map(|(_, is_shown)| is_shown), rows: vec![columns.map(|(name, _)| name.to_owned())] }
    }

    fn add(&mut self, cells: [&str; N]) {
        self.rows.push(cells.map(|cell| identifying(cell).into_owned()));
    }

    fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let width = |column: usize| self.rows.iter().map(|row| width_of(&row[column])).max().unwrap_or(0);
        let columns: Vec<_> = (0..N).filter(|column| self.is_shown[*column]).map(|it| (it, width(it))).collect();
        for row in &self.rows {
            let mut line = String::new();
            for (column, width) in &columns {
                line.push_str(&row[*column]);
                line.extend(std::iter::repeat_n(' ', width + 2 - width_of(&row[*column])));
            }
            writeln!(out, "{}", line.trim_end())?;
        }
        Ok(())
    }
}

fn or_dash(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).filter(|text| !text.is_empty()).unwrap_or_else(|| "-".to_owned())
}
