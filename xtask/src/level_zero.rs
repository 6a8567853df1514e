//! The real parts of Level Zero that run without an Intel GPU, over our own test driver.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::device::{self, Driver};
use crate::install::Profile;
use crate::setup;

pub const LOADER_PACKAGE: &str = "level-zero=1.33";
const TEST_DRIVER: &str = "rosehip-test-level-zero";

/// Unpacked and not installed, since the last would add a driver to the machine's OpenCL.
const DEBIAN_PACKAGES: [&str; 3] = ["libze1", "libze-dev", "intel-opencl-icd"];
const INTEL_COMPILER: &[setup::Package] = &[
    ("libigc1", "/usr/lib/x86_64-linux-gnu/libigc.so.1"),
    ("libigdfcl1", "/usr/lib/x86_64-linux-gnu/libigdfcl.so.1"),
    ("libigdgmm12", "/usr/lib/x86_64-linux-gnu/libigdgmm.so.12"),
];

/// Debian's old loader, its headers, and Intel's GPU driver and compiler.
pub struct Debian {
    pub include: PathBuf,
    pub lib: PathBuf,
    pub ocloc: PathBuf,
}

impl Debian {
    pub fn set_up() -> Result<Self> {
        setup::require(INTEL_COMPILER)?;
        let usr = device::store()?.join("level-zero-debian");
        setup::unpack(&DEBIAN_PACKAGES, &usr)?;
        Ok(Self {
            include: usr.join("include"),
            lib: usr.join("lib/x86_64-linux-gnu"),
            ocloc: usr.join("bin/ocloc"),
        })
    }
}

/// The environment that puts the test driver under the loader in `folder`, with the validation layer on.
pub fn variables(folder: &Path, is_old: bool) -> Result<Vec<(String, String)>> {
    let opencl = Driver::Intel.set_up()?.library.unwrap_or_default();
    let driver =
        Profile::default().build([TEST_DRIVER])?.join(format!("lib{}.so", TEST_DRIVER.replace('-', "_")));
    let mut variables = vec![
        ("ROSEHIP_BACKEND", "level-zero".into()),
        ("LD_LIBRARY_PATH", folder.display().to_string()),
        ("ZE_ENABLE_ALT_DRIVERS", driver.display().to_string()),
        ("TEST_DRIVER", opencl.display().to_string()),
        ("TEST_LEVEL_ZERO_AGE", if is_old { "old" } else { "new" }.into()),
        ("ZE_ENABLE_VALIDATION_LAYER", "1".into()),
        ("ZE_ENABLE_PARAMETER_VALIDATION", "1".into()),
    ];
    if !is_old {
        variables.extend(
            ["ZE_ENABLE_HANDLE_LIFETIME", "ZEL_ENABLE_BASIC_LEAK_CHECKER"].map(|name| (name, "1".into())),
        );
    }
    Ok(variables.into_iter().map(|(name, value)| (name.into(), value)).collect())
}
