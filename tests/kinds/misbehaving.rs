//! A kind can do nothing but compute: guests that try more get a fault, and harm no other call.

use futures_util::future::join_all;
use holdgate::kind::{Fault, Reply, caps};

use super::guest::{FOR_EVER, Guest};

async fn build_with(code: &[(&str, &str)]) -> Result<Vec<u8>, Fault> {
    Guest::with(code).load().build_request("model", "{}", "text").await
}

#[tokio::test]
async fn each_way_of_running_away_is_a_fault_named_for_its_cause() {
    let recurse = ("declare", "(func $deeper (call $deeper))");
    let table = ("declare", "(table 1 funcref)");
    let grow_memory = "(loop $again (drop (memory.grow (i32.const 16))) (br $again))";
    let grow_table =
        "(loop $again (drop (table.grow (ref.null func) (i32.const 999))) (br $again))";
    assert_eq!(build_with(&[]).await, Ok(b"text".to_vec()));
    assert_eq!(build_with(&[("build", "unreachable")]).await, Err(Fault::Trap));
    assert_eq!(build_with(&[("build", FOR_EVER)]).await, Err(Fault::Deadline));
    assert_eq!(build_with(&[("build", grow_memory)]).await, Err(Fault::Memory));
    assert_eq!(build_with(&[table, ("build", grow_table)]).await, Err(Fault::Memory));
    assert_eq!(build_with(&[recurse, ("build", "(call $deeper)")]).await, Err(Fault::Stack));
}

#[tokio::test]
async fn slow_work_with_no_loop_in_it_meets_the_deadline_too() {
    let copy = "(memory.copy (i32.const 4096) (i32.const 4_000_000) (i32.const 60_000_000))";
    let code = format!("(drop (memory.grow (i32.const 1000))) {}", copy.repeat(2000));
    assert_eq!(build_with(&[("build", &code)]).await, Err(Fault::Deadline));
}

#[tokio::test]
async fn output_is_capped_and_must_lie_in_the_guests_memory() {
    let returning = async |pages: u32, length: usize| {
        let code = format!(
            "(drop (memory.grow (i32.const {pages}))) (i32.store (i32.const 132) (i32.const {length}))"
        );
        build_with(&[("build", &code)]).await.map(|request| request.len())
    };
    assert_eq!(returning(100, caps::OUTPUT).await, Ok(caps::OUTPUT));
    assert_eq!(returning(100, caps::OUTPUT + 1).await, Err(Fault::Output));
    assert_eq!(returning(0, 1 << 20).await, Err(Fault::Output));
}

#[tokio::test]
async fn a_score_outside_0_to_1_is_a_fault() {
    let scoring = async |score: &str| {
        let code = format!("(f64.store (i32.const 208) (f64.const {score}))");
        let kind = Guest::with(&[("parse", &code)]).load();
        kind.parse_response("{}", &Reply::default()).await.map(|reading| reading.score)
    };
    for score in ["nan", "-nan", "inf", "-inf", "-0.000001", "1.000001"] {
        assert_eq!(scoring(score).await, Err(Fault::Score), "{score}");
    }
    assert_eq!(scoring("0").await, Ok(Ok(0.0)));
    assert_eq!(scoring("1").await, Ok(Ok(1.0)));
}

#[tokio::test]
async fn nothing_is_carried_from_one_call_to_the_next() {
    // It returns all of its memory, having counted its calls in a global and put copies of the
    // chunk among its data, in a page that stays mapped, and in one that it grew.
    let hoard = "(global.set $calls (i32.add (global.get $calls) (i32.const 1)))
        (i32.store (i32.const 1024) (global.get $calls))
        (drop (memory.grow (i32.const 6)))
        (memory.copy (i32.const 600) (local.get $chunk) (local.get $length))
        (memory.copy (i32.const 100_000) (local.get $chunk) (local.get $length))
        (memory.copy (i32.const 500_000) (local.get $chunk) (local.get $length))
        (i64.store (i32.const 128) (i64.const 0x80000_00000000))";
    let calls = "(global $calls (mut i32) (i32.const 0))";
    let kind = Guest::with(&[("declare", calls), ("build", hoard)]).load();
    let memory_after = async |chunk| kind.build_request("model", "{}", chunk).await.unwrap();

    let untouched = memory_after("").await;
    for _ in 0..5 {
        let with_secret = memory_after("a secret").await;
        assert_eq!(memchr::memmem::find_iter(&with_secret, "a secret").count(), 4);
        assert!(memory_after("").await == untouched);
    }
}

#[tokio::test]
async fn a_call_that_is_slow_but_within_its_time_succeeds_however_many_wait() {
    let count_down = "(local.set $length (i32.const 30_000_000))
        (loop $again (br_if $again (local.tee $length (i32.sub (local.get $length) (i32.const 1)))))";
    let kind = Guest::with(&[("build", count_down)]).load();
    for request in join_all((0..8).map(|_| kind.build_request("model", "{}", "text"))).await {
        assert_eq!(request.unwrap(), b"text");
    }
}

/// On one thread, where any call that held the runtime would hold everything.
#[tokio::test(flavor = "current_thread")]
async fn endless_calls_hold_up_neither_other_kinds_nor_the_same_kinds_quick_calls() {
    let on_empty_text = format!("(if (i32.eqz (local.get $length)) (then {FOR_EVER}))");
    let looping = Guest::with(&[("build", &on_empty_text)]).load();
    let other = Guest::with(&[]).load();

    let endless: Vec<_> = (0..100)
        .map(|_| looping.clone())
        .map(|kind| tokio::spawn(async move { kind.build_request("model", "{}", "").await }))
        .collect();
    tokio::task::yield_now().await;
    for _ in 0..20 {
        other.build_request("model", "{}", "text").await.unwrap();
    }
    assert!(!endless.iter().any(|call| call.is_finished()), "the other kind waited for a loop");
    looping.build_request("model", "{}", "text").await.unwrap();

    for call in endless {
        assert_eq!(call.await.unwrap(), Err(Fault::Deadline));
    }
}
