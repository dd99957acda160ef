//! Notes: comments, threads, and GitLab's own record of what happened.

use futures_util::future::{try_join, try_join_all};
use http::Method;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::client::User;
use super::requests::Request;
use super::{Gitlab, escape};
use crate::error::{Error, Result};
use crate::forge::{Comment, Thread};
use crate::git::CommitId;

#[derive(Deserialize)]
pub(super) struct Discussion {
    id: String,
    pub notes: Vec<Note>,
}

#[derive(Deserialize)]
pub(super) struct Note {
    pub id: u64,
    pub body: String,
    pub author: User,
    /// GitLab wrote it. Nobody can forge that.
    pub system: bool,
    pub created_at: Timestamp,
    updated_at: Timestamp,
    #[serde(default)]
    resolvable: bool,
    resolved: Option<bool>,
    position: Option<Position>,
    /// Hidden from guests, so no agent should repeat it.
    #[serde(default)]
    internal: bool,
}

#[derive(Deserialize)]
struct Position {
    head_sha: Option<CommitId>,
    new_path: Option<String>,
    new_line: Option<u64>,
    old_line: Option<u64>,
}

impl Discussion {
    fn is_thread(&self) -> bool {
        self.notes.first().is_some_and(|note| note.resolvable)
    }
}

/// GitLab's own notes, oldest first.
pub(super) fn events(discussions: &[Discussion]) -> Vec<&Note> {
    let mut events: Vec<_> =
        discussions.iter().flat_map(|it| &it.notes).filter(|it| it.system).collect();
    events.sort_by_key(|note| (note.created_at, note.id));
    events
}

impl Gitlab {
    /// `item` is the path of an issue or a merge request.
    pub(super) async fn discussions(&self, item: &str) -> Result<Vec<Discussion>> {
        self.rest.list(&format!("{item}/discussions"), &[]).await
    }

    /// `page` is where people see the note.
    pub(super) async fn comment_of(&self, note: &Note, page: &str) -> Result<Comment> {
        let (is_by_member, is_by_token) =
            try_join(self.may_push(&note.author), self.owns_token(&note.author)).await?;
        Ok(Comment {
            id: note.id.to_string(),
            body: if note.system { String::new() } else { escape::incoming(&note.body) },
            url: format!("{page}#note_{}", note.id),
            created_at: note.created_at,
            updated_at: note.updated_at,
            is_by_member,
            is_by_token,
            is_hidden: note.internal,
            author: Some(note.author.author()),
        })
    }

    /// What people wrote in these discussions, oldest first.
    pub(super) async fn comments_in<'a>(
        &self,
        discussions: impl IntoIterator<Item = &'a Discussion>,
        page: &str,
    ) -> Result<Vec<Comment>> {
        let notes = discussions.into_iter().flat_map(|it| &it.notes).filter(|note| !note.system);
        let mut comments = try_join_all(notes.map(|note| self.comment_of(note, page))).await?;
        comments.sort_by_key(|comment| comment.created_at);
        Ok(comments)
    }

    /// What was said outside threads.
    pub(super) async fn conversation(
        &self,
        discussions: &[Discussion],
        page: &str,
    ) -> Result<Vec<Comment>> {
        self.comments_in(discussions.iter().filter(|it| !it.is_thread()), page).await
    }

    pub(super) async fn threads_in(
        &self,
        discussions: &[Discussion],
        request: &Request,
    ) -> Result<Vec<Thread>> {
        let thread = async |discussion: &Discussion| {
            let position = discussion.notes[0].position.as_ref();
            let mut resolvable = discussion.notes.iter().filter(|note| note.resolvable);
            Ok::<_, Error>(Thread {
                id: format!("{}/{}", request.iid, discussion.id),
                path: position.and_then(|it| it.new_path.clone()),
                line: position.and_then(|it| it.new_line.or(it.old_line)),
                is_resolved: resolvable.all(|note| note.resolved == Some(true)),
                // GitLab moves a position along for as long as its line stays.
                is_outdated: position
                    .and_then(|it| it.head_sha)
                    .is_some_and(|it| it != request.head()),
                comments: self.comments_in([discussion], &request.web_url).await?,
            })
        };
        let threads =
            try_join_all(discussions.iter().filter(|it| it.is_thread()).map(thread)).await?;
        self.open_threads.note(request.iid, &threads);
        Ok(threads)
    }

    /// The path of the thread with this id.
    pub(super) fn thread_path(&self, thread: &str) -> Result<String> {
        let parts =
            thread.split_once('/').filter(|(_, id)| id.bytes().all(|it| it.is_ascii_hexdigit()));
        let path = parts.and_then(|(number, id)| {
            Some(self.request_path(number.parse().ok()?, &format!("/discussions/{id}")))
        });
        path.ok_or_else(|| self.no_thread(thread))
    }

    pub(super) async fn thread(&self, thread: &str) -> Result<Discussion> {
        let found = self.rest.find::<Discussion>(&self.thread_path(thread)?).await?;
        found.filter(Discussion::is_thread).ok_or_else(|| self.no_thread(thread))
    }

    fn no_thread(&self, thread: &str) -> Error {
        Error::failed(format!("`{thread}` is not a review thread in {}", self.location.project))
    }

    /// Adds a note to the issue, merge request or thread at `path`.
    pub(super) async fn add_note(&self, path: &str, text: &str) -> Result<()> {
        let body = json!({"body": escape::outgoing(text)});
        self.rest.change(Method::POST, &format!("{path}/notes"), &body).await
    }
}
