//! The device pipeline: clang's front end, then a job for [`rosehip_llvm`].

mod front_end;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::{fs, thread};

use anyhow::{Context, Result, bail};
pub use rosehip_llvm::NAME_MARKER;
use rosehip_llvm::{Input, Job, Linked, Messages, Product, Unit};

use crate::toolchain::llvm_programs;
use crate::{Failed, Toolchain};

/// Among a source's arguments, it selects CUDA's meaning where that differs from HIP's.
pub const CUDA_DIALECT: &str = "-D__ROSEHIP_CUDA__";
/// Among a source's arguments, it is followed by the number of the architecture.
pub(crate) const ARCHITECTURE_MACRO: &str = "-D__ROSEHIP_ARCHITECTURE__=";
/// Clang's driver gives the device's pass no debug information, so its front end is asked directly.
pub(crate) const LINE_TABLES: [&str; 2] = ["-Xclang", "-debug-info-kind=line-tables-only"];
/// Under this name, hipcc runs the job in one file and writes the outcome to another.
pub(crate) const JOB_RUNNER: &str = "hipcc-job";

/// Files of relocatable modules, as in [`Linked`].
#[derive(Default)]
pub struct Modules {
    pub objects: Vec<PathBuf>,
    pub archive_members: Vec<PathBuf>,
    pub shared_libraries: Vec<PathBuf>,
}

/// One compilation or link of device code.
pub struct Pipeline<'a> {
    toolchain: &'a Toolchain,
    /// The path, less its extension, of the intermediate files.
    stem: PathBuf,
    /// 0 to 3.
    optimization: u8,
    loads_llvm: bool,
    /// Whether the optimised LLVM IR and the SPIR-V are left as files.
    pub keeps_listing: bool,
    /// Whether the code is embedded in an object with host code, and is no code object.
    pub is_embedded: bool,
    /// The warnings so far.
    pub log: String,
    /// The symbols that the source's [`NAME_MARKER`] variables point to, by their numbers.
    pub marked_symbols: BTreeMap<usize, String>,
    /// The names and sizes of the variables that the source defines for the host.
    pub variables: Vec<(String, u64)>,
    /// After a link, its objects and archive members as one module.
    pub linked_bitcode: Vec<u8>,
}

impl<'a> Pipeline<'a> {
    /// It leaves LLVM to a child process, so a user's program may call it.
    pub fn new(toolchain: &'a Toolchain, stem: PathBuf, optimization: u8) -> Self {
        let (loads_llvm, keeps_listing, is_embedded, log, marked_symbols, variables, linked_bitcode) =
            Default::default();
        Self {
            toolchain,
            stem,
            optimization,
            loads_llvm,
            keeps_listing,
            is_embedded,
            log,
            marked_symbols,
            variables,
            linked_bitcode,
        }
    }

    /// Loads LLVM into this process instead.
    pub fn in_this_process(self) -> Self {
        Self { loads_llvm: true, ..self }
    }

    /// SPIR-V from one source file. `arguments` are clang's, the file among them.
    pub fn compile(&mut self, arguments: &[OsString]) -> Result<Vec<u8>> {
        Ok(self.compile_unit(arguments, false)?.spirv)
    }

    /// Bitcode from one source file, for [`Self::link`]. `arguments` include `-fgpu-rdc`.
    pub fn compile_relocatable(&mut self, arguments: &[OsString]) -> Result<Vec<u8>> {
        Ok(self.compile_unit(arguments, true)?.bitcode)
    }

    /// SPIR-V from relocatable modules.
    pub fn link(&mut self, modules: &Modules) -> Result<Vec<u8>> {
        let read = |files: &[PathBuf]| files.iter().map(fs::read).collect::<Result<_, _>>();
        let linked = Linked {
            objects: read(&modules.objects)?,
            archive_members: read(&modules.archive_members)?,
            shared_libraries: read(&modules.shared_libraries)?,
        };
        let product = self.run(Input::Link(linked))?.map_err(|messages| Failed { messages })?;
        self.linked_bitcode = product.bitcode;
        Ok(product.spirv)
    }

    /// To say where a fault is, it compiles the source again with line tables, which success need not pay for.
    fn compile_unit(&mut self, arguments: &[OsString], is_relocatable: bool) -> Result<Product> {
        let number = |argument: &OsString| argument.to_str()?.strip_prefix(ARCHITECTURE_MACRO)?.parse().ok();
        let mut attempt = |more: &[&str]| {
            let module = thread::scope(|scope| {
                // LLVM is loaded while clang runs. A failure is reported when it is needed.
                if self.loads_llvm {
                    scope.spawn(|| rosehip_llvm::load(llvm_programs().as_deref()));
                }
                self.front_end(arguments, more)
            })?;
            let is_cuda = arguments.iter().any(|argument| argument == CUDA_DIALECT);
            self.run(Input::Unit(Unit {
                module,
                is_cuda,
                architecture: arguments.iter().find_map(number),
                is_relocatable,
                is_code_object: !self.is_embedded,
            }))
        };
        match attempt(&[])? {
            Ok(mut product) => {
                self.marked_symbols.append(&mut product.marked_symbols);
                self.variables.append(&mut product.variables);
                Ok(product)
            }
            Err(messages) => bail!(Failed { messages: attempt(&LINE_TABLES)?.err().unwrap_or(messages) }),
        }
    }

    fn file(&self, extension: &str) -> PathBuf {
        self.stem.with_added_extension(extension)
    }

    fn store(&self, extension: &str, contents: &[u8]) -> Result<PathBuf> {
        let path = self.file(extension);
        fs::write(&path, contents).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }

    /// The inner error is the fault of the code.
    fn run(&mut self, input: Input) -> Result<Result<Product, Messages>> {
        let job = Job { input, optimization: self.optimization, lists: self.keeps_listing };
        let outcome = if self.loads_llvm {
            run_here(&job)?
        } else {
            let mut runner = Command::new(self.toolchain.root.join("bin/hipcc"));
            runner
                .arg0(JOB_RUNNER)
                .arg(self.store("job", &postcard::to_stdvec(&job)?)?)
                .arg(self.file("outcome"));
            self.log += &self.toolchain.capture(&mut runner)?;
            postcard::from_bytes(&fs::read(self.file("outcome"))?)?
        };
        if let Some(product) = outcome.as_ref().ok().filter(|_| self.keeps_listing) {
            self.store("ll", product.listing.as_bytes())?;
            self.store("spv", &product.spirv)?;
        }
        Ok(outcome)
    }
}

pub(crate) fn run_here(job: &Job) -> Result<Result<Product, Messages>> {
    /// LLVM's passes recurse over expressions and loops.
    const STACK_BYTES: usize = 64 << 20;
    rosehip_llvm::load(llvm_programs().as_deref()).map_err(|messages| Failed { messages })?;
    thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || job.run())?;
        Ok(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// What [`JOB_RUNNER`] does.
pub(crate) fn run_job(arguments: &[OsString]) -> Result<()> {
    let [job, outcome] = arguments else { bail!("it takes a job's file and the outcome's") };
    Ok(fs::write(outcome, postcard::to_stdvec(&run_here(&postcard::from_bytes(&fs::read(job)?)?)?)?)?)
}
