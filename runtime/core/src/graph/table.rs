//! A graph's nodes and edges. Executable graphs share the table until either side changes it, so instantiating copies
//! no node and reads only the edges, which are small enough to stay in a cache.

use super::Node;
use crate::{Command, Result, new_id, valid};
use rosehip_abi::*;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

/// A node's place in its table. Older nodes have lower ones.
pub(super) type Slot = u32;

/// From one node to another.
type Edge = (Slot, Slot);

#[derive(Clone, Default)]
pub(super) struct Table {
    /// Each slot's handle, in rising order.
    ids: Vec<usize>,
    /// `None` for a node that was removed.
    nodes: Vec<Option<Node>>,
    removed: usize,
    /// In no order, but side by side in memory.
    edges: Vec<Edge>,
    /// Each edge's index there.
    forward: BTreeMap<Edge, usize>,
    /// Each edge turned round.
    backward: BTreeSet<Edge>,
    /// The nodes that are child graphs.
    children: BTreeSet<Slot>,
    /// Such nodes cannot be removed.
    pub has_memory_nodes: bool,
}

impl Table {
    pub fn slot_count(&self) -> usize {
        self.ids.len()
    }

    pub fn slot(&self, id: usize) -> Result<Slot> {
        let index = self.ids.binary_search(&id).ok().filter(|&index| self.nodes[index].is_some());
        index.map(|index| index as Slot).ok_or(hipErrorInvalidValue)
    }

    pub fn slots(&self, ids: &[usize]) -> Result<Vec<Slot>> {
        ids.iter().map(|&id| self.slot(id)).collect()
    }

    pub fn id(&self, slot: Slot) -> usize {
        self.ids[slot as usize]
    }

    pub fn node(&self, slot: Slot) -> &Node {
        self.nodes[slot as usize].as_ref().expect("no slot of a removed node is handed out")
    }

    /// The node must keep its type.
    pub fn node_mut(&mut self, slot: Slot) -> &mut Node {
        self.nodes[slot as usize].as_mut().expect("no slot of a removed node is handed out")
    }

    /// Oldest first.
    pub fn iter(&self) -> impl Iterator<Item = (Slot, &Node)> {
        (0..).zip(&self.nodes).filter_map(|(slot, node)| Some((slot, node.as_ref()?)))
    }

    pub fn children(&self) -> impl Iterator<Item = Slot> {
        self.children.iter().copied()
    }

    pub fn edges(&self) -> impl Iterator<Item = Edge> {
        self.forward.keys().copied()
    }

    pub fn dependencies(&self, slot: Slot) -> impl Iterator<Item = Slot> {
        self.backward.range((slot, 0)..=(slot, Slot::MAX)).map(|edge| edge.1)
    }

    pub fn dependents(&self, slot: Slot) -> impl Iterator<Item = Slot> {
        self.forward.range((slot, 0)..=(slot, Slot::MAX)).map(|(edge, _)| edge.1)
    }

    /// The same edges were made in the same way.
    pub fn is_built_like(&self, other: &Self) -> bool {
        self.edges == other.edges
    }

    pub fn has_edge(&self, edge: Edge) -> bool {
        self.forward.contains_key(&edge)
    }

    /// Adds an edge that is new, or removes one.
    pub fn set_edge(&mut self, edge @ (from, to): Edge, present: bool) {
        if present {
            self.forward.insert(edge, self.edges.len());
            self.backward.insert((to, from));
            self.edges.push(edge);
        } else if let Some(index) = self.forward.remove(&edge) {
            self.backward.remove(&(to, from));
            self.edges.swap_remove(index);
            self.forward.extend(self.edges.get(index).map(|&moved| (moved, index)));
        }
    }

    /// Adds a node with a new handle.
    pub fn add(&mut self, node: Node) -> Slot {
        self.push(new_id(), node)
    }

    fn push(&mut self, id: usize, node: Node) -> Slot {
        let slot = self.ids.len() as Slot;
        match node.content.command {
            Command::Graph(_) => _ = self.children.insert(slot),
            Command::Allocate(_) | Command::Free(_) => self.has_memory_nodes = true,
            _ => {}
        }
        self.ids.push(id);
        self.nodes.push(Some(node));
        slot
    }

