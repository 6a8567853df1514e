//! What a probe found, remembered until the driver, the user, the process's limits or the boot changes.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{env, fmt, fs};

use rosehip_host::os;
use tempfile::NamedTempFile;

/// A crash may have had a passing cause, such as a lack of memory, so after this long the driver is tried again.
const DANGER_LASTS: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It may be loaded. It may still turn out to offer nothing.
    Harmless,
    /// It may be loaded, but is of use only if no driver of a lower rank has a device.
    OnlyCpu {
        rank: u8,
    },
    Dangerous(String),
    Late(Lateness),
}

/// A driver has not listed its devices in time. It may hang, or be slow, or the machine may have been busy. So it
/// gets more tries, which grow longer and rarer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lateness {
    /// The full tries so far.
    tries: u32,
    /// When the next is due, in milliseconds since 1970.
    due: u128,
}

fn milliseconds(time: SystemTime) -> u128 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis()
}

impl Lateness {
    /// After a probe that began at `start`, and that ran out of time at `end`.
    pub fn after(earlier: Option<Self>, timeout: Duration, start: SystemTime, end: SystemTime) -> Self {
        earlier.filter(|earlier| earlier.due > milliseconds(start)).unwrap_or_else(|| {
            let tries = earlier.map_or(0, |earlier| earlier.tries).saturating_add(1);
            Self { tries, due: milliseconds(end + timeout * 4u32.pow(tries.min(5))) }
        })
    }

    /// How long a probe that begins at `now` may take, if there is to be one.
    pub fn patience(self, timeout: Duration, now: SystemTime) -> Option<Duration> {
        if self.due <= milliseconds(now) {
            Some(timeout * 2u32.pow(self.tries.min(3)))
        } else {
            // A passing load should not cost the very next run its devices.
            (self.tries == 1).then_some(timeout / 5)
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Harmless => write!(formatter, "harmless"),
            Self::OnlyCpu { rank } => write!(formatter, "cpu {rank}"),
            Self::Dangerous(how) => write!(formatter, "dangerous {how}"),
            Self::Late(Lateness { tries, due }) => write!(formatter, "late {tries} {due}"),
        }
    }
}

impl Verdict {
    pub fn parse(line: &str) -> Option<Self> {
        match line.split_once(' ') {
            None if line == "harmless" => Some(Self::Harmless),
            Some(("cpu", rank)) => Some(Self::OnlyCpu { rank: rank.parse().ok()? }),
            Some(("dangerous", how)) => Some(Self::Dangerous(how.into())),
            Some(("late", numbers)) => {
                let (tries, due) = numbers.split_once(' ')?;
                Some(Self::Late(Lateness { tries: tries.parse().ok()?, due: due.parse().ok()? }))
            }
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
        let limits =
            [libc::RLIMIT_AS, libc::RLIMIT_DATA, libc::RLIMIT_STACK, libc::RLIMIT_FSIZE, libc::RLIMIT_NPROC];
        // The machines of a cluster share one home.
        let name = digest((library, parts, fs::read("/proc/sys/kernel/hostname").ok()));
        Self {
            file: os::cache_directory().map(|cache| cache.join("drivers").join(name)),
            circumstances: digest((env!("CARGO_PKG_VERSION"), stamps, user, limits.map(os::limit), boot)),
        }
    }

    pub fn read(&self) -> Option<Verdict> {
        self.read_with_environment().map(|(verdict, _)| verdict)
    }

    /// The verdict, and the digest of the environment in which it was found.
    fn read_with_environment(&self) -> Option<(Verdict, String)> {
        let text = fs::read_to_string(self.file.as_ref()?).ok()?;
        let lines = text.strip_prefix(&self.circumstances)?.strip_prefix('\n')?.strip_suffix('\n')?;
        let (environment, verdict) = lines.split_once('\n')?;
        Some((Verdict::parse(verdict)?, environment.into()))
    }

    /// The verdict was found a moment ago and under the same variables, so another try would end the same way.
    pub fn is_fresh(&self) -> bool {
        let age = || self.file.as_ref()?.metadata().ok()?.modified().ok()?.elapsed().ok();
        age().is_some_and(|age| age < DANGER_LASTS)
            && self.read_with_environment().is_some_and(|(_, found_in)| found_in == environment())
    }

    pub fn write(&self, verdict: &Verdict) {
        let replace = || {
            let file = self.file.as_ref()?;
            fs::create_dir_all(file.parent()?).ok()?;
            let mut draft = NamedTempFile::new_in(file.parent()?).ok()?;
            writeln!(draft, "{}\n{}\n{verdict}", self.circumstances, environment()).ok()?;
            draft.persist(file).ok()
        };
        replace();
    }
}

fn environment() -> String {
    digest(env::vars_os().collect::<BTreeMap<_, _>>())
}

fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs a program every ten seconds for a day. Returns the first second at which it has the devices of a driver
    /// that `takes` so many seconds, and how long all runs have waited.
    fn simulate(takes: impl Fn(u64) -> u64) -> (Option<u64>, u64) {
        let (timeout, at) =
            (Duration::from_secs(15), |second| SystemTime::UNIX_EPOCH + Duration::from_secs(second));
        let (mut late, mut now, mut waited) = (None::<Lateness>, 0, 0);
        while now < 24 * 3600 {
            if let Some(patience) = late.map_or(Some(timeout), |late| late.patience(timeout, at(now))) {
                let patience = patience.as_secs();
                if takes(now) <= patience {
                    return (Some(now + takes(now)), waited + takes(now));
                }
                late = Some(Lateness::after(late, timeout, at(now), at(now + patience)));
                (now, waited) = (now + patience, waited + patience);
            }
            now += 10;
        }
        (None, waited)
    }

    #[test]
    fn a_slow_driver_comes_back_and_a_hanging_one_costs_little() {
        assert_eq!(simulate(|now| if now == 0 { 40 } else { 1 }).0, Some(26));
        assert!(simulate(|_| 25).0.is_some_and(|second| second < 120));
        assert!(simulate(|_| 100).0.is_some_and(|second| second < 1800));
        let (found, waited) = simulate(|_| u64::MAX);
        assert!(found.is_none() && waited < 24 * 3600 / 80, "{waited} s");
    }

    #[test]
    fn a_verdict_is_read_back_only_whole_and_in_the_same_circumstances() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("drivers/one");
        let store =
            |circumstances: &str| Store { file: Some(file.clone()), circumstances: circumstances.into() };
        for verdict in [
            Verdict::Harmless,
            Verdict::OnlyCpu { rank: 12 },
            Verdict::Dangerous("it crashed badly".into()),
            Verdict::Late(Lateness { tries: 2, due: 1 << 40 }),
        ] {
            store("now").write(&verdict);
            assert_eq!(store("now").read(), Some(verdict));
            assert_eq!(store("later").read(), None);
            assert!(store("now").is_fresh());
            fs::File::open(&file).unwrap().set_modified(SystemTime::now() - DANGER_LASTS).unwrap();
            assert!(!store("now").is_fresh() && store("now").read().is_some());
            let whole = fs::read(&file).unwrap();
            for length in 0..whole.len() {
                fs::write(&file, &whole[..length]).unwrap();
                assert_eq!(store("now").read(), None);
            }
        }
    }
}
