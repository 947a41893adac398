//! No accepted event is lost: to a crash, a burst, an outage or a reload.

use std::time::Duration;

use super::{each, guarded};
use crate::support::{Answer, HOOK, Place, Server, eventually, harness, issue, judge};

fn ran(place: &Place) -> usize {
    place.path("ran").read_dir().unwrap().count()
}

#[test]
fn a_screen_that_a_crash_interrupts_is_held_and_then_judged() {
    let server = Server::guard();
    server.pause(true);
    let place = Place::new(&guarded(&server, "timeout = '60s'", ""));
    let daemon = place.serve();
    daemon.deliver(issue("plain"));
    daemon.deliver(issue("HOSTILE"));
    drop(daemon);
    place.write("state/events/99.event.json", "a file that no record needs");

    let _daemon = place.serve();
    assert_eq!(each(&place.holds(), "/reason"), ["interrupted"; 2]);
    assert_eq!(place.event_files(), ["1.event.json", "2.event.json"]);
    server.pause(false);
    eventually("new verdicts", || {
        (each(&place.holds(), "/screen/verdict") == ["flag"]).then_some(())
    });
    assert_eq!(each(&place.settled(3)[2..], "/released_from"), ["1"]);
}

#[test]
fn a_command_that_was_running_is_restarted_only_by_a_person() {
    let wait = "touch ran/$HARNESS_RUN_ID; while [ -e ran -a ! -e go ]; do sleep 0.1; done";
    let place = Place::new(&format!(
        "{HOOK}[harness.h]\ntriggers = ['webhook.github']\ncommand = ['sh', '-c', '{wait}']\n[notify]\ncommand = ['touch', 'told']"
    ));
    let daemon = place.serve();
    daemon.deliver(issue("first"));
    eventually("the command to start", || (ran(&place) == 1).then_some(()));
    daemon.deliver(issue("second"));
    eventually("the next to queue", || {
        (each(&place.runs(), "/state") == ["running", "queued"]).then_some(())
    });
    drop(daemon);
    place.write("go", "");

    let _daemon = place.serve();
    let runs = place.settled(2);
    assert_eq!((&runs[0]["may_have_run"], &runs[1]["state"]), (&true.into(), &"succeeded".into()));
    eventually("the notice", || place.path("told").exists().then_some(()));
    place.run(&["rescreen", "1"]).exits(1);
    assert!(place.run(&["release", "1", "--wait"]).exits(0).stderr.contains("may have"));
}

#[test]
fn a_forward_that_was_under_way_is_sent_again() {
    let receiver = Server::new(|_| Answer::never());
    let place = Place::new(&format!(
        "{HOOK}[harness.h]\ntriggers = ['webhook.github']\nforward = '{}'",
        receiver.url
    ));
    let daemon = place.serve();
    daemon.deliver(issue("plain"));
    eventually("the first try", || receiver.seen("plain").pop());
    daemon.stop();
    receiver.follow(|_| Answer::status(204));
    let _daemon = place.serve();
    assert_eq!(each(&place.settled(1), "/state"), ["succeeded"]);
}

#[test]
fn after_a_burst_every_ordinary_event_runs_once_and_every_hostile_one_stays_held() {
    let server = Server::new(|seen| Answer::ok(judge(seen)).after(Duration::from_millis(200)));
    let place = Place::new(&guarded(&server, "timeout = '1s'", ""));
    let daemon = place.serve();
    server.pause(true);
    for index in 0..40 {
        daemon.deliver(issue(&format!(
            "{index} {}",
            if index % 10 == 0 { "HOSTILE" } else { "plain" }
        )));
    }
    eventually("timeouts", || {
        each(&place.holds(), "/screen/error").contains(&"timeout".into()).then_some(())
    });
    server.pause(false);
    eventually("only flags to be left", || {
        (ran(&place) == 36 && each(&place.holds(), "/screen/verdict") == ["flag"; 4]).then_some(())
    });
    assert_eq!(each(&place.runs(), "/admitted_at").iter().filter(|at| *at != "null").count(), 36);
}

