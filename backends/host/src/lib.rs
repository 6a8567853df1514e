//! What the runtime and its back ends need from the host: the operating system, its pages, and its cores for copying.

pub mod bulk;
pub mod os;
pub mod pages;
