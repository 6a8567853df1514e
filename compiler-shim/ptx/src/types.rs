//! PTX's types and special registers.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Predicate,
    Bits,
    Unsigned,
    Signed,
    Float,
    BFloat,
    /// `tf32`: a `float` of which the low 13 bits do not count.
    TensorFloat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub kind: Kind,
    /// Of one element.
    pub bits: u32,
    /// It holds two elements, as `f16x2` does.
    pub is_pair: bool,
}

impl Type {
    pub const PRED: Self = Self::new(Kind::Predicate, 1);
    pub const U32: Self = Self::new(Kind::Unsigned, 32);
    pub const U64: Self = Self::new(Kind::Unsigned, 64);
    pub const F32: Self = Self::new(Kind::Float, 32);

    pub const fn new(kind: Kind, bits: u32) -> Self {
        Self { kind, bits, is_pair: false }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        let (element, is_pair) = name.strip_suffix("x2").map_or((name, false), |element| (element, true));
        let (kind, bits) = match element.split_at(element.find(|c: char| c.is_ascii_digit()).unwrap_or(0)) {
            ("", "pred") => (Kind::Predicate, "1"),
            ("b", bits @ ("1" | "8" | "16" | "32" | "64")) => (Kind::Bits, bits),
            ("u", bits @ ("2" | "4" | "8" | "16" | "32" | "64")) => (Kind::Unsigned, bits),
            ("s", bits @ ("2" | "4" | "8" | "16" | "32" | "64")) => (Kind::Signed, bits),
            ("f", bits @ ("16" | "32" | "64")) => (Kind::Float, bits),
            ("bf", "16") => (Kind::BFloat, "16"),
            ("tf", "32") => (Kind::TensorFloat, "32"),
            _ => return None,
        };
        let ty = Self { kind, bits: bits.parse().ok()?, is_pair };
        (!is_pair || ty.is_float() && ty.bits == 16).then_some(ty)
    }

    /// The bits of all its elements.
    pub fn width(self) -> u32 {
        self.bits << u32::from(self.is_pair)
    }

    pub fn is_signed(self) -> bool {
        self.kind == Kind::Signed
    }

    pub fn is_float(self) -> bool {
        matches!(self.kind, Kind::Float | Kind::BFloat | Kind::TensorFloat)
    }
}

/// Axes count from 0 for x.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Special {
    Thread(usize),
    BlockSize(usize),
    Block(usize),
    GridSize(usize),
    Lane,
    Warp,
    DynamicSharedBytes,
    /// The lanes below this one, the lane itself, and those above it, as far as each is chosen.
    LaneMask {
        below: bool,
        own: bool,
        above: bool,
    },
    /// Cycles, or else nanoseconds, shifted right.
    Time {
        cycles: bool,
        shift: u32,
    },
}

impl Special {
    pub(crate) fn named(name: &str) -> Option<Self> {
        let (stem, axis) = name.strip_prefix('%')?.split_once('.').unwrap_or((&name[1..], ""));
        let mask = |below, own, above| Self::LaneMask { below, own, above };
        Some(match (stem, ["x", "y", "z"].iter().position(|known| *known == axis)) {
            ("tid", Some(axis)) => Self::Thread(axis),
            ("ntid", Some(axis)) => Self::BlockSize(axis),
            ("ctaid", Some(axis)) => Self::Block(axis),
            ("nctaid", Some(axis)) => Self::GridSize(axis),
            _ if !axis.is_empty() => return None,
            ("laneid", _) => Self::Lane,
            ("warpid", _) => Self::Warp,
            ("dynamic_smem_size", _) => Self::DynamicSharedBytes,
            ("lanemask_eq", _) => mask(false, true, false),
            ("lanemask_lt", _) => mask(true, false, false),
            ("lanemask_le", _) => mask(true, true, false),
            ("lanemask_gt", _) => mask(false, false, true),
            ("lanemask_ge", _) => mask(false, true, true),
            ("clock" | "clock64", _) => Self::Time { cycles: true, shift: 0 },
            ("clock_hi", _) => Self::Time { cycles: true, shift: 32 },
            ("globaltimer" | "globaltimer_lo", _) => Self::Time { cycles: false, shift: 0 },
            ("globaltimer_hi", _) => Self::Time { cycles: false, shift: 32 },
            _ => return None,
        })
    }

    /// Whether PTX has a special register of this name that we lack.
    pub(crate) fn is_lacking(name: &str) -> bool {
        let is_family = |start: &&str| name.starts_with(start);
        ["%smid", "%nsmid", "%gridid", "%is_explicit_cluster", "%current_graph_exec"].contains(&name)
            || ["%cluster", "%ncluster", "%envreg", "%reserved_smem"].iter().any(is_family)
            || matches!(name, "%total_smem_size" | "%aggr_smem_size")
            || name.strip_prefix("%pm").is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    }
}
