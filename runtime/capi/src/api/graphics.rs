//! OpenGL's buffers and textures in kernels. Each has a twin in the device's memory: mapping copies to the twin, and
//! unmapping copies back.

use super::{
    hipFree, hipFreeArray, hipMalloc, hipMalloc3DArray, hipMemcpy3DAsync, hipMemcpyAsync,
    hipStreamSynchronize,
};
use crate::find::{self, lend, result_of};
use crate::opengl::{self, Buffer, Image, Texture};
use rosehip_abi::*;
use rosehip_core::lock::{Mutex, rank};
use rosehip_core::{Context, Handles, Result, ensure, new_id, valid};
use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

static RESOURCES: Handles<Mutex<rank::GraphicsResource, Resource>> = Handles::new();

struct Resource {
    /// The twins go with it when the device is reset.
    context: Weak<Context>,
    flags: u32,
    /// The stream that it was mapped on, while it is mapped.
    mapped_on: Option<hipStream_t>,
    object: Object,
}

enum Object {
    Buffer {
        buffer: Buffer,
        address: usize,
        size: usize,
    },
    /// With a twin of each image that was asked for, by its index and level.
    Texture {
        texture: Texture,
        images: BTreeMap<(u32, u32), (Image, hipArray_t)>,
    },
}

/// Copies between an image's bytes in the host's memory and its twin, and waits.
fn copy_image(
    image: Image,
    array: hipArray_t,
    bytes: &mut [u8],
    kind: hipMemcpyKind,
    stream: hipStream_t,
) -> Result {
    let extent = hipExtent { depth: image.extent().depth.max(1), ..image.extent() };
    let (ptr, pitch) = (bytes.as_mut_ptr() as usize, image.row_bytes());
    let memory = hipPitchedPtr { ptr, pitch, xsize: pitch, ysize: extent.height };
    let mut copy = hipMemcpy3DParms { extent, kind, ..Default::default() };
    match kind {
        hipMemcpyHostToDevice => (copy.srcPtr, copy.dstArray) = (memory, array),
        _ => (copy.srcArray, copy.dstPtr) = (array, memory),
    }
    lend(copy, |copy| hipMemcpy3DAsync(copy, stream)).and_then(|_| hipStreamSynchronize(stream))
}

fn copy_bytes(to: usize, from: usize, size: usize, stream: hipStream_t) -> Result {
    hipMemcpyAsync(to, from, size, hipMemcpyDefault, stream).and_then(|()| hipStreamSynchronize(stream))
}

impl Resource {
    fn has_twins(&self) -> bool {
        self.context
            .upgrade()
            .is_some_and(|ours| ours.device.open_context().is_some_and(|open| Arc::ptr_eq(&open, &ours)))
    }

    fn has(&self, flag: hipGraphicsRegisterFlags) -> bool {
        self.flags & flag.0 != 0
    }

    fn map(&mut self, stream: hipStream_t) -> Result {
        let keeps_contents = !self.has(hipGraphicsRegisterFlagsWriteDiscard);
        match &mut self.object {
            Object::Buffer { buffer, address, size } => {
                // The program may have given the buffer another size.
                let now = buffer.size()?;
                if now != *size {
                    let old = std::mem::replace(address, result_of(|address| hipMalloc(address, now))?);
                    *size = now;
                    hipFree(old)?;
                }
                if keeps_contents {
                    let bytes = buffer.read()?;
                    copy_bytes(*address, bytes.as_ptr() as usize, bytes.len().min(*size), stream)?;
                }
            }
            Object::Texture { images, .. } => {
                images
                    .extract_if(.., |_, (image, _)| image.check().is_err())
                    .try_for_each(|(_, twin)| hipFreeArray(twin.1))?;
                for &(image, array) in images.values().filter(|_| keeps_contents) {
                    copy_image(image, array, &mut image.read()?, hipMemcpyHostToDevice, stream)?;
                }
            }
        }
        self.mapped_on = Some(stream);
        Ok(())
    }

    fn unmap(&mut self, stream: hipStream_t) -> Result {
        self.mapped_on = None;
        match &self.object {
            _ if self.has(hipGraphicsRegisterFlagsReadOnly) => Ok(()),
            &Object::Buffer { buffer, address, size } => {
                let mut bytes = vec![0; size];
                copy_bytes(bytes.as_mut_ptr() as usize, address, size, stream)?;
                buffer.write(&bytes)
            }
            Object::Texture { images, .. } => images.values().try_for_each(|&(image, array)| {
                let mut bytes = vec![0; image.bytes()];
                copy_image(image, array, &mut bytes, hipMemcpyDeviceToHost, stream)?;
                image.write(&bytes)
            }),
        }
    }
}

fn find_resource(handle: hipGraphicsResource_t) -> Result<Arc<Mutex<rank::GraphicsResource, Resource>>> {
    RESOURCES.get(handle.0).filter(|resource| resource.lock().has_twins()).ok_or(hipErrorInvalidHandle)
}

