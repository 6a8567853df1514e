//! The instructions that kernels may use.

use std::env;

/// One of the x86-64 ABI's levels, which LLVM knows by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Baseline,
    Sse4,
    Avx2,
    Avx512,
}

/// What the processor has of these features, by the names that Rust and LLVM share.
macro_rules! detected {
    ($($feature:tt)*) => { [$(($feature, is_x86_feature_detected!($feature))),*] };
}

fn all<const N: usize>(features: [(&str, bool); N]) -> bool {
    features.iter().all(|feature| feature.1)
}

impl Level {
    const ALL: [Self; 4] = [Self::Baseline, Self::Sse4, Self::Avx2, Self::Avx512];

    fn of_host() -> Self {
        let steps = [
            all(detected!("ssse3" "sse4.1" "sse4.2" "popcnt" "cmpxchg16b")),
            all(detected!("avx2" "fma" "f16c" "bmi1" "bmi2" "lzcnt" "movbe")),
            all(detected!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl")),
        ];
        Self::ALL[steps.iter().take_while(|&&has| has).count()]
    }

    pub fn name(self) -> &'static str {
        ["baseline", "sse4", "avx2", "avx512"][self as usize]
    }

    pub fn llvm_name(self) -> &'static str {
        ["x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"][self as usize]
    }

    pub fn vector_bits(self) -> u32 {
        [128, 128, 256, 512][self as usize]
    }
}

pub struct Instructions {
    pub level: Level,
    /// Those beyond the level, as LLVM's `-mattr` takes them.
    pub extras: String,
}

impl Instructions {
    /// All that the processor has, or just the level that `ROSEHIP_CPU` names.
    pub fn choose() -> Result<Self, String> {
        let best = Level::of_host();
        let Some(wish) = env::var_os("ROSEHIP_CPU").filter(|wish| !wish.is_empty()) else {
            let extras = detected!("avx512vbmi" "avx512vbmi2" "avx512vpopcntdq" "avx512vnni" "gfni");
            let extras = extras.iter().filter(|extra| extra.1 && best == Level::Avx512);
            let extras: Vec<_> = extras.map(|extra| format!("+{}", extra.0)).collect();
            return Ok(Self { level: best, extras: extras.join(",") });
        };
        let wish = wish.to_string_lossy();
        match Level::ALL.into_iter().find(|level| level.name() == wish.trim()) {
            Some(level) => Ok(Self { level: level.min(best), extras: String::new() }),
            None => {
                Err(format!("ROSEHIP_CPU: `{wish}` is not one of {}", Level::ALL.map(Level::name).join(", ")))
            }
        }
    }
}

/// The processor's own name for itself.
pub fn name() -> String {
    let words = (0x8000_0002..=0x8000_0004).map(std::arch::x86_64::__cpuid);
    let bytes: Vec<_> =
        words.flat_map(|part| [part.eax, part.ebx, part.ecx, part.edx]).flat_map(u32::to_le_bytes).collect();
    String::from_utf8_lossy(&bytes).trim_matches([' ', '\0']).into()
}

/// The PCI number of its maker.
pub fn vendor_id() -> u32 {
    match &std::arch::x86_64::__cpuid(0).ebx.to_le_bytes() {
        b"Genu" => 0x8086,
        b"Auth" => 0x1022,
        _ => 0,
    }
}

/// Runs `work` with floats rounding to nearest, subnormals kept and no traps, whatever the host program has set.
#[inline]
pub fn with_default_floats<T>(work: impl FnOnce() -> T) -> T {
    const DEFAULT: u32 = 0x1f80;
    const STATUS_FLAGS: u32 = 0x3f;
    let get = || {
        let mut control = 0_u32;
        // SAFETY: it only stores the register in `control`.
        unsafe { std::arch::asm!("stmxcsr [{}]", in(reg) &raw mut control, options(nostack)) };
        control
    };
    // SAFETY: the value is the default or the thread's own, and only kernels run in between.
    let set = |control: u32| unsafe {
        std::arch::asm!("ldmxcsr [{}]", in(reg) &raw const control, options(nostack))
    };
    let before = get();
    if before & !STATUS_FLAGS != DEFAULT {
        set(DEFAULT);
    }
    let result = work();
    // A kernel's exceptions are not the host's either.
    if get() != before {
        set(before);
    }
    result
}
