//! Finds the installed drivers, as the ICD loaders do.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

const SYSTEM_VENDORS: &str = "/etc/OpenCL/vendors";

/// Containers often get NVIDIA's driver without its `.icd` file.
const NVIDIA_LIBRARY: &str = "libnvidia-opencl.so.1";
const NVIDIA_DEVICES: [&str; 2] = ["/dev/nvidiactl", "/dev/dxg"];

/// The path or soname of each driver, once. Nothing is opened.
pub fn installed_drivers() -> Vec<PathBuf> {
    let setting = |name| env::var_os(name).filter(|value| !value.is_empty());
    let mut libraries: Vec<_> = setting("OCL_ICD_FILENAMES").iter().flat_map(env::split_paths).collect();
    match setting("OCL_ICD_VENDORS").map(PathBuf::from) {
        Some(folder) if folder.is_dir() => libraries.extend(registered_in(&folder)),
        Some(file) if is_icd(&file) => {
            libraries.extend(named_by(&file).or_else(|| named_by(&Path::new(SYSTEM_VENDORS).join(&file))));
        }
        Some(library) => libraries.push(library),
        None => {
            libraries.extend(registered_in(Path::new(SYSTEM_VENDORS)));
            let is_registered = libraries.iter().any(|library| library.ends_with(NVIDIA_LIBRARY));
            if !is_registered && NVIDIA_DEVICES.iter().any(|device| Path::new(device).exists()) {
                libraries.push(NVIDIA_LIBRARY.into());
            }
        }
    }
    let mut seen = Vec::new();
    libraries.retain(|library| {
        let is_path = library.components().count() > 1;
        let file = is_path.then(|| library.canonicalize().ok()).flatten().unwrap_or_else(|| library.clone());
        let is_new = !library.as_os_str().is_empty() && !seen.contains(&file);
        seen.push(file);
        is_new
    });
    libraries
}

fn is_icd(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "icd")
}

fn registered_in(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    files.sort();
    files.iter().filter(|file| is_icd(file)).filter_map(|file| named_by(file)).collect()
}

fn named_by(icd: &Path) -> Option<PathBuf> {
    // Reading a pipe or a device might never end.
    icd.is_file().then(|| first_line(&fs::read(icd).ok()?))?
}

fn first_line(text: &[u8]) -> Option<PathBuf> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let line = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).find(|line| !line.is_empty())?;
    Some(OsStr::from_bytes(line).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_icd_file_may_be_saved_in_any_usual_way() {
        for text in [
            "/my drivers/a.so",
            "/my drivers/a.so\n",
            "\u{feff}/my drivers/a.so\r\n",
            "\n /my drivers/a.so \n\n",
        ] {
            assert_eq!(first_line(text.as_bytes()), Some("/my drivers/a.so".into()), "{text:?}");
        }
        assert_eq!(first_line(b"\r\n"), None);
    }
}
