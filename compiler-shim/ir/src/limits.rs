//! The sizes past which a module or kernel is refused. `docs/compiler.md` lists them for users.

use crate::{Error, Result};

#[derive(Clone, Copy)]
pub struct Limit {
    what: &'static str,
    pub most: u64,
}

impl Limit {
    pub fn check(self, amount: u64) -> Result<()> {
        if amount <= self.most { Ok(()) } else { Err(Error::Limit { what: self.what, limit: self.most }) }
    }
}

pub const MODULE_BYTES: Limit = Limit { what: "the module's size in bytes", most: 1 << 30 };
pub const NESTING: Limit = Limit { what: "the nesting of types, constants or loops", most: 256 };
pub const TYPE_BYTES: Limit =
    Limit { what: "the size of a type or of all variables in bytes", most: 1 << 40 };
pub const INITIALIZED_BYTES: Limit =
    Limit { what: "the size of initialised variables in bytes", most: 256 << 20 };
pub const SCALARS_IN_VALUE: Limit = Limit { what: "the number of scalars in one value", most: 4096 };
pub const ARGUMENT_BYTES: Limit = Limit { what: "the size of a kernel's arguments in bytes", most: 32 << 10 };
pub const PRIVATE_BYTES: Limit = Limit { what: "a thread's private memory in bytes", most: 512 << 10 };
pub const SHARED_BYTES: Limit = Limit { what: "a block's shared memory in bytes", most: 1 << 30 };
pub const LIVE_RANGES: Limit =
    Limit { what: "the sum over a kernel's variables of the edges at which each is live", most: 100_000_000 };
pub const INSTRUCTIONS: Limit = Limit { what: "the number of instructions in one kernel", most: 2_000_000 };
