//! Gives each loop one header. A loop that is entered in several places gets a switch before them.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::ir::{BlockId, Function, Terminator, Type};
use crate::{Result, limits};

/// The function must have no block parameters and no unreachable blocks.
pub fn run(function: &mut Function) -> Result<()> {
    let predecessors = function.predecessors();
    let mut tangles = Vec::new();
    find_tangles(&predecessors, &Vec::from_iter(1..predecessors.len()), 0, &mut tangles)?;
    let mut detours = FxHashMap::default();
    for entries in tangles {
        function.build(|b| {
            let (header, choice) = (b.new_block(), b.new_reg(Type::I32));
            let mut cases: Vec<_> = (0..).zip(entries.iter().copied()).collect();
            // Each edge has its own detour, so that the header is the loop's only way in.
            for &(number, entry) in &cases {
                for &from in &predecessors[entry] {
                    b.move_to(b.new_block());
                    b.set(choice, number as i64);
                    b.jump(header);
                    detours.insert((from, entry), b.current_block());
                }
            }
            cases.remove(0);
            b.move_to(header);
            b.terminate(Terminator::Switch { value: choice.into(), cases, default: entries[0] });
        });
    }
    for (from, block) in function.blocks.iter_mut().enumerate() {
        block.terminator.retarget(|to| detours.get(&(from, to)).copied().unwrap_or(to));
    }
    Ok(())
}

/// Collects the entries of each cycle among `blocks` that has several. Without its entries, what is left of a cycle
/// holds its inner ones.
fn find_tangles(
    predecessors: &[SmallVec<[BlockId; 2]>],
    blocks: &[BlockId],
    depth: u64,
    tangles: &mut Vec<Vec<BlockId>>,
) -> Result<()> {
    limits::NESTING.check(depth)?;
    let mut graph = DiGraph::<BlockId, ()>::new();
    let nodes: FxHashMap<_, _> = blocks.iter().map(|&block| (block, graph.add_node(block))).collect();
    for block in blocks {
        for &from in predecessors[*block].iter().filter_map(|from| nodes.get(from)) {
            graph.add_edge(from, nodes[block], ());
        }
    }
    for cycle in kosaraju_scc(&graph).into_iter().filter(|component| component.len() > 1) {
        let members = cycle.iter().map(|&node| graph[node]);
        let inside: FxHashSet<_> = members.clone().collect();
        let (entries, rest): (Vec<_>, Vec<_>) =
            members.partition(|&block| predecessors[block].iter().any(|from| !inside.contains(from)));
        tangles.extend(Some(entries).filter(|entries| entries.len() > 1));
        find_tangles(predecessors, &rest, depth + 1, tangles)?;
    }
    Ok(())
}
