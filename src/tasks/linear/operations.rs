//! Every operation that wade sends to Linear.

/// Selects an issue. With `ISSUES` it costs some 5,000 of the 10,000 points that a query may.
macro_rules! with_task {
    ($operation:literal) => {
        concat!(
            $operation,
            " fragment Task on Issue {
                id identifier previousIdentifiers title description url createdAt trashed
                team { key } state { type } parent { identifier }
                labels(first: 20) { nodes { id name } pageInfo { hasNextPage endCursor } }
                children(first: 20, includeArchived: true) {
                    nodes { identifier trashed state { type } } pageInfo { hasNextPage endCursor } }
                inverseRelations(first: 20) {
                    nodes { type issue { identifier trashed } } pageInfo { hasNextPage endCursor } } }"
        )
    };
}

pub const ISSUES: &str = with_task!(
    "query Issues($filter: IssueFilter!, $after: String) {
        issues(filter: $filter, first: 40, after: $after, includeArchived: true) {
            nodes { ...Task } pageInfo { hasNextPage endCursor } } }"
);

pub const ISSUE: &str = with_task!("query Issue($id: String!) { issue(id: $id) { ...Task } }");

pub const MORE_LABELS: &str = "query MoreLabels($id: String!, $after: String) { issue(id: $id) {
    labels(first: 250, after: $after) { nodes { id name } pageInfo { hasNextPage endCursor } } } }";

pub const MORE_CHILDREN: &str =
    "query MoreChildren($id: String!, $after: String) { issue(id: $id) {
    children(first: 250, after: $after, includeArchived: true) {
        nodes { identifier trashed state { type } } pageInfo { hasNextPage endCursor } } } }";

pub const MORE_RELATIONS: &str =
    "query MoreRelations($id: String!, $after: String) { issue(id: $id) {
    inverseRelations(first: 250, after: $after) {
        nodes { type issue { identifier trashed } } pageInfo { hasNextPage endCursor } } } }";

pub const PULSES: &str = "query Pulses($filter: IssueFilter!, $after: String) {
    issues(filter: $filter, first: 250, after: $after, includeArchived: true) {
        nodes { identifier updatedAt trashed state { type }
            comments(first: 1, orderBy: updatedAt) { nodes { id updatedAt } } }
        pageInfo { hasNextPage endCursor } } }";

pub const TEAM: &str = "query Team($key: String!) {
    teams(filter: { key: { eqIgnoreCase: $key } }, first: 1) {
        nodes { id name states(first: 100) { nodes { id name type position } } } } }";

pub const LABELS: &str = "query Labels($name: String!) {
    issueLabels(filter: { name: { eqIgnoreCase: $name } }, first: 250) {
        nodes { id isGroup team { id } } } }";

pub const COMMENTS: &str = "query Comments($id: String!, $after: String) { issue(id: $id) {
    comments(first: 100, after: $after) {
        nodes { id body url createdAt updatedAt
            user { displayName isMe guest app } externalUser { displayName } botActor { type } }
        pageInfo { hasNextPage endCursor } } } }";

pub const COMMENT: &str = "query Comment($id: String!) { comment(id: $id) { id } }";

pub const HISTORY: &str = "query History($id: String!, $after: String) { issue(id: $id) {
    history(first: 100, after: $after) {
        nodes { createdAt updatedAt updatedDescription toTitle addedLabels { name }
            actor { displayName guest } descriptionUpdatedBy { displayName guest } }
        pageInfo { hasNextPage endCursor } } } }";

pub const CREATE: &str = with_task!(
    "mutation Create($input: IssueCreateInput!) {
        issueCreate(input: $input) { success issue { ...Task } } }"
);

pub const UPDATE: &str = "mutation Update($id: String!, $input: IssueUpdateInput!) {
    issueUpdate(id: $id, input: $input) { success } }";

pub const CREATE_LABEL: &str = "mutation CreateLabel($input: IssueLabelCreateInput!) {
    issueLabelCreate(input: $input) { success issueLabel { id } } }";

pub const CREATE_COMMENT: &str = "mutation CreateComment($input: CommentCreateInput!) {
    commentCreate(input: $input) { success } }";
