//! Building and launching.

use std::{array, env, thread};

use rosehip_hal::{Command, Error, Launch, MemoryKind, Node, Source};
use rosehip_ir::{Interface, MAX_SCRATCH_PER_THREAD, Processor, Slot};

use crate::rig::{ADD_SLOTS, KINDS, WORD, arguments, launch, on_each_device, words};

#[test]
fn each_launch_sees_its_own_arguments() {
    on_each_device(|rig| {
        let adder = rig.adder();
        for kind in KINDS {
            let memory = rig.upload(kind, &[0; 32]);
            for (offset, amount) in [(0, 1), (0, 1), (0, 10), (16, 10), (16, 100)] {
                launch(&*rig.queue, &*adder, memory.address() + offset, amount, 1).unwrap();
            }
            assert_eq!(rig.words(&*memory), [[12; 4], [110; 4]].concat(), "{kind:?}");
        }
    });
}

#[test]
fn a_recorded_graph_follows_every_change() {
    on_each_device(|rig| {
        let (adders, mut rng) = ([rig.adder(), rig.adder()], fastrand::Rng::with_seed(1));
        for _ in (0..3).filter(|_| rig.info().capabilities.records_launches) {
            // It may well have the address of the last round's.
            let memory = rig.upload(MemoryKind::Device, &[0; 32]);
            let (mut steps, mut expected, mut recording) = ([(0, 1, 1); 4], [0; 8], None);
            for round in 0..60 {
                let changed = (round % 10 == 9).then(|| rng.usize(..4));
                if let Some(index) = changed {
                    steps[index] = (rng.usize(..2), rng.u32(1..3), rng.u32(1..3));
                }
                let blocks = steps.map(|(_, amount, _)| arguments(memory.address(), amount));
                let nodes = array::from_fn::<_, 4, _>(|index| {
                    let (adder, amount, width) = steps[index];
                    expected[..4 * width as usize].iter_mut().for_each(|word| *word += amount);
                    let (kernel, arguments, grid) = (&*adders[adder], &blocks[index], [width, 1, 1]);
                    let launch = Launch { kernel, arguments, grid, block: [4, 1, 1], dynamic_shared: 0 };
                    Node { command: Command::Launch(launch), after: &[0, 1, 2][index.max(1) - 1..index] }
                });
                let record = || rig.context.record(&nodes).unwrap();
                let recording = recording.get_or_insert_with(record);
                if changed.is_some_and(|index| recording.update(index, &nodes[index].command).is_err()) {
                    *recording = record();
                }
                rig.queue.replay(&mut **recording).unwrap();
                if rng.u8(..8) == 0 {
                    assert_eq!(rig.words(&*memory), expected);
                }
            }
            assert_eq!(rig.words(&*memory), expected);
        }
    });
}

#[test]
fn the_promised_blocks_launch_together() {
    on_each_device(|rig| {
        let blocks = rig.info().limits.concurrent_blocks;
        let (adder, memory) = (rig.adder(), rig.upload(MemoryKind::Device, &vec![0; 16 * blocks as usize]));
        let (kernel, arguments) = (&*adder, &arguments(memory.address(), 3));
        let launch = Launch { kernel, arguments, grid: [blocks, 1, 1], block: [4, 1, 1], dynamic_shared: 0 };
        rig.queue.launch_together(&launch).unwrap();
        assert_eq!(rig.words(&*memory), vec![3; 4 * blocks as usize]);
    });
}

#[test]
fn grids_have_three_dimensions() {
    on_each_device(|rig| {
        let (adder, memory) = (rig.adder(), rig.upload(MemoryKind::Device, &[0; 4 * 24 * 30]));
        let arguments = arguments(memory.address(), 9);
        let launch = Launch {
            kernel: &*adder,
            arguments: &arguments,
            grid: [5, 3, 2],
            block: [2, 3, 4],
            dynamic_shared: 0,
        };
        rig.queue.launch(&launch).unwrap();
        assert_eq!(rig.words(&*memory), [9; 24 * 30]);
    });
}

#[test]
fn the_host_and_kernels_take_turns_with_host_memory() {
    on_each_device(|rig| {
        let adder = rig.adder();
        for kind in [MemoryKind::Host, MemoryKind::Managed] {
            let memory = rig.context.allocate(kind, 16).unwrap();
            for round in 0..4 {
                memory.host().unwrap().fill(&u32::to_le_bytes(round));
                launch(&*rig.queue, &*adder, memory.address(), 5, 1).unwrap();
                if round % 2 == 0 { rig.queue.finish() } else { rig.queue.marker(false).unwrap().wait() }
                    .unwrap();
                assert_eq!(words(&memory.host().unwrap().to_vec()), [round + 5; 4]);
            }
        }
    });
}

#[test]
fn kernels_follow_pointers_into_old_and_new_memory() {
    on_each_device(|rig| {
        let follower = rig.build("FOLLOW", &[]);
        let kept = rig.upload(MemoryKind::Device, &[0; 4]);
        for round in 1..=3 {
            let fresh = KINDS.map(|kind| rig.upload(kind, &[0; 8]));
            let addresses = fresh.iter().map(|memory| memory.address() + 4).chain([kept.address()]);
            let table =
                rig.upload(MemoryKind::Device, &addresses.flat_map(u64::to_le_bytes).collect::<Vec<_>>());
            launch(&*rig.queue, &*follower, table.address(), 0, 1).unwrap();
            assert_eq!(rig.words(&*kept), [round]);
            fresh.iter().for_each(|memory| assert_eq!(rig.words(&**memory), [0, 1]));
        }
    });
}

