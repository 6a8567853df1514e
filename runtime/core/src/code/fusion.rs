//! Finds the launches in a row that can run as one kernel with the same results, and builds that kernel.
//!
//! In such a kernel each thread does its share of one launch after another, with no wait for the other threads in
//! between. So where two launches reach the same memory and either writes it, each thread must touch only its own
//! element in both.

use super::build::{Build, Compiled, Recipe, key_of};
use super::image::{self, Fused};
use super::{Arguments, Function, Kernel, Launch, Shape};
use crate::Context;
use crate::heap::{self, Owner};
use rosehip_ir::passes::fusion::{self, Fusible, Reach};
use rosehip_ir::{Parameter, ParameterKind};
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

/// These bound the time that one fused kernel takes to build.
const MOST_LAUNCHES: usize = 128;
const MOST_INSTRUCTIONS: u64 = 4000;
/// And this the time for a whole graph.
const MOST_FUSIONS: usize = 64;
/// The bytes of its arguments, which every device takes directly.
const MOST_ARGUMENTS: usize = 2048;

/// The memory that a launch may touch through one pointer.
#[derive(Clone, PartialEq, Eq)]
struct Footprint {
    bytes: Range<u64>,
    written: bool,
    element_size: Option<u32>,
}

impl Footprint {
    /// `None` if that is not known, or if other addresses may lead to the same bytes.
    fn of(reach: Reach, address: u64, threads: u64) -> Option<Self> {
        let elements = reach.element_size.and_then(|size| address.checked_add(u64::from(size) * threads));
        let allocation = heap::find(address).filter(|it| matches!(it.owner, Owner::User | Owner::Pool(_)));
        let end = match allocation.map(|it| it.range().end) {
            // Threads past an array's end do nothing.
            Some(end) if heap::is_lone_start(address) => elements.map_or(end, |elements| elements.min(end)),
            Some(end) => elements.filter(|&elements| elements <= end)?,
            None => elements.filter(|_| address == 0)?,
        };
        Some(Self { bytes: address..end, written: reach.written, element_size: reach.element_size })
    }

    /// They share a byte, and one of them writes it.
    fn conflicts_with(&self, other: &Self) -> bool {
        self.bytes.start < other.bytes.end
            && other.bytes.start < self.bytes.end
            && (self.written || other.written)
    }

    /// They conflict, and not only where one thread touches the byte in both.
    fn races_with(&self, other: &Self) -> bool {
        let is_same_array = self.element_size.is_some()
            && (self.bytes.start, self.element_size) == (other.bytes.start, other.element_size);
        self.conflicts_with(other) && !is_same_array
    }
}

/// A launch that could be part of a fused one.
struct Part<'a> {
    launch: &'a Launch,
    code: Rc<Fusible>,
    footprints: Vec<Footprint>,
}

impl<'a> Part<'a> {
    /// `known` has the kernels that were looked at before, by their functions' ids.
    fn new(launch: &'a Launch, known: &mut FxHashMap<usize, Option<Rc<Fusible>>>) -> Option<Self> {
        let (Launch { kernel, .. }, Shape { grid: [blocks, ..], block: [threads, ..], .. }) =
            (launch, launch.shape);
        let read = || {
            let program = kernel.function.program(&kernel.context.info().target).ok()?.ok()?;
            image::compile(|| Fusible::new(program, &kernel.context.info().target)).ok()?.ok()?.map(Rc::new)
        };
        let code = known.entry(kernel.function.id).or_insert_with(read).clone()?;
        let footprint = |reach: Reach| {
            let address =
                launch.argument(&code.signature.parameters[reach.index as usize]).try_into().ok()?;
            Footprint::of(reach, u64::from_le_bytes(address), u64::from(blocks) * u64::from(threads))
        };
        let footprints = code.reaches(blocks, threads).into_iter().map(footprint).collect::<Option<_>>()?;
        Some(Self { launch, code, footprints })
    }
}

