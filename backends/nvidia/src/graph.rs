//! Recorded graphs, which are the driver's own.

use std::any::Any;
use std::ptr;
use std::sync::Arc;

use rosehip_hal::support::Shape;
use rosehip_hal::{Command, Error, Launch, Node, Recording, Result};

use crate::api::Api;
use crate::context::Context;
use crate::kernel::Kernel;
use crate::stream::Stream;
use crate::sys::{Handle, KernelNode};
use crate::transfer::{Fill, Side, one_copy};

const TOO_INTRICATE: Error = Error::Unsupported("such a copy or fill in a graph");

pub struct Graph {
    /// A replay that is held behind a gate shares them.
    handles: Arc<Handles>,
    nodes: Vec<Handle>,
}

struct Handles {
    /// The driver names the nodes of an executable graph by those of the graph that it was made from.
    template: Handle,
    /// Null until the template is complete.
    executable: Handle,
    context: Arc<Context>,
}

impl Graph {
    pub fn new(context: &Arc<Context>, nodes: &[Node<'_>]) -> Result<Self> {
        // SAFETY: the template is new, and complete when it is instantiated.
        context.primary.enter(|api| unsafe {
            let template = create!(api, cuGraphCreate(0))?;
            let mut handles = Handles { template, executable: Handle::default(), context: context.clone() };
            let mut added: Vec<Handle> = Vec::with_capacity(nodes.len());
            for node in nodes {
                let after: Option<Vec<_>> =
                    node.after.iter().map(|&index| added.get(index as usize).copied()).collect();
                let after = after.ok_or(Error::Invalid("a node that follows a later one"))?;
                added.push(handles.add(api, node.command, &after)?);
            }
            handles.executable = create!(api, cuGraphInstantiateWithFlags(template, 0))?;
            Ok(Self { handles: Arc::new(handles), nodes: added })
        })
    }

    pub fn replay(recording: &dyn Recording, stream: &Stream) -> Result<()> {
        let graph = (recording as &dyn Any).downcast_ref::<Self>();
        let graph = graph.filter(|graph| Arc::ptr_eq(&graph.handles.context, &stream.context));
        let handles = graph.ok_or(Error::Invalid("a graph of another context"))?.handles.clone();
        // SAFETY: the command keeps the graph, and the caller what that uses.
        stream.submit(move |api, stream| unsafe { call!(api, cuGraphLaunch(handles.executable, stream)) })
    }
}

impl Recording for Graph {
    fn update(&mut self, index: usize, command: &Command<'_>) -> Result<()> {
        let node = *self.nodes.get(index).ok_or(Error::Invalid("no such node"))?;
        // The driver leaves alone only the replays that it has been given.
        let (Some(handles), Command::Launch(launch)) = (Arc::get_mut(&mut self.handles), command) else {
            return Err(Error::Unsupported("this change to a graph"));
        };
        handles.context.primary.enter(|api| {
            // SAFETY: the node is this graph's, and the driver copies the arguments.
            handles.describe(launch, |new| unsafe {
                call!(api, cuGraphExecKernelNodeSetParams(handles.executable, node, new))
            })
        })
    }
}

impl Handles {
    /// # Safety
    /// The context is current, and `after` are nodes of the template.
    unsafe fn add(&self, api: &Api, command: Command<'_>, after: &[Handle]) -> Result<Handle> {
        let (Self { template, context, .. }, count) = (self, after.len());
        let after = if after.is_empty() { ptr::null() } else { after.as_ptr() };
        // SAFETY: passed on to the caller. The driver copies each description.
        unsafe {
            match command {
                Command::Launch(launch) => self.describe(&launch, |node| {
                    create!(api, cuGraphAddKernelNode(*template, after, count, node))
                }),
                Command::Copy { to, from, extent } if !extent.is_empty() => {
                    let copy =
                        one_copy(Side::new(context, to, extent)?, Side::new(context, from, extent)?, extent);
                    let copy = copy.ok_or(TOO_INTRICATE)?;
                    create!(api, cuGraphAddMemcpyNode(*template, after, count, &copy, context.primary.raw))
                }
                Command::Fill { to, pattern, extent } if !extent.is_empty() => {
                    let mut commands = Fill::new(context, to, pattern, extent)?.commands();
                    let (Some(fill), None) = (commands.next(), commands.next()) else {
                        return Err(TOO_INTRICATE);
                    };
                    create!(api, cuGraphAddMemsetNode(*template, after, count, &fill, context.primary.raw))
                }
                _ => create!(api, cuGraphAddEmptyNode(*template, after, count)),
            }
        }
    }

    /// Shows `use_node` a launch as the driver takes it in a graph.
    fn describe<T>(&self, launch: &Launch<'_>, use_node: impl FnOnce(&KernelNode) -> Result<T>) -> Result<T> {
        let (call, arguments) = Kernel::prepare(launch, &self.context)?;
        let (Shape { grid, block, dynamic_shared }, parameters) = (call.shape, &arguments.as_ptr());
        use_node(&KernelNode {
            function: call.function,
            grid,
            block,
            dynamic_shared,
            parameters,
            extra: ptr::null(),
        })
    }
}

impl Drop for Handles {
    fn drop(&mut self) {
        // SAFETY: both are ours. The driver lets the queued replays finish.
        self.context.primary.release(|api| unsafe {
            let is_complete = self.executable != Handle::default();
            let ended = if is_complete { call!(api, cuGraphExecDestroy(self.executable)) } else { Ok(()) };
            call!(api, cuGraphDestroy(self.template)).and(ended)
        });
    }
}
