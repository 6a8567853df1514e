//! Graphs of commands.

mod dot;
mod exec;
mod memory;
mod user_object;

pub use exec::{EXECS, Exec, UpdateFailure};
pub use memory::{GraphMemory, MemoryUse};
pub use user_object::UserObject;

use crate::code::Attributes;
use crate::{Command, Device, Handles, Result, ensure, new_id, valid};
use parking_lot::Mutex;
use rosehip_abi::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub static GRAPHS: Handles<Graph> = Handles::new();
/// The graph of each node.
static NODES: Handles<Graph> = Handles::new();

/// How deep child graphs may nest.
const MAX_DEPTH: u32 = 32;

pub struct Graph {
    pub id: usize,
    /// The device whose reset destroys it.
    device: &'static Device,
    /// How many graphs it is nested in.
    depth: u32,
    body: Mutex<Body>,
}

#[derive(Default)]
struct Body {
    /// By their handles, which is the order in which they were made.
    nodes: BTreeMap<usize, Node>,
    /// For a clone, its node for each node of the original.
    clones: FxHashMap<usize, usize>,
    references: user_object::References,
    /// Its executable graph, of which one with memory nodes has at most one.
    exec: usize,
}

/// What a node does.
#[derive(Clone)]
pub struct Content {
    pub command: Command,
    /// A copy's parameters as the program gave them, for queries.
    pub given: Option<Box<hipMemcpy3DParms>>,
}

impl From<Command> for Content {
    fn from(command: Command) -> Self {
        Self { command, given: None }
    }
}

#[derive(Clone)]
pub struct Node {
    pub content: Content,
    pub attributes: Attributes,
    pub dependencies: BTreeSet<usize>,
    pub dependents: BTreeSet<usize>,
}

impl Body {
    fn node(&mut self, id: usize) -> Result<&mut Node> {
        self.nodes.get_mut(&id).ok_or(hipErrorInvalidValue)
    }

    fn has_edge(&self, (from, to): (usize, usize)) -> Result<bool> {
        valid(from != to && self.nodes.contains_key(&from))?;
        Ok(self.nodes.get(&to).ok_or(hipErrorInvalidValue)?.dependencies.contains(&from))
    }

    fn set_edge(&mut self, (from, to): (usize, usize), present: bool) -> Result {
        let set = |ids: &mut BTreeSet<usize>, id| if present { ids.insert(id) } else { ids.remove(&id) };
        set(&mut self.node(from)?.dependents, to);
        set(&mut self.node(to)?.dependencies, from);
        Ok(())
    }

    fn has_memory_nodes(&self) -> bool {
        self.nodes
            .values()
            .any(|node| matches!(node.content.command, Command::Allocate(_) | Command::Free(_)))
    }
}

/// The graph that has this node.
pub fn graph_of(node: usize) -> Result<Arc<Graph>> {
    NODES.get(node).ok_or(hipErrorInvalidValue)
}

/// Reads or changes a node in place.
pub fn with_node<T>(id: usize, action: impl FnOnce(&mut Node) -> Result<T>) -> Result<T> {
    action(graph_of(id)?.body.lock().node(id)?)
}

pub(crate) fn destroy_all(device: &Device) {
    EXECS.remove_if(|exec| exec.device.ordinal == device.ordinal);
    GRAPHS
        .remove_if(|graph| graph.device.ordinal == device.ordinal)
        .iter()
        .for_each(|graph| graph.dismantle());
}

impl Graph {
    pub fn create(device: &'static Device) -> Arc<Self> {
        Self::nested(device, 0)
    }

    fn nested(device: &'static Device, depth: u32) -> Arc<Self> {
        let graph = Arc::new(Self { id: new_id(), device, depth, body: Mutex::default() });
        GRAPHS.insert(graph.id, graph.clone());
        graph
    }

    /// A child graph goes with its node instead.
    pub fn destroy(id: usize) -> Result {
        let graph = GRAPHS.get(id).filter(|graph| graph.depth == 0).ok_or(hipErrorInvalidValue)?;
        graph.dismantle();
        Ok(())
    }

    /// Ends its handle and those of all that is in it.
    fn dismantle(&self) {
        GRAPHS.remove(self.id);
        let body = std::mem::take(&mut *self.body.lock());
        for (id, node) in body.nodes {
            NODES.remove(id);
            dismantle_child(&node.content);
        }
    }

    /// Makes `content` fit to be this graph's: a child graph is cloned.
    fn adopt(&self, mut content: Content) -> Result<Content> {
        if let Command::Graph(child) = &mut content.command {
            *child = child.clone_at(self.depth + 1)?;
        }
        Ok(content)
    }

