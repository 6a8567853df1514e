//! The devices under test.

use std::process::Command;
use std::sync::{Arc, LazyLock, mpsc};
use std::time::Duration;
use std::{fs, thread};

use rosehip_discovery::{Settings, Strategy};
use rosehip_hal::{
    Context, Device, DeviceInfo, Kernel, Launch, Memory, MemoryKind, Place, Priority, Queue, Result, Source,
};
use rosehip_ir::{Code, Interface, Language, Slot, Specialization};

pub const KINDS: [MemoryKind; 3] = [MemoryKind::Device, MemoryKind::Host, MemoryKind::Managed];

/// Far longer than anything here takes, unless it is stuck.
pub const PATIENCE: Duration = Duration::from_secs(60);

static DEVICES: LazyLock<Vec<Arc<dyn Device>>> = LazyLock::new(|| {
    let settings = Settings { all_devices: true, ..Settings::from_environment().unwrap() };
    let with = |strategy| rosehip_discovery::survey(&Settings { strategy, ..settings.clone() }).devices;
    let mut devices = with(None);
    for device in Strategy::ALL.into_iter().flat_map(|strategy| with(Some(strategy))) {
        if devices.iter().all(|known| known.info() != device.info()) {
            devices.push(device);
        }
    }
    assert!(!devices.is_empty(), "no device: run `rosehip doctor`");
    devices
});

pub struct Rig {
    pub device: Arc<dyn Device>,
    pub context: Arc<dyn Context>,
    pub queue: Box<dyn Queue>,
}

/// Runs `test` on a new context of each device, and fails if it hangs.
pub fn on_each_device(test: fn(Rig)) {
    for device in DEVICES.iter().cloned() {
        let name = device.info().driver.clone();
        let (done, finished) = mpsc::channel();
        thread::spawn(move || {
            let context = device.clone().open().unwrap();
            test(Rig { device, queue: context.create_queue(Priority::Normal).unwrap(), context });
            done.send(())
        });
        finished.recv_timeout(PATIENCE).unwrap_or_else(|why| panic!("failed on {name}: {why}"));
    }
}

impl Rig {
    pub fn info(&self) -> &DeviceInfo {
        self.device.info()
    }

    pub fn new_queue(&self) -> Box<dyn Queue> {
        self.context.create_queue(Priority::Normal).unwrap()
    }

    pub fn upload(&self, kind: MemoryKind, bytes: &[u8]) -> Arc<dyn Memory> {
        let memory = self.context.allocate(kind, bytes.len()).unwrap();
        self.queue.write(Place::Memory(&*memory, 0), bytes).unwrap();
        memory
    }

    pub fn download(&self, memory: &dyn Memory) -> Vec<u8> {
        let mut bytes = vec![0xee; memory.size()];
        self.queue.read(&mut bytes, Place::Memory(memory, 0)).unwrap();
        bytes
    }

    pub fn words(&self, memory: &dyn Memory) -> Vec<u32> {
        words(&self.download(memory))
    }

    /// The kernel `name` of `kernels.cl`. Its argument block is an address and a word, and `rest` follow the address.
    pub fn describe(&self, name: &str, rest: &[Slot]) -> (Code, Interface) {
        let (address, first) = match self.info().target.pointer_arguments {
            true => ("global uchar*", Slot::Pointer { offset: 0 }),
            false => ("ulong", Slot::Value { offset: 0, size: 8 }),
        };
        let source = format!("#define {name}\n#define ADDRESS {address}\n{}", include_str!("kernels.cl"));
        let takes_source = !self.info().driver.starts_with("Level Zero");
        let code = match self.info().target.language {
            Language::Ptx => ptx(name),
            Language::Llvm { .. } => {
                assert_eq!(name, "ADD", "`hip-tests/cpu` tests this device's kernels");
                let program = rosehip_ir::text::parse(include_str!("add.ir")).unwrap();
                let launch = Specialization { block: Some([4, 1, 1]), ..Specialization::default() };
                rosehip_ir::translate(program, &self.info().target, &launch).unwrap().code
            }
            _ if takes_source => Code::OpenClC(source),
            _ => compile(&source),
        };
        let slots = [&[first], rest].concat();
        (
            code,
            Interface {
                argument_bytes: 12,
                slots,
                indirect_access: name == "FOLLOW",
                ..Interface::default()
            },
        )
    }

    pub fn build(&self, name: &str, rest: &[Slot]) -> Arc<dyn Kernel> {
        let (code, interface) = self.describe(name, rest);
        self.context.build(Source::Code(&code), &interface).unwrap()
    }

    pub fn adder(&self) -> Arc<dyn Kernel> {
        self.build("ADD", &ADD_SLOTS)
    }
}

/// The kernel of `kernels.ptx` that stands for one of `kernels.cl`.
fn ptx(name: &str) -> Code {
    let (name, words) =
        name.split_once(' ').map_or((name, 1), |(name, words)| (name, words.parse().unwrap()));
    let mut parts = include_str!("kernels.ptx").split("// KERNEL ");
    let (head, kernel) = (parts.next().unwrap(), parts.find_map(|part| part.strip_prefix(name)).unwrap());
    let text = [head, kernel].concat();
    Code::Ptx(
        text.replace("SIZE", &(8 + 4 * words).to_string()).replace("LAST_WORD", &(4 + 4 * words).to_string()),
    )
}

fn compile(source: &str) -> Code {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.cl"), source).unwrap();
    for (program, arguments) in [
        ("clang-22", "--target=spirv64v1.2 -cl-std=CL1.2 -O0 -c -emit-llvm k.cl"),
        ("llc-22", "-O0 -filetype=obj k.bc -o k.spv"),
    ] {
        assert!(
            Command::new(program).args(arguments.split(' ')).current_dir(&folder).status().unwrap().success()
        );
    }
    Code::SpirV(words(&fs::read(folder.path().join("k.spv")).unwrap()))
}

pub const WORD: Slot = Slot::Value { offset: 8, size: 4 };
pub const ADD_SLOTS: [Slot; 1] = [WORD];

pub fn arguments(address: u64, word: u32) -> Vec<u8> {
    [&address.to_le_bytes()[..], &word.to_le_bytes()].concat()
}

/// Launches `blocks` blocks of four threads.
pub fn launch(queue: &dyn Queue, kernel: &dyn Kernel, address: u64, word: u32, blocks: u32) -> Result<()> {
    let arguments = arguments(address, word);
    queue.launch(&Launch {
        kernel,
        arguments: &arguments,
        grid: [blocks, 1, 1],
        block: [4, 1, 1],
        dynamic_shared: 0,
    })
}

pub fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}
