//! `rosehip cache warm`.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use object::{Object, ObjectSection};
use rosehip_bundle as bundle;
use rosehip_core::code::{Source, Warmed};
use rosehip_core::settings::SETTINGS;
use rosehip_core::{code, device};

/// Where a compiler puts the bundles of a program or library, with zeroes between them.
const SECTION: &str = ".hip_fatbin";

/// The SPIR-V of a code object, or of each source file of a program or shared library.
fn modules(path: &Path) -> Result<Vec<Vec<u8>>> {
    let bytes = fs::read(path)?;
    let Ok(program) = object::File::parse(&*bytes) else { return Ok(vec![bundle::spirv(&bytes)?.into()]) };
    let mut rest = program.section_by_name(SECTION).context("it holds no device code")?.data()?;
    let mut modules = Vec::new();
    while let Some(start) = rest.iter().position(|&byte| byte != 0) {
        let size = bundle::measure(|size| rest[start..].get(..size))?;
        let (image, after) = rest[start..].split_at_checked(size).context("its device code is cut short")?;
        modules.push(bundle::spirv(image)?.into());
        rest = after;
    }
    Ok(modules)
}

/// A block's size in threads, such as `256` or `16x16`.
pub fn parse_block(text: &str) -> Result<[u32; 3]> {
    let mut sides = text.split('x').map(str::parse).collect::<Result<Vec<u32>, _>>()?;
    let threads = sides.iter().fold(1, |threads: u32, &side| threads.saturating_mul(side));
    ensure!(
        sides.len() <= 3 && (1..=1024).contains(&threads),
        "a block has up to 3 sides, and 1 to 1024 threads"
    );
    sides.resize(3, 1);
    Ok([sides[0], sides[1], sides[2]])
}

pub fn run(out: &mut impl Write, paths: &[PathBuf], blocks: &[[u32; 3]]) -> Result<()> {
    let read = |path: &PathBuf| modules(path).with_context(|| format!("cannot use {}", path.display()));
    let modules = paths.iter().map(read).collect::<Result<Vec<_>>>()?.concat();
    ensure!(
        SETTINGS.kernel_cache.is_some() && SETTINGS.dump_folder.is_none(),
        "the cache is off; check HOME, ROSEHIP_CACHE_SIZE and ROSEHIP_DUMP"
    );
    let devices =
        device::start(rosehip_discovery::devices).ok().context("there is no device; run `rosehip doctor`")?;
    let mut failures = 0;
    for device in devices {
        let sources = modules.iter().cloned().map(|spirv| Box::new(move || Ok(spirv.clone())) as Source);
        let name = &device.info().name;
        let Warmed { built, found, by_block, failed } =
            code::warm(device, sources.collect(), blocks).map_err(|error| anyhow!("{name}: {error:?}"))?;
        writeln!(out, "{name}: {built} built, {found} already in the cache")?;
        if by_block > 0 {
            writeln!(
                out,
                "  {by_block} of them need a build for each block size: name the sizes with --block"
            )?;
        }
        for (kernel, cause) in &failed {
            writeln!(out, "  cannot build `{kernel}`: {cause}")?;
        }
        failures += failed.len();
    }
    ensure!(failures == 0, "{failures} of the kernels could not be built");
    Ok(())
}
