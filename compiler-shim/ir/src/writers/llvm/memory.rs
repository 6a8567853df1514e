//! Loads and stores. One of several values takes them from consecutive places, in each lane.

use super::Writer;
use super::addresses::{Addresses, Indexed, Stepped};
use super::text::{BOOL, I64, Odds, Operand, Ty};
use crate::ir::{Inst, Op};

/// Each guess triples the code of its access, which a large kernel's first launch would feel.
pub const MOST_GUESSES: u32 = 64;
/// A run is read or written as one vector if that has at most this many elements for each that is wanted.
const MOST_SPARSENESS: usize = 8;
/// And if at most this many lanes want the same element.
const MOST_SHARERS: usize = 4;

/// What each lane moves: `count` values of one scalar type.
#[derive(Clone, Copy)]
struct Payload {
    ty: Ty,
    count: usize,
    is_store: bool,
}

/// The stretch of memory that a run of lanes touches.
struct Window {
    /// In bytes, from the run's base.
    start: i64,
    /// For each lane, its first element.
    places: Vec<usize>,
    /// For each element, the lanes that want it, and which of their values it is.
    users: Vec<Vec<(usize, usize)>>,
}

impl Window {
    fn new(steps: &[i64], Payload { ty, count, is_store }: Payload) -> Option<Self> {
        let (start, size) = (*steps.iter().min()?, ty.size() as i64);
        let place = |step: &i64| {
            step.checked_sub(start).filter(|bytes| bytes % size == 0).map(|bytes| (bytes / size) as usize)
        };
        let places = steps.iter().map(place).collect::<Option<Vec<_>>>()?;
        let length = places.iter().max()? + count;
        let mut users = vec![
            Vec::new();
            Some(length)
                .filter(|&length| length <= steps.len() * MOST_SPARSENESS.max(count))?
        ];
        for (lane, place) in places.iter().enumerate() {
            (0..count).for_each(|value| users[place + value].push((lane, value)));
        }
        let most = if is_store { 1 } else { MOST_SHARERS };
        users.iter().all(|users| users.len() <= most).then_some(Self { start, places, users })
    }

    fn is_dense(&self) -> bool {
        self.users.iter().all(|users| !users.is_empty())
    }
}

