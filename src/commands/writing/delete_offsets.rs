use anyhow::{Result, ensure};

use super::options::{Topics, Writing};
use super::plan_and_apply;
use super::request::WriteRequest;
use crate::analysis::reset::Operation;
use crate::commands::exit::Exit;
use crate::commands::selection::{Groups, require_groups};
use crate::commands::spelling::Spelling;

/// Delete a group's commits on topics that it has left. It needs --execute
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  laglens delete-offsets orders-service --topic orders.v1 -b broker:9092
  laglens delete-offsets --all-groups --topic-regex '\\.v1$' --execute

The group may be running, as long as no member subscribes to the topic.
Exit codes: 0 planned or applied, 1 refused, 2 bad usage, 3 unknown or applied in part.")]
pub struct Args {
    #[command(flatten)]
    group_choice: Groups,
    #[command(flatten)]
    topics: Topics,
    #[command(flatten)]
    writing: Writing,
}

pub fn run(args: Args, spelling: Spelling) -> Result<Exit> {
    let (scope, topics) = args.topics.apply(args.group_choice.scope_to_write(spelling)?)?;
    require_groups(&scope)?;
    ensure!(scope.chooses_topics(), "no topic was named. Give --topic T or --topic-regex; delete-group deletes all.");
    let (request, output) = (WriteRequest::to_delete(Operation::DeleteOffsets, topics, scope), &args.writing.output);
    plan_and_apply::run(request, &args.writing, output.table_or_json("delete-offsets")?, output.spelling(spelling))
}
