//! Makes a child's connections for it.
//!
//! Judging an address and then letting the call go on would not do: another thread can swap the
//! address meanwhile. So wade makes the call itself, with its own copies of address and socket.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender, TrySendError};
use std::{io, thread};

use socket2::{Domain, Socket, Type};

use super::call::checked;
use super::caller::Caller;
use super::{sockets, watch};
use crate::config::NetworkMode;
use crate::sandbox::network::loopback::{PROXY_ADDRESS, is_local};
use crate::sandbox::reads::Reads;
use crate::sandbox::refusal::Refusals;
use crate::sandbox::{Boundary, Refusal};

pub struct Supervisor {
    pub boundary: Boundary,
    pub proxy: Option<u16>,
    pub refusals: Refusals,
    pub reads: Reads,
}

impl Supervisor {
    /// Answers the calls that come to `listener`, until the child and all its descendants are gone.
    pub fn serve(self, listener: OwnedFd) {
        // `SECCOMP_IOCTL_NOTIF_SET_FLAGS` with `SYNC_WAKE_UP`: since Linux 6.6, caller and
        // supervisor then take turns on one processor.
        // SAFETY: the request takes no pointer.
        unsafe { libc::ioctl(listener.as_raw_fd(), 0x4008_2104, 1usize) };
        let (supervisor, listener) = (Arc::new(self), Arc::new(listener));
        let mut spare = SpareThread::new();
        while let Some(caller) = Caller::next(&listener) {
            match caller.number() {
                libc::SYS_connect => supervisor.start_connecting(caller, &mut spare),
                libc::SYS_listen => {
                    let result = supervisor.listen(&caller);
                    caller.answer(result);
                }
                libc::SYS_socket => supervisor.make_datagram_socket(caller),
                _ => {
                    if let Some(it) =
                        watch::refusal(&caller, &supervisor.boundary, &supervisor.reads)
                    {
                        supervisor.refusals.add(it);
                    }
                    caller.carry_on();
                }
            }
        }
    }

    fn start_connecting(self: &Arc<Self>, caller: Caller, spare: &mut SpareThread) {
        let socket = match caller.socket(0) {
            Ok(socket) => socket,
            Err(error) => return caller.answer(Err(error)),
        };
        let may_block = !socket.nonblocking().unwrap_or(false);
        let supervisor = self.clone();
        let connect = move || {
            let result = supervisor.connect(&caller, &socket);
            // Or the caller's own `close` would not end the connection.
            drop(socket);
            caller.answer(result);
        };
        if may_block { spare.run(Box::new(connect)) } else { connect() }
    }

    fn connect(&self, caller: &Caller, socket: &Socket) -> io::Result<()> {
        let mut buffer = [0; size_of::<libc::sockaddr_storage>()];
        let buffer = buffer.get_mut(..caller.integer(2) as usize).ok_or_else(invalid)?;
        let address = caller.read(1, buffer)?;
        let (family, rest) = address.split_first_chunk().ok_or_else(invalid)?;
        let family = i32::from(u16::from_ne_bytes(*family));
        if family != libc::AF_UNSPEC
            && (family == libc::AF_UNIX) != (socket.domain()? == Domain::UNIX)
        {
            return Err(io::Error::from_raw_os_error(libc::EAFNOSUPPORT));
        }
        match family {
            libc::AF_UNIX if rest.starts_with(&[0]) => {
                self.judge(sockets::refuses_name(&rest[1..], socket, &self.boundary))?;
            }
            libc::AF_UNIX => {
                let file = sockets::SocketFile::open(&caller.locate(libc::AT_FDCWD, rest))?;
                self.judge(file.refusal(socket, &self.boundary))?;
                return file.connect(socket);
            }
            libc::AF_INET | libc::AF_INET6 => {
                self.admit(internet_address(family, rest).ok_or_else(invalid)?, socket)?;
            }
            // The first only ends an association.
            libc::AF_UNSPEC | libc::AF_NETLINK => {}
            _ => return Err(io::Error::from_raw_os_error(libc::EAFNOSUPPORT)),
        }
        let (pointer, length) = (address.as_ptr().cast(), address.len() as libc::socklen_t);
        // SAFETY: the kernel copies that many bytes, and needs them no more aligned than they are.
        checked(unsafe { libc::connect(socket.as_raw_fd(), pointer, length) }).map(drop)
    }

