//! Texture and surface objects.

use super::descriptor::{self, Level};
use super::{ARRAYS, Array, Format, MAX_2D, MAX_LINEAR, MIPMAPS};
use crate::memory::{self, Buffer, MAX_PITCH, MemoryKind};
use crate::{Context, Handles, Result, valid};
use rosehip_abi::*;
use std::sync::Arc;

pub static TEXTURES: Handles<Texture> = Handles::new();
pub static SURFACES: Handles<Texture> = Handles::new();

/// What a texture reads, as the program named it.
#[derive(Clone, Copy)]
pub enum Resource {
    Array(usize),
    Mipmap(usize),
    Linear { address: usize, format: Format, size: usize },
    Pitched { address: usize, format: Format, width: usize, height: usize, pitch: usize },
}

/// A texture or a surface. Its handle is the address of its descriptor.
pub struct Texture {
    pub resource: Resource,
    pub sampling: hipTextureDesc,
    pub view: Option<hipResourceViewDesc>,
    descriptor: Buffer,
    /// Keeps the memory that the descriptor points to.
    _arrays: Vec<Arc<Array>>,
}

/// One level over the program's own memory.
fn over_memory(
    address: usize,
    format: Format,
    size: [usize; 2],
    pitch: usize,
) -> Result<(Format, Vec<Level>)> {
    let allocation =
        memory::find(address as u64).filter(|found| found.is_mapped()).ok_or(hipErrorInvalidValue)?;
    let [width, height] = size;
    let span = (pitch * height).saturating_sub(pitch - width * format.size());
    valid(address - allocation.address as usize + span <= allocation.size)?;
    valid(address.is_multiple_of(format.size()) && pitch.is_multiple_of(format.size()))?;
    Ok((format, vec![Level { address, size: [width, height, 1], pitch }]))
}

/// The levels of `arrays`, or the part of them that `view` chooses.
fn over_arrays(arrays: &[Arc<Array>], view: Option<&hipResourceViewDesc>) -> Result<(Format, Vec<Level>)> {
    let shape = arrays[0].shape;
    let (mut format, mut arrays, mut slices) = (shape.format, arrays, None);
    if let Some(view) = view {
        format = Format::from_view(view.format)?.unwrap_or(format);
        valid(format.size() == shape.format.size())?;
        let chosen = arrays.get(view.firstMipmapLevel as usize..=view.lastMipmapLevel as usize);
        arrays = chosen.filter(|levels| !levels.is_empty()).ok_or(hipErrorInvalidValue)?;
        if shape.is_stacked() {
            let [first, end] =
                [view.firstLayer as usize, view.lastLayer as usize + 1].map(|layer| layer * shape.faces());
            valid(first < end && end <= shape.extent.depth)?;
            slices = Some(first..end);
        }
    }
    let level = |array: &Arc<Array>| {
        let [width, height, depth] = array.shape.size();
        let (slices, pitch) = (slices.clone().unwrap_or(0..depth), width * format.size());
        let address = array.memory.address as usize + slices.start * height * pitch;
        Level { address, size: [width, height, slices.len()], pitch }
    };
    Ok((format, arrays.iter().map(level).collect()))
}

impl Texture {
    pub fn new(
        context: &Arc<Context>,
        resource: Resource,
        sampling: hipTextureDesc,
        view: Option<hipResourceViewDesc>,
    ) -> Result<Self> {
        context.check()?;
        let arrays = match resource {
            Resource::Array(id) => vec![ARRAYS.get(id).ok_or(hipErrorInvalidValue)?],
            Resource::Mipmap(id) => MIPMAPS.get(id).ok_or(hipErrorInvalidValue)?.levels.clone(),
            Resource::Linear { .. } | Resource::Pitched { .. } => {
                valid(view.is_none()).map(|()| Vec::new())?
            }
        };
        let (format, levels) = match resource {
            Resource::Array(_) | Resource::Mipmap(_) => over_arrays(&arrays, view.as_ref())?,
            Resource::Linear { address, format, size } => {
                let width = size / format.size();
                valid(width <= MAX_LINEAR)?;
                over_memory(address, format, [width, 1], width * format.size())?
            }
            Resource::Pitched { address, format, width, height, pitch } => {
                valid(
                    width <= MAX_2D[0]
                        && height <= MAX_2D[1]
                        && (width * format.size()..=MAX_PITCH).contains(&pitch),
                )?;
                over_memory(address, format, [width, height], pitch)?
            }
        };
        // An empty image has no texel for a coordinate to be clamped to.
        valid(!levels[0].size.contains(&0))?;
        let bytes = descriptor::encode(format, &levels, &sampling)?;
        let descriptor = Buffer::new(context, MemoryKind::Device, bytes.len())?;
        descriptor.write(0, &bytes)?;
        Ok(Self { resource, sampling, view, descriptor, _arrays: arrays })
    }

    pub fn handle(&self) -> usize {
        self.descriptor.address as usize
    }

    pub fn context(&self) -> &Arc<Context> {
        self.descriptor.context()
    }

    /// Enters it in `table`, and returns its handle.
    pub fn publish(self, table: &Handles<Self>) -> usize {
        let handle = self.handle();
        table.insert(handle, Arc::new(self));
        handle
    }

    /// Kernels that are already queued may still use it. The null handle is no error.
    pub fn destroy(table: &Handles<Self>, handle: usize) -> Result {
        if handle != 0 {
            let object = table.remove(handle).ok_or(hipErrorInvalidValue)?;
            object.context().release_later(object.clone());
        }
        Ok(())
    }
}
