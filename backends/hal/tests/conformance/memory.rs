//! Allocations, copies and fills.

use std::sync::Arc;

use fastrand::Rng;
use rosehip_hal::{ALIGNMENT, Error, Extent, HostRange, Memory, MemoryKind, Pitch, Place, Strided};

use crate::rig::{KINDS, launch, on_each_device, words};

#[test]
fn allocations_are_aligned_and_hold_their_bytes() {
    on_each_device(|rig| {
        for kind in KINDS {
            for size in [1, 1000, 3 << 20] {
                let bytes: Vec<u8> = (0..size).map(|index| (index % 251) as u8).collect();
                let memory = rig.upload(kind, &bytes);
                assert_eq!((memory.size(), memory.address() % ALIGNMENT as u64), (size, 0), "{kind:?}");
                assert!(rig.download(&*memory) == bytes, "{kind:?} of {size} bytes");
                let is_visible =
                    kind != MemoryKind::Device || rig.info().capabilities.host_accessible_device_memory;
                assert_eq!(memory.host().map(HostRange::address), is_visible.then(|| memory.address()));
                assert!(memory.host().is_none_or(|host| host.to_vec() == bytes), "{kind:?} of {size} bytes");
            }
        }
    });
}

#[test]
fn impossible_requests_are_refused() {
    on_each_device(|rig| {
        for size in [rig.info().limits.allocation as usize + 1, usize::MAX] {
            assert_eq!(rig.context.allocate(MemoryKind::Device, size).err(), Some(Error::OutOfMemory));
        }
        let memory = rig.upload(MemoryKind::Device, &[7; 64]);
        let foreign = rig.device.clone().open().unwrap().allocate(MemoryKind::Device, 64).unwrap();
        let at = |offset| Place::Memory(&*memory, offset);
        let huge = Strided { place: at(0), pitch: Pitch { row: usize::MAX, slice: 0 } };
        for result in [
            rig.queue.fill(at(1), &[0], 64),
            rig.queue.fill(at(usize::MAX), &[0], 2),
            rig.queue.fill(at(0), &[0; 3], 6),
            rig.queue.fill(at(0), &[0; 4], 6),
            rig.queue.fill_strided(huge, &[0], Extent { width: 2, height: 3, depth: 1 }),
            rig.queue.write(at(60), &[0; 5]),
            rig.queue.copy(at(0), Place::Memory(&*foreign, 0), 8),
        ] {
            assert!(matches!(result, Err(Error::Invalid(_))), "{result:?}");
        }
        rig.queue.copy(at(64), at(0), 0).unwrap();
        assert_eq!(rig.download(&*memory), [7; 64]);
    });
}

/// Random copies and fills, plain and strided, among every kind of memory, against the same done on vectors.
#[test]
fn transfers_agree_with_a_model() {
    const SIZE: usize = 8192;
    on_each_device(|rig| {
        let mut rng = Rng::with_seed(1);
        let mut model: Vec<Vec<u8>> = (0..5).map(|_| (0..SIZE).map(|_| rng.u8(..)).collect()).collect();
        let memories: Vec<Arc<dyn Memory>> =
            KINDS.iter().zip(&model).map(|(&kind, bytes)| rig.upload(kind, bytes)).collect();
        let mut pageable = model[KINDS.len()..].to_vec();
        let ranges: Vec<HostRange<'_>> =
            pageable.iter_mut().map(|bytes| bytes.as_mut_slice().into()).collect();
        let place = |index: usize, offset: usize| match memories.get(index) {
            Some(memory) => Place::Memory(&**memory, offset),
            None => Place::Host(ranges[index - KINDS.len()].get(offset, SIZE - offset).unwrap()),
        };

        for _ in 0..400 {
            let unit = *rng.choice(&[1, 4, 16]).unwrap();
            let pattern: Vec<u8> = (0..1 << rng.usize(0..5)).map(|_| rng.u8(..)).collect();
            let is_fill = rng.u8(..3) == 0;
            let width = rng.usize(1..9) * if is_fill { pattern.len().max(unit) } else { unit };
            let extent = Extent { width, height: rng.usize(1..5), depth: rng.usize(1..4) };
            // The two boxes lie in different halves, since they may be in the same memory.
            let mut random_box = |half: usize, choices: usize| {
                let row = width + unit * rng.usize(0..3);
                let pitch = Pitch { row, slice: row * extent.height + unit * rng.usize(0..3) };
                let room = SIZE / 2 - extent.span(pitch).unwrap();
                let offset = if rng.bool() { room } else { unit * rng.usize(..room / unit) };
                (rng.usize(..choices), half * SIZE / 2 + offset, pitch)
            };
            let half = pattern[0] as usize % 2;
            let (to, to_offset, to_pitch) = random_box(half, if is_fill { KINDS.len() } else { model.len() });
            let (from, from_offset, from_pitch) = random_box(1 - half, model.len());
            let target = Strided { place: place(to, to_offset), pitch: to_pitch };
            let source = Strided { place: place(from, from_offset), pitch: from_pitch };
            match (is_fill, extent.height * extent.depth) {
                (true, 1) => rig.queue.fill(target.place, &pattern, width),
                (true, _) => rig.queue.fill_strided(target, &pattern, extent),
                (false, 1) => rig.queue.copy(target.place, source.place, width),
                (false, _) => rig.queue.copy_strided(target, source, extent),
            }
            .unwrap();
            for (to_row, from_row) in extent.rows(to_pitch).zip(extent.rows(from_pitch)) {
                let row = match is_fill {
                    true => pattern.repeat(width / pattern.len()),
                    false => model[from][from_offset + from_row..][..width].to_vec(),
                };
                model[to][to_offset + to_row..][..width].copy_from_slice(&row);
            }
        }

        let found = memories
            .iter()
            .map(|memory| rig.download(&**memory))
            .chain(ranges.iter().map(|range| range.to_vec()));
        for (index, (found, expected)) in found.zip(&model).enumerate() {
            assert!(found == *expected, "memory {index} differs");
        }
    });
}

#[test]
fn large_fills_reach_every_byte() {
    const SIZE: usize = (5 << 20) + 16;
    on_each_device(|rig| {
        let memory = rig.upload(MemoryKind::Device, &vec![0; SIZE]);
        for offset in [0, 1] {
            rig.queue.fill(Place::Memory(&*memory, offset), &[1, 2, 3, 4], SIZE - 4).unwrap();
            assert!(rig.download(&*memory)[offset..][..SIZE - 4] == [1, 2, 3, 4].repeat(SIZE / 4 - 1));
        }
    });
}

#[test]
fn kernels_reach_registered_memory_where_that_is_promised() {
    on_each_device(|rig| {
        let range = HostRange::from(vec![0; 16].leak());
        let registered = rig.context.register(range);
        let capabilities = rig.info().capabilities;
        if !(capabilities.register_host_memory || capabilities.pins_host_memory) {
            return assert!(matches!(registered, Err(Error::Unsupported(_))));
        }
        let (registered, adder) = (registered.unwrap(), rig.adder());
        rig.queue.fill(Place::Memory(&*registered, 0), &2u32.to_le_bytes(), 16).unwrap();
        launch(&*rig.queue, &*adder, registered.address(), 3, 1).unwrap();
        rig.queue.finish().unwrap();
        assert_eq!(words(&range.to_vec()), [5; 4]);
    });
}
