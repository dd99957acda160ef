//! One project on GitLab, in a subgroup, whose branches are those of a world's remote.
//!
//! Like the real one it runs quick actions, closes the issues that commits name, pages its lists,
//! and has not made up its mind when it is first asked to merge.

use std::collections::HashMap;
use std::path::PathBuf;

use git2::{Repository, Signature};
use jiff::Timestamp;
use regex_lite::Regex;
use serde_json::{Value, json};

use crate::github::fake::text;
use crate::server::{Request, Service};

pub const TOKEN: &str = "glpat-forge-secret";
const PROJECT: &str = "/api/v4/projects/acme%2Ftools%2Fdemo";
const USERS: [&str; 3] = ["outsider", "wade", "colleague"];

#[derive(Default)]
pub struct Gitlab {
    pub origin: PathBuf,
    pub issues: Vec<Value>,
    requests: Vec<Value>,
    pub pipelines: Vec<Value>,
    pub level: u32,
    pub scopes: Vec<&'static str>,
    /// How many more new merge requests are refused, since their branch "does not exist".
    pub lag: u32,
    has_next: bool,
}

pub fn user(name: &str) -> Value {
    json!({"id": USERS.iter().position(|it| *it == name).unwrap(), "username": name})
}

pub fn list(value: &mut Value) -> &mut Vec<Value> {
    value.as_array_mut().unwrap()
}

/// Starts a discussion on `item`, and returns its note.
pub fn discuss<'a>(item: &'a mut Value, author: &str, body: &str) -> &'a mut Value {
    let note = note(item, author, body);
    let id = format!("{:040x}", fastrand::u64(..));
    list(&mut item["discussions"]).push(json!({"id": id, "notes": [note]}));
    &mut list(&mut item["discussions"]).last_mut().unwrap()["notes"][0]
}

fn note(item: &mut Value, author: &str, body: &str) -> Value {
    let now = Timestamp::now();
    item["updated_at"] = json!(now);
    item["user_notes_count"] = json!(item["user_notes_count"].as_u64().unwrap_or(0) + 1);
    json!({
        "id": now.as_microsecond(), "body": run_actions(item, body), "author": user(author), "system": false,
        "created_at": now, "updated_at": now,
    })
}

fn run_actions(item: &mut Value, body: &str) -> String {
    let (actions, kept): (Vec<_>, Vec<_>) =
        body.lines().partition(|line| line.trim_end() == "/close");
    if !actions.is_empty() {
        item["state"] = json!("closed");
    }
    kept.join("\n").trim_end().to_owned()
}

fn edit(item: &mut Value, changes: &Value) {
    let names =
        |field: &str| text(&changes[field]).split(',').filter(|it| !it.is_empty()).map(Value::from);
    let removed: Vec<_> = names("remove_labels").collect();
    list(&mut item["labels"]).extend(names("labels").chain(names("add_labels")));
    list(&mut item["labels"]).retain(|label| !removed.contains(label));
    for (field, value) in changes.as_object().unwrap() {
        match &**field {
            "title" | "source_branch" | "target_branch" => item[field] = value.clone(),
            "description" => item[field] = json!(run_actions(item, text(value))),
            "state_event" => item["state"] = json!("closed"),
            _ => {}
        }
    }
    item["updated_at"] = json!(Timestamp::now());
}

pub fn add(items: &mut Vec<Value>, fields: &Value) -> Value {
    let iid = items.len() + 1;
    let mut item = json!({
        "iid": iid, "project_id": 7, "source_project_id": 7, "target_project_id": 7, "state": "opened",
        "web_url": format!("https://gitlab.test/acme/tools/demo/-/items/{iid}"), "created_at": Timestamp::now(),
        "references": {"full": format!("acme/tools/demo#{iid}")}, "detailed_merge_status": "mergeable",
        "labels": [], "discussions": [], "links": [], "approved_by": [], "resource_label_events": [],
    });
    edit(&mut item, fields);
    items.push(item.clone());
    item
}

