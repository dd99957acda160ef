//! A Jira Cloud site with the project `ENG`, whose workflow has no direct way to "Done".

use serde_json::{Value, json};

use crate::github::fake::text;
use crate::server::{Request, Service};

/// `me@example.com:jira-secret`.
const LOGIN: &str = "Basic bWVAZXhhbXBsZS5jb206amlyYS1zZWNyZXQ=";
/// Each with its category, and the statuses that it leads to.
const STATUSES: [(&str, &str, &[&str]); 5] = [
    ("To Do", "new", &["Won't Do", "On Hold", "In Progress"]),
    ("On Hold", "indeterminate", &["To Do"]),
    ("In Progress", "indeterminate", &["Won't Do", "On Hold", "Done"]),
    ("Won't Do", "done", &[]),
    ("Done", "done", &[]),
];

#[derive(Default)]
pub struct Jira {
    /// `ENG-1`, whose id is 1001, comes first.
    pub issues: Vec<Value>,
    /// How many more searches miss the newest issue.
    pub lag: usize,
    pub is_read_only: bool,
}

pub fn list(value: &mut Value) -> &mut Vec<Value> {
    value.as_array_mut().unwrap()
}

pub fn status(name: &str) -> Value {
    let (name, category, _) = STATUSES.into_iter().find(|it| it.0 == name).unwrap();
    json!({"name": name, "statusCategory": {"key": category}})
}

pub fn document(words: &str) -> Value {
    json!({"type": "doc", "version": 1, "content": [{"type": "paragraph", "content": [{"type": "text", "text": words}]}]})
}

pub fn user(name: &str) -> Value {
    let roles = json!({"size": u8::from(name != "outsider")});
    json!({"accountId": name, "accountType": "atlassian", "displayName": name, "applicationRoles": roles})
}

pub fn comment_on(issue: &mut Value, author: &str, mut comment: Value) {
    let now = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%S%.3f+0000").to_string();
    comment["id"] = json!(list(&mut issue["comments"]).len().to_string());
    (comment["author"], comment["created"], comment["updated"]) =
        (user(author), json!(now), json!(now));
    list(&mut issue["comments"]).push(comment);
    issue["fields"]["updated"] = json!(now);
}

fn matches(issue: &Value, jql: &str) -> bool {
    let fields = &issue["fields"];
    let holds = |clause: &str| match clause
        .splitn(3, ' ')
        .map(|it| it.trim_matches('"'))
        .collect::<Vec<_>>()[..]
    {
        ["project", "=", key] => key == "ENG",
        ["labels", "=", label] => fields["labels"].as_array().unwrap().contains(&json!(label)),
        ["statusCategory", is, "Done"] => {
            (fields["status"]["statusCategory"]["key"] == "done") == (is == "=")
        }
        ["parent", "=", key] => fields["parent"]["key"] == key,
        ["created", ..] => true,
        _ => panic!("the fake cannot search for `{clause}`"),
    };
    jql.split(" ORDER BY").next().unwrap().split(" AND ").all(holds)
}

fn refused(why: &str) -> (u16, Value) {
    (400, json!({"errorMessages": [], "errors": {"field": why}}))
}

fn edit(fields: &mut Value, body: &Value) -> (u16, Value) {
    for (name, value) in body["fields"].as_object().into_iter().flatten() {
        fields[name] = value.clone();
    }
    for change in body["update"]["labels"].as_array().into_iter().flatten() {
        let labels = list(&mut fields["labels"]);
        labels.retain(|label| *label != change["add"] && *label != change["remove"]);
        labels.extend(change.get("add").cloned());
    }
    match list(&mut fields["labels"]).iter().any(|label| text(label).contains(' ')) {
        true => refused("a label cannot hold spaces"),
        false => (204, json!("")),
    }
}

fn on_issue(
    issue: &mut Value,
    method: &str,
    path: &[&str],
    start: usize,
    body: &Value,
) -> (u16, Value) {
    let (_, _, next) =
        STATUSES.into_iter().find(|it| issue["fields"]["status"]["name"] == it.0).unwrap();
    let page = |name: &str, all: &Value| {
        let all = all.as_array().unwrap();
        (200, json!({"total": all.len(), name: Vec::from_iter(all.iter().skip(start).take(2))}))
    };
    match (method, path) {
        ("GET", []) => (200, issue.clone()),
        ("PUT", []) => edit(&mut issue["fields"], body),
        ("GET", ["comment"]) => page("comments", &issue["comments"]),
        ("GET", ["changelog"]) => page("values", &issue["changelog"]),
        ("POST", ["comment"]) => {
            comment_on(issue, "wade", body.clone());
            (201, json!({}))
        }
        ("GET", ["transitions"]) => {
            let resolutions = ["Duplicate", "Done"].map(|name| json!({"id": name, "name": name}));
            let screen = |to: &str| {
                if to == "Done" {
                    json!({"resolution": {"allowedValues": resolutions}})
                } else {
                    json!({})
                }
            };
            let moves =
                next.iter().map(|to| json!({"id": to, "to": status(to), "fields": screen(to)}));
            (200, json!({"transitions": Vec::from_iter(moves)}))
        }
        ("POST", ["transitions"]) => {
            let (to, resolution) =
                (text(&body["transition"]["id"]), &body["fields"]["resolution"]["id"]);
            if !next.contains(&to) || resolution.is_string() != (to == "Done") {
                return refused("that move is not possible");
            }
            issue["fields"]["status"] = status(to);
            issue["fields"]["resolution"] =
                json!(resolution.as_str().map(|name| json!({"name": name})));
            (204, json!(""))
        }
        _ => panic!("the fake has no {method} {path:?}"),
    }
}

