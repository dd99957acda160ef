//! A confined thread that waits in a system call: its arguments, memory and files, and the answer.

use std::ffi::OsStr;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io, mem};

use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};
use socket2::Socket;

use super::call::checked;

pub struct Caller {
    listener: Arc<OwnedFd>,
    call: libc::seccomp_notif,
}

impl Caller {
    /// Waits for a call. `None` once no process is left that could make one.
    pub fn next(listener: &Arc<OwnedFd>) -> Option<Self> {
        loop {
            let mut wait =
                libc::pollfd { fd: listener.as_raw_fd(), events: libc::POLLIN, revents: 0 };
            // SAFETY: the pointer is to one `pollfd`.
            if unsafe { libc::poll(&mut wait, 1, -1) } == -1 {
                continue;
            }
            if wait.revents & libc::POLLIN == 0 {
                return None;
            }
            // SAFETY: zero is a valid `seccomp_notif`, and the only one that the kernel accepts.
            let mut call: libc::seccomp_notif = unsafe { mem::zeroed() };
            // SAFETY: the request fills in that struct. It fails if the caller has gone.
            if unsafe { libc::ioctl(wait.fd, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) } == 0 {
                return Some(Self { listener: listener.clone(), call });
            }
        }
    }

    pub fn number(&self) -> libc::c_long {
        self.call.data.nr.into()
    }

    pub fn integer(&self, argument: usize) -> i32 {
        self.call.data.args[argument] as i32
    }

    /// Fills `buffer` from where an argument points, as far as that memory goes.
    pub fn read<'a>(&self, argument: usize, buffer: &'a mut [u8]) -> io::Result<&'a [u8]> {
        let iov_len = buffer.len();
        let own = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len };
        let theirs = libc::iovec { iov_base: self.call.data.args[argument] as *mut _, iov_len };
        // SAFETY: only `buffer` is written, and the kernel checks the other address.
        let read = unsafe { libc::process_vm_readv(self.call.pid as i32, &own, 1, &theirs, 1, 0) };
        Ok(&buffer[..checked(read as i64)? as usize])
    }

    /// The very socket that an argument names now, whatever the caller does to that number later.
    pub fn socket(&self, argument: usize) -> io::Result<Socket> {
        let open = |id| pidfd_open(Pid::from_raw(id)?, PidfdFlags::empty()).ok();
        let process = open(self.call.pid as i32).or_else(|| open(self.process_id()?));
        let process = process.ok_or(rustix::io::Errno::SRCH)?;
        // The caller may have ended, and its id passed to a stranger.
        // SAFETY: the request reads the id.
        checked(unsafe {
            libc::ioctl(
                self.listener.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_ID_VALID,
                &self.call.id,
            )
        })?;
        Ok(pidfd_getfd(process, self.integer(argument), PidfdGetfdFlags::empty())?.into())
    }

    /// The id of the process that the calling thread belongs to.
    fn process_id(&self) -> Option<i32> {
        let status = fs::read(format!("/proc/{}/status", self.call.pid)).ok()?;
        let status = String::from_utf8_lossy(&status);
        status.lines().find_map(|line| line.strip_prefix("Tgid:")?.trim().parse().ok())
    }

    /// How wade reaches what the caller means by `path`, which ends at its first zero byte. A
    /// relative one starts at the caller's descriptor `directory`.
    pub fn locate(&self, directory: i32, path: &[u8]) -> PathBuf {
        let path =
            Path::new(OsStr::from_bytes(path.split(|&byte| byte == 0).next().unwrap_or(path)));
        let process = PathBuf::from(format!("/proc/{}", self.call.pid));
        match path.strip_prefix("/proc/self") {
            Ok(rest) => process.join(rest),
            Err(_) if directory == libc::AT_FDCWD => process.join("cwd").join(path),
            Err(_) => process.join(format!("fd/{directory}")).join(path),
        }
    }

    /// Ends the call with the result of wade's own.
    pub fn answer(self, result: io::Result<()>) {
        let error = result.err().map_or(0, |error| error.raw_os_error().unwrap_or(libc::EACCES));
        self.send(-error, 0);
    }

    /// Ends the call with a copy of `socket` as its result.
    pub fn answer_with(self, socket: &Socket, flags: i32) {
        let addition = libc::seccomp_notif_addfd {
            id: self.call.id,
            flags: libc::SECCOMP_ADDFD_FLAG_SEND as u32,
            srcfd: socket.as_raw_fd() as u32,
            newfd: 0,
            newfd_flags: (flags & libc::O_CLOEXEC) as u32,
        };
        let request = libc::SECCOMP_IOCTL_NOTIF_ADDFD;
        // SAFETY: the request reads that struct.
        let added = unsafe { libc::ioctl(self.listener.as_raw_fd(), request, &addition) };
        if let Err(error) = checked(added) {
            self.answer(Err(error));
        }
    }

    /// Lets the kernel make the call. The caller can change its arguments first, so this enforces
    /// nothing.
    pub fn carry_on(self) {
        self.send(0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32);
    }

    fn send(&self, error: i32, flags: u32) {
        let mut answer = libc::seccomp_notif_resp { id: self.call.id, val: 0, error, flags };
        // SAFETY: the request reads that struct. It fails only if the caller has gone.
        unsafe {
            libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut answer)
        };
    }
}
