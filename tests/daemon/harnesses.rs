//! Commands, forwards, turns and hours.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use holdgate::harness::Hours;

use super::{each, plain};
use crate::support::{
    ATTACK, Answer, HOOK, Place, Reply, SECRET, Server, eventually, harness, issue,
};

fn with(table: &str) -> Place {
    Place::new(&format!("{HOOK}[harness.h]\ntriggers = ['webhook.github']\n{table}"))
}

#[test]
fn a_command_gets_its_run_and_no_secret_or_event_text() {
    let place = with("command = ['env']\nenv_file = 'all.env'");
    place.write("all.env", format!("HOOK_SECRET={SECRET}\nOWN=value"));
    let daemon = place.serve();
    daemon.deliver(issue("event text"));
    place.settled(1);
    let variables = place.read("state/events/1.stdout");
    for expected in [
        "HARNESS_RUN_ID=1",
        "HARNESS_RUN_SOURCE=webhook.github",
        "HARNESS_RUN_TRIGGER=webhook",
        "/1.event.json",
        "OWN=value",
    ] {
        assert!(variables.contains(expected), "{expected}");
    }
    assert!(!variables.contains(SECRET) && !variables.contains("event text"));
}

#[test]
fn a_timeout_ends_the_whole_process_group() {
    let place = with(
        "command = ['sh', '-c', '(trap \"\" TERM; exec sleep 100) & echo $! > child; wait']\ntimeout = '1s'",
    );
    let daemon = place.serve();
    daemon.deliver("{}");
    assert_eq!(each(&place.settled(1), "/reason"), ["timeout"]);
    let child = place.read("child");
    eventually("the child to end", || {
        let state =
            std::process::Command::new("ps").args(["-o", "stat=", "-p", child.trim()]).output();
        let state =
            state.map(|ps| String::from_utf8_lossy(&ps.stdout).into_owned()).unwrap_or_default();
        (state.trim().is_empty() || state.trim().starts_with('Z')).then_some(())
    });
}

#[test]
fn output_is_capped_without_stopping_the_command() {
    let place = with("command = ['sh', '-c', 'head -c 3000000 /dev/zero; exit 7']");
    let daemon = place.serve();
    daemon.deliver("{}");
    assert_eq!(each(&place.settled(1), "/exit_code"), ["7"]);
    assert_eq!(place.read("state/events/1.stdout").len(), 1 << 20);
}

#[test]
fn a_command_that_cannot_start_makes_a_hold() {
    let place = with("command = ['./no-such-program']");
    let daemon = place.serve();
    daemon.deliver("{}");
    place.settled(1);
    assert_eq!(each(&place.holds(), "/reason"), ["undeliverable"]);
    assert_eq!(daemon.health()["status"], "degraded");
}

#[test]
fn runs_take_turns_oldest_first() {
    let script = "while [ -e ran -a ! -e go ]; do sleep 0.05; done";
    let place = with(&format!(
        "command = ['sh', '-c', '{script}']\nmax_concurrent = 2\nscreen = {{ mode = 'off' }}"
    ));
    let daemon = place.serve();
    (0..4).for_each(|_| drop(daemon.deliver("{}")));
    eventually("two to run", || {
        (each(&place.runs(), "/state") == ["running", "running", "queued", "queued"]).then_some(())
    });
    assert!(
        daemon
            .get("/metrics")
            .body
            .as_str()
            .unwrap()
            .contains("holdgate_queue_depth{harness=\"h\"} 2")
    );
    place.write("go", "");
    place.settled(4);
}

#[test]
fn a_forward_is_the_original_request_retried_until_it_is_taken() {
    let tries = AtomicUsize::new(0);
    let receiver =
        Server::new(move |_| Answer::status([503, 429, 200][tries.fetch_add(1, Relaxed)]));
    let place = with(&format!("forward = '{}'", receiver.url));
    let daemon = place.serve();
    let body = issue("plain") + "\n";
    Reply::to(daemon.signed(body.as_bytes()).header("x-own", "kept").header("cookie", "dropped"));
    assert_eq!(each(&place.settled(1), "/state"), ["succeeded"]);
    let last = receiver.seen("").pop().unwrap();
    assert_eq!(
        (last.body, &last.headers["x-own"], last.headers.get("cookie")),
        (body, &"kept".parse().unwrap(), None)
    );
}

#[test]
fn a_forward_that_is_turned_down_or_never_taken_makes_a_hold() {
    for (status, is_retried) in [(400, false), (500, true)] {
        let receiver = Server::new(move |_| Answer::status(status));
        let place = with(&format!("forward = '{}'\ntimeout = '2s'", receiver.url));
        let daemon = place.serve();
        daemon.deliver("{}");
        place.settled(1);
        assert_eq!(each(&place.holds(), "/reason"), ["undeliverable"]);
        assert_eq!(receiver.seen("").len() > 1, is_retried);
        assert_eq!(daemon.health()["forwards"]["h"]["state"], "failing");
    }
}

