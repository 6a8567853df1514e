//! The device pipeline: clang's front end, `opt`, then `llc`.
//!
//! LLVM IR passes between the tools as text, so that [`rewrite`] and [`legalize`] can adjust it without a plug-in.

mod check;
mod launch_bounds;
mod legalize;
mod odd_types;
mod rewrite;
mod text;
mod variables;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
pub use rewrite::NAME_MARKER;

use crate::{Failed, Toolchain};

/// Among a source's arguments, it selects CUDA's meaning where that differs from HIP's.
pub const CUDA_DIALECT: &str = "-D__ROSEHIP_CUDA__";
/// Among a source's arguments, it is followed by the number of the architecture.
pub(crate) const ARCHITECTURE_MACRO: &str = "-D__ROSEHIP_ARCHITECTURE__=";

const SPIRV_EXTENSIONS: &[&str] = &[
    "SPV_ALTERA_arbitrary_precision_integers",
    "SPV_EXT_relaxed_printf_string_address_space",
    "SPV_EXT_shader_atomic_float_add",
    "SPV_EXT_shader_atomic_float_min_max",
    "SPV_INTEL_function_pointers",
    "SPV_INTEL_kernel_attributes",
    "SPV_INTEL_long_composites",
    "SPV_INTEL_variable_length_array",
    "SPV_KHR_bfloat16",
    "SPV_KHR_bit_instructions",
    "SPV_KHR_float_controls2",
    "SPV_KHR_no_integer_wrap_decoration",
];

/// As high as LLVM sets it for GPUs, where a call is dear. Its SPIR-V target has no figure of its own.
const INLINE_THRESHOLD: u32 = 2750;

/// Clang's driver gives SPIR-V no debug information, so its front end is asked directly.
const LINE_TABLES: [&str; 2] = ["-Xclang", "-debug-info-kind=line-tables-only"];

/// Where a symbol's definition is taken from, when device code is linked.
#[derive(Default)]
pub struct Modules {
    /// Linked in full.
    pub objects: Vec<PathBuf>,
    /// Linked in full, but the first definition of a name wins.
    pub archive_members: Vec<PathBuf>,
    /// Supply only the functions that are still missing.
    pub shared_libraries: Vec<PathBuf>,
}

/// One compilation or link of device code.
pub struct Pipeline<'a> {
    toolchain: &'a Toolchain,
    /// The path, less its extension, of the intermediate files.
    stem: PathBuf,
    /// 0 to 3.
    optimization: u8,
    /// The warnings so far.
    pub log: String,
    /// The symbols that the source's [`NAME_MARKER`] variables point to, by their numbers.
    pub marked_symbols: BTreeMap<usize, String>,
}

impl<'a> Pipeline<'a> {
    pub fn new(toolchain: &'a Toolchain, stem: PathBuf, optimization: u8) -> Self {
        Self { toolchain, stem, optimization, log: String::new(), marked_symbols: BTreeMap::new() }
    }

    /// SPIR-V from one source file. `arguments` are clang's, the file among them.
    pub fn compile(&mut self, arguments: &[OsString]) -> Result<Vec<u8>> {
        let module = self.front_end(arguments)?;
        self.finish(&module, |_| true, Some(arguments))
    }

    /// Bitcode from one source file, for [`Self::link`]. `arguments` include `-fgpu-rdc`.
    pub fn compile_relocatable(&mut self, arguments: &[OsString]) -> Result<Vec<u8>> {
        let module = self.front_end(arguments)?;
        let module = self.optimize(&module, self.optimization.min(1))?;
        self.check(&module, |_| false, Some(arguments))?;
        let mut assemble = self.toolchain.tool("llvm-as");
        self.step(assemble.arg(self.file("optimized.ll")), "bc")
    }

