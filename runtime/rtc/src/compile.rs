//! Compiles a program, or finds it in the cache.

use std::ffi::{CString, OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path, PathBuf};
use std::{env, fs};

use anyhow::Context;
use rosehip_architecture::Presented;
use rosehip_hipcc::device::{NAME_MARKER, Pipeline};
use rosehip_hipcc::driver::{Options, nvcc_options, split_words};
use serde::{Deserialize, Serialize};

use crate::boundary::{Error, Result, toolchain};
use crate::{cache, link, nvrtc};

const DEFAULT_NAME: &str = "default_program";
const HIP_DEFAULTS: [&str; 6] =
    ["-O3", "-std=c++17", "-D__ROSEHIP_RTC__", "-D__HIPCC_RTC__", "-include", "hip/detail/rtc_prelude.h"];
const CUDA_DEFAULTS: [&str; 5] =
    ["-std=c++17", "-D__ROSEHIP_RTC__", "-D__CUDACC_RTC__", "-include", "detail/nvrtc_prelude.h"];

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Hip,
    Cuda,
}

/// All that the caller gives before compiling.
pub struct Request {
    dialect: Dialect,
    name: PathBuf,
    source: OsString,
    headers: Vec<(PathBuf, OsString)>,
    expressions: Vec<OsString>,
}

#[derive(Serialize, Deserialize)]
pub struct Output {
    /// A code object, or else what the linker takes.
    pub code: Vec<u8>,
    pub is_bitcode: bool,
    /// The symbol of each name expression.
    pub names: Vec<CString>,
    /// The names and sizes of its variables.
    pub variables: Vec<(String, u64)>,
}

impl Request {
    pub fn new(
        dialect: Dialect,
        name: OsString,
        source: OsString,
        headers: Vec<(OsString, OsString)>,
    ) -> Result<Self> {
        let headers: Vec<_> = headers.into_iter().map(|(name, text)| (PathBuf::from(name), text)).collect();
        if headers.iter().any(|(name, _)| name.is_absolute() || name.file_name().is_none()) {
            return Err(Error::InvalidInput);
        }
        let name = Path::new(&name).file_name().unwrap_or(DEFAULT_NAME.as_ref()).into();
        Ok(Self { dialect, name, source, headers, expressions: Vec::new() })
    }

    pub fn add_expression(&mut self, expression: OsString) -> Result {
        if expression.is_empty() {
            return Err(Error::NameExpressionNotValid);
        }
        if !self.expressions.contains(&expression) {
            self.expressions.push(expression);
        }
        Ok(())
    }

    pub fn expression_index(&self, expression: &OsStr) -> Option<usize> {
        self.expressions.iter().position(|known| known == expression)
    }

    /// Leaves the compiler's messages in `log`, whatever the result.
    pub fn compile(&self, options: Vec<OsString>, log: &mut String) -> Result<Output> {
        let mut fail = |error: anyhow::Error, result| {
            *log = format!("{error:#}");
            result
        };
        let options = match self.dialect {
            Dialect::Hip => hip_options(options),
            Dialect::Cuda => cuda_options(options),
        };
        let options = options.map_err(|error| fail(error, Error::InvalidOption))?;
        let files = self.write_files().map_err(|error| fail(error, Error::Internal))?;
        let (result, messages) = match self.find_or_build(&options, &files) {
            Ok((output, warnings)) => (Ok(output), warnings),
            Err(error) => (Err(Error::Compilation), files.without_folders(&format!("{error:#}"))),
        };
        *log = if self.dialect == Dialect::Cuda { nvrtc::reword(&messages) } else { messages };
        result
    }

    /// The source, followed by a variable that points to what each name expression names.
    fn marked_source(&self) -> Vec<u8> {
        let mut source = [self.source.as_bytes(), b"\n\n#line 1 \"name expressions\"\n"].concat();
        for (index, expression) in self.expressions.iter().enumerate() {
            let expression = expression.as_bytes().trim_ascii_start();
            source.extend(format!("extern \"C\" {{ __device__ auto {NAME_MARKER}{index} = &").bytes());
            source.extend(expression.strip_prefix(b"&").unwrap_or(expression).iter().chain(b"; }\n"));
        }
        source
    }