#[test]
fn outside_its_hours_a_harness_skips_and_then_catches_up_once() {
    let far_day = (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(72)).strftime("%a");
    let table = |hours: &str| {
        format!(
            "command = ['sh', '-c', 'echo \"[$HARNESS_EVENT_FILE]\"']\ncatch_up = true\noperating_hours = '{hours}'"
        )
    };
    let place = with(&table(&format!("TZ=UTC {far_day} 00:00-24:00")));
    let daemon = place.serve();
    daemon.deliver(issue(ATTACK));
    daemon.deliver(issue("plain"));
    let runs = place.settled(2);
    assert_eq!(each(&runs, "/reason"), ["outside_hours"; 2]);
    assert!(runs[0]["screen"].is_null() && place.event_files().is_empty());

    place.configure(&format!(
        "{HOOK}[harness.h]\ntriggers = ['webhook.github']\n{}",
        table("00:00-24:00")
    ));
    place.run(&["reload"]).exits(0);
    assert_eq!(place.settled(3)[2]["trigger"], "catch_up");
    assert_eq!(place.read("state/events/3.stdout"), "[]\n");
}

#[test]
fn hours_end_exclusively_run_overnight_and_follow_their_zone() {
    let within =
        |hours: &str, time: &str| hours.parse::<Hours>().unwrap().contains(time.parse().unwrap());
    // 2026-07-03 is a Friday.
    assert!(within("TZ=Europe/Paris Mon-Fri 09:00-18:00", "2026-07-03T07:00Z"));
    assert!(!within("TZ=Europe/Paris Mon-Fri 09:00-18:00", "2026-07-03T16:00Z"));
    assert!(within("TZ=UTC Fri 22:00-06:00", "2026-07-04T05:59Z"));
    assert!(!within("TZ=UTC Fri 22:00-06:00", "2026-07-03T05:59Z"));
    assert!(within("TZ=UTC 01:00-02:00; sat-mon, Wed 23:00-24:00", "2026-07-05T23:59Z"));
    for wrong in [
        "",
        "TZ=Mars/Base 09:00-10:00",
        "Mon",
        "Fun 09:00-10:00",
        "09:00-25:00",
        "9-5",
        "09:00-09:00",
    ] {
        assert!(wrong.parse::<Hours>().is_err(), "{wrong}");
    }
}

#[test]
fn trigger_replays_an_event_file_or_a_bare_body_unscreened() {
    let place = plain(&harness("other"));
    let _daemon = place.serve();
    place.write("body.json", issue(ATTACK));
    place.run(&["trigger", "h", "--event", "body.json", "--wait"]).exits(0);
    place.run(&["trigger", "other", "--event", "ran/1", "--wait"]).exits(0);
    assert!(place.read("ran/2").ends_with(&format!("\"body\":{}}}}}", issue(ATTACK))));
    assert_eq!(each(&place.runs(), "/unscreened"), ["operator"; 2]);
    place.write("cut.json", &place.read("ran/1")[..250]);
    assert!(
        place
            .run(&["trigger", "h", "--event", "cut.json"])
            .exits(1)
            .stderr
            .contains("not an event file")
    );
    assert!(place.run(&["trigger", "nobody"]).exits(1).stderr.contains("no harness"));
}

#[test]
fn events_that_take_over_the_files_of_a_stream_keep_their_own_bytes_and_none_lingers() {
    const COUNT: usize = 100;
    let receiver = Server::new(|_| Answer::status(200));
    let place = with(&format!("forward = '{}'\nkeep_runs = 0\nmax_concurrent = 64", receiver.url));
    let daemon = place.serve();
    receiver.pause(true);
    (0..COUNT).for_each(|_| drop(daemon.deliver(issue(&"earlier ".repeat(100)))));
    // A backup by hard links must not change with the file that it shares.
    std::fs::hard_link(place.path("state/events/1.event.json"), place.path("backup")).unwrap();
    let backup = place.read("backup");
    receiver.pause(false);
    eventually("the files to be given up", || {
        place.runs()[0]["event_file"].is_null().then_some(())
    });

    (0..5).for_each(|_| drop(daemon.deliver(issue(ATTACK))));
    for hold in &place.settled(COUNT + 5)[COUNT..] {
        place.run(&["verify", &hold["run_id"].to_string()]).exits(0);
    }
    eventually("only the holds' files to be left", || {
        (place.event_files().len() == 5).then_some(())
    });
    assert_eq!(place.read("backup"), backup);
}
