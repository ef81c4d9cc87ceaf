//! `--token-command`. Neither the command nor its output is ever shown: either may hold a secret.

use std::io::Read;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::LIMIT;

pub fn run(line: &str, timeout: Duration) -> Result<String> {
    let mut command = Command::new("sh");
    command.args(["-c", line]).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().context("cannot start sh for the token command")?;
    let stdout = child.stdout.take().context("the token command has no output")?;
    let reader = std::thread::spawn(move || {
        let mut bytes = Vec::new();
        let _ = stdout.take(LIMIT).read_to_end(&mut bytes);
        bytes
    });
    let started = Instant::now();
    let status = loop {
        match child.try_wait()? {
            Some(status) if reader.is_finished() => break status,
            _ if started.elapsed() < timeout => std::thread::sleep(Duration::from_millis(2)),
            _ => {
                let _ = child.kill().and_then(|()| child.wait());
                bail!(
                    "the token command did not end in time. Run it by hand to see whether it waits for a login, or raise --timeout."
                );
            }
        }
    };
    ensure!(status.success(), "the token command failed ({status}). Run it by hand to see its message.");
    Ok(String::from_utf8_lossy(&reader.join().unwrap_or_default()).into_owned())
}
