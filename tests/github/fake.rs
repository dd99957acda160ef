//! One repository on GitHub, whose branches are those of a world's remote.
//!
//! wade puts each operation on a line of its own, so the fake needs no GraphQL parser. It answers
//! with whole objects, whatever was selected.

use std::collections::BTreeMap;
use std::path::PathBuf;

use git2::{Repository, Signature};
use serde_json::{Map, Value, json};
use wade_cache::Digest;

use crate::server::{Request, Server, Service};
use crate::support::World;

pub const TOKEN: &str = "forge-secret";

#[derive(Default)]
pub struct Github {
    origin: PathBuf,
    /// Issues and pull requests. Each one's id is its number as text.
    pub items: BTreeMap<u64, Value>,
    /// Their colours, by name, which is also their id.
    pub labels: BTreeMap<String, Value>,
    /// The fields that this server does not have.
    pub lacks: Vec<&'static str>,
    pub is_read_only: bool,
    /// Fields that every pull request has, such as those that a branch's rules decide.
    pub rules: Value,
    /// The inputs of the moves on a board.
    pub moves: Vec<Value>,
    pub ci: Ci,
    /// More operations than this in one request are too heavy.
    pub most_operations: Option<usize>,
    /// The token that works, where that is not the usual one.
    pub token: Option<&'static str>,
    /// How many merges have been made.
    pub merges: usize,
}

/// The one job, `e2e`, that runs on the head of each pull request.
#[derive(Default, PartialEq)]
pub enum Ci {
    #[default]
    Off,
    Running,
    /// It fails a commit that has a file `broken-N`.
    On,
}

pub fn nodes(nodes: impl IntoIterator<Item = Value>) -> Value {
    json!({"nodes": Vec::from_iter(nodes)})
}

pub fn push(connection: &mut Value, node: Value) {
    connection["nodes"].as_array_mut().unwrap().push(node);
}

