//! Sorts hipcc's command line: what hipcc acts on, and which of clang's runs gets each of the rest.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rosehip_architecture::Architecture;

use super::architecture;
use super::dependencies::Dependencies;
use crate::device::{CUDA_DIALECT, LINE_TABLES};

/// Clang's options whose value may be the next argument.
#[rustfmt::skip]
const TAKES_VALUE: &[&str] = &[
    "--include", "--output", "--param", "--std", "--sysroot", "-B", "-D", "-F", "-I", "-L", "-MF", "-MJ", "-MQ",
    "-MT", "-T", "-U", "-Xarch_device", "-Xarch_host", "-Xassembler", "-Xclang", "-Xlinker",
    "-Xoffload-linker", "-Xpreprocessor", "-cxx-isystem", "-e", "-idirafter", "-imacros", "-include",
    "-include-pch", "-iprefix", "-iquote", "-isysroot", "-isystem", "-iwithprefix", "-iwithprefixbefore", "-l",
    "-mllvm", "-o", "-rpath", "-target", "-u", "-x", "-z", "--offload-arch", "--rocm-path", "--hip-path",
];

/// Options whose value lists the GPUs to build for.
const TARGETS: [&str; 4] = ["--offload-arch", "--amdgpu-target", "--cuda-gpu-arch", "--gpu-architecture"];

/// Prefixes of options that tune an AMD GPU, or ask for a step that hipcc takes anyway.
#[rustfmt::skip]
const IGNORED: &[&str] = &[
    "--hip-device-lib", "--hip-link", "--hip-path", "--no-offload-",
    "--offload-compression-level", "--offload-jobs", "--offload-new-driver", "--offload=",
    "--rocm-device-lib-path", "--rocm-path", "--gpu-bundle-output", "--no-gpu-bundle-output",
    "-Xoffload-linker", "-mamdgpu-", "-mcode-object-version", "-mcumode", "-mno-amdgpu-", "-mno-cumode",
    "-mno-sram-ecc", "-mno-unsafe-fp-atomics", "-mno-xnack", "-mprintf-kind",
    "-msram-ecc", "-munsafe-fp-atomics", "-mxnack", "-parallel-jobs",
];

/// Prefixes of options that mean nothing in device code, or that clang refuses there.
#[rustfmt::skip]
const HOST_ONLY: &[&str] = &[
    "--coverage", "-MJ", "-Wa,", "-Xassembler", "-fcf-protection", "-fcoverage", "-finstrument-", "-flto",
    "-fprofile", "-fsanitize", "-fsplit-stack", "-fstack-", "-ftest-coverage", "-ftime-trace", "-ftrapv",
    "-fvisibility", "-fxray", "-mcmodel", "-pg", "-fopenmp",
];

/// Prefixes of options for the linker, whose order among the inputs matters.
const LINK_ONLY: &[&str] = &["-L", "-Wl,", "-Xlinker", "-l", "-rpath"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    #[default]
    Link,
    /// Link only the device code, into an object for another linker.
    DeviceLink,
    Archive,
    Object,
    Assembly,
    CheckSyntax,
    Preprocess,
}

