//! Graphs. Of the nodes that are ready, the latest runs first, so that a missing dependency shows.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use rosehip_nvidia::sys::{Copy3d, Fill2d, Handle, KernelNode};

use crate::stream::{self, Work};
use crate::{Status, add, find, kernel, remove, transfer, valid};

/// Each node's work, and the nodes that follow it. A node's handle is its index.
type Nodes = Mutex<Vec<(Work, Vec<usize>)>>;

struct Template(Nodes);
struct Executable(Nodes);

fn add_node(graph: Handle, after: *const Handle, count: usize, work: Work) -> Status<Handle> {
    let graph = find::<Template>(graph);
    let mut nodes = graph.0.lock().unwrap();
    let index = nodes.len();
    for position in 0..count {
        // SAFETY: the caller passes as many as it says.
        let followers = &mut nodes[unsafe { *after.add(position) }.0].1;
        valid(!followers.contains(&index))?;
        followers.push(index);
    }
    nodes.push((work, Vec::new()));
    Ok(Handle(index))
}

fn run(nodes: &[(Work, Vec<usize>)]) -> Status {
    let mut awaited = vec![0; nodes.len()];
    nodes.iter().flat_map(|node| &node.1).for_each(|&follower| awaited[follower] += 1);
    let mut ready: BTreeSet<_> = (0..nodes.len()).filter(|&index| awaited[index] == 0).collect();
    while let Some((work, followers)) = ready.pop_last().map(|index| &nodes[index]) {
        work()?;
        followers.iter().for_each(|&follower| awaited[follower] -= 1);
        ready.extend(followers.iter().filter(|&&follower| awaited[follower] == 0));
    }
    Ok(())
}

exports! {
    fn cuGraphCreate(_flags: u32) => Handle { Ok(add(Template(Nodes::default()))) }

    fn cuGraphDestroy(graph: Handle) { remove::<Template>(graph) }

    fn cuGraphAddEmptyNode(graph: Handle, after: *const Handle, count: usize) => Handle {
        add_node(graph, after, count, Arc::new(|| Ok(())))
    }

    fn cuGraphAddKernelNode(graph: Handle, after: *const Handle, count: usize, node: &KernelNode) => Handle {
        add_node(graph, after, count, kernel::launch(node, false)?)
    }

    fn cuGraphAddMemcpyNode(graph: Handle, after: *const Handle, count: usize, copy: &Copy3d, _context: Handle) => Handle {
        add_node(graph, after, count, transfer::copy(*copy)?.0)
    }

    fn cuGraphAddMemsetNode(graph: Handle, after: *const Handle, count: usize, fill: &Fill2d, _context: Handle) => Handle {
        add_node(graph, after, count, transfer::described_fill(*fill)?)
    }

    fn cuGraphInstantiateWithFlags(graph: Handle, _flags: u64) => Handle {
        Ok(add(Executable(Mutex::new(find::<Template>(graph).0.lock().unwrap().clone()))))
    }

    fn cuGraphExecDestroy(graph: Handle) { remove::<Executable>(graph) }

    fn cuGraphExecKernelNodeSetParams(graph: Handle, node: Handle, new: &KernelNode) {
        find::<Executable>(graph).0.lock().unwrap()[node.0].0 = kernel::launch(new, false)?;
        Ok(())
    }

    fn cuGraphLaunch(graph: Handle, stream: Handle) {
        let nodes = find::<Executable>(graph).0.lock().unwrap().clone();
        stream::submit(stream, Arc::new(move || run(&nodes)))
    }
}
