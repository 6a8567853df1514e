//! Translates nvcc's command line into hipcc's.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::options::{Action, Options};
use super::{cuda_toolkit, expand_response_files, split_words};

/// What one of nvcc's options becomes.
#[derive(Clone, Copy)]
enum Meaning {
    /// These options of hipcc.
    Switch(&'static [&'static str]),
    /// This option, with the value.
    Value(&'static str),
    /// This option, with each element of the value's comma-separated list.
    List(&'static str),
    /// Its value tunes NVIDIA's own tools.
    IgnoredValue,
    /// A value that [`Translation::special`] handles.
    Special,
    Ends(Action),
    Unsupported,
}

use Meaning::{Ends, IgnoredValue, List, Special, Switch, Unsupported, Value};

const IGNORED: Meaning = Switch(&[]);
/// Unlike `-ffast-math`, it keeps infinities, NaNs and the order of sums.
const FAST_MATH: Meaning =
    Switch(&["-D__USE_FAST_MATH__", "-Xarch_device", "-fapprox-func", "-Xarch_device", "-freciprocal-math"]);

/// Clang's lambdas need no such option, and have none of the limits that programs ask about.
const EXTENDED_LAMBDA: Meaning = Switch(&[
    "-D__CUDACC_EXTENDED_LAMBDA__",
    "-D__nv_is_extended_device_lambda_closure_type(...)=false",
    "-D__nv_is_extended_device_lambda_with_preserved_return_type(...)=false",
    "-D__nv_is_extended_host_device_lambda_closure_type(...)=false",
]);

/// Each option's short and long name. nvcc takes either after one dash or two.
const OPTIONS: &[(&str, &str, Meaning)] = &[
    ("arch", "gpu-architecture", Special),
    ("c", "compile", Switch(&["-c"])),
    ("ccbin", "compiler-bindir", IgnoredValue),
    ("code", "gpu-code", IgnoredValue),
    ("cubin", "fatbin", Switch(&["--genco"])),
    ("cudadevrt", "cudart", IgnoredValue),
    ("D", "define-macro", List("-D")),
    ("dc", "device-c", Switch(&["-fgpu-rdc", "-c"])),
    ("default-stream", "default-stream", Special),
    ("diag-suppress", "diag-warn", IgnoredValue),
    ("dlink", "device-link", Ends(Action::DeviceLink)),
    ("dlto", "dlink-time-opt", IGNORED),
    ("dw", "device-w", Switch(&["-c"])),
    ("E", "preprocess", Switch(&["-E"])),
    ("expt-extended-lambda", "extended-lambda", EXTENDED_LAMBDA),
    ("expt-relaxed-constexpr", "expt-relaxed-constexpr", Switch(&["-D__CUDACC_RELAXED_CONSTEXPR__"])),
    ("extra-device-vectorization", "restrict", IGNORED),
    ("fmad", "fmad", Special),
    ("forward-unknown-to-host-compiler", "forward-unknown-to-host-linker", IGNORED),
    ("ftz", "ftz", IgnoredValue),
    ("G", "device-debug", Switch(&["-O0", "-lineinfo"])),
    ("g", "debug", Switch(&["-Xarch_host", "-g", "-lineinfo"])),
    ("gencode", "generate-code", Special),
    ("I", "include-path", List("-I")),
    ("include", "pre-include", List("-include")),
    ("isystem", "system-include", List("-isystem")),
    ("keep", "save-temps", Switch(&["-save-temps"])),
    ("keep-dir", "keep-dir", IgnoredValue),
    ("L", "library-path", List("-L")),
    ("l", "library", Special),
    ("lib", "lib", Ends(Action::Archive)),
    ("lineinfo", "generate-line-info", Switch(&["-lineinfo"])),
    ("M", "generate-dependencies", Switch(&["-M"])),
    ("m", "machine", IgnoredValue),
    ("m64", "allow-unsupported-compiler", IGNORED),
    ("maxrregcount", "maxrregcount", IgnoredValue),
    ("MD", "generate-dependencies-with-compile", Switch(&["-MD"])),
    ("MF", "dependency-output", Value("-MF")),
    ("MM", "generate-nonsystem-dependencies", Switch(&["-MM"])),
    ("MMD", "generate-nonsystem-dependencies-with-compile", Switch(&["-MMD"])),
    ("MP", "generate-dependency-targets", Switch(&["-MP"])),
    ("MT", "dependency-target-name", Value("-MT")),
    ("O", "optimize", Special),
    ("o", "output-file", Value("-o")),
    ("optf", "options-file", Special),
    ("optix-ir", "optix-ir", Unsupported),
    ("prec-div", "prec-sqrt", IgnoredValue),
    ("ptx", "ptx", Switch(&["--genco-text"])),
    ("rdc", "relocatable-device-code", Special),
    ("res-usage", "resource-usage", IGNORED),
    ("shared", "shared", Switch(&["-shared"])),
    ("src-in-ptx", "source-in-ptx", IGNORED),
    ("std", "std", Special),
    ("t", "threads", IgnoredValue),
    ("U", "undefine-macro", List("-U")),
    ("use_fast_math", "use-fast-math", FAST_MATH),
    ("V", "version", Switch(&["--version"])),
    ("v", "verbose", Switch(&["-v"])),
    ("w", "disable-warnings", Switch(&["-w"])),
    ("Werror", "Werror", IgnoredValue),
    ("Wno-deprecated-gpu-targets", "Wno-deprecated-gpu-targets", IGNORED),
    ("x", "x", Value("-x")),
    ("Xcompiler", "compiler-options", Special),
    ("Xcudafe", "Xfatbin", IgnoredValue),
    ("Xlinker", "linker-options", List("-Xlinker")),
    ("Xnvlink", "nvlink-options", IgnoredValue),
    ("Xptxas", "ptxas-options", IgnoredValue),
];

/// The libraries that our runtime stands in for.
const RUNTIME_LIBRARIES: [&str; 7] =
    ["cuda", "cudadevrt", "cudart", "cudart_static", "cufilt", "nvToolsExt", "nvidia-ml"];

/// Device code is optimised unless `-G` says not to. What nvcc only warns of is no error here either.
const DEFAULTS: [&str; 8] = [
    "-O3",
    crate::device::CUDA_DIALECT,
    "-U__HIP_PLATFORM_AMD__",
    "-Wno-unknown-warning-option",
    "-Wno-c++11-narrowing",
    "-Wno-error=register",
    "-Wno-reserved-user-defined-literal",
    "-Wno-missing-template-arg-list-after-template-kw",
];

#[derive(Default)]
struct Translation {
    words: Vec<OsString>,
    host_optimization: Option<OsString>,
    action: Option<Action>,
}

pub fn options(arguments: Vec<OsString>, root: &Path) -> Result<Options> {
    let mut translation = Translation { words: DEFAULTS.map(OsString::from).into(), ..Default::default() };
    translation.words.extend(cuda_toolkit::version_macros());
    translation.add_all(arguments)?;
    // NVIDIA's own pragmas only tune its messages.
    translation.words.push("-Wno-unknown-pragmas".into());
    translation.words.extend(["-isystem".into(), root.join("include/cuda").into()]);
    let mut options = Options::parse(translation.words, false)?;
    options.host.push(translation.host_optimization.unwrap_or("-O0".into()));
    options.hip_only = ["-include", "cuda_runtime.h"].map(OsString::from).into();
    options.action = translation.action.unwrap_or(options.action);
    if options.version {
        println!("{}", cuda_toolkit::version());
    } else if options.has_flag("-v") {
        eprint!("{}", cuda_toolkit::description(root));
    }
    Ok(options)
}

impl Translation {
    fn add_all(&mut self, arguments: Vec<OsString>) -> Result<()> {
        let mut arguments = arguments.into_iter();
        while let Some(argument) = arguments.next() {
            // Files, and options that only the host compiler knows, pass through.
            let Some((name, meaning, joined)) = look_up(argument.as_bytes()) else {
                self.words.push(argument);
                continue;
            };
            let mut value = || {
                let joined = joined.map(|value| OsStr::from_bytes(value).into());
                joined.or_else(|| arguments.next()).with_context(|| format!("-{name} needs a value"))
            };
            match meaning {
                Switch(words) => self.words.extend(words.iter().map(OsString::from)),
                Value(flag) => self.words.extend([flag.into(), value()?]),
                List(flag) => {
                    self.words.extend(list(&value()?).into_iter().flat_map(|item| [flag.into(), item]))
                }
                IgnoredValue => drop(value()?),
                Special => self.special(name, &value()?)?,
                Ends(action) => self.action = Some(action),
                Unsupported => bail!("{} is not supported: device code is SPIR-V", argument.display()),
            }
        }
        Ok(())
    }

    fn special(&mut self, name: &str, value: &OsStr) -> Result<()> {
        let joined = |flag: &str| OsString::from_iter([flag.as_ref(), value]);
        match (name, value.as_bytes()) {
            ("default-stream", b"per-thread") => self.words.push("-fgpu-default-stream=per-thread".into()),
            ("fmad", b"false") => self.words.extend(["-Xarch_device".into(), "-ffp-contract=off".into()]),
            ("rdc", b"true") => self.words.push("-fgpu-rdc".into()),
            ("default-stream", b"legacy" | b"null") | ("fmad", b"true") | ("rdc", b"false") => {}
            ("arch", _) => self.words.push(joined("--offload-arch=")),
            // `__CUDA_ARCH__` follows the virtual architecture, and not the `code=` made from it.
            ("gencode", _) => {
                let text = value.to_string_lossy();
                let target = text.split([',', '"']).find_map(|part| part.strip_prefix("arch="));
                let target = target.with_context(|| format!("-gencode {text} lacks `arch=`"))?;
                self.words.push(format!("--offload-arch={target}").into());
            }
            ("O", _) => self.host_optimization = Some(joined("-O")),
            ("std", _) => self.words.push(joined("-std=")),
            ("optf", _) => self.add_all(expand_response_files(vec![joined("@")], 0)?)?,
            ("l", _) => {
                let is_needed = |library: &OsString| !RUNTIME_LIBRARIES.iter().any(|ours| library == ours);
                let needed = list(value).into_iter().filter(is_needed);
                self.words.extend(needed.flat_map(|library| ["-l".into(), library]));
            }
            ("Xcompiler", _) => {
                for item in list(value) {
                    for word in split_words(item.as_bytes())? {
                        match word.as_bytes() {
                            [b'-', b'O', ..] => self.host_optimization = Some(word),
                            // Clang warns of device code too, which nvcc's host compiler never sees.
                            bytes if bytes.starts_with(b"-Werror") || bytes == b"-pedantic-errors" => {}
                            bytes if bytes == b"-ffast-math" || asks_for_warnings(bytes) => {
                                self.words.extend(["-Xarch_host".into(), word])
                            }
                            _ => self.words.push(word),
                        }
                    }
                }
            }
            _ => bail!("-{name} cannot be {}", value.display()),
        }
        Ok(())
    }
}

fn asks_for_warnings(word: &[u8]) -> bool {
    word.starts_with(b"-W") && !word.starts_with(b"-Wno-") && !word.contains(&b',')
}

/// An option's short name, its meaning, and the value that is joined to it.
fn look_up(argument: &[u8]) -> Option<(&'static str, Meaning, Option<&[u8]>)> {
    let text = argument.strip_prefix(b"--").or_else(|| argument.strip_prefix(b"-"))?;
    let named =
        |name: &[u8]| OPTIONS.iter().find(|option| [option.0, option.1].map(str::as_bytes).contains(&name));
    let mut parts = text.splitn(2, |&byte| byte == b'=');
    if let Some(&(name, _, meaning)) = named(parts.next()?) {
        return Some((name, meaning, parts.next()));
    }
    let (letter, value) = text.split_at_checked(1).filter(|(letter, _)| b"DILOUl".contains(&letter[0]))?;
    named(letter).map(|&(name, _, meaning)| (name, meaning, Some(value)))
}

/// Splits at the commas that no backslash or quotation protects.
fn list(value: &OsStr) -> Vec<OsString> {
    let mut items = vec![Vec::new()];
    let mut quoted = false;
    for &byte in value.as_bytes() {
        let item = items.last_mut().expect("there is always an item");
        quoted ^= byte == b'"';
        if byte == b',' && !quoted && item.pop_if(|last| *last == b'\\').is_none() {
            items.push(Vec::new());
        } else {
            item.push(byte);
        }
    }
    items.iter().filter(|item| !item.is_empty()).map(|item| OsStr::from_bytes(item).into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn translate(line: &str) -> String {
        let mut translation = Translation::default();
        translation.add_all(split_words(line.as_bytes()).unwrap()).unwrap();
        translation.words.join(" ".as_ref()).into_string().unwrap()
    }

    #[test]
    fn every_spelling_of_a_value_is_read() {
        for line in ["-DA=1,B", "-D A=1,B", "-D=A=1,B", "--define-macro A=1,B", "--define-macro=A=1,B"] {
            assert_eq!(translate(line), "-D A=1 -D B");
        }
        assert_eq!(translate(r#"'-DA=f(1\,2)' '-DB="x,y"'"#), r#"-D A=f(1,2) -D B="x,y""#);
    }

    #[test]
    fn what_is_for_nvidia_s_tools_is_dropped() {
        let line = "-arch=sm_90 -gencode arch=compute_70,code=sm_80 -Xptxas -v -lcudart,m a.cu";
        assert_eq!(translate(line), "--offload-arch=sm_90 --offload-arch=compute_70 -l m a.cu");
        assert_eq!(translate("-Xcompiler '-Wall -fPIC,-O2' -rdc true"), "-Xarch_host -Wall -fPIC -fgpu-rdc");
    }
}
