//! Builds the installed tree.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::{cccl, files, process, setup};

/// A package, the file that cargo makes of it, and that file's place in the tree.
const ARTIFACTS: &[(&str, &str, &str)] = &[
    ("rosehip-hipcc", "hipcc", "bin/hipcc"),
    ("rosehip-cli", "rosehip", "bin/rosehip"),
    ("rosehip-capi", "libamdhip64.so", "lib/libamdhip64.so.7"),
    ("rosehip-hip6", "libamdhip6.so", "lib/libamdhip64.so.6"),
    ("rosehip-rtc", "libhiprtc.so", "lib/libhiprtc.so.7"),
];

/// Symbolic links, and where each points.
const LINKS: &[(&str, &str)] = &[
    ("bin/__nvcc_device_query", "hipcc"),
    ("bin/hipconfig", "hipcc"),
    ("bin/nvcc", "hipcc"),
    ("bin/rocm_agent_enumerator", "hipcc"),
    // What CMake looks for in a CUDA toolkit. A linker tells a library's kind by its contents.
    ("cuda/bin/__nvcc_device_query", "../../bin/hipcc"),
    ("cuda/bin/nvcc", "../../bin/hipcc"),
    ("cuda/include/hip", "../../include/hip"),
    ("cuda/lib64/libamdhip64.so.7", "../../lib/libamdhip64.so.7"),
    ("cuda/lib64/libcuda.so", "libamdhip64.so.7"),
    ("cuda/lib64/libcudadevrt.a", "libamdhip64.so.7"),
    ("cuda/lib64/libcudart.so", "libamdhip64.so.7"),
    ("cuda/lib64/libcudart_static.a", "libamdhip64.so.7"),
    ("cuda/lib64/libculibos.a", "libamdhip64.so.7"),
    ("cuda/lib64/libcufilt.a", "libamdhip64.so.7"),
    ("cuda/lib64/libhiprtc.so.7", "../../lib/libhiprtc.so.7"),
    ("cuda/lib64/libnvToolsExt.so", "libamdhip64.so.7"),
    ("cuda/lib64/libnvidia-ml.so", "libamdhip64.so.7"),
    ("cuda/lib64/libnvrtc.so", "libhiprtc.so.7"),
    ("cuda/nvvm/lib64/libnvvm.so", "../../lib64/libamdhip64.so.7"),
    ("lib/libamdhip64.so", "libamdhip64.so.7"),
    ("lib/libhiprtc.so", "libhiprtc.so.7"),
    ("lib/libnvrtc.so", "libhiprtc.so.7"),
    ("lib/librocprofiler-sdk-roctx.so", "libamdhip64.so.7"),
    ("lib/libroctx64.so", "libamdhip64.so.7"),
    ("lib/libroctracer64.so.4", "libamdhip64.so.7"),
    ("lib/libhiprtc.so.6", "libamdhip64.so.6"),
    ("lib/llvm/bin/amdgpu-arch", "../../../bin/hipcc"),
    ("lib/llvm/bin/clang++", "../../../bin/hipcc"),
    ("lib/llvm/bin/offload-arch", "../../../bin/hipcc"),
    ("llvm", "lib/llvm"),
];

/// Libraries of CUDA's toolkit that we lack, like NVVM above. CMake configures no part of a project if one part names a
/// library that it cannot find. Their headers are missing, so a part that calls one fails to compile.
const ONLY_NAMED: &str =
    "cusolver nppc nppial nppicc nppidei nppif nppig nppim nppist nppisu nppitc npps nvJitLink nvjpeg";

#[derive(Clone, Copy, Default, clap::Args)]
pub struct Profile {
    /// Build the runtime without optimisation, which is quicker
    #[arg(long)]
    debug: bool,
}

impl Profile {
    /// Builds `packages`, and returns the folder of the results.
    pub fn build<'a>(self, packages: impl IntoIterator<Item = &'a str>) -> Result<PathBuf> {
        let mut cargo = process::cargo();
        cargo.arg("build").args((!self.debug).then_some("--release"));
        process::run(cargo.args(packages.into_iter().flat_map(|package| ["--package", package])))?;
        Ok(files::target().join(if self.debug { "debug" } else { "release" }))
    }
}

/// The names of the workspace's packages.
pub fn packages() -> Result<Vec<String>> {
    let listing =
        process::output(process::cargo().args(["tree", "--workspace", "--depth=0", "--prefix=none"]))?;
    Ok(listing.lines().filter_map(|line| Some(line.split_once(' ')?.0.into())).collect())
}

/// The packages that every tree has.
pub fn runtime_packages<'a>() -> impl Iterator<Item = &'a str> {
    ARTIFACTS.iter().map(|artifact| artifact.0)
}

