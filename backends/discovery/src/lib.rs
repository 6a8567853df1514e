//! Finds the machine's devices without letting a broken driver harm the process.
//!
//! Each driver is first tried in a process of its own (`probe`), and the outcome is remembered (`verdict`). Those
//! that survive are loaded, unless a better one already serves their hardware.

mod backend;
mod probe;
mod verdict;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{env, mem};

use rosehip_hal::{Device, DeviceInfo, DeviceKind, Offer};
use rosehip_host::os;
pub use rosehip_opencl::Strategy;

pub use backend::Backend;
use probe::{Finding, Probe};
use verdict::{Lateness, Store, Verdict};

const DEFAULT_PROBE_TIMEOUT: Duration = Duration::from_secs(15);

/// The devices that a program sees, best first. Prints nothing unless a setting is wrong.
pub fn devices() -> Vec<Arc<dyn Device>> {
    match Settings::from_environment() {
        Ok(settings) => survey(&settings).devices,
        Err(problem) => {
            eprintln!("rosehip: {problem}");
            Vec::new()
        }
    }
}

#[derive(Clone, Debug)]
pub struct Settings {
    /// Show every driver's devices, and not each piece of hardware once.
    pub all_devices: bool,
    /// The only interface to use.
    pub backend: Option<Backend>,
    /// The memory strategy to use instead of each device's best.
    pub strategy: Option<Strategy>,
    /// How long a driver may take to list its devices.
    pub probe_timeout: Duration,
    /// Probe every driver anew, and load all that survive.
    pub thorough: bool,
}

impl Settings {
    /// # Errors
    /// Names the variable whose value makes no sense.
    pub fn from_environment() -> Result<Self, String> {
        fn read<T>(name: &str, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<Option<T>, String> {
            let value = env::var_os(name).filter(|value| !value.is_empty());
            value
                .map(|value| parse(value.to_string_lossy().trim()).map_err(|why| format!("{name}: {why}")))
                .transpose()
        }
        let all = |value: &str| if value == "all" { Ok(()) } else { Err(format!("`{value}` is not `all`")) };
        let seconds = |value: &str| {
            let seconds = value.parse().ok().filter(|seconds| (0.001..1e6).contains(seconds));
            seconds
                .map(Duration::from_secs_f64)
                .ok_or_else(|| format!("`{value}` is not a number of seconds"))
        };
        rosehip_cpu::count()?;
        Ok(Self {
            all_devices: read("ROSEHIP_DEVICES", all)?.is_some(),
            backend: read("ROSEHIP_BACKEND", str::parse)?,
            strategy: read("ROSEHIP_MEMORY", str::parse)?,
            probe_timeout: read("ROSEHIP_PROBE_TIMEOUT", seconds)?.unwrap_or(DEFAULT_PROBE_TIMEOUT),
            thorough: false,
        })
    }
}

/// All that was learnt about the machine.
#[derive(Default)]
pub struct Survey {
    pub drivers: Vec<Driver>,
    /// Our own CPU device, once or several times, unless another back end is asked for.
    pub cpu: Vec<Offer>,
    /// The devices that a program sees, best first.
    pub devices: Vec<Arc<dyn Device>>,
}

pub struct Driver {
    /// Its path or soname.
    pub library: PathBuf,
    /// It was tried in a process of its own, now or earlier.
    pub is_probed: bool,
    pub outcome: Outcome,
}

pub enum Outcome {
    Loaded(Vec<Offer>),
    /// It has only a CPU device, and a better one is in use.
    NotNeeded,
    /// It could not be opened or asked, for this reason.
    Refused(String),
    /// It ended or hung the process that tried it, in this way.
    Dangerous(String),
}

pub fn survey(settings: &Settings) -> Survey {
    let survey = || {
        let mut libraries = backend::installed_drivers(settings.backend);
        let replaced = libraries.iter_mut().filter(|_| settings.backend.is_none()).find_map(|library| {
            backend::better_than(library).map(|better| (mem::replace(library, better.clone()), better))
        });
        // Coming first, it is preferred to a driver for the same processor.
        let is_asked_for = settings.backend == Some(Backend::Cpu);
        let cpu = if is_asked_for || settings.backend.is_none() {
            rosehip_cpu::offers(is_asked_for)
        } else {
            Vec::new()
        };
        let mut survey =
            Survey { devices: cpu.iter().flatten().cloned().collect(), cpu, drivers: Vec::new() };
        survey.add(libraries, settings);
        // Even trying a GPU's driver takes a tenth of a second, so the second best waits until it is needed.
        if let Some((fallback, better)) = replaced
            && (settings.all_devices || settings.thorough || !survey.has_all_devices_of(&better))
        {
            survey.add(vec![fallback], settings);
        }
        survey.devices.sort_by_key(|device| (device.info().kind, device.info().driver_rank));
        if !settings.all_devices {
            let mut kept: Vec<DeviceInfo> = Vec::new();
            survey.devices.retain(|device| {
                let is_shown = !kept.iter().any(|better| hides(better, device.info()));
                kept.extend(is_shown.then(|| device.info().clone()));
                is_shown
            });
        }
        survey
    };
    os::writing_files(|| os::on_big_stack(survey)).unwrap_or_default()
}

impl Survey {
    /// Tries the drivers, and loads those that are safe and of use.
    fn add(&mut self, libraries: Vec<PathBuf>, settings: &Settings) {
        let mut candidates: Vec<_> = judge(&libraries, settings).into_iter().zip(libraries).collect();
        let cpu_rank = |verdict: &Option<Verdict>| match verdict {
            Some(Verdict::OnlyCpu { rank }) => Some(*rank),
            _ => None,
        };
        candidates.sort_by_key(|(verdict, _)| cpu_rank(verdict));
        for (verdict, library) in candidates {
            let is_served = |rank| {
                let mut devices = self.devices.iter().map(|device| device.info());
                devices.any(|device| device.kind != DeviceKind::Cpu || device.driver_rank <= rank)
            };
            let outcome = match &verdict {
                Some(Verdict::Dangerous(how)) => Outcome::Dangerous(how.clone()),
                Some(Verdict::Late(_)) => Outcome::Dangerous("it did not list its devices in time".into()),
                _ if !settings.all_devices
                    && !settings.thorough
                    && cpu_rank(&verdict).is_some_and(is_served) =>
                {
                    Outcome::NotNeeded
                }
                _ => Backend::of(&library)
                    .load(&library, settings.strategy)
                    .map_or_else(Outcome::Refused, Outcome::Loaded),
            };
            if let Outcome::Loaded(offers) = &outcome {
                self.devices.extend(offers.iter().flatten().cloned());
            }
            self.drivers.push(Driver { library, is_probed: verdict.is_some(), outcome });
        }
    }

