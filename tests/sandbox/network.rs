//! What confined programs reach. Every server is the test's own.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, UdpSocket};
use std::os::unix::net::UnixListener;
use std::sync::{Arc, Mutex};

use super::allow;
use super::namespace::{OUTSIDE, isolated};
use crate::support::World;

/// Says yes to every request, on all addresses, and keeps the first line of each.
struct Listener {
    port: u16,
    seen: Arc<Mutex<Vec<String>>>,
}

impl Listener {
    fn start() -> Self {
        let listener = TcpListener::bind("0.0.0.0:0").unwrap();
        let own = Self { port: listener.local_addr().unwrap().port(), seen: Arc::default() };
        let seen = own.seen.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                seen.lock().unwrap().extend(head.first().map(|it| it.replace(" HTTP/1.1", "")));
                stream.write_all(b"HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n").ok();
            }
        });
        own
    }

    fn outside(&self) -> String {
        format!("http://{OUTSIDE}:{}", self.port)
    }

    fn seen(&self) -> Vec<String> {
        std::mem::take(&mut self.seen.lock().unwrap())
    }
}

fn world() -> World {
    let world = World::new();
    ["curl", "perl"].into_iter().for_each(|program| world.admit(program));
    world
}

/// A world whose user has a proxy, so that any name leads to the listener.
fn behind_proxy() -> (World, Listener) {
    let (world, proxy) = (world(), Listener::start());
    for name in ["http_proxy", "https_proxy"] {
        world.set_env(name, &format!("http://127.0.0.1:{}", proxy.port));
    }
    (world, proxy)
}

#[test]
fn only_loopback_is_open_and_the_summary_says_what_was_refused() {
    isolated(|| {
        let (world, server) = (world(), Listener::start());
        let (url, port) = (server.outside(), server.port);
        let script =
            format!("curl {url}/a; curl --noproxy '*' {url}/b; curl localhost:{port}/c; work");
        world.script("implement", &[&script]);
        let refusal = format!("In 42, the agent tried to reach `{OUTSIDE}`");
        world.wade("run implement 42").exits(0).stdout_has(&refusal).stdout_has("sandbox.hosts");
        assert_eq!(server.seen(), ["GET /c"]);
        let refusals = &world.implement("43").exits(0).json()["tasks"][0]["refusals"];
        assert_eq!(refusals.as_array().unwrap().len(), 2, "{refusals}");
    });
}

#[test]
fn a_refused_host_costs_no_round_and_can_be_listed() {
    isolated(|| {
        let (world, server) = (world(), Listener::start());
        let url = server.outside();
        world.configure(&format!("curl -fs {url}/a && curl -fs --noproxy '*' {url}/b"), "");
        let reason = world.implement("42").exits(1).task("42", "reason");
        assert!(reason.contains(OUTSIDE) && reason.contains("sandbox.hosts"), "{reason}");
        allow(&world, &format!("hosts = ['{OUTSIDE}']"));
        world.implement("42").exits(0);
        assert_eq!(world.calls(), "42.implement 42.review");
        assert_eq!(server.seen(), ["GET /a", "GET /b"]);
    });
}

#[test]
fn listed_names_go_through_the_user_s_proxy_which_is_itself_closed() {
    isolated(|| {
        let (world, proxy) = behind_proxy();
        allow(&world, "hosts = ['*.yes.test']");
        let script = format!(
            "curl http://a.yes.test/; curl https://b.yes.test/; curl http://no.test/
             curl -x 127.0.0.1:{} http://past.test/; work",
            proxy.port
        );
        world.script("implement", &[&script]);
        world.implement("42").exits(0);
        assert_eq!(proxy.seen(), ["GET http://a.yes.test/", "CONNECT b.yes.test:443"]);
    });
}

#[test]
fn registries_come_from_the_user_and_the_main_branch_and_are_never_a_forge() {
    isolated(|| {
        let (world, proxy) = behind_proxy();
        world.write("../home/.npmrc", "registry=http://user.test/\n");
        let sources =
            ["lock.test", "github.com"].map(|it| format!("source = \"git+http://{it}/\"\n"));
        world.write("Cargo.lock", sources.concat());
        world.write("setup.sh", "#!/bin/sh\ncurl -f http://setup.test/first\n");
        world.configure("true", "[hooks]\npost_worktree_create = 'setup.sh'");
        world.publish();
        let script = "echo registry=http://branch.test/ > .npmrc; git add .npmrc; work
            for host in user.test lock.test setup.test github.com branch.test; do curl http://$host/; done";
        world.script("implement", &[script]);
        world.implement("42").exits(0);
        let mut seen = proxy.seen();
        seen.retain(|request| !request.ends_with("/first"));
        assert_eq!(seen, ["user", "lock", "setup"].map(|name| format!("GET http://{name}.test/")));
    });
}