impl Jira {
    pub fn add(&mut self, title: &str, body: &str) -> &mut Value {
        let number = self.issues.len() + 1;
        let fields = json!({"summary": title, "description": document(body), "status": status("To Do"), "labels": ["feature-plan"]});
        let (id, key) = ((1000 + number).to_string(), format!("ENG-{number}"));
        self.issues
            .push(json!({"id": id, "key": key, "fields": fields, "comments": [], "changelog": []}));
        self.issues.last_mut().unwrap()
    }

    pub fn issue(&mut self, id: &str) -> Option<&mut Value> {
        self.issues.iter_mut().find(|it| it["id"] == id || it["key"] == id || it["formerly"] == id)
    }

    /// Its pages are shorter than was asked for, and overlap.
    fn search(&mut self, jql: &str, start: usize) -> Value {
        let indexed = self.issues.len().saturating_sub(usize::from(self.lag > 0));
        self.lag = self.lag.saturating_sub(1);
        let found: Vec<_> =
            self.issues[..indexed].iter().filter(|it| matches(it, jql)).skip(start).collect();
        let token = (found.len() > 30).then(|| (start + 29).to_string());
        json!({"issues": &found[..found.len().min(30)], "nextPageToken": token})
    }
}

impl Service for Jira {
    fn answer(&mut self, Request { method, url, authorization, body }: &Request) -> (u16, Value) {
        let option = |name: &str| {
            url.query_pairs()
                .find(|it| it.0 == name)
                .map(|it| it.1.into_owned())
                .unwrap_or_default()
        };
        let number = |name| option(name).parse().unwrap_or(0);
        let path: Vec<_> = url.path().strip_prefix("/rest/api/3/").unwrap().split('/').collect();
        let missing =
            (404, json!({"errorMessages": ["It does not exist, or you may not see it."]}));
        let is_anonymous = authorization != LOGIN;
        let found = match (method.as_str(), &path[..]) {
            (_, ["myself"]) if is_anonymous => return (401, json!("Client must be authenticated")),
            (_, ["search", "jql"] | ["issue", "bulkfetch"]) if is_anonymous => {
                json!({"issues": []})
            }
            _ if is_anonymous => return missing,
            ("GET", ["myself"]) => user("wade"),
            ("GET", ["user"]) => user(&option("accountId")),
            ("GET", ["project", "ENG"]) => json!({"name": "Engineering"}),
            ("GET", ["mypermissions"]) => {
                let granted =
                    |name: &str| (name.to_owned(), json!({"havePermission": !self.is_read_only}));
                json!({"permissions": Value::from_iter(option("permissions").split(',').map(granted))})
            }
            ("GET", ["search", "jql"]) => self.search(&option("jql"), number("nextPageToken")),
            ("GET", ["issue", "createmeta", "ENG", "issuetypes"]) => {
                let types = [("Epic", 1), ("Story", 0)].map(
                    |(name, level)| json!({"id": name, "name": name, "hierarchyLevel": level}),
                );
                json!({"total": 2, "issueTypes": types})
            }
            ("POST", ["issue", "bulkfetch"]) => {
                let keys = body["issueIdsOrKeys"].as_array().unwrap().iter();
                json!({"issues": Vec::from_iter(keys.filter_map(|key| self.issue(text(key)).cloned()))})
            }
            ("POST", ["issue"]) => {
                let issue = self.add("", "");
                edit(&mut issue["fields"], body);
                issue["properties"] =
                    json!({text(&body["properties"][0]["key"]): body["properties"][0]["value"]});
                json!({"id": issue["id"], "key": issue["key"]})
            }
            (_, ["issue", id, rest @ ..]) => {
                return self
                    .issue(id)
                    .map_or(missing, |it| on_issue(it, method, rest, number("startAt"), body));
            }
            _ => return missing,
        };
        (200, found)
    }
}
