//! Turns a launch's argument block into the few driver arguments that have changed.

use std::mem;
use std::sync::{Mutex, MutexGuard};

use rosehip_ir::{Interface, Slot, scratch_size};

use super::lock;
use crate::{Error, Launch, Limits, Result};

/// The shape of a launch.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared: u32,
}

impl Shape {
    #[inline]
    pub fn of(launch: &Launch<'_>) -> Self {
        Self { grid: launch.grid, block: launch.block, dynamic_shared: launch.dynamic_shared }
    }

    /// The threads of one block.
    #[inline]
    pub fn threads(self) -> u32 {
        self.block.iter().fold(1, |threads, &size| threads.saturating_mul(size))
    }
}

/// Something that the driver's kernel object must be told before a launch.
#[derive(Clone, Copy)]
pub enum Argument<'a> {
    Value {
        index: u32,
        bytes: &'a [u8],
    },
    Pointer {
        index: u32,
        address: u64,
    },

    Local {
        index: u32,
        size: usize,
    },
    Block([u32; 3]),
    /// Allocations have been made or freed.
    Allocations,
}

/// Knows one kernel's arguments, and guards its object in the driver, which is not thread-safe.
pub struct Binder {
    slots: Vec<Slot>,
    argument_bytes: usize,
    static_shared: u32,
    flat_block: bool,
    limits: Limits,
    bound: Mutex<Bound>,
}

/// What the driver's kernel object holds from the last launch.
#[derive(Default)]
pub struct Bound {
    /// False before the first launch, and after a failure.
    is_valid: bool,
    arguments: Vec<u8>,
    shape: Shape,
    generation: u64,
}

impl Binder {
    pub fn new(interface: &Interface, limits: Limits) -> Result<Self> {
        let fits = |offset: u32, size: u32| {
            offset.checked_add(size).is_some_and(|end| end <= interface.argument_bytes)
        };
        let is_inside = |slot: &Slot| match *slot {
            Slot::Value { offset, size } => fits(offset, size),
            Slot::Pointer { offset } => fits(offset, 8),
            _ => true,
        };
        if !interface.slots.iter().all(is_inside) {
            return Err(Error::Invalid("a slot outside the argument block"));
        }
        Ok(Self {
            slots: interface.slots.clone(),
            argument_bytes: interface.argument_bytes as usize,
            static_shared: interface.static_shared,
            flat_block: interface.flat_block,
            limits,
            bound: Mutex::default(),
        })
    }

    /// The block's size as the driver is to see it.
    #[inline]
    pub fn group_size(&self, shape: Shape) -> [u32; 3] {
        if self.flat_block { [shape.threads(), 1, 1] } else { shape.block }
    }

    /// The address in each pointer slot.
    pub fn pointers(&self, arguments: &[u8]) -> impl Iterator<Item = u64> {
        self.slots.iter().filter_map(|slot| match *slot {
            Slot::Pointer { offset } => address_at(arguments, offset),
            _ => None,
        })
    }

    /// Checks a launch, and passes to `set` whatever differs from the last one. The caller holds the result until
    /// the launch is submitted.
    ///
    /// A driver looks a pointer up when it is set, so all are set again under a new `generation` of allocations.
    #[inline]
    pub fn bind(
        &self,
        arguments: &[u8],
        shape: Shape,
        generation: u64,
        mut set: impl FnMut(Argument<'_>) -> Result<()>,
    ) -> Result<MutexGuard<'_, Bound>> {
        let arguments =
            arguments.get(..self.argument_bytes).ok_or(Error::Invalid("a short argument block"))?;
        self.check(shape)?;
        let shape = Shape { grid: [0; 3], ..shape };
        let mut bound = lock(&self.bound);
        let is_stale = !bound.is_valid || bound.generation != generation;
        if !is_stale && bound.shape == shape && bound.arguments == arguments {
            return Ok(bound);
        }

        let is_first = !mem::take(&mut bound.is_valid);
        let bytes = |offset: u32, size: u32| offset as usize..(offset + size) as usize;
        let changed =
            |offset, size| is_first || bound.arguments[bytes(offset, size)] != arguments[bytes(offset, size)];
        if is_first || bound.shape.block != shape.block {
            set(Argument::Block(self.group_size(shape)))?;
        }
        let block =
            shape.block.iter().rev().fold(0, |packed, &size| packed << 16 | u64::from(size)).to_le_bytes();
        for (index, slot) in (0..).zip(&self.slots) {
            set(match *slot {
                Slot::Value { offset, size } if changed(offset, size) => {
                    Argument::Value { index, bytes: &arguments[bytes(offset, size)] }
                }
                Slot::Pointer { offset } if is_stale || changed(offset, 8) => {
                    Argument::Pointer { index, address: address_at(arguments, offset).unwrap_or_default() }
                }

                Slot::BlockSize if is_first || bound.shape.block != shape.block => {
                    Argument::Value { index, bytes: &block }
                }
                Slot::DynamicShared if is_first || bound.shape.dynamic_shared != shape.dynamic_shared => {
                    Argument::Local { index, size: shape.dynamic_shared.max(1) as usize }
                }
                Slot::Scratch { bytes_per_thread }
                    if is_first || bound.shape.threads() != shape.threads() =>
                {
                    Argument::Local { index, size: scratch_size(bytes_per_thread, shape.threads()).max(1) }
                }
                _ => continue,
            })?;
        }
        if is_stale {
            set(Argument::Allocations)?;
        }
        arguments.clone_into(&mut bound.arguments);
        (bound.shape, bound.generation, bound.is_valid) = (shape, generation, true);
        Ok(bound)
    }

    /// Not every driver checks these.
    #[inline]
    pub fn check(&self, shape: Shape) -> Result<()> {
        if shape.grid.contains(&0) || shape.block.contains(&0) {
            Err(Error::Invalid("an empty launch"))
        } else if shape.threads() > self.limits.threads_per_block {
            Err(Error::BlockSize)
        } else if self.static_shared.saturating_add(shape.dynamic_shared) > self.limits.shared_memory {
            Err(Error::LaunchResources)
        } else {
            Ok(())
        }
    }
}

fn address_at(arguments: &[u8], offset: u32) -> Option<u64> {
    Some(u64::from_le_bytes(*arguments.get(offset as usize..)?.first_chunk()?))
}
