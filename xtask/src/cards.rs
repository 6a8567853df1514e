//! The graphics cards that our test drivers play, over Intel's OpenCL for CPUs.

use anyhow::Result;

use crate::device::Driver;
use crate::install::Profile;

const OPENCL_TEST_DRIVER: &str = "rosehip-test-driver";

/// Each card, and the programs that a full run tests on it besides those of `cards/`: the ones that it can affect
/// in a way that no card before it does.
const CARDS: [(Driver, &[&str]); 8] = [
    (Driver::IrisXe, &["runtime/launches"]),
    (Driver::ArcA, &["device/math_exact", "device/printf", "runtime/memory"]),
    (
        Driver::ArcB,
        &["device/warps", "language/barriers", "language/lockstep", "language/locks", "runtime/streams"],
    ),
    (Driver::Max, &["device/cooperative_groups"]),
    (Driver::ArcAOpencl, &["runtime/copies"]),
    (Driver::MaxOpencl, &["runtime/memory"]),
    (
        Driver::Amd,
        &[
            "device/warps",
            "language/arguments",
            "language/lockstep",
            "robustness/threads",
            "runtime/launches",
        ],
    ),
    (Driver::Rusticl, &["language/address_spaces", "language/calls", "device/atomics", "runtime/memory"]),
];

/// Whether a card's run of this program says anything about us.
pub fn can_judge(driver: Driver, program: &str) -> bool {
    match driver {
        // AMD's maths library is not the one that would run.
        Driver::Amd => !program.starts_with("device/math_"),
        // The CPU driver's optimiser makes it hang, unless we know the driver to be Intel's.
        Driver::Rusticl => !program.starts_with("device/ptx_state"),
        // Its sort launches blocks of 1,024 threads, which this card does not have.
        Driver::IrisXe => program != "libraries/rocprim",
        _ => true,
    }
}

pub fn all() -> [Driver; CARDS.len()] {
    CARDS.map(|(card, _)| card)
}

/// Whether a full run tests this program on this driver.
pub fn is_in_full_run(driver: Driver, program: &str) -> bool {
    let chosen = CARDS.iter().find(|&&(card, _)| card == driver);
    chosen.is_none_or(|(_, names)| names.iter().chain(&["cards/"]).any(|name| program.starts_with(name)))
}

pub fn uses_level_zero(card: Driver) -> bool {
    matches!(card, Driver::IrisXe | Driver::ArcA | Driver::ArcB | Driver::Max)
}

/// The environment that selects a card.
pub fn variables(card: Driver) -> Result<Vec<(String, String)>> {
    let mut variables = if uses_level_zero(card) {
        Driver::LevelZero.set_up()?.variables
    } else {
        let built = Profile::default().build([OPENCL_TEST_DRIVER])?;
        let strict = built.join(format!("lib{}.so", OPENCL_TEST_DRIVER.replace('-', "_")));
        let real = Driver::Intel.set_up()?.library.unwrap_or_default();
        vec![
            ("ROSEHIP_BACKEND".into(), "opencl".into()),
            ("OCL_ICD_VENDORS".into(), strict.display().to_string()),
            ("TEST_DRIVER".into(), real.display().to_string()),
        ]
    };
    // The CPU driver's vectoriser makes loads that no lane asks for, which tagged addresses do not survive.
    variables.extend((card == Driver::Rusticl).then(|| ("CL_CONFIG_USE_VECTORIZER".into(), "false".into())));
    variables.push(("TEST_CARD".into(), card.name().trim_end_matches("-opencl").into()));
    Ok(variables)
}
