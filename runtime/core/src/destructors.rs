//! The destructors of the program's user objects. An object's last reference may go under any lock, so its destructor
//! is put off until the thread holds none.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};

/// A function of the program's, and its argument.
pub(crate) type Destructor = (extern "C" fn(usize), usize);

/// Some thread has had a destructor due. Until then, calls need not look for one.
static ARE_IN_USE: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// The destructors of the objects whose last reference this thread has dropped, perhaps under a lock. Exit
    /// handlers use the list too, so it is never destroyed itself.
    static DUE: ManuallyDrop<RefCell<Vec<Destructor>>> = const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

pub(crate) fn put_off(destructor: Destructor) {
    ARE_IN_USE.store(true, Ordering::Relaxed);
    DUE.with(|due| due.borrow_mut().push(destructor));
}

/// Each of the program's threads calls this before it returns there. It must hold no lock.
#[inline]
pub fn run_due_destructors() {
    if ARE_IN_USE.load(Ordering::Relaxed) {
        run_all();
    }
}

#[inline(never)]
fn run_all() {
    DUE.with(|due| due.take()).into_iter().for_each(|(function, data)| function(data));
}

/// The same for our own threads, before they wait for more work. A destructor may wait for that very work, so it
/// gets another thread.
pub(crate) fn hand_over_due_destructors() {
    let due = DUE.with(|due| due.borrow().clone());
    let run = move || due.into_iter().for_each(|(function, data)| function(data));
    if DUE.with(|due| !due.borrow().is_empty()) && rosehip_host::os::spawn("rosehip-destroy", run).is_ok() {
        DUE.with(|due| due.take());
    }
}
