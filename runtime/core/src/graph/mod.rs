//! Graphs of commands.

mod batch;
mod command;
mod dot;
mod exec;
mod fuser;
mod plan;
mod submit;
mod table;
mod user_object;

pub use crate::device::MemoryUse;
pub use crate::memory::GraphMemory;
pub use command::{Command, Comparison, HostFunction, ValueWait};
pub use exec::{EXECS, Exec};
pub use plan::UpdateFailure;
pub use user_object::UserObject;

use crate::code::Attributes;
use crate::lock::{Mutex, rank};
use crate::stream::CaptureTarget;
use crate::{Device, Handles, Result, ensure, new_id, valid};
use rosehip_abi::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use table::Table;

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
    /// The node whose child it is, or 0.
    parent: AtomicUsize,
    body: Mutex<rank::Graph, Body>,
}

#[derive(Default)]
struct Body {
    table: Arc<Table>,
    /// For a clone, its node for each node of the original.
    clones: FxHashMap<usize, usize>,
    references: user_object::References,
    /// The handle of its latest executable graph. A graph with memory nodes may have only one at a time.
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
}

impl Node {
    fn new(content: Content) -> Self {
        Self { content, attributes: Attributes::default() }
    }
}

/// The graph that has this node.
pub fn graph_of(node: usize) -> Result<Arc<Graph>> {
    NODES.get(node).ok_or(hipErrorInvalidValue)
}

pub fn content_of(node: usize) -> Result<Content> {
    graph_of(node)?.content(node)
}

