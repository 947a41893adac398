//! Times the mechanical layer on one thread: beside its peers on ordinary text, or alone on
//! crafted text.
//!
//! ```sh
//! cargo run --release -- DATA_FOLDER
//! cargo run --release -- --crafted [NAME]
//! ```

mod corpus;
mod crafted;

use std::hint::black_box;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use bench_mechanical::mechanical::{Scanner, Severity};
use promptfirewall::ScanConfig;

/// The screens take turns on each batch of texts, and the best round of each counts, since other
/// load only adds time.
const BATCHES: usize = 16;
const ROUNDS: usize = 5;

/// A screen, which says whether it flags a text.
type Screen<'a> = &'a dyn Fn(&str) -> bool;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--crafted"] => time_crafted(""),
        ["--crafted", name] => time_crafted(name),
        [data] => beside_peers(Path::new(data)),
        _ => bail!("usage: bench-mechanical DATA_FOLDER | --crafted [NAME]"),
    }
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let start = Instant::now();
    (black_box(work()), start.elapsed())
}

fn beside_peers(data: &Path) -> Result<()> {
    for (script, text) in [("Latin", "hello"), ("any other script", "привет")] {
        let first_scan = || timed(|| Scanner::new(&[]).map(|scanner| scanner.scan(text))).1;
        let cold = first_scan();
        let best = (0..ROUNDS).map(|_| first_scan()).fold(cold, Duration::min);
        println!("Compiling the rules for {script}: {cold:.1?} at first, {best:.1?} at best");
    }

    let (scanner, config) = (Scanner::new(&[])?, ScanConfig::injection_only());
    let screens: [Screen; 3] = [
        &|text| scanner.scan(text).iter().any(|finding| finding.severity == Severity::Flag),
        &|text| !promptfirewall::scan(text, &config).is_safe,
        &|text| !parry_guard_core::scan_injection_only(text).is_clean(),
    ];
    println!("\nMB/s (texts flagged)");
    println!(
        "{:30}{:>7}{:>16}{:>16}{:>16}  ratios",
        "", "texts", "holdgate", "promptfirewall", "parry"
    );
    for (name, prefixes) in corpus::GROUPS {
        let texts = corpus::load(data, prefixes)?;
        let mut totals = [(0, Duration::ZERO); 3];
        for batch in texts.chunks(texts.len().div_ceil(BATCHES)) {
            for (screen, (flagged, time)) in screens.iter().zip(&mut totals) {
                let round = |_| timed(|| batch.iter().filter(|text| screen(text)).count());
                let best = (0..ROUNDS).map(round).min().unwrap_or_default();
                (*flagged, *time) = (*flagged + best.0, *time + best.1);
            }
        }
        let megabytes = texts.iter().map(String::len).sum::<usize>() as f64 / 1e6;
        print!("{name:30}{:>7}", texts.len());
        for (flagged, time) in totals {
            print!("{:>16}", format!("{:.1} ({flagged})", megabytes / time.as_secs_f64()));
        }
        let [ours, first, second] = totals.map(|(_, time)| time.as_secs_f64());
        println!("  {:.1}x, {:.1}x", first / ours, second / ours);
    }
    Ok(())
}

fn time_crafted(wanted: &str) -> Result<()> {
    let scanner = Scanner::new(&[])?;
    println!("{:28}{:>8}{:>14}  rules", "25 MB of", "CPU s", "memory/input");
    for (name, make) in crafted::ALL.iter().filter(|(name, _)| name.contains(wanted)) {
        let text = make();
        // Linux then forgets the peak, so that it is the scan's own, with its input.
        std::fs::write("/proc/self/clear_refs", "5")?;
        let start = processor_time()?;
        let findings = scanner.scan(&text);
        let time = processor_time()? - start;
        let memory = peak_bytes()? / text.len() as f64;
        let rules: std::collections::BTreeSet<_> =
            findings.iter().map(|found| found.rule).collect();
        println!("{name:28}{:>8.2}{memory:>14.1}  {rules:?}", time.as_secs_f64());
    }
    Ok(())
}

/// The time for which this thread has run, which other load does not add to.
fn processor_time() -> Result<Duration> {
    let statistics = std::fs::read_to_string("/proc/thread-self/schedstat")?;
    Ok(Duration::from_nanos(statistics.split(' ').next().unwrap_or_default().parse()?))
}

fn peak_bytes() -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    match status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB")) {
        Some(kibibytes) => Ok(kibibytes.trim().parse::<f64>()? * 1024.0),
        None => bail!("/proc/self/status gives no peak memory"),
    }
}
