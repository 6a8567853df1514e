//! The GPU architecture that a program sees.
//!
//! Programs choose kernels on the host by the device's properties, and code paths in those kernels by macros, so the
//! two must agree. The compiler picks a real architecture whose instructions we implement, defines its macros, and
//! records it in the object file and in the device code. The runtime reads it back and presents it.

mod recorded;

pub use recorded::{MODULE_RECORD, Presented};

/// The compute capabilities that we implement, times ten.
const SM_RANGE: (u32, u32) = (50, 80);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    /// NVIDIA's compute capability, times ten.
    Sm(u32),
    /// AMD's newest with waves of 64 and no matrix instructions.
    Gfx906,
    /// AMD's newest with waves of 32 and no matrix instructions.
    Gfx1030,
}

impl Architecture {
    /// What code has that names no architecture, or that was built before they were recorded.
    pub const DEFAULT_SM: u32 = SM_RANGE.1;

    /// For CUDA source that is built for `targets`, such as `sm_75`, `compute_90a` or `native`.
    pub fn for_cuda(targets: &[String]) -> Self {
        let number = |target: &String| {
            let (_, number) = target.split_once('_')?;
            number.trim_end_matches(char::is_alphabetic).parse().ok()
        };
        let newest = targets.iter().map(|target| number(target).unwrap_or(Self::DEFAULT_SM)).max();
        Self::Sm(newest.unwrap_or(Self::DEFAULT_SM).clamp(SM_RANGE.0, SM_RANGE.1))
    }

    /// For HIP source that is built for `targets`, such as `gfx90a:xnack-`, `gfx9-generic` or `native`.
    pub fn for_hip(targets: &[String], asks_for_waves_of_64: bool) -> Self {
        let has_only_waves_of_64 = |target: &String| {
            ["gfx6", "gfx7", "gfx8", "gfx9"].iter().any(|family| target.starts_with(family))
        };
        let wide = asks_for_waves_of_64 || !targets.is_empty() && targets.iter().all(has_only_waves_of_64);
        if wide { Self::Gfx906 } else { Self::Gfx1030 }
    }

    pub fn name(self) -> String {
        match self {
            Self::Sm(number) => format!("sm_{number}"),
            amd => format!("gfx{}", amd.number()),
        }
    }

    /// The digits of its name, which stand for it wherever it is recorded.
    pub fn number(self) -> u32 {
        match self {
            Self::Sm(number) => number,
            Self::Gfx906 => 906,
            Self::Gfx1030 => 1030,
        }
    }

    pub fn from_number(number: u32) -> Option<Self> {
        let amd = [Self::Gfx906, Self::Gfx1030].into_iter().find(|amd| amd.number() == number);
        amd.or((SM_RANGE.0..=SM_RANGE.1).contains(&number).then_some(Self::Sm(number)))
    }

    pub fn wave_size(self) -> u32 {
        if self == Self::Gfx906 { 64 } else { 32 }
    }

    /// The major version times ten, plus the minor.
    pub fn capability(self) -> u32 {
        if let Self::Sm(number) = self { number } else { self.number() / 10 }
    }

    /// A tenth of `__CUDA_ARCH__`, which HIP source also has once it includes a CUDA header.
    pub fn ptx_version(self) -> u32 {
        if let Self::Sm(number) = self { number } else { Self::DEFAULT_SM }
    }
}

#[cfg(test)]
mod tests {
    use super::Architecture::{self, *};

    fn words(line: &str) -> Vec<String> {
        line.split_whitespace().map(String::from).collect()
    }

    #[test]
    fn cuda_gets_the_newest_target_within_what_we_implement() {
        let cases = [
            ("", 80),
            ("native", 80),
            ("sm_75", 75),
            ("sm_35", 50),
            ("compute_61 sm_70", 70),
            ("sm_52 sm_90a", 80),
        ];
        for (targets, number) in cases {
            assert_eq!(Architecture::for_cuda(&words(targets)), Sm(number), "{targets}");
        }
    }

    #[test]
    fn hip_gets_waves_of_64_when_no_target_has_others() {
        let cases = [
            ("", Gfx1030),
            ("gfx90a:xnack- gfx942", Gfx906),
            ("gfx90a gfx1100", Gfx1030),
            ("native", Gfx1030),
        ];
        for (targets, expected) in cases {
            assert_eq!(Architecture::for_hip(&words(targets), false), expected, "{targets}");
        }
        assert_eq!(Architecture::for_hip(&words("gfx1100"), true), Gfx906);
    }
}
