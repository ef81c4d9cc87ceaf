//! Runs the binary as a user would, with none of this user's settings.

use std::ffi::OsStr;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use serde_json::Value;

/// `packaging/test.sh` names the binary of a package.
pub fn binary() -> PathBuf {
    std::env::var_os("TESTED_BINARY").unwrap_or(env!("CARGO_BIN_EXE_laglens").into()).into()
}

/// Far beyond any run. It ends a hang, and measures nothing.
const HANG: Duration = Duration::from_secs(180);

pub struct Laglens(pub Command);

/// `line` is split at spaces. Other words go through `arg`.
pub fn laglens(line: &str) -> Laglens {
    let mut command = Command::new(binary());
    command.args(line.split_whitespace());
    isolate(&mut command);
    Laglens(command)
}

pub fn isolate(command: &mut Command) -> &mut Command {
    let home = Path::new(env!("CARGO_TARGET_TMPDIR")).join("home");
    let path = format!("{}:{}", binary().parent().unwrap().display(), std::env::var("PATH").unwrap_or_default());
    command.env_clear().env("HOME", home).env("PATH", path).stdin(Stdio::null())
}

/// Builds a library to preload. Its source lies with the other unsafe code.
fn library(name: &str) -> PathBuf {
    let library = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{}-{name}.so", env!("CARGO_CRATE_NAME")));
    let source = format!("{}/src/kafka/rdkafka/ffi/tests/{name}.rs", env!("CARGO_MANIFEST_DIR"));
    let mut rustc = Command::new("rustc");
    Running::start(rustc.args(["--edition=2024", "--crate-type=cdylib", &source, "-o"]).arg(&library))
        .finish()
        .exits(0);
    library
}

impl Laglens {
    pub fn arg(mut self, word: impl AsRef<OsStr>) -> Self {
        self.0.arg(word);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    /// Widens the races between laglens's threads and librdkafka's. It works only on Linux.
    pub fn with_slow_locks(self) -> Self {
        static LIBRARY: OnceLock<PathBuf> = OnceLock::new();
        self.env("LD_PRELOAD", LIBRARY.get_or_init(|| library("slow_unlock")))
    }

    pub fn with_clock_shifted(self, seconds: i32) -> Self {
        static LIBRARY: OnceLock<PathBuf> = OnceLock::new();
        self.env("LD_PRELOAD", LIBRARY.get_or_init(|| library("shifted_clock"))).env("CLOCK_SHIFT", seconds.to_string())
    }

    pub fn spawn(mut self) -> Running {
        Running::start(&mut self.0)
    }

    pub fn run(self) -> Run {
        self.spawn().finish()
    }

    /// Samples a window in which `event` happens, with three samples before it and three after.
    pub fn during(self, event: impl FnOnce()) -> Run {
        let recording = tempfile::NamedTempFile::new().unwrap();
        let running = self.arg("--window=1h").arg("--interval=200ms").arg("--record").arg(recording.path()).spawn();
        await_samples(recording.path(), 3);
        event();
        await_samples(recording.path(), 3);
        running.signal("INT").finish()
    }

    /// The document of a run that must exit with `code`.
    #[track_caller]
    pub fn json(self, code: i32) -> Value {
        self.arg("--json").run().exits(code).json()
    }
}

/// Until a recording has grown by this many samples.
pub fn await_samples(recording: &Path, count: usize) {
    let samples = || std::fs::read(recording).unwrap_or_default().iter().filter(|byte| **byte == b'\n').count();
    let so_far = samples();
    eventually("samples", || samples() >= so_far + count);
}

/// Runs a command line as if it were pasted into that shell.
pub fn paste(shell: &str, line: &str) -> Laglens {
    let mut command = Command::new(shell);
    isolate(command.args(["-c", line]));
    Laglens(command)
}

pub fn send(signal: &str, process: u32) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{signal} {process}")]).status().unwrap().success());
}

