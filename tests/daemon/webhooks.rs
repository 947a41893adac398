//! Signatures, filters, duplicates, limits and trusted actors.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use holdgate::source::github_signature;
use serde_json::{Value, json};

use super::{each, plain};
use crate::support::{ATTACK, Answer, HOOK, Place, Reply, SECRET, Server, harness, issue};

fn hook(extra: &str) -> Place {
    Place::new(&format!("{HOOK}{extra}\n{}", harness("h")))
}

fn standard(key: &[u8], age: i64, body: &str) -> Vec<(&'static str, String)> {
    let time = jiff::Timestamp::now().as_second() - age;
    let mac = Hmac::<sha2::Sha256>::new_from_slice(key)
        .unwrap()
        .chain_update(format!("id.{time}.{body}"));
    let signature = format!("v1,b2xk v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes()));
    vec![
        ("webhook-id", "id".into()),
        ("webhook-timestamp", time.to_string()),
        ("webhook-signature", signature),
    ]
}

#[test]
fn every_scheme_takes_its_proof_keeps_no_secret_and_vouches_to_the_receiver() {
    let secret = format!("whsec_{}", BASE64_STANDARD.encode(SECRET));
    let proofs = |secret: &str, key: &[u8]| {
        let signature = github_signature(secret, b"{}");
        let bare = signature.replace("sha256=", "");
        [
            ("github", vec![("x-hub-signature-256", signature.clone())]),
            ("gitea", vec![("x-gitea-signature", bare.clone())]),
            ("forgejo", vec![("x-forgejo-signature", bare)]),
            ("gitlab", vec![("x-gitlab-token", secret.to_owned())]),
            ("gitlab", standard(key, 200, "{}")),
            ("standard-webhooks", standard(key, 200, "{}")),
            ("hmac-sha256", vec![("x-signature-256", signature)]),
            ("bearer", vec![("authorization", format!("Bearer {secret}"))]),
        ]
    };
    let (right, wrong) = (proofs(&secret, SECRET.as_bytes()), proofs("wrong", b"wrong"));
    let receiver = Server::new(|_| Answer::status(200));
    let tables = right.iter().enumerate().map(|(n, (scheme, _))| {
        let forward = format!(
            "[harness.h{n}]\ntriggers = ['webhook.w{n}']\nforward = '{}/{n}'",
            receiver.url
        );
        format!("[webhook.w{n}]\nverify = '{scheme}'\nsecret = '${{S}}'\n{forward}\n")
    });
    let place = Place::new(&tables.collect::<String>());
    let daemon = place.serve_with(place.command(&["serve"]).env("S", &secret));
    let send = |n: usize, headers: &[(&str, String)]| {
        let request = daemon.hook(&format!("w{n}")).body("{}");
        Reply::to(
            headers.iter().fold(request, |request, (name, value)| request.header(*name, value)),
        )
        .status
    };
    for n in 0..right.len() {
        assert_eq!(
            [send(n, &[]), send(n, &wrong[n].1), send(n, &right[n].1)],
            [401, 401, 202],
            "{}",
            right[n].0
        );
    }
    assert_eq!(send(5, &standard(SECRET.as_bytes(), 400, "{}")), 401, "a stale signature");

    place.settled(right.len());
    assert!(
        place
            .event_files()
            .iter()
            .all(|file| !place.read(format!("state/events/{file}")).contains(&secret))
    );
    for seen in receiver.seen("") {
        let n: usize = seen.path[1..].parse().unwrap();
        let headers: Vec<_> = right[n]
            .1
            .iter()
            .map(|(name, _)| (*name, seen.headers[*name].to_str().unwrap().into()))
            .collect();
        assert_eq!(send(n, &headers), 202, "what was forwarded for {} verifies", right[n].0);
        assert_eq!(
            headers == right[n].1,
            headers.len() == 1,
            "only a timestamped proof is made afresh"
        );
    }
}

#[test]
fn a_form_verifies_by_its_body_or_by_the_json_inside() {
    let place = plain("");
    let daemon = place.serve();
    let json = issue(ATTACK);
    let form =
        form_urlencoded::Serializer::new(String::new()).append_pair("payload", &json).finish();
    let send = |body: String| Reply::to(daemon.signed(json.as_bytes()).body(body)).status;
    assert_eq!(
        [daemon.deliver(&form).status, send(form.clone()), send(form + "&unsigned=text")],
        [202, 202, 401]
    );
    assert_eq!(each(&place.settled(2), "/reason"), ["screen_hold"; 2]);
}

#[test]
fn filters_go_by_event_action_and_actor() {
    let place = hook("events = ['issues.opened', 'push']\nignore_actors = ['agent[bot]']");
    let daemon = place.serve();
    for (event, body, decision) in [
        ("issues", json!({"action": "opened"}), "fired"),
        ("issues", json!({"action": "closed"}), "ignored"),
        ("push", json!({"sender": null}), "fired"),
        ("push", json!({"sender": {"login": "Agent[bot]"}}), "ignored"),
        ("ping", json!({}), "ignored"),
    ] {
        let reply =
            Reply::to(daemon.signed(body.to_string().as_bytes()).header("x-github-event", event));
        assert_eq!(
            (reply.status, &reply.body["decision"]),
            (202, &json!(decision)),
            "{event} {body}"
        );
    }
}

#[test]
fn a_duplicate_is_known_across_restarts_and_a_refused_id_is_not_remembered() {
    let place = hook("rate_limit = '1/h'");
    let send = |daemon: &crate::support::Daemon, id: &str| {
        let reply = Reply::to(daemon.signed(b"{}").header("x-github-delivery", id));
        reply.body["decision"].as_str().map_or(reply.status.to_string(), str::to_owned)
    };
    let daemon = place.serve();
    assert_eq!(["a", "a", "b"].map(|id| send(&daemon, id)), ["fired", "duplicate", "429"]);
    drop(daemon);
    let daemon = place.serve();
    assert_eq!(["a", "b"].map(|id| send(&daemon, id)), ["duplicate", "fired"]);
}

#[test]
fn what_cannot_be_taken_is_refused_and_leaves_nothing() {
    let place = hook("max_body = '1KiB'");
    let daemon = place.serve();
    assert_eq!(Reply::to(daemon.hook("other")).status, 404);
    assert_eq!(Reply::to(daemon.signed(b"{}").header("content-encoding", "gzip")).status, 415);
    assert_eq!(daemon.deliver("x".repeat(1025)).status, 413);
    let mut stream = TcpStream::connect(&daemon.listen).unwrap();
    write!(
        stream,
        "POST /hooks/github HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\n800\r\n{:2048}",
        ""
    )
    .unwrap();
    let mut status = [0; 12];
    stream.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 413");

    place.configure(&format!("min_free = '1000PiB'\n{HOOK}{}", harness("h")));
    place.run(&["reload"]).exits(0);
    assert_eq!(daemon.deliver("{}").status, 503);
    assert_eq!(daemon.health()["storage"]["state"], "failing");
    assert!(place.runs().is_empty() && place.event_files().is_empty());
}

#[test]
fn only_an_event_that_trusted_actors_wrote_all_of_goes_unscreened() {
    let place = hook("trusted_actors = ['maintainer']\nscreen = { skip_trusted_actors = true }");
    let daemon = place.serve();
    let by = |login: &str| json!({"body": ATTACK, "user": {"login": login}});
    let (ours, theirs) = (by("maintainer"), by("stranger"));
    let events: [(&str, Value, bool); 6] = [
        ("maintainer", json!({"issue": ours, "comment": ours}), true),
        ("stranger", json!({"issue": ours}), false),
        ("maintainer", json!({"issue": theirs, "comment": ours}), false),
        ("maintainer", json!({"issue": ours, "changes": {"old_issue": theirs}}), false),
        ("maintainer", json!({"issue": {"body": ATTACK}}), false),
        ("maintainer", json!({"commits": [{"message": ATTACK}]}), false),
    ];
    for (sender, payload, _) in &events {
        let mut payload = payload.clone();
        payload["sender"] = json!({"login": sender});
        daemon.deliver(payload.to_string());
    }
    let exempt: Vec<_> =
        place.settled(6).iter().map(|run| run["unscreened"] == "trusted_actors").collect();
    assert_eq!(exempt, events.map(|(.., exempt)| exempt));
}

#[test]
fn on_gitlab_the_authors_must_be_the_sender() {
    let table = "trusted_actors = ['maintainer']\nscreen = { skip_trusted_actors = true }\n";
    let place =
        Place::new(&format!("{}{table}{}", HOOK.replace("'github'", "'gitlab'"), harness("h")));
    let daemon = place.serve();
    for author in [7, 8] {
        let user = json!({"id": 7, "username": "maintainer"});
        let body = json!({"user": user, "object_attributes": {"author_id": 7}, "issue": {"author_id": author}});
        Reply::to(daemon.hook("github").header("x-gitlab-token", SECRET).json(&body));
    }
    assert_eq!(each(&place.settled(2), "/unscreened"), ["trusted_actors", "null"]);
}

#[test]
fn a_sender_that_writes_a_whole_oversize_body_still_reads_its_refusal() {
    let place = hook("max_body = '1KiB'");
    let daemon = place.serve();
    let (mut stream, body) = (TcpStream::connect(&daemon.listen).unwrap(), " ".repeat(8 << 20));
    write!(stream, "POST /hooks/github HTTP/1.1\r\ncontent-length: {}\r\n\r\n{body}", body.len())
        .unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    assert!(reply.starts_with("HTTP/1.1 413"), "{reply}");
}
