//! The options that commands share.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::spelling::Spelling;
use crate::analysis::{Criteria, Status};
use crate::config::{LimitsFile, Scope, duration};
use crate::render::Invocation;
use crate::sampling;

pub const DEFAULT_WINDOW: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
#[command(next_help_heading = "Measuring")]
pub struct Sampling {
    #[command(flatten)]
    pub watching: Watching,

    /// Read every group's past commits this far back; 0 reads none [default: only for groups whose records have waited 15s]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse, conflicts_with = "replay")]
    pub since: Option<Duration>,

    #[command(flatten)]
    pub ages: AgeOptions,
    #[command(flatten)]
    pub recordings: Recordings,

    /// Record plain JSON that jq can read. The file grows much faster
    #[arg(long, requires = "record")]
    pub record_whole: bool,

    /// Remember what this run sees in this file, and build on what earlier runs saw
    #[arg(long, value_name = "FILE", conflicts_with = "replay")]
    pub state_file: Option<PathBuf>,
}

impl Sampling {
    /// For a command that has only some of the options.
    pub fn of(watching: Watching, ages: AgeOptions, recordings: Recordings) -> Self {
        Self { watching, since: None, ages, recordings, record_whole: false, state_file: None }
    }
}

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Measuring")]
pub struct Watching {
    /// Watch for this long, such as 30s, to see what moves and how fast
    #[arg(long, value_name = "DURATION", value_parser = duration::parse_positive)]
    pub window: Option<Duration>,

    /// Time between samples [default: 1s]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse_positive)]
    pub interval: Option<Duration>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Measuring")]
pub struct Recordings {
    /// Append what is read to this recording
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,

    /// Read a recording instead of a cluster
    #[arg(long, value_name = "FILE", conflicts_with_all = ["record", "demo"])]
    pub replay: Option<PathBuf>,
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Measuring")]
pub struct AgeOptions {
    /// Read the exact age on every lagging partition. It is on by default for groups that you name
    #[arg(long, overrides_with = "no_age")]
    age: bool,

    /// Read only offsets. That is faster, but shows no age and no frozen partition
    #[arg(long, overrides_with = "age")]
    pub no_age: bool,

    /// Call an unread record stale once it is this old
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration::parse)]
    stale_after: Duration,

    /// Call a group abandoned after this long without a member or a commit
    #[arg(long, value_name = "DURATION", default_value = "24h", value_parser = duration::parse_positive)]
    abandoned_after: Duration,

    /// A file with each group's own limits and labels [default: that of the profile]
    #[arg(long, value_name = "FILE")]
    pub limits: Option<PathBuf>,
}

impl AgeOptions {
    /// For a command that has no groups.
    pub fn none() -> Self {
        let Criteria { stale_after, abandoned_after, .. } = Criteria::default();
        Self { age: false, no_age: true, stale_after, abandoned_after, limits: None }
    }

    /// `for_all` says that the command needs the exact ages of every group, and not only of those that are named.
    pub fn choice(&self, for_all: bool, scope: &Scope) -> sampling::ExactAges {
        match self.age || for_all {
            _ if self.no_age => sampling::ExactAges::Never,
            true => sampling::ExactAges::All,
            false => sampling::ExactAges::Of(scope.named.clone()),
        }
    }

    /// The scope gets the limits too, since they leave groups out.
    pub fn criteria(&self, of_profile: Option<&Path>, scope: &mut Scope) -> Result<Criteria> {
        if scope.has_groups() && !scope.consumer_groups_only {
            scope.limits = limits(self.limits.as_deref().or(of_profile))?;
        }
        let Self { stale_after, abandoned_after, .. } = *self;
        Ok(Criteria { stale_after, abandoned_after, limits: scope.limits.clone(), ..Criteria::default() })
    }

    /// These options change a verdict, so a suggested command must have them too.
    pub fn keep_in(&self, invocation: &mut Invocation) {
        let usual = Criteria::default();
        if self.stale_after != usual.stale_after {
            invocation.keep_duration("--stale-after", self.stale_after);
        }
        if self.abandoned_after != usual.abandoned_after {
            invocation.keep_duration("--abandoned-after", self.abandoned_after);
        }
        self.limits.iter().for_each(|path| invocation.keep_path("--limits", path));
    }
}

pub fn limits(path: Option<&Path>) -> Result<Arc<LimitsFile>> {
    Ok(Arc::new(path.map(LimitsFile::read).transpose()?.unwrap_or_default()))
}

#[derive(clap::Args)]
#[command(next_help_heading = "Groups and topics")]
pub struct Statuses {
    /// Only groups with one of these: critical, unknown, warning, ok, abandoned
    #[arg(long, value_name = "STATUS", value_delimiter = ',', value_parser = status)]
    pub status: Vec<Status>,
}

fn status(text: &str) -> Result<Status, String> {
    let known = Status::WORST_FIRST.into_iter().find(|known| known.name().eq_ignore_ascii_case(text.trim()));
    known.ok_or_else(|| format!("use one of {}", Status::WORST_FIRST.map(Status::name).join(", ")))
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
    /// The output format [default: table, or Kafka's own after one of Kafka's flags]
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