    /// SPIR-V from relocatable modules. [`Self::linked_bitcode`] then holds all of them as one.
    pub fn link(&mut self, modules: &Modules) -> Result<Vec<u8>> {
        let objects = self.merge(&modules.objects, &[], "objects.bc")?;
        let required = text::undefined_symbols(&self.disassemble(&objects)?);
        let by_priority = [&[objects][..], &modules.archive_members].concat();
        let mut module =
            self.merge_by_priority(&by_priority, "linked.bc").and_then(|all| self.disassemble(&all))?;
        if !modules.shared_libraries.is_empty() {
            let libraries = self.merge_by_priority(&modules.shared_libraries, "libraries.bc")?;
            let libraries = text::map_lines(&self.disassemble(&libraries)?, text::drop_keep_alive);
            let libraries = self.store("libraries.ll", &libraries)?;
            let complete =
                self.merge(&[self.linked_bitcode(), libraries], &["--only-needed"], "complete.bc")?;
            let complete = self.disassemble(&complete)?;
            check::no_imported_variables(&module, &complete)?;
            module = complete;
        }
        // An archive member that the program does not use may lack a symbol.
        self.finish(&module, |symbol| required.contains(symbol), None)
    }

    pub fn linked_bitcode(&self) -> PathBuf {
        self.file("linked.bc")
    }

    fn file(&self, extension: &str) -> PathBuf {
        self.stem.with_added_extension(extension)
    }

    /// Runs a tool that writes the intermediate file `extension`, and returns that file's contents.
    fn step(&mut self, command: &mut Command, extension: &str) -> Result<Vec<u8>> {
        let output = self.file(extension);
        self.log += &self.toolchain.capture(command.arg("-o").arg(&output))?;
        Ok(fs::read(output)?)
    }

    fn text_step(&mut self, command: &mut Command, extension: &str) -> Result<String> {
        Ok(String::from_utf8(self.step(command, extension)?)?)
    }

    fn store(&self, extension: &str, module: &str) -> Result<PathBuf> {
        let path = self.file(extension);
        fs::write(&path, module).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }

    fn front_end(&mut self, arguments: &[OsString]) -> Result<String> {
        let mut clang = self.toolchain.hip_clang();
        clang.arg(format!("-O{}", self.optimization)).args(arguments);
        clang.args(["--offload-device-only", "-emit-llvm", "-S", "-fno-discard-value-names"]);
        clang.args([
            "-fvisibility=default",
            "-fno-threadsafe-statics",
            "-Xclang",
            "-mno-constructor-aliases",
        ]);
        // GPU code passes unset variables to shuffles, and nvcc lets a function end without its result.
        clang.args(["-Xclang", "-no-enable-noundef-analysis", "-fno-strict-return"]);
        clang.args(["-Xclang", "-disable-llvm-passes", "-Xclang", "-disable-O0-optnone"]);
        let mut module = self.text_step(&mut clang, "ll")?;
        if arguments.iter().any(|argument| argument == CUDA_DIALECT) {
            module = rewrite::cuda_printf(&module);
        }
        Ok(rewrite::after_front_end(&launch_bounds::attach(&module), &mut self.marked_symbols))
    }

    fn optimize(&mut self, module: &str, level: u8) -> Result<String> {
        let passes: String = match level {
            0 => "always-inline,function(sroa,simplifycfg),globaldce".into(),
            _ => format!("default<O{level}>"),
        };
        let mut opt = self.toolchain.tool("opt");
        opt.arg(self.store("prepared.ll", module)?).args(["-S", "-passes", &(passes + ",name-anon-globals")]);
        opt.args(["-disable-simplify-libcalls", "-enable-memcpyopt-without-libcalls"]);
        opt.args(["-vectorize-loops=false", "-vectorize-slp=false", "-disable-vector-combine"]);
        // The closed form of a loop's result may need integers of 65 bits.
        opt.arg("-replexitval=never");
        // A GPU counts in 32 bits, and a CPU's driver widens counters again.
        opt.arg("-indvars-widen-indvars=false");
        self.text_step(opt.arg(format!("-inline-threshold={INLINE_THRESHOLD}")), "optimized.ll")
    }

