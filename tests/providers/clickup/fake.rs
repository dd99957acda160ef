//! One list in ClickUp, with statuses of its own and custom ids.

use serde_json::{Value, json};

use crate::github::fake::text;
use crate::server::{Request, Server, Service};
use crate::support::World;

const STATUSES: [(&str, &str); 7] = [
    ("backlog", "open"),
    ("inactive", "custom"),
    ("not in progress", "custom"),
    ("doing", "custom"),
    ("done?", "custom"),
    ("cancelled", "done"),
    ("shipped", "closed"),
];

#[derive(Default)]
pub struct Clickup {
    /// Task `DEV-1`, whose own id is `abc1`, comes first.
    pub tasks: Vec<Value>,
}

fn status(name: &str) -> Value {
    let (name, kind) = STATUSES.into_iter().find(|(known, _)| *known == name).unwrap();
    json!({"status": name, "type": kind})
}

impl Clickup {
    /// Serves an empty list, and makes it the world's provider.
    pub fn serve(world: &World) -> Server<Self> {
        let server = Server::start(Self::default());
        world.configure(
            "true",
            "[provider]\nname = 'clickup'\nsettings = { list_id = '7', team_id = '9' }",
        );
        world.set_env("CLICKUP_API_URL", &server.url);
        world.set_env("CLICKUP_API_TOKEN", "pk_secret");
        server
    }

    pub fn add(&mut self, name: &str, description: &str, tags: &[&str]) -> &mut Value {
        let number = self.tasks.len() + 1;
        self.tasks.push(json!({
            "id": format!("abc{number}"), "custom_id": format!("DEV-{number}"), "name": name,
            "markdown_description": description, "status": status("backlog"), "list": {"id": "7"},
            "tags": Vec::from_iter(tags.iter().map(|tag| json!({"name": tag}))), "comments": [],
            "date_created": number.to_string(),
        }));
        self.tasks.last_mut().unwrap()
    }
}

pub fn comment_on(task: &mut Value, words: &str) {
    let comments = task["comments"].as_array_mut().unwrap();
    comments.insert(0, json!({"id": comments.len().to_string(), "comment_text": words}));
}

fn on_task(task: &mut Value, method: &str, path: &[&str], body: &Value) -> Value {
    match (method, path) {
        ("GET", [] | ["comment"]) => {}
        ("PUT", []) => {
            for (field, value) in body.as_object().unwrap() {
                match field.as_str() {
                    "markdown_content" => task["markdown_description"] = value.clone(),
                    "status" => task[field] = status(text(value)),
                    _ => task[field] = value.clone(),
                }
            }
        }
        ("POST", ["comment"]) => comment_on(task, text(&body["comment_text"])),
        (_, ["tag", name]) => {
            let tags = task["tags"].as_array_mut().unwrap();
            tags.retain(|tag| tag["name"] != *name);
            tags.extend((method == "POST").then(|| json!({"name": name})));
        }
        _ => panic!("the fake has no {method} {path:?}"),
    }
    task.clone()
}

impl Service for Clickup {
    fn answer(&mut self, Request { method, url, authorization, body }: &Request) -> (u16, Value) {
        if authorization != "pk_secret" {
            return (401, json!({"err": "Token invalid", "ECODE": "OAUTH_025"}));
        }
        let option = |name: &str| {
            url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
        };
        let is = |name, value: &str| option(name).is_some_and(|given| given == value);
        let path: Vec<_> = url.path_segments().unwrap().collect();
        let found = match (method.as_str(), &path[..]) {
            ("GET", ["list", "7"]) => {
                Some(json!({"name": "Sprint", "statuses": STATUSES.map(|(name, _)| status(name))}))
            }
            ("GET", ["list", "7", "task"]) => {
                let listed = self.tasks.iter().rev().filter(|task| {
                    let has =
                        |tag| task["tags"].as_array().unwrap().contains(&json!({"name": tag}));
                    option("tags[]").is_none_or(has)
                        && (is("include_closed", "true") || task["status"]["type"] != "closed")
                });
                let mut rest = listed.skip(100 * option("page").unwrap().parse::<usize>().unwrap());
                let tasks: Vec<_> = rest.by_ref().take(100).collect();
                Some(json!({"tasks": tasks, "last_page": rest.next().is_none()}))
            }
            ("POST", ["list", "7", "task"]) => {
                let tags: Vec<_> = body["tags"].as_array().unwrap().iter().map(text).collect();
                Some(self.add(text(&body["name"]), text(&body["markdown_content"]), &tags).clone())
            }
            (_, ["task", id, rest @ ..]) => {
                let key = if is("custom_task_ids", "true") && is("team_id", "9") {
                    "custom_id"
                } else {
                    "id"
                };
                let task = self.tasks.iter_mut().find(|task| task[key] == *id);
                task.map(|task| on_task(task, method, rest, body))
            }
            _ => None,
        };
        found.map_or((401, json!({"err": "Team not authorized", "ECODE": "OAUTH_027"})), |found| {
            (200, found)
        })
    }
}
