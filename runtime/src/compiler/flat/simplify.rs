//! Straightens the control flow, so that the C++ compiler recognises its loops.
//!
//! A `for` asks its iterator for an `Option`, and then tests that. The paths for `Some` and `None` meet
//! before the test, which hides from NVIDIA's compiler that the counter rises in every round. That compiler
//! then unrolls nothing, and keeps each bounds check.

use rustc_hash::FxHashMap;

use super::bounds::drop_settled_checks;
use super::fold::fold;
use super::loops::back_edges;
use super::{Block, BlockId, Exit, Function, Instruction, Operand, Operation, Variable};

/// The most instructions that are copied to settle one branch.
const MAX_COPIED: usize = 16;

/// The variables that hold a constant at some point.
#[derive(Default)]
struct Known(FxHashMap<Variable, Operand>);

impl Known {
    fn resolve(&self, operand: Operand) -> Operand {
        match operand {
            Operand::Variable(variable) => self.0.get(&variable).copied().unwrap_or(operand),
            _ => operand,
        }
    }

    fn update_for(&mut self, instructions: &[Instruction]) {
        for instruction in instructions {
            let Some(result) = instruction.result() else { continue };
            let value = match instruction {
                Instruction::Set(_, Operation::Copy, operands) => Some(self.resolve(operands[0])),
                Instruction::Set(_, operation, operands) => {
                    let mut operands = operands.clone();
                    operands.iter_mut().for_each(|operand| *operand = self.resolve(*operand));
                    fold(*operation, &operands, result.ty)
                }
                _ => None,
            };
            match value {
                Some(constant @ Operand::Constant(..)) => self.0.insert(result, constant),
                _ => self.0.remove(&result),
            };
        }
    }
}

impl Exit {
    pub(super) fn targets(&mut self) -> &mut [BlockId] {
        match self {
            Self::Jump(target) => std::slice::from_mut(target),
            Self::Branch(_, targets) => targets,
            Self::Panic(..) | Self::Return | Self::Skip => &mut [],
        }
    }
}

pub(super) fn simplify(function: &mut Function) {
    let mut is_loop_head = vec![false; function.blocks.len()];
    back_edges(&mut function.blocks).into_iter().for_each(|(_, head)| is_loop_head[head] = true);
    (0..function.blocks.len())
        .for_each(|block| skip_settled_branches(&mut function.blocks, block, &is_loop_head));
    drop_settled_checks(function);
    remove_unreachable(&mut function.blocks);
}

/// Where the constants that the block `start` assigns settle a branch shortly after it, `start` gets a copy
/// of the instructions in between, and jumps straight to the branch's outcome.
fn skip_settled_branches(blocks: &mut [Block], start: BlockId, is_loop_head: &[bool]) {
    let Exit::Jump(mut next) = blocks[start].exit else { return };
    let mut known = Known::default();
    known.update_for(&blocks[start].instructions);
    let mut copied = Vec::new();
    while !is_loop_head[next] && copied.len() + blocks[next].instructions.len() <= MAX_COPIED {
        copied.extend_from_slice(&blocks[next].instructions);
        known.update_for(&blocks[next].instructions);
        match blocks[next].exit {
            Exit::Jump(target) => next = target,
            Exit::Branch(condition, [yes, no]) => {
                let Some(holds) = known.resolve(condition).bits() else { return };
                next = if holds != 0 { yes } else { no };
                blocks[start].instructions.append(&mut copied);
                blocks[start].exit = Exit::Jump(next);
            }
            Exit::Panic(..) | Exit::Return | Exit::Skip => return,
        }
    }
}

/// The remaining blocks keep their order.
pub(super) fn remove_unreachable(blocks: &mut Vec<Block>) {
    let mut is_reached = vec![false; blocks.len()];
    let mut pending = vec![0];
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut is_reached[block], true) {
            pending.extend_from_slice(blocks[block].exit.targets());
        }
    }
    let reached: Vec<BlockId> = (0..blocks.len()).filter(|&block| is_reached[block]).collect();
    *blocks = reached.iter().map(|&block| std::mem::take(&mut blocks[block])).collect();
    for target in blocks.iter_mut().flat_map(|block| block.exit.targets()) {
        *target = reached.partition_point(|block| block < target);
    }
}
