//! A terminal to run the binary on.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};

use pty_process::Size;
use pty_process::blocking::{Command, Pty};

use super::{Laglens, PATIENCE, eventually, send};

/// The binary on a pseudo-terminal, whose screen is kept by an emulator.
pub struct Terminal {
    pty: Arc<Pty>,
    child: std::process::Child,
    emulator: Arc<Mutex<vt100::Parser>>,
    reader: Option<std::thread::JoinHandle<()>>,
}

impl Terminal {
    pub fn run(laglens: Laglens, cols: u16, rows: u16) -> Self {
        let (pty, pts) = pty_process::blocking::open().unwrap();
        pty.resize(Size::new(rows, cols)).unwrap();
        let environment = laglens.0.get_envs().map(|(name, value)| (name, value.unwrap_or_default()));
        let command = Command::new(laglens.0.get_program()).args(laglens.0.get_args()).env_clear().envs(environment);
        let child = command.env("TERM", "xterm").spawn(pts).unwrap();
        let (pty, emulator) = (Arc::new(pty), Arc::new(Mutex::new(vt100::Parser::new(cells(rows), cells(cols), 0))));
        let (output, shared) = (pty.clone(), emulator.clone());
        let reader = std::thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(length @ 1..) = (&*output).read(&mut buffer) {
                shared.lock().unwrap().process(&buffer[..length]);
            }
        });
        Self { pty, child, emulator, reader: Some(reader) }
    }

    pub fn screen(&self) -> vt100::Screen {
        self.emulator.lock().unwrap().screen().clone()
    }

    #[track_caller]
    pub fn shows(&self, text: &str) {
        let started = std::time::Instant::now();
        while !self.screen().contents().contains(text) {
            assert!(started.elapsed() < PATIENCE, "no {text:?} on\n{}", self.screen().contents());
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
    }

    pub fn press(&self, keys: &str) {
        (&*self.pty).write_all(keys.as_bytes()).unwrap();
    }

    pub fn signal(&self, signal: &str) {
        send(signal, self.child.id());
    }

    pub fn resize(&self, cols: u16, rows: u16) {
        self.emulator.lock().unwrap().screen_mut().set_size(cells(rows), cells(cols));
        self.pty.resize(Size::new(rows, cols)).unwrap();
    }

    /// The screen that it leaves.
    #[track_caller]
    pub fn exits(mut self, code: i32) -> vt100::Screen {
        eventually("the exit", || self.child.try_wait().unwrap().is_some());
        self.reader.take().unwrap().join().unwrap();
        assert_eq!(self.child.wait().unwrap().code(), Some(code), "{}", self.screen().contents());
        self.screen()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn cells(count: u16) -> std::num::NonZeroU16 {
    count.try_into().unwrap()
}
