//! Who wrote what an event says. A maintainer's label event embeds a stranger's whole issue, so the
//! sender alone proves nothing.

use serde_json::Value;

/// The members that hold somebody's issue, request or comment.
const WRITTEN: [&str; 5] = ["issue", "pull_request", "comment", "review", "discussion"];
const GITLAB_WRITTEN: [&str; 5] =
    ["object_attributes", "issue", "merge_request", "snippet", "commit"];

/// Whether a GitHub, Gitea or Forgejo payload embeds some writing, and only by `trusted` authors.
pub(super) fn all_trusted(payload: &Value, trusted: &dyn Fn(&str) -> bool) -> bool {
    let is_trusted = |written: &Value| {
        // A migrated issue belongs to whoever imported it, not to whoever wrote it.
        let is_migrated = written["original_author"].as_str().is_some_and(|name| !name.is_empty());
        !is_migrated && written["user"]["login"].as_str().is_some_and(trusted)
    };
    all_of_some(payload, &WRITTEN, &is_trusted) && every_body(payload, &is_trusted)
}

/// Whether a GitLab payload embeds some writing, and only by its sender. It names no other author.
pub(super) fn all_by_sender(payload: &Value) -> bool {
    let sender = payload["user"]["id"].as_u64();
    sender.is_some()
        && all_of_some(payload, &GITLAB_WRITTEN, &|written| written["author_id"].as_u64() == sender)
}

fn all_of_some(payload: &Value, members: &[&str], passes: &dyn Fn(&Value) -> bool) -> bool {
    let mut embedded =
        members.iter().map(|&name| &payload[name]).filter(|value| !value.is_null()).peekable();
    embedded.peek().is_some() && embedded.all(passes)
}

/// Writing turns up under other names too: a sub-issue, a thread, the issue before a transfer.
fn every_body(value: &Value, passes: &dyn Fn(&Value) -> bool) -> bool {
    match value {
        Value::Array(items) => items.iter().all(|item| every_body(item, passes)),
        Value::Object(members) => {
            let is_writing = members.get("body").is_some_and(|body| !body.is_object());
            (!is_writing || passes(value))
                && members.values().all(|member| every_body(member, passes))
        }
        _ => true,
    }
}