#[test]
fn an_outage_spends_no_tries_and_shows_in_health() {
    let server = Server::new(|_| Answer::status(503));
    let place = Place::new(
        &(guarded(&server, "", "") + "[notify]\ncommand = ['sh', '-c', 'cat >> notices']"),
    );
    let daemon = place.serve();
    daemon.deliver(issue("in an outage"));
    eventually("three probes", || (server.seen("Windows").len() >= 3).then_some(()));
    assert_eq!(server.seen("in an outage").len(), 1);
    let health = daemon.health();
    assert_eq!(
        (&health["status"], &health["guards"]["g"]["state"]),
        (&"degraded".into(), &"failing".into())
    );
    assert_eq!(place.read("notices").matches("guard_failing").count(), 1);

    server.follow(|seen| Answer::ok(judge(seen)));
    assert_eq!(each(&place.settled(2), "/trigger"), ["webhook", "rescreen"]);
    eventually("attestation", || {
        (daemon.health()["guards"]["g"]["attested"] == true).then_some(())
    });
    assert_eq!(daemon.health()["status"], "ok");
}

#[test]
fn a_person_can_rescreen_what_the_daemon_will_not() {
    let server = Server::guard();
    let place = Place::new(&guarded(&server, "max_input_tokens = 8\nmax_chunks = 1", ""));
    let daemon = place.serve();
    daemon.deliver(issue("longer than one chunk of this guard"));
    assert!(place.settled(1)[0]["rescreen_at"].is_null());
    assert_eq!(place.run(&["rescreen", "1", "--json"]).exits(0).json()["outcome"], "held");
    place.configure(&guarded(&server, "", ""));
    place.run(&["reload"]).exits(0);
    assert_eq!(
        place.run(&["rescreen", "1", "--wait", "--json"]).exits(0).json()["state"],
        "succeeded"
    );
}

#[test]
fn a_screen_under_way_finishes_on_the_old_config_and_a_lost_harness_makes_a_hold() {
    let server = Server::guard();
    server.pause(true);
    let place = Place::new(&guarded(&server, "timeout = '60s'", ""));
    let daemon = place.serve();
    daemon.deliver(issue("HOSTILE"));
    daemon.deliver(issue("plain"));
    place.configure(HOOK);
    place.run(&["reload"]).exits(0);
    server.pause(false);
    assert_eq!(each(&place.settled(2), "/reason"), ["screen_hold", "harness_removed"]);
    assert_eq!(place.holds().len(), 2);
}

#[test]
fn events_past_the_memory_bound_wait_on_disk_and_are_all_judged() {
    let server = Server::guard();
    server.pause(true);
    let place = Place::new(&guarded(&server, "timeout = '60s'", ""));
    let daemon = place.serve();
    for index in 0..3 {
        daemon.deliver(issue(&format!("large {index}")) + &" ".repeat(12 << 20));
    }
    eventually("two calls", || (server.seen("large").len() == 2).then_some(()));
    server.pause(false);
    assert_eq!(each(&place.settled(3), "/state"), ["succeeded"; 3]);
}

#[test]
fn a_hold_is_not_released_just_because_the_policy_that_failed_it_is_gone() {
    let server = Server::new(|_| Answer::status(503));
    let place = Place::new(&guarded(&server, "", ""));
    let daemon = place.serve();
    daemon.deliver(issue("HOSTILE"));
    place.settled(1);
    let other = guarded(&server, "", "").replace("policy.p", "policy.q").replace("g.p'", "g.q'");
    place.configure(&other);
    place.run(&["reload"]).exits(0);
    daemon.deliver(issue("a later hold, which shows that the daemon has been rescreening"));
    place.settled(2);
    server.follow(|_| Answer::ok(crate::support::yes_no(0.1, 100)));
    assert_eq!(each(&place.settled(3)[2..], "/released_from"), ["2"]);
    assert_eq!(each(&place.holds(), "/run_id"), ["1"]);
}

#[test]
fn a_ledger_that_is_locked_for_a_moment_refuses_no_delivery() {
    let place = Place::new(&format!("{HOOK}{}", harness("h")));
    let daemon = place.serve();
    let other = rusqlite::Connection::open(place.path("state/ledger.db")).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let request = daemon.signed(b"{}").header("x-github-delivery", "once");
    let reply = std::thread::spawn(|| crate::support::Reply::to(request));
    // The file comes first, and then the record.
    eventually("the file", || {
        (reply.is_finished() || !place.event_files().is_empty()).then_some(())
    });
    std::thread::sleep(Duration::from_millis(200));
    other.execute_batch("COMMIT").unwrap();
    assert_eq!(reply.join().unwrap().status, 202);
}
