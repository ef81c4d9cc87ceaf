//! Commands to suggest, with the user's way to connect and ready to paste.

use crate::words::shell;

#[derive(Debug, Clone, Default)]
pub struct Invocation {
    /// The words that chose the cluster. No secret is among them.
    pub connection: Vec<String>,
}

impl Invocation {
    /// `laglens COMMAND GROUP ARGUMENTS CONNECTION`.
    pub fn laglens(&self, command: &str, group: &str, arguments: &[&str]) -> String {
        let group = if group.starts_with('-') { format!("--group={group}") } else { group.to_owned() };
        let own = ["laglens", command, &group].into_iter().chain(arguments.iter().copied());
        let words = own.chain(self.connection.iter().map(String::as_str));
        words.map(shell).collect::<Vec<_>>().join(" ")
    }
}
