//! `random-kernels lower|run|print FIRST [LAST]` checks the kernels of these seeds in the interpreter, or on the default
//! device, or prints them after each pass.

use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use random_kernels::Case;

const USAGE: &str = "usage: random-kernels lower|run|print FIRST [LAST]";

type Check = Box<dyn Fn(&Case) -> Result<()>>;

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
    let outcomes = seeds
        .clone()
        .map(|seed| check(&Case::new(seed)).inspect_err(|why| eprintln!("seed {seed}: {why:#}")));
    let failures = outcomes.filter(Result::is_err).count();
    eprintln!("{failures} of {} failed", seeds.count());
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
