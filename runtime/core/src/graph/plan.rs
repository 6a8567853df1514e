//! A graph as it was when instantiated, with the order in which its nodes run.

use super::table::{Slot, Table};
use super::user_object::References;
use super::{Graph, graph_of};
use crate::transfer::Region;
use crate::{Command, Result, valid};
use rosehip_abi::*;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::collections::BTreeSet;
use std::sync::Arc;

pub(super) struct Plan {
    table: Arc<Table>,
    order: Vec<Slot>,
    /// By their nodes' handles.
    children: FxHashMap<usize, Self>,
    disabled: FxHashSet<Slot>,
}

/// Indexes of earlier steps.
pub(super) type StepList = SmallVec<[u32; 4]>;

/// A node of a plan whose child graphs are spelt out.
pub(super) struct Step {
    /// `None` for a disabled node, and for the start and the end of a child graph. They only pass on the order.
    pub command: Option<Command>,
    pub after: StepList,
}

/// Why an executable graph cannot take another graph's parameters, and at which node, if any.
pub struct UpdateFailure(pub hipGraphExecUpdateResult, pub usize);

impl Plan {
    /// The user objects of the graph and of its children are added to `references`.
    pub fn of(graph: &Graph, references: &mut References) -> Result<Self> {
        let body = graph.body.lock();
        references.merge(&body.references);
        let table = body.table.clone();
        drop(body);
        let mut children = FxHashMap::default();
        for slot in table.children() {
            if let Command::Graph(child) = &table.node(slot).content.command {
                children.insert(table.id(slot), Self::of(child, references)?);
            }
        }
        Ok(Self { order: table.order()?, table, children, disabled: FxHashSet::default() })
    }

    fn command(&self, slot: Slot) -> &Command {
        &self.table.node(slot).content.command
    }

    /// All its nodes in order, with a child graph's in its place.
    pub fn steps(&self) -> Vec<Step> {
        let mut steps = Vec::with_capacity(self.order.len());
        self.append_steps(&mut steps, None);
        steps
    }

    /// Its first nodes follow `start`. Returns the index of each slot's last step.
    fn append_steps(&self, steps: &mut Vec<Step>, start: Option<u32>) -> Vec<u32> {
        let mut last_step = vec![0; self.table.slot_count()];
        for &slot in &self.order {
            let mut after: StepList =
                self.table.dependencies(slot).map(|from| last_step[from as usize]).collect();
            after.extend(start.filter(|_| after.is_empty()));
            let child = self.children.get(&self.table.id(slot));
            let is_work = child.is_none() && !self.disabled.contains(&slot);
            steps.push(Step { command: is_work.then(|| self.command(slot).clone()), after });
            if let Some(child) = child.filter(|child| !child.order.is_empty()) {
                let inner = child.append_steps(steps, Some(steps.len() as u32 - 1));
                let ends = child.order.iter().filter(|&&slot| child.table.dependents(slot).next().is_none());
                steps.push(Step { command: None, after: ends.map(|&slot| inner[slot as usize]).collect() });
            }
            last_step[slot as usize] = steps.len() as u32 - 1;
        }
        last_step
    }

    /// The plan that has a node, which is this one or one nested in it, and the node's slot there.
    fn locate(&mut self, node: usize) -> Result<(&mut Self, Slot)> {
        let parent = graph_of(node)?.parent();
        if let Ok(slot) = self.table.slot(node) {
            return Ok((self, slot));
        }
        let plan = self.locate(parent)?.0.children.get_mut(&parent).ok_or(hipErrorInvalidValue)?;
        plan.table.slot(node).map(|slot| (plan, slot))
    }

    /// Likewise, for a node of a type that can be turned off.
    fn switchable(&mut self, node: usize) -> Result<(&mut Self, Slot)> {
        let (plan, slot) = self.locate(node)?;
        valid(matches!(plan.command(slot), Command::Launch(_) | Command::Copy(_) | Command::Fill(_)))?;
        Ok((plan, slot))
    }

    pub fn is_enabled(&mut self, node: usize) -> Result<bool> {
        self.switchable(node).map(|(plan, slot)| !plan.disabled.contains(&slot))
    }

    pub fn set_enabled(&mut self, node: usize, enabled: bool) -> Result {
        let (plan, slot) = self.switchable(node)?;
        _ = if enabled { plan.disabled.remove(&slot) } else { plan.disabled.insert(slot) };
        Ok(())
    }

