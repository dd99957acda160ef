//! A Linear workspace with the teams `ENG` and `OPS`. It goes by each operation's name, and answers
//! with whole objects, whatever was selected.

use serde_json::{Value, json};

use crate::github::fake::text;
use crate::server::{Request, Service};

pub const KEY: &str = "lin_api_secret";
/// Each team's, in no useful order. A state's id is its team and its name.
const STATES: [(&str, &str, u8); 6] = [
    ("In Review", "started", 3),
    ("Backlog", "backlog", 0),
    ("Doing", "started", 2),
    ("Duplicate", "canceled", 4),
    ("Dropped", "canceled", 5),
    ("Shipped", "completed", 6),
];

#[derive(Default)]
pub struct Linear {
    /// Their lists are plain arrays.
    pub issues: Vec<Value>,
    pub labels: Vec<Value>,
    pub ignores_filters: bool,
    /// How many more requests are over the rate limit.
    pub limited: usize,
}

pub fn list(value: &mut Value) -> &mut Vec<Value> {
    value.as_array_mut().unwrap()
}

pub fn state(name: &str) -> Value {
    let (name, kind, _) = STATES.into_iter().find(|state| state.0 == name).unwrap();
    json!({"name": name, "type": kind})
}

fn now() -> Value {
    json!(jiff::Timestamp::now())
}

pub fn user(name: &str) -> Value {
    json!({"displayName": name, "isMe": name == "wade", "guest": name == "outsider", "app": false})
}

/// Linear keeps rich text, which has no comments.
fn stored(markdown: &Value) -> Value {
    let lines = text(markdown).split('\n').filter(|line| !line.starts_with("<!--"));
    json!(Vec::from_iter(lines).join("\n"))
}

pub fn comment_on(issue: &mut Value, id: &str, author: &str, body: &str) {
    let (body, user) = (stored(&json!(body)), user(author));
    let comment = json!({"id": id, "body": body, "url": "", "createdAt": now(), "updatedAt": now(), "user": user});
    list(&mut issue["comments"]).insert(0, comment);
}

fn page(all: &[Value], after: &Value, size: usize) -> Value {
    let start: usize = text(after).parse().unwrap_or(0);
    let info =
        json!({"hasNextPage": all.len() > start + size, "endCursor": (start + size).to_string()});
    json!({"nodes": Vec::from_iter(all.iter().skip(start).take(size)), "pageInfo": info})
}

fn shown(issue: &Value, after: &Value) -> Value {
    let mut issue = issue.clone();
    for name in ["labels", "children", "inverseRelations", "comments", "history"] {
        issue[name] = page(issue[name].as_array().unwrap(), after, 20);
    }
    issue
}

fn passes(value: &Value, filter: &Value) -> bool {
    filter.as_object().unwrap().iter().all(|(name, wanted)| match name.as_str() {
        "or" => wanted.as_array().unwrap().iter().any(|filter| passes(value, filter)),
        "and" => wanted.as_array().unwrap().iter().all(|filter| passes(value, filter)),
        "some" => value.as_array().unwrap().iter().any(|value| passes(value, wanted)),
        "eq" => value == wanted,
        "eqIgnoreCase" => text(value).eq_ignore_ascii_case(text(wanted)),
        "in" | "nin" => wanted.as_array().unwrap().contains(value) == (name == "in"),
        field => passes(&value[field], wanted),
    })
}

type Answer = Result<Value, &'static str>;

impl Linear {
    pub fn add(&mut self, team: &str, title: &str, body: &str) -> &mut Value {
        let number = self.issues.len() + 1;
        let key = format!("{team}-{number}");
        let label = json!({"id": "plan", "name": "feature-plan", "isGroup": false, "team": null});
        if !self.labels.contains(&label) {
            self.labels.push(label.clone());
        }
        self.issues.push(json!({
            "id": format!("uuid-{number}"), "identifier": key, "number": number, "previousIdentifiers": [],
            "title": title, "description": body, "url": format!("https://linear.test/acme/issue/{key}/slug"),
            "createdAt": now(), "team": {"key": team}, "state": state("Backlog"), "labels": [label],
            "children": [], "inverseRelations": [], "comments": [], "history": [],
        }));
        self.issues.last_mut().unwrap()
    }

