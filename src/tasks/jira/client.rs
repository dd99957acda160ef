//! Talking to Jira Cloud: its login, its errors, its searches and its people.

use std::cell::RefCell;
use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{Method, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use url::Url;
use wade_graph::CancellationToken;

use crate::config::ProviderConfig;
use crate::error::{Error, Result};
use crate::rest::{Endpoint, Query, Rest, segment};
use crate::web::{self, Reply, repeatable};
use crate::{secrets, text};

/// The property of an issue that holds an id of wade's choosing, by which a new one is found if the
/// reply is lost.
pub(super) const PROPERTY: &str = "wade";

pub struct Jira {
    rest: Rest,
    advice: String,
    /// Where people see the issues. It ends in no slash.
    pub(super) site: String,
    /// The key of the configured project, in capitals.
    pub(super) project: String,
    pub(super) names: Names,
    pub(super) cancel: CancellationToken,
    account: OnceCell<String>,
    members: RefCell<HashMap<String, bool>>,
}

/// What a site calls things that its admins can rename.
pub(super) struct Names {
    pub issue_type: Option<String>,
    pub blocks_link: String,
    pub start_status: Option<String>,
    pub done_status: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct User {
    pub account_id: String,
    pub account_type: String,
    pub display_name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Found<T> {
    issues: Vec<T>,
    next_page_token: Option<String>,
    /// Passing faults. An issue that is missing or hidden is merely absent.
    #[serde(default)]
    issue_errors: Vec<Value>,
}

impl Jira {
    /// The site comes from the environment alone, so that no repository can send the token elsewhere.
    pub fn connect(config: &ProviderConfig, cancel: &CancellationToken) -> Result<Self> {
        let project = config.project_key("Jira", "project")?;
        let lacks =
            |what: &str, hint: &str| Error::usage(format!("there is no Jira {what}")).hint(hint);
        let site = web::address_in("JIRA_BASE_URL")?.or(web::address_in("JIRA_URL")?);
        let site = site.ok_or_else(|| {
            lacks("site", "set `JIRA_BASE_URL`, as to `https://acme.atlassian.net`")
        })?;
        let variable = config.api_token_env.as_deref().unwrap_or("JIRA_API_TOKEN");
        let advice = format!(
            "set `{variable}` to a current API token, and `JIRA_EMAIL` to its owner's address"
        );
        let token = web::token_in(variable)?.ok_or_else(|| lacks("token", &advice))?;
        let email =
            ["JIRA_EMAIL", "JIRA_USER_EMAIL", "JIRA_USERNAME"].into_iter().find_map(web::value_of);
        let email = email.ok_or_else(|| lacks("account", &advice))?;
        let login = BASE64_STANDARD.encode(format!("{email}:{token}"));
        secrets::remember(&login, "the Jira login");

        // An address copied from the browser has a path, and a Cloud site has none.
        let site = site.origin().ascii_serialization();
        let root = web::address_in("JIRA_API_URL")?.map_or(site.clone(), String::from);
        let url = Url::parse(&format!("{}/rest/api/3", root.trim_end_matches('/')))
            .expect("its start is a URL");
        let authorization = format!("Basic {login}");
        let endpoint = Endpoint {
            name: "Jira",
            url,
            authorization,
            advice: advice.clone(),
            page_size: ("maxResults", "100"),
        };
        let settings = &config.settings;
        Ok(Self {
            rest: Rest::new(endpoint, cancel)?,
            advice,
            site,
            project,
            names: Names {
                issue_type: settings.issue_type.clone(),
                blocks_link: settings.blocks_link.clone().unwrap_or("Blocks".into()),
                start_status: settings.start_status.clone(),
                done_status: settings.done_status.clone(),
            },
            cancel: cancel.clone(),
            account: OnceCell::new(),
            members: RefCell::default(),
        })
    }

    fn accept<T: DeserializeOwned>(&self, reply: Reply) -> Result<T> {
        // Jira takes whoever fails to log in for an anonymous reader, and answers 200.
        let reason = reply.headers.get("x-seraph-loginreason").and_then(|it| it.to_str().ok());
        if reason.is_some_and(|it| it.contains("FAILED") || it.contains("DENIED")) {
            return Err(Error::usage("Jira does not accept the token").hint(&self.advice));
        }
        let general = web::entries(&reply.body["errorMessages"]).filter_map(Value::as_str);
        let fields = reply.body["errors"].as_object().into_iter().flatten();
        let fields =
            fields.map(|(field, why)| format!("{field}: {}", why.as_str().unwrap_or_default()));
        let said = text::join(general.map(str::to_owned).chain(fields), "; ");
        if reply.status.is_success() || said.is_empty() {
            return self.rest.accept(reply);
        }
        self.rest.accept(Reply { body: json!({"message": said}), ..reply })
    }

    pub(super) async fn get<T: DeserializeOwned>(&self, path: &str, query: Query<'_>) -> Result<T> {
        self.accept(self.rest.read(path, query).await?)
    }

    /// `None` for what is not there, or is hidden from a token that is good.
    pub(super) async fn look_up<T: DeserializeOwned>(
        &self,
        path: &str,
        query: Query<'_>,
    ) -> Result<Option<T>> {
        let reply = self.rest.read(path, query).await?;
        if reply.status == StatusCode::NOT_FOUND {
            return self.account().await.map(|_| None);
        }
        self.accept(reply).map(Some)
    }

    /// Sends a write once.
    pub(super) async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: &Value,
    ) -> Result<T> {
        self.accept(self.rest.send(method, path, body).await?)
    }

    /// The id of the token's account. Nothing else proves that the token is good.
    pub(super) async fn account(&self) -> Result<&str> {
        let ask = async || self.get::<User>("myself", &[]).await.map(|user| user.account_id);
        self.account.get_or_try_init(ask).await.map(String::as_str)
    }

    pub(super) async fn project_name(&self) -> Result<String> {
        let found: Option<Value> =
            self.look_up(&format!("project/{}", segment(&self.project)), &[]).await?;
        found.and_then(|project| Some(project["name"].as_str()?.to_owned())).ok_or_else(|| {
            Error::usage(format!("Jira has no project `{}` that the token can see", self.project))
                .hint("set `provider.project` to the start of the project's issue keys")
        })
    }

    /// Those of the issues that exist. Unlike a search, it sees every edit at once.
    pub(super) async fn fetch<T: DeserializeOwned>(
        &self,
        keys: &[String],
        fields: &str,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        for keys in keys.chunks(100) {
            let body = json!({"issueIdsOrKeys": keys, "fields": Vec::from_iter(fields.split(','))});
            let found: Found<T> =
                repeatable(|| self.send(Method::POST, "issue/bulkfetch", &body)).await?;
            if let Some(error) = found.issue_errors.first() {
                return Err(Error::failed(format!(
                    "Jira could not read an issue: {}",
                    error["errorMessage"]
                )));
            }
            all.extend(found.issues);
        }
        Ok(all)
    }

    /// Every page of a search. A page may be short and still not be the last.
    pub(super) async fn search<T: DeserializeOwned>(
        &self,
        jql: &str,
        fields: &str,
    ) -> Result<Vec<T>> {
        let (mut all, mut token) = (Vec::new(), None::<String>);
        loop {
            let mut query = vec![
                ("jql", jql),
                ("fields", fields),
                ("properties", PROPERTY),
                ("maxResults", "100"),
            ];
            query.extend(token.as_deref().map(|token| ("nextPageToken", token)));
            let found: Found<T> = self.get("search/jql", &query).await?;
            all.extend(found.issues);
            match found.next_page_token {
                None => return Ok(all),
                next if next == token => {
                    return Err(Error::failed("Jira's search does not move on from one page"));
                }
                next => token = next,
            }
        }
    }

    /// Every entry of a list that is paged by offset, and stands under `name`.
    pub(super) async fn entries<T: DeserializeOwned>(
        &self,
        path: &str,
        name: &str,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        loop {
            let start = all.len().to_string();
            let mut reply =
                self.rest.read(path, &[("startAt", &start), ("maxResults", "100")]).await?;
            let total = reply.body["total"].as_u64().unwrap_or_default() as usize;
            if reply.status.is_success() {
                reply.body = reply.body.get(name).cloned().unwrap_or_default();
            }
            let page: Vec<T> = self.accept(reply)?;
            let is_last = page.is_empty() || all.len() + page.len() >= total;
            all.extend(page);
            if is_last {
                return Ok(all);
            }
        }
    }

    /// Whether `user` works on this site, as opposed to a customer, a guest or an app.
    pub(super) async fn is_member(&self, user: &User) -> Result<bool> {
        if user.account_type != "atlassian" {
            return Ok(false);
        }
        if user.account_id == self.account().await? {
            return Ok(true);
        }
        if let Some(&known) = self.members.borrow().get(&user.account_id) {
            return Ok(known);
        }
        // A customer may have an Atlassian account too, but has no licence for the site.
        let query = [("accountId", &*user.account_id), ("expand", "applicationRoles")];
        let found = self.look_up::<Value>("user", &query).await?.unwrap_or_default();
        let is_member = found["guest"] != true
            && found["applicationRoles"]["size"].as_u64().is_some_and(|roles| roles > 0);
        self.members.borrow_mut().insert(user.account_id.clone(), is_member);
        Ok(is_member)
    }
}

/// `text` as a string of JQL.
pub(super) fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}
