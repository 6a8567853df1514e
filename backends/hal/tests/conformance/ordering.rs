//! Markers, gates, waits between queues, and the order of release.

use std::thread;
use std::time::{Duration, Instant};

use rosehip_hal::{MemoryKind, Place, Priority};

use crate::rig::{Rig, launch, on_each_device, words};

const PAUSE: Duration = Duration::from_millis(30);

#[test]
fn a_gate_holds_its_queue_and_those_that_wait_for_it() {
    on_each_device(|rig| {
        let memory = rig.upload(MemoryKind::Device, &[0; 16]);
        let (adder, first) = (rig.adder(), rig.context.create_queue(Priority::High).unwrap());
        let gate = first.gate().unwrap();
        first.fill(Place::Memory(&*memory, 0), &1u32.to_le_bytes(), 16).unwrap();
        rig.queue.wait_for(&*first.marker(false).unwrap()).unwrap();
        launch(&*rig.queue, &*adder, memory.address(), 2, 1).unwrap();
        let end = rig.queue.marker(false).unwrap();
        thread::sleep(PAUSE);
        assert_eq!(end.is_complete(), Ok(false));
        drop(gate);
        while !end.is_complete().unwrap() {
            thread::yield_now();
        }
        assert_eq!(rig.words(&*memory), [3; 4]);
    });
}

/// Each command needs the one before it, whichever queue that is in.
#[test]
fn gates_may_open_in_any_order() {
    on_each_device(|rig| {
        let (adder, mut rng) = (rig.adder(), fastrand::Rng::with_seed(2));
        let (queues, memory) =
            ([(); 3].map(|()| rig.new_queue()), rig.upload(MemoryKind::Device, &[0; 16 * 301]));
        let (mut gates, mut last) = (Vec::new(), rig.queue.marker(false).unwrap());
        thread::scope(|scope| {
            for step in 0..300 {
                let queue = rng.choice(&queues).unwrap();
                gates.extend((rng.u8(..4) == 0).then(|| queue.gate().unwrap()));
                queue.wait_for(&*last).unwrap();
                let at = |step: usize| Place::Memory(&*memory, 16 * step);
                queue.copy(at(step + 1), at(step), 16).unwrap();
                launch(&**queue, &*adder, memory.address() + 16 * (step as u64 + 1), 1, 1).unwrap();
                last = queue.marker(false).unwrap();
                if !gates.is_empty() && rng.u8(..4) == 0 {
                    let gate = gates.swap_remove(rng.usize(..gates.len()));
                    scope.spawn(|| drop(gate));
                }
            }
        });
        drop((queues, gates));
        last.wait().unwrap();
        assert_eq!(rig.words(&*memory)[4 * 300..], [300; 4]);
    });
}

#[test]
fn a_held_queue_holds_up_no_other() {
    on_each_device(|rig| {
        // Pools make unrelated streams use the same memory.
        let (adder, held, memory) = (rig.adder(), rig.new_queue(), rig.upload(MemoryKind::Device, &[0; 32]));
        let gate = held.gate().unwrap();
        held.fill(Place::Memory(&*memory, 0), &1u32.to_le_bytes(), 16).unwrap();
        launch(&*held, &*adder, memory.address(), 1, 1).unwrap();
        thread::scope(|scope| {
            scope.spawn(|| held.finish().unwrap());
            thread::sleep(PAUSE);
            launch(&*held, &*adder, memory.address(), 1, 1).unwrap();
            rig.queue.write(Place::Memory(&*memory, 16), &[0; 16]).unwrap();
            launch(&*rig.queue, &*adder, memory.address() + 16, 7, 1).unwrap();
            assert_eq!(rig.words(&*memory), [[0; 4], [7; 4]].concat());
            for kind in [MemoryKind::Device, MemoryKind::Host] {
                drop((rig.upload(kind, &[0; 16]), rig.new_queue()));
            }
            drop(gate);
        });
        held.finish().unwrap();
        assert_eq!(rig.words(&*memory), [[3; 4], [7; 4]].concat());
    });
}

