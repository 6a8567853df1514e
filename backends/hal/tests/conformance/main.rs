//! What every back end must do. Each test runs on every installed device, under each memory strategy that it has.

mod kernels;
mod memory;
mod ordering;
mod rig;
