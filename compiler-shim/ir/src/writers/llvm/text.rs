//! The text of one LLVM function. Its methods take `&self`, so that expressions can nest.

use std::cell::{Cell, RefCell};
use std::fmt::{self, Display};

use rustc_hash::FxHashMap;

use crate::ir::{Location, Type, low_bits, sign_extend};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Int(u32),
    Half,
    Float,
    Double,
    Pointer,
}

/// One of LLVM's types: a scalar, or a vector of `count`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ty {
    pub element: Element,
    pub count: Option<usize>,
}

pub const BOOL: Ty = Ty::int(1);
pub const I32: Ty = Ty::int(32);
pub const I64: Ty = Ty::int(64);
pub const POINTER: Ty = Ty { element: Element::Pointer, count: None };

impl From<Type> for Ty {
    /// Addresses are integers, up to the instruction that uses them.
    fn from(ty: Type) -> Self {
        match ty {
            Type::F32 => Self { element: Element::Float, count: None },
            Type::F64 => Self { element: Element::Double, count: None },
            _ => Self::int(ty.bits()),
        }
    }
}

impl Ty {
    pub const fn int(bits: u32) -> Self {
        Self { element: Element::Int(bits), count: None }
    }

    /// The bits of one element.
    pub fn bits(self) -> u32 {
        match self.element {
            Element::Int(bits) => bits,
            Element::Half => 16,
            Element::Float => 32,
            Element::Double | Element::Pointer => 64,
        }
    }

    /// The bytes of all its elements.
    pub fn size(self) -> u64 {
        (u64::from(self.bits()) * self.count.unwrap_or(1) as u64).div_ceil(8)
    }

    pub fn times(self, count: usize) -> Self {
        Self { count: Some(count), ..self }
    }

    pub fn scalar(self) -> Self {
        Self { count: None, ..self }
    }

    /// As many elements, of another type.
    pub fn of(self, element: impl Into<Self>) -> Self {
        Self { element: element.into().element, ..self }
    }

    /// These bits in every element.
    pub fn constant(self, bits: u64) -> Operand {
        Operand { ty: self, name: Name::Constant(bits & low_bits(self.bits().min(64))) }
    }
}

