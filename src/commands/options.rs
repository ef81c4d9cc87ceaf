//! The options that commands share.

use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use clap::builder::NonEmptyStringValueParser;
use regex::Regex;

use crate::analysis::{Criteria, ReadPolicy};
use crate::config::{Scope, duration};

#[derive(clap::Args)]
#[command(next_help_heading = "Groups and topics")]
pub struct Selection {
    /// Groups, by their literal names
    #[arg(value_name = "GROUP", value_parser = NonEmptyStringValueParser::new())]
    groups: Vec<String>,

    /// A group, by its literal name; repeatable
    #[arg(short, long, value_name = "GROUP", value_parser = NonEmptyStringValueParser::new())]
    group: Vec<String>,

    /// Every consumer group
    #[arg(long)]
    all_groups: bool,

    /// Groups whose name contains a match; anchor it with ^ and $
    #[arg(long, value_name = "REGEX")]
    group_regex: Option<String>,

    /// Only this topic; repeatable
    #[arg(long, value_name = "TOPIC", value_parser = NonEmptyStringValueParser::new())]
    topic: Vec<String>,

    /// Not this topic; repeatable
    #[arg(long, value_name = "TOPIC", value_parser = NonEmptyStringValueParser::new())]
    exclude_topic: Vec<String>,
}

impl Selection {
    pub fn scope(&self, all_by_default: bool) -> Result<Scope> {
        let names = |names: &[String]| names.iter().map(|name| name.as_str().into()).collect();
        let mut scope = Scope {
            named: names(&[&self.groups[..], &self.group[..]].concat()),
            all_groups: self.all_groups,
            pattern: self.group_regex.as_deref().map(pattern).transpose()?,
            topics: names(&self.topic),
            excluded_topics: names(&self.exclude_topic),
            catalog: None,
        };
        if scope.named.is_empty() && !scope.is_open() {
            ensure!(
                all_by_default,
                "no group was named. Name one, or use --all-groups or --group-regex; laglens groups lists them."
            );
            scope.all_groups = true;
        }
        // Kafka's protocol cannot carry more.
        let longest = scope.named.iter().chain(&scope.topics).map(|name| name.len()).max();
        ensure!(longest < Some(32_768), "a name is longer than Kafka allows. Check the quoting of the command.");
        if let Some(topic) = scope.topics.intersection(&scope.excluded_topics).next() {
            return Err(anyhow!("topic {topic} is given to both --topic and --exclude-topic. Remove one."));
        }
        Ok(scope)
    }
}

fn pattern(text: &str) -> Result<Regex> {
    Regex::new(text).map_err(|error| {
        let error = error.to_string();
        let cause = error.rsplit("error: ").next().unwrap_or_default();
        anyhow!("'{text}' is not a valid --group-regex: {cause}. Write .* for any text, or name the group literally with --group.")
    })
}

#[derive(clap::Args)]
#[command(next_help_heading = "Measuring")]
pub struct Sampling {
    /// Sample for this long, to tell frozen lag from moving lag (like 30s or 2m)
    #[arg(long, value_name = "DURATION", value_parser = duration::parse_positive)]
    pub window: Option<Duration>,

    /// Time between samples [default: 1s]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse_positive)]
    pub interval: Option<Duration>,

    /// Read the oldest unread record of each lagging partition [default: for named groups]
    #[arg(long, overrides_with = "no_age")]
    age: bool,

    /// Never read a record
    #[arg(long, overrides_with = "age")]
    no_age: bool,

    /// The age beyond which an unread record is stale
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration::parse)]
    stale_after: Duration,
}

impl Sampling {
    pub fn criteria(&self) -> Criteria {
        Criteria { stale_after: self.stale_after }
    }

    pub fn read_policy(&self, by_default: bool) -> ReadPolicy {
        match (self.no_age, self.age || by_default) {
            (true, _) => ReadPolicy::Never,
            (_, true) => ReadPolicy::Always,
            _ => ReadPolicy::WhereStill,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Table,
    Json,
    Csv,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// The format of stdout
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,

    /// Short for -o json
    #[arg(long, conflicts_with = "output")]
    json: bool,
}

impl Output {
    pub fn format(&self) -> Format {
        if self.json { Format::Json } else { self.output }
    }
}
