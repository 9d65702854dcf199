//! Timing, reporting, and running the peers that are not Rust.

use std::collections::HashMap;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use cust::context::CurrentContext;

const MAX_RUNS: usize = 201;
const BUDGET: Duration = Duration::from_millis(300);
const QUICK_BUDGET: Duration = Duration::from_millis(20);

/// The argument for fewer repeats, smaller transfers, and none of the slowest peers and compiles.
pub const QUICK: &str = "--quick";

/// It needs CuPy and PyTorch.
pub const PYTHON_PEERS: &str = include_str!("peers.py");

/// Runs once, and gives its seconds.
type Contender<'a> = &'a mut dyn FnMut() -> Result<f64>;

pub fn is_quick() -> bool {
    std::env::args().any(|argument| argument == QUICK)
}

/// The median wall time of `work` and of the GPU finishing it, in seconds. What `work` returns is
/// dropped off the clock.
pub fn time<R>(mut work: impl FnMut() -> Result<R>) -> Result<f64> {
    let [seconds] = medians([&mut || once(&mut work)])?;
    Ok(seconds)
}

/// Like `time`, for one of `count` calls in a row, so that the final wait does not count.
pub fn time_each<R>(count: usize, mut work: impl FnMut() -> Result<R>) -> Result<f64> {
    Ok(time(|| (0..count).try_for_each(|_| work().map(drop)))? / count as f64)
}

/// A contender for [`medians`], whose time is that of one of `count` calls in a row.
pub fn repeated(
    count: usize,
    mut work: impl FnMut() -> device_elt::Result<()>,
) -> impl FnMut() -> Result<f64> {
    move || Ok(once(|| Ok((0..count).try_for_each(|_| work())?))? / count as f64)
}

/// Times one run.
pub fn once<R>(work: impl FnOnce() -> Result<R>) -> Result<f64> {
    let start = Instant::now();
    let result = work()?;
    CurrentContext::synchronize()?;
    let seconds = start.elapsed().as_secs_f64();
    drop(result);
    Ok(seconds)
}

/// The median of what each contender reports. They take turns, so a busy spell slows all alike.
/// After a round to warm up they get `BUDGET` each, and three rounds at least unless one is long.
pub fn medians<const N: usize>(mut contenders: [Contender<'_>; N]) -> Result<[f64; N]> {
    let mut round = || one_round(&mut contenders);
    round()?;
    let start = Instant::now();
    let mut rounds = vec![round()?];
    let budget = if is_quick() { QUICK_BUDGET } else { BUDGET } * N as u32;
    // Only a warm round can tell that repeats would take minutes, since the first may compile a kernel.
    let min_rounds = if start.elapsed() > 3 * budget { 1 } else { 3 };
    while rounds.len() < min_rounds || (rounds.len() < MAX_RUNS && start.elapsed() < budget) {
        rounds.push(round()?);
    }
    Ok(median_of_each(rounds))
}

/// Like [`medians`], with exactly `count` rounds after the one to warm up.
pub fn medians_of_rounds<const N: usize>(
    count: usize,
    mut contenders: [Contender<'_>; N],
) -> Result<[f64; N]> {
    one_round(&mut contenders)?;
    Ok(median_of_each((0..count).map(|_| one_round(&mut contenders)).collect::<Result<_>>()?))
}

fn one_round(contenders: &mut [Contender<'_>]) -> Result<Vec<f64>> {
    contenders.iter_mut().map(|run| run()).collect()
}

fn median_of_each<const N: usize>(mut rounds: Vec<Vec<f64>>) -> [f64; N] {
    std::array::from_fn(|contender| {
        rounds.sort_by(|a, b| a[contender].total_cmp(&b[contender]));
        rounds[rounds.len() / 2][contender]
    })
}

/// Prints a row of the table. A ratio below 1 means that we take less time.
pub fn report(case: &str, ours: f64, baseline: &str, theirs: f64) {
    let show = |seconds: f64| {
        if seconds < 1e-6 {
            format!("{:.2} µs", seconds * 1e6)
        } else if seconds < 1e-3 {
            format!("{:.1} µs", seconds * 1e6)
        } else {
            format!("{:.2} ms", seconds * 1e3)
        }
    };
    let ratio = ours / theirs;
    println!(
        "| {case} | {} | {baseline} | {} | {ratio:.*} |",
        show(ours),
        show(theirs),
        if ratio < 0.1 { 3 } else { 2 }
    );
}

/// Runs a peer, which checks its own results and prints a name and a time in seconds on each line.
pub fn run_peer(command: &mut Command) -> Result<HashMap<String, f64>> {
    let output = command.output().with_context(|| format!("cannot run {:?}", command.get_program()))?;
    ensure!(
        output.status.success(),
        "{:?} failed: {}",
        command.get_program(),
        String::from_utf8_lossy(&output.stderr)
    );
    let parse = |line: &str| {
        let (name, seconds) = line.rsplit_once(' ').context("a peer printed no time")?;
        Ok((name.to_owned(), seconds.parse()?))
    };
    String::from_utf8(output.stdout)?.lines().map(parse).collect()
}

/// Like [`run_peer`], for a peer that takes many seconds, and that a quick run therefore leaves out.
pub fn run_slow_peer(command: &mut Command) -> Result<Option<HashMap<String, f64>>> {
    (!is_quick()).then(|| run_peer(command)).transpose()
}

/// Runs peers in Python. They are slow, since merely importing their libraries takes many seconds.
pub fn run_python(source: &str, arguments: &[&str]) -> Result<Option<HashMap<String, f64>>> {
    run_slow_peer(Command::new("python3").args(["-c", source]).args(arguments))
}

/// Runs a section of `peers.py`. Its name is the first argument.
pub fn python_peers(arguments: &[&str]) -> Result<Option<HashMap<String, f64>>> {
    run_python(PYTHON_PEERS, arguments)
}
