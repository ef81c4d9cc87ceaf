//! Commands to suggest, with the user's way to connect and ready to paste.

use std::path::Path;
use std::time::Duration;

use crate::analysis::diagnose::{Action, Reset, Step};
use crate::config::ExternalChoice;
use crate::snapshot::TopicPartition;
use crate::words::{printable, shell};

#[derive(Debug, Clone, Default)]
pub struct Invocation {
    /// The options that chose the cluster, quoted, each after a space. No secret is among them.
    connection: String,
    /// The option that names the recording, for the commands that can read one.
    replay: Option<String>,
    /// These options change a verdict, so the commands that give one must have them too.
    kept_options: Vec<(&'static str, String)>,
    /// A name alone does not lead to these groups.
    pub external: ExternalChoice,
    pub addresses: Option<String>,
    pub profile: Option<String>,
}

impl Invocation {
    pub fn add(&mut self, words: &[&str]) {
        words.iter().for_each(|word| self.connection += &format!(" {}", shell(word)));
    }

    /// `lead`, and then a shell variable that is named after `key`.
    pub fn add_variable(&mut self, lead: &str, key: &str) {
        self.connection += &format!(" {lead}\"${}\"", key.to_uppercase().replace('.', "_"));
    }

    pub fn replay(&mut self, path: &Path) {
        self.replay = Some(format!(" --replay {}", shell(&path.to_string_lossy())));
    }

    pub fn keep_duration(&mut self, option: &'static str, value: Duration) {
        self.kept_options.push((option, option_value(value)));
    }

    pub fn keep_path(&mut self, option: &'static str, path: &Path) {
        let path = std::path::absolute(path).unwrap_or(path.to_owned());
        self.kept_options.push((option, path.to_string_lossy().into_owned()));
    }

    /// The cluster as the user named it. A replay goes by the id in its recording, whatever else was typed.
    pub fn cluster_name<'a>(&'a self, id: Option<&'a str>) -> &'a str {
        match self.replay {
            Some(_) => id.unwrap_or("unknown cluster"),
            None => self.profile.as_deref().or(self.addresses.as_deref()).unwrap_or("demo"),
        }
    }

    /// The command line for an action on a group.
    pub fn command(&self, group: &str, action: &Action) -> String {
        let (command, mut arguments) = spell(action);
        for (option, value) in &self.kept_options {
            // To history, --since is the length of its span.
            if matches!(command, "describe" | "diagnose")
                || (command == "history" && *value != option_value(Duration::ZERO))
            {
                arguments.extend([option.to_string(), value.clone()]);
            }
        }
        // A recording holds no values, and no more than the time that it covers.
        let needs_cluster = matches!(
            action,
            Action::ShowRecord
                | Action::DiagnoseFor(_)
                | Action::WaitUntilCurrent(_)
                | Action::PlanReset(..)
                | Action::PlanDeletion(_)
                | Action::PlanGroupDeletion
                | Action::ListReplicas(_)
        );
        let source = match &self.replay {
            Some(replay) if !needs_cluster => replay,
            _ => &self.connection,
        };
        let (option, name) =
            if let Action::ListReplicas(topic) = action { ("--topic", &**topic) } else { ("--group", group) };
        let subject = if name.starts_with('-') { format!("{option}={name}") } else { name.to_owned() };
        let subject = if option == "--group" { self.external_group(group) } else { None }.unwrap_or(vec![subject]);
        let words = ["laglens", command].into_iter().chain(subject.iter().chain(&arguments).map(String::as_str));
        words.map(shell).collect::<Vec<_>>().join(" ") + source
    }

    /// Gives the words that choose a Spark job or a mirror.
    fn external_group(&self, group: &str) -> Option<Vec<String>> {
        if let Some(location) = self.external.checkpoints.get(group) {
            let name = if *location.group() == *group { String::new() } else { format!("{group}=") };
            return Some(vec![format!("--spark-checkpoint={name}{location}")]);
        }
        let mirror = self.external.mirror.as_ref().filter(|_| self.external.has(group))?;
        let mut words = vec![group.to_owned()];
        for (option, value) in [
            ("--mirror-to", mirror.addresses.as_deref()),
            ("--mirror-to-profile", mirror.profile.as_deref()),
            ("--mirror-offsets-topic", mirror.offsets_topic.as_deref()),
        ] {
            words.extend(value.map(|value| format!("{option}={value}")));
        }
        Some(words)
    }

