//! Commands to suggest, with the user's way to connect and ready to paste.

use std::path::Path;

use crate::analysis::diagnose::Step;
use crate::words::shell;

#[derive(Debug, Clone, Default)]
pub struct Invocation {
    /// The options that chose the cluster, quoted, each after a space. No secret is among them.
    connection: String,
    /// The option that names the recording, for the commands that can read one.
    replay: Option<String>,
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

    /// `laglens COMMAND GROUP ARGUMENTS CONNECTION`.
    pub fn laglens(&self, command: &str, group: &str, arguments: &[&str]) -> String {
        let group = if group.starts_with('-') { format!("--group={group}") } else { group.to_owned() };
        let words = ["laglens", command, &group].into_iter().chain(arguments.iter().copied());
        let source = match &self.replay {
            Some(replay)
                if command == "describe" || (command == "diagnose" && !arguments.contains(&"--show-record")) =>
            {
                replay
            }
            _ => &self.connection,
        };
        words.map(shell).collect::<Vec<_>>().join(" ") + source
    }

    pub fn undo(&self, backup: &Path) -> String {
        format!("laglens reset-offsets --undo {} --execute{}", shell(&backup.to_string_lossy()), self.connection)
    }

    pub fn step(&self, group: &str, step: &Step) -> String {
        match step {
            Step::Say(text) => text.clone(),
            Step::Run(command, words) => {
                self.laglens(command, group, &words.iter().map(String::as_str).collect::<Vec<_>>())
            }
        }
    }
}