/// Launches that are known to be safe together.
#[derive(Default)]
struct Group<'a> {
    /// Each with the fused kernel's parameter for each of its own.
    parts: Vec<(Part<'a>, Vec<u32>)>,
    /// The value of each of those parameters.
    arguments: Vec<(ParameterKind, &'a [u8])>,
    footprints: Vec<Footprint>,
}

impl<'a> Group<'a> {
    fn takes(&self, part: &Part) -> bool {
        let instructions: u64 = self.parts.iter().map(|(part, _)| part.code.size()).sum();
        let padded = |size: usize| size + (1 << size.max(1).trailing_zeros());
        let old = self.arguments.iter().map(|argument| argument.1.len());
        let new = part.code.signature.parameters.iter().map(|parameter| parameter.size as usize);
        self.parts.len() < MOST_LAUNCHES
            && instructions + part.code.size() <= MOST_INSTRUCTIONS
            && old.chain(new).map(padded).sum::<usize>() <= MOST_ARGUMENTS
            && !part.footprints.iter().any(|new| self.footprints.iter().any(|old| new.races_with(old)))
    }

    /// Equal pointers become one parameter, which lets the compiler keep an element in a register. So do equal scalars,
    /// such as the bounds that each part checks.
    fn add(&mut self, part: Part<'a>) {
        let mut number = |parameter: &Parameter| {
            let value = (parameter.kind, part.launch.argument(parameter));
            let same = self
                .arguments
                .iter()
                .position(|known| value.0 != ParameterKind::Aggregate && *known == value);
            same.unwrap_or_else(|| {
                self.arguments.push(value);
                self.arguments.len() - 1
            }) as u32
        };
        let numbers = part.code.signature.parameters.iter().map(&mut number).collect();
        for footprint in &part.footprints {
            if !self.footprints.contains(footprint) {
                self.footprints.push(footprint.clone());
            }
        }
        self.parts.push((part, numbers));
    }

    /// The pointer parameters that conflict with no other.
    fn apart(&self) -> Vec<u32> {
        let is_apart = |address: &[u8]| {
            let (own, others): (Vec<_>, Vec<_>) =
                self.footprints.iter().partition(|it| it.bytes.start.to_le_bytes() == address);
            !own.iter().any(|own| others.iter().any(|other| own.conflicts_with(other)))
        };
        let numbered = (0..).zip(&self.arguments);
        numbered
            .filter(|(_, (kind, value))| *kind == ParameterKind::Pointer && is_apart(value))
            .map(|it| it.0)
            .collect()
    }

    /// `end` is the step after its last launch.
    fn compile(&self, end: usize) -> Option<Fusion> {
        let [(first, _), _, ..] = &self.parts[..] else { return None };
        let parts: Vec<_> = self.parts.iter().map(|(part, numbers)| (&*part.code, &numbers[..])).collect();
        let apart = self.apart();
        let program = image::compile(|| fusion::fuse(&parts, &apart)).ok()?.ok()?;
        let mut arguments = vec![0; program.signature.size as usize];
        for (parameter, (_, value)) in program.signature.parameters.iter().zip(&self.arguments) {
            arguments[parameter.offset as usize..][..value.len()].copy_from_slice(value);
        }
        let keys: Vec<_> =
            self.parts.iter().map(|(part, numbers)| (part.launch.kernel.recipe.key, numbers)).collect();
        let kernel = &first.launch.kernel;
        let function = Function::fused(&kernel.function, Fused { program, key: key_of(&(keys, apart)) });
        let recipe = Recipe::general(kernel.context.device, &function, kernel.context.limits().stack).ok()?;
        let obtain = |recipe: &Recipe| recipe.stored().or_else(|| recipe.compile().ok());
        // It has only one launch, so a build for that block can stand in for a general one that is deferred.
        let (own, compiled) = match obtain(&recipe)? {
            general if general.is_deferred() => {
                let fitted = recipe.for_block(first.launch.shape.block);
                obtain(&fitted).map(|compiled| (fitted, compiled))?
            }
            general => (recipe.clone(), general),
        };
        let code = match kernel.context.info().capabilities.loading_waits_for_kernels {
            false => Code::Loaded(own.load(&kernel.context, &compiled).ok()?),
            // A launch will load it, and must not wait for a compiler.
            true => compiled.is_binary().then_some(Code::Compiled(compiled))?,
        };
        Some(Fusion { steps: end - parts.len()..end, recipe, code, shape: first.launch.shape, arguments })
    }
}

/// Consecutive steps of a graph, in which each launch [`Launch::may_fuse_with`] the next.
pub(crate) struct Chain {
    pub first_step: usize,
    pub launches: Vec<Arc<Launch>>,
}

/// Some launches of a chain as one.
pub(crate) struct Fusion {
    /// The steps of the graph that it replaces.
    pub steps: Range<usize>,
    recipe: Recipe,
    code: Code,
    shape: Shape,
    arguments: Vec<u8>,
}

enum Code {
    Compiled(Compiled),
    Loaded(Build),
    Refused,
}

impl Launch {
    /// A quick test of whether `next`, which follows it, might be fused with it.
    pub(crate) fn may_fuse_with(&self, next: &Self) -> bool {
        let is_plain = |launch: &Self| {
            let interface = launch.kernel.interface();
            interface.hidden.is_empty() && !interface.indirect_access && interface.static_shared == 0
        };
        let Shape { grid, block, dynamic_shared, cooperative } = self.shape;
        self.shape == next.shape
            && (&grid[1..], &block[1..], dynamic_shared, cooperative) == (&[1; 2], &[1; 2], 0, false)
            && Arc::ptr_eq(&self.kernel.context, &next.kernel.context)
            && is_plain(self)
            && is_plain(next)
    }
}

impl Fusion {
    /// Compiles what can be fused of each chain. The results are in the order of the steps.
    pub fn find_all(chains: impl Iterator<Item = Chain>) -> Vec<Self> {
        let (mut fusions, mut known) = (Vec::new(), FxHashMap::default());
        for Chain { first_step, launches } in chains {
            let mut group = Group::default();
            for (step, launch) in (first_step..).zip(&launches) {
                let part = Part::new(launch, &mut known);
                if !part.as_ref().is_some_and(|part| group.takes(part)) {
                    fusions.extend(std::mem::take(&mut group).compile(step));
                }
                if fusions.len() >= MOST_FUSIONS {
                    return fusions;
                }
                part.filter(|part| group.takes(part)).into_iter().for_each(|part| group.add(part));
            }
            fusions.extend(group.compile(first_step + launches.len()));
        }
        fusions
    }

    /// Loads it, unless that would have to wait for running kernels. Returns whether it is past that step.
    pub fn try_load(&mut self, context: &Context) -> bool {
        let Code::Compiled(compiled) = &self.code else { return true };
        let load = || self.recipe.load(context, compiled).map_or(Code::Refused, Code::Loaded);
        context.if_idle(load).map(|code| self.code = code).is_some()
    }

    /// `None` unless it is loaded, and the driver is sure to take its blocks.
    pub fn into_launch(self, context: &Arc<Context>) -> Option<Arc<Launch>> {
        let Code::Loaded(build) = self.code else { return None };
        let kernel = Arc::new(Kernel::new(context, self.recipe, Arc::new(build)));
        let fits = self.shape.threads() <= kernel.info().threads_per_block;
        Launch::new(kernel, self.shape, Arguments::Packed(&self.arguments)).ok().filter(|_| fits)
    }
}
