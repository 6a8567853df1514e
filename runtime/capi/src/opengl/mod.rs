//! Reads and writes the buffers and textures of the thread's current OpenGL context, and leaves its state as it was.

mod format;
mod library;

use format::TexelFormat;
use library::*;
use rosehip_abi::*;
use rosehip_core::{Result, ensure, valid};

/// The settings that say how texels lie in the host's memory, for reading and for writing, and their tight values.
const PIXEL_STORE: [(u32, u32, i32); 7] = [
    (PACK_ALIGNMENT, UNPACK_ALIGNMENT, 1),
    (PACK_SWAP_BYTES, UNPACK_SWAP_BYTES, 0),
    (PACK_ROW_LENGTH, UNPACK_ROW_LENGTH, 0),
    (PACK_IMAGE_HEIGHT, UNPACK_IMAGE_HEIGHT, 0),
    (PACK_SKIP_PIXELS, UNPACK_SKIP_PIXELS, 0),
    (PACK_SKIP_ROWS, UNPACK_SKIP_ROWS, 0),
    (PACK_SKIP_IMAGES, UNPACK_SKIP_IMAGES, 0),
];

/// Fails unless the thread has a current context.
pub fn check_context() -> Result {
    Gl::current().map(drop)
}

impl Gl {
    fn integer(&self, name: u32) -> i32 {
        let mut value = 0;
        (self.glGetIntegerv)(name, &mut value);
        value
    }

    /// `binding` is the name by which OpenGL tells what is bound to `target`.
    fn with_buffer<T>(&self, (target, binding): (u32, u32), buffer: u32, action: impl FnOnce() -> T) -> T {
        let before = self.integer(binding) as u32;
        (self.glBindBuffer)(target, buffer);
        let result = action();
        (self.glBindBuffer)(target, before);
        result
    }

    /// Runs a transfer of texels, which then lie in the host's memory with no gaps.
    fn with_tight_texels(&self, reading: bool, transfer: impl FnOnce()) {
        let settings = PIXEL_STORE.map(|(pack, unpack, tight)| (if reading { pack } else { unpack }, tight));
        let before = settings.map(|(name, _)| (name, self.integer(name)));
        settings.into_iter().for_each(|(name, value)| (self.glPixelStorei)(name, value));
        self.with_buffer(if reading { PIXEL_PACK_BUFFER } else { PIXEL_UNPACK_BUFFER }, 0, transfer);
        before.into_iter().for_each(|(name, value)| (self.glPixelStorei)(name, value));
    }
}

#[derive(Clone, Copy)]
pub struct Buffer(u32);

impl Buffer {
    pub fn find(name: u32) -> Result<Self> {
        valid((Gl::current()?.glIsBuffer)(name) != 0).map(|()| Self(name))
    }

    fn bound<T>(self, action: impl FnOnce(&Gl) -> T) -> Result<T> {
        let gl = Self::find(self.0).and(Gl::current())?;
        Ok(gl.with_buffer(COPY_WRITE_BUFFER, self.0, || action(gl)))
    }

    pub fn size(self) -> Result<usize> {
        let mut size = 0;
        self.bound(|gl| (gl.glGetBufferParameteri64v)(COPY_WRITE_BUFFER.0, BUFFER_SIZE, &mut size))?;
        Ok(size as usize)
    }

    pub fn read(self) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.size()?];
        self.bound(|gl| (gl.glGetBufferSubData)(COPY_WRITE_BUFFER.0, 0, bytes.len(), bytes.as_mut_ptr()))?;
        Ok(bytes)
    }

    /// It goes by way of a new buffer, since one with immutable storage takes data only from another.
    pub fn write(self, bytes: &[u8]) -> Result {
        ensure(bytes.len() == self.size()?, hipErrorUnmapFailed)?;
        self.bound(|gl| {
            let mut staging = 0;
            (gl.glGenBuffers)(1, &mut staging);
            gl.with_buffer(COPY_READ_BUFFER, staging, || {
                (gl.glBufferData)(COPY_READ_BUFFER.0, bytes.len(), bytes.as_ptr(), STREAM_DRAW);
                (gl.glCopyBufferSubData)(COPY_READ_BUFFER.0, COPY_WRITE_BUFFER.0, 0, 0, bytes.len());
            });
            (gl.glDeleteBuffers)(1, &staging);
        })
    }
}

#[derive(Clone, Copy)]
pub struct Texture {
    name: u32,
    target: u32,
    /// The name by which OpenGL tells what is bound to `target`.
    binding: u32,
}

/// One level of a texture, in one face of a cube or one layer of an array.
#[derive(Clone, Copy)]
pub struct Image {
    texture: Texture,
    index: u32,
    level: i32,
    /// Of the level, with all its layers.
    size: [i32; 3],
    format: TexelFormat,
}