/// The value of `field` in each node of a connection.
pub fn each(connection: &Value, field: &str) -> Vec<String> {
    let nodes = connection["nodes"].as_array().unwrap();
    nodes.iter().map(|node| text(&node[field]).to_owned()).collect()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A comment by a member, by an `outsider`, or by a `name[bot]`. A `reader` is a member who may not
/// push, and one who is `private` may push and looks like an outsider.
pub fn comment(author: &str, body: &str) -> Value {
    let (login, now) = (author.trim_end_matches("[bot]"), jiff::Timestamp::now());
    let is_member = login == author && !["outsider", "private"].contains(&login);
    json!({
        "id": fastrand::u64(..).to_string(), "body": body, "viewerDidAuthor": login == "wade", "createdAt": now, "updatedAt": now,
        "author": {"login": login, "__typename": if login == author { "User" } else { "Bot" }},
        "authorAssociation": if is_member { "MEMBER" } else { "NONE" },
    })
}

/// A job of Actions. It has no conclusion while it runs.
pub fn job(name: &str, id: u64, conclusion: Option<&str>) -> Value {
    let suite = json!({"workflowRun": {"workflow": {"name": "CI"}}});
    json!({"id": "job", "databaseId": id, "name": name, "conclusion": conclusion, "checkSuite": suite})
}

/// The fields of a pull request whose head has these checks.
pub fn checks(all: impl IntoIterator<Item = Value>) -> Value {
    json!({"commits": nodes([json!({"commit": {"statusCheckRollup": {"contexts": nodes(all)}}})])})
}

/// What a watch asks of an issue or a pull request, which does not move with the base.
fn pulse(item: &Value) -> Value {
    let mut rest = item.clone();
    rest["baseRef"].take();
    json!({"number": item["number"], "state": item["state"], "updatedAt": Digest::of(rest.to_string())})
}

fn merge_into(target: &mut Value, fields: &Value) {
    for (name, value) in fields.as_object().into_iter().flatten() {
        target[name] = value.clone();
    }
}

fn page(all: Vec<Value>, after: &Value) -> Value {
    let start: usize = text(after).parse().unwrap_or(0);
    let info =
        json!({"hasNextPage": all.len() > start + 100, "endCursor": (start + 100).to_string()});
    json!({"nodes": Vec::from_iter(all.into_iter().skip(start).take(100)), "pageInfo": info})
}

impl Github {
    /// Serves issues 42 to 44, and points the world's wade at them.
    pub fn serve(world: &World) -> Server<Self> {
        let mut github = Self { origin: world.origin.clone(), ..Self::default() };
        for title in ["feat: add login", "feat: add logout", "fix: expire sessions"] {
            github.add_issue(title, "Work.");
        }
        let server = Server::start(github);
        world.set_env("GH_REPO", "acme/demo");
        world.set_env("GH_TOKEN", TOKEN);
        world.set_env("GITHUB_API_URL", &server.url);
        server
    }

    fn add(&mut self, kind: &str, fields: &Value) -> u64 {
        let number = self.items.keys().last().map_or(42, |last| last + 1);
        let mut item = json!({
            "__typename": kind, "id": number.to_string(), "number": number, "state": "OPEN",
            "url": format!("https://github.test/acme/demo/{number}"), "viewerDidAuthor": true,
            "createdAt": jiff::Timestamp::now(), "updatedAt": jiff::Timestamp::now(), "mergeStateStatus": "CLEAN",
        });
        for list in ["labels", "comments", "reviews", "reviewThreads", "reactions"] {
            item[list] = nodes([]);
        }
        merge_into(&mut item, fields);
        self.items.insert(number, item);
        number
    }

    pub fn add_issue(&mut self, title: &str, body: &str) -> u64 {
        let labels = nodes([json!({"id": "feature-plan", "name": "feature-plan"})]);
        self.labels.entry("feature-plan".into()).or_default();
        self.add("Issue", &json!({"title": title, "body": body, "labels": labels}))
    }

    pub fn add_pull(&mut self, branch: &str, body: &str) -> u64 {
        let fields = json!({"title": "feat: old", "body": body, "headRefName": branch, "baseRefName": "main", "isDraft": true});
        self.add("PullRequest", &fields)
    }

    pub fn add_thread(&mut self, number: u64, id: &str, author: &str, body: &str) {
        let comments = nodes([comment(author, body)]);
        let thread = json!({"id": id, "path": "src/app.txt", "isResolved": false, "isOutdated": false, "comments": comments});
        push(&mut self.item(number)["reviewThreads"], thread);
    }

    pub fn add_comment(&mut self, number: u64, author: &str, body: &str) {
        push(&mut self.item(number)["comments"], comment(author, body));
    }

    /// A review of the pull request's head as it is now.
    pub fn add_review(&mut self, number: u64, author: &str, state: &str, body: &str) {
        self.pulls();
        let (mut review, pull) = (comment(author, body), self.item(number));
        merge_into(&mut review, &json!({"state": state, "commit": {"oid": pull["headRefOid"]}}));
        push(&mut pull["reviews"], review);
    }

    /// The comments of an issue or a pull request that hold `words`.
    pub fn count_comments(&mut self, number: u64, words: &str) -> usize {
        each(&self.item(number)["comments"], "body").iter().filter(|it| it.contains(words)).count()
    }

    /// The number of a task's pull request.
    pub fn pull_of(&mut self, task: u64) -> Option<u64> {
        let prefix = format!("feat/{task}-");
        let mut all = self.items.values();
        all.find(|it| text(&it["headRefName"]).starts_with(&prefix))?["number"].as_u64()
    }

    pub fn item(&mut self, number: u64) -> &mut Value {
        self.items.get_mut(&number).unwrap()
    }

    fn of_kind(&self, kind: &str) -> Vec<Value> {
        self.items.values().filter(|item| item["__typename"] == kind).cloned().collect()
    }

    /// As on GitHub, an open one follows its branch, and is closed with either of its branches.
    pub fn pulls(&mut self) -> Vec<Value> {
        let origin = Repository::open(&self.origin).unwrap();
        let tip =
            |branch: &Value| origin.refname_to_id(&format!("refs/heads/{}", text(branch))).ok();
        let is_open =
            |item: &&mut Value| item["__typename"] == "PullRequest" && item["state"] == "OPEN";
        for pull in self.items.values_mut().filter(is_open) {
            match tip(&pull["headRefName"]).zip(tip(&pull["baseRefName"])) {
                Some((head, base)) => {
                    pull["headRefOid"] = json!(head.to_string());
                    pull["baseRef"] = json!({"target": {"oid": base.to_string()}});
                    if self.ci != Ci::Off {
                        let tree = origin.find_commit(head).unwrap().tree().unwrap();
                        let is_broken =
                            tree.iter().any(|it| it.name_bytes().starts_with(b"broken-"));
                        let conclusion = (self.ci == Ci::On).then_some(if is_broken {
                            "FAILURE"
                        } else {
                            "SUCCESS"
                        });
                        merge_into(pull, &checks([job("e2e", 7, conclusion)]));
                    }
                    merge_into(pull, &self.rules);
                }
                None => pull["state"] = json!("CLOSED"),
            }
        }
        self.of_kind("PullRequest")
    }

    pub fn thread(&mut self, id: &str) -> Option<&mut Value> {
        let threads =
            self.items.values_mut().flat_map(|item| item["reviewThreads"]["nodes"].as_array_mut());
        threads.flatten().find(|thread| thread["id"] == id)
    }

    pub fn squash(&mut self, number: u64) {
        let (origin, pull) = (Repository::open(&self.origin).unwrap(), self.item(number));
        let commit =
            |name: &Value| origin.revparse_single(text(name)).unwrap().peel_to_commit().unwrap();
        let (base, head) = (commit(&pull["baseRefName"]), commit(&pull["headRefName"]));
        let tree =
            origin.merge_commits(&base, &head, None).unwrap().write_tree_to(&origin).unwrap();
        let tree = origin.find_tree(tree).unwrap();
        let who = Signature::new("GitHub", "github@localhost", &head.time()).unwrap();
        let name = format!("refs/heads/{}", text(&pull["baseRefName"]));
        origin.commit(Some(&name), &who, &who, text(&pull["title"]), &tree, &[&base]).unwrap();
        pull["state"] = json!("MERGED");
        self.merges += 1;
    }

    fn query(&mut self, field: &str, variable: &dyn Fn(&str) -> Value) -> Value {
        let pulls = self.pulls();
        let fits = |value: &Value, name| variable(name).is_null() || *value == variable(name);
        let name = field.split_once("{ id ").unwrap().1.trim_start_matches("squashMergeAllowed ");
        let name = name.split(['(', ' ']).next().unwrap();
        let found = match name {
            "issue" | "pullRequest" | "issueOrPullRequest" => {
                let number = variable("number").as_u64().unwrap();
                let Some(mut item) = self.items.get(&number).cloned() else {
                    return json!({"id": "R"});
                };
                let naming = pulls
                    .into_iter()
                    .filter(|it| text(&it["body"]).contains(&format!("#{number}\n")));
                if field.contains("mentionedBy") {
                    item["mentionedBy"] = nodes(naming.map(|pull| json!({"source": pull})));
                }
                let threads = item["reviewThreads"]["nodes"].as_array().unwrap().clone();
                item["reviewThreads"] = page(threads, &variable("after"));
                item
            }
            "issues" if field.contains("DESC") => nodes(self.of_kind("Issue").into_iter().rev()),
            "issues" => {
                let mut issues = self.of_kind("Issue");
                issues.retain(|issue| {
                    variable("states").as_array().unwrap().contains(&issue["state"])
                        && each(&issue["labels"], "name")
                            .iter()
                            .any(|it| variable("labels")[0] == **it)
                });
                if field.contains("{ number state updatedAt }") {
                    issues = issues.iter().map(pulse).collect();
                }
                page(issues, &variable("after"))
            }
            "pullRequests" => nodes(pulls.into_iter().rev().filter(|pull| {
                fits(&pull["headRefName"], "branch")
                    && fits(&pull["baseRefName"], "base")
                    && (pull["state"] == "OPEN" || !field.contains("[OPEN]"))
            })),
            "labels" => nodes(self.labels.keys().map(|name| json!({"id": name, "name": name}))),
            "label" => json!({"id": self.labels.keys().find(|name| variable("label") == **name)}),
            "viewerPermission" => json!(if self.is_read_only { "READ" } else { "WRITE" }),
            _ => Value::Null,
        };
        json!({"id": "R", name: found})
    }

    fn mutate(&mut self, name: &str, input: &Value) -> Result<Value, &'static str> {
        let subjects = ["id", "issueId", "pullRequestId", "subjectId", "labelableId"];
        let number = subjects.iter().find_map(|key| text(&input[key]).parse().ok()).unwrap_or(0);
        let labels = input["labelIds"].as_array().into_iter().flatten();
        let labels: Vec<_> = labels.map(|id| json!({"id": id, "name": id})).collect();
        let (pulls, said) = (self.pulls(), comment("wade[bot]", text(&input["body"])));
        match name {
            "createLabel" if self.labels.contains_key(text(&input["name"])) => {
                return Err("Name is taken");
            }
            "createLabel" => {
                self.labels.insert(text(&input["name"]).into(), input["color"].clone());
                return Ok(json!({"label": {"id": input["name"]}}));
            }
            "createIssue" => {
                let number = self.add("Issue", input);
                self.item(number)["labels"] = nodes(labels);
                return Ok(json!({"issue": self.item(number)}));
            }
            "createPullRequest" => {
                if pulls
                    .iter()
                    .any(|it| it["headRefName"] == input["headRefName"] && it["state"] == "OPEN")
                {
                    return Err("A pull request already exists");
                }
                let number = self.add("PullRequest", input);
                let pull = self.item(number);
                pull["isDraft"] = input["draft"].clone();
                if let Some((owner, branch)) = text(&input["headRefName"]).split_once(':') {
                    (pull["headRefName"], pull["isCrossRepository"]) = (json!(branch), json!(true));
                    pull["headRepositoryOwner"] = json!({"login": owner});
                }
                return Ok(json!({"pullRequest": self.pulls().last()}));
            }
            "updateIssue" | "updatePullRequest" => merge_into(self.item(number), input),
            "closeIssue" => self.item(number)["state"] = json!("CLOSED"),
            "markPullRequestReadyForReview" => self.item(number)["isDraft"] = json!(false),
            "addComment" => push(&mut self.item(number)["comments"], said),
            "addLabelsToLabelable" | "removeLabelsFromLabelable" => {
                let present = self.item(number)["labels"]["nodes"].as_array_mut().unwrap();
                present.retain(|label| !labels.contains(label));
                present.extend(labels.into_iter().filter(|_| name.starts_with("add")));
            }
            "addPullRequestReviewThreadReply" => push(
                &mut self.thread(text(&input["pullRequestReviewThreadId"])).unwrap()["comments"],
                said,
            ),
            "resolveReviewThread" => {
                self.thread(text(&input["threadId"])).unwrap()["isResolved"] = json!(true)
            }
            "mergePullRequest" | "enqueuePullRequest" => match self.item(number) {
                pull if pull["state"] != "OPEN"
                    || pull["headRefOid"] != input["expectedHeadOid"] =>
                {
                    return Err("Head branch was modified");
                }
                pull if name == "enqueuePullRequest" => pull["isInMergeQueue"] = json!(true),
                pull => {
                    pull["squash"] = input.clone();
                    self.squash(number);
                }
            },
            "updateProjectV2ItemFieldValue" => self.moves.push(input.clone()),
            _ => panic!("the fake has no `{name}`"),
        }
        Ok(json!({}))
    }
}

