//! Finds the loops among a function's blocks.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::{Block, BlockId};

/// The jumps by which a path comes back to a block, each as the block that jumps and the loop's head. Every cycle
/// has one.
pub(super) fn back_edges(blocks: &mut [Block]) -> Vec<(BlockId, BlockId)> {
    let mut edges = Vec::new();
    let mut is_seen = vec![false; blocks.len()];
    let mut is_on_path = is_seen.clone();
    for root in 0..blocks.len() {
        // Each block of the path, with how many of its targets have been followed.
        let mut path = Vec::from_iter((!is_seen[root]).then_some((root, 0)));
        while let Some((block, followed)) = path.pop() {
            let target = blocks[block].exit.targets().get(followed).copied();
            is_seen[block] = true;
            is_on_path[block] = target.is_some();
            let Some(target) = target else { continue };
            path.push((block, followed + 1));
            edges.extend(is_on_path[target].then_some((block, target)));
            path.extend((!is_seen[target]).then_some((target, 0)));
        }
    }
    edges
}

/// The blocks of each loop: its head, and those that lead back to the head without passing it.
pub(super) fn loops(blocks: &mut [Block]) -> Vec<FxHashSet<BlockId>> {
    let mut predecessors = vec![Vec::new(); blocks.len()];
    for (id, block) in blocks.iter_mut().enumerate() {
        block.exit.targets().iter().for_each(|&target| predecessors[target].push(id));
    }
    let mut by_head = BTreeMap::new();
    for (last, head) in back_edges(blocks) {
        let members = by_head.entry(head).or_insert_with(|| FxHashSet::from_iter([head]));
        let mut pending = vec![last];
        while let Some(block) = pending.pop() {
            if members.insert(block) {
                pending.extend(&predecessors[block]);
            }
        }
    }
    by_head.into_values().collect()
}