    pub fn set_command(&mut self, node: usize, command: Command) -> Result {
        let (plan, slot) = self.locate(node)?;
        check_replacement(plan.command(slot), &command).or(Err(hipErrorInvalidValue))?;
        let command = command.in_place_of(plan.command(slot))?;
        Arc::make_mut(&mut plan.table).node_mut(slot).content.command = command;
        Ok(())
    }

    pub fn set_child(&mut self, node: usize, new: &Self) -> Result {
        let child = self.locate(node)?.0.children.get_mut(&node).ok_or(hipErrorInvalidValue)?;
        child.update(new).or(Err(hipErrorInvalidValue))
    }

    /// Takes the commands of `new`, if the two have one shape.
    pub fn update(&mut self, new: &Self) -> Result<(), UpdateFailure> {
        self.check_update(new).map(|()| self.take_commands(new))
    }

    /// For a slot, where in the order its dependencies are.
    fn dependencies(&self) -> impl Fn(Slot) -> BTreeSet<usize> {
        let mut positions = vec![0; self.table.slot_count()];
        self.order.iter().zip(0..).for_each(|(&slot, position)| positions[slot as usize] = position);
        move |slot| self.table.dependencies(slot).map(|from| positions[from as usize]).collect()
    }

    fn check_update(&self, new: &Self) -> Result<(), UpdateFailure> {
        if self.order.len() != new.order.len() {
            return Err(UpdateFailure(hipGraphExecUpdateErrorTopologyChanged, 0));
        }
        let surely_alike = self.order == new.order && self.table.is_built_like(&new.table);
        let (old_dependencies, new_dependencies) = (self.dependencies(), new.dependencies());
        for (&old_slot, &new_slot) in self.order.iter().zip(&new.order) {
            let (old_id, new_id) = (self.table.id(old_slot), new.table.id(new_slot));
            check_replacement(self.command(old_slot), new.command(new_slot))
                .map_err(|cause| UpdateFailure(cause, new_id))?;
            if !surely_alike && old_dependencies(old_slot) != new_dependencies(new_slot) {
                return Err(UpdateFailure(hipGraphExecUpdateErrorTopologyChanged, new_id));
            }
            if let Some((old, new)) = self.children.get(&old_id).zip(new.children.get(&new_id)) {
                old.check_update(new)?;
            }
        }
        Ok(())
    }

    fn take_commands(&mut self, new: &Self) {
        let table = Arc::make_mut(&mut self.table);
        for (&old_slot, &new_slot) in self.order.iter().zip(&new.order) {
            let child = self.children.get_mut(&table.id(old_slot));
            match child.zip(new.children.get(&new.table.id(new_slot))) {
                Some((old, new)) => old.take_commands(new),
                None => table.node_mut(old_slot).content.command = new.command(new_slot).clone(),
            }
        }
    }
}

/// Checks that `new` may replace `old` in an executable graph.
fn check_replacement(old: &Command, new: &Command) -> Result<(), hipGraphExecUpdateResult> {
    let device = |region: &Region| region.owner().map(|context| context.device.ordinal);
    match (old, new) {
        _ if old.node_type() != new.node_type() => Err(hipGraphExecUpdateErrorNodeTypeChanged),
        (Command::Launch(old), Command::Launch(new))
            if !Arc::ptr_eq(&old.kernel.context, &new.kernel.context) =>
        {
            Err(hipGraphExecUpdateErrorUnsupportedFunctionChange)
        }
        (Command::Copy(old), Command::Copy(new))
            if (device(&old.to), device(&old.from)) != (device(&new.to), device(&new.from)) =>
        {
            Err(hipGraphExecUpdateErrorParametersChanged)
        }
        (Command::Fill(old), Command::Fill(new))
            if device(&old.to).zip(device(&new.to)).is_some_and(|(old, new)| old != new) =>
        {
            Err(hipGraphExecUpdateErrorParametersChanged)
        }
        // A fill of several rows may change only its address and value.
        (Command::Fill(old), Command::Fill(new))
            if old.extent.height > 1 && (old.extent, old.element_size) != (new.extent, new.element_size) =>
        {
            Err(hipGraphExecUpdateErrorParametersChanged)
        }
        _ => Ok(()),
    }
}
