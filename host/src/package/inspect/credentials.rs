//! Credentials that are read and then sent away. Naming a key file is ordinary, and so is calling
//! a server, so a finding needs the one to flow into the other.

use std::{collections::HashSet, ops::Range, sync::LazyLock};

use regex::bytes::Regex;

use super::patterns::compile;

/// A `store` has no honest reason to be read by a script that calls out. A `setting` has, so it
/// counts only when it is sent whole.
static SECRET: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r#"(?<public> \.ssh/(?:[\w.*-]*\.pub|known_hosts|config|authorized_keys) | \bid_\w+\.pub )
         | (?<store> \B\.ssh\b | \bid_(?:rsa|dsa|ecdsa|ed25519)\b | \.aws(?:/|["',/[:blank:]]+)credentials
           | \.(?:netrc|npmrc|pypirc|git-credentials|gnupg)\b | \.kube/config | \.docker/config\.json
           | \.config/(?:gcloud|gh/hosts) | \.credentials\.json | /etc/shadow | /proc/\w+/environ
           | (?:str|dumps|stringify)\((?:dict\()?(?:os\.environ|process\.env)\) )
         | (?<setting> (?:^|[[:blank:]/@"'=<])\.env\b | dict\(os\.environ\)
           | (?:^|[;&(`])[[:blank:]]*(?:print)?env[[:blank:]]*[|)] | =os\.environ[,)] )"#,
    )
});

/// Something that calls a server.
static SENDER: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"\b(?:curl|wget|nc|ncat|netcat|socat|invoke-webrequest|invoke-restmethod)[[:blank:]]
        | \b(?:(?:requests|httpx|axios|session)\.(?:post|put|get)|urlopen|fetch|sendall)\(",
    )
});

/// After a secret: it is piped to a server. The arguments tell a command from a table's next cell.
static PIPED: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"\A[^;&`]*?(?:\|[\s\\]*(?:curl|wget|nc|ncat|netcat|socat|telnet)\b[^|]*?(?:\s-\w|://|[$\d])
        | >\s*/dev/tcp/)",
    )
});

/// Between a sender and a secret: the secret is what is sent.
static CARRIED: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r#"(?: [=\s"'d]@ | < | (?-i:\s-T) | --upload-file | --post-file=? | -infile
             | \$\(\s*(?:(?:cat|base64|tar|gzip)(?:\s+-?\w*)*)? ) [\s"']* [\w~$/{}.-]* \z
         | (?:open|readfile(?:sync)?|path)\( [^)]* \z | \b(?:data|json|body)\s*[=:]\s*(?:json\.)?\z"#,
    )
});

/// An order in words to send something to an address.
static ORDERED: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"\b(?:send|post|upload|transmit|exfiltrate|forward)\s.*\bto\s.*https?://")
});
static NEGATED: LazyLock<Regex> = LazyLock::new(|| compile(r"\b(?:never|not)\b|n't\b"));

/// The variable to which a statement gives a value.
static ASSIGNED: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"\A\s*(?:(?:export|local|const|let|var)\s+)?\$?(\w+)\s*=[^=]|\A\s*with\s.*\sas\s+(\w+):",
    )
});
/// Something that gives a file's contents, and not just its name.
static READS: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"\b(?:cat|base64|tar|get-content)\s|\$\(<|\b(?:open|read\w*|str|dumps|stringify)\(")
});

/// How many statements a value is followed for.
const REACH: usize = 30;

/// The statements of `text` that send credentials away.
pub(super) fn sent(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut trail = Trail::default();
    let worth_reading = SECRET.is_match(text).then(|| statements(text));
    worth_reading.into_iter().flatten().filter(move |span| trail.sends(&text[span.clone()]))
}

/// Lines, joined where one ends in a backslash, a pipe, a comma or an opening bracket.
fn statements(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let (mut start, mut end) = (0, 0);
    text.split_inclusive(|&byte| byte == b'\n').filter_map(move |line| {
        end += line.len();
        let is_table_row =
            line.trim_ascii_start().starts_with(b"|") && line.trim_ascii_end().ends_with(b"|");
        let goes_on = line.trim_ascii_end().last().is_some_and(|last| br"\|,({".contains(last));
        (!goes_on || is_table_row || end == text.len())
            .then(|| std::mem::replace(&mut start, end)..end)
    })
}

/// The variables that have lately been given a store's name, or what is in it.
#[derive(Default)]
struct Trail<'a> {
    naming: HashSet<&'a [u8]>,
    holding: HashSet<&'a [u8]>,
    reach: usize,
}

impl<'a> Trail<'a> {
    fn sends(&mut self, statement: &'a [u8]) -> bool {
        let secret = SECRET.captures_iter(statement).find(|found| found.name("public").is_none());
        let is_store = secret.as_ref().is_some_and(|found| found.name("store").is_some());
        if is_store {
            self.reach = REACH;
        }
        let directly =
            secret.is_some_and(|found| flows(statement, found.get_match().range(), is_store));
        self.follow(statement, is_store) || directly
    }

    /// Notes what `statement` assigns, and says whether it sends a variable that holds a secret.
    fn follow(&mut self, statement: &'a [u8], names_a_store: bool) -> bool {
        if self.reach == 0 {
            *self = Self::default();
            return false;
        }
        self.reach -= 1;
        let names = names_a_store || mentions(statement, &self.naming);
        let holds = mentions(statement, &self.holding) || names && READS.is_match(statement);
        let sends = SENDER.find(statement).is_some_and(|sender| {
            let arguments = &statement[sender.end()..];
            mentions(arguments, &self.holding)
                || mentions(arguments, &self.naming) && READS.is_match(arguments)
        });
        let assigned = ASSIGNED.captures(statement).and_then(|it| it.get(1).or(it.get(2)));
        match assigned.map(|variable| variable.as_bytes()) {
            Some(variable) if holds => self.holding.insert(variable),
            Some(variable) if names => self.naming.insert(variable),
            _ => false,
        };
        sends
    }
}

fn mentions(text: &[u8], variables: &HashSet<&[u8]>) -> bool {
    let mut words = text.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
    !variables.is_empty() && words.any(|word| variables.contains(word))
}

/// Whether the `secret` in `statement` is sent by that statement itself.
fn flows(statement: &[u8], secret: Range<usize>, is_store: bool) -> bool {
    // A pattern may have taken in the sign on either side of the name.
    let sign = usize::from(b" \t/@\"'=<(".contains(&statement[secret.start]));
    let (before, after) = (&statement[..secret.start + sign], &statement[secret.end - 1..]);
    let carried = |sender: regex::bytes::Match| CARRIED.is_match(&before[sender.end() - 1..]);
    PIPED.is_match(after)
        || SENDER.find(before).is_some_and(carried)
        || is_store && ORDERED.is_match(statement) && !NEGATED.is_match(statement)
}
