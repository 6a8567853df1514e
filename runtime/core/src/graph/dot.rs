//! A graph in Graphviz's language.

use super::Graph;
use crate::Command;
use crate::transfer::Extent;

fn bytes(extent: Extent) -> String {
    format!("{} x {} x {} bytes", extent.width, extent.height, extent.depth)
}

/// A node's kind, and its parameters.
fn describe(command: &Command) -> (String, String) {
    let (kind, details) = match command {
        Command::Launch(launch) => {
            let (name, shape) = (launch.kernel.function.name.to_string_lossy(), launch.shape);
            let details =
                format!("grid {:?}, block {:?}, shared {}", shape.grid, shape.block, shape.dynamic_shared);
            return (format!("KERNEL {name}"), details);
        }
        Command::Copy(copy) => (
            "MEMCPY",
            format!("{} from {:#x} to {:#x}", bytes(copy.extent), copy.from.address(), copy.to.address()),
        ),
        Command::Fill(fill) => {
            let value = u64::from_le_bytes(fill.value);
            ("MEMSET", format!("{} at {:#x} with {value:#x}", bytes(fill.extent), fill.to.address()))
        }
        Command::Allocate(memory) => ("MEM_ALLOC", format!("{:#x}", memory.address())),
        Command::Free(memory) => ("MEM_FREE", format!("{:#x}", memory.address())),
        Command::Record(event) => ("EVENT_RECORD", format!("{:#x}", event.id)),
        Command::Wait(event) => ("EVENT_WAIT", format!("{:#x}", event.id)),
        Command::WaitValue(wait) => ("WAIT_VALUE", format!("{:#x}", wait.word.address())),
        Command::Call(_) | Command::Engine(_) => ("HOST", String::new()),
        Command::Graph(_) => ("CHILD_GRAPH", String::new()),
        Command::Empty => ("EMPTY", String::new()),
    };
    (kind.into(), details)
}

impl Graph {
    pub fn to_dot(&self, verbose: bool) -> String {
        format!("digraph dot {{\n{}}}\n", self.cluster(verbose))
    }

    fn cluster(&self, verbose: bool) -> String {
        let mut text = format!("subgraph cluster_{} {{\n", self.id);
        let mut children = String::new();
        let table = self.body.lock().table.clone();
        for (slot, node) in table.iter() {
            let id = table.id(slot);
            let (kind, details) = describe(&node.content.command);
            let label = if verbose && !details.is_empty() { format!("{kind}\n{details}") } else { kind };
            text += &format!("node_{id} [label={label:?}];\n");
            text.extend(
                table.dependencies(slot).map(|from| format!("node_{} -> node_{id};\n", table.id(from))),
            );
            if let Command::Graph(child) = &node.content.command {
                children += &child.cluster(verbose);
            }
        }
        text + "}\n" + &children
    }
}