impl Gitlab {
    /// An open one follows its branch, and is closed with it.
    pub fn requests(&mut self) -> &mut Vec<Value> {
        let origin = Repository::open(&self.origin).unwrap();
        for request in self.requests.iter_mut().filter(|it| it["state"] == "opened") {
            match origin.refname_to_id(&format!("refs/heads/{}", text(&request["source_branch"]))) {
                Ok(head) if request["sha"] == *head.to_string() => {}
                Ok(head) => {
                    let link = format!(
                        "[Compare with previous version](/diffs?start_sha={})",
                        text(&request["sha"])
                    );
                    discuss(request, "wade", &format!("added 1 commit\n\n{link}"))["system"] =
                        json!(true);
                    request["sha"] = json!(head.to_string());
                }
                Err(_) => request["state"] = json!("closed"),
            }
        }
        &mut self.requests
    }

    fn merge(&mut self, at: usize, body: &Value) -> (u16, Value) {
        let (origin, request) = (Repository::open(&self.origin).unwrap(), &mut self.requests[at]);
        if body["sha"] != request["sha"] {
            return (409, json!({"message": "SHA does not match HEAD of source branch"}));
        }
        if request["state"] != "opened"
            || std::mem::replace(&mut request["checked"], json!(true)) != true
        {
            return (405, json!({"message": "405 Method Not Allowed"}));
        }
        let commit =
            |name: &Value| origin.revparse_single(text(name)).unwrap().peel_to_commit().unwrap();
        let (base, head) = (commit(&request["target_branch"]), commit(&request["sha"]));
        let tree =
            origin.merge_commits(&base, &head, None).unwrap().write_tree_to(&origin).unwrap();
        let (tree, who) = (
            origin.find_tree(tree).unwrap(),
            Signature::now("GitLab", "gitlab@localhost").unwrap(),
        );
        let squash =
            origin.commit(None, &who, &who, text(&body["squash_commit_message"]), &tree, &[&base]);
        let parents = [&base, &origin.find_commit(squash.unwrap()).unwrap()];
        let name = format!("refs/heads/{}", text(&request["target_branch"]));
        origin.commit(Some(&name), &who, &who, "Merge branch", &tree, &parents).unwrap();
        request["state"] = json!("merged");

        let mut walk = origin.revwalk().unwrap();
        walk.push_range(&format!("{}..{}", base.id(), head.id())).unwrap();
        let mut said = text(&request["description"]).to_owned();
        walk.for_each(|id| said += origin.find_commit(id.unwrap()).unwrap().message().unwrap());
        closed_by(&said).for_each(|iid| self.issues[iid - 1]["state"] = json!("closed"));
        (200, request.clone())
    }

    fn of_item(
        &mut self,
        kind: &str,
        at: usize,
        rest: &[&str],
        request: &Request,
    ) -> Option<(u16, Value)> {
        let mut closers = self.requests().clone();
        closers.retain(|it| closed_by(text(&it["description"])).any(|iid| iid == at + 1));
        let item =
            if kind == "issues" { self.issues.get_mut(at)? } else { self.requests.get_mut(at)? };
        let said = text(&request.body["body"]);
        let found = match (&*request.method, rest) {
            ("PUT", ["merge"]) => return Some(self.merge(at, &request.body)),
            ("GET", []) => {
                item["merge_requests_count"] = json!(closers.len());
                item.clone()
            }
            ("PUT", []) => {
                edit(item, &request.body);
                item.clone()
            }
            ("GET", ["closed_by"]) => closers.into(),
            ("GET", ["commits"]) => json!([{"committed_date": item["created_at"]}]),
            ("GET", ["approvals"]) => json!({"approved_by": item["approved_by"]}),
            ("GET", [part]) => item.get(part)?.clone(),
            ("POST", ["notes"]) => discuss(item, "wade", said).clone(),
            (method, ["discussions", id, ..]) => {
                let reply = (method == "POST").then(|| note(item, "wade", said));
                let thread =
                    list(&mut item["discussions"]).iter_mut().find(|it| it["id"] == *id)?;
                list(&mut thread["notes"]).extend(reply);
                if method == "PUT" {
                    thread["notes"][0]["resolved"] = json!(true);
                }
                thread.clone()
            }
            _ => return None,
        };
        Some((200, found))
    }

