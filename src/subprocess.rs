//! Runs another program for a limited time. Nothing that it starts outlives that time, or us.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, PipeReader, Read};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use crate::files::MEGABYTE;

/// Kills the process group that `$1` leads, or if it leads none, that process and its descendants.
const KILL: &str = r#"end() { kill -s STOP "$1"; for child in $(pgrep -P "$1"); do end "$child"; done; kill -s KILL "$1"; }
kill -s KILL -- "-$1" || end "$1""#;

/// A shell script that runs when this is dropped, or when our process ends in any way. It waits for
/// the end of a pipe that only we hold open.
pub struct Cleanup(Child);

impl Cleanup {
    /// The script gets `argument` as `$1`.
    pub fn start(script: &str, argument: impl AsRef<OsStr>) -> io::Result<Self> {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("trap '' HUP INT TERM; read -r line; {script}"), "sh"]).arg(argument);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn().map(Self)
    }

    fn cancel(mut self) {
        let _ = self.0.kill();
    }
}

impl Drop for Cleanup {
    fn drop(&mut self) {
        // This closes the pipe first.
        let _ = self.0.wait();
    }
}

/// The stream that is kept. The other is discarded.
#[derive(Clone, Copy)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// Its status and up to a megabyte of its output. `None` if it was ended, because the time ran out
/// or `is_cancelled` held.
pub fn run(
    mut command: Command,
    kept: Stream,
    timeout: Duration,
    is_cancelled: impl Fn() -> bool,
) -> io::Result<Option<(ExitStatus, String)>> {
    let (output, writer) = io::pipe()?;
    rustix::io::ioctl_fionbio(&output, true)?;
    match kept {
        Stream::Stdout => command.stdout(writer).stderr(Stdio::null()),
        Stream::Stderr => command.stderr(writer).stdout(Stdio::null()),
    };
    // In a process group of its own, all that it starts can be found. But only our group may use our terminal.
    if !owns_terminal() {
        command.process_group(0);
    }
    let mut child = command.stdin(Stdio::null()).spawn()?;
    // The command holds the pipe open too.
    drop(command);
    let started = Instant::now();
    let outcome = Cleanup::start(KILL, child.id().to_string()).and_then(|killer| {
        let outcome = finish(&mut child, output, || started.elapsed() >= timeout || is_cancelled())?;
        if outcome.is_some() {
            killer.cancel();
        }
        Ok(outcome)
    });
    child.kill().and_then(|()| child.wait())?;
    outcome
}

fn owns_terminal() -> bool {
    File::open("/dev/tty").is_ok_and(|terminal| rustix::termios::tcgetpgrp(terminal) == Ok(rustix::process::getpgrp()))
}

fn finish(
    child: &mut Child,
    output: PipeReader,
    is_over: impl Fn() -> bool,
) -> io::Result<Option<(ExitStatus, String)>> {
    let (mut output, mut bytes) = (output.take(MEGABYTE), Vec::new());
    while !is_over() {
        match output.read_to_end(&mut bytes) {
            // The child is reaped only now, so that until then no other process can take its id.
            Ok(_) if let Some(status) = child.try_wait()? => {
                return Ok(Some((status, String::from_utf8_lossy(&bytes).into_owned())));
            }
            Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
            _ => std::thread::sleep(Duration::from_millis(2)),
        }
    }
    Ok(None)
}