fn rest(path: &[&str]) -> (u16, Value) {
    match path {
        ["collaborators", "outsider" | "reader", "permission"] => {
            (200, json!({"permission": "read"}))
        }
        ["collaborators", _, "permission"] => (200, json!({"permission": "write"})),
        ["actions", "jobs", _, "logs"] => {
            let lines = [
                "Runner started",
                "##[group]Run ./e2e",
                "\x1b[31mthe button is missing\x1b[0m",
                "##[error]exit code 1",
            ];
            (
                200,
                lines.map(|line| format!("2027-01-04T10:00:00.0000000Z {line}\n")).concat().into(),
            )
        }
        _ => (404, json!({})),
    }
}

impl Service for Github {
    fn answer(&mut self, request: &Request) -> (u16, Value) {
        if request.authorization != format!("Bearer {}", self.token.unwrap_or(TOKEN)) {
            return (401, json!({"message": "Bad credentials"}));
        }
        if let Some(path) = request.url.path().strip_prefix("/repos/acme/demo/") {
            return rest(&Vec::from_iter(path.split('/')));
        }
        let query = text(&request.body["query"]);
        if self.most_operations.is_some_and(|most| query.lines().count() > most + 2) {
            return (502, json!({}));
        }
        if let Some(field) = self.lacks.iter().find(|field| query.contains(**field)) {
            let message = format!("Field '{field}' doesn't exist on type 'Issue'");
            return (200, json!({"errors": [{"message": message}]}));
        }
        let (mut data, mut errors) = (Map::new(), Vec::new());
        for (alias, field) in query.lines().skip(1).filter_map(|line| line.split_once(": ")) {
            let variable =
                |name: &str| request.body["variables"][format!("{alias}_{name}")].clone();
            let result = match field.split('(').next().unwrap() {
                "repository" if variable("name") != "demo" => {
                    Err("Could not resolve to a Repository")
                }
                "repository" => Ok(self.query(field, &variable)),
                "nodes" => {
                    self.pulls();
                    let ids = variable("ids");
                    let numbers =
                        ids.as_array().unwrap().iter().map(|id| text(id).parse().unwrap());
                    Ok(numbers.map(|number| pulse(self.item(number))).collect())
                }
                "node" if variable("id") == "job" => {
                    let note = json!({"path": "src/app.txt", "message": "no label", "location": {"start": {"line": 2}}});
                    Ok(json!({"annotations": nodes([note])}))
                }
                "node" => {
                    self.thread(text(&variable("id"))).ok_or("Could not resolve to a node").map(
                        |thread| json!({"comments": thread["comments"], "repository": {"id": "R"}}),
                    )
                }
                name => self.mutate(name, &variable("input")),
            };
            if let Err(message) = result {
                let kind =
                    if message.starts_with("Could not") { "NOT_FOUND" } else { "UNPROCESSABLE" };
                errors.push(json!({"type": kind, "path": [alias], "message": message}));
            }
            data.insert(alias.into(), result.unwrap_or_default());
        }
        (200, json!({"data": data, "errors": errors}))
    }
}
