//! `rosehip devices`.

use std::env;
use std::io::Write;

use anyhow::{Error, Result, ensure};
use bytesize::ByteSize;
use rosehip_discovery::Settings;
use rosehip_hal::{DeviceInfo, DeviceKind};

pub fn list(out: &mut impl Write, all: bool) -> Result<()> {
    let mut settings = Settings::from_environment().map_err(Error::msg)?;
    settings.all_devices |= all;
    let devices = rosehip_discovery::survey(&settings).devices;
    ensure!(!devices.is_empty(), "no device was found; `rosehip doctor` says why");
    for (index, device) in devices.iter().enumerate() {
        writeln!(out, "{index}: {}\n   {}", summary(device.info()), device.info().driver)?;
    }
    note_visible_devices(out)
}

pub fn summary(device: &DeviceInfo) -> String {
    let kind = match device.kind {
        DeviceKind::DiscreteGpu => "GPU",
        DeviceKind::IntegratedGpu => "integrated GPU",
        DeviceKind::Cpu => "CPU",
    };
    let memory = ByteSize(device.limits.memory);
    format!("{} ({kind}, {} compute units, {memory})", device.name, device.compute_units)
}

pub fn note_visible_devices(out: &mut impl Write) -> Result<()> {
    for name in ["ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"] {
        if let Some(value) = env::var_os(name).filter(|value| !value.is_empty()) {
            writeln!(out, "{name}={} selects among these.", value.display())?;
        }
    }
    Ok(())
}
