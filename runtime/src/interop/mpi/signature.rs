//! What two ranks' elements must have in common. Their types' names are no part of it.

use mpi::Rank;

use crate::element::{Kind, Layout, Node};
use crate::error::Error;

/// The signature as text: a line for this library's version, which fixes the form of the messages, and a line for each
/// column and for each enum.
pub(super) fn of(layout: &Layout) -> String {
    let mut lines = vec![concat!("device-elt ", env!("CARGO_PKG_VERSION")).to_owned()];
    lines.extend(layout.leaves().iter().map(|leaf| format!("column {:?} of {}", leaf.path(), leaf.ty)));
    add_enums(&layout.root, &mut Vec::new(), &mut lines);
    lines.join("\n")
}

/// The columns alone do not say which variant a tag stands for.
fn add_enums<'a>(node: &'a Node, path: &mut Vec<&'a str>, lines: &mut Vec<String>) {
    let children = match &node.kind {
        Kind::Leaf(_) => return,
        Kind::Array { item, .. } => vec![("*", &**item)],
        Kind::Record { members, variants, .. } => {
            if !variants.is_empty() {
                let names: Vec<_> = variants.iter().map(|variant| variant.name.as_str()).collect();
                lines.push(format!("enum {:?} of {}", path.join("."), names.join(" | ")));
            }
            members.iter().map(|member| (member.name.as_str(), &member.node)).collect()
        }
    };
    for (name, child) in children {
        path.push(name);
        add_enums(child, path, lines);
        path.pop();
    }
}

/// Names the first line in which two ranks' signatures differ.
pub(super) fn difference([(first, ours), (second, theirs)]: [(Rank, String); 2]) -> Error {
    let same = ours.lines().zip(theirs.lines()).take_while(|(a, b)| a == b).count();
    let [ours, theirs] = [&ours, &theirs].map(|text| text.lines().nth(same).unwrap_or("nothing more"));
    Error::invalid(format!(
        "the element layouts differ: rank {first} has {ours}, where rank {second} has {theirs}"
    ))
}
