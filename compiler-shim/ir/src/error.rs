//! Why a module or kernel was refused.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("damaged SPIR-V: {0}")]
    Malformed(String),
    #[error("{0} is not supported")]
    Unsupported(String),
    #[error("inline assembly: {0}")]
    Assembly(String),
    #[error("{what} exceeds the limit of {limit}")]
    Limit { what: &'static str, limit: u64 },
    #[error("`{0}` is used but not defined; device code from another file needs -fgpu-rdc")]
    Undefined(String),
    #[error("the module has no kernel `{0}`")]
    NoSuchKernel(String),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;
