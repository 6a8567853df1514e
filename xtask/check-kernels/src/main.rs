//! `check-kernels PROGRAM`: translates every kernel of a built program for a GPU. `spirv-val` must accept the
//! SPIR-V, clang must compile the OpenCL C for an AMD card, and the program that `PTXAS` names must assemble the PTX.
//!
//! `check-kernels PROGRAM OCLOC` has Intel's compiler build the SPIR-V instead, as the Level Zero back end would.

mod intel;

use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection};
use rosehip_ir::{Code, Error, Module, Specialization, Target};

const BUNDLE_ALIGNMENT: usize = 4096;

fn main() -> Result<()> {
    let program = fs::read(env::args_os().nth(1).context("no program is named")?)?;
    let ocloc = env::args_os().nth(2);
    let elf = ElfFile64::<Endianness>::parse(&*program)?;
    let mut rest = elf.section_by_name(".hip_fatbin").map_or(Ok(&[][..]), |section| section.data())?;
    while let Ok(size) = rosehip_bundle::measure(|length| rest.get(..length)) {
        // Some tests hold foreign code on purpose.
        if let Ok(spirv) = rosehip_bundle::spirv(rest) {
            let module = Module::parse(&spirv)?;
            for kernel in module.kernel_names() {
                if let Some(ocloc) = &ocloc {
                    intel::check(ocloc, &module, kernel).context(kernel.to_owned())?;
                    continue;
                }
                for target in ["intel-sub-groups", "amd-waves", "ptx"] {
                    check(&module, kernel, target).with_context(|| format!("{kernel} for {target}"))?;
                }
            }
        }
        rest = rest.get(size.next_multiple_of(BUNDLE_ALIGNMENT)..).unwrap_or_default();
    }
    Ok(())
}

fn check(module: &Module, kernel: &str, target: &str) -> Result<()> {
    let target = Target::example(target).expect("these are examples");
    let code = match module.translate(kernel, &target, &Specialization::default()) {
        // Some tests hold kernels that are refused on purpose. Those that are launched are judged by their tests.
        Err(Error::Unsupported(_) | Error::Undefined(_)) => return Ok(()),
        translation => translation?.code,
    };
    let ptxas = env::var("PTXAS").unwrap_or("ptxas".into());
    let (contents, judge): (Vec<u8>, &[&str]) = match code {
        Code::SpirV(words) => (
            words.iter().flat_map(|word| word.to_le_bytes()).collect(),
            &["spirv-val", "--target-env", "spv1.3"],
        ),
        Code::Ptx(source) => (source.into(), &[&ptxas, "-arch=sm_90", "-O0", "-o", "/dev/null"]),
        Code::Llvm(source) => (source.into(), &["opt-22", "-passes=verify", "-disable-output"]),
        Code::OpenClC(source) => (
            source.into(),
            &[
                "clang-22",
                "-xcl",
                "-cl-std=CL2.0",
                "--target=amdgcn-amd-amdhsa",
                "-mcpu=gfx90a",
                "-nogpulib",
                "-O1",
                "-S",
                "-o-",
            ],
        ),
    };
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, contents)?;
    let verdict =
        Command::new(judge[0]).args(&judge[1..]).arg(file.path()).output().context(judge[0].to_owned())?;
    let errors = String::from_utf8_lossy(&verdict.stderr);
    // AMD's cards have less private memory than our limit, which one test uses up.
    ensure!(verdict.status.success() || errors.contains("stack frame size"), "{errors}");
    Ok(())
}
