//! Accepts a command line as it is typed for `kafka-consumer-groups`: options first, and the
//! command as one of them.

use std::ffi::OsString;

use anyhow::{Result, bail};
use clap::{Arg, Command};

/// Kafka's flag, and the words that it stands for.
const KAFKA_COMMANDS: &[(&str, &[&str])] = &[
    ("--describe", &["describe"]),
    ("--list", &["groups", "--list"]),
    ("--reset-offsets", &["reset-offsets"]),
    // Kafka's tool deletes at once, and each group by itself.
    ("--delete", &["delete-group", "--execute", "--keep-going"]),
    ("--delete-offsets", &["delete-offsets", "--execute"]),
];

/// Whether the command was one of Kafka's flags, or one of our words.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Spelling {
    Kafka,
    Ours,
}

/// Moves the command to the front.
pub fn normalize(mut arguments: Vec<OsString>, cli: &Command) -> Result<(Vec<OsString>, Spelling)> {
    let (mut index, is_dry_run) = (1, arguments.iter().any(|word| word == "--dry-run"));
    while let Some(word) = arguments.get(index).map(|word| word.to_string_lossy().into_owned()) {
        let meaning = match KAFKA_COMMANDS.iter().find(|(flag, _)| *flag == word) {
            Some((_, words)) => {
                words.iter().filter(|it| !is_dry_run || **it != "--execute").map(OsString::from).collect()
            }
            None if cli.find_subcommand(&word).is_some() => vec![OsString::from(&word)],
            None if word == "--" || word == "help" => break,
            None => {
                index += if takes_value(cli, &word) { 2 } else { 1 };
                continue;
            }
        };
        arguments.remove(index);
        arguments.splice(1..1, meaning);
        return Ok((arguments, if word.starts_with("--") { Spelling::Kafka } else { Spelling::Ours }));
    }
    if arguments.get(1).is_some_and(|first| options(cli).any(|option| is_named(option, &first.to_string_lossy()))) {
        bail!("no command was given. Add one, such as describe GROUP or groups; laglens --help lists them all.");
    }
    Ok((arguments, Spelling::Ours))
}

fn options(cli: &Command) -> impl Iterator<Item = &Arg> {
    cli.get_subcommands().flat_map(Command::get_arguments)
}

pub fn is_named(option: &Arg, word: &str) -> bool {
    match word.strip_prefix("--") {
        Some(long) => option.get_long() == Some(long),
        None => option.get_short().is_some_and(|short| word == format!("-{short}")),
    }
}

/// So that a group named `describe` is not taken for the command.
fn takes_value(cli: &Command, word: &str) -> bool {
    let must_have_one = |option: &Arg| {
        option.get_action().takes_values() && option.get_num_args().is_none_or(|range| range.min_values() > 0)
    };
    options(cli).any(|option| is_named(option, word) && must_have_one(option))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn the_command_moves_to_the_front() {
        let cases = [
            ("-b h --describe --group g", "describe -b h --group g"),
            ("--group groups --describe", "describe --group groups"),
            ("--bootstrap-server h --list", "groups --list --bootstrap-server h"),
            ("--state --describe -g g", "describe --state -g g"),
            ("--delete -g g", "delete-group --execute --keep-going -g g"),
            ("--delete -g g --dry-run", "delete-group --keep-going -g g --dry-run"),
            ("--demo groups", "groups --demo"),
            ("describe groups", "describe groups"),
            ("help describe", "help describe"),
        ];
        let words = |line: &str| format!("laglens {line}").split(' ').map(OsString::from).collect::<Vec<_>>();
        for (typed, meant) in cases {
            assert_eq!(normalize(words(typed), &crate::commands::Cli::command()).unwrap().0, words(meant));
        }
    }
}