impl Writer<'_> {
    pub fn load(&self, inst: &Inst, is_volatile: bool) -> Vec<Operand> {
        let (t, ty, count) = (&self.t, self.ty(inst.results[0]), inst.results.len());
        self.in_order_if(is_volatile, || {
            if self.shapes.is_uniform(inst.args[0]) {
                return self.load_one(self.scalar(inst.args[0]), ty, count, is_volatile);
            }
            let addresses = self.addresses(inst.args[0]);
            if is_volatile && count > 1 {
                return self.each_address(self.indexed(&addresses), &[], |address, _| {
                    self.load_one(address, ty, count, true)
                });
            }
            let payload = Payload { ty, count, is_store: false };
            let load_run = |base, steps: &[i64], mask| match Window::new(steps, payload) {
                Some(window) if steps.iter().any(|&step| step != 0) => {
                    self.load_window(base, &window, mask, payload)
                }
                _ => {
                    // A run with no lane on may point anywhere.
                    let is_on = if steps.len() == self.lanes { BOOL.constant(1) } else { t.any(mask) };
                    let values =
                        self.load_one(t.select(is_on, base, self.workspace_address(0)), ty, count, false);
                    values.into_iter().map(|value| t.splat(value, steps.len())).collect()
                }
            };
            self.access(&addresses, payload, &|indexed| self.gather(indexed, ty, count), &|stepped| {
                let runs: Vec<Vec<_>> = self
                    .runs(stepped)
                    .map(|(base, lanes)| {
                        load_run(base, &stepped.steps[lanes.clone()], t.shuffle(self.mask.get(), None, lanes))
                    })
                    .collect();
                (0..count)
                    .map(|value| t.concatenate(&runs.iter().map(|run| run[value]).collect::<Vec<_>>()))
                    .collect()
            })
        })
    }

    pub fn store(&self, inst: &Inst, is_volatile: bool) {
        let (t, values) = (&self.t, &inst.args[1..]);
        self.in_order_if(is_volatile, || {
            if self.shapes.is_uniform(inst.args[0]) {
                let on = t.mask_bits(self.mask.get());
                let first = t.intrinsic(on.ty, "cttz", &[on, BOOL.constant(1)]);
                let chosen = |&value| {
                    if self.shapes.is_uniform(value) {
                        self.scalar(value)
                    } else {
                        t.extract(self.vector(value), first)
                    }
                };
                return self.store_one(
                    self.scalar(inst.args[0]),
                    &values.iter().map(chosen).collect::<Vec<_>>(),
                    is_volatile,
                );
            }
            let (addresses, values) = (
                self.addresses(inst.args[0]),
                values.iter().map(|&value| self.vector(value)).collect::<Vec<_>>(),
            );
            if is_volatile && values.len() > 1 {
                let store = |address, values: &[Operand]| self.store_one(address, values, true);
                return self.each_address(self.indexed(&addresses), &values, store);
            }
            let payload = Payload { ty: values[0].ty.scalar(), count: values.len(), is_store: true };
            self.access(&addresses, payload, &|indexed| self.scatter(indexed, &values), &|stepped| {
                for (base, lanes) in self.runs(stepped) {
                    let part = |&vector: &Operand| t.shuffle(vector, None, lanes.clone());
                    let window =
                        Window::new(&stepped.steps[lanes.clone()], payload).expect("`access` has checked it");
                    self.store_window(
                        base,
                        &window,
                        part(&self.mask.get()),
                        values.iter().map(part).collect(),
                    );
                }
                Vec::new()
            })
        });
    }

    fn in_order_if(&self, is_volatile: bool, access: impl FnOnce() -> Vec<Operand>) -> Vec<Operand> {
        is_volatile.then(|| self.keep_order());
        let results = access();
        is_volatile.then(|| self.keep_order());
        results
    }

    fn runs<'s>(
        &self,
        stepped: &'s Stepped,
    ) -> impl Iterator<Item = (Operand, std::ops::Range<usize>)> + use<'s> {
        let length = self.lanes / stepped.bases.len();
        stepped.bases.iter().zip(0..).map(move |(&base, run)| (base, run * length..(run + 1) * length))
    }

    /// Takes the `fast` way where the addresses are known or found to allow it.
    fn access(
        &self,
        addresses: &Addresses,
        payload: Payload,
        general: &dyn Fn(Indexed) -> Vec<Operand>,
        fast: &dyn Fn(&Stepped) -> Vec<Operand>,
    ) -> Vec<Operand> {
        let t = &self.t;
        let attempt =
            |(stepped, holds): (Stepped, Operand), odds, otherwise: &dyn Fn() -> Vec<Operand>| match self
                .needs_all_lanes(&stepped, payload)
            {
                None => otherwise(),
                Some(false) => t.choose(holds, odds, || fast(&stepped), otherwise),
                Some(true) => {
                    let whole = || self.with_mask(BOOL.times(self.lanes).constant(1), || fast(&stepped));
                    t.choose(t.and(holds, t.all(self.mask.get())), odds, whole, otherwise)
                }
            };
        if let Some(known) = self.stepped(addresses) {
            return attempt(known, Odds::Likely, &|| general(self.indexed(addresses)));
        }
        let indexed = self.indexed(addresses);
        if !self.may_guess() {
            return general(indexed);
        }
        let (rows, size) = (self.shapes.rows(), payload.ty.size() as i64);
        let step = if indexed.scale > 1 {
            indexed.scale as i64
        } else {
            addresses.likely_step().filter(|&step| step >= size).unwrap_or(size * payload.count as i64)
        };
        attempt(self.guess(indexed, rows, step), Odds::Unknown, &|| match payload.is_store {
            true => general(indexed),
            false => attempt(self.guess(indexed, rows, 0), Odds::Unknown, &|| general(indexed)),
        })
    }

    pub fn may_guess(&self) -> bool {
        self.guesses_left.replace(self.guesses_left.get().saturating_sub(1)) > 0
    }

    /// Whether plain loads or stores can only do it with all lanes on. `None` if they cannot at all.
    fn needs_all_lanes(&self, stepped: &Stepped, payload: Payload) -> Option<bool> {
        let has_masks = self.has_masks_for(payload.ty);
        self.runs(stepped).try_fold(false, |needs_all, (_, lanes)| {
            let steps = &stepped.steps[lanes];
            if !payload.is_store && steps.iter().all(|&step| step == 0) {
                return Some(needs_all);
            }
            Window::new(steps, payload)
                .filter(|window| has_masks || !payload.is_store || window.is_dense())
                .map(|_| !has_masks)
        })
    }

    fn has_masks_for(&self, ty: Ty) -> bool {
        self.vector_bits >= if ty.bits() < 32 { 512 } else { 256 }
    }

    /// The mask for a window's elements, from that of its lanes.
    fn window_mask(&self, window: &Window, mask: Operand, length: usize) -> Operand {
        let (t, off) = (&self.t, window.places.len());
        let rounds = window.users.iter().map(Vec::len).max().unwrap_or(0);
        let user =
            |element: usize, round: usize| window.users.get(element).and_then(|users| users.get(round));
        let round = |round| {
            t.shuffle(mask, None, (0..length).map(|element| user(element, round).map_or(off, |user| user.0)))
        };
        (0..rounds).map(round).fold(BOOL.times(length).constant(0), |all, next| t.binary("or", all, next))
    }

    fn load_window(
        &self,
        base: Operand,
        window: &Window,
        mask: Operand,
        Payload { ty, count, .. }: Payload,
    ) -> Vec<Operand> {
        let (t, start) = (&self.t, self.t.element(base, window.start, 1));
        let all = if mask.constant().is_some() && (window.is_dense() || !self.has_masks_for(ty)) {
            t.load(ty.times(window.users.len()), start)
        } else {
            let ty = ty.times(window.users.len().next_multiple_of(window.places.len()));
            let mask = self.window_mask(window, mask, ty.count.unwrap_or(1));
            t.effect(ty, format_args!("call {ty} @llvm.masked.load({start}, {mask}, {})", ty.constant(0)))
        };
        (0..count)
            .map(|value| t.shuffle(all, None, window.places.iter().map(|place| place + value)))
            .collect()
    }

    fn store_window(&self, base: Operand, window: &Window, mask: Operand, mut values: Vec<Operand>) {
        let (t, start, lanes) = (&self.t, self.t.element(base, window.start, 1), window.places.len());
        values.resize(values.len().next_power_of_two(), values[0]);
        let is_plain = mask.constant().is_some() && window.is_dense();
        let length = if is_plain { window.users.len() } else { window.users.len().next_multiple_of(lanes) };
        let pick = |element| {
            window
                .users
                .get(element)
                .and_then(|users: &Vec<(usize, usize)>| users.first())
                .map_or(0, |(lane, value)| value * lanes + lane)
        };
        let all = t.shuffle(t.concatenate(&values), None, (0..length).map(pick));
        let plain = || {
            t.store(all, start);
            Vec::new()
        };
        let masked = || {
            t.line(format_args!(
                "call void @llvm.masked.store({all}, {start}, {})",
                self.window_mask(window, mask, length)
            ));
            Vec::new()
        };
        // AVX2's masked store is very slow on AMD's processors.
        let tries_plain =
            window.is_dense() && length == window.users.len() && (is_plain || self.vector_bits < 512);
        t.choose(if tries_plain { t.all(mask) } else { BOOL.constant(0) }, Odds::Likely, plain, masked);
    }

    /// A volatile access of several values is one instruction, so that other threads see all of it or none.
    fn load_one(&self, address: Operand, ty: Ty, count: usize, is_volatile: bool) -> Vec<Operand> {
        let t = &self.t;
        if !is_volatile || count == 1 {
            return (0..count as i64).map(|index| t.load(ty, t.element(address, index, ty.size()))).collect();
        }
        let all = t.effect(
            ty.times(count),
            format_args!("load volatile {}, {}, align 1", ty.times(count), t.pointer(address)),
        );
        (0..count as i64).map(|index| t.extract(all, index)).collect()
    }

    fn store_one(&self, address: Operand, values: &[Operand], is_volatile: bool) -> Vec<Operand> {
        let t = &self.t;
        if is_volatile && values.len() > 1 {
            t.line(format_args!("store volatile {}, {}, align 1", t.pack(values), t.pointer(address)));
        } else {
            values
                .iter()
                .zip(0_i64..)
                .for_each(|(&value, index)| t.store(value, t.element(address, index, value.ty.size())));
        }
        Vec::new()
    }

    /// Runs `body` on the address and the other operands of each lane that is on.
    pub fn each_address(
        &self,
        Indexed { base, index, scale }: Indexed,
        operands: &[Operand],
        body: impl FnOnce(Operand, &[Operand]) -> Vec<Operand>,
    ) -> Vec<Operand> {
        let (t, base) = (&self.t, self.t.pointer(base));
        self.each_lane(&[&[index], operands].concat(), |scalars| {
            body(t.element(base, t.resize(scalars[0], I64, true), scale), &scalars[1..])
        })
    }

    pub fn gather(&self, from: Indexed, ty: Ty, count: usize) -> Vec<Operand> {
        let (t, vector) = (&self.t, ty.times(self.lanes));
        if self.vector_bits < 512 || ty.bits() < 32 {
            return self.each_address(from, &[], |address, _| self.load_one(address, ty, count, false));
        }
        let gather = |value: usize| {
            let pointers =
                t.element(t.add(from.base, value as i64 * ty.size() as i64), from.index, from.scale);
            t.effect(
                vector,
                format_args!(
                    "call {vector} @llvm.masked.gather({pointers}, {}, {})",
                    self.mask.get(),
                    vector.constant(0)
                ),
            )
        };
        (0..count).map(gather).collect()
    }

    fn scatter(&self, to: Indexed, values: &[Operand]) -> Vec<Operand> {
        let t = &self.t;
        match *values {
            [value] if self.vector_bits == 512 && value.ty.bits() >= 32 => {
                let pointers = t.element(to.base, to.index, to.scale);
                t.line(format_args!(
                    "call void @llvm.masked.scatter({value}, {pointers}, {})",
                    self.mask.get()
                ));
                Vec::new()
            }
            _ => self.each_address(to, values, |address, values| self.store_one(address, values, false)),
        }
    }

    pub fn bulk_memory(&self, inst: &Inst) {
        let (t, args) = (&self.t, inst.args.iter().map(|&arg| self.vector(arg)).collect::<Vec<_>>());
        self.each_lane(&args, |args| {
            let (name, source) = if matches!(inst.op, Op::MoveMemory { .. }) {
                ("memmove", t.pointer(args[1]))
            } else {
                ("memset", args[1])
            };
            t.line(format_args!(
                "call void @llvm.{name}({}, {source}, {}, i1 false)",
                t.pointer(args[0]),
                args[2]
            ));
            Vec::new()
        });
    }
}