#[test]
fn a_suite_talks_to_its_own_servers_and_nobody_else_does() {
    isolated(|| {
        let world = world();
        let script = r#"use IO::Socket; use File::Temp 'tempdir';
            for my $name (tempdir(CLEANUP => 1) . '/socket', "\0own") {
                my $server = IO::Socket::UNIX->new(Local => $name, Listen => 1) or die;
                IO::Socket::UNIX->new(Peer => $name) or die "$name: $!";
            }
            my $server = IO::Socket::INET->new(Listen => 1) or die;
            IO::Socket::INET->new('127.0.0.1:' . $server->sockport) or die "loopback: $!";
            my $SO_BINDTODEVICE = 25;
            getsockopt($server, SOL_SOCKET, $SO_BINDTODEVICE) eq "lo\0" or die 'open to others';"#;
        world.write("../suite.pl", script);
        world.configure(&format!("perl {}/suite.pl", world.root.display()), "");
        world.wade("run check --sandbox").exits(0);
    });
}

#[test]
fn the_user_s_sockets_are_closed_under_any_name_unless_listed() {
    isolated(|| {
        let world = world();
        let path = world.ctl.join("agent.sock");
        let _server = UnixListener::bind(&path).unwrap();
        let connect = "perl -MIO::Socket -e 'IO::Socket::UNIX->new(Peer => shift) or exit 1'";
        world.sh("ln -s agent.sock $CTL/soft; ln $CTL/agent.sock $CTL/hard");
        let any = ["hard", "soft", "agent.sock"].map(|name| format!("{connect} $CTL/{name}"));
        world.configure(&any.join(" || "), "");
        world
            .wade("run check --sandbox")
            .exits(1)
            .stderr_has("agent.sock")
            .stderr_has("sandbox.sockets");
        allow(&world, &format!("sockets = ['{}']", path.display()));
        world.wade("run check --sandbox").exits(0);
    });
}

#[test]
fn datagrams_need_their_key() {
    isolated(|| {
        let (world, server) = (world(), UdpSocket::bind("127.0.0.1:0").unwrap());
        let send = format!(
            "perl -MIO::Socket -e '(IO::Socket::INET->new(Proto => 17, Type => SOCK_DGRAM, PeerAddr => shift) \
             or die qq(SOCK_DGRAM: $!))->send(1)' {}",
            server.local_addr().unwrap()
        );
        world.configure(&send, "");
        world.wade("run check --sandbox").exits(1).stderr_has("sandbox.udp");
        allow(&world, "udp = true");
        world.wade("run check --sandbox").exits(0);
        server.set_nonblocking(true).unwrap();
        assert_eq!(server.recv(&mut [0; 8]).unwrap(), 1);
    });
}

#[test]
fn an_open_network_needs_no_list_and_a_bad_entry_is_refused() {
    isolated(|| {
        let (world, server) = (world(), Listener::start());
        world.configure(&format!("curl -f {}/a", server.outside()), "");
        allow(&world, "network = 'open'");
        world.wade("run check --sandbox").exits(0);
        assert_eq!(server.seen(), ["GET /a"]);
        allow(&world, "hosts = ['https://a.test/']");
        world.wade("run check --sandbox").exits(2).stderr_has("is not a host");
    });
}

#[test]
fn what_cannot_be_enforced_is_said_by_doctor_and_at_the_start_of_a_run() {
    isolated(|| {
        // Only one program can supervise a process, so a wade inside another cannot.
        let world = world();
        let inner = "env -u WADE_CONFINED WADE_SIGNING_KEY=ed25519-secret:$(printf %064d 7) wade";
        let script =
            format!("{inner} doctor > $CTL/doctor; {inner} run check --sandbox 2> $CTL/run; work");
        world.script("implement", &[&script]);
        world.implement("42").exits(0);
        for said in ["../ctl/doctor", "../ctl/run"].map(|path| world.read(path)) {
            assert!(said.contains("can still reach any host"), "{said}");
        }
    });
}
