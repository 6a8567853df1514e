//! `random-kernels lower|run|print FIRST [LAST]` checks the kernels of these seeds in the interpreter, or on the default
//! device, or prints them after each pass. It uses all the cores that it may.

use std::process::ExitCode;
use std::sync::Mutex;
use std::thread;

use anyhow::{Context, Result, bail};
use random_kernels::Case;

const USAGE: &str = "usage: random-kernels lower|run|print FIRST [LAST]";

type Check = Box<dyn Fn(&Case) -> Result<()> + Sync>;

fn main() -> Result<ExitCode> {
    let words: Vec<_> = std::env::args().skip(1).collect();
    let [verb, first, last @ ..] = &words[..] else { bail!(USAGE) };
    let seeds = first.parse()?..=last.first().unwrap_or(first).parse()?;
    let check: Check = match verb.as_str() {
        "lower" => Box::new(Case::check_lowering),
        "run" => {
            let device = rosehip_discovery::devices().into_iter().next().context("there is no device")?;
            let context = device.clone().open()?;
            Box::new(move |case| case.check_on(&*device, &context))
        }
        "print" => Box::new(|case| case.stages().map(|text| print!("{text}"))),
        _ => bail!(USAGE),
    };
    let remaining = Mutex::new(seeds.clone());
    let count_failures = || {
        let own = std::iter::from_fn(|| remaining.lock().ok()?.next());
        own.filter(|&seed| {
            check(&Case::new(seed)).inspect_err(|why| eprintln!("seed {seed}: {why:#}")).is_err()
        })
        .count()
    };
    let cores = thread::available_parallelism()?.get();
    let failures: usize = thread::scope(|scope| {
        let threads = Vec::from_iter((0..cores).map(|_| scope.spawn(count_failures)));
        threads.into_iter().map(|thread| thread.join().expect("no check panics")).sum()
    });
    eprintln!("{failures} of {} failed", seeds.count());
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
