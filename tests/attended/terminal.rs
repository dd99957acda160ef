//! wade on a pseudo-terminal, with the test as the person at it.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::BorrowedFd;
use std::os::unix::process::CommandExt;
use std::process::Child;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};
use rustix::io::FdFlags;
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, LocalModes, Winsize};

use crate::support::World;

pub struct Terminal {
    child: Child,
    keyboard: File,
    /// What has been printed since the last thing that was waited for.
    screen: Arc<Mutex<Vec<u8>>>,
}

impl Terminal {
    pub fn start(world: &World, args: &str) -> Self {
        let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        rustix::io::fcntl_setfd(&master, FdFlags::CLOEXEC).unwrap();
        pty::grantpt(&master).unwrap();
        pty::unlockpt(&master).unwrap();
        let name = pty::ptsname(&master, Vec::new()).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let slave = File::from(rustix::fs::open(name, flags, Mode::empty()).unwrap());
        let size = Winsize { ws_row: 40, ws_col: 200, ws_xpixel: 0, ws_ypixel: 0 };
        termios::tcsetwinsize(&slave, size).unwrap();

        let mut command = world.command("wade");
        command.args(shlex::split(args).unwrap()).env("TERM", "xterm").env("CLICOLOR", "0");
        command.stdin(slave.try_clone().unwrap()).stdout(slave.try_clone().unwrap()).stderr(slave);
        // SAFETY: the closure only makes system calls, on the stdin that the child has by then.
        unsafe {
            command.pre_exec(|| {
                rustix::process::setsid()?;
                Ok(rustix::process::ioctl_tiocsctty(BorrowedFd::borrow_raw(0))?)
            });
        }
        let (keyboard, screen) = (File::from(master), Arc::<Mutex<Vec<u8>>>::default());
        let (mut output, printed) = (keyboard.try_clone().unwrap(), screen.clone());
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = output.read(&mut bytes) {
                printed.lock().unwrap().extend(&bytes[..count]);
            }
        });
        Self { child: command.spawn().unwrap(), keyboard, screen }
    }

    #[track_caller]
    fn until(&mut self, what: &str, mut condition: impl FnMut(&mut Self) -> bool) {
        let started = Instant::now();
        while !condition(self) {
            let screen = String::from_utf8_lossy(&self.screen.lock().unwrap()).into_owned();
            assert!(started.elapsed() < Duration::from_secs(15), "no {what:?} after\n{screen}");
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// Waits for `text`, and returns what came before it.
    #[track_caller]
    pub fn sees(&mut self, text: &str) -> String {
        let mut before = String::new();
        self.until(text, |terminal| {
            let mut screen = terminal.screen.lock().unwrap();
            let found = screen.windows(text.len()).position(|bytes| bytes == text.as_bytes());
            let Some(at) = found else { return false };
            before = String::from_utf8_lossy(&screen[..at]).into_owned();
            screen.drain(..at + text.len());
            true
        });
        before
    }

    /// Types `keys` and Enter at `question`. In a menu, typing narrows the choices.
    #[track_caller]
    pub fn answer(&mut self, question: &str, keys: &str) -> &mut Self {
        self.sees(&format!("? {question}"));
        self.until("wait for a key", |terminal| {
            !termios::tcgetattr(&terminal.keyboard)
                .unwrap()
                .local_modes
                .contains(LocalModes::ICANON)
        });
        self.press(&format!("{keys}\r"));
        self.sees(&format!("> {question}"));
        self
    }

    pub fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    #[track_caller]
    pub fn exits(&mut self, code: i32) {
        self.until("exit", |terminal| terminal.child.try_wait().unwrap().is_some());
        let screen = String::from_utf8_lossy(&self.screen.lock().unwrap()).into_owned();
        assert_eq!(self.child.wait().unwrap().code(), Some(code), "{screen}");
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
