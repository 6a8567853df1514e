//! The command line: hipcc, and the tools that are hipcc under another name.

mod architecture;
mod compile;
mod constructors;
mod cuda_toolkit;
mod dependencies;
mod hipconfig;
mod link;
mod nvcc;
mod options;
mod precompiled;
mod relocatable;

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
pub use nvcc::options as nvcc_options;
pub use options::Options;
use options::{Action, LinkItem, Sides};
use rosehip_architecture::Architecture;

use crate::Toolchain;
use crate::device::{self, Pipeline};

/// How deeply response files may name one another.
const MAX_RESPONSE_DEPTH: u32 = 16;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Runs the tool called `name`.
pub fn run(name: &str, arguments: Vec<OsString>) -> Result<()> {
    if name == device::JOB_RUNNER {
        return device::run_job(&arguments);
    }
    let executable = env::current_exe()?;
    let root = executable.ancestors().nth(2).context("hipcc is not in an installed tree")?.into();
    let verbose = env::var_os("HIPCC_VERBOSE").is_some_and(|level| !level.is_empty() && level != "0");
    let toolchain = Toolchain { root, verbose };
    let arguments = precompiled::as_text(expand_response_files(arguments, 0)?);
    let options = match name {
        "hipconfig" => return hipconfig::run(&arguments, &toolchain.root),
        "rocm_agent_enumerator" | "amdgpu-arch" | "offload-arch" => {
            return Ok(writeln!(io::stdout(), "{}", Architecture::for_hip(&[], false).name())?);
        }
        "__nvcc_device_query" => return Ok(write!(io::stdout(), "{}", Architecture::DEFAULT_SM)?),
        "nvcc" => nvcc::options([vec!["-D__NVCC__".into()], arguments].concat(), &toolchain.root)?,
        "clang++" => Options::parse(arguments, false)?,
        _ => hipcc_options(arguments)?,
    };
    Driver::new(toolchain, options)?.run()
}

fn hipcc_options(mut arguments: Vec<OsString>) -> Result<Options> {
    let cxx_as_hip = env::var_os("HIP_COMPILE_CXX_AS_HIP").is_none_or(|value| value != "0");
    let given = Options::parse(arguments.clone(), cxx_as_hip)?;
    arguments.insert(0, "-O3".into());
    for (variable, applies) in [
        ("HIPCC_COMPILE_FLAGS_APPEND", given.sources().next().is_some()),
        ("HIPCC_LINK_FLAGS_APPEND", given.action == Action::Link && !given.link.is_empty()),
    ] {
        if let Some(flags) = env::var_os(variable).filter(|_| applies) {
            arguments.extend(split_words(flags.as_bytes()).context(variable)?);
        }
    }
    Options::parse(arguments, cxx_as_hip)
}

/// Splits text into words as a shell would, but expands nothing.
pub fn split_words(text: &[u8]) -> Result<Vec<OsString>> {
    let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    let text: Vec<_> = text.iter().copied().filter(|&byte| byte != b'\r').collect();
    let words = shlex::bytes::split(&text).context("a quotation is not closed")?;
    Ok(words.into_iter().map(OsString::from_vec).collect())
}

fn expand_response_files(arguments: Vec<OsString>, depth: u32) -> Result<Vec<OsString>> {
    let mut expanded = Vec::new();
    for argument in arguments {
        let Some(file) = argument.as_bytes().strip_prefix(b"@").map(OsStr::from_bytes) else {
            expanded.push(argument);
            continue;
        };
        ensure!(depth < MAX_RESPONSE_DEPTH, "response files nest more than {MAX_RESPONSE_DEPTH} deep");
        let words = fs::read(file).map_err(Into::into).and_then(|text| split_words(&text));
        let words = words.with_context(|| format!("cannot read the response file {}", file.display()))?;
        expanded.extend(expand_response_files(words, depth + 1)?);
    }
    Ok(expanded)
}

struct Driver {
    toolchain: Toolchain,
    options: Options,
    scratch: tempfile::TempDir,
}

impl Driver {
    fn new(toolchain: Toolchain, options: Options) -> Result<Self> {
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        Ok(Self { toolchain, options, scratch })
    }

    fn run(&self) -> Result<()> {
        let options = &self.options;
        if options.version {
            println!("HIP version: {}", hipconfig::version());
            return self.toolchain.run(self.toolchain.tool("clang++").arg("--version"));
        }
        if options.link.iter().all(|item| matches!(item, LinkItem::Flag(_))) && !self.links_libraries() {
            // Clang answers questions such as -dumpversion, and says when there is no input.
            let root = OsString::from_iter(["--rocm-path=".as_ref(), self.toolchain.root.as_os_str()]);
            return self.toolchain.run(self.toolchain.clang().arg(root).args(&options.host));
        }
        if options.action.combines_objects() && options.sides != Sides::Device {
            return self.combine();
        }
        match options.sources().count() {
            0 => bail!("no source file to compile"),
            1 => {}
            _ => ensure!(options.output.is_none(), "-o names one file, but there are several sources"),
        }
        options.sources().try_for_each(|source| self.compile(source, options.output.as_deref()))
    }

    fn links_libraries(&self) -> bool {
        self.options.action == Action::Link && !self.options.link.is_empty()
    }

    /// A pipeline whose intermediate files are named after `file`.
    fn pipeline(&self, file: &Path) -> Pipeline<'_> {
        let folder = if self.options.save_temps { Path::new(".") } else { self.scratch.path() };
        let stem = folder.join(named_after(file, "device"));
        let mut pipeline = Pipeline::new(&self.toolchain, stem, self.options.optimization.unwrap_or(0));
        pipeline.keeps_listing = self.options.save_temps;
        pipeline.is_embedded = self.options.sides != Sides::Device;
        pipeline.in_this_process()
    }

    fn bundle(&self, spirv: &[u8]) -> Vec<u8> {
        let bundle = rosehip_bundle::wrap(spirv);
        match (self.options.as_text, self.options.compress) {
            (true, _) => rosehip_bundle::to_text(&bundle),
            (false, true) => rosehip_bundle::compress(&bundle),
            (false, false) => bundle,
        }
    }
}

/// The name of `file`, without its folder and with another extension.
fn named_after(file: &Path, extension: &str) -> PathBuf {
    Path::new(file.file_name().unwrap_or_default()).with_extension(extension)
}
