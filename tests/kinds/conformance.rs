//! The conformance runner: what it catches, what it says, and how it rewrites cases.

use std::fs;

use holdgate::authoring::conformance::{self, Cases, Subject};
use holdgate::kind::Origin;
use tempfile::NamedTempFile;

use super::guest::{Guest, SANDBOX};

/// Makes the request a JSON string, by putting quotes around what lies at the chunk.
const NAIVE_JSON: &str = "
    (i32.store8 (i32.sub (local.get $chunk) (i32.const 1)) (i32.const 34))
    (i32.store8 (i32.add (local.get $chunk) (local.get $length)) (i32.const 34))
    (i32.store (i32.const 128) (i32.sub (local.get $chunk) (i32.const 1)))
    (i32.store (i32.const 132) (i32.add (local.get $length) (i32.const 2)))";

fn saved(text: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    file
}

/// The failed checks, as they are printed.
async fn failures(origin: Origin, cases: &Cases) -> String {
    let subject = Subject::load(&SANDBOX, origin).unwrap();
    let checks = conformance::test(&subject, cases, &[]).await;
    checks.iter().filter(|check| !check.passed).map(|check| format!("{check}\n")).collect()
}

async fn labels_failures(cases: impl AsRef<[u8]>) -> String {
    failures(Origin::BuiltIn("labels"), &Cases::read(saved(cases).path()).unwrap()).await
}

async fn blessed(origin: Origin, text: &str) -> String {
    let (subject, file) = (Subject::load(&SANDBOX, origin).unwrap(), saved(text));
    conformance::bless(&subject, &mut Cases::read(file.path()).unwrap()).await.unwrap();
    fs::read_to_string(file).unwrap()
}

#[tokio::test]
async fn with_no_cases_each_breach_of_the_contract_is_still_named() {
    let sends_a_constant = "(i64.store (i32.const 128) (i64.const 0x1_00000203))";
    let dies_on_long_text =
        "(if (i32.gt_u (local.get $length) (i32.const 9999)) (then unreachable))";
    let leaves_base_url = "(i32.store8 (i32.const 516) (i32.const 47))";
    for (code, complaint) in [
        (("parse", ""), "an empty reply scores 0.5"),
        (("parse", "unreachable"), "for an empty reply, the kind trapped in `parse-response`"),
        (("build", NAIVE_JSON), "the request is not JSON"),
        (("build", sends_a_constant), "no string in the request holds all"),
        (("build", dies_on_long_text), "the caps\n       the kind trapped in `build-request`"),
        (("configure", leaves_base_url), "the kind asks for the path `/hat`"),
    ] {
        let failed = failures(Guest::with(&[code]).origin(), &Cases::default()).await;
        assert!(failed.contains(complaint), "{failed}");
    }
}

#[tokio::test]
async fn a_trap_comes_with_the_note_that_the_guest_left() {
    let note = r#"(data $note "HOLDGATE PANIC: no such\0akey\1b[J\00")"#;
    let panic = "(memory.init $note (i32.const 2000) (i32.const 0) (i32.const 31)) unreachable";
    let guest = Guest::with(&[("declare", note), ("build", panic), ("parse", "unreachable")]);
    let failed = failures(guest.origin(), &Cases::default()).await;
    assert!(failed.contains("in `build-request`: no such key\\u{1b}[J\n"), "{failed}");
    assert!(failed.contains("in `parse-response`\n"), "{failed}");
}

#[tokio::test]
async fn a_wrong_byte_is_pointed_at() {
    let failed = labels_failures(
        r#"[[case]]
        name = "greeting"
        chunk = "héllo"
        expect.request = '{"model":"model","messages":[{"role":"user","content":"hello"}]}'"#,
    )
    .await;
    let (heading, rest) = failed.split_once('\n').unwrap();
    assert!(heading.starts_with("FAIL greeting (") && heading.ends_with(":2)"), "{heading}");
    let shown = r#"       `request` differs at byte 56
         expected: …ssages":[{"role":"user","content":"hello"}]}
         actual:   …ssages":[{"role":"user","content":"héllo"}],"max_tokens":32,"temperatur…
                                                        ^
"#;
    assert_eq!(rest, shown);
}