/// Changes a node in place. It must keep its type.
pub fn with_node<T>(id: usize, action: impl FnOnce(&mut Node) -> Result<T>) -> Result<T> {
    let graph = graph_of(id)?;
    let table = &mut graph.body.lock().table;
    let slot = table.slot(id)?;
    action(Arc::make_mut(table).node_mut(slot))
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
        let graph = Arc::new(Self { id: new_id(), device, depth, parent: 0.into(), body: Mutex::default() });
        GRAPHS.insert(graph.id, graph.clone());
        graph
    }

    /// Fails for a child graph, which is destroyed with its node.
    pub fn destroy(id: usize) -> Result {
        let graph = GRAPHS.get(id).filter(|graph| graph.depth == 0).ok_or(hipErrorInvalidValue)?;
        graph.dismantle();
        Ok(())
    }

    /// Invalidates the handles of the graph, of its nodes and of its child graphs.
    fn dismantle(&self) {
        GRAPHS.remove(self.id);
        let body = std::mem::take(&mut *self.body.lock());
        for (slot, node) in body.table.iter() {
            NODES.remove(body.table.id(slot));
            dismantle_child(&node.content);
        }
    }

    fn parent(&self) -> usize {
        self.parent.load(Ordering::Relaxed)
    }

    fn content(&self, id: usize) -> Result<Content> {
        let table = &self.body.lock().table;
        Ok(table.node(table.slot(id)?).content.clone())
    }

    /// Makes `content` fit to be this graph's: a child graph is cloned.
    fn adopt(&self, mut content: Content) -> Result<Content> {
        if let Command::Graph(child) = &mut content.command {
            *child = child.clone_at(self.depth + 1)?;
        }
        Ok(content)
    }

    /// Lets a node's handle, and its child graph, lead to this graph.
    fn publish(self: &Arc<Self>, id: usize, content: &Content) {
        if let Command::Graph(child) = &content.command {
            child.parent.store(id, Ordering::Relaxed);
        }
        NODES.insert(id, self.clone());
    }

    /// Adds a node, and returns its handle.
    pub fn add(self: &Arc<Self>, content: impl Into<Content>, dependencies: &[usize]) -> Result<usize> {
        let content = self.adopt(content.into())?;
        let table = &mut self.body.lock().table;
        let distinct = table.slots(dependencies).and_then(|mut sources| {
            sources.sort_unstable();
            valid(sources.is_sorted_by(|first, second| first < second)).map(|()| sources)
        });
        let sources = distinct.inspect_err(|_| dismantle_child(&content))?;
        let table = Arc::make_mut(table);
        let slot = table.add(Node::new(content));
        sources.into_iter().for_each(|source| table.set_edge((source, slot), true));
        self.publish(table.id(slot), &table.node(slot).content);
        Ok(table.id(slot))
    }

    /// Gives a node other content of the same type.
    pub fn replace(self: &Arc<Self>, id: usize, content: Content) -> Result {
        let old = self.content(id)?.command;
        valid(old.node_type() == content.command.node_type())?;
        let content = self.adopt(Content { command: content.command.in_place_of(&old)?, ..content })?;
        with_node(id, |node| {
            self.publish(id, &content);
            Ok(std::mem::replace(&mut node.content, content))
        })
        .map(|old| dismantle_child(&old))
    }

    pub fn remove(&self, id: usize) -> Result {
        let table = &mut self.body.lock().table;
        let slot = table.slot(id)?;
        let content = &table.node(slot).content;
        ensure(!matches!(content.command, Command::Allocate(_) | Command::Free(_)), hipErrorNotSupported)?;
        NODES.remove(id);
        dismantle_child(content);
        Arc::make_mut(table).remove(slot);
        Ok(())
    }

    /// Adds edges that are all new, or removes ones that are all there.
    pub fn set_edges(&self, edges: &[(usize, usize)], present: bool) -> Result {
        let table = &mut self.body.lock().table;
        let mut changed = FxHashSet::default();
        for &(from, to) in edges {
            let edge = (table.slot(from)?, table.slot(to)?);
            valid(from != to && table.has_edge(edge) != present && changed.insert(edge))?;
        }
        let table = Arc::make_mut(table);
        changed.into_iter().for_each(|edge| table.set_edge(edge, present));
        Ok(())
    }

    /// The nodes' handles, or only those of nodes with no dependencies. Like the next three, it gives the oldest first.
    pub fn nodes(&self, only_roots: bool) -> Vec<usize> {
        let table = &self.body.lock().table;
        let is_chosen = |&slot: &_| !only_roots || table.dependencies(slot).next().is_none();
        table.iter().map(|entry| entry.0).filter(is_chosen).map(|slot| table.id(slot)).collect()
    }

    pub fn edges(&self) -> Vec<(usize, usize)> {
        let table = &self.body.lock().table;
        table.edges().map(|(from, to)| (table.id(from), table.id(to))).collect()
    }

    pub fn dependencies(&self, node: usize) -> Result<Vec<usize>> {
        let table = &self.body.lock().table;
        Ok(table.dependencies(table.slot(node)?).map(|slot| table.id(slot)).collect())
    }

    pub fn dependents(&self, node: usize) -> Result<Vec<usize>> {
        let table = &self.body.lock().table;
        Ok(table.dependents(table.slot(node)?).map(|slot| table.id(slot)).collect())
    }

    pub fn duplicate(&self) -> Result<Arc<Self>> {
        self.clone_at(0)
    }

    fn clone_at(&self, depth: u32) -> Result<Arc<Self>> {
        valid(depth <= MAX_DEPTH)?;
        let body = self.body.lock();
        ensure(!body.table.has_memory_nodes, hipErrorNotSupported)?;
        let mut clones = FxHashMap::default();
        let mut table = body.table.copy(|original| *clones.entry(original).or_insert_with(new_id));
        let references = body.references.clone();
        drop(body);
        let graph = Self::nested(self.device, depth);
        let children: Vec<_> = table.children().collect();
        for (done, &slot) in children.iter().enumerate() {
            let adopted = graph.adopt(table.node(slot).content.clone()).inspect_err(|_| {
                children[..done].iter().for_each(|&slot| dismantle_child(&table.node(slot).content));
                graph.dismantle();
            });
            table.node_mut(slot).content = adopted?;
        }
        table.iter().for_each(|(slot, node)| graph.publish(table.id(slot), &node.content));
        *graph.body.lock() = Body { table: Arc::new(table), clones, references, exec: 0 };
        Ok(graph)
    }

    /// This clone's node for a node of the original.
    pub fn clone_of(&self, original: usize) -> Result<usize> {
        graph_of(original)?;
        let body = self.body.lock();
        let &id = body.clones.get(&original).ok_or(hipErrorInvalidValue)?;
        body.table.slot(id).map(|_| id)
    }
}

impl CaptureTarget for Graph {
    fn handle(&self) -> usize {
        self.id
    }

    fn check_nodes(&self, nodes: &[usize]) -> Result {
        self.body.lock().table.slots(nodes).map(drop)
    }

    fn leads_to(&self, nodes: &[usize], ends: &[usize]) -> bool {
        if nodes.is_empty() {
            return true;
        }
        let table = &self.body.lock().table;
        let mut seen = vec![false; table.slot_count()];
        let mut next: Vec<_> = ends.iter().filter_map(|&id| table.slot(id).ok()).collect();
        while let Some(slot) = next.pop() {
            if !std::mem::replace(&mut seen[slot as usize], true) {
                next.extend(table.dependencies(slot));
            }
        }
        nodes.iter().filter_map(|&id| table.slot(id).ok()).all(|slot| seen[slot as usize])
    }

    fn discard(&self) {
        let _already_gone = Self::destroy(self.id);
    }
}

fn dismantle_child(content: &Content) {
    if let Command::Graph(child) = &content.command {
        child.dismantle();
    }
}