impl Display for Ty {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (self.count, self.element) {
            (Some(count), _) => write!(out, "<{count} x {}>", self.scalar()),
            (_, Element::Int(bits)) => write!(out, "i{bits}"),
            (_, Element::Half) => out.write_str("half"),
            (_, Element::Float) => out.write_str("float"),
            (_, Element::Double) => out.write_str("double"),
            (_, Element::Pointer) => out.write_str("ptr"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Name {
    Local(u32),
    Constant(u64),
}

/// It prints with its type, or in the alternate form (`{:#}`) without.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub ty: Ty,
    name: Name,
}

impl Operand {
    pub fn constant(self) -> Option<u64> {
        if let Name::Constant(bits) = self.name { Some(bits) } else { None }
    }
}

impl Display for Operand {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let ty = self.ty;
        if !out.alternate() {
            write!(out, "{ty} ")?;
        }
        match (self.name, ty.element) {
            (Name::Local(number), _) => write!(out, "%v{number}"),
            (Name::Constant(0), _) => out.write_str("zeroinitializer"),
            (Name::Constant(bits), _) if ty.count.is_some() => {
                write!(out, "splat ({})", ty.scalar().constant(bits))
            }
            (Name::Constant(bits), Element::Int(width)) => {
                write!(out, "{}", sign_extend(bits, width.min(64)))
            }
            (Name::Constant(bits), _) => {
                write!(out, "bitcast ({} to {ty})", Ty::int(ty.bits()).constant(bits))
            }
        }
    }
}

/// An operand, or an integer that takes the type of the operand beside it.
pub trait Beside: Copy {
    fn beside(self, ty: Ty) -> Operand;
}

impl Beside for Operand {
    fn beside(self, _: Ty) -> Operand {
        self
    }
}

impl Beside for i64 {
    fn beside(self, ty: Ty) -> Operand {
        ty.constant(self as u64)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Label(u32);

impl Display for Label {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "%b{}", self.0)
    }
}

/// A line that is written later.
#[derive(Clone, Copy)]
pub struct Gap(usize);

/// Which way a branch usually goes.
#[derive(Clone, Copy)]
pub enum Odds {
    Unknown,
    Likely,
}

pub const METADATA: &str = "!0 = !{}\n!1 = !{!\"branch_weights\", i32 2000, i32 1}\n";

#[derive(Default)]
pub struct Text {
    /// The first holds the function's stack slots.
    lines: RefCell<Vec<String>>,
    names: Cell<u32>,
    block: Cell<Label>,
    /// What has been computed on the way here, and in which order.
    available: RefCell<FxHashMap<String, Operand>>,
    history: RefCell<Vec<String>>,
    /// What tells the source line of each instruction, if the kernel has lines.
    source_line: RefCell<String>,
}

fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Text {
    pub fn new() -> Self {
        Self { lines: vec!["b0:\n".into()].into(), ..Self::default() }
    }

    pub fn finish(self) -> String {
        self.lines.into_inner().concat()
    }

    fn number(&self) -> u32 {
        self.names.set(self.names.get() + 1);
        self.names.get()
    }

    /// A name that nothing defines yet.
    pub fn local(&self, ty: Ty) -> Operand {
        Operand { ty, name: Name::Local(self.number()) }
    }

    /// The instructions that follow come from there, if that is known.
    pub fn locate(&self, location: Location) {
        if location.line != 0 {
            *self.source_line.borrow_mut() = super::lines::attachment(location);
        }
    }

    pub fn line(&self, text: impl Display) {
        self.lines.borrow_mut().push(format!("  {text}{}\n", self.source_line.borrow()));
    }

    pub fn gap(&self) -> Gap {
        self.lines.borrow_mut().push(String::new());
        Gap(self.lines.borrow().len() - 1)
    }

    /// Puts there what `write` writes. That must be straight code which shares nothing with its surroundings.
    pub fn fill(&self, gap: Gap, write: impl FnOnce()) {
        let start = self.lines.borrow().len();
        let outer = (self.available.take(), self.history.take(), self.source_line.take());
        write();
        (*self.available.borrow_mut(), *self.history.borrow_mut(), *self.source_line.borrow_mut()) = outer;
        let lines = &mut *self.lines.borrow_mut();
        let written = lines.split_off(start).concat();
        lines[gap.0] += &written;
    }

    pub fn stack_slot(&self, bytes: u64) -> Operand {
        let slot = self.local(POINTER);
        self.fill(Gap(0), || {
            self.line(format_args!(
                "{slot:#} = alloca [{bytes} x i8], align {}",
                bytes.clamp(8, 64).next_power_of_two()
            ))
        });
        slot
    }

    /// An instruction that is written each time.
    pub fn effect(&self, ty: Ty, text: impl Display) -> Operand {
        let result = self.local(ty);
        self.line(format_args!("{result:#} = {text}"));
        result
    }

    /// What `compute` gives, unless it has been computed under this key on the way here.
    pub fn once(&self, key: String, compute: impl FnOnce(&str) -> Operand) -> Operand {
        let known = self.available.borrow().get(&key).copied();
        known.unwrap_or_else(|| {
            let result = compute(&key);
            self.available.borrow_mut().insert(key.clone(), result);
            self.history.borrow_mut().push(key);
            result
        })
    }

    pub fn pure(&self, ty: Ty, text: String) -> Operand {
        self.once(text, |text| self.effect(ty, text))
    }

    /// A point to which [`Self::forget`] can go back.
    pub fn mark(&self) -> usize {
        self.history.borrow().len()
    }

    pub fn forget(&self, mark: usize) {
        self.history.borrow_mut().drain(mark..).for_each(|key| _ = self.available.borrow_mut().remove(&key));
    }

    /// For code that may not run.
    pub fn scoped<T>(&self, write: impl FnOnce() -> T) -> T {
        let mark = self.mark();
        let result = write();
        self.forget(mark);
        result
    }

    pub fn new_label(&self) -> Label {
        Label(self.number())
    }

    pub fn current(&self) -> Label {
        self.block.get()
    }

    pub fn start(&self, label: Label) {
        self.lines.borrow_mut().push(format!("b{}:\n", label.0));
        self.block.set(label);
    }

    pub fn jump(&self, label: Label) {
        self.line(format_args!("br label {label}"));
    }

    pub fn fall_into(&self, label: Label) {
        self.jump(label);
        self.start(label);
    }

    pub fn branch(&self, condition: Operand, [yes, no]: [Label; 2], odds: Odds) {
        let weights = if matches!(odds, Odds::Likely) { ", !prof !1" } else { "" };
        self.line(format_args!("br {condition}, label {yes}, label {no}{weights}"));
    }

    /// Goes on in a new block if the condition holds.
    pub fn unless_go_to(&self, condition: Operand, otherwise: Label) {
        let next = self.new_label();
        self.branch(condition, [next, otherwise], Odds::Unknown);
        self.start(next);
    }

    pub fn phi(&self, result: Operand, inputs: &[(Operand, Label)]) {
        let inputs = list(inputs.iter().map(|(value, from)| format!("[{value:#}, {from}]")));
        self.line(format_args!("{result:#} = phi {} {inputs}", result.ty));
    }

    /// The values that the arm which has run gives.
    pub fn choose(
        &self,
        condition: Operand,
        odds: Odds,
        yes: impl FnOnce() -> Vec<Operand>,
        no: impl FnOnce() -> Vec<Operand>,
    ) -> Vec<Operand> {
        if let Some(holds) = condition.constant() {
            return if holds != 0 { self.scoped(yes) } else { self.scoped(no) };
        }
        let [first, second, join] = [(); 3].map(|()| self.new_label());
        self.branch(condition, [first, second], odds);
        self.start(first);
        let (ones, one_end) = (self.scoped(yes), self.current());
        self.jump(join);
        self.start(second);
        let (others, other_end) = (self.scoped(no), self.current());
        self.fall_into(join);
        let merge = |(one, other): (Operand, Operand)| {
            let result = self.local(one.ty);
            self.phi(result, &[(one, one_end), (other, other_end)]);
            result
        };
        ones.into_iter().zip(others).map(merge).collect()
    }

    /// Runs `body`, which gives the next values and whether to go on, at least once.
    pub fn repeat(&self, first: &[Operand], body: impl FnOnce(&[Operand]) -> (Vec<Operand>, Operand)) {
        let (before, header, after) = (self.current(), self.new_label(), self.new_label());
        self.fall_into(header);
        let (phis, current) =
            (self.gap(), first.iter().map(|value| self.local(value.ty)).collect::<Vec<_>>());
        let (next, goes_on) = body(&current);
        self.fill(phis, || {
            for (index, &result) in current.iter().enumerate() {
                self.phi(result, &[(first[index], before), (next[index], self.current())]);
            }
        });
        self.branch(goes_on, [header, after], Odds::Unknown);
        self.start(after);
    }

    pub fn binary(&self, op: &str, left: Operand, right: impl Beside) -> Operand {
        let (right, ones) = (right.beside(left.ty), left.ty.constant(u64::MAX).constant());
        match (op, left.constant(), right.constant()) {
            ("add", Some(x), Some(y)) => left.ty.constant(x.wrapping_add(y)),
            ("mul", Some(x), Some(y)) => left.ty.constant(x.wrapping_mul(y)),
            ("add" | "sub" | "or" | "xor", _, Some(0)) | ("mul" | "udiv", _, Some(1)) => left,
            ("add" | "or", Some(0), _) => right,
            ("and", x, _) if x == ones => right,
            ("and", _, y) if y == ones => left,
            _ => self.pure(left.ty, format!("{op} {left}, {right:#}")),
        }
    }

    pub fn add(&self, left: Operand, right: impl Beside) -> Operand {
        self.binary("add", left, right)
    }

    pub fn mul(&self, left: Operand, right: impl Beside) -> Operand {
        self.binary("mul", left, right)
    }

    pub fn and(&self, left: Operand, right: impl Beside) -> Operand {
        self.binary("and", left, right)
    }

    pub fn not(&self, value: Operand) -> Operand {
        self.binary("xor", value, -1)
    }

    /// `predicate` is as in `icmp ult`.
    pub fn compare(&self, predicate: &str, left: Operand, right: impl Beside) -> Operand {
        self.pure(left.ty.of(BOOL), format!("{predicate} {left}, {:#}", right.beside(left.ty)))
    }

    pub fn select(&self, condition: Operand, yes: Operand, no: impl Beside) -> Operand {
        let no = no.beside(yes.ty);
        match condition.constant() {
            Some(0) => no,
            Some(_) => yes,
            None => self.pure(yes.ty, format!("select {condition}, {yes}, {no}")),
        }
    }

    pub fn cast(&self, op: &str, value: Operand, ty: Ty) -> Operand {
        match (op, value.constant()) {
            _ if value.ty == ty => value,
            ("zext" | "trunc", Some(bits)) => ty.constant(bits),
            ("sext", Some(bits)) => ty.constant(sign_extend(bits, value.ty.bits()) as u64),
            _ => self.pure(ty, format!("{op} {value} to {ty}")),
        }
    }

    /// Extends or truncates integers to those of `element`.
    pub fn resize(&self, value: Operand, element: Ty, signed: bool) -> Operand {
        let extension = if signed { "sext" } else { "zext" };
        self.cast(
            if element.bits() < value.ty.bits() { "trunc" } else { extension },
            value,
            value.ty.of(element),
        )
    }

    pub fn freeze(&self, value: Operand) -> Operand {
        self.pure(value.ty, format!("freeze {value}"))
    }

    /// One of LLVM's intrinsics that has no effect.
    pub fn intrinsic(&self, ty: Ty, name: &str, args: &[Operand]) -> Operand {
        self.pure(ty, format!("call {ty} @llvm.{name}({})", list(args)))
    }

    pub fn splat(&self, value: Operand, count: usize) -> Operand {
        let ty = value.ty.times(count);
        value
            .constant()
            .map_or_else(|| self.shuffle(self.pack(&[value]), None, vec![0; count]), |bits| ty.constant(bits))
    }

    pub fn constants(&self, element: Ty, values: impl IntoIterator<Item = u64>) -> Operand {
        let values: Vec<_> = values.into_iter().map(|bits| element.constant(bits)).collect();
        let ty = element.times(values.len());
        match values[0].constant() {
            Some(bits) if values.iter().all(|&value| value == values[0]) => ty.constant(bits),
            _ => self.pure(ty, format!("bitcast {ty} <{}> to {ty}", list(values))),
        }
    }

    /// A vector of these scalars.
    pub fn pack(&self, scalars: &[Operand]) -> Operand {
        let ty = scalars[0].ty.times(scalars.len());
        let insert =
            |vector, (index, scalar)| self.pure(ty, format!("insertelement {vector}, {scalar}, i32 {index}"));
        scalars.iter().enumerate().fold(ty.constant(0), insert)
    }

    pub fn extract(&self, vector: Operand, index: impl Beside) -> Operand {
        let (ty, index) = (vector.ty.scalar(), index.beside(I32));
        vector.constant().map_or_else(
            || self.pure(ty, format!("extractelement {vector}, {index}")),
            |bits| ty.constant(bits),
        )
    }

    /// Picks elements from one vector followed by another, which is zero if it is not given.
    pub fn shuffle(
        &self,
        first: Operand,
        second: Option<Operand>,
        picks: impl IntoIterator<Item = usize>,
    ) -> Operand {
        let picks: Vec<_> = picks.into_iter().collect();
        let ty = first.ty.times(picks.len());
        let is_first_alone = picks.iter().all(|&pick| Some(pick) < first.ty.count);
        match first.constant() {
            Some(bits) if is_first_alone => return ty.constant(bits),
            _ if ty == first.ty && picks.iter().copied().eq(0..picks.len()) => return first,
            _ => {}
        }
        let second = second.unwrap_or(first.ty.constant(0));
        let picks = match picks.iter().any(|&pick| pick != 0) {
            true => format!("<{}>", list(picks.iter().map(|pick| format!("i32 {pick}")))),
            false => "zeroinitializer".into(),
        };
        self.pure(ty, format!("shufflevector {first}, {second}, {} {picks}", ty.of(I32)))
    }

    /// Joins vectors of one type, whose number is a power of two.
    pub fn concatenate(&self, vectors: &[Operand]) -> Operand {
        let (left, right) = vectors.split_at(vectors.len() / 2);
        if left.is_empty() {
            return right[0];
        }
        let (left, right) = (self.concatenate(left), self.concatenate(right));
        self.shuffle(left, Some(right), 0..2 * left.ty.count.unwrap_or(1))
    }

    /// A mask as one integer, with a bit for each lane.
    pub fn mask_bits(&self, mask: Operand) -> Operand {
        let ty = Ty::int(mask.ty.count.unwrap_or(1) as u32);
        mask.constant().map_or_else(|| self.cast("bitcast", mask, ty), |on| ty.constant(on.wrapping_neg()))
    }

    pub fn any(&self, mask: Operand) -> Operand {
        mask.constant()
            .map_or_else(|| self.compare("icmp ne", self.mask_bits(mask), 0), |on| BOOL.constant(on))
    }

    pub fn all(&self, mask: Operand) -> Operand {
        mask.constant()
            .map_or_else(|| self.compare("icmp eq", self.mask_bits(mask), -1), |on| BOOL.constant(on))
    }

    pub fn pointer(&self, address: Operand) -> Operand {
        if address.ty.element == Element::Pointer {
            address
        } else {
            self.cast("inttoptr", address, address.ty.of(POINTER))
        }
    }

    /// `pointer + index * scale`, for scalars or vectors.
    pub fn element(&self, pointer: Operand, index: impl Beside, scale: u64) -> Operand {
        let (pointer, index) = (self.pointer(pointer), index.beside(I64));
        let ty = Ty { count: pointer.ty.count.or(index.ty.count), ..POINTER };
        if index == I64.constant(0) {
            pointer
        } else {
            self.pure(ty, format!("getelementptr [{scale} x i8], {pointer}, {index}"))
        }
    }

    /// Nothing is assumed of the alignment, so that a program which gets it wrong does not fault.
    pub fn load(&self, ty: Ty, address: Operand) -> Operand {
        self.effect(ty, format_args!("load {ty}, {}, align 1", self.pointer(address)))
    }

    /// From memory that does not change while the kernel runs.
    pub fn load_constant(&self, ty: Ty, address: Operand) -> Operand {
        self.pure(ty, format!("load {ty}, {}, align 1, !invariant.load !0", self.pointer(address)))
    }

    pub fn store(&self, value: Operand, address: Operand) {
        self.line(format_args!("store {value}, {}, align 1", self.pointer(address)));
    }
}
