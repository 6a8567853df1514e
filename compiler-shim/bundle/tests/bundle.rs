use std::process::Command;

use rosehip_bundle::{Entry, Error, HOST_ID, MAX_ENTRIES, compress, entries, measure, spirv, wrap, write};

const AMD_MACHINE_CODE: &str = "hipv4-amdgcn-amd-amdhsa--gfx90a";
const AMD_SPIRV: &str = "hip-spirv64-amd-amdhsa--amdgcnspirv";

fn size_of(image: &[u8]) -> Result<usize, Error> {
    measure(|length| image.get(..length))
}

fn payload(rng: &mut fastrand::Rng) -> Vec<u8> {
    (0..rng.usize(1..3000)).map(|_| rng.u8(..8)).collect()
}

fn bundler(folder: &tempfile::TempDir, arguments: &[&str]) {
    let status = Command::new("clang-offload-bundler-22")
        .args(["--type=o", &format!("--targets={HOST_ID},{AMD_SPIRV}")])
        .args(arguments)
        .current_dir(folder)
        .status();
    assert!(status.unwrap().success());
}

/// Plain, zlib and zstd bundles of `module`.
fn every_form(module: &[u8]) -> [Vec<u8>; 3] {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in"), module).unwrap();
    bundler(&folder, &["--input=/dev/null", "--input=in", "--output=out", "--compress"]);
    [wrap(module), compress(&wrap(module)), std::fs::read(folder.path().join("out")).unwrap()]
}

#[test]
fn entries_survive_a_round_trip() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let parts: Vec<_> = (0..rng.usize(..6))
            .map(|_| ("x".repeat(rng.usize(..50)), if rng.bool() { payload(&mut rng) } else { Vec::new() }))
            .collect();
        let written: Vec<_> = parts.iter().map(|(id, data)| Entry { id, data }).collect();
        let bundle = write(&written);
        assert_eq!(entries(&bundle).unwrap(), written);
        assert_eq!(size_of(&bundle), Ok(bundle.len()));
    }
}

#[test]
fn every_form_is_measured_and_read_and_no_prefix_of_it_is() {
    let module = payload(&mut fastrand::Rng::with_seed(2));
    for image in every_form(&module) {
        let padded = [&image[..], &[0xff; 64]].concat();
        assert_eq!(size_of(&padded), Ok(image.len()));
        assert_eq!(spirv(&padded).unwrap(), module);
        assert!((0..image.len()).all(|length| spirv(&image[..length]).is_err()));
    }
}

#[test]
fn clang_reads_what_we_write() {
    let plain = write(&[Entry { id: HOST_ID, data: &[] }, Entry { id: AMD_SPIRV, data: b"module" }]);
    for image in [compress(&plain), plain] {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("in"), image).unwrap();
        bundler(&folder, &["--unbundle", "--input=in", "--output=host", "--output=device"]);
        assert_eq!(std::fs::read(folder.path().join("device")).unwrap(), b"module");
    }
}

#[test]
fn portable_code_is_preferred_and_foreign_targets_are_named() {
    let ids = [HOST_ID, AMD_MACHINE_CODE, AMD_SPIRV, "hip-spirv64----gfx90a"];
    let all = ids.map(|id| Entry { id, data: id.as_bytes() });
    assert_eq!(spirv(&write(&all)).unwrap(), all[3].data);
    assert_eq!(spirv(&write(&all[..3])).unwrap(), all[2].data);
    assert_eq!(spirv(&write(&all[..2])), Err(Error::Foreign(vec![AMD_MACHINE_CODE.into()])));
}

#[test]
fn limits_are_enforced() {
    let many = vec![Entry { id: "", data: &[] }; MAX_ENTRIES as usize + 1];
    assert!(entries(&write(&many[1..])).is_ok());
    assert!(matches!(size_of(&write(&many)), Err(Error::Limit { .. })));
    let mut huge = compress(&wrap(b"module"));
    huge[16..24].fill(0xff);
    assert!(matches!(spirv(&huge), Err(Error::Limit { .. })));
}

/// `FUZZ_ROUNDS` lengthens the run.
#[test]
fn damage_gives_an_error_and_never_a_panic() {
    let rounds = std::env::var("FUZZ_ROUNDS").map_or(5000, |rounds| rounds.parse().unwrap());
    let mut rng = fastrand::Rng::with_seed(rounds);
    let modules = [payload(&mut rng), b"abcdefgh".repeat(500), include_bytes!("bundle.rs").to_vec()];
    let corpus: Vec<_> =
        modules.iter().flat_map(|module| every_form(module).map(|image| (module, image))).collect();
    for _ in 0..rounds {
        let (module, sound) = rng.choice(&corpus).unwrap();
        let mut image = sound.clone();
        for _ in 0..rng.usize(1..5) {
            let reach = if rng.bool() { image.len().min(64) } else { image.len() };
            let at = rng.usize(..reach);
            match rng.u8(..5) {
                0 => image[at] ^= 1 << rng.u8(..8),
                1 => image[at] = rng.choice([0, 1, 0x7f, 0xff]).unwrap(),
                2 => image.insert(at, rng.u8(..)),
                3 => image.truncate(at + 1),
                _ => image[at] = rng.u8(..),
            }
        }
        let size = size_of(&image);
        if let Ok(read) = spirv(&image) {
            assert!(size.is_ok_and(|size| size <= image.len()));
            assert!(!image.starts_with(b"CCOB") || read == **module, "damage got past the hash");
        }
    }
}
