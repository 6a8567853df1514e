//! The devices that the program sees.

mod context;
mod properties;

pub(crate) use context::status_of;
pub use context::{Context, Limits};

use crate::lock::{Mutex, RwLock, rank};
use crate::settings::SETTINGS;
use crate::{Result, ensure};
use rosehip_abi::*;
use rosehip_hal::{self as hal, DeviceInfo};
use rosehip_host::os;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, OnceLock, Weak};

pub struct Device {
    pub ordinal: i32,
    pub properties: hipDeviceProp_tR0600,
    /// As set by `hipSetDeviceFlags`.
    pub flags: AtomicU32,
    pub graph_memory: Mutex<rank::Leaf, MemoryUse>,
    pub(crate) driver: Arc<dyn hal::Device>,
    context: RwLock<rank::Opening, Option<Arc<Context>>>,
    /// The driver context that holds `__managed__` variables. It outlives a reset, as they must.
    kept_context: Mutex<rank::Leaf, Option<Weak<dyn hal::Context>>>,
}

/// What `hipDeviceGetGraphMemAttribute` reports, in bytes.
#[derive(Clone, Copy, Default)]
pub struct MemoryUse {
    pub current: u64,
    pub used_high: u64,
    pub reserved_high: u64,
}

static DEVICES: OnceLock<Vec<Device>> = OnceLock::new();
static BEFORE_OPENING: OnceLock<BeforeOpening> = OnceLock::new();

/// What it returns is called once the context is open.
type BeforeOpening = fn(&'static Device) -> Box<dyn FnOnce()>;

/// Has `action` called whenever a device is about to open a context. The process takes one such action.
pub(crate) fn before_each_opening(action: BeforeOpening) {
    BEFORE_OPENING.get_or_init(|| action);
}

/// The visible devices, of which there is at least one. The first call finds them with `discover`.
pub fn start(discover: fn() -> Vec<Arc<dyn hal::Device>>) -> Result<&'static [Device]> {
    let devices = DEVICES.get().unwrap_or_else(|| {
        os::watch_for_fork();
        DEVICES.get_or_init(|| {
            let (mut found, mut filters) = (discover(), SETTINGS.visible_devices.iter());
            // The numbers in a filter that a driver has applied already would now mean other devices.
            let is_chosen =
                |device: &Arc<dyn hal::Device>| device.info().capabilities.obeys_cuda_visible_devices;
            if SETTINGS.has_cuda_filter && found.iter().any(is_chosen) {
                found.retain(is_chosen);
                filters.next_back();
            }
            let devices = filters.fold(found, |devices, filter| {
                let uuids: Vec<_> = devices.iter().map(|device| device.info().uuid).collect();
                select(filter, &uuids).into_iter().map(|index| devices[index].clone()).collect()
            });
            let is_alone = devices.len() == 1;
            devices
                .into_iter()
                .zip(0..)
                .map(|(device, ordinal)| Device::new(device, ordinal, is_alone))
                .collect()
        })
    });
    ensure(!devices.is_empty(), hipErrorNoDevice).map(|()| &devices[..])
}

/// The visible devices, or none before [`start`].
pub fn all() -> &'static [Device] {
    DEVICES.get().map_or(&[], Vec::as_slice)
}

pub(crate) fn open_contexts() -> impl Iterator<Item = Arc<Context>> {
    all().iter().filter_map(Device::open_context)
}

/// The indexes that a `HIP_VISIBLE_DEVICES` list names, up to its first bad entry.
fn select(filter: &str, uuids: &[[u8; 16]]) -> Vec<usize> {
    let find =
        |entry: &str| match entry.strip_prefix("GPU-").map(|digits| digits.replace('-', "").to_lowercase()) {
            Some(digits) => uuids.iter().position(|&uuid| {
                !digits.is_empty() && format!("{:032x}", u128::from_be_bytes(uuid)).starts_with(&digits)
            }),
            None => entry.parse().ok().filter(|&index| index < uuids.len()),
        };
    let mut chosen = Vec::new();
    for index in filter.split(',').map(str::trim).map_while(find) {
        if !chosen.contains(&index) {
            chosen.push(index);
        }
    }
    chosen
}

impl Device {
    fn new(device: Arc<dyn hal::Device>, ordinal: i32, is_alone: bool) -> Self {
        Self {
            ordinal,
            properties: properties::describe(device.info(), ordinal, is_alone),
            flags: AtomicU32::new(hipDeviceScheduleAuto),
            graph_memory: Mutex::default(),
            driver: device,
            context: RwLock::default(),
            kept_context: Mutex::default(),
        }
    }

    pub fn info(&self) -> &DeviceInfo {
        self.driver.info()
    }

    pub fn open_context(&self) -> Option<Arc<Context>> {
        self.context.read().clone()
    }

    /// The device's context, opened if need be.
    pub fn context(&'static self) -> Result<Arc<Context>> {
        if let Some(context) = self.open_context() {
            return Ok(context);
        }
        let afterwards = BEFORE_OPENING.get().map(|action| action(self));
        let mut slot = self.context.write();
        if let Some(context) = &*slot {
            return Ok(context.clone());
        }
        let kept = self.kept_context.lock().as_ref().and_then(Weak::upgrade);
        let driver =
            kept.map_or_else(|| os::writing_files(|| self.driver.clone().open()).map_err(status_of), Ok)?;
        let context = slot.insert(Arc::new(Context::new(self, driver))).clone();
        drop(slot);
        afterwards.into_iter().for_each(|action| action());
        Ok(context)
    }

    /// Takes the open context away, so that the next use opens a new one.
    pub(crate) fn take_context(&self) -> Option<Arc<Context>> {
        self.context.write().take()
    }

    pub(crate) fn keep_driver(&self, driver: &Arc<dyn hal::Context>) {
        *self.kept_context.lock() = Some(Arc::downgrade(driver));
    }

    /// Its memory is the host's own pages, which can be shared with other processes and mapped at will.
    pub fn uses_host_pages(&self) -> bool {
        let capabilities = &self.info().capabilities;
        capabilities.register_host_memory && capabilities.host_accessible_device_memory
    }

    pub fn has_virtual_memory(&self) -> bool {
        self.uses_host_pages() || self.info().capabilities.virtual_memory
    }

    /// This device's kernels can reach the memory of `peer`.
    pub fn can_access(&self, peer: &Self) -> bool {
        let is_host_memory = self.info().capabilities.register_host_memory
            && peer.info().capabilities.host_accessible_device_memory;
        self.ordinal != peer.ordinal && (is_host_memory || self.driver.can_access(&*peer.driver))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn visible_device_lists() {
        let uuids = [[0x11; 16], [0xab; 16], [0x33; 16]];
        let cases: [(&str, &[usize]); 6] = [
            ("2, 0", &[2, 0]),
            ("1,1,0", &[1, 0]),
            ("0,3,1", &[0]),
            ("-1", &[]),
            ("GPU-ABAB-ab,0", &[1, 0]),
            ("GPU-,0", &[]),
        ];
        for (filter, expected) in cases {
            assert_eq!(super::select(filter, &uuids), expected, "{filter}");
        }
    }
}
