//! Finds NVIDIA's driver. Its soname is not enough: the toolkit's stub has that too, and so may a library of ours.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

const SONAME: &str = "libcuda.so.1";
/// The part of the driver that builds PTX, which is installed beside it.
pub const COMPILER: &str = "libnvidia-ptxjitcompiler.so.1";

fn chosen_by_user() -> Option<PathBuf> {
    env::var_os("ROSEHIP_NVIDIA_DRIVER").filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// The driver's path, if the machine has one. Nothing is opened.
pub fn installed_driver() -> Option<PathBuf> {
    chosen_by_user().or_else(|| {
        let folders = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        find(&folders, &fs::read("/etc/ld.so.cache").unwrap_or_default())
    })
}

/// Whether `library` is a path that [`installed_driver`] could give.
pub fn is_driver(library: &Path) -> bool {
    library.ends_with(SONAME) || chosen_by_user().is_some_and(|chosen| chosen == library)
}

/// Looks where the dynamic linker would: in a list of folders, and then among the paths in its cache.
fn find(folders: &OsStr, linker_cache: &[u8]) -> Option<PathBuf> {
    let listed = env::split_paths(folders).filter(|folder| !folder.as_os_str().is_empty());
    let cached = linker_cache.split(|&byte| byte == 0).map(|text| Path::new(OsStr::from_bytes(text)));
    let cached = cached.filter(|path| path.is_absolute() && path.ends_with(SONAME)).map(Path::to_owned);
    (listed.map(|folder| folder.join(SONAME)).chain(cached))
        .find(|library| is_x86_64(library) && library.with_file_name(COMPILER).exists())
}

/// The driver often comes with a 32-bit twin.
fn is_x86_64(library: &Path) -> bool {
    use std::io::Read;
    let mut start = [0; 5];
    library.is_file()
        && fs::File::open(library).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *b"\x7fELF\x02"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_driver_of_our_width_is_found() {
        let root = tempfile::tempdir().unwrap();
        let install = |name: &str, class: u8, files: &[&str]| {
            let folder = root.path().join(name);
            fs::create_dir(&folder).unwrap();
            for file in files {
                fs::write(folder.join(file), [&b"\x7fELF"[..], &[class]].concat()).unwrap();
            }
            folder
        };
        let (ours, narrow) = (install("ours", 2, &[SONAME]), install("i386", 1, &[SONAME, COMPILER]));
        let [real, other] = ["my driver", "other"].map(|name| install(name, 2, &[SONAME, COMPILER]));
        let cache = format!("\x01\0{SONAME}\0{}/{SONAME}\0{}/{SONAME}\0", narrow.display(), real.display());
        let found =
            |folders: &[&PathBuf], cache: &str| find(&env::join_paths(folders).unwrap(), cache.as_bytes());
        assert_eq!(found(&[&ours, &narrow], ""), None);
        assert_eq!(found(&[&ours], &cache), Some(real.join(SONAME)));
        assert_eq!(found(&[&ours, &other], &cache), Some(other.join(SONAME)));
    }
}