    pub fn undo(&self, backup: &Path) -> String {
        format!("laglens reset-offsets --undo {} --execute{}", shell(&backup.to_string_lossy()), self.connection)
    }

    pub fn step(&self, group: &str, step: &Step) -> String {
        match step {
            Step::Say(text) => text.clone(),
            Step::Run(action) => self.command(group, action),
            Step::Declare(max_age) => {
                let pattern = toml::Value::from(format!("^{}$", printable(&regex::escape(group).replace(r"\-", "-"))));
                format!("[[groups]]\nmatch = {pattern}\nmax-age = \"{}\"", option_value(*max_age))
            }
        }
    }
}

/// The command and its arguments.
fn spell(action: &Action) -> (&'static str, Vec<String>) {
    let words = |words: &[&str]| words.iter().map(|word| word.to_string()).collect();
    match action {
        Action::Diagnose => ("diagnose", Vec::new()),
        Action::DiagnoseFor(window) => ("diagnose", words(&["--window", &option_value(*window)])),
        Action::DiagnoseWithout(topic) => ("diagnose", vec![format!("--exclude-topic={topic}")]),
        Action::ShowRecord => ("diagnose", words(&["--show-record"])),
        Action::History => ("history", Vec::new()),

        Action::DescribeWithAges => ("describe", words(&["--age"])),
        Action::DescribePatiently => ("describe", words(&["--timeout", "30s"])),
        Action::ListMembers => ("describe", words(&["--members"])),
        Action::ListLagging => ("describe", words(&["--lagging"])),
        Action::ListReplicas(_) => ("replicas", words(&["--lagging", "--window", "30s"])),
        Action::WaitUntilCurrent(limit) => ("wait", words(&["--until-current", "--for", &option_value(*limit)])),
        Action::PlanDeletion(topic) => ("delete-offsets", vec![format!("--topic={topic}")]),
        Action::PlanGroupDeletion => ("delete-group", Vec::new()),
        Action::PlanReset(partitions, reset) => {
            let target: Vec<String> = match reset {
                Reset::SkipRecord(commit) => words(&["--skip-record", "--expect-offset", &commit.to_string()]),
                Reset::ToOffset(offset) => words(&["--to-offset", &offset.to_string()]),
                Reset::NegativeToEarliest => words(&["--only", "negative", "--to-earliest"]),
                Reset::ExpiredToEarliest => words(&["--only", "expired", "--to-earliest"]),
            };
            let is_filtered = matches!(reset, Reset::NegativeToEarliest | Reset::ExpiredToEarliest);
            ("reset-offsets", [topics(partitions, is_filtered), target].concat())
        }
    }
}

/// Where `--only` picks the same partitions, a long list of them is left out.
fn topics(partitions: &[TopicPartition], is_filtered: bool) -> Vec<String> {
    let option = |same: &[TopicPartition]| {
        let numbers: Vec<_> = same.iter().map(|(_, partition)| partition.to_string()).collect();
        let topic = if is_filtered && same.len() > 10 {
            same[0].0.to_string()
        } else {
            format!("{}:{}", same[0].0, numbers.join(","))
        };
        if topic.starts_with('-') { vec![format!("--topic={topic}")] } else { vec!["--topic".to_owned(), topic] }
    };
    partitions.chunk_by(|a, b| a.0 == b.0).flat_map(option).collect()
}

/// Exact, which `words::duration` is not.
fn option_value(length: Duration) -> String {
    match length.as_millis() {
        millis if !millis.is_multiple_of(1000) => format!("{millis}ms"),
        millis if !millis.is_multiple_of(60_000) => format!("{}s", millis / 1000),
        millis if millis == 0 || !millis.is_multiple_of(3_600_000) => format!("{}m", millis / 60_000),
        millis => format!("{}h", millis / 3_600_000),
    }
}