    /// Removes a node and its edges. The others may move to other slots.
    pub fn remove(&mut self, slot: Slot) {
        let incoming = self.dependencies(slot).map(|from| (from, slot));
        let edges: Vec<_> = incoming.chain(self.dependents(slot).map(|to| (slot, to))).collect();
        edges.into_iter().for_each(|edge| self.set_edge(edge, false));
        self.children.remove(&slot);
        self.nodes[slot as usize] = None;
        self.removed += 1;
        if self.removed > self.ids.len() / 2 {
            *self = self.copy(|id| id);
        }
    }

    /// A copy without the slots of removed nodes. `rename` gives the nodes' handles there, in rising order.
    pub fn copy(&self, mut rename: impl FnMut(usize) -> usize) -> Self {
        let (mut copy, mut moved) = (Self::default(), vec![0; self.ids.len()]);
        for (slot, node) in self.iter() {
            moved[slot as usize] = copy.push(rename(self.id(slot)), node.clone());
        }
        self.edges().for_each(|(from, to)| copy.set_edge((moved[from as usize], moved[to as usize]), true));
        copy
    }

    /// The nodes so that each follows its dependencies, and older ones come first. A cycle is an error.
    pub fn order(&self) -> Result<Vec<Slot>> {
        let count = self.ids.len();
        // Each node's edges as a linked list of their indexes, which ends with one out of range.
        let (mut first_edge, mut next_edge) = (vec![u32::MAX; count], Vec::with_capacity(self.edges.len()));
        let mut waiting = vec![0u32; count];
        for (index, &(from, to)) in (0..).zip(&self.edges) {
            next_edge.push(std::mem::replace(&mut first_edge[from as usize], index));
            waiting[to as usize] += 1;
        }
        // One pass meets most nodes when they are ready. Only those that it has passed over go through the heap.
        let (mut order, mut passed_over) = (Vec::with_capacity(count), BinaryHeap::new());
        for reached in 0..count {
            let is_live = self.removed == 0 || self.nodes[reached].is_some();
            let mut next = (is_live && waiting[reached] == 0).then_some(reached);
            while let Some(slot) = next {
                order.push(slot as Slot);
                let mut edge = first_edge[slot] as usize;
                while let Some(&(_, to)) = self.edges.get(edge) {
                    edge = next_edge[edge] as usize;
                    waiting[to as usize] -= 1;
                    if waiting[to as usize] == 0 && (to as usize) < reached {
                        passed_over.push(Reverse(to));
                    }
                }
                next = passed_over.pop().map(|Reverse(slot)| slot as usize);
            }
        }
        valid(order.len() == count - self.removed).map(|()| order)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Takes the oldest ready node each time. `None` if there is a cycle.
    fn model_order(mut nodes: Vec<usize>, edges: &BTreeSet<(usize, usize)>) -> Option<Vec<usize>> {
        let mut order = Vec::new();
        while !nodes.is_empty() {
            let ready =
                nodes.iter().position(|&to| nodes.iter().all(|&from| !edges.contains(&(from, to))))?;
            order.push(nodes.remove(ready));
        }
        Some(order)
    }

    #[test]
    fn any_edits_give_the_order_of_a_model() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100 {
            let (mut table, mut nodes, mut edges) = (Table::default(), Vec::new(), BTreeSet::new());
            for _ in 0..100 {
                match (random.u8(..6), random.choice(&nodes).copied(), random.choice(&nodes).copied()) {
                    (0, Some(id), _) => {
                        table.remove(table.slot(id).unwrap());
                        nodes.retain(|&other| other != id);
                        edges.retain(|&(from, to)| from != id && to != id);
                        assert!(table.slot(id).is_err() && table.slot_count() <= 2 * nodes.len() + 1);
                    }
                    (1..=3, Some(from), Some(to)) if from != to => {
                        let present = edges.insert((from, to)) || !edges.remove(&(from, to));
                        table.set_edge((table.slot(from).unwrap(), table.slot(to).unwrap()), present);
                    }
                    _ => {
                        let slot = table.add(Node::new(Command::Empty.into()));
                        nodes.push(table.id(slot));
                    }
                }
                let order =
                    table.order().ok().map(|order| order.iter().map(|&slot| table.id(slot)).collect());
                assert_eq!(order, model_order(nodes.clone(), &edges));
            }
        }
    }
}