    pub fn issue(&mut self, id: &str) -> Result<&mut Value, &'static str> {
        let is_it = |it: &&mut Value| {
            it["id"] == id || it["identifier"] == id || it["previousIdentifiers"][0] == id
        };
        self.issues.iter_mut().find(is_it).ok_or("Entity not found: Issue")
    }

    fn labels_of(&self, team: &Value, ids: &Value) -> Result<Vec<Value>, &'static str> {
        let label = |id: &Value| {
            let fits = |it: &&Value| {
                it["id"] == *id && (it["team"].is_null() || it["team"]["id"] == *team)
            };
            self.labels.iter().find(fits).cloned().ok_or("LabelIds for incorrect team")
        };
        ids.as_array().into_iter().flatten().map(label).collect()
    }

    fn update(&mut self, id: &str, input: &Value) -> Answer {
        let team = self.issue(id)?["team"]["key"].clone();
        let added = self.labels_of(&team, &input["addedLabelIds"])?;
        let issue = self.issue(id)?;
        for id in input["removedLabelIds"].as_array().into_iter().flatten() {
            let labels = list(&mut issue["labels"]);
            labels
                .remove(labels.iter().position(|it| it["id"] == *id).ok_or("Label not on issue")?);
        }
        list(&mut issue["labels"]).extend(added);
        for field in ["title", "description"].into_iter().filter(|it| input[it].is_string()) {
            issue[field] = stored(&input[field]);
        }
        if let Some(id) = input["stateId"].as_str() {
            issue["state"] = state(id.strip_prefix(text(&team)).ok_or("State of another team")?);
        }
        issue["updatedAt"] = now();
        Ok(json!({"issueUpdate": {"success": true}}))
    }

    fn perform(&mut self, operation: &str, variables: &Value) -> Answer {
        let (id, input, after) = (text(&variables["id"]), &variables["input"], &variables["after"]);
        Ok(match operation {
            "Issues" | "Pulses" => {
                let found = self
                    .issues
                    .iter()
                    .rev()
                    .filter(|it| self.ignores_filters || passes(it, &variables["filter"]));
                json!({"issues": page(&Vec::from_iter(found.map(|it| shown(it, &Value::Null))), after, 40)})
            }
            "Issue" | "MoreLabels" | "MoreChildren" | "MoreRelations" | "Comments" | "History" => {
                json!({"issue": shown(self.issue(id)?, after)})
            }
            "Team" => {
                let key = text(&variables["key"]);
                let states = STATES.map(|(name, kind, at)| json!({"id": format!("{key}{name}"), "name": name, "type": kind, "position": at}));
                let team = json!({"id": key, "name": "Engineering", "states": {"nodes": states}});
                json!({"teams": {"nodes": Vec::from_iter(["ENG", "OPS"].contains(&key).then_some(team))}})
            }
            "Labels" => {
                let found = self.labels.iter().filter(|it| it["name"] == variables["name"]);
                json!({"issueLabels": {"nodes": Vec::from_iter(found)}})
            }
            "Comment" => {
                let mut all = self.issues.iter().flat_map(|it| it["comments"].as_array().unwrap());
                json!({"comment": all.find(|it| it["id"] == id).ok_or("Entity not found: Comment")?})
            }
            "Create" if self.issue(text(&input["id"])).is_ok() => {
                return Err("conflict on insert of Issue");
            }
            "Create" => {
                let labels = self.labels_of(&input["teamId"], &input["labelIds"])?;
                let issue = self.add(
                    text(&input["teamId"]),
                    text(&input["title"]),
                    text(&stored(&input["description"])),
                );
                (issue["id"], issue["labels"]) = (input["id"].clone(), json!(labels));
                json!({"issueCreate": {"success": true, "issue": shown(issue, &Value::Null)}})
            }
            "Update" => self.update(id, input)?,
            "CreateLabel" => {
                let label = json!({"id": format!("{}/{}", input["teamId"], input["name"]), "name": input["name"], "isGroup": false, "team": {"id": input["teamId"]}});
                if self.labels.contains(&label) {
                    return Err("Duplicate label name");
                }
                self.labels.push(label.clone());
                json!({"issueLabelCreate": {"success": true, "issueLabel": label}})
            }
            "CreateComment" => {
                comment_on(
                    self.issue(text(&input["issueId"]))?,
                    text(&input["id"]),
                    "wade",
                    text(&input["body"]),
                );
                json!({"commentCreate": {"success": true}})
            }
            _ => panic!("the fake has no `{operation}`"),
        })
    }
}

impl Service for Linear {
    fn answer(&mut self, request: &Request) -> (u16, Value) {
        let error =
            |message, code| json!({"errors": [{"message": message, "extensions": {"code": code}}]});
        if request.authorization != KEY {
            return (401, error("Authentication required", "AUTHENTICATION_ERROR"));
        }
        if self.limited > 0 {
            self.limited -= 1;
            return (400, error("Rate limit exceeded", "RATELIMITED"));
        }
        let operation = text(&request.body["query"]).split([' ', '(']).nth(1).unwrap();
        match self.perform(operation, &request.body["variables"]) {
            Ok(data) => (200, json!({"data": data})),
            Err(message) => (200, error(message, "INPUT_ERROR")),
        }
    }

    fn headers(&self) -> String {
        format!("x-ratelimit-requests-reset: {}\r\n", jiff::Timestamp::now().as_millisecond())
    }
}