    /// Adds a node, and returns its handle.
    pub fn add(self: &Arc<Self>, content: impl Into<Content>, dependencies: &[usize]) -> Result<usize> {
        let sources = BTreeSet::from_iter(dependencies.iter().copied());
        valid(sources.len() == dependencies.len())?;
        self.check_nodes(dependencies)?;
        let (id, content) = (new_id(), self.adopt(content.into())?);
        let node = Node {
            content,
            attributes: Attributes::default(),
            dependencies: sources,
            dependents: BTreeSet::new(),
        };
        let mut body = self.body.lock();
        for &source in dependencies {
            body.node(source)?.dependents.insert(id);
        }
        body.nodes.insert(id, node);
        NODES.insert(id, self.clone());
        Ok(id)
    }

    /// Gives a node other content of the same type.
    pub fn replace(&self, id: usize, content: Content) -> Result {
        let old = self.body.lock().node(id)?.content.command.clone();
        valid(old.node_type() == content.command.node_type())?;
        let content = self.adopt(Content { command: content.command.in_place_of(&old)?, ..content })?;
        let old = std::mem::replace(&mut self.body.lock().node(id)?.content, content);
        dismantle_child(&old);
        Ok(())
    }

    pub fn remove(&self, id: usize) -> Result {
        let mut body = self.body.lock();
        let node = body.node(id)?.clone();
        ensure(
            !matches!(node.content.command, Command::Allocate(_) | Command::Free(_)),
            hipErrorNotSupported,
        )?;
        let edges = node
            .dependencies
            .iter()
            .map(|&from| (from, id))
            .chain(node.dependents.iter().map(|&to| (id, to)));
        edges.into_iter().try_for_each(|edge| body.set_edge(edge, false))?;
        body.nodes.remove(&id);
        drop(body);
        NODES.remove(id);
        dismantle_child(&node.content);
        Ok(())
    }

    /// Adds edges that are all new, or removes ones that are all there.
    pub fn set_edges(&self, edges: &[(usize, usize)], present: bool) -> Result {
        let mut body = self.body.lock();
        let mut seen = FxHashSet::default();
        edges.iter().try_for_each(|&edge| valid(body.has_edge(edge)? != present && seen.insert(edge)))?;
        edges.iter().try_for_each(|&edge| body.set_edge(edge, present))
    }

    pub(crate) fn check_nodes(&self, nodes: &[usize]) -> Result {
        let body = self.body.lock();
        valid(nodes.iter().all(|id| body.nodes.contains_key(id)))
    }

    /// The handles of the chosen nodes, in the order in which they were made.
    pub fn nodes(&self, chosen: impl Fn(&Node) -> bool) -> Vec<usize> {
        self.body.lock().nodes.iter().filter(|entry| chosen(entry.1)).map(|entry| *entry.0).collect()
    }

    pub fn edges(&self) -> Vec<(usize, usize)> {
        let body = self.body.lock();
        body.nodes
            .iter()
            .flat_map(|(&from, node)| node.dependents.iter().map(move |&to| (from, to)))
            .collect()
    }

    /// Each of `nodes` is one of `ends`, or comes before one.
    pub(crate) fn leads_to(&self, nodes: &[usize], ends: &[usize]) -> bool {
        let body = self.body.lock();
        let (mut seen, mut next) =
            (FxHashSet::default(), if nodes.is_empty() { Vec::new() } else { ends.to_vec() });
        while let Some(id) = next.pop() {
            if seen.insert(id) {
                next.extend(body.nodes.get(&id).into_iter().flat_map(|node| &node.dependencies));
            }
        }
        nodes.iter().all(|id| seen.contains(id))
    }

    pub fn duplicate(&self) -> Result<Arc<Self>> {
        self.clone_at(0)
    }

    fn clone_at(&self, depth: u32) -> Result<Arc<Self>> {
        valid(depth <= MAX_DEPTH)?;
        let body = self.body.lock();
        ensure(!body.has_memory_nodes(), hipErrorNotSupported)?;
        let originals = body.nodes.clone();
        let references = body.references.clone();
        drop(body);
        let clones: FxHashMap<_, _> = originals.keys().map(|&id| (id, new_id())).collect();
        let graph = Self::nested(self.device, depth);
        for (original, node) in originals {
            let translate = |ids: BTreeSet<usize>| ids.iter().map(|id| clones[id]).collect();
            let content = graph.adopt(node.content).inspect_err(|_| graph.dismantle())?;
            let (dependencies, dependents) = (translate(node.dependencies), translate(node.dependents));
            graph
                .body
                .lock()
                .nodes
                .insert(clones[&original], Node { content, dependencies, dependents, ..node });
            NODES.insert(clones[&original], graph.clone());
        }
        let mut body = graph.body.lock();
        (body.clones, body.references) = (clones, references);
        drop(body);
        Ok(graph)
    }

    /// This clone's node for a node of the original.
    pub fn clone_of(&self, original: usize) -> Result<usize> {
        graph_of(original)?;
        let body = self.body.lock();
        body.clones
            .get(&original)
            .copied()
            .filter(|id| body.nodes.contains_key(id))
            .ok_or(hipErrorInvalidValue)
    }
}

fn dismantle_child(content: &Content) {
    if let Command::Graph(child) = &content.command {
        child.dismantle();
    }
}