#[test]
fn a_host_function_runs_between_commands() {
    on_each_device(|rig| {
        let (adder, pinned) = (rig.adder(), rig.upload(MemoryKind::Host, &[0; 16]));
        let (copied, mut pageable) = (rig.upload(MemoryKind::Device, &[0; 16]), [0; 16]);
        let pageable = pageable.as_mut_slice().into();
        launch(&*rig.queue, &*adder, pinned.address(), 1, 1).unwrap();
        let (marker, gate) = (rig.queue.marker(false).unwrap(), rig.queue.gate().unwrap());
        launch(&*rig.queue, &*adder, pinned.address(), 1, 1).unwrap();
        rig.queue.copy(Place::Memory(&*copied, 0), Place::Host(pageable), 16).unwrap();
        marker.wait().unwrap();
        assert_eq!(words(&pinned.host().unwrap().to_vec()), [1; 4]);
        pinned.host().unwrap().fill(&10u32.to_le_bytes());
        pageable.fill(&20u32.to_le_bytes());
        drop(gate);
        assert_eq!((rig.words(&*pinned), rig.words(&*copied)), (vec![11; 4], vec![20; 4]));
    });
}

#[test]
fn timestamps_measure_real_time_across_queues() {
    on_each_device(|rig| {
        let (other, outer) = (rig.new_queue(), Instant::now());
        let start = rig.queue.marker(true).unwrap();
        start.wait().unwrap();
        let gate = other.gate().unwrap();
        let end = other.marker(true).unwrap();
        thread::sleep(PAUSE);
        drop(gate);
        end.wait().unwrap();
        let measured = Duration::from_nanos(end.timestamp().unwrap() - start.timestamp().unwrap());
        assert!((PAUSE * 9 / 10..outer.elapsed() * 11 / 10).contains(&measured), "{measured:?}");
    });
}

#[test]
fn a_dropped_marker_spoils_no_later_time() {
    on_each_device(|rig| {
        let held = rig.new_queue();
        let gate = held.gate().unwrap();
        (0..4).for_each(|_| drop(held.marker(true).unwrap()));
        let earlier: Vec<_> = (0..8).map(|_| rig.queue.marker(true).unwrap()).collect();
        let last = rig.queue.marker(true).unwrap();
        last.wait().unwrap();
        let end = last.timestamp().unwrap();
        drop(gate);
        held.finish().unwrap();
        assert!(earlier.iter().all(|marker| marker.timestamp().unwrap() <= end));
    });
}

#[test]
fn a_launch_starts_unprompted() {
    on_each_device(|rig| {
        let (adder, pinned) = (rig.adder(), rig.upload(MemoryKind::Host, &[0; 16]));
        launch(&*rig.queue, &*adder, pinned.address(), 1, 1).unwrap();
        while rig.info().capabilities.concurrent_host_access
            && words(&pinned.host().unwrap().to_vec()) != [1; 4]
        {
            thread::sleep(Duration::from_millis(1));
        }
        assert_eq!(rig.words(&*pinned), [1; 4]);
    });
}

#[test]
fn children_outlive_their_parents() {
    on_each_device(|rig| {
        let (adder, memory) = (rig.adder(), rig.upload(MemoryKind::Host, &[0; 16]));
        let Rig { device, context, queue } = rig;
        drop((device, context));
        let gate = queue.gate().unwrap();
        launch(&*queue, &*adder, memory.address(), 4, 1).unwrap();
        drop(queue.marker(false).unwrap());
        let end = queue.marker(false).unwrap();
        drop(queue);
        drop(gate);
        end.wait().unwrap();
        drop((end, adder));
        assert_eq!(words(&memory.host().unwrap().to_vec()), [4; 4]);
    });
}