    /// Refuses a module that holds what no device can run, or lacks a `required` symbol. To say where, it compiles the
    /// source again with line tables, which a successful run need not pay for.
    fn check(
        &mut self,
        module: &str,
        required: impl Fn(&str) -> bool,
        source: Option<&[OsString]>,
    ) -> Result<()> {
        let mut messages = check::faults(module, &required);
        if messages.is_empty() {
            return Ok(());
        }
        if let Some(arguments) = source {
            let mut module = self.front_end(&[arguments, &LINE_TABLES.map(OsString::from)].concat())?;
            if !arguments.contains(&"-fgpu-rdc".into()) {
                module = rewrite::internalize(&module);
            }
            let located = check::faults(&self.optimize(&module, self.optimization)?, &required);
            messages = if located.is_empty() { messages } else { located };
        }
        bail!(Failed { messages })
    }

    fn finish(
        &mut self,
        module: &str,
        required: impl Fn(&str) -> bool,
        source: Option<&[OsString]>,
    ) -> Result<Vec<u8>> {
        let module = self.optimize(&rewrite::internalize(module), self.optimization)?;
        self.check(&module, required, source)?;
        let (code, definitions) = variables::separate(&legalize::for_back_end(&module));
        let spirv = self.back_end(&text::map_lines(&code, legalize::empty_array))?;
        let Some(definitions) = definitions else { return Ok(spirv) };
        let mut llc = self.toolchain.tool("llc");
        llc.arg(self.store("data.ll", &definitions.module)?);
        llc.args(["-O0", "-mtriple=x86_64-linux-gnu", "-filetype=obj", "-data-sections"]);
        let spirv = definitions.add_to(&spirv, &self.step(&mut llc, "data.o")?)?;
        fs::write(self.file("spv"), &spirv)?;
        Ok(spirv)
    }

    fn back_end(&mut self, module: &str) -> Result<Vec<u8>> {
        let mut llc = self.toolchain.tool("llc");
        llc.arg(self.store("final.ll", module)?);
        llc.args(["-O0", "-mtriple=spirv64v1.4", "-filetype=obj"]);
        llc.arg(format!("--spirv-ext=+{}", SPIRV_EXTENSIONS.join(",+")));
        self.step(&mut llc, "spv").map_err(|error| match error.downcast::<Failed>() {
            Ok(Failed { messages }) => {
                let cause = messages.split("PLEASE submit").next().unwrap_or_default();
                Failed { messages: format!("error: the device code cannot be expressed in SPIR-V\n{cause}") }
                    .into()
            }
            Err(error) => error,
        })
    }

    fn merge(&mut self, inputs: &[PathBuf], flags: &[&str], extension: &str) -> Result<PathBuf> {
        let empty = self.store("empty.ll", "")?;
        let inputs = if inputs.is_empty() { &[empty] } else { inputs };
        let mut link = self.toolchain.tool("llvm-link");
        self.step(link.arg("--suppress-warnings").args(flags).args(inputs), extension)?;
        Ok(self.file(extension))
    }

    /// Links `inputs` so that, of two definitions of a name, the earlier wins.
    fn merge_by_priority(&mut self, inputs: &[PathBuf], extension: &str) -> Result<PathBuf> {
        let mut link = self.toolchain.tool("llvm-link");
        link.arg("--suppress-warnings").args(inputs.last());
        for input in inputs.iter().rev().skip(1) {
            link.arg("--override").arg(input);
        }
        self.step(&mut link, extension)?;
        Ok(self.file(extension))
    }

    fn disassemble(&mut self, bitcode: &Path) -> Result<String> {
        self.text_step(self.toolchain.tool("llvm-dis").arg(bitcode), "ll")
    }
}
