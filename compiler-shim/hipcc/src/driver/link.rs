//! Links a program or shared library, and first its relocatable device code.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};

use super::options::{Action, LinkItem};
use super::relocatable::{self, BUNDLE_SYMBOL, HANDLE_SYMBOL, Inventory, LIBRARY_SECTION, Origin};
use super::{Driver, named_after};
use crate::device::Modules;

/// The folders in which the linker looks after those that it is given.
const SYSTEM_FOLDERS: [&str; 3] = ["/usr/local/lib", "/usr/lib/x86_64-linux-gnu", "/usr/lib"];

const NO_EXECUTABLE_STACK: &str = ".section .note.GNU-stack,\"\",@progbits\n";

impl Driver {
    /// Compiles the sources, and makes one file of all the objects.
    pub(super) fn combine(&self) -> Result<()> {
        let options = &self.options;
        let default = match options.action {
            Action::DeviceLink => "a_dlink.o",
            Action::Archive => "a.a",
            _ => "a.out",
        };
        let output = options.output.as_deref().unwrap_or(default.as_ref());
        let mut words = Vec::<OsString>::new();
        for (index, item) in options.link.iter().enumerate() {
            words.push(match item {
                LinkItem::Flag(flag) => flag.clone(),
                LinkItem::File(file) => file.into(),
                LinkItem::Source(source) => {
                    source.protect_from(output)?;
                    let folder = self.scratch.path().join(index.to_string());
                    fs::create_dir(&folder)?;
                    let object = folder.join(named_after(&source.path, "o"));
                    self.compile(source, Some(&object))?;
                    object.into()
                }
            });
        }
        match options.action {
            Action::DeviceLink => self.device_link(&words, output),
            Action::Archive => self.archive(&words, output),
            _ => self.link(&words, output),
        }
    }

    fn device_link(&self, words: &[OsString], output: &Path) -> Result<()> {
        let object = match self.link_device_code(&Inventory::of(&input_files(words))?, output)? {
            Some(object) => object,
            None => self.assemble(NO_EXECUTABLE_STACK)?,
        };
        fs::copy(object, output).with_context(|| format!("cannot write {}", output.display()))?;
        Ok(())
    }

    fn archive(&self, words: &[OsString], output: &Path) -> Result<()> {
        let archive = self.scratch.path().join("archive.a");
        let objects = words.iter().filter(|word| Path::new(word).is_file());
        self.toolchain.run(self.toolchain.tool("llvm-ar").arg("qcsL").arg(&archive).args(objects))?;
        fs::copy(archive, output).with_context(|| format!("cannot write {}", output.display()))?;
        Ok(())
    }

    fn link(&self, words: &[OsString], output: &Path) -> Result<()> {
        let options = &self.options;
        let mut clang = self.toolchain.tool("clang++");
        let (is_final, inventory) = (!options.has_flag("-r"), Inventory::of(&input_files(words))?);
        clang.arg("-Qunused-arguments").args(&options.host);
        if is_final && inventory.needs_libomp {
            // It comes before any libgomp, whose functions of the same names know nothing of its threads.
            clang.args(["-fopenmp=libomp", "-Wl,--push-state,--no-as-needed", "-lomp", "-Wl,--pop-state"]);
        }
        clang.args(words).arg("-o").arg(output);
        if is_final {
            clang.args(self.link_device_code(&inventory, output)?);
            let libraries = self.toolchain.root.join("lib");
            clang.arg("-L").arg(&libraries).args(["-Xlinker", "-rpath", "-Xlinker"]).arg(&libraries);
            clang.args((!options.without_runtime).then_some("-lamdhip64"));
        }
        self.toolchain.run(&mut clang)
    }

