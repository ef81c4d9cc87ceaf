//! `--token-command`. Neither the command nor its output is ever shown: either may hold a secret.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::subprocess::{self, Stream};

pub fn run(line: &str, timeout: Duration) -> Result<String> {
    let mut command = Command::new("sh");
    command.args(["-c", line]);
    let (status, output) = subprocess::run(command, Stream::Stdout, timeout, || false)
        .context("cannot run sh for the token command")?
        .context("the token command did not end in time. Run it by hand to see whether it waits for a login, or raise --timeout.")?;
    ensure!(status.success(), "the token command failed ({status}). Run it by hand to see its message.");
    Ok(output)
}
