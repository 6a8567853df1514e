//! The graphics cards that a test driver plays when `TEST_CARD` names one. The Level Zero test driver includes this
//! file too.
//!
//! Each has the limits, the missing features and the known behaviour of its real driver, as that driver's source
//! gives them: intel/compute-runtime, ROCm/clr or Mesa. Kernels still run on the CPU, one block at a time. So a card
//! whose driver runs a block on each compute unit at once has only one.

use std::env;
use std::sync::LazyLock;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Maker {
    Intel,
    Amd,
    Mesa,
}

pub struct Card {
    pub name: &'static str,
    /// Whose driver it has.
    pub maker: Maker,
    pub is_integrated: bool,
    pub has_doubles: bool,
    /// Kernels may use atomics on pinned memory.
    pub has_host_atomics: bool,
    pub compute_units: u32,
    /// The sizes of sub-group that a kernel may ask for. The first is the hardware's own.
    pub sub_group_sizes: &'static [u32],
    pub group_size: u32,
    pub local_memory: u32,
}

const ARC_B: Card = Card {
    name: "arc-b",
    maker: Maker::Intel,
    is_integrated: false,
    has_doubles: true,
    has_host_atomics: true,
    compute_units: 1,
    sub_group_sizes: &[16, 32],
    group_size: 1024,
    local_memory: 128 << 10,
};

const ARC_A: Card = Card {
    name: "arc-a",
    has_doubles: false,
    has_host_atomics: false,
    compute_units: 4,
    sub_group_sizes: &[8, 16, 32],
    local_memory: 64 << 10,
    ..ARC_B
};

const CARDS: [Card; 6] = [
    Card { name: "iris-xe", is_integrated: true, has_host_atomics: true, group_size: 512, ..ARC_A },
    ARC_A,
    ARC_B,
    Card { name: "max", has_host_atomics: false, ..ARC_B },
    Card { name: "amd", maker: Maker::Amd, sub_group_sizes: &[32], local_memory: 64 << 10, ..ARC_B },
    Card { name: "rusticl", maker: Maker::Mesa, sub_group_sizes: &[64], has_host_atomics: true, ..ARC_A },
];

/// The execution units in each compute unit of Intel's.
pub const UNITS_PER_SUBSLICE: u32 = 8;

pub fn card() -> Option<&'static Card> {
    static CARD: LazyLock<Option<&Card>> = LazyLock::new(|| {
        let name = env::var("TEST_CARD").ok()?;
        Some(CARDS.iter().find(|card| card.name == name).expect("TEST_CARD names a card"))
    });
    *CARD
}
