//! The maths library: each [`Library`] function of floats, expanded into arithmetic.
//!
//! The expansions have no branches but for rare arguments, so that they vectorise, and they keep the bounds in
//! `docs/device-language.md`. They need `fma`, `sqrt`, `fabs`, `fmin`, `fmax`, `copysign`, `floor`, `ceil`, `trunc`,
//! `rint` and the integer functions, which are never expanded.

mod circular;
mod coefficients;
mod exact;
mod exponential;
mod logarithm;
mod real;
mod special;

use rustc_hash::FxHashMap;

use crate::ir::{Builder, Function, Library, Op, Outcome, Reg, Type, Value};
use crate::{Language, Target};
use real::Real;

/// What a target computes by itself.
pub struct Native<'a> {
    /// Whether it has this function for this type of first operand, accurately enough.
    pub has: &'a dyn Fn(Library, Type) -> bool,
    /// It can call C's `sin`, `cos` and `tan`, slowly. Huge angles are then left to those, which takes less code.
    pub calls_c_library: bool,
}

/// Expands every function that the target lacks.
pub fn expand(function: &mut Function, native: &Native) {
    let (partners, mut ready) = (partners(function), FxHashMap::default());
    function.rewrite(|b, inst| {
        let (Op::Library(name), Some(result)) = (inst.op, inst.result()) else { return Outcome::Keep };
        let x = Real { b, native, value: inst.args[0] };
        if let Some(&(other, its_result)) = partners.get(&result).filter(|_| !x.has(name)) {
            let [own, its] = circular::all_of_radians([name, other], x);
            ready.extend([(result, own.value), (its_result, its.value)]);
        }
        ready
            .remove(&result)
            .or_else(|| replacement(b, native, name, &inst.args))
            .map_or(Outcome::Keep, Outcome::Replace)
    });
}

/// For the result of a sine or a cosine, the other of the two and its result, if that follows in its block.
fn partners(function: &Function) -> FxHashMap<Reg, (Library, Reg)> {
    let mut partners = FxHashMap::default();
    for block in &function.blocks {
        let mut single = FxHashMap::default();
        for inst in &block.insts {
            let Op::Library(name @ (Library::sin | Library::cos)) = inst.op else { continue };
            match single.remove(&(name != Library::sin, inst.args[0])) {
                Some(first) => _ = partners.insert(first, (name, inst.results[0])),
                None => _ = single.insert((name == Library::sin, inst.args[0]), inst.results[0]),
            }
        }
    }
    partners
}

/// Expands the functions that a driver's library computes less accurately than HIP promises. OpenCL allows them
/// 4 to 16 ULP. PTX and our CPU device have no library at all.
pub fn replace_inaccurate(function: &mut Function, target: &Target) {
    use Library::*;
    if target.language == Language::Ptx {
        return expand(function, &Native { has: &Target::ptx_has_function, calls_c_library: false });
    }
    if let Language::Llvm { vector_bits } = target.language {
        return expand(
            function,
            &Native { has: &|name, _| name == ldexp && vector_bits == 512, calls_c_library: true },
        );
    }
    let has = |name, ty| match (name, ty) {
        // This is the only one of NVIDIA's functions that misses a bound.
        (tgamma, Type::F32) => false,
        (erf | lgamma, Type::F32) | (pown | tanh | half_exp2, _) | (sin | cos | tan | cosh, Type::F64) => {
            !target.has_loose_maths()
        }
        _ => true,
    };
    expand(function, &Native { has: &has, calls_c_library: false });
}

/// Our own `function`, unless the target has it.
fn replacement(b: &Builder, native: &Native, function: Library, args: &[Value]) -> Option<Value> {
    use Library::*;
    let x = Real { b, native, value: args[0] };
    if !x.ty().is_float() || x.has(function) {
        return None;
    }
    let y = || x.with(args[1]);
    let result = match function {
        exp => exponential::exp(x),
        exp2 => exponential::exp2(x),
        exp10 => exponential::exp10(x),
        expm1 => exponential::expm1(x),
        sinh => exponential::sinh(x),
        cosh => exponential::cosh(x),
        tanh => exponential::tanh(x),
        pow => exponential::pow(x, y()),
        pown => exponential::pown(x, args[1]),
        log => logarithm::log(x),
        log2 => logarithm::log2(x),
        log10 => logarithm::log10(x),
        log1p => logarithm::log1p(x),
        asinh => logarithm::asinh(x),
        acosh => logarithm::acosh(x),
        atanh => logarithm::atanh(x),
        sin | cos | tan => circular::of_radians(function, x),
        sinpi => circular::sinpi(x),
        cospi => circular::cospi(x),
        asin => circular::asin(x),
        acos => circular::acos(x),
        atan => circular::atan(x),
        atan2 => circular::atan2(x, y()),
        erf => special::erf(x),
        erfc => special::erfc(x),
        lgamma | tgamma if x.is_single() => x.convert(Type::F64).call(function, &[]).convert(Type::F32),
        lgamma => special::lgamma(x),
        tgamma => special::tgamma(x),
        cbrt => special::cbrt(x),
        hypot => special::hypot(x, y()),
        rsqrt => 1.0 / x.sqrt(),
        round => exact::round(x),
        fdim => (x - y()).unless(x.le(y()), 0),
        fmod => exact::fmod(x, y()),
        remainder => exact::remainder(x, y()),
        nextafter => exact::nextafter(x, y()),
        ldexp => exact::ldexp(x, args[1]),
        logb => exact::logb(x),
        ilogb => return Some(exact::ilogb(x)),
        native_divide => x / y(),
        native_sin => x.call(sin, &[]),
        native_cos => x.call(cos, &[]),
        native_exp2 => x.call(exp2, &[]),
        native_log2 => x.call(log2, &[]),
        native_sqrt => x.sqrt(),
        native_rsqrt => x.call(rsqrt, &[]),
        _ => return None,
    };
    Some(result.value)
}