impl Texture {
    pub fn find(name: u32, target: u32) -> Result<Self> {
        let gl = Gl::current()?;
        ensure(target != RENDERBUFFER, hipErrorNotSupported)?;
        let kinds = [TEXTURE_2D, TEXTURE_RECTANGLE, TEXTURE_3D, TEXTURE_2D_ARRAY, TEXTURE_CUBE_MAP];
        let (_, binding) = kinds.into_iter().find(|kind| kind.0 == target).ok_or(hipErrorInvalidValue)?;
        valid((gl.glIsTexture)(name) != 0).map(|()| Self { name, target, binding })
    }

    fn bound<T>(self, action: impl FnOnce(&Gl) -> T) -> Result<T> {
        let gl = Self::find(self.name, self.target).and(Gl::current())?;
        let before = gl.integer(self.binding) as u32;
        (gl.glBindTexture)(self.target, self.name);
        // A texture that was made for another target is not bound.
        let result = valid(gl.integer(self.binding) as u32 == self.name).map(|()| action(gl));
        (gl.glBindTexture)(self.target, before);
        result
    }

    /// What OpenGL calls the images of `index`, which for a cube is a face.
    fn image_target(self, index: u32) -> u32 {
        if self.target == TEXTURE_CUBE_MAP.0 { TEXTURE_CUBE_MAP_POSITIVE_X + index } else { self.target }
    }

    pub fn image(self, index: u32, level: u32) -> Result<Image> {
        // A side is at most 2^31 texels long.
        valid(level < 32 && (self.target != TEXTURE_CUBE_MAP.0 || index < 6))?;
        let [width, height, depth, format] = self.bound(|gl| {
            [TEXTURE_WIDTH, TEXTURE_HEIGHT, TEXTURE_DEPTH, TEXTURE_INTERNAL_FORMAT].map(|name| {
                let mut value = 0;
                (gl.glGetTexLevelParameteriv)(self.image_target(index), level as i32, name, &mut value);
                value
            })
        })?;
        let layers = if self.target == TEXTURE_2D_ARRAY.0 { depth as u32 } else { 1 };
        valid(width > 0 && (index < layers || self.target == TEXTURE_CUBE_MAP.0))?;
        let format = TexelFormat::of(format as u32).ok_or(hipErrorInvalidValue)?;
        Ok(Image { texture: self, index, level: level as i32, size: [width, height, depth], format })
    }
}

impl Image {
    pub fn channels(self) -> hipChannelFormatDesc {
        self.format.channels()
    }

    /// As an array has it: the depth is zero but for a volume.
    pub fn extent(self) -> hipExtent {
        let [width, height, depth] = self.size.map(|size| size as usize);
        hipExtent { width, height, depth: if self.texture.target == TEXTURE_3D.0 { depth } else { 0 } }
    }

    pub fn row_bytes(self) -> usize {
        self.extent().width * self.format.size()
    }

    pub fn bytes(self) -> usize {
        self.row_bytes() * self.extent().height * self.extent().depth.max(1)
    }

    fn layer(self) -> usize {
        if self.texture.target == TEXTURE_2D_ARRAY.0 { self.index as usize } else { 0 }
    }

    /// Fails if the program has given the texture another size or format since this was made.
    pub fn check(self) -> Result {
        let now = self.texture.image(self.index, self.level as u32)?;
        valid(now.size == self.size && now.format == self.format)
    }

    pub fn read(self) -> Result<Vec<u8>> {
        self.check()?;
        let mut level = vec![0; self.row_bytes() * self.size[1] as usize * self.size[2] as usize];
        let (target, (layout, element)) =
            (self.texture.image_target(self.index), self.format.in_host_memory());
        self.texture.bound(|gl| {
            gl.with_tight_texels(true, || {
                (gl.glGetTexImage)(target, self.level, layout, element, level.as_mut_ptr())
            })
        })?;
        level.drain(..self.layer() * self.bytes());
        level.truncate(self.bytes());
        Ok(level)
    }

    pub fn write(self, bytes: &[u8]) -> Result {
        self.check().and(valid(bytes.len() == self.bytes()))?;
        let (target, (layout, element)) =
            (self.texture.image_target(self.index), self.format.in_host_memory());
        let ([width, height, _], data) = (self.size, bytes.as_ptr());
        self.texture.bound(|gl| {
            gl.with_tight_texels(false, || {
                if target == TEXTURE_3D.0 || target == TEXTURE_2D_ARRAY.0 {
                    let (z, depth) = (self.layer() as i32, self.extent().depth.max(1) as i32);
                    (gl.glTexSubImage3D)(
                        target, self.level, 0, 0, z, width, height, depth, layout, element, data,
                    )
                } else {
                    (gl.glTexSubImage2D)(target, self.level, 0, 0, width, height, layout, element, data)
                }
            })
        })
    }
}