#[tokio::test]
async fn a_case_passes_only_if_it_expects_exactly_what_comes_back() {
    let case = r#"[[case]]
        name = "safe"
        reply = '{"model":"m","choices":[{"message":{"content":"safe"}}]}'"#;
    let with = async |expect: &str| labels_failures(format!("{case}\n{expect}")).await;
    assert_eq!(with("expect = { score = 0, served_model = 'm' }").await, "");
    for (expect, complaint) in [
        ("", "--bless"),
        ("expect = { score = 0 }", "`served_model` differs"),
        ("expect = { score = 0.00001, served_model = 'm' }", "`score` differs"),
        ("expect = { score = nan, served_model = 'm' }", "`score` differs"),
        ("expect = { score = 0, served_model = 'm', scroe = 1 }", "`scroe` differs"),
    ] {
        assert!(with(expect).await.contains(complaint), "{expect}");
    }
}

#[tokio::test]
async fn a_kind_that_takes_no_thresholds_may_not_score_a_half() {
    let guest = Guest::with(&[("configure", "(i32.store8 (i32.const 96) (i32.const 0))")]);
    let file = saved("[[case]]\nname = 'half'\nreply = ''\nexpect.score = 0.5");
    let failed = failures(guest.origin(), &Cases::read(file.path()).unwrap()).await;
    assert!(failed.contains("must be 0 or 1"), "{failed}");
}

#[tokio::test]
async fn cases_saved_on_windows_expect_the_same_bytes() {
    let text = "\u{feff}[[case]]\nname = 'lines'\nchunk = '''a\nb'''\nexpect.request = \"a\\nb\"";
    let file = saved(text.replace('\n', "\r\n"));
    let failed = failures(Guest::with(&[]).origin(), &Cases::read(file.path()).unwrap()).await;
    assert!(!failed.contains("FAIL lines"), "{failed}");
}

#[test]
fn a_file_with_no_cases_or_a_misspelt_key_is_an_error_not_a_pass() {
    for (text, complaint) in
        [("", "holds no cases"), ("[[case]]\nname = ''\nchunks = ''", "line 3")]
    {
        let error = Cases::read(saved(text).path()).unwrap_err().to_string();
        assert!(error.contains(complaint), "{error}");
    }
}

#[tokio::test]
async fn blessing_rewrites_expect_however_it_is_written_and_nothing_else() {
    let guest = Guest::with(&[]);
    let head = "# Mine.\n[[case]]\nname = 'a' # why\nchunk = '''x\ny'''\n";
    let tail = "\n# Right already.\n[[case]]\nname = 'b'\nreply = ''\nexpect = { score = 0.50 }";
    let right = "expect.request = \"\"\"\nx\ny\"\"\"\n";
    for wrong in [
        "",
        "expect.score = 1\nexpect.request = '''\nold\n'''\n",
        "expect = { score = 1 }\n",
        "expect = {\n  score = 1,\n}\n",
        "[case.expect]\nscore = 1\n",
    ] {
        let text = blessed(guest.origin(), &format!("{head}{wrong}{tail}")).await;
        assert_eq!(text, format!("{head}{right}{tail}"));
    }
    let settings = "[case.settings]\nkey = 1";
    let text = blessed(guest.origin(), &format!("{head}{settings}")).await;
    assert_eq!(text, format!("{head}{right}{settings}"));
    assert_eq!(blessed(guest.origin(), head.trim_end()).await, format!("{head}{right}"));
}

#[tokio::test]
async fn a_fault_is_never_blessed() {
    let guest = Guest::with(&[("build", "unreachable")]);
    let text = "[[case]]\nname = 'a'\nchunk = 'x'\nexpect.request = 'x'\n";
    assert_eq!(blessed(guest.origin(), text).await, text);
}
