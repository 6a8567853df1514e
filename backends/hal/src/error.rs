//! Why a driver call failed.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("out of memory")]
    OutOfMemory,
    /// Nothing was queued. The kernel may accept the block if it is translated for that exact size.
    #[error("the driver refuses this block size for the kernel")]
    BlockSize,
    /// Nothing was queued.
    #[error("the launch needs more shared memory or registers than the device has")]
    LaunchResources,
    /// Holds the driver's log. A cached binary that fails so should be built again from its code.
    #[error("the driver could not build the kernel: {0}")]
    Build(String),
    /// A command failed while running, and the context can do no more work.
    #[error("the device failed while running a command")]
    DeviceLost,
    /// Likewise, and the driver tells why.
    #[error(transparent)]
    Fault(Fault),
    #[error("this device does not support {0}")]
    Unsupported(&'static str),
    /// The caller broke the contract.
    #[error("invalid argument: {0}")]
    Invalid(&'static str),
    #[error("{call} failed with error {}", spell(*code))]
    Driver { call: &'static str, code: i32 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("a kernel used an address that is not mapped, or not aligned")]
    IllegalAddress,
    #[error("a kernel ran for longer than the driver allows")]
    Timeout,
    #[error("the device's memory has an error that cannot be corrected")]
    DamagedMemory,
}

impl Error {
    /// The error of a build, whose `log` says more than the driver's code.
    pub fn in_build(self, log: &str) -> Self {
        match self {
            Self::Driver { .. } => Self::Build(format!("{self}\n{log}").trim_end().into()),
            error => error,
        }
    }
}

/// OpenCL's codes are known in decimal, and Level Zero's in hexadecimal.
fn spell(code: i32) -> String {
    if code > 0xffff { format!("{code:#x}") } else { code.to_string() }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;
