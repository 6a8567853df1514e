//! Memory, pools and events that processes share.

use super::mapping::{export, import};
use super::pool::find_pool;
use crate::find;
use rosehip_abi::*;
use rosehip_core::ipc::{self, SharedEvent};
use rosehip_core::memory;
use rosehip_core::{Event, Result, valid};
use rosehip_host::pages::Pages;

pub fn hipIpcGetMemHandle(handle: Ptr<hipIpcMemHandle_t>, address: usize) -> Result {
    handle.required()?.set(hipIpcMemHandle_t { reserved: ipc::export_memory(address as u64)? })
}

pub fn hipIpcOpenMemHandle(address: Ptr<usize>, handle: hipIpcMemHandle_t, flags: u32) -> Result {
    valid(flags <= hipIpcMemLazyEnablePeerAccess)?;
    address.required()?.set(ipc::open_memory(&find::context()?, &handle.reserved)? as usize)
}

pub fn hipIpcCloseMemHandle(address: usize) -> Result {
    ipc::close_memory(address as u64)
}

pub fn hipIpcGetEventHandle(handle: Ptr<hipIpcEventHandle_t>, event: hipEvent_t) -> Result {
    let event = handle.required().and(find::event(event).or(Err(hipErrorInvalidValue)))?;
    handle.set(hipIpcEventHandle_t { reserved: event.shared.as_ref().ok_or(hipErrorInvalidValue)?.handle()? })
}

pub fn hipIpcOpenEventHandle(event: Ptr<hipEvent_t>, handle: hipIpcEventHandle_t) -> Result {
    let shared = event.required().and(SharedEvent::open(&handle.reserved))?;
    event.set(hipEvent_t(Event::create(find::context()?, false, Some(shared))?))
}

/// Each allocation's own handle says where it is, so the pool's descriptor is only a token.
pub fn hipMemPoolExportToShareableHandle(
    descriptor: usize,
    pool: hipMemPool_t,
    kind: hipMemAllocationHandleType,
    flags: u32,
) -> Result {
    valid(flags == 0 && find_pool(pool)?.shareable)?;
    export(descriptor, kind, || {
        Pages::new(0).and_then(|token| token.export()).map(Into::into).or(Err(hipErrorOperatingSystem))
    })
}

pub fn hipMemPoolImportFromShareableHandle(
    pool: Ptr<hipMemPool_t>,
    shareable: usize,
    kind: hipMemAllocationHandleType,
    flags: u32,
) -> Result {
    valid(flags == 0 && !pool.is_null())
        .and(import(shareable, kind, |token| Pages::import(token).or(Err(hipErrorInvalidValue))))?;
    pool.set(hipMemPool_t(find::context()?.create_pool(0, true)?.id))
}

pub fn hipMemPoolExportPointer(handle: Ptr<hipMemPoolPtrExportData>, address: usize) -> Result {
    valid(memory::find(address as u64).and_then(|it| it.pool()).is_some_and(|pool| pool.shareable))?;
    handle.required()?.set(hipMemPoolPtrExportData { reserved: ipc::export_memory(address as u64)? })
}

pub fn hipMemPoolImportPointer(
    address: Ptr<usize>,
    pool: hipMemPool_t,
    handle: Ptr<hipMemPoolPtrExportData>,
) -> Result {
    address
        .required()?
        .set(ipc::open_pool_memory(&find_pool(pool)?.context, &handle.get()?.reserved)? as usize)
}
