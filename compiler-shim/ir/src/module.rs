//! A device module: its kernels and variables.

use crate::ir::Program;
use crate::passes::Job;
use crate::reader::{Native, Source};
use crate::{Code, Language, Result, Signature, Specialization, Target, Translation, writers};

/// An indexed SPIR-V module. Function bodies are read only when a kernel that reaches them is translated.
pub struct Module {
    source: Source,
}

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
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        Source::new(bytes, false).map(|source| Self { source })
    }

    /// For the checker, which tells from the gaps between variables that a kernel has left one.
    pub fn parse_with_gaps(bytes: &[u8]) -> Result<Self> {
        Source::new(bytes, true).map(|source| Self { source })
    }

    /// Each part of the [`Data`] that kernels may touch, with its symbol, which may be empty.
    pub fn data_parts(&self) -> impl Iterator<Item = (&str, Variable)> {
        self.source.data_parts()
    }

    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        self.source.index.kernels.keys().map(String::as_str)
    }

    pub fn signature(&self, kernel: &str) -> Result<Signature> {
        self.source.signature(kernel)
    }

    pub fn variable_names(&self) -> impl Iterator<Item = &str> {
        self.source.layout.by_name.keys().map(String::as_str)
    }

    pub fn variable(&self, name: &str) -> Option<Variable> {
        self.source.layout.by_name.get(name).copied()
    }

    pub fn data(&self) -> Data {
        Data { size: self.source.layout.size, align: self.source.layout.align }
    }

    /// The first bytes of the data block when it lies at `base`. The rest of it is zero.
    pub fn initial_data(&self, base: u64) -> Result<Vec<u8>> {
        self.source.initial_data(base)
    }

    /// A kernel and all that it reaches, before any pass.
    pub fn read(&self, kernel: &str) -> Result<Program> {
        self.source.read(kernel, Native::Nothing)
    }

    /// The same, with instructions that only `target` may have.
    pub fn read_for(&self, kernel: &str, target: &Target, is_checked: bool) -> Result<Program> {
        let native = match (target.language, target.ptx()) {
            (Language::Ptx, Some(sm)) => Native::Ptx { sm },
            // The checker follows each access and each value, which only an expansion shows.
            (Language::Llvm { vector_bits: 256.. }, _) if !is_checked => Native::Matrices,
            _ => Native::Nothing,
        };
        self.source.read(kernel, native)
    }

    pub fn translate(&self, kernel: &str, target: &Target, launch: &Specialization) -> Result<Translation> {
        translate(self.read_for(kernel, target, launch.checks.is_some())?, target, launch)
    }
}

/// Lowers a well-typed program, and writes it in the target's language.
pub fn translate(program: Program, target: &Target, launch: &Specialization) -> Result<Translation> {
    let (kernel, mut interface) = Job::new(program, target, launch)?.lower()?;
    let code = match target.language {
        Language::Llvm { vector_bits } => Code::Llvm(writers::llvm::write(&kernel, &interface, vector_bits)?),
        Language::SpirV => Code::SpirV(writers::spirv::write(kernel, target)),
        Language::Ptx => Code::Ptx(writers::ptx::write(&kernel, &mut interface, target)),
        Language::OpenClC2 | Language::OpenClC1Flat => {
            Code::OpenClC(writers::opencl_c::write(kernel, target))
        }
    };
    Ok(Translation { code, interface })
}
