//! A server that is not the API that it should be.

use serde_json::{Value, json};

use crate::server::{Request, Server, Service};
use crate::support::World;

/// Gives one answer to everything, and keeps the tokens that it was sent.
struct Fixed {
    answer: (u16, Value),
    headers: String,
    tokens: Vec<String>,
}

impl Service for Fixed {
    fn answer(&mut self, request: &Request) -> (u16, Value) {
        self.tokens.push(request.authorization.clone());
        self.answer.clone()
    }

    fn headers(&self) -> String {
        self.headers.clone()
    }
}

#[test]
fn a_token_follows_no_redirect_to_another_server_and_a_login_page_is_no_empty_list() {
    for (forge, prefix) in [("gitlab", "GITLAB"), ("gitea", "GITEA")] {
        let fixed = |answer, headers| Server::start(Fixed { answer, headers, tokens: Vec::new() });
        let other = fixed((200, json!("<html>Sign in</html>")), String::new());
        let own = fixed((302, Value::Null), format!("location: {}/login\r\n", other.url));
        let world =
            World::with(&format!("[provider]\nname = '{forge}'\n[forge]\nrepository = 'a/b'"));
        world.set_env(&format!("{prefix}_API_URL"), &own.url);
        world.set_env(&format!("{prefix}_TOKEN"), "dummy");
        world.wade("task list").exits(1).stderr_has("did not answer as Git");
        assert!(own.with(|it| it.tokens[0].ends_with(" dummy")));
        assert_eq!(other.with(|it| it.tokens.clone()), [""]);
    }
}
