//! Devices and their primary contexts.

use std::cell::Cell;
use std::env;
use std::sync::Mutex;

use rosehip_nvidia::sys::Handle;
use rosehip_nvidia::sys::device_attribute::*;
use rosehip_nvidia::sys::status::*;

use crate::{Status, valid};

pub const MEMORY: usize = 4 << 30;
pub const MULTIPROCESSOR_COUNT: i32 = 2;
pub const SHARED_LIMIT: usize = 99 << 10;

#[derive(Clone, Copy)]
struct Primary {
    references: usize,
    /// The code of a kernel's fault, or 0.
    fault: i32,
    /// A bit for each device whose memory its kernels reach.
    peers: u32,
}

const CLOSED: Primary = Primary { references: 0, fault: 0, peers: 0 };

static CONTEXTS: Mutex<[Primary; 4]> = Mutex::new([CLOSED; 4]);

thread_local! {
    /// A context's handle is one more than its device's number.
    static CURRENT: Cell<usize> = const { Cell::new(0) };
}

fn setting(name: &str, default: i32) -> i32 {
    env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// The device of the thread's context.
pub fn current() -> usize {
    let device = CURRENT.get().checked_sub(1).expect("a call with no context");
    assert!(CONTEXTS.lock().unwrap()[device].references > 0, "a call in a context that has ended");
    device
}

/// Fails once a kernel of the device has.
pub fn check(device: usize) -> Status {
    Some(CONTEXTS.lock().unwrap()[device].fault).filter(|&code| code != 0).map_or(Ok(()), Err)
}

pub fn fail(device: usize, code: i32) {
    CONTEXTS.lock().unwrap()[device].fault = code;
}

/// A bit for the device and for each of its peers.
pub fn reach(device: usize) -> u32 {
    CONTEXTS.lock().unwrap()[device].peers | 1 << device
}

exports! {
    fn cuInit(flags: u32) {
        if setting("TEST_NVIDIA_DEVICES", 1) == 0 { Err(NO_DEVICE) } else { valid(flags == 0) }
    }

    fn cuDriverGetVersion() => i32 { Ok(setting("TEST_NVIDIA_VERSION", 12040)) }

    fn cuDeviceGetCount() => i32 { Ok(setting("TEST_NVIDIA_DEVICES", 1)) }

    fn cuDeviceGet(ordinal: i32) => i32 { Ok(ordinal) }

    fn cuDeviceGetName(name: &mut [u8; 9], room: i32, _device: i32) {
        valid(room as usize >= name.len()).map(|()| *name = *b"Stand-in\0")
    }

    fn cuDeviceGetUuid_v2(device: i32) => [u8; 16] { Ok([0x70 + device as u8; 16]) }

    fn cuDeviceTotalMem_v2(_device: i32) => usize { Ok(MEMORY) }

    fn cuDeviceCanAccessPeer(device: i32, peer: i32) => i32 { Ok((device != peer).into()) }

    fn cuDeviceGetAttribute(attribute: i32, device: i32) => i32 {
        Ok(match attribute {
            THREADS_PER_BLOCK => 1024,
            BLOCK..GRID => [1024, 1024, 64][(attribute - BLOCK) as usize],
            GRID..8 => [i32::MAX, 65535, 65535][(attribute - GRID) as usize],
            CLOCK_KHZ | MEMORY_CLOCK_KHZ => 1_000_000,
            MULTIPROCESSORS => MULTIPROCESSOR_COUNT,
            MEMORY_BUS_WIDTH => 256,
            L2_CACHE => 4 << 20,
            THREADS_PER_MULTIPROCESSOR => 1536,
            BLOCKS_PER_MULTIPROCESSOR => 24,
            SHARED_PER_BLOCK_OPT_IN => SHARED_LIMIT as i32,
            SHARED_PER_MULTIPROCESSOR => 100 << 10,
            MAJOR => 9,
            PCI_BUS => 0x70 + device,
            MINOR | INTEGRATED | ECC_ENABLED | PCI_DEVICE | PCI_DOMAIN => 0,
            COPY_ENGINES | UNIFIED_ADDRESSING | STREAM_PRIORITIES | CONCURRENT_MANAGED_ACCESS => 1,
            HOST_POINTER_FOR_REGISTERED_MEMORY | VIRTUAL_MEMORY => 1,
            _ => return Err(INVALID_VALUE),
        })
    }

    fn cuDevicePrimaryCtxRetain(device: i32) => Handle {
        CONTEXTS.lock().unwrap()[device as usize].references += 1;
        Ok(Handle(device as usize + 1))
    }

    fn cuDevicePrimaryCtxRelease_v2(device: i32) {
        let context = &mut CONTEXTS.lock().unwrap()[device as usize];
        context.references = context.references.checked_sub(1).expect("a context is released too often");
        if context.references == 0 {
            assert_eq!(crate::children_of(device as usize), 0, "a context ends before its children");
            *context = CLOSED;
        }
        Ok(())
    }

    fn cuCtxGetCurrent() => Handle { Ok(Handle(CURRENT.get())) }

    fn cuCtxSetCurrent(context: Handle) {
        CURRENT.set(context.0);
        Ok(())
    }

    fn cuCtxGetStreamPriorityRange(lowest: &mut i32, highest: &mut i32) {
        (*lowest, *highest) = (0, -5);
        check(current())
    }

    fn cuCtxEnablePeerAccess(peer: Handle, flags: u32) {
        let (device, bit) = (current(), 1 << (peer.0 - 1));
        if reach(device) & bit != 0 {
            return Err(PEER_ACCESS_ALREADY_ENABLED);
        }
        valid(flags == 0).map(|()| CONTEXTS.lock().unwrap()[device].peers |= bit)
    }
}
