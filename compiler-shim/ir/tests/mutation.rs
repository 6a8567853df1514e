//! A damaged module is refused or translated, and never makes the compiler panic.
//!
//! `ROSEHIP_FUZZ_SECONDS=900` keeps this going for that long, with other seeds.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use rosehip_hipcc::Toolchain;
use rosehip_hipcc::device::Pipeline;
use rosehip_ir::{Error, Module, Specialization, Target};

const QUICK_ROUNDS: u64 = 1500;

fn seed_module(optimization: u8) -> Vec<u32> {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    let toolchain = Toolchain { root: package.join("../.."), verbose: false };
    let folder = tempfile::tempdir().unwrap();
    // Only an installed tree has these. They hide a program's own macros, and the seed has none.
    let details = folder.path().join("hip/detail");
    std::fs::create_dir_all(&details).unwrap();
    ["hide_macros.h", "restore_macros.h"]
        .iter()
        .for_each(|name| std::fs::write(details.join(name), "").unwrap());
    let source = ["-I".into(), folder.path().into(), "-xhip".into(), package.join("tests/seed.hip").into()];
    let bytes = Pipeline::new(&toolchain, folder.path().join("seed"), optimization)
        .in_this_process()
        .compile(&source)
        .unwrap();
    words(&bytes)
}

fn amd_seed_module() -> Vec<u32> {
    let flags = "-xhip --offload-arch=amdgcnspirv -use-spirv-backend --offload-device-only -nogpulib -nogpuinc \
                 -fvisibility=default -O2 -c tests/seed_amd.hip -o";
    let bundle = tempfile::NamedTempFile::new().unwrap();
    assert!(Command::new("clang++-22").args(flags.split(' ')).arg(bundle.path()).status().unwrap().success());
    words(&rosehip_bundle::spirv(&std::fs::read(bundle.path()).unwrap()).unwrap())
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

fn translate(words: &[u32], choice: u64) -> Result<(), Error> {
    let (mut examples, capable) = (Target::examples(), choice % 16 < 4 || choice % 16 >= 12);
    let example = examples.swap_remove(choice as usize % examples.len()).1;
    let target = Target { pointer_arguments: capable, fp16: capable, exact_divide_sqrt: capable, ..example };
    let [block, grid] = [[256, 1, 1], [9001, 2, 1]].map(|sizes| (choice % 16 >= 8).then_some(sizes));
    let launch = Specialization { block, grid, ..Specialization::default() };
    let module = Module::parse(&words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())?;
    module.initial_data(1 << 32)?;
    let results: Vec<_> =
        module.kernel_names().map(|name| module.translate(name, &target, &launch)).collect();
    results.into_iter().try_for_each(|result| result.map(drop))
}

/// Changes one instruction, mostly so that the module still splits into instructions.
fn damage(words: &mut Vec<u32>, random: &mut fastrand::Rng) {
    let next = |&start: &usize| Some(start + (*words.get(start)? as usize >> 16).max(1));
    let starts: Vec<_> = std::iter::successors(Some(5), next).filter(|&start| start <= words.len()).collect();
    let [this, other] = [(); 2].map(|()| random.choice(starts.windows(2)).map(|pair| pair[0]..pair[1]));
    let (Some(this), Some(other)) = (this, other) else { return };
    let operand = random.usize(this.clone()).max(this.start + 1).min(words.len() - 1);
    match random.u8(..20) {
        0..6 => words[operand] = random.u32(..words[3].max(1)),
        6..10 => words[operand] = words[operand].wrapping_add_signed(random.i32(-3..=3)),
        10..13 => words[operand] = words[random.usize(other)],
        13 => words[operand] = random.choice([0, 1, 64, 65, 1 << 16, 1 << 31, u32::MAX]).unwrap(),
        14..17 => words[this.start] = words[this.start] & !0xffff | words[other.start] & 0xffff,
        17 => words[this.start] = words[this.start] & !0xffff | random.u32(..260),
        18 => drop(words.drain(this)),
        _ => {
            let position = random.usize(..words.len());
            words[position] ^= 1 << random.u32(..32);
        }
    }
}

#[test]
fn damaged_modules_are_refused_or_translated() {
    let modules = [seed_module(0), seed_module(2), amd_seed_module()];
    for (module, choice) in modules.iter().flat_map(|module| (0..16).map(move |choice| (module, choice))) {
        assert_eq!(translate(module, choice), Ok(()));
    }
    for length in (0..modules[1].len() - 1).step_by(37) {
        assert!(translate(&modules[1][..length], 0).is_err(), "cut to {length} words");
    }

    let seconds = std::env::var("ROSEHIP_FUZZ_SECONDS").map_or(0, |seconds| seconds.parse().unwrap());
    let (deadline, mut counts) = (Instant::now() + Duration::from_secs(seconds), [0_u64; 2]);
    for seed in (0..).take_while(|&seed| seed < QUICK_ROUNDS || Instant::now() < deadline) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut words = modules[random.usize(..modules.len())].clone();
        (0..random.u32(1..4)).for_each(|_| damage(&mut words, &mut random));
        let choice = random.u64(..);
        let outcome = std::panic::catch_unwind(|| translate(&words, choice));
        counts[usize::from(outcome.unwrap_or_else(|_| panic!("seed {seed} panics")).is_ok())] += 1;
    }
    println!("{} refused, {} translated", counts[0], counts[1]);
    assert!(counts.iter().all(|&count| count > QUICK_ROUNDS / 10));
}
