//! A queue that puts timed markers around each command of another, and reports the commands as they complete.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Once, Weak};

use parking_lot::Mutex;
use rosehip_hal::{Device, Extent, Gate, Kernel, Launch, Marker, Place, Queue, Result, Strided};
use serde_json::json;

use crate::{Label, demangled, file, is_on, now, record};

/// Above every thread's id.
const FIRST_TRACK: i64 = 1 << 24;

/// Every traced queue so far.
static QUEUES: Mutex<Vec<Weak<Traced>>> = Mutex::new(Vec::new());
/// By the kernel's address. A later kernel at the same one replaces the name.
static KERNEL_NAMES: Mutex<BTreeMap<usize, String>> = Mutex::new(BTreeMap::new());

fn address(kernel: &dyn Kernel) -> usize {
    std::ptr::from_ref(kernel).addr()
}

/// Gives the launches of `kernel` this mangled name.
pub fn name_kernel(kernel: &dyn Kernel, name: &str) {
    if is_on() {
        let name = demangled(name);
        KERNEL_NAMES.lock().insert(address(kernel), name);
    }
}

/// A new, idle queue of `device`, with a track of its own if there is a trace.
pub fn queue(inner: Box<dyn Queue>, device: &str) -> Result<Arc<dyn Queue>> {
    if !is_on() {
        return Ok(inner.into());
    }
    // The host sees a marker complete a little late, so the least difference is the truest.
    let mut clock_offset = i64::MAX;
    for _ in 0..4 {
        let marker = inner.marker(true)?;
        marker.wait()?;
        clock_offset = clock_offset.min(now() - marker.timestamp()? as i64);
    }
    static AT_EXIT: Once = Once::new();
    AT_EXIT.call_once(|| rosehip_host::os::at_exit(report_all));

    let mut queues = QUEUES.lock();
    let (track, name) = (FIRST_TRACK + queues.len() as i64, format!("{device}: queue {}", queues.len()));
    file::append(json!({ "ph": "M", "name": "thread_name", "tid": track, "args": { "name": name } }));
    let traced = Arc::new(Traced { inner, track, clock_offset, pending: Mutex::default() });
    queues.push(Arc::downgrade(&traced));
    Ok(traced)
}

extern "C" fn report_all() {
    if !rosehip_host::os::is_forked_child() {
        QUEUES.lock().iter().filter_map(Weak::upgrade).for_each(|queue| queue.report());
    }
}

struct Traced {
    inner: Box<dyn Queue>,
    track: i64,
    /// From the device's clock to the timeline's.
    clock_offset: i64,
    pending: Mutex<VecDeque<Command>>,
}

/// The markers before and after a command, and its label.
type Command = ([Arc<dyn Marker>; 2], Label);

impl Traced {
    fn timed(&self, label: Label, command: impl FnOnce(&dyn Queue) -> Result<()>) -> Result<()> {
        self.report();
        let start = self.inner.marker(true)?;
        command(&*self.inner)?;
        let end = self.inner.marker(true)?;
        self.pending.lock().push_back(([start, end], label));
        Ok(())
    }

    fn report(&self) {
        let mut pending = self.pending.lock();
        while let Some((markers, label)) =
            pending.pop_front_if(|([_, end], _)| end.is_complete() != Ok(false))
        {
            if let [Ok(start), Ok(end)] = markers.map(|marker| marker.timestamp()) {
                record(self.track, start as i64 + self.clock_offset, end as i64 + self.clock_offset, label);
            }
        }
    }
}

impl Drop for Traced {
    fn drop(&mut self) {
        self.report();
    }
}

fn volume(extent: Extent) -> usize {
    extent.width.saturating_mul(extent.height).saturating_mul(extent.depth)
}

fn kernel_label(launch: &Launch) -> Label {
    let name = KERNEL_NAMES.lock().get(&address(launch.kernel)).cloned().unwrap_or_default();
    let details = vec![
        ("grid", format!("{:?}", launch.grid)),
        ("block", format!("{:?}", launch.block)),
        ("dynamic shared bytes", launch.dynamic_shared.to_string()),
    ];
    Label { category: "kernel", name, details }
}

impl Queue for Traced {
    fn launch(&self, launch: &Launch<'_>) -> Result<()> {
        self.timed(kernel_label(launch), |queue| queue.launch(launch))
    }

    fn launch_together(&self, launch: &Launch<'_>) -> Result<()> {
        self.timed(kernel_label(launch), |queue| queue.launch_together(launch))
    }

    fn copy(&self, to: Place<'_>, from: Place<'_>, size: usize) -> Result<()> {
        self.timed(Label::transfer("copy", size), |queue| queue.copy(to, from, size))
    }

    fn copy_strided(&self, to: Strided<'_>, from: Strided<'_>, extent: Extent) -> Result<()> {
        self.timed(Label::transfer("copy", volume(extent)), |queue| queue.copy_strided(to, from, extent))
    }

    fn fill(&self, to: Place<'_>, pattern: &[u8], size: usize) -> Result<()> {
        self.timed(Label::transfer("fill", size), |queue| queue.fill(to, pattern, size))
    }

    fn fill_strided(&self, to: Strided<'_>, pattern: &[u8], extent: Extent) -> Result<()> {
        self.timed(Label::transfer("fill", volume(extent)), |queue| queue.fill_strided(to, pattern, extent))
    }

    fn prefetch(&self, place: Place<'_>, size: usize, to: Option<&dyn Device>) -> Result<()> {
        self.timed(Label::transfer("prefetch", size), |queue| queue.prefetch(place, size, to))
    }

    fn marker(&self, timed: bool) -> Result<Arc<dyn Marker>> {
        self.inner.marker(timed)
    }

    fn wait_for(&self, marker: &dyn Marker) -> Result<()> {
        self.inner.wait_for(marker)
    }

    fn gate(&self) -> Result<Box<dyn Gate>> {
        self.inner.gate()
    }

    fn finish(&self) -> Result<()> {
        self.inner.finish().inspect(|()| self.report())
    }
}
