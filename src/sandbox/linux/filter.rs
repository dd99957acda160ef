//! The seccomp filter: which calls go to wade, and which fail at once.

use std::io;
use std::mem::offset_of;
use std::os::fd::{FromRawFd, OwnedFd};

use libc::{
    BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_RET, BPF_W,
    seccomp_data, sock_filter,
};

use super::call::checked;
use super::watch;

/// The machine's `AUDIT_ARCH`. Another's calls have other numbers, and so all fail.
const ARCHITECTURE: Option<u32> = if cfg!(target_arch = "x86_64") {
    Some(0xC000_003E)
} else if cfg!(target_arch = "aarch64") {
    Some(0xC000_00B7)
} else {
    None
};

/// From here on, numbers are those of x32.
const FOREIGN_CALLS: u32 = 0x4000_0000;

/// The bits of a socket's type that are no flags.
const TYPE_MASK: i32 = 0xf;

#[derive(Clone, Copy, Default)]
pub struct Scope {
    pub lists_hosts: bool,
    pub watches_files: bool,
}

/// Instructions that end in a verdict, unless said otherwise.
type Code = Vec<sock_filter>;

/// Puts the calling thread under the filter, and returns the end that hears its calls.
pub fn install(scope: Scope) -> io::Result<OwnedFd> {
    let mut code = program(ARCHITECTURE.ok_or(io::ErrorKind::Unsupported)?, scope);
    let program = libc::sock_fprog { len: code.len() as u16, filter: code.as_mut_ptr() };
    // Without the second flag, a signal would restart a call that wade has already made.
    let flags =
        libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    // SAFETY: `program` points at `code`, which outlives the call. The result is a new descriptor.
    unsafe {
        let mode = libc::SECCOMP_SET_MODE_FILTER;
        let listener = checked(libc::syscall(libc::SYS_seccomp, mode, flags, &raw const program))?;
        Ok(OwnedFd::from_raw_fd(listener as i32))
    }
}

fn program(architecture: u32, scope: Scope) -> Code {
    let mut calls = vec![
        (libc::SYS_connect, ask_wade()),
        (libc::SYS_listen, ask_wade()),
        (libc::SYS_socket, socket(scope)),
        // Its operations, connecting among them, pass no filter.
        (libc::SYS_io_uring_setup, fail(libc::ENOSYS)),
        // wade could not act for a process that is not dumpable, so this only seems to work.
        (libc::SYS_prctl, on_argument(0, BPF_JEQ, libc::PR_SET_DUMPABLE as u32, fail(0))),
        // It would type into the shell that started wade.
        (libc::SYS_ioctl, on_argument(1, BPF_JEQ, libc::TIOCSTI as u32, fail(libc::EPERM))),
    ];
    if scope.lists_hosts {
        // With this flag, sending connects.
        let flag = libc::MSG_FASTOPEN as u32;
        for (call, flags) in
            [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)]
        {
            calls.push((call, on_argument(flags, BPF_JSET, flag, fail(libc::EOPNOTSUPP))));
        }
    }
    if scope.watches_files {
        calls.extend(watch::CALLS.iter().map(|call| (call.number, ask_wade())));
    }
    let native = [
        load(offset_of!(seccomp_data, nr)),
        when(BPF_JGE, FOREIGN_CALLS, fail(libc::ENOSYS)),
        calls.into_iter().flat_map(|(call, then)| when(BPF_JEQ, call as u32, then)).collect(),
        allow(),
    ];
    let start = load(offset_of!(seccomp_data, arch));
    [start, when(BPF_JEQ, architecture, native.concat()), fail(libc::ENOSYS)].concat()
}

fn socket(scope: Scope) -> Code {
    let is = |value: i32, then: Code| when(BPF_JEQ, value as u32, then);
    // Programs that try MPTCP first take this error as the cue for TCP.
    let by_protocol = |protocol: i32, then: Code| {
        let unsupported = fail(libc::EPROTONOSUPPORT);
        [argument(2), is(0, then.clone()), is(protocol, then), unsupported].concat()
    };
    let listed = [
        argument(1),
        statement(BPF_ALU | BPF_AND | BPF_K, TYPE_MASK as u32),
        is(libc::SOCK_STREAM, by_protocol(libc::IPPROTO_TCP, allow())),
        is(libc::SOCK_DGRAM, by_protocol(libc::IPPROTO_UDP, ask_wade())),
        fail(libc::EACCES),
    ];
    let internet = if scope.lists_hosts { listed.concat() } else { allow() };
    [
        argument(0),
        is(libc::AF_UNIX, allow()),
        is(libc::AF_NETLINK, allow()),
        is(libc::AF_INET, internet.clone()),
        is(libc::AF_INET6, internet),
        fail(libc::EAFNOSUPPORT),
    ]
    .concat()
}

/// `then` if an argument passes the test, and otherwise the call goes ahead.
fn on_argument(index: usize, test: u32, value: u32, then: Code) -> Code {
    [argument(index), when(test, value, then), allow()].concat()
}

/// `then` if what was loaded last passes the test, and otherwise whatever follows.
fn when(test: u32, value: u32, then: Code) -> Code {
    let jf = then.len().try_into().expect("a branch is short enough to jump over");
    [vec![sock_filter { code: (BPF_JMP | test | BPF_K) as u16, jt: 0, jf, k: value }], then]
        .concat()
}

/// Loads the lower half of an argument, which is all that the kernel reads of these.
fn argument(index: usize) -> Code {
    load(offset_of!(seccomp_data, args) + 8 * index)
}

fn load(offset: usize) -> Code {
    statement(BPF_LD | BPF_W | BPF_ABS, offset as u32)
}

fn allow() -> Code {
    statement(BPF_RET | BPF_K, libc::SECCOMP_RET_ALLOW)
}

fn ask_wade() -> Code {
    statement(BPF_RET | BPF_K, libc::SECCOMP_RET_USER_NOTIF)
}

fn fail(error: i32) -> Code {
    statement(BPF_RET | BPF_K, libc::SECCOMP_RET_ERRNO | error as u32)
}

fn statement(code: u32, k: u32) -> Code {
    vec![sock_filter { code: code as u16, jt: 0, jf: 0, k }]
}
