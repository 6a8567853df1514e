//! The functions and constants of OpenGL 3.2 that we use.

use libloading::Library;
use rosehip_abi::hipErrorInvalidGraphicsContext;
use rosehip_core::Result;
use std::sync::LazyLock;

// Targets, each with the name of its binding.
pub const COPY_READ_BUFFER: (u32, u32) = (0x8F36, 0x8F36);
pub const COPY_WRITE_BUFFER: (u32, u32) = (0x8F37, 0x8F37);
pub const PIXEL_PACK_BUFFER: (u32, u32) = (0x88EB, 0x88ED);
pub const PIXEL_UNPACK_BUFFER: (u32, u32) = (0x88EC, 0x88EF);
pub const TEXTURE_2D: (u32, u32) = (0x0DE1, 0x8069);
pub const TEXTURE_2D_ARRAY: (u32, u32) = (0x8C1A, 0x8C1D);
pub const TEXTURE_3D: (u32, u32) = (0x806F, 0x806A);
pub const TEXTURE_CUBE_MAP: (u32, u32) = (0x8513, 0x8514);
pub const TEXTURE_RECTANGLE: (u32, u32) = (0x84F5, 0x84F6);

pub const BUFFER_SIZE: u32 = 0x8764;
pub const PACK_ALIGNMENT: u32 = 0x0D05;
pub const PACK_IMAGE_HEIGHT: u32 = 0x806C;
pub const PACK_ROW_LENGTH: u32 = 0x0D02;
pub const PACK_SKIP_IMAGES: u32 = 0x806B;
pub const PACK_SKIP_PIXELS: u32 = 0x0D04;
pub const PACK_SKIP_ROWS: u32 = 0x0D03;
pub const PACK_SWAP_BYTES: u32 = 0x0D00;
pub const RENDERBUFFER: u32 = 0x8D41;
pub const STREAM_DRAW: u32 = 0x88E0;
pub const TEXTURE_CUBE_MAP_POSITIVE_X: u32 = 0x8515;
pub const TEXTURE_DEPTH: u32 = 0x8071;
pub const TEXTURE_HEIGHT: u32 = 0x1001;
pub const TEXTURE_INTERNAL_FORMAT: u32 = 0x1003;
pub const TEXTURE_WIDTH: u32 = 0x1000;
pub const UNPACK_ALIGNMENT: u32 = 0x0CF5;
pub const UNPACK_IMAGE_HEIGHT: u32 = 0x806E;
pub const UNPACK_ROW_LENGTH: u32 = 0x0CF2;
pub const UNPACK_SKIP_IMAGES: u32 = 0x806D;
pub const UNPACK_SKIP_PIXELS: u32 = 0x0CF4;
pub const UNPACK_SKIP_ROWS: u32 = 0x0CF3;
pub const UNPACK_SWAP_BYTES: u32 = 0x0CF0;
const VERSION: u32 = 0x1F02;

macro_rules! functions {
    ($($name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        /// A function that takes a pointer to texels or bytes trusts the sizes beside it, which only the parent
        /// module gives.
        pub(super) struct Gl {
            $(pub $name: extern "C" fn($($parameter),*) $(-> $result)?,)*
            _library: Library,
        }

        fn load(name: &str) -> Result<Gl, libloading::Error> {
            // SAFETY: it is the system's OpenGL, whose functions have these types. They are kept with the library.
            unsafe {
                let library = Library::new(name)?;
                Ok(Gl { $($name: *library.get(stringify!($name).as_bytes())?,)* _library: library })
            }
        }
    };
}

functions! {
    glBindBuffer(u32, u32);
    glBindTexture(u32, u32);
    glBufferData(u32, usize, *const u8, u32);
    glCopyBufferSubData(u32, u32, usize, usize, usize);
    glDeleteBuffers(i32, &u32);
    glGenBuffers(i32, &mut u32);
    glGetBufferParameteri64v(u32, u32, &mut i64);
    glGetBufferSubData(u32, usize, usize, *mut u8);
    glGetIntegerv(u32, &mut i32);
    glGetString(u32) -> *const u8;
    glGetTexImage(u32, i32, u32, u32, *mut u8);
    glGetTexLevelParameteriv(u32, i32, u32, &mut i32);
    glIsBuffer(u32) -> u8;
    glIsTexture(u32) -> u8;
    glPixelStorei(u32, i32);
    glTexSubImage2D(u32, i32, i32, i32, i32, i32, u32, u32, *const u8);
    glTexSubImage3D(u32, i32, i32, i32, i32, i32, i32, i32, u32, u32, *const u8);
}

impl Gl {
    /// Either library passes calls to the thread's current context, whether GLX or EGL made it.
    pub fn current() -> Result<&'static Self> {
        static GL: LazyLock<Option<Gl>> =
            LazyLock::new(|| ["libGL.so.1", "libOpenGL.so.0"].into_iter().find_map(|name| load(name).ok()));
        GL.as_ref().filter(|gl| !(gl.glGetString)(VERSION).is_null()).ok_or(hipErrorInvalidGraphicsContext)
    }
}
