//! `rosehip doctor`.

use std::io::Write;
use std::process::Command;
use std::sync::Arc;
use std::{env, fs};

use anyhow::{Context, Error, Result, ensure};
use rosehip_discovery::{Backend, Driver, Outcome, Settings, Survey};
use rosehip_hal::{Device, DeviceKind, MemoryKind, Offer, Place, Priority};

use crate::{cache, devices, hardware};

pub fn examine(out: &mut impl Write) -> Result<()> {
    let settings = Settings { thorough: true, ..Settings::from_environment().map_err(Error::msg)? };
    let survey = rosehip_discovery::survey(&settings);

    writeln!(out, "Drivers")?;
    for name in [
        "ROSEHIP_BACKEND",
        "OCL_ICD_VENDORS",
        "OCL_ICD_FILENAMES",
        "ZE_ENABLE_ALT_DRIVERS",
        "ZE_AFFINITY_MASK",
    ] {
        if let Some(value) = env::var_os(name) {
            writeln!(out, "  {name} is set to {}", value.display())?;
        }
    }
    if survey.drivers.is_empty() && settings.backend != Some(Backend::Cpu) {
        writeln!(out, "  None is installed. A GPU needs its maker's driver.")?;
    }
    let mut has_device = false;
    if let Some(first) = survey.cpu.first() {
        writeln!(out, "  rosehip's own CPU device")?;
        has_device |= report_offers(out, &survey.cpu, &survey)?;
        if first.is_err() {
            writeln!(
                out,
                "    The processor is left to an OpenCL driver, such as pocl-opencl-icd, which is slower."
            )?;
        }
    }
    for driver in &survey.drivers {
        has_device |= report_driver(out, driver, &survey)?;
    }
    devices::note_visible_devices(out)?;
    report_hardware(out, &survey)?;

    writeln!(out, "Cache")?;
    match check_cache() {
        Ok(directory) => writeln!(out, "  {directory} is writable")?,
        Err(error) => writeln!(
            out,
            "  {error:#}\n  Every run builds its kernels again. Set XDG_CACHE_HOME to a folder of yours."
        )?,
    }

    writeln!(out, "Compiler")?;
    let folder = tempfile::tempdir().context("cannot make a temporary folder; check TMPDIR")?;
    let (source, program) = (folder.path().join("doctor.hip"), folder.path().join("doctor"));
    fs::write(&source, include_str!("doctor.hip"))?;
    let hipcc = env::current_exe()?.with_file_name("hipcc");
    match run(Command::new(&hipcc).arg(source).arg("-o").arg(&program)) {
        Ok(()) => writeln!(out, "  {} builds a program", hipcc.display())?,
        Err(error) => {
            writeln!(out, "  {error:#}\n  Programs that are already built do not need the compiler.")?
        }
    }
    ensure!(has_device, "no device can be used");
    if program.exists() {
        run(&mut Command::new(program)).context("a test program failed")?;
        writeln!(out, "  its kernel gives the right result")?;
    }
    Ok(())
}

/// Returns whether one of the driver's devices is in use and works.
fn report_driver(out: &mut impl Write, driver: &Driver, survey: &Survey) -> Result<bool> {
    writeln!(out, "  {}", driver.library.display())?;
    if !driver.is_probed {
        writeln!(out, "    loaded without protection, since no process could be started to try it first")?;
    }
    let removal = match Backend::of(&driver.library) {
        Backend::LevelZero | Backend::Nvidia => "set ROSEHIP_BACKEND=opencl",
        Backend::Cpu | Backend::OpenCl => "delete the .icd file that names it",
    };
    let offers = match &driver.outcome {
        Outcome::Loaded(offers) => offers,
        Outcome::NotNeeded => return Ok(false),
        Outcome::Refused(reason) => {
            writeln!(out, "    rejected: {reason}\n    Reinstall it, or {removal}.")?;
            return Ok(false);
        }
        Outcome::Dangerous(how) => {
            writeln!(out, "    rejected: {how}")?;
            writeln!(out, "    Check that you may open its device files, then update it or {removal}.")?;
            writeln!(
                out,
                "    If it is only slow, run this again with ROSEHIP_PROBE_TIMEOUT set to more seconds."
            )?;
            return Ok(false);
        }
    };
    if offers.is_empty() {
        writeln!(
            out,
            "    rejected: it finds no device. Its hardware is absent, hidden or not open to you."
        )?;
    }
    report_offers(out, offers, survey)
}

/// Returns whether one of the devices is in use and works.
fn report_offers(out: &mut impl Write, offers: &[Offer], survey: &Survey) -> Result<bool> {
    let mut works = false;
    for offer in offers {
        let device = match offer {
            Ok(device) => device,
            Err(rejection) => {
                writeln!(out, "    {}: rejected: {}", rejection.device, rejection.reason)?;
                continue;
            }
        };
        let state = match survey.devices.iter().position(|shown| Arc::ptr_eq(shown, device)) {
            None => "hidden behind a better device; ROSEHIP_DEVICES=all shows it".into(),
            Some(index) => match exercise(device.clone()).inspect(|()| works = true) {
                Ok(()) => format!("device {index}"),
                Err(error) => format!("device {index}, but it fails: {error:#}"),
            },
        };
        writeln!(out, "    {}: {state}\n      {}", devices::summary(device.info()), device.info().driver)?;
    }
    Ok(works)
}

fn exercise(device: Arc<dyn Device>) -> Result<()> {
    let context = device.open()?;
    let (memory, queue) = (context.allocate(MemoryKind::Device, 4)?, context.create_queue(Priority::Normal)?);
    let mut bytes = [0; 4];
    queue.write(Place::Memory(&*memory, 0), b"rose")?;
    queue.read(&mut bytes, Place::Memory(&*memory, 0))?;
    ensure!(&bytes == b"rose", "its memory does not keep what is written");
    Ok(())
}

fn report_hardware(out: &mut impl Write, survey: &Survey) -> Result<()> {
    let is_served = |vendor| {
        survey
            .devices
            .iter()
            .any(|device| device.info().kind != DeviceKind::Cpu && device.info().vendor_id == vendor)
    };
    for vendor in hardware::gpu_vendors().filter(|vendor| !is_served(vendor.id)) {
        writeln!(
            out,
            "  An {} GPU is present, but no driver offers it. It needs {}.",
            vendor.name, vendor.driver
        )?;
    }
    for node in hardware::forbidden_nodes() {
        writeln!(
            out,
            "  You may not open {}. Join the group that owns it, and log in again.",
            node.display()
        )?;
    }
    Ok(())
}

fn check_cache() -> Result<String> {
    let directory = cache::directory()?;
    let writable = fs::create_dir_all(&directory).and_then(|()| tempfile::tempfile_in(&directory));
    writable.with_context(|| format!("cannot write to {}", directory.display()))?;
    Ok(directory.display().to_string())
}

fn run(command: &mut Command) -> Result<()> {
    let output =
        command.output().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    ensure!(
        output.status.success(),
        "{} ({})",
        String::from_utf8_lossy(&output.stderr).trim(),
        output.status
    );
    Ok(())
}
