//! The command line: one thin file a command.

mod check;
mod completion;
mod connection;
mod describe;
mod diagnose;
mod exit;
mod external;
mod follow_ups;
mod gate;
mod groups;
mod help;
mod history;
mod looking;
mod manual;
mod names;
mod options;
mod other_groups;
mod output;
mod progress;
mod replicas;
mod save_record;
mod selection;
mod serve;
mod session;
mod spelling;
mod topic;
mod wait;
mod watch;
mod writing;

use std::ffi::OsString;
use std::sync::LazyLock;

use clap::error::ContextValue;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::words::{is_unprintable, printable};
use spelling::Spelling;
use writing::{delete_group, delete_offsets, reset_offsets};

pub use exit::Exit;

/// Inspect Kafka consumer lag. What cannot be measured is shown as unknown, never as 0.
#[derive(Parser)]
#[command(name = "laglens", version = VERSION.as_str(), max_term_width = 100, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

static VERSION: LazyLock<String> = LazyLock::new(|| {
    format!("{}\n{}\n{}", env!("CARGO_PKG_VERSION"), crate::kafka::library(), openssl::version::version())
});

const AFTER_HELP: &str = "\
Examples:
  laglens describe --demo
  laglens groups -b broker:9092
  laglens describe orders-service -b broker:9092
  laglens diagnose orders-service -b broker:9092
  laglens history orders-service -b broker:9092
  laglens --bootstrap-server broker:9092 --describe --group orders-service

Exit codes:
  0  Everything was measured, and the condition of check or wait holds
  1  The condition does not hold, or a write was refused
  2  Bad usage or configuration
  3  Something could not be measured; the rest is still printed";

#[derive(Subcommand)]
enum Command {
    Groups(groups::Args),
    Describe(describe::Args),
    Diagnose(diagnose::Args),
    History(history::Args),
    Topic(topic::Args),
    Replicas(replicas::Args),
    Check(check::Args),
    Wait(wait::Args),
    Watch(watch::Args),
    Serve(serve::Args),
    ResetOffsets(reset_offsets::Args),
    DeleteOffsets(delete_offsets::Args),
    DeleteGroup(delete_group::Args),
    Completions(completion::Args),
    Man(manual::ManPage),
}

impl Command {
    fn run(self, spelling: Spelling) -> anyhow::Result<Exit> {
        match self {
            Self::Groups(args) => groups::run(args, spelling),
            Self::Describe(args) => describe::run(args, spelling),
            Self::Diagnose(args) => diagnose::run(args),
            Self::History(args) => history::run(args),
            Self::Topic(args) => topic::run(args),
            Self::Replicas(args) => replicas::run(args),
            Self::Check(args) => check::run(args),
            Self::Wait(args) => wait::run(args),
            Self::Watch(args) => watch::run(args),
            Self::Serve(args) => serve::run(args),
            Self::ResetOffsets(args) => reset_offsets::run(args, spelling),
            Self::DeleteOffsets(args) => delete_offsets::run(args, spelling),
            Self::DeleteGroup(args) => delete_group::run(args, spelling),
            Self::Completions(args) => Ok(completion::run(args, Cli::command())),
            Self::Man(_) => Ok(manual::man(Cli::command())),
        }
    }
}

pub fn run(arguments: Vec<OsString>) -> Exit {
    if let [_, command, before, after] = &arguments[..]
        && command == completion::COMMAND
    {
        return completion::answer(&before.to_string_lossy(), &after.to_string_lossy(), Cli::command());
    }
    // An error that comes this far is always one of usage: a cluster's failures are data.
    let outcome =
        spelling::normalize(arguments, &Cli::command()).and_then(|(arguments, spelling)| {
            match help::shorten(Cli::command())
                .try_get_matches_from(arguments)
                .and_then(|it| Cli::from_arg_matches(&it))
            {
                Ok(cli) => cli.command.run(spelling),
                Err(mut error) => {
                    defuse(&mut error);
                    let _ = error.print();
                    Ok(if error.use_stderr() { Exit::Usage } else { Exit::Success })
                }
            }
        });
    outcome.unwrap_or_else(|error| {
        output::error(&format!("{error:#}"));
        Exit::Usage
    })
}

/// clap quotes what was typed, control characters and all.
fn defuse(error: &mut clap::Error) {
    let quoted: Vec<_> = error.context().map(|(kind, value)| (kind, value.clone())).collect();
    for (kind, value) in quoted {
        match value {
            ContextValue::String(text) => error.insert(kind, ContextValue::String(printable(&text).into())),
            ContextValue::StyledStrs(tips) if tips.iter().any(|tip| tip.to_string().contains(is_unprintable)) => {
                error.remove(kind)
            }
            _ => None,
        };
    }
}
