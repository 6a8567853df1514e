//! The environment as a driver sees it. Setting a variable would race with the host's threads, so the driver's
//! `getenv` is answered from here.

use std::env;
use std::ffi::{CStr, CString};
use std::fs::{self, DirBuilder};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// The optimisations of PoCL 7 that give wrong results. A driver finds each set to 0.
const TURNED_OFF: [&CStr; 2] = [
    // It repeats loads after a barrier, when the memory may have changed.
    c"POCL_PREGION_VALUE_REMAT",
    // It adds barriers to loops, and then runs the code after them twice in a block of one thread.
    c"POCL_FORCE_PARALLEL_OUTER_LOOP",
];

/// For a PoCL that is not isolated, and so asks the process's own environment. Wrong results would be worse than the
/// small risk of changing that.
pub fn set_for_whole_process() {
    for name in TURNED_OFF {
        // SAFETY: both are C strings. The C library never frees a value, so earlier results of `getenv` stay valid.
        unsafe { libc::setenv(name.as_ptr(), c"0".as_ptr(), 1) };
    }
}

/// The value that a driver gets for a variable, where that is not the process's own.
pub fn replacement(name: &CStr) -> Option<&'static CStr> {
    static POCL_CACHE: LazyLock<Option<CString>> = LazyLock::new(spare_pocl_cache);
    match name.to_bytes() {
        _ if TURNED_OFF.contains(&name) => Some(c"0"),
        b"POCL_CACHE_DIR" => POCL_CACHE.as_deref(),
        _ => None,
    }
}

/// PoCL builds each kernel as a library in its cache, and offers no device without one. If its own folder cannot
/// serve, this is a folder for the user alone among the temporary files.
fn spare_pocl_cache() -> Option<CString> {
    let setting = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let usual = || setting("XDG_CACHE_HOME").or_else(|| Some(setting("HOME")?.join(".cache")));
    let own = setting("POCL_CACHE_DIR").or_else(|| Some(usual()?.join("pocl")));
    if own.is_some_and(|folder| can_hold_libraries(&folder)) {
        return None;
    }
    // SAFETY: the call has no preconditions.
    let user = unsafe { libc::geteuid() };
    // Code is loaded from there, so a folder or link that someone else has put in its place will not do.
    let is_private = |folder: &PathBuf| {
        let _exists = DirBuilder::new().mode(0o700).create(folder);
        fs::symlink_metadata(folder).is_ok_and(|it| it.is_dir() && it.uid() == user && it.mode() & 0o077 == 0)
    };
    let parents = [env::temp_dir(), "/tmp".into(), "/var/tmp".into(), "/dev/shm".into()];
    let mut folders = parents.into_iter().map(|parent| parent.join(format!("rosehip-pocl-{user}")));
    c_path(&folders.find(|folder| is_private(folder) && can_hold_libraries(folder))?)
}

fn c_path(path: &Path) -> Option<CString> {
    CString::new(path.as_os_str().as_bytes()).ok()
}

/// The folder exists by now, may be written, has room, and lets code run from it.
fn can_hold_libraries(folder: &Path) -> bool {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(folder);
    let Some(path) = made.ok().and_then(|()| c_path(folder)) else { return false };
    let mut system = MaybeUninit::<libc::statvfs>::uninit();
    // SAFETY: the path is a C string, and a successful call fills `system`.
    unsafe {
        libc::access(path.as_ptr(), libc::W_OK | libc::X_OK) == 0
            && libc::statvfs(path.as_ptr(), system.as_mut_ptr()) == 0
            && matches!(system.assume_init(), it if it.f_flag & libc::ST_NOEXEC == 0 && (it.f_bavail > 0 || it.f_blocks == 0))
    }
}
