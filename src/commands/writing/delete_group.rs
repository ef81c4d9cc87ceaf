use anyhow::Result;

use super::options::Writing;
use super::plan_and_apply;
use super::request::{LeavesOut, WriteRequest};
use crate::analysis::reset::{Operation, Partitions};
use crate::commands::exit::Exit;
use crate::commands::selection::{Groups, require_groups};
use crate::commands::spelling::Spelling;

/// Delete groups that have no members. It needs --execute
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  laglens delete-group orders-old -b broker:9092
  laglens delete-group --idle-for 3d
  laglens delete-group --group-regex '^console-consumer-' --keep-going --execute

Exit codes: 0 planned or applied, 1 refused, 2 bad usage, 3 unknown or applied in part.")]
pub struct Args {
    /// Delete the groups that can be deleted, even if others are refused or unknown
    #[arg(long, overrides_with = "keep_going", help_heading = "Applying")]
    keep_going: bool,

    #[command(flatten)]
    group_choice: Groups,
    #[command(flatten)]
    writing: Writing,
}

pub fn run(args: Args, spelling: Spelling) -> Result<Exit> {
    let scope = args.group_choice.scope_to_write(spelling)?;
    require_groups(&scope)?;
    let request = WriteRequest {
        leaves_out: if args.keep_going { LeavesOut::AnyGroup } else { LeavesOut::Nothing },
        // Kafka's tool deletes without any backup, and a script that was written for it has no --force.
        may_delete_hidden: spelling == Spelling::Kafka,
        ..WriteRequest::to_delete(Operation::DeleteGroups, Partitions::new(), scope)
    };
    let output = &args.writing.output;
    plan_and_apply::run(request, &args.writing, output.table_or_json("delete-group")?, output.spelling(spelling))
}
