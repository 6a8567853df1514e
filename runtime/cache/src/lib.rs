//! A disk cache of bounded size, for built kernels and the like.
//!
//! An entry is a file named after the hash of all its inputs, holding a checksum and then the bytes. Entries are
//! renamed into place whole, so processes need no lock. Any failure is a miss.

#![forbid(unsafe_code)]

use rosehip_host::os;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use xxhash_rust::xxh3::xxh3_128_with_seed;

/// Entries are spread over this many folders, each with its share of the limit, so that a store lists only one.
const SHARDS: u64 = 16;

pub struct Cache {
    folder: PathBuf,
    /// The most bytes that it may hold.
    limit: u64,
}

fn checksum(key: u128, bytes: &[u8]) -> [u8; 16] {
    xxh3_128_with_seed(bytes, key as u64).to_le_bytes()
}

impl Cache {
    /// The cache in `folder`, unless `ROSEHIP_CACHE_SIZE`, its limit in MiB, turns it off.
    pub fn open(folder: PathBuf) -> Option<Self> {
        let setting =
            std::env::var("ROSEHIP_CACHE_SIZE").ok().and_then(|size| size.trim().parse::<u64>().ok());
        Some(Self { folder, limit: setting.unwrap_or(1024).saturating_mul(1 << 20) })
            .filter(|cache| cache.limit > 0)
    }

    fn shard(&self, key: u128) -> PathBuf {
        self.folder.join(format!("{:x}", key as u64 % SHARDS))
    }

    fn path(&self, key: u128) -> PathBuf {
        self.shard(key).join(format!("{key:032x}"))
    }

    /// It has an entry for `key`, which may yet turn out to be damaged.
    pub fn contains(&self, key: u128) -> bool {
        self.path(key).is_file()
    }

    pub fn load(&self, key: u128) -> Option<Vec<u8>> {
        let (file, mut bytes) = (File::open(self.path(key)).ok()?, Vec::new());
        (&file).take(self.limit).read_to_end(&mut bytes).ok()?;
        let _read_only = file.set_modified(SystemTime::now());
        let (stored, content) = bytes.split_first_chunk()?;
        (*stored == checksum(key, content)).then(|| content.to_vec())
    }

    pub fn store(&self, key: u128, bytes: &[u8]) -> io::Result<()> {
        let shard = self.shard(key);
        let Some(room) = (self.limit / SHARDS).checked_sub(bytes.len() as u64 + 16) else { return Ok(()) };
        fs::create_dir_all(&shard)?;
        evict(&shard, room)?;
        let mut file = tempfile::NamedTempFile::new_in(&shard)?;
        os::writing_files(|| file.write_all(&checksum(key, bytes)).and_then(|()| file.write_all(bytes)))?;
        file.persist(self.path(key))?;
        Ok(())
    }
}

/// Removes the least recently used files until the rest take at most `room` bytes.
fn evict(shard: &Path, room: u64) -> io::Result<()> {
    let describe = |entry: fs::DirEntry| {
        let metadata = entry.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len(), entry.path()))
    };
    let mut files: Vec<_> = fs::read_dir(shard)?.flatten().filter_map(describe).collect();
    files.sort_unstable();
    let mut total = 0;
    for (_, size, path) in files.into_iter().rev() {
        total += size;
        if total > room {
            let _another_process_was_first = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cache(folder: &tempfile::TempDir, limit: u64) -> Cache {
        Cache { folder: folder.path().join("a cache"), limit }
    }

    #[test]
    fn any_damage_is_a_miss() {
        let folder = tempfile::tempdir().unwrap();
        let cache = cache(&folder, 1 << 20);
        cache.store(7, b"kernel").unwrap();
        assert_eq!(cache.load(7).unwrap(), b"kernel");
        let sound = fs::read(cache.path(7)).unwrap();
        for index in 0..sound.len() {
            let mut flipped = sound.clone();
            flipped[index] ^= 1;
            for damaged in [&flipped[..], &sound[..index]] {
                fs::write(cache.path(7), damaged).unwrap();
                assert_eq!(cache.load(7), None);
            }
        }
        fs::write(cache.path(7 + 16), sound).unwrap();
        assert_eq!(cache.load(7 + 16), None);
    }

    #[test]
    fn the_least_recently_used_go_first() {
        let folder = tempfile::tempdir().unwrap();
        let cache = cache(&folder, SHARDS * 3 * 116);
        for (key, age) in [(0, 3), (16, 2), (32, 1)] {
            cache.store(key, &[0; 100]).unwrap();
            let time = SystemTime::now() - std::time::Duration::from_secs(age);
            File::open(cache.path(key)).unwrap().set_modified(time).unwrap();
        }
        assert!(cache.load(0).is_some());
        cache.store(48, &[0; 100]).unwrap();
        cache.store(64, &[0; 1000]).unwrap();
        assert_eq!(
            [0, 16, 32, 48, 64].map(|key| cache.load(key).is_some()),
            [true, false, true, true, false]
        );
    }

    #[test]
    fn concurrent_writers_leave_whole_entries() {
        let folder = tempfile::tempdir().unwrap();
        let cache = &cache(&folder, 1 << 30);
        std::thread::scope(|scope| {
            for writer in 1..=4u8 {
                scope.spawn(move || {
                    for _ in 0..50 {
                        cache.store(1, &vec![writer; 1000 * usize::from(writer)]).unwrap();
                        let entry = cache.load(1).unwrap();
                        assert_eq!(entry, vec![entry[0]; 1000 * usize::from(entry[0])]);
                    }
                });
            }
        });
    }
}