/// Killed when dropped.
pub struct Running {
    child: Child,
    streams: Vec<(Text, JoinHandle<()>)>,
}

type Text = std::sync::Arc<std::sync::Mutex<Vec<u8>>>;

fn collect(mut stream: impl Read + Send + 'static) -> (Text, JoinHandle<()>) {
    let text = Text::default();
    let shared = text.clone();
    let thread = std::thread::spawn(move || {
        let mut buffer = [0; 8192];
        while let Ok(length @ 1..) = stream.read(&mut buffer) {
            shared.lock().unwrap().extend_from_slice(&buffer[..length]);
        }
    });
    (text, thread)
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let started = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child =
            started.unwrap_or_else(|cause| panic!("cannot run {:?}; is it installed? {cause}", command.get_program()));
        let streams = vec![collect(child.stdout.take().unwrap()), collect(child.stderr.take().unwrap())];
        Self { child, streams }
    }

    pub fn stdout(&self) -> String {
        String::from_utf8_lossy(&self.streams[0].0.lock().unwrap()).into_owned()
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.streams[1].0.lock().unwrap()).into_owned()
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    pub fn signal(self, signal: &str) -> Self {
        send(signal, self.child.id());
        self
    }

    pub fn finish(mut self) -> Run {
        let started = Instant::now();
        while self.is_running() {
            assert!(started.elapsed() < HANG, "it hangs:\n{}{}", self.stdout(), self.stderr());
            std::thread::sleep(Duration::from_millis(2));
        }
        let mut texts = std::mem::take(&mut self.streams).into_iter().map(|(text, thread)| {
            thread.join().unwrap();
            String::from_utf8(text.lock().unwrap().clone()).unwrap()
        });
        let (stdout, stderr) = (texts.next().unwrap(), texts.next().unwrap());
        Run { code: self.child.wait().unwrap().code(), stdout, stderr }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub struct Run {
    /// `None` after a crash.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl std::fmt::Display for Run {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "exit: {}\n--- stdout\n{}--- stderr\n{}", self.code.unwrap_or(-1), self.stdout, self.stderr)
    }
}

impl Run {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self}");
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stdout.contains(text) || self.stderr.contains(text), "no {text:?} in\n{self}");
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.stdout.contains(text) && !self.stderr.contains(text), "{text:?} in\n{self}");
        self
    }

    /// The last command that it suggests, other than the standing offer of `history`.
    #[track_caller]
    pub fn suggestion(&self) -> String {
        let mut lines = self.stdout.lines().chain(self.stderr.lines());
        let found = lines.rfind(|line| line.trim_start().starts_with("$ ") && !line.contains("$ laglens history "));
        found.unwrap_or_else(|| panic!("no command in\n{self}")).trim_start()[2..].to_owned()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        assert!(!self.stdout.is_empty(), "{self}");
        super::document(&self.stdout)
    }
}

/// The first group's rows.
pub fn rows(document: &Value) -> &[Value] {
    document["groups"][0]["partitions"].as_array().unwrap_or_else(|| panic!("no rows in {document:#}"))
}

/// One field of each of the first group's rows.
pub fn column(document: &Value, field: &str) -> Value {
    rows(document).iter().map(|row| row[field].clone()).collect()
}

pub fn group<'a>(document: &'a Value, name: &str) -> &'a Value {
    let mut groups = document["groups"].as_array().unwrap().iter();
    groups.find(|group| group["group"] == name).unwrap_or_else(|| panic!("no {name} in {document:#}"))
}

#[track_caller]
pub fn time(value: &Value) -> jiff::Timestamp {
    value.as_str().unwrap_or_else(|| panic!("{value} is no time")).parse().unwrap()
}

/// Asserts the fields that `expected` has, and passes over the others.
#[track_caller]
pub fn assert_has(actual: &Value, expected: Value) {
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(actual.get(field), Some(value), "{field} of {actual:#}");
    }
}

/// Waits for a state that is being staged.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(90), "never happened: {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}
