//! `-h` shows the options that people use, and `--help` all of them.

use clap::{Arg, Command};

/// The ids of options. A command's own options are all shown, unless they are listed as rare.
const COMMON: [&str; 14] = [
    "groups",
    "topics",
    "all_groups",
    "group_regex",
    "topic",
    "status",
    "window",
    "limits",
    "execute",
    "output",
    "bootstrap_server",
    "command_config",
    "profile",
    "demo",
];
const RARE: [&str; 12] = [
    "offsets",
    "state",
    "protocol",
    "uncommitted",
    "max_drain_time",
    "max_total_lag",
    "partition_series",
    "record",
    "replay",
    "json",
    "create",
    "only",
];
const COMMON_TARGETS: [&str; 6] = ["to_earliest", "to_latest", "to_offset", "to_datetime", "skip_record", "undo"];

pub fn shorten(cli: Command) -> Command {
    cli.mut_subcommands(|command| {
        if command.get_arguments().all(Arg::is_positional) {
            return command;
        }
        let cleans_up = command.get_name() == "delete-group";
        let writes = command.get_arguments().any(|option| option.get_id() == "execute");
        let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let command = command.after_long_help(examples.clone());
        command.after_help(format!("--help shows every option.\n\n{examples}")).mut_args(|option| {
            let id = option.get_id().as_str();
            let is_own = option.get_help_heading().is_none() && !RARE.contains(&id);
            let is_shown =
                is_own || COMMON.contains(&id) || COMMON_TARGETS.contains(&id) || (cleans_up && id == "idle_for");
            // The commands that write take these only to say why they refuse them.
            let is_refused = writes && super::external::OPTIONS.contains(&id);
            let option = option.hide_short_help(!is_shown);
            if is_refused { option.hide(true) } else { option }
        })
    })
}