/// Copies the files that build systems read, with the version filled in.
fn install_package_files(root: &Path) -> Result<()> {
    let templates = files::workspace().join("packaging");
    files::below(&templates).try_for_each(|template| {
        let mut text = String::from_utf8(files::read(&template)?)?;
        for (name, number) in ["@MAJOR@", "@MINOR@", "@PATCH@"].into_iter().zip(rosehip_abi::HIP_VERSION) {
            text = text.replace(name, &number.to_string());
        }
        let cuda = rosehip_abi::cuda::VERSION;
        text = text.replace("@CUDA@", &format!("{}.{}", cuda / 1000, cuda % 1000 / 10));
        files::update(&root.join(template.strip_prefix(&templates)?), text.as_bytes(), files::PLAIN)
    })
}

/// The headers in the tree at `root` that are the project's.
pub fn own_headers(root: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let packaged = root.join(cccl::HEADERS);
    files::below(&root.join("include")).filter(move |header| !header.starts_with(&packaged))
}

pub struct Tree {
    pub root: PathBuf,
}

impl Tree {
    /// Builds everything, and rewrites the files that changed.
    pub fn install(prefix: Option<&Path>, profile: Profile) -> Result<Self> {
        setup::require(setup::COMPILER)?;
        let root = prefix.map_or_else(|| Ok(files::target().join("rosehip")), std::path::absolute)?;
        let present = packages()?;
        let artifacts: Vec<_> =
            ARTIFACTS.iter().filter(|artifact| present.iter().any(|name| name == artifact.0)).collect();
        let built = profile.build(artifacts.iter().map(|artifact| artifact.0))?;
        for (_, file, place) in artifacts {
            files::update(&root.join(place), &files::read(&built.join(file))?, files::EXECUTABLE)?;
        }
        for (link, destination) in LINKS {
            files::link(&root.join(link), destination.as_ref())?;
        }
        for name in ONLY_NAMED.split(' ') {
            files::link(&root.join(format!("cuda/lib64/lib{name}.so")), "libamdhip64.so.7".as_ref())?;
        }

        let staged = tempfile::tempdir()?;
        files::mirror(&files::workspace().join("include"), &staged.path().join("include"))?;
        rosehip_abi::generate::write_headers(
            &files::workspace().join("include"),
            &staged.path().join("include"),
        )?;
        rosehip_library_table::write_headers(&staged.path().join("include"))?;
        files::mirror(staged.path(), &root)?;
        for header in staged.path().join("include/cuda").read_dir()? {
            let name = header?.file_name();
            files::link(
                &root.join("cuda/include").join(&name),
                &Path::new("../../include/cuda").join(&name),
            )?;
        }
        cccl::install(&root)?;
        install_package_files(&root)?;
        if prefix.is_none() {
            // A header that was deleted must not keep the tests passing.
            for header in own_headers(&root) {
                if !staged.path().join(header.strip_prefix(&root)?).exists() {
                    std::fs::remove_file(header)?;
                }
            }
        }
        Ok(Self { root })
    }

    /// Builds the program behind `rosehip doctor --test`, unless it is newer than all that it is made from.
    pub fn add_self_test(&self) -> Result<()> {
        let source = files::workspace().join("runtime/cli/src/self_test.hip");
        let program = files::folder(self.root.join("libexec"))?.join("rosehip-self-test");
        let changed = |file: &Path| file.metadata().and_then(|metadata| metadata.modified()).ok();
        let headers = self.root.join("include");
        let mut inputs = files::below(&headers).chain([source.clone(), self.program("hipcc")]);
        if inputs.all(|input| changed(&input) < changed(&program)) {
            return Ok(());
        }
        let object = tempfile::Builder::new().suffix(".o").tempfile()?;
        process::run(
            Command::new(self.program("hipcc")).args(["-O2", "-c"]).arg(source).arg("-o").arg(object.path()),
        )?;
        // hipcc would link it to the place where the tree is now.
        let mut link = Command::new("g++");
        link.arg(object.path()).arg("-L").arg(self.root.join("lib"));
        process::run(
            link.args(["-lamdhip64", "-Wl,--disable-new-dtags,-rpath,$ORIGIN/../lib", "-o"]).arg(program),
        )
    }

    pub fn program(&self, name: &str) -> PathBuf {
        self.root.join("bin").join(name)
    }

    /// An `LD_LIBRARY_PATH` with our libraries first.
    pub fn library_path(&self) -> OsString {
        let mut path = self.root.join("lib").into_os_string();
        if let Some(inherited) = std::env::var_os("LD_LIBRARY_PATH") {
            path.extend([":".into(), inherited]);
        }
        path
    }

    pub fn compiler_for(&self, source: &Path) -> PathBuf {
        self.program(if source.extension().is_some_and(|extension| extension == "cu") {
            "nvcc"
        } else {
            "hipcc"
        })
    }
}
