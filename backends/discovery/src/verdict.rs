//! What a probe found, remembered until the driver, the user or the boot changes.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

use rosehip_hal::os;
use tempfile::NamedTempFile;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It may be loaded. It may still turn out to offer nothing.
    Harmless,
    /// It may be loaded, but is of use only if no driver of a lower rank has a device.
    OnlyCpu {
        rank: u8,
    },
    Dangerous(String),
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Harmless => write!(formatter, "harmless"),
            Self::OnlyCpu { rank } => write!(formatter, "cpu {rank}"),
            Self::Dangerous(how) => write!(formatter, "dangerous {how}"),
        }
    }
}

impl Verdict {
    pub fn parse(line: &str) -> Option<Self> {
        match line.split_once(' ') {
            None if line == "harmless" => Some(Self::Harmless),
            Some(("cpu", rank)) => Some(Self::OnlyCpu { rank: rank.parse().ok()? }),
            Some(("dangerous", how)) => Some(Self::Dangerous(how.into())),
            _ => None,
        }
    }
}

/// The file for one driver's verdict. Failing to read or write it only costs another probe.
pub struct Store {
    file: Option<PathBuf>,
    /// A digest of all that the verdict depends on.
    circumstances: String,
}

impl Store {
    /// `parts` are the libraries that `library` opens in turn.
    pub fn new(library: &Path, parts: &[PathBuf]) -> Self {
        // A bare name is looked for on the search path, and then in the loader's cache.
        let mut files = vec!["/etc/ld.so.cache".into()];
        let folders = env::var_os("LD_LIBRARY_PATH");
        for name in parts.iter().map(PathBuf::as_path).chain([library]) {
            files.push(name.to_owned());
            if name.components().count() == 1 {
                files.extend(folders.iter().flat_map(env::split_paths).map(|folder| folder.join(name)));
            }
        }
        let stamp =
            |file: fs::Metadata| (file.ino(), file.size(), file.mode(), file.ctime(), file.ctime_nsec());
        let stamps: Vec<_> = files.iter().filter_map(|file| file.metadata().ok()).map(stamp).collect();
        let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
        let is_identity = |line: &&str| ["Uid:", "Gid:", "Groups:"].iter().any(|key| line.starts_with(key));
        let user: Vec<_> = status.lines().filter(is_identity).collect();
        let boot = fs::read("/proc/sys/kernel/random/boot_id").ok();
        // The machines of a cluster share one home.
        let name = digest((library, parts, fs::read("/proc/sys/kernel/hostname").ok()));
        Self {
            file: os::cache_directory().map(|cache| cache.join("drivers").join(name)),
            circumstances: digest((env!("CARGO_PKG_VERSION"), stamps, user, boot)),
        }
    }

    pub fn read(&self) -> Option<Verdict> {
        let text = fs::read_to_string(self.file.as_ref()?).ok()?;
        Verdict::parse(text.strip_prefix(&self.circumstances)?.strip_prefix('\n')?.strip_suffix('\n')?)
    }

    pub fn write(&self, verdict: &Verdict) {
        let replace = || {
            let file = self.file.as_ref()?;
            fs::create_dir_all(file.parent()?).ok()?;
            let mut draft = NamedTempFile::new_in(file.parent()?).ok()?;
            writeln!(draft, "{}\n{verdict}", self.circumstances).ok()?;
            draft.persist(file).ok()
        };
        replace();
    }
}

fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_verdict_is_read_back_only_whole_and_in_the_same_circumstances() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("drivers/one");
        let store =
            |circumstances: &str| Store { file: Some(file.clone()), circumstances: circumstances.into() };
        for verdict in
            [Verdict::Harmless, Verdict::OnlyCpu { rank: 12 }, Verdict::Dangerous("it hung badly".into())]
        {
            store("now").write(&verdict);
            assert_eq!(store("now").read(), Some(verdict));
            assert_eq!(store("later").read(), None);
            let whole = fs::read(&file).unwrap();
            for length in 0..whole.len() {
                fs::write(&file, &whole[..length]).unwrap();
                assert_eq!(store("now").read(), None);
            }
        }
    }
}
