//! Answers a completion script: which names may stand at the cursor.

use std::ffi::OsString;
use std::io::Write;
use std::time::Duration;

use clap::{Arg, Command, FromArgMatches};

use crate::analysis::Status;
use crate::analysis::gate::FailOn;
use crate::commands::connection::Connection;
use crate::commands::exit::Exit;
use crate::commands::{output, spelling};
use crate::config::{Scope, profile_names, variable};
use crate::interrupt::Interrupt;
use crate::words::is_unprintable;

/// The scripts run `laglens __complete BEFORE AFTER`, with the command line on each side of the cursor.
pub const COMMAND: &str = "__complete";
/// The shell is blocked meanwhile.
const PATIENCE: Duration = Duration::from_secs(1);
/// Marks the cursor, so that a word which has not begun yet is still a word.
const CURSOR: char = '\u{1}';

/// Prints the value as far as it is typed, and then each value that starts so. Fails where no name is due.
pub fn answer(before: &str, after: &str, cli: Command) -> Exit {
    match offers(before, after, cli) {
        Some(lines) => Exit::of(output::to_stdout(|out, _| writeln!(out, "{}", lines.join("\n"))), &[]),
        None => Exit::Failed,
    }
}

fn offers(before: &str, after: &str, cli: Command) -> Option<Vec<String>> {
    let words = shlex::split(&format!("{before}{CURSOR}{after}"))?;
    let (words, _) = spelling::normalize(words.into_iter().map(with_home).collect(), &cli).ok()?;
    let mut words: Vec<_> = words.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let command = cli.find_subcommand(words.get(1)?)?.clone();
    let place = words.iter().position(|word| word.contains(CURSOR))?;
    let word = words.remove(place);
    let word = word.split(CURSOR).next()?;
    let option =
        |word: &str| command.get_arguments().find(|it| spelling::is_named(it, word) && it.get_action().takes_values());
    let (argument, typed) = match (word.split_once('='), option(words.get(place.checked_sub(1)?)?)) {
        (_, Some(option)) => {
            words.remove(place - 1);
            (option, word)
        }
        (Some((name, value)), None) if name.starts_with("--") => (option(name)?, value),
        _ if word.starts_with('-') => return None,
        _ => (command.get_positionals().next()?, word),
    };
    // Of a list such as `critical,war`, only the last item is open.
    let done = argument.get_value_delimiter().and_then(|comma| typed.rfind(comma)).map_or("", |end| &typed[..=end]);
    let values = values(argument, &command, &words[1..])?.into_iter().map(|value| format!("{done}{value}"));
    let values = values.filter(|value| value.starts_with(typed) && !value.contains(is_unprintable));
    Some([typed.to_owned()].into_iter().chain(values).collect())
}

/// The shell has not yet expanded `~/`, with which the path of a properties file often starts.
fn with_home(word: String) -> OsString {
    match (word.strip_prefix("~/"), variable("HOME")) {
        (Some(path), Some(home)) => format!("{home}/{path}").into(),
        _ => word.into(),
    }
}

/// Gives `None` for an argument that takes no name, and an empty list if the names cannot be had.
fn values(argument: &Arg, command: &Command, words: &[String]) -> Option<Vec<String>> {
    let typed = command.clone().ignore_errors(true).try_get_matches_from(words).ok();
    let connection = typed.as_ref().and_then(|typed| Connection::from_arg_matches(typed).ok());
    let is_replay = typed.is_some_and(|typed| typed.try_contains_id("replay").unwrap_or(false));
    let names = match argument.get_id().as_str() {
        "status" => Some(Status::WORST_FIRST.map(|status| status.name().to_owned()).to_vec()),
        "fail_on" => Some(FailOn::all().map(|flag| flag.name().to_owned()).collect()),
        "profile" | "mirror_to_profile" => connection.and_then(|it| profile_names(it.profile_file)),
        "groups" | "group" | "exclude_group" => connection.filter(|_| !is_replay).and_then(|it| of_cluster(it, false)),
        "topics" | "topic" | "exclude_topic" => connection.filter(|_| !is_replay).and_then(|it| of_cluster(it, true)),
        _ => return None,
    };
    Some(names.unwrap_or_default())
}

fn of_cluster(mut connection: Connection, wants_topics: bool) -> Option<Vec<String>> {
    connection.timeout = Some(PATIENCE);
    let mut scope = Scope { all_groups: true, ..Scope::default() };
    let (mut cluster, _) = connection.connect(&mut scope, &Interrupt::on_signals().ok()?).ok()?;
    let names = match (scope.catalog.take(), wants_topics) {
        (Some(demo), true) => demo.topics,
        (Some(demo), false) => demo.groups.into_keys().collect(),
        (None, true) => cluster.collector.topic_names(&scope),
        (None, false) => cluster.collector.list(&scope).groups.into_iter().map(|listing| listing.name).collect(),
    };
    Some(names.iter().map(|name| name.to_string()).collect())
}
