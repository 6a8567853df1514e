//! The order of the runtime's locks. A thread takes a lock only if all that it holds stand earlier in this table.
//!
//! That covers the locks which a destructor takes. None is held while the program's own code runs, and none after
//! [`Cooperative`] while waiting for a stream.

/// A place in the order.
pub trait Rank {
    const PLACE: usize;
    /// Locks of this rank may be held together, because something else orders them.
    const NESTS: bool;
}

macro_rules! ranks {
    ($($(#[$doc:meta])* $name:ident $($nests:ident)?,)*) => {
        pub(super) const NAMES: &[&str] = &[$(stringify!($name)),*];

        enum Place { $($name),* }

        $(
            $(#[$doc])*
            pub enum $name {}

            impl Rank for $name {
                const PLACE: usize = Place::$name as usize;
                const NESTS: bool = !stringify!($($nests)?).is_empty();
            }
        )*
    };
}

ranks! {
    /// The contexts of CUDA's driver API, while a device is opened or reset for one.
    DriverContexts,
    /// A buffer or image of OpenGL's, while it is copied.
    GraphicsResource,
    /// An executable graph, for the whole of a launch.
    GraphLaunch,
    /// A context's latest cooperative launch.
    Cooperative,
    /// What texture references are bound to.
    TextureBindings,
    /// A loaded module's functions or texture references.
    Module,
    /// The registered code objects.
    Binaries,
    /// The registered functions or variables.
    Registry,
    /// A function, while it is built before it is asked for.
    BuildingAhead,
    /// A function, while it is built.
    Building,
    /// A context's device variables, while they are initialised.
    Variables,
    /// An image's `__managed__` variables.
    Managed,
    /// A context's kernels or preloaded builds, or a kernel's builds.
    Kernels,
    /// A kernel's variants.
    Variants,
    /// A stream, while a command is submitted.
    Submission,
    /// A stream's part in a capture.
    CaptureMember,
    /// The open captures.
    Captures,
    /// A capture's streams or replaced dependencies.
    Capture,
    /// A graph's nodes. Those of its child graphs may follow.
    Graph nests,
    /// The live user objects.
    UserObjects,
    /// The memory that was opened from other processes.
    Imports,
    /// Reserved addresses and their mappings.
    AddressSpace,
    /// A context's streams with unfinished work.
    ActiveStreams,
    /// A context's null stream, or its stream for graphs.
    OwnStream,
    /// A context's heap or clock for kernels.
    HiddenArgument,
    /// What a stream's queued commands use, and their output.
    Pending,
    /// The host work that a stream follows.
    EarlierWork,
    /// A stream's host functions.
    HostWork,
    /// A context's pools.
    Pools,
    /// One pool.
    Pool,
    /// A slab's pages, read while the host touches them and written while they move.
    SlabPages nests,
    /// A context's allocator.
    Heap,
    /// The slabs of all devices.
    Slabs,
    /// One slab's blocks.
    Slab,
    /// A device's context, while it is opened.
    Opening,
    /// Any lock under which no other is taken.
    Leaf,
}