    fn write_files(&self) -> anyhow::Result<Files> {
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        // Deep enough that a header named with `..` stays inside.
        let climbs = |name: &Path| name.components().filter(|part| *part == Component::ParentDir).count();
        let depth = self.headers.iter().map(|(name, _)| climbs(name)).max().unwrap_or(0);
        let headers = scratch.path().join("headers/".repeat(depth + 1));
        let source = scratch.path().join("source").join(&self.name);
        let write = |path: &Path, text: &[u8]| {
            fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(path, text))
        };
        write(&source, &self.marked_source())?;
        for (name, text) in &self.headers {
            write(&headers.join(name), text.as_bytes())
                .with_context(|| format!("cannot store {}", name.display()))?;
        }
        Ok(Files { scratch, source, headers })
    }

    fn find_or_build(&self, options: &Options, files: &Files) -> anyhow::Result<(Output, String)> {
        let mut arguments = files.arguments(options);
        let key = cache::key(&arguments, files);
        if let Some(found) = key.and_then(cache::load) {
            return Ok(found);
        }
        // Programs that are linked together must not share it.
        arguments.extend(key.map(|key| format!("-cuid={key:x}").into()));
        let (output, log) = self.build(options, files, &arguments)?;
        // A header may have been edited meanwhile.
        if let Some(key) = key.filter(|&key| cache::key(&files.arguments(options), files) == Some(key)) {
            cache::store(key, &output, &log);
        }
        Ok((output, log))
    }

    fn build(
        &self,
        options: &Options,
        files: &Files,
        arguments: &[OsString],
    ) -> anyhow::Result<(Output, String)> {
        let toolchain = toolchain();
        let mut pipeline =
            Pipeline::new(&toolchain, files.scratch_file("device"), options.optimization.unwrap_or(0));
        let code = match options.relocatable {
            true if self.dialect == Dialect::Cuda => link::loadable(pipeline.compile_relocatable(arguments)?),
            true => pipeline.compile_relocatable(arguments)?,
            false => rosehip_bundle::wrap(&pipeline.compile(arguments)?),
        };
        let names = self.expressions.iter().enumerate().map(|(index, expression)| {
            let symbol = pipeline.marked_symbols.remove(&index);
            Ok(CString::new(
                symbol.with_context(|| format!("`{}` names no kernel or variable", expression.display()))?,
            )?)
        });
        let names = names.collect::<anyhow::Result<_>>()?;
        let output = Output { code, is_bitcode: options.relocatable, names, variables: pipeline.variables };
        Ok((output, files.without_folders(&pipeline.log)))
    }
}

/// A request on disk, where clang can read it.
pub struct Files {
    scratch: tempfile::TempDir,
    source: PathBuf,
    headers: PathBuf,
}

impl Files {
    pub fn scratch_file(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    fn folders(&self) -> [PathBuf; 3] {
        [self.scratch.path().join(""), self.source.with_file_name(""), self.headers.clone()]
    }

    fn arguments(&self, options: &Options) -> Vec<OsString> {
        let mut arguments = vec!["-I".into(), self.headers.clone().into()];
        let hide = |folder: PathBuf| {
            OsString::from_iter(["-ffile-prefix-map=".as_ref(), folder.as_os_str(), "=".as_ref()])
        };
        arguments.extend(self.folders().map(hide));
        arguments.extend(options.device.iter().cloned());
        arguments.extend(options.relocatable.then(|| "-fgpu-rdc".into()));
        arguments.extend(["-I.".into(), "-x".into(), "hip".into(), self.source.clone().into()]);
        arguments
    }

    pub fn without_folders(&self, text: &str) -> String {
        self.folders()
            .iter()
            .rev()
            .fold(text.into(), |text, folder| text.replace(&*folder.to_string_lossy(), ""))
    }
}

/// An option and its value often come as one string.
fn split_values(given: Vec<OsString>, takes_value: impl Fn(&[u8]) -> bool) -> impl Iterator<Item = OsString> {
    given.into_iter().flat_map(move |option| {
        let mut option = option.into_vec();
        let space = option.iter().position(|&byte| byte == b' ').filter(|&at| takes_value(&option[..at]));
        let value = space.map(|at| option.split_off(at).trim_ascii_start().to_vec());
        [Some(option), value].into_iter().flatten().map(OsString::from_vec)
    })
}

fn hip_options(given: Vec<OsString>) -> anyhow::Result<Options> {
    let mut words: Vec<_> = HIP_DEFAULTS.map(OsString::from).into();
    words.extend(split_values(given, Options::takes_value));
    words.extend(split_words(env::var_os("HIPRTC_COMPILE_OPTIONS_APPEND").unwrap_or_default().as_bytes())?);
    if Options::parse(words.clone(), true)?.targets.is_empty() {
        words.push(format!("--offload-arch={}", Presented::in_this_process().amd().name()).into());
    }
    Options::parse(words, true)
}

fn cuda_options(given: Vec<OsString>) -> anyhow::Result<Options> {
    let takes_value = |name: &[u8]| {
        Options::takes_value(name)
            || name.starts_with(b"-")
                && name[1..].iter().all(|&byte| byte == b'-' || byte.is_ascii_lowercase())
    };
    let words = CUDA_DEFAULTS.map(OsString::from).into_iter();
    let words = words.chain(split_values(given, takes_value).filter_map(nvrtc::for_nvcc));
    let options = nvcc_options(words.collect(), &toolchain().root)?;
    anyhow::ensure!(options.sources().next().is_none(), "an option names a source file");
    Ok(options)
}
