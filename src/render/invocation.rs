//! Commands to suggest, with the user's way to connect and ready to paste.

use crate::words::shell;

#[derive(Debug, Clone, Default)]
pub struct Invocation {
    /// The options that chose the cluster, quoted, each after a space. No secret is among them.
    connection: String,
}

impl Invocation {
    pub fn add(&mut self, words: &[&str]) {
        words.iter().for_each(|word| self.connection += &format!(" {}", shell(word)));
    }

    /// `lead`, and then a shell variable that is named after `key`.
    pub fn add_secret(&mut self, lead: &str, key: &str) {
        self.connection += &format!(" {lead}\"${}\"", key.to_uppercase().replace('.', "_"));
    }

    /// `laglens COMMAND GROUP ARGUMENTS CONNECTION`.
    pub fn laglens(&self, command: &str, group: &str, arguments: &[&str]) -> String {
        let group = if group.starts_with('-') { format!("--group={group}") } else { group.to_owned() };
        let words = ["laglens", command, &group].into_iter().chain(arguments.iter().copied());
        words.map(shell).collect::<Vec<_>>().join(" ") + &self.connection
    }
}