fn register(handle: Ptr<hipGraphicsResource_t>, flags: u32, object: Object) -> Result {
    let access = hipGraphicsRegisterFlagsReadOnly.0 | hipGraphicsRegisterFlagsWriteDiscard.0;
    let uses = hipGraphicsRegisterFlagsSurfaceLoadStore.0 | hipGraphicsRegisterFlagsTextureGather.0;
    valid(flags & !(access | uses) == 0 && flags & access != access)?;
    let (context, id) = (Arc::downgrade(&find::context()?), new_id());
    handle.set(hipGraphicsResource_t(id))?;
    RESOURCES.insert(id, Arc::new(Mutex::new(Resource { context, flags, mapped_on: None, object })));
    Ok(())
}

/// Since the data is copied, every device serves any context.
pub fn hipGLGetDevices(count: Ptr<u32>, ordinals: Ptr<i32>, room: u32, list: hipGLDeviceList) -> Result {
    valid(list.is_valid()).and(opengl::check_context())?;
    let devices = find::devices()?;
    count.set(devices.len() as u32)?;
    ordinals.set_all(devices.iter().take(room as usize).map(|device| device.ordinal))
}

pub fn hipGraphicsGLRegisterBuffer(handle: Ptr<hipGraphicsResource_t>, buffer: u32, flags: u32) -> Result {
    register(handle, flags, Object::Buffer { buffer: Buffer::find(buffer)?, address: 0, size: 0 })
}

pub fn hipGraphicsGLRegisterImage(
    handle: Ptr<hipGraphicsResource_t>,
    image: u32,
    target: u32,
    flags: u32,
) -> Result {
    let texture = Texture::find(image, target)?;
    texture.image(0, 0)?;
    register(handle, flags, Object::Texture { texture, images: BTreeMap::new() })
}

pub fn hipGraphicsUnregisterResource(handle: hipGraphicsResource_t) -> Result {
    let resource = RESOURCES.remove(handle.0).ok_or(hipErrorInvalidHandle)?;
    let resource = resource.lock();
    match &resource.object {
        _ if !resource.has_twins() => Ok(()),
        Object::Buffer { address, .. } => hipFree(*address),
        Object::Texture { images, .. } => images.values().try_for_each(|twin| hipFreeArray(twin.1)),
    }
}

/// Maps or unmaps each resource, once all are known to be in the other state.
fn set_mapped(count: i32, handles: Ptr<hipGraphicsResource_t>, stream: hipStream_t, mapped: bool) -> Result {
    valid(count > 0).and(find::stream(stream))?;
    let resources = (0..count as usize).map(|index| find_resource(handles.element(index).get()?));
    let resources = resources.collect::<Result<Vec<_>>>()?;
    let error = if mapped { hipErrorAlreadyMapped } else { hipErrorNotMapped };
    ensure(resources.iter().all(|resource| resource.lock().mapped_on.is_some() != mapped), error)?;
    opengl::check_context()?;
    let change = if mapped { Resource::map } else { Resource::unmap };
    resources.iter().try_for_each(|resource| change(&mut resource.lock(), stream))
}

pub fn hipGraphicsMapResources(
    count: i32,
    handles: Ptr<hipGraphicsResource_t>,
    stream: hipStream_t,
) -> Result {
    set_mapped(count, handles, stream, true)
}

pub fn hipGraphicsUnmapResources(
    count: i32,
    handles: Ptr<hipGraphicsResource_t>,
    stream: hipStream_t,
) -> Result {
    set_mapped(count, handles, stream, false)
}

pub fn hipGraphicsResourceGetMappedPointer(
    pointer: Ptr<usize>,
    bytes: Ptr<usize>,
    handle: hipGraphicsResource_t,
) -> Result {
    let resource = find_resource(handle)?;
    let resource = resource.lock();
    ensure(resource.mapped_on.is_some(), hipErrorNotMapped)?;
    let Object::Buffer { address, size, .. } = resource.object else {
        return Err(hipErrorNotMappedAsPointer);
    };
    pointer.set_optional(address);
    bytes.set_optional(size);
    Ok(())
}

pub fn hipGraphicsSubResourceGetMappedArray(
    array: Ptr<hipArray_t>,
    handle: hipGraphicsResource_t,
    index: u32,
    level: u32,
) -> Result {
    let resource = array.required().and(find_resource(handle))?;
    let resource = &mut *resource.lock();
    let stream = resource.mapped_on.ok_or(hipErrorNotMapped)?;
    let Object::Texture { texture, images } = &mut resource.object else {
        return Err(hipErrorNotMappedAsArray);
    };
    if let Some(twin) = images.get(&(index, level)) {
        return array.set(twin.1);
    }
    let image = texture.image(index, level)?;
    let mut bytes = image.read()?;
    lend(image.channels(), |format| {
        hipMalloc3DArray(array, format, image.extent(), hipArraySurfaceLoadStore)
    })?;
    images.insert((index, level), (image, array.get()?));
    copy_image(image, array.get()?, &mut bytes, hipMemcpyHostToDevice, stream)
}

/// The flags of a mapping have the numbers of those of a registration.
pub fn cudaGraphicsResourceSetMapFlags(handle: hipGraphicsResource_t, flags: u32) -> Result {
    let resource = valid(flags <= hipGraphicsRegisterFlagsWriteDiscard.0).and(find_resource(handle))?;
    let resource = &mut *resource.lock();
    ensure(resource.mapped_on.is_none(), hipErrorAlreadyMapped).map(|()| resource.flags = flags)
}