    fn admit(&self, address: SocketAddr, socket: &Socket) -> io::Result<()> {
        let (network, ip) = (&self.boundary.network, address.ip().to_canonical());
        let is_own_proxy = ip == PROXY_ADDRESS && Some(address.port()) == self.proxy;
        if is_own_proxy || network.admits(address) {
            let is_held = network.mode == NetworkMode::Listed && is_local(ip);
            return if is_held { hold_to_loopback(socket) } else { Ok(()) };
        }
        let is_lookup = address.port() == 53 || socket.r#type()? == Type::DGRAM;
        self.judge(Some(if is_lookup { Refusal::Datagrams } else { Refusal::Address(address) }))
    }

    fn judge(&self, refusal: Option<Refusal>) -> io::Result<()> {
        let Some(refusal) = refusal else { return Ok(()) };
        if !sockets::is_routine(&refusal) {
            self.refusals.add(refusal);
        }
        Err(io::Error::from_raw_os_error(libc::EACCES))
    }

    fn listen(&self, caller: &Caller) -> io::Result<()> {
        let socket = caller.socket(0)?;
        if socket.domain()? == Domain::UNIX {
            sockets::note_own(&socket, caller);
        } else if self.boundary.network.mode == NetworkMode::Listed {
            hold_to_loopback(&socket)?;
        }
        socket.listen(caller.integer(1))
    }

    fn make_datagram_socket(&self, caller: Caller) {
        if !self.boundary.network.udp {
            return caller.answer(self.judge(Some(Refusal::Datagrams)));
        }
        let flags = caller.integer(1);
        let socket = Socket::new(caller.integer(0).into(), Type::DGRAM, None).and_then(|socket| {
            socket.set_nonblocking(flags & libc::SOCK_NONBLOCK != 0)?;
            hold_to_loopback(&socket).map(|()| socket)
        });
        match socket {
            Ok(socket) => caller.answer_with(&socket, flags),
            Err(error) => caller.answer(Err(error)),
        }
    }
}

type Job = Box<dyn FnOnce() + Send>;

/// A thread for calls that may block. It is kept, since starting one costs more than connecting.
struct SpareThread(SyncSender<Job>);

impl SpareThread {
    fn new() -> Self {
        Self(mpsc::sync_channel(0).0)
    }

    /// If the thread is busy, a new one takes its place, so that no job waits for another.
    fn run(&mut self, job: Job) {
        if let Err(TrySendError::Full(job) | TrySendError::Disconnected(job)) = self.0.try_send(job)
        {
            let (sender, later) = mpsc::sync_channel(0);
            self.0 = sender;
            thread::spawn(move || [job].into_iter().chain(later).for_each(|job| job()));
        }
    }
}

fn invalid() -> io::Error {
    io::Error::from_raw_os_error(libc::EINVAL)
}

/// Ties a socket to the loopback device, so that it talks to nobody else whatever its address.
fn hold_to_loopback(socket: &Socket) -> io::Result<()> {
    match socket.device()? {
        Some(device) if device == b"lo" => Ok(()),
        _ => socket.bind_device(Some(b"lo")),
    }
}

/// Reads what follows the family in a `sockaddr_in` or a `sockaddr_in6`.
fn internet_address(family: i32, bytes: &[u8]) -> Option<SocketAddr> {
    let (port, rest) = bytes.split_first_chunk()?;
    let ip: IpAddr = match family {
        libc::AF_INET => Ipv4Addr::from(*rest.first_chunk::<4>()?).into(),
        _ => Ipv6Addr::from(*rest.get(4..)?.first_chunk::<16>()?).into(),
    };
    Some((ip, u16::from_be_bytes(*port)).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_that_blocks_holds_up_no_other() {
        let (release, released) = mpsc::channel();
        let (finish, finished) = mpsc::channel();
        let mut spare = SpareThread::new();
        spare.run(Box::new(move || finish.send(released.recv()).unwrap()));
        spare.run(Box::new(move || release.send(()).unwrap()));
        assert_eq!(finished.recv_timeout(std::time::Duration::from_secs(30)), Ok(Ok(())));
    }
}
