//! Random kernels give the same results before and after lowering, and survive being printed.

use random_kernels::Case;
use rosehip_ir::passes::Job;
use rosehip_ir::{Target, text};

#[test]
fn lowering_keeps_every_result() {
    // The later ones have a yield beside a barrier, locks that are taken in turns, a vote on a loop's way out,
    // a lock in a loop that does not itself poll, and a shuffle after lanes have returned.
    for seed in (0..50).chain([4164, 10133, 13889, 8255, 13479, 2962]) {
        Case::new(seed).check_lowering().unwrap_or_else(|why| panic!("seed {seed}: {why:#}"));
    }
}

#[test]
fn text_round_trips() {
    let target = Target::example("amd").unwrap();
    for case in (0..60).map(Case::new) {
        let program = Job::new(case.program, &target, &case.assumed).unwrap().program;
        assert_eq!(text::parse(&text::print(&program)), Ok(program), "seed {}", case.seed);
    }
}