    /// That driver is loaded, and has rejected none of its devices.
    fn has_all_devices_of(&self, library: &Path) -> bool {
        let outcome =
            self.drivers.iter().find(|driver| driver.library == library).map(|driver| &driver.outcome);
        matches!(outcome, Some(Outcome::Loaded(offers)) if offers.iter().all(Result::is_ok))
    }
}

/// The verdict on each driver: stored, or else from a probe. `None` where no process could be started.
fn judge(libraries: &[PathBuf], settings: &Settings) -> Vec<Option<Verdict>> {
    let stores: Vec<_> =
        libraries.iter().map(|library| Store::new(library, &Backend::of(library).parts())).collect();
    let stored: Vec<_> = stores.iter().map(Store::read).collect();
    let (timeout, now) = (settings.probe_timeout, SystemTime::now());
    // All start before any is waited for.
    let start = |((library, store), stored): ((&PathBuf, &Store), &Option<Verdict>)| {
        let patience = match stored {
            None => timeout,
            _ if settings.thorough => timeout,
            Some(Verdict::Late(lateness)) => lateness.patience(timeout, now)?,
            Some(Verdict::Dangerous(_)) if !store.is_fresh() => timeout,
            Some(_) => return None,
        };
        Probe::start(library, patience).ok()
    };
    let probes: Vec<_> = libraries.iter().zip(&stores).zip(&stored).map(start).collect();
    let settle = |((probe, store), stored): ((Option<Probe>, Store), _)| match probe.and_then(Probe::finish) {
        Some(Finding::Lasting(verdict)) => {
            store.write(&verdict);
            Some(verdict)
        }
        Some(Finding::Passing(verdict)) => Some(verdict),
        Some(Finding::Late(waited)) => {
            let earlier = if let Some(Verdict::Late(earlier)) = stored { Some(earlier) } else { None };
            // Another process may have had better luck meanwhile.
            if store.read() == stored {
                store.write(&Verdict::Late(Lateness::after(earlier, timeout, now, SystemTime::now())));
            }
            Some(Verdict::Dangerous(format!("it did not list its devices within {} s", waited.as_secs_f64())))
        }
        None => stored,
    };
    probes.into_iter().zip(stores).zip(stored).map(settle).collect()
}

/// `better` makes `other` redundant: it is the same hardware, or `other` is only the CPU.
fn hides(better: &DeviceInfo, other: &DeviceInfo) -> bool {
    match (better.pci, other.pci) {
        // One driver may well offer parts of one card or processor as several devices.
        _ if other.kind == DeviceKind::Cpu => better.kind != DeviceKind::Cpu || better.driver != other.driver,
        _ if better.driver == other.driver => false,
        (Some(better), Some(other)) => better == other,
        // Without addresses, a second driver for one vendor's GPUs is taken to list the same ones.
        _ => better.vendor_id == other.vendor_id,
    }
}
