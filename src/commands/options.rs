//! The options that commands share.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::spelling::Spelling;
use crate::analysis::Criteria;
use crate::config::{Scope, duration};
use crate::sampling;

pub const DEFAULT_WINDOW: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
#[command(next_help_heading = "Measuring")]
pub struct Sampling {
    /// Measure over this long, and flag as frozen what does not move meanwhile (like 30s or 2m)
    #[arg(long, value_name = "DURATION", value_parser = duration::parse_positive)]
    pub window: Option<Duration>,

    /// Read this much of every group's past; 0 reads none [default: only for groups in doubt]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse, conflicts_with = "replay")]
    pub since: Option<Duration>,

    /// Time between samples [default: 1s]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse_positive)]
    pub interval: Option<Duration>,

    #[command(flatten)]
    pub ages: Ages,

    /// Append each sample to this recording
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,

    /// Record every sample whole, as jq can read it, and not as its changes
    #[arg(long, requires = "record")]
    pub record_whole: bool,

    /// Read a recording instead of a cluster
    #[arg(long, value_name = "FILE", conflicts_with_all = ["record", "state_file", "demo"])]
    pub replay: Option<PathBuf>,

    /// Continue the history of earlier runs from this file, and save it there
    #[arg(long, value_name = "FILE")]
    pub state_file: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::Args)]
pub struct Ages {
    /// Read the oldest unread record of each lagging partition [default: for named groups]
    #[arg(long, overrides_with = "no_age")]
    age: bool,

    /// Never read a record or the past. One look then cannot tell stale or frozen lag
    #[arg(long, overrides_with = "age")]
    pub no_age: bool,

    /// The age beyond which an unread record is stale
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration::parse)]
    stale_after: Duration,
}

impl Ages {
    /// This is for a command that has no groups.
    pub fn none() -> Self {
        Self { age: false, no_age: true, stale_after: Criteria::default().stale_after }
    }

    /// `for_all` says that the command needs the exact ages of every group, and not only of those that are named.
    pub fn choice(&self, for_all: bool, scope: &Scope) -> sampling::Ages {
        match self.age || for_all {
            _ if self.no_age => sampling::Ages::Never,
            true => sampling::Ages::All,
            false => sampling::Ages::Of(scope.named.clone()),
        }
    }

    pub fn criteria(&self) -> Criteria {
        Criteria { stale_after: self.stale_after, ..Criteria::default() }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Table,
    Json,
    Csv,
    Prometheus,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// The format of stdout [default: table, or Kafka's own after one of Kafka's flags]
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,

    /// Short for -o json
    #[arg(long, conflicts_with = "output")]
    json: bool,
}

impl Output {
    pub fn format(&self) -> Format {
        if self.json { Format::Json } else { self.output.unwrap_or(Format::Table) }
    }

    /// Whose output to print: Kafka's spelling gives Kafka's, unless a format is chosen.
    pub fn spelling(&self, typed: Spelling) -> Spelling {
        if self.json || self.output.is_some() { Spelling::Ours } else { typed }
    }

    pub fn table_or_json(&self, command: &str) -> Result<Format> {
        ensure!(
            matches!(self.format(), Format::Table | Format::Json),
            "{command} has no such format. Use -o table or -o json."
        );
        Ok(self.format())
    }
}
