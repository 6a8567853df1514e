//! Runs the tool as a user would.

use std::fs;
use std::path::Path;
use std::process::Command;

/// Whether it succeeded, and all that it printed.
fn rosehip(cache: &Path, setting: Option<(&str, &str)>, arguments: &[&str]) -> (bool, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rosehip"));
    command.env("XDG_CACHE_HOME", cache).env_remove("ROSEHIP_DEVICES").envs(setting).args(arguments);
    let output = command.output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn the_cpu_is_listed_once_at_most_and_the_best_device_first() {
    let cache = tempfile::tempdir().unwrap();
    // The second run goes by the verdicts of the first.
    let (listed, shown) = rosehip(cache.path(), None, &["devices"]);
    assert!(listed && shown.matches("(CPU, ").count() <= 1, "{shown}");
    assert_eq!(rosehip(cache.path(), None, &["devices"]).1, shown);
    let (_, all) = rosehip(cache.path(), None, &["devices", "--all"]);
    assert!(all.lines().take(2).eq(shown.lines().take(2)), "{all}");
    assert_eq!(rosehip(cache.path(), Some(("ROSEHIP_DEVICES", "all")), &["devices"]).1, all);
}

#[test]
fn a_bad_setting_is_named() {
    let cache = tempfile::tempdir().unwrap();
    for setting in [("ROSEHIP_DEVICES", "some"), ("ROSEHIP_MEMORY", "fast"), ("ROSEHIP_PROBE_TIMEOUT", "-1")]
    {
        let (succeeded, message) = rosehip(cache.path(), Some(setting), &["devices"]);
        assert!(!succeeded && message.contains(setting.0) && message.contains(setting.1), "{message}");
    }
}

#[test]
fn clearing_the_cache_deletes_only_what_is_ours() {
    let cache = tempfile::tempdir().unwrap();
    assert!(rosehip(cache.path(), None, &["cache"]).1.ends_with("is empty\n"));
    let (kernels, notes) = (cache.path().join("rosehip/kernels"), cache.path().join("rosehip/notes"));
    fs::create_dir_all(&kernels).unwrap();
    for file in [kernels.join("a"), kernels.join("b"), notes.clone()] {
        fs::write(file, [0; 50]).unwrap();
    }
    assert!(rosehip(cache.path(), None, &["cache"]).1.contains("kernels: 2 files, 100 B"));
    assert!(rosehip(cache.path(), None, &["cache", "clear"]).0);
    assert!(!kernels.exists() && notes.exists());
}
