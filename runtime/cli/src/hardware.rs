//! The GPUs that the kernel knows of, whether or not a driver offers them.

use std::fs::{self, OpenOptions};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

pub struct Vendor {
    pub id: u32,
    pub name: &'static str,
    /// What to install.
    pub driver: &'static str,
}

const VENDORS: [Vendor; 3] = [
    Vendor {
        id: 0x10de,
        name: "NVIDIA",
        driver: "NVIDIA's driver with its OpenCL library (nvidia-opencl-icd)",
    },
    Vendor { id: 0x1002, name: "AMD", driver: "ROCm's OpenCL driver (rocm-opencl-icd)" },
    Vendor { id: 0x8086, name: "Intel", driver: "Intel's compute runtime (intel-opencl-icd)" },
];

fn entries(folder: &str) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The vendors that have a display controller on the PCI bus.
pub fn gpu_vendors() -> impl Iterator<Item = &'static Vendor> {
    let number = |file: PathBuf| {
        u32::from_str_radix(fs::read_to_string(file).ok()?.trim().strip_prefix("0x")?, 16).ok()
    };
    let is_display = |device: &PathBuf| number(device.join("class")).is_some_and(|class| class >> 16 == 3);
    let present: Vec<_> = entries("/sys/bus/pci/devices")
        .filter(is_display)
        .filter_map(|gpu| number(gpu.join("vendor")))
        .collect();
    VENDORS.iter().filter(move |vendor| present.contains(&vendor.id))
}

/// The device files for computing that this user may not open.
pub fn forbidden_nodes() -> impl Iterator<Item = PathBuf> {
    let is_render =
        |node: &PathBuf| node.file_name().is_some_and(|name| name.to_string_lossy().starts_with("renderD"));
    let is_forbidden = |node: &Path| {
        OpenOptions::new()
            .read(true)
            .write(true)
            .open(node)
            .is_err_and(|error| error.kind() == ErrorKind::PermissionDenied)
    };
    let nodes =
        entries("/dev/dri").filter(is_render).chain(["/dev/kfd", "/dev/nvidiactl"].map(PathBuf::from));
    nodes.filter(move |node| is_forbidden(node))
}
