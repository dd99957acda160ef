//! Following a person's choices from one part of the workflow to another.

use super::next::{Action, Next};
use super::{batch, comments, follow_up, implement, plan};
use crate::cli::app::App;
use crate::error::Result;

pub async fn follow(app: &App<'_>, mut next: Next) -> Result<()> {
    while let Some((action, flags)) = next {
        next = match action {
            Action::Route(id) => follow_up::route(app, id, flags).await?,
            Action::Implement(id) => Box::pin(implement::start(app, &id, None, &flags)).await?,
            Action::Batch(ids) => batch::start(app, &ids, &flags).await.map(|()| None)?,
            Action::Plan(id) => {
                let planned = Box::pin(plan::session(app, id.as_ref(), &flags)).await?;
                plan::go_on(app, planned, &flags).await?
            }
            Action::Address(id) => Box::pin(comments::address(app, &id, &flags)).await?,
            Action::AwaitReviews(id) => Box::pin(comments::await_reviews(app, &id, &flags)).await?,
        };
    }
    Ok(())
}
