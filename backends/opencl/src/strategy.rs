//! How a device's memory gets addresses that kernels can hold.

use std::fmt;
use std::str::FromStr;

/// In order of preference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// The process's own pages, on a CPU device with fine-grain system SVM.
    System,
    /// Intel's unified shared memory.
    Usm,
    FineSvm,
    /// The host may touch an allocation only while it is mapped, which the back end tracks.
    CoarseSvm,
    /// Plain buffers, whose addresses a kernel reads out.
    Buffers,
}

impl Strategy {
    pub const ALL: [Self; 5] = [Self::System, Self::Usm, Self::FineSvm, Self::CoarseSvm, Self::Buffers];

    pub fn name(self) -> &'static str {
        match self {
            Self::System => "system",
            Self::Usm => "usm",
            Self::FineSvm => "fine-svm",
            Self::CoarseSvm => "coarse-svm",
            Self::Buffers => "buffers",
        }
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl FromStr for Strategy {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = Self::ALL.into_iter().find(|strategy| strategy.name() == name);
        known.ok_or_else(|| format!("`{name}` is none of {}", Self::ALL.map(Self::name).join(", ")))
    }
}
