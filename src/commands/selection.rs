//! The options that choose groups and topics.

use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use regex::{Regex, RegexSet};

use super::external::ExternalOptions;
use super::names::name;
use super::spelling::Spelling;
use crate::config::{Exclusions, Scope, duration, limits};
use crate::snapshot::Name;

const CHECK_VARIABLE: &str = "Check that the shell variable is set.";

#[derive(clap::Args)]
#[command(next_help_heading = "Groups and topics")]
pub struct Selection {
    #[command(flatten)]
    group_choice: Groups,

    /// Only this topic; repeatable
    #[arg(long, value_name = "TOPIC", value_parser = name)]
    topic: Vec<Name>,

    #[command(flatten)]
    topic_filters: TopicFilters,
}

impl Selection {
    pub fn scope(&self, all_by_default: bool) -> Result<Scope> {
        let mut scope = self.topic_filters.apply(self.group_choice.scope()?, self.topic.iter().cloned())?;
        if !scope.has_groups() {
            ensure!(
                all_by_default,
                "no group was named. Name one, or use --all-groups or --group-regex; the groups command lists them."
            );
            scope.all_groups = true;
        }
        Ok(scope)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Groups and topics")]
pub struct Groups {
    /// Groups, by their literal names
    #[arg(value_name = "GROUP", value_parser = name)]
    groups: Vec<Name>,

    /// A group, by its literal name; repeatable
    #[arg(short, long, value_name = "GROUP", value_parser = name)]
    group: Vec<Name>,

    /// Every group
    #[arg(long)]
    all_groups: bool,

    /// Groups whose name contains a match; anchor it with ^ and $
    #[arg(long, value_name = "REGEX")]
    group_regex: Vec<String>,

    /// Only groups that have had no member and no commit for this long
    #[arg(long, value_name = "DURATION", value_parser = duration::parse_positive)]
    idle_for: Option<Duration>,

    #[command(flatten)]
    exclusions: GroupExclusions,
    #[command(flatten)]
    external: ExternalOptions,
}

impl Groups {
    fn scope(&self) -> Result<Scope> {
        let mut named = self.groups.iter().chain(&self.group).cloned().collect();
        let external = self.external.choice(&mut named)?;
        ensure!(
            external.is_empty() || self.idle_for.is_none(),
            "--idle-for chooses among consumer groups, and not among Spark jobs or mirrors. Leave it out."
        );
        let group_patterns = patterns(&self.group_regex, "--group")?;
        let mut scope = Scope {
            named,
            all_groups: self.all_groups,
            group_patterns,
            external,
            idle_for: self.idle_for,
            ..Scope::default()
        };
        scope.all_groups |= self.idle_for.is_some() && !scope.has_groups();
        self.exclusions.apply(scope)
    }

    /// A write never takes more groups than the command line seems to say.
    pub fn scope_to_write(&self, spelling: Spelling) -> Result<Scope> {
        ensure!(
            !self.external.is_used(),
            "laglens only reads the offsets of Spark jobs and mirrors. Change them with Spark's or Kafka Connect's own tools."
        );
        let scope = Scope { consumer_groups_only: spelling == Spelling::Kafka, ..self.scope()? };
        ensure!(
            !self.all_groups || (scope.named.is_empty() && self.group_regex.is_empty()),
            "--all-groups takes every group, and not only those that are chosen beside it. Remove one of the two."
        );
        refuse_match_of_all(&scope.group_patterns, "--group-regex")?;
        Ok(scope)
    }
}

pub fn require_groups(scope: &Scope) -> Result<()> {
    ensure!(scope.has_groups(), "no group was named. Name one; the groups command lists them.");
    Ok(())
}

/// An unset shell variable leaves a pattern such as `^` or `^a|`, which every name contains.
pub fn refuse_match_of_all(patterns: &RegexSet, option: &str) -> Result<()> {
    match patterns.matches("").iter().next().map(|index| &patterns.patterns()[index]) {
        Some(pattern) => bail!(
            "{option} '{pattern}' matches the empty string, so a write could reach more than you mean. {CHECK_VARIABLE} To choose every name, write a dot."
        ),
        None => Ok(()),
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Groups and topics")]
pub struct GroupExclusions {
    /// Leave this group out; repeatable
    #[arg(long, value_name = "GROUP", value_parser = name)]
    exclude_group: Vec<Name>,

    /// Leave out the groups whose name contains a match
    #[arg(long, value_name = "REGEX")]
    exclude_group_regex: Vec<String>,
}

impl GroupExclusions {
    pub fn apply(&self, scope: Scope) -> Result<Scope> {
        let excluded_groups = exclusions(&self.exclude_group, &self.exclude_group_regex, "--exclude-group")?;
        if let Some(group) = scope.named.iter().find(|group| excluded_groups.has(group)) {
            bail!("group {group} is both named and excluded. Remove one of the two.");
        }
        Ok(Scope { excluded_groups, ..scope })
    }
}

/// The topics of a command that is about topics, and not groups.
#[derive(clap::Args)]
#[command(next_help_heading = "Groups and topics")]
pub struct Topics {
    /// Topics, by their literal names
    #[arg(value_name = "TOPIC", value_parser = name)]
    topics: Vec<Name>,

    /// A topic, by its literal name; repeatable
    #[arg(long, value_parser = name)]
    topic: Vec<Name>,

    #[command(flatten)]
    filters: TopicFilters,
}

impl Topics {
    pub fn apply(self, scope: Scope) -> Result<Scope> {
        self.filters.apply(scope, [self.topics, self.topic].concat())
    }
}

/// `--topic` is not among these, since a command that writes also takes partitions there.
#[derive(clap::Args)]
#[command(next_help_heading = "Groups and topics")]
pub struct TopicFilters {
    /// Topics whose name contains a match; anchor it with ^ and $
    #[arg(long, value_name = "REGEX")]
    topic_regex: Vec<String>,

    /// Leave this topic out; repeatable
    #[arg(long, value_name = "TOPIC", value_parser = name)]
    exclude_topic: Vec<Name>,

    /// Leave out the topics whose name contains a match
    #[arg(long, value_name = "REGEX")]
    exclude_topic_regex: Vec<String>,
}

impl TopicFilters {
    pub fn apply(&self, scope: Scope, named: impl IntoIterator<Item = Name>) -> Result<Scope> {
        let scope = Scope {
            topics: named.into_iter().collect(),
            topic_patterns: patterns(&self.topic_regex, "--topic")?,
            excluded_topics: exclusions(&self.exclude_topic, &self.exclude_topic_regex, "--exclude-topic")?,
            ..scope
        };
        if let Some(topic) = scope.topics.iter().find(|topic| scope.excluded_topics.has(topic)) {
            bail!("topic {topic} is both named and excluded. Remove one of the two.");
        }
        Ok(scope)
    }
}

fn exclusions(names: &[Name], texts: &[String], option: &str) -> Result<Exclusions> {
    Ok(Exclusions { names: names.iter().cloned().collect(), patterns: patterns(texts, option)? })
}

/// `option` is the one that takes literal names.
fn patterns(texts: &[String], option: &str) -> Result<RegexSet> {
    for text in texts {
        // An unset shell variable would otherwise choose or exclude everything.
        ensure!(!text.is_empty(), "{option}-regex is empty. {CHECK_VARIABLE}");
        Regex::new(text).map_err(|error| {
            let cause = limits::cause_of(&error);
            anyhow!("'{text}' is not a valid {option}-regex: {cause}. Write .* for any text, or give a literal name with {option}.")
        })?;
    }
    RegexSet::new(texts).map_err(|_| anyhow!("the patterns of {option}-regex are too large together. Use fewer."))
}
