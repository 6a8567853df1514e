//! Arrays and mipmapped arrays.

use super::{Format, MAX_1D, MAX_2D, MAX_3D, MAX_LAYER_SIDE, MAX_LAYERS};
use crate::memory::{Buffer, Owner};
use crate::stream::forbid_during_capture;
use crate::{Context, Handles, Result, new_id, valid};
use rosehip_abi::*;
use std::sync::Arc;

pub static ARRAYS: Handles<Array> = Handles::new();
pub static MIPMAPS: Handles<Mipmap> = Handles::new();

/// An array as the program asked for it: sizes are in texels, and 0 for an axis that it lacks.
#[derive(Clone, Copy)]
pub struct Shape {
    pub format: Format,
    pub extent: hipExtent,
    pub flags: u32,
}

impl Shape {
    fn has(self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    /// Whether the third axis counts layers or faces, which no filter crosses.
    pub fn is_stacked(self) -> bool {
        self.has(hipArrayLayered | hipArrayCubemap)
    }

    /// The slices that make one layer.
    pub fn faces(self) -> usize {
        if self.has(hipArrayCubemap) { 6 } else { 1 }
    }

    fn check(self) -> Result {
        let hipExtent { width, height, depth } = self.extent;
        let known = hipArrayLayered | hipArraySurfaceLoadStore | hipArrayCubemap | hipArrayTextureGather;
        valid(self.flags & !known == 0 && width > 0)?;
        valid(!self.has(hipArrayCubemap) || width == height && depth.is_multiple_of(6))?;
        let fits = width.max(height) <= MAX_LAYER_SIDE;
        valid(!self.has(hipArrayTextureGather) || height > 0 && depth == 0 && fits)?;
        valid(match (height, depth) {
            _ if self.has(hipArrayLayered) => fits && (1..=MAX_LAYERS).contains(&depth),
            _ if self.has(hipArrayCubemap) => fits && depth == 6,
            (0, _) => width <= MAX_1D && depth == 0,
            (_, 0) => width <= MAX_2D[0] && height <= MAX_2D[1],
            _ => width.max(height).max(depth) <= MAX_3D,
        })
    }

    /// The texels along each axis.
    pub fn size(self) -> [usize; 3] {
        [self.extent.width, self.extent.height.max(1), self.extent.depth.max(1)]
    }

    /// The shape of a mipmap's level, or `None` past the one of a single texel.
    fn level(self, index: u32) -> Option<Self> {
        let hipExtent { width, height, depth } = self.extent;
        let longest = width.max(height).max(if self.is_stacked() { 0 } else { depth });
        let halve = |size: usize| (size >> index).max(size.min(1));
        (index <= longest.ilog2()).then(|| {
            let depth = if self.is_stacked() { depth } else { halve(depth) };
            Self { extent: hipExtent { width: halve(width), height: halve(height), depth }, ..self }
        })
    }
}

pub struct Array {
    pub id: usize,
    pub shape: Shape,
    pub(super) memory: Buffer,
    /// It belongs to a mipmap, and goes with that.
    is_level: bool,
}

impl Array {
    pub fn create(context: &Arc<Context>, shape: Shape) -> Result<usize> {
        shape.check()?;
        Ok(Self::allocate(context, shape, false)?.publish())
    }

    fn allocate(context: &Arc<Context>, shape: Shape, is_level: bool) -> Result<Arc<Self>> {
        forbid_during_capture()?;
        context.check()?;
        let size = shape.size().iter().product::<usize>() * shape.format.size();
        let memory = Buffer::requested(context, size, Owner::Runtime)?;
        Ok(Arc::new(Self { id: new_id(), shape, memory, is_level }))
    }

    fn publish(self: Arc<Self>) -> usize {
        let id = self.id;
        ARRAYS.insert(id, self);
        id
    }

    /// Waits for the device, as `hipFree` does. A texture of the array keeps its memory.
    pub fn destroy(id: usize) -> Result {
        forbid_during_capture()?;
        valid(id != 0 && !ARRAYS.get(id).is_some_and(|array| array.is_level))?;
        ARRAYS.remove(id).ok_or(hipErrorContextIsDestroyed)?.memory.wait_for_users()
    }

    pub fn context(&self) -> &Arc<Context> {
        self.memory.context()
    }

    /// Its storage. `xsize` is in bytes.
    pub fn pitched(&self) -> hipPitchedPtr {
        let [width, ysize, _] = self.shape.size();
        let pitch = width * self.shape.format.size();
        hipPitchedPtr { ptr: self.memory.address as usize, pitch, xsize: pitch, ysize }
    }
}

pub struct Mipmap {
    /// There is at least one.
    pub levels: Vec<Arc<Array>>,
}

impl Mipmap {
    /// As in CUDA, `count` is brought within what the shape allows.
    pub fn create(context: &Arc<Context>, shape: Shape, count: u32) -> Result<usize> {
        shape.check()?;
        let shapes = (0..count.max(1)).map_while(|index| shape.level(index));
        let levels = shapes.map(|shape| Array::allocate(context, shape, true)).collect::<Result<Vec<_>>>()?;
        levels.iter().for_each(|level| _ = level.clone().publish());
        let id = new_id();
        MIPMAPS.insert(id, Arc::new(Self { levels }));
        Ok(id)
    }

    pub fn destroy(id: usize) -> Result {
        forbid_during_capture()?;
        valid(id != 0)?;
        let mipmap = MIPMAPS.remove(id).ok_or(hipErrorContextIsDestroyed)?;
        mipmap.levels.iter().for_each(|level| _ = ARRAYS.remove(level.id));
        mipmap.levels[0].memory.wait_for_users()
    }
}
