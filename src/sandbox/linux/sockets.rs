//! Which Unix sockets a child may use: the sandbox's own, the listed ones, and a local database's.

use std::collections::BTreeSet;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};
use std::{fs, io};

use rustix::fs::{AtFlags, FileType, Mode, OFlags, StatxFlags};
use socket2::{Domain, SockAddr, Socket, Type};

use super::caller::Caller;
use crate::files;
use crate::patterns::matches_any;
use crate::sandbox::{Boundary, Refusal};

/// The sockets of PostgreSQL and MySQL, whose servers are as open on loopback.
const DATABASES: &[&str] = &[".s.PGSQL.*", "mysqld.sock", "mysql.sock"];

/// Where the C library looks up users that are not in `/etc/passwd`.
const USER_LOOKUPS: &[&str] = &["/run/systemd/userdb/*", "/var/lib/sss/pipes/nss"];

/// What libraries try in passing, and do without.
const ROUTINE: &[&str] =
    &["/run/systemd/*", "/run/nscd/*", "/run/dbus/*", "/dev/log", "/run/user/*/bus", "/run/avahi*"];

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Identity {
    /// The time of birth tells a file from a later one with the same inode.
    File {
        device: (u32, u32),
        inode: u64,
        born: (i64, u32),
    },
    Abstract(Vec<u8>),
}

/// The sockets that are open to every child of this wade.
fn open_to_all() -> MutexGuard<'static, BTreeSet<Identity>> {
    static OPEN: Mutex<BTreeSet<Identity>> = Mutex::new(BTreeSet::new());
    OPEN.lock().expect("inserting does not panic")
}

/// Notes a socket on which a child is about to listen.
pub fn note_own(socket: &Socket, caller: &Caller) -> Option<()> {
    if socket.is_listener().ok()? {
        return None;
    }
    let address = socket.local_addr().ok()?;
    let identity = match address.as_abstract_namespace() {
        Some(name) => Identity::Abstract(name.to_owned()),
        None => {
            let path = address.as_pathname()?.as_os_str().as_bytes();
            let file = SocketFile::open(&caller.locate(libc::AT_FDCWD, path)).ok()?;
            // The child may have put another's socket in its place. Nobody listens on its own yet.
            file.knock().err().filter(|error| error.kind() == io::ErrorKind::ConnectionRefused)?;
            file.identity
        }
    };
    open_to_all().insert(identity);
    Some(())
}

/// The refusal of an abstract socket, if it is refused.
pub fn refuses_name(name: &[u8], socket: &Socket, boundary: &Boundary) -> Option<Refusal> {
    let shown = PathBuf::from(format!("@{}", String::from_utf8_lossy(name).trim_end_matches('\0')));
    let is_open = is_datagram(socket)
        || boundary.network.sockets.contains(&shown)
        || open_to_all().contains(&Identity::Abstract(name.to_owned()));
    (!is_open).then_some(Refusal::Socket(shown))
}

pub fn is_routine(refusal: &Refusal) -> bool {
    matches!(refusal, Refusal::Socket(path) if matches_any(ROUTINE, &path.to_string_lossy()))
}

/// Nobody listens on such a socket, so wade cannot tell whose it is.
fn is_datagram(socket: &Socket) -> bool {
    socket.r#type().is_ok_and(|kind| kind == Type::DGRAM)
}

/// A socket's file, held open so that what is judged is what is connected to.
pub struct SocketFile {
    file: OwnedFd,
    identity: Identity,
}

impl SocketFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
        let wanted = StatxFlags::TYPE | StatxFlags::INO | StatxFlags::BTIME;
        let status = rustix::fs::statx(&file, "", AtFlags::EMPTY_PATH, wanted)?;
        if FileType::from_raw_mode(status.stx_mode.into()) != FileType::Socket {
            return Err(io::Error::from_raw_os_error(libc::ECONNREFUSED));
        }
        let identity = Identity::File {
            device: (status.stx_dev_major, status.stx_dev_minor),
            inode: status.stx_ino,
            born: (status.stx_btime.tv_sec, status.stx_btime.tv_nsec),
        };
        Ok(Self { file, identity })
    }

    fn link(&self) -> String {
        format!("/proc/self/fd/{}", self.file.as_raw_fd())
    }

    pub fn connect(&self, socket: &Socket) -> io::Result<()> {
        socket.connect(&SockAddr::unix(self.link())?)
    }

    /// A connection of wade's own.
    fn knock(&self) -> io::Result<Socket> {
        let socket = Socket::new(Domain::UNIX, Type::STREAM.nonblocking(), None)?;
        self.connect(&socket).map(|()| socket)
    }

    pub fn refusal(&self, socket: &Socket, boundary: &Boundary) -> Option<Refusal> {
        if open_to_all().contains(&self.identity) {
            return None;
        }
        let path = fs::read_link(self.link()).unwrap_or_default();
        let is_open = boundary.network.sockets.iter().any(|listed| path.starts_with(listed))
            || matches_any(USER_LOOKUPS, &path.to_string_lossy())
            || (is_datagram(socket) && boundary.grants(&path))
            || self.is_database(&path);
        (!is_open).then_some(Refusal::Socket(path))
    }

    /// A socket in a temp directory can be renamed, so this goes by the name that its server gave it.
    fn is_database(&self, path: &Path) -> bool {
        let fits = |path: &Path| matches_any(DATABASES, &files::name(path));
        let bound = || self.knock().and_then(|socket| socket.peer_addr());
        let is_database = fits(path) && bound().is_ok_and(|it| it.as_pathname().is_some_and(fits));
        if is_database {
            open_to_all().insert(self.identity.clone());
        }
        is_database
    }
}
