//! A graph's nodes and edges. Executable graphs share the table until either side changes it, so instantiating copies
//! no node and reads only the edges, which are small enough to stay in a cache.

use super::Node;
use crate::{Command, Result, new_id, valid};
use rosehip_abi::*;
use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

/// A node's place in its table. Older nodes have lower ones.
pub(super) type Slot = u32;

type Pairs = BTreeSet<(Slot, Slot)>;

#[derive(Clone, Default)]
pub(super) struct Table {
    /// Each slot's handle, in rising order.
    ids: Vec<usize>,
    /// `None` for a node that was removed.
    nodes: Vec<Option<Node>>,
    removed: usize,
    /// Each edge as (from, to), and as (to, from).
    forward: Pairs,
    backward: Pairs,
    /// The nodes that are child graphs.
    children: BTreeSet<Slot>,
    /// Such nodes cannot be removed.
    pub has_memory_nodes: bool,
}

fn paired_with(pairs: &Pairs, slot: Slot) -> impl Iterator<Item = Slot> {
    pairs.range((slot, 0)..=(slot, Slot::MAX)).map(|pair| pair.1)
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

    pub fn edges(&self) -> impl Iterator<Item = (Slot, Slot)> {
        self.forward.iter().copied()
    }

    pub fn dependencies(&self, slot: Slot) -> impl Iterator<Item = Slot> {
        paired_with(&self.backward, slot)
    }

    pub fn dependents(&self, slot: Slot) -> impl Iterator<Item = Slot> {
        paired_with(&self.forward, slot)
    }

    pub fn has_edge(&self, edge: (Slot, Slot)) -> bool {
        self.forward.contains(&edge)
    }

    pub fn set_edge(&mut self, (from, to): (Slot, Slot), present: bool) {
        let set = |pairs: &mut Pairs, pair| if present { pairs.insert(pair) } else { pairs.remove(&pair) };
        set(&mut self.forward, (from, to));
        set(&mut self.backward, (to, from));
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
        let translate =
            |pairs: &Pairs| pairs.iter().map(|&(a, b)| (moved[a as usize], moved[b as usize])).collect();
        Self { forward: translate(&self.forward), backward: translate(&self.backward), ..copy }
    }

    /// The nodes so that each follows its dependencies, and older ones come first. A cycle is an error.
    pub fn order(&self) -> Result<Vec<Slot>> {
        let count = self.ids.len();
        // A slot's dependents are `targets[starts[slot]..starts[slot + 1]]`.
        let (mut starts, mut targets) =
            (Vec::with_capacity(count + 1), Vec::with_capacity(self.forward.len()));
        let mut waiting = vec![0u32; count];
        for (from, to) in self.edges() {
            starts.resize(from as usize + 1, targets.len() as u32);
            targets.push(to);
            waiting[to as usize] += 1;
        }
        starts.resize(count + 1, targets.len() as u32);
        // One pass meets most nodes when they are ready. Only those that it has passed over go through the heap.
        let (mut order, mut passed_over) = (Vec::with_capacity(count), BinaryHeap::new());
        for reached in 0..count {
            let is_live = self.removed == 0 || self.nodes[reached].is_some();
            let mut next = (is_live && waiting[reached] == 0).then_some(reached);
            while let Some(slot) = next {
                order.push(slot as Slot);
                for &to in &targets[starts[slot] as usize..starts[slot + 1] as usize] {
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
