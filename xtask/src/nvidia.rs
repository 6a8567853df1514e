//! The stand-in for NVIDIA's driver.

use anyhow::Result;

use crate::install::Profile;

/// It interprets kernels, slowly, so a full run gives it only these programs.
const PROGRAMS: [&str; 18] = [
    "device/arrays",
    "device/assert",
    "device/atomics",
    "device/integers",
    "device/warps",
    "language/address_spaces",
    "language/argument",
    "language/arithmetic",
    "language/barriers",
    "language/calls",
    "nvidia/",
    "robustness/teardown",
    "runtime/copies",
    "runtime/graph_branches",
    "runtime/launches",
    "runtime/processes",
    "runtime/streams",
    "runtime/virtual_memory",
];

pub fn is_in_full_run(program: &str) -> bool {
    PROGRAMS.iter().any(|name| program.starts_with(name))
}

/// The environment that selects it.
pub fn variables() -> Result<Vec<(String, String)>> {
    let driver = Profile::default().build(["rosehip-test-nvidia"])?.join("librosehip_test_nvidia.so");
    Ok(vec![
        ("ROSEHIP_BACKEND".into(), "nvidia".into()),
        ("ROSEHIP_NVIDIA_DRIVER".into(), driver.display().to_string()),
    ])
}
