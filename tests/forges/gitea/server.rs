//! The real Gitea, started once for all tests, and a relay before it that can spoil replies.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use serde_json::Value;

use crate::server::{Request, Service};
use crate::support::{Outcome, is_skipped_without, wait_until};

/// `owner` is an administrator.
const USERS: [&str; 4] = ["owner", "wade", "colleague", "outsider"];

/// Stands for a token of `wade` whose scopes only let it read.
pub const READING: &str = "reading";

pub static GITEA: LazyLock<Option<Gitea>> =
    LazyLock::new(|| (!is_skipped_without(&["gitea"])).then(Gitea::start));

pub struct Gitea {
    pub address: SocketAddr,
    pub tokens: HashMap<&'static str, String>,
    /// Ends the server and removes its files when its input closes, as it does when the tests end.
    _keeper: Child,
}

impl Gitea {
    fn start() -> Self {
        let folder = tempfile::TempDir::with_prefix("wade-gitea-").unwrap().keep();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let user = Outcome::from(Command::new("id").arg("-un").output().unwrap()).out;
        let config = include_str!("../../../examples/gitea/app.ini")
            .replace("@PORT@", &address.port().to_string())
            .replace("@USER@", user.trim())
            .replace("@DIR@", folder.to_str().unwrap());
        std::fs::write(folder.join("app.ini"), config).unwrap();
        let run = |words: &str| {
            let output =
                shell(&folder, user.trim(), &format!("gitea --config app.ini {words}")).output();
            Outcome::from(output.unwrap()).exits(0).out
        };
        run("migrate");
        let add_user = |name: &'static str| {
            let admin = if name == USERS[0] { "--admin" } else { "" };
            let said = run(&format!(
                "admin user create --username {name} --email {name}@example.test {admin} --random-password \
                 --must-change-password=false --access-token --access-token-name test --access-token-scopes all"
            ));
            (name, token_in(&said))
        };
        let mut tokens = HashMap::from(USERS.map(add_user));
        let reading = run(
            "admin user generate-access-token --username wade --scopes read:repository,read:issue --raw",
        );
        tokens.insert(READING, token_in(&reading));
        let keep = r#"gitea --config app.ini web >web.log 2>&1 & read -r _; kill -KILL $!; wait; rm -rf "$HOME""#;
        let mut keeper = shell(&folder, user.trim(), keep);
        let keeper = keeper
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        wait_until("Gitea answers", || TcpStream::connect(address).is_ok());
        Self { address, tokens, _keeper: keeper }
    }

    /// The status, the `Link` header and the body.
    fn send(
        &self,
        method: &str,
        path: &str,
        authorization: &str,
        body: &Value,
    ) -> (u16, String, Value) {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let (mut stream, mut reply) = (TcpStream::connect(self.address).unwrap(), String::new());
        let head = format!(
            "{method} {path} HTTP/1.0\r\nhost: {}\r\nauthorization: {authorization}",
            self.address
        );
        let length = body.len();
        let request = format!(
            "{head}\r\ncontent-type: application/json\r\ncontent-length: {length}\r\n\r\n{body}"
        );
        stream.write_all(request.as_bytes()).unwrap();
        stream.read_to_string(&mut reply).unwrap();
        let (head, body) = reply.split_once("\r\n\r\n").unwrap();
        let link =
            head.lines().find(|line| line.starts_with("Link:")).map(|line| format!("{line}\r\n"));
        (
            head[9..12].parse().unwrap(),
            link.unwrap_or_default(),
            serde_json::from_str(body).unwrap_or_default(),
        )
    }

    /// A call of the API that must succeed.
    #[track_caller]
    pub fn call(&self, user: &str, method: &str, path: &str, body: &Value) -> Value {
        let token = format!("token {}", self.tokens[user]);
        let (status, _, reply) = self.send(method, &format!("/api/v1/{path}"), &token, body);
        assert!(status < 300, "{method} {path}: {status} {reply}");
        reply
    }
}

/// On a busy machine, Gitea prints warnings of slow queries around it.
fn token_in(output: &str) -> String {
    let is_token = |word: &&str| word.len() == 40 && word.bytes().all(|it| it.is_ascii_hexdigit());
    output.split_whitespace().find(is_token).expect(output).to_owned()
}

fn shell(folder: &Path, user: &str, script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script]).current_dir(folder).env_clear();
    command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", folder).env("USER", user);
    command.env("GITEA_WORK_DIR", folder).env("GITEA_I_AM_BEING_UNSAFE_RUNNING_AS_ROOT", "true");
    command
}

pub struct Relay {
    pub to: &'static Gitea,
    pub link: String,
}

impl Service for Relay {
    fn answer(&mut self, request: &Request) -> (u16, Value) {
        let path = &request.url[url::Position::BeforePath..];
        let (status, link, body) =
            self.to.send(&request.method, path, &request.authorization, &request.body);
        self.link = link;
        (status, body)
    }

    fn headers(&self) -> String {
        self.link.clone()
    }
}