#[test]
fn all_the_shared_memory_that_is_promised_can_be_used() {
    on_each_device(|rig| {
        let limits = rig.info().limits;
        let scratch = Slot::Scratch { bytes_per_thread: MAX_SCRATCH_PER_THREAD };
        let kernel = match rig.info().target.processor {
            Processor::Nvidia { .. } => rig.build("SHARE_ALL", &[WORD, Slot::DynamicShared]),
            _ => rig.build("SHARE", &[WORD, Slot::DynamicShared, scratch]),
        };
        let threads = limits.threads_per_block;
        let memory =
            rig.upload(MemoryKind::Device, &(0..threads).flat_map(u32::to_le_bytes).collect::<Vec<_>>());
        let run = |dynamic_shared: u32| {
            let arguments = arguments(memory.address(), dynamic_shared / 4);
            rig.queue.launch(&Launch {
                kernel: &*kernel,
                arguments: &arguments,
                grid: [1; 3],
                block: [threads, 1, 1],
                dynamic_shared,
            })
        };
        assert_eq!(run(limits.shared_memory + 4), Err(Error::LaunchResources));
        for size in [4 * threads, limits.shared_memory, 8 * threads] {
            run(size).unwrap();
        }
        assert_eq!(rig.words(&*memory), (0..threads).rev().collect::<Vec<_>>());
    });
}

#[test]
fn all_the_argument_space_that_is_promised_can_be_used() {
    on_each_device(|rig| {
        let (block_size, memory) = (rig.info().limits.arguments, rig.upload(MemoryKind::Device, &[0; 4]));
        let size = block_size - 8;
        let (code, interface) =
            rig.describe(&format!("LAST {}", size / 4), &[Slot::Value { offset: 8, size }]);
        let kernel = rig
            .context
            .build(Source::Code(&code), &Interface { argument_bytes: block_size, ..interface })
            .unwrap();
        let arguments: Vec<u8> = memory
            .address()
            .to_le_bytes()
            .into_iter()
            .chain((1..=size / 4).flat_map(u32::to_le_bytes))
            .collect();
        rig.queue
            .launch(&Launch {
                kernel: &*kernel,
                arguments: &arguments,
                grid: [1; 3],
                block: [1; 3],
                dynamic_shared: 0,
            })
            .unwrap();
        assert_eq!(rig.words(&*memory), [size / 4]);
    });
}

#[test]
fn a_refused_block_size_is_told_apart() {
    on_each_device(|rig| {
        let kernel =
            rig.context.build(Source::Code(&rig.describe("FIXED", &[]).0), &Interface::default()).unwrap();
        let run = |block| {
            rig.queue.launch(&Launch {
                kernel: &*kernel,
                arguments: &[],
                grid: [1; 3],
                block,
                dynamic_shared: 0,
            })
        };
        assert_eq!(run([8, 1, 1]), Err(Error::BlockSize));
        assert_eq!(run([1 << 16, 1 << 16, 1]), Err(Error::BlockSize));
        assert_eq!(run([4, 1, 1]).and(rig.queue.finish()), Ok(()));
    });
}

#[test]
fn a_failed_build_returns_the_log() {
    on_each_device(|rig| {
        let result =
            rig.context.build(Source::Code(&rig.describe("BROKEN", &[]).0), &Interface::default()).err();
        // Level Zero's validation layer withholds the log while it checks handles.
        let cause =
            if env::var_os("ZE_ENABLE_HANDLE_LIFETIME").is_some() { "failed" } else { "no_such_function" };
        assert!(matches!(&result, Some(Error::Build(log)) if log.contains(cause)), "{result:?}");
    });
}

#[test]
fn a_binary_runs_in_another_context() {
    on_each_device(|rig| {
        let other = rig.device.clone().open().unwrap();
        let (code, interface) = rig.describe("ADD", &ADD_SLOTS);
        let binary = other.build(Source::Code(&code), &interface).unwrap().binary().unwrap();
        let source = binary.as_deref().map_or(Source::Code(&code), Source::Binary);
        let (adder, memory) =
            (rig.context.build(source, &interface).unwrap(), rig.upload(MemoryKind::Device, &[0; 16]));
        launch(&*rig.queue, &*adder, memory.address(), 6, 1).unwrap();
        assert_eq!(rig.words(&*memory), [6; 4]);
    });
}

#[test]
fn threads_share_a_kernel_and_a_queue() {
    on_each_device(|rig| {
        let adder = rig.adder();
        let work = |amount: u32| {
            let (own, memory) = (rig.new_queue(), rig.upload(KINDS[amount as usize % 3], &[0; 16]));
            let queue = if amount.is_multiple_of(2) { &*own } else { &*rig.queue };
            (0..200).try_for_each(|_| launch(queue, &*adder, memory.address(), amount, 1)).unwrap();
            queue.finish().unwrap();
            assert_eq!(rig.words(&*memory), [200 * amount; 4]);
        };
        thread::scope(|scope| (1..=6).for_each(|amount| _ = scope.spawn(move || work(amount))));
    });
}