    /// Makes the object that holds the linked device code, if any input was compiled with `-fgpu-rdc`.
    fn link_device_code(&self, inventory: &Inventory, output: &Path) -> Result<Option<PathBuf>> {
        if inventory.units.is_subset(&inventory.linked_units) {
            return Ok(None);
        }
        let scratch = self.scratch.path();
        let mut modules = Modules::default();
        let mut seen = HashSet::new();
        for (origin, bitcode) in inventory.bitcode.iter().filter(|(_, bitcode)| seen.insert(bitcode)) {
            let path = scratch.join(format!("{:x}.bc", md5::compute(bitcode)));
            fs::write(&path, bitcode)?;
            match origin {
                Origin::Object => modules.objects.push(path),
                Origin::ArchiveMember => modules.archive_members.push(path),
                Origin::SharedLibrary => modules.shared_libraries.push(path),
            }
        }
        let mut pipeline = self.pipeline(output);
        fs::write(scratch.join("bundle"), self.bundle(&pipeline.link(&modules)?))?;
        eprint!("{}", pipeline.log);

        let mut assembly = definitions(inventory);
        if self.options.has_flag("-shared") {
            fs::write(scratch.join("bitcode"), relocatable::wrap(&pipeline.linked_bitcode))?;
            writeln!(assembly, ".section {LIBRARY_SECTION},\"\",@progbits\n.incbin \"bitcode\"")?;
        }
        self.assemble(&assembly).map(Some)
    }

    /// The assembly may include files of the scratch folder by their bare names.
    fn assemble(&self, assembly: &str) -> Result<PathBuf> {
        let scratch = self.scratch.path();
        fs::write(scratch.join("device.s"), assembly)?;
        let mut assemble = self.toolchain.tool("clang++");
        self.toolchain.run(assemble.args(["-c", "device.s"]).current_dir(scratch))?;
        Ok(scratch.join("device.o"))
    }
}

/// Assembly that gives every unit the same bundle and the same handle, so that it is registered once.
fn definitions(inventory: &Inventory) -> String {
    let labels = |prefix: &str| -> String {
        let label = |unit| format!(".globl {prefix}{unit}\n.hidden {prefix}{unit}\n{prefix}{unit}:\n");
        inventory.units.difference(&inventory.linked_units).map(label).collect()
    };
    format!(
        "{NO_EXECUTABLE_STACK}\
         .section .hip_fatbin,\"a\",@progbits\n.balign 4096\n{}.incbin \"bundle\"\n\
         .bss\n.balign 8\n{}.zero 8\n",
        labels(BUNDLE_SYMBOL),
        labels(HANDLE_SYMBOL)
    )
}

/// The files that a link command names, by path or through `-l`.
fn input_files(words: &[OsString]) -> Vec<PathBuf> {
    let mut flat =
        words.iter().map(|word| word.as_bytes()).filter(|&word| word != b"-Xlinker").flat_map(|word| {
            match word.strip_prefix(b"-Wl,") {
                Some(list) => list.split(|&byte| byte == b',').collect(),
                None => vec![word],
            }
        });
    let mut folders = Vec::<PathBuf>::new();
    let mut inputs = Vec::new();
    let mut is_static = false;
    while let Some(word) = flat.next() {
        let mut value =
            |joined| OsStr::from_bytes(if word.len() == 2 { flat.next().unwrap_or(joined) } else { joined });
        match word {
            b"-Bstatic" | b"-Bdynamic" => is_static = word == b"-Bstatic",
            [b'-', b'L', folder @ ..] => folders.push(value(folder).into()),
            [b'-', b'l', name @ ..] => inputs.push(Input::Library(value(name), is_static)),
            [b'-', ..] => {}
            _ => inputs.push(Input::Path(OsStr::from_bytes(word))),
        }
    }
    folders.extend(env::var_os("LIBRARY_PATH").iter().flat_map(env::split_paths));
    folders.extend(SYSTEM_FOLDERS.map(PathBuf::from));
    inputs.into_iter().filter_map(|input| input.find(&folders)).collect()
}

enum Input<'a> {
    Path(&'a OsStr),
    /// The name after `-l`, and whether only an archive will do.
    Library(&'a OsStr, bool),
}

impl Input<'_> {
    fn find(self, folders: &[PathBuf]) -> Option<PathBuf> {
        let (name, is_static) = match self {
            Self::Path(path) => return Some(path.into()),
            Self::Library(name, is_static) => (name, is_static),
        };
        let with_suffix = |suffix: &str| OsString::from_iter(["lib".as_ref(), name, suffix.as_ref()]);
        let names = match name.as_bytes().strip_prefix(b":") {
            Some(exact) => vec![OsStr::from_bytes(exact).into()],
            None if is_static => vec![with_suffix(".a")],
            None => vec![with_suffix(".so"), with_suffix(".a")],
        };
        folders
            .iter()
            .flat_map(|folder| names.iter().map(|name| folder.join(name)))
            .find(|path| path.is_file())
    }
}