impl Action {
    pub fn combines_objects(self) -> bool {
        self < Self::Object
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sides {
    #[default]
    Both,
    Host,
    Device,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Source {
    pub path: PathBuf,
    /// As `-x` spells it.
    pub language: String,
}

impl Source {
    pub fn is_hip(&self) -> bool {
        self.language == "hip"
    }

    pub fn protect_from(&self, output: &Path) -> Result<()> {
        let is_same = output.canonicalize().is_ok_and(|output| self.path.canonicalize().ok() == Some(output));
        ensure!(!is_same, "the output would overwrite the source file {}", self.path.display());
        Ok(())
    }
}

/// One word of the link command.
#[derive(Debug, PartialEq, Eq)]
pub enum LinkItem {
    Source(Source),
    File(PathBuf),
    Flag(OsString),
}

impl LinkItem {
    fn is_header(&self) -> bool {
        matches!(self, Self::Source(source) if source.language.ends_with("-header"))
    }
}

#[derive(Debug, Default)]
pub struct Options {
    pub action: Action,
    pub sides: Sides,
    pub output: Option<PathBuf>,
    pub link: Vec<LinkItem>,
    /// For every host compilation, and for the link.
    pub host: Vec<OsString>,
    pub device: Vec<OsString>,
    /// For both passes over HIP source, and not for other languages.
    pub hip_only: Vec<OsString>,
    /// For the host's pass over HIP source alone.
    pub hip_host: Vec<OsString>,
    /// The GPUs that the command line names.
    pub targets: Vec<String>,
    asks_for_waves_of_64: bool,
    /// Whether device code records its source lines.
    keeps_lines: bool,
    /// Whether C++ files are HIP source.
    pub(super) cxx_as_hip: bool,
    /// The level of the last `-O` option.
    pub optimization: Option<u8>,
    pub dependencies: Dependencies,
    pub relocatable: bool,
    pub compress: bool,
    /// The code object takes the form that stands in for PTX.
    pub as_text: bool,
    pub save_temps: bool,
    pub without_runtime: bool,
    pub version: bool,
}

impl Options {
    /// `cxx_as_hip` says whether C++ files are HIP source.
    pub fn parse(arguments: impl IntoIterator<Item = OsString>, cxx_as_hip: bool) -> Result<Self> {
        let mut options = Self { cxx_as_hip, ..Self::default() };
        let mut language = None;
        let mut arguments = arguments.into_iter();
        while let Some(argument) = arguments.next() {
            let flag = argument.to_string_lossy().into_owned();
            if flag.is_empty() {
                continue;
            }
            if flag == "-" || !flag.starts_with('-') {
                options.add_input(argument.into(), language.clone(), cxx_as_hip);
                continue;
            }
            let mut words = vec![argument];
            if Self::takes_value(flag.as_bytes()) {
                words.push(arguments.next().with_context(|| format!("{flag} needs a value"))?);
            }
            match value_of("-x", &words).map(OsStr::to_string_lossy).as_deref() {
                Some("none") => language = None,
                Some("cu" | "cuda") => language = Some("hip".into()),
                Some(name) => language = Some(name.into()),
                None => options.add_flag(&flag, words)?,
            }
        }
        let architecture = match options.has_flag(CUDA_DIALECT) {
            true => Architecture::for_cuda(&options.targets),
            false => Architecture::for_hip(&options.targets, options.asks_for_waves_of_64),
        };
        options.hip_host = architecture::macros(architecture, Sides::Host);
        options.device.splice(0..0, architecture::macros(architecture, Sides::Device));
        if options.keeps_lines {
            options.device.extend(LINE_TABLES.map(OsString::from));
        }
        if options.link.iter().any(LinkItem::is_header) {
            options.action = options.action.max(Action::Object);
        }
        Ok(options)
    }

    pub fn takes_value(flag: &[u8]) -> bool {
        TAKES_VALUE.iter().any(|known| known.as_bytes() == flag)
    }

    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.link
            .iter()
            .filter_map(|item| if let LinkItem::Source(source) = item { Some(source) } else { None })
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.host.iter().any(|word| word == flag)
    }

    fn add_input(&mut self, path: PathBuf, language: Option<String>, cxx_as_hip: bool) {
        let language = language.or_else(|| language_of(&path, cxx_as_hip).map(String::from));
        self.link.push(match language {
            Some(language) => LinkItem::Source(Source { path, language }),
            None => LinkItem::File(path),
        });
    }

    fn add_flag(&mut self, flag: &str, words: Vec<OsString>) -> Result<()> {
        let among = |prefixes: &[&str]| prefixes.iter().any(|prefix| flag.starts_with(prefix));
        let value = |name| value_of(name, &words).map(OsString::from);
        match flag {
            "-c" | "--compile" => self.action = self.action.max(Action::Object),
            "--emit-static-lib" => self.action = self.action.max(Action::Archive),
            "-S" => self.action = self.action.max(Action::Assembly),
            "-fsyntax-only" => self.action = self.action.max(Action::CheckSyntax),
            "-E" | "--preprocess" => self.action = Action::Preprocess,
            "--genco" | "--cuda-device-only" | "--offload-device-only" => self.sides = Sides::Device,
            "--cuda-host-only" | "--offload-host-only" => self.sides = Sides::Host,
            "-fgpu-rdc" | "-fcuda-rdc" => self.relocatable = true,
            "-dc" | "--device-c" => (self.relocatable, self.action) = (true, self.action.max(Action::Object)),
            "-fno-gpu-rdc" | "-fno-cuda-rdc" => self.relocatable = false,
            "--offload-compress" => self.compress = true,
            "--genco-text" => (self.sides, self.as_text) = (Sides::Device, true),
            "-no-hip-rt" => self.without_runtime = true,
            "--version" => self.version = true,
            "-lineinfo" => self.keeps_lines = true,
            "-Xarch_host" => self.host.extend(value(flag)),
            "-Xarch_device" => self.device.extend(value(flag)),
            "--output" => self.output = value(flag).map(PathBuf::from),
            "-mllvm" if words[1].as_bytes().windows(6).any(|word| word == b"amdgpu") => {}
            "-mwavefrontsize64" => self.asks_for_waves_of_64 = true,
            "-mno-wavefrontsize64" => self.asks_for_waves_of_64 = false,
            "--hipstdpar" => bail!("--hipstdpar is not supported: it needs AMD's rocThrust"),
            _ if among(&["-save-temps", "--save-temps"]) => self.save_temps = true,
            _ if let Some(list) = TARGETS.into_iter().find_map(value) => {
                let list = list.to_string_lossy();
                self.targets
                    .extend(list.split(['=', ',', ';']).filter(|name| !name.is_empty()).map(String::from));
            }
            _ if among(IGNORED) => {}
            _ if among(&["-o"]) => self.output = value("-o").map(PathBuf::from),
            _ if among(LINK_ONLY) => self.link.extend(words.into_iter().map(LinkItem::Flag)),
            _ if among(&["-g"]) && !among(&["-gcc", "-gpu"]) => {
                let is_level =
                    |level: &str| matches!(level, "" | "1" | "2" | "3" | "line-tables-only" | "mlt");
                let level = flag[2..].trim_start_matches("gdb");
                if level == "0" || is_level(level) || level.starts_with("dwarf") {
                    self.keeps_lines = level != "0";
                }
                self.host.extend(words);
            }
            _ if among(HOST_ONLY) => {
                // The device pass parses host functions too, and they may ask whether OpenMP is on.
                // For a later version than this one, omp.h needs its pragmas to be understood.
                if flag == "-fopenmp" || flag.starts_with("-fopenmp=") {
                    self.device.push("-D_OPENMP=201511".into());
                }
                self.host.extend(words);
            }
            _ if among(&["-M"]) => {
                if ["-M", "-MM"].contains(&flag) {
                    self.action = Action::Preprocess;
                }
                self.dependencies.add(words);
            }
            _ => {
                if let Some(level) = flag.strip_prefix("-O") {
                    self.optimization = Some(match level {
                        "" | "g" => 1,
                        "s" | "z" => 2,
                        _ => level.parse().unwrap_or(3).min(3),
                    });
                }
                self.device.extend_from_slice(&words);
                self.host.extend(words);
            }
        }
        Ok(())
    }
}

/// The value of the option `name`, whether it is joined or separate.
pub(super) fn value_of<'a>(name: &str, words: &'a [OsString]) -> Option<&'a OsStr> {
    let joined = OsStr::from_bytes(words[0].as_bytes().strip_prefix(name.as_bytes())?);
    Some(words.get(1).map_or(joined, |separate| separate))
}

fn language_of(path: &Path, cxx_as_hip: bool) -> Option<&'static str> {
    Some(match path.extension()?.to_str()? {
        "hip" | "cu" | "cuh" => "hip",
        "cpp" | "cxx" | "cc" | "c++" | "C" if cxx_as_hip => "hip",
        "cpp" | "cxx" | "cc" | "c++" | "C" => "c++",
        "h" | "hh" | "hpp" | "hxx" => "c++-header",
        "c" => "c",
        "s" => "assembler",
        "S" => "assembler-with-cpp",
        _ => return None,
    })
}
