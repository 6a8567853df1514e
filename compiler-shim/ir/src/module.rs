//! A device module: its kernels and variables.

use crate::{Error, Result, Signature, Specialization, Target, Translation};

/// An indexed SPIR-V module. Function bodies are read only when a kernel that reaches them is translated.
pub struct Module {}

/// A device variable's place in the module's [`Data`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable {
    pub offset: u64,
    pub size: u64,
}

/// The one block of device memory that holds a module's variables.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Data {
    pub size: u64,
    pub align: u64,
}

impl Module {
    pub fn parse(_bytes: &[u8]) -> Result<Self> {
        Err(Error::Unsupported("reading SPIR-V".into()))
    }

    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        std::iter::empty()
    }

    pub fn signature(&self, kernel: &str) -> Result<Signature> {
        Err(Error::NoSuchKernel(kernel.into()))
    }

    pub fn variable(&self, _name: &str) -> Option<Variable> {
        None
    }

    pub fn data(&self) -> Data {
        Data { size: 0, align: 1 }
    }

    /// The first bytes of the data block when it lies at `base`. The rest of it is zero.
    pub fn initial_data(&self, _base: u64) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    pub fn translate(&self, kernel: &str, _target: &Target, _launch: &Specialization) -> Result<Translation> {
        Err(Error::NoSuchKernel(kernel.into()))
    }
}