    fn of_project(&mut self, path: &str, request: &Request) -> Option<(u16, Value)> {
        let query: HashMap<_, _> = request.url.query_pairs().into_owned().collect();
        let fits = |item: &&Value| {
            let is =
                |name: &str| query.get(name).is_none_or(|it| it == "all" || item[name] == **it);
            let has_label =
                |label: &String| item["labels"].as_array().unwrap().contains(&json!(label));
            ["state", "source_branch", "target_branch", "sha"].into_iter().all(is)
                && query.get("labels").is_none_or(has_label)
        };
        let newest_first = |items: &[Value]| {
            let mut found: Vec<_> = items.iter().filter(fits).cloned().collect();
            if !query.contains_key("sort") {
                found.reverse();
            }
            json!(found)
        };
        let parts: Vec<_> = path.split('/').skip(1).collect();
        let found = match (&*request.method, &parts[..]) {
            ("GET", []) => {
                json!({"id": 7, "permissions": {"group_access": {"access_level": self.level}}})
            }
            ("GET", ["members", "all", id]) if *id != "0" => json!({"access_level": 30}),
            ("GET", ["issues"]) => newest_first(&self.issues),
            ("GET", ["merge_requests"]) => newest_first(self.requests()),
            ("GET", ["pipelines"]) => newest_first(&self.pipelines),
            ("POST", ["issues"]) => add(&mut self.issues, &request.body),
            ("POST", ["merge_requests"]) if self.lag > 0 => {
                self.lag -= 1;
                return Some((400, json!({"message": {"source_branch": ["does not exist"]}})));
            }
            ("POST", ["merge_requests"]) => {
                add(&mut self.requests, &request.body);
                self.requests().last()?.clone()
            }
            (_, [kind @ ("issues" | "merge_requests"), iid, rest @ ..]) => {
                return self.of_item(
                    kind,
                    iid.parse::<usize>().ok()?.checked_sub(1)?,
                    rest,
                    request,
                );
            }
            ("GET", ["repository", "branches", name]) => {
                let name = format!("refs/heads/{}", name.replace("%2F", "/"));
                json!({"commit": {"id": Repository::open(&self.origin).ok()?.refname_to_id(&name).ok()?.to_string()}})
            }
            ("GET", ["repository", "commits", _, "statuses"]) => json!([]),
            ("GET", ["pipelines", id, "jobs"]) => {
                self.pipelines.get(id.parse::<usize>().ok()?)?["jobs"].clone()
            }
            ("GET", ["jobs", _, "trace"]) => json!("the button is missing"),
            _ => return None,
        };
        Some((200, found))
    }
}

fn closed_by(text: &str) -> impl Iterator<Item = usize> {
    let closing = Regex::new(
        r"(?i)\b(?:clos|fix|resolv|implement)(?:e|es|ed|s|ing)?:? +(?:issues? +)?#(\d+)",
    )
    .unwrap();
    Vec::from_iter(closing.captures_iter(text).map(|found| found[1].parse().unwrap())).into_iter()
}

impl Service for Gitlab {
    fn answer(&mut self, request: &Request) -> (u16, Value) {
        self.has_next = false;
        let answer = match request.url.path() {
            _ if request.authorization != format!("Bearer {TOKEN}") => {
                Some((401, json!({"message": "401 Unauthorized"})))
            }
            "/api/v4/user" => Some((200, user("wade"))),
            "/api/v4/personal_access_tokens/self" => Some((200, json!({"scopes": self.scopes}))),
            path => path.strip_prefix(PROJECT).and_then(|path| self.of_project(path, request)),
        };
        let (status, mut body) = answer.unwrap_or((404, json!({"message": "404 Not found"})));
        if let Some(all) = body.as_array_mut() {
            let number =
                |name| request.url.query_pairs().find(|it| it.0 == name)?.1.parse::<usize>().ok();
            let (size, page) = (number("per_page").unwrap_or(20), number("page").unwrap_or(1));
            self.has_next = all.len() > page * size;
            *all = all.drain(..).skip((page - 1) * size).take(size).collect();
        }
        (status, body)
    }

    fn headers(&self) -> String {
        if self.has_next {
            "link: <http://elsewhere.test/>; rel=\"next\"\r\n".into()
        } else {
            String::new()
        }
    }
}
