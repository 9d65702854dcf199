//! Lets the rounds of a short loop overlap, although its loads are checked.
//!
//! A round cannot start its loads while the round before it may still panic. So a loop that changes only variables gets
//! a fast copy, which runs first and merely notes a failed check. After a failure the variables are put back, and the
//! loop itself runs, and panics. Every load of the copy has its guard, so no access rests on a check that it skips.
//!
//! Guards make a loop look longer than it is, so NVIDIA's compiler must also be told to unroll it.

use std::collections::BTreeSet;

use device_elt_ir::{Arithmetic, Comparison};

use super::{
    Address, Block, BlockId, Builder, Exit, Function, Instruction, LoopKind, Operand, Operation, Variable,
};
use crate::element::Scalar;

/// A longer round has enough work of its own to hide its loads.
const MAX_INSTRUCTIONS: usize = 96;
/// A longer function needs its registers for other work.
const MAX_FUNCTION_INSTRUCTIONS: usize = 512;

/// A counted loop with no loop inside, and no way out but its head's test and panics.
struct ShortLoop {
    head: BlockId,
    /// In order, so the head is first. Blocks that panic are not among them.
    blocks: Vec<BlockId>,
    may_panic: bool,
}

/// It adds blocks out of their usual order, so no later pass may rely on that order.
pub(super) fn unroll_short_loops(builder: &mut Builder, function: &mut Function) {
    if function.instructions().count() > MAX_FUNCTION_INSTRUCTIONS {
        return;
    }
    let blocks = &mut function.blocks;
    for head in 0..blocks.len() {
        let Some(found) = ShortLoop::at(blocks, head) else { continue };
        if found.may_panic && found.may_have_a_fast_copy(builder, blocks) {
            found.add_fast_copy(builder, blocks);
        } else if !found.may_panic && found.instructions(blocks).any(is_guarded_load) {
            blocks[head].instructions[0] = Instruction::Loop(LoopKind::Unrolled);
        }
    }
}

fn panics(block: &Block) -> bool {
    matches!(block.exit, Exit::Panic(..))
}

/// If the block ends by comparing with an array's length, that array. A bounds check does so, as does the head of a
/// loop over an array.
fn array_compared_with(block: &Block) -> Option<usize> {
    match block.instructions.last()? {
        Instruction::Set(_, Operation::Compare(Comparison::Lt), pair) => match pair[1] {
            Operand::Length(array) => Some(array),
            _ => None,
        },
        _ => None,
    }
}

fn is_guarded_load(instruction: &Instruction) -> bool {
    matches!(instruction, Instruction::Load(_, Address::Column(cell)) if cell.row.is_some() && !cell.is_in_bounds)
}

/// Whether the instruction may be part of a [`ShortLoop`]. A loop that indexes an array inside a value is better
/// unrolled wholly or not at all.
fn suits_unrolling(instruction: &Instruction) -> bool {
    match instruction {
        Instruction::Set(..) => true,
        _ => instruction.cell().is_some_and(|cell| cell.leaves.len() == 1),
    }
}

/// Whether the instruction does nothing but assign a variable, whatever its operands hold.
fn is_harmless(instruction: &Instruction) -> bool {
    match instruction {
        Instruction::Set(result, Operation::Arithmetic(Arithmetic::Div | Arithmetic::Rem), _) => {
            result.ty.is_float()
        }
        Instruction::Set(..) | Instruction::Load(..) | Instruction::Loop(_) => true,
        _ => false,
    }
}

impl Function {
    pub(super) fn has_an_unrolled_loop(&self) -> bool {
        self.blocks.iter().any(Block::starts_an_unrolled_loop)
    }
}

impl Block {
    pub(super) fn starts_an_unrolled_loop(&self) -> bool {
        matches!(self.instructions.first(), Some(Instruction::Loop(LoopKind::Unrolled)))
    }
}

impl ShortLoop {
    fn at(blocks: &[Block], head: BlockId) -> Option<Self> {
        let (Some(Instruction::Loop(LoopKind::Counted)), &Exit::Branch(_, [body, _])) =
            (blocks[head].instructions.first(), &blocks[head].exit)
        else {
            return None;
        };
        let mut found = Self { head, blocks: vec![head], may_panic: false };
        let mut size = blocks[head].instructions.len();
        let mut pending = BTreeSet::from([body]);
        while let Some(id) = pending.pop_first() {
            let block = &blocks[id];
            size += block.instructions.len().max(1);
            let is_in_order = found.blocks.last().is_some_and(|&last| id > last);
            if !is_in_order || size > MAX_INSTRUCTIONS || !block.instructions.iter().all(suits_unrolling) {
                return None;
            }
            found.blocks.push(id);
            let targets = match block.exit {
                Exit::Jump(target) => vec![target],
                Exit::Branch(_, [goes_on, stops] | [stops, goes_on]) if panics(&blocks[stops]) => {
                    found.may_panic = true;
                    vec![goes_on]
                }
                Exit::Branch(_, targets) => targets.into(),
                Exit::Panic(..) | Exit::Return | Exit::Skip => return None,
            };
            pending.extend(targets.into_iter().filter(|&target| target != head));
        }
        Some(found)
    }

    fn instructions<'a>(&self, blocks: &'a [Block]) -> impl Iterator<Item = &'a Instruction> {
        self.blocks.iter().flat_map(|&id| &blocks[id].instructions)
    }

    /// The loop must end at the length of an array that takes memory. A fast copy of `0..usize::MAX` would never get
    /// to its panic.
    fn may_have_a_fast_copy(&self, builder: &Builder, blocks: &[Block]) -> bool {
        let takes_memory = |array: usize| builder.arrays[array].layout.row_bytes() > 0;
        array_compared_with(&blocks[self.head]).is_some_and(takes_memory)
            && self.blocks[1..].iter().any(|&id| array_compared_with(&blocks[id]).is_some())
            && self.instructions(blocks).all(is_harmless)
    }

    /// Appends a block that saves the variables, the copy of the loop, a block that asks whether the copy has failed,
    /// and one that restores the variables. Whatever led into the loop then leads to the first of these.
    fn add_fast_copy(&self, builder: &mut Builder, blocks: &mut Vec<Block>) {
        let saving = blocks.len();
        let asking = saving + 1 + self.blocks.len();
        let restoring = asking + 1;
        for (_, block) in blocks.iter_mut().enumerate().filter(|(id, _)| !self.blocks.contains(id)) {
            block
                .exit
                .targets()
                .iter_mut()
                .filter(|target| **target == self.head)
                .for_each(|to| *to = saving);
        }

        let has_failed = builder.variable(Scalar::Bool);
        let mut saves = vec![Instruction::copy(has_failed, Operand::flag(false))];
        let mut restores = Vec::new();
        for variable in self.instructions(blocks).filter_map(Instruction::result) {
            let saved = builder.variable(variable.ty);
            saves.push(Instruction::copy(saved, Operand::Variable(variable)));
            restores.push(Instruction::copy(variable, Operand::Variable(saved)));
        }

        let mut copies = Vec::from_iter(self.blocks.iter().map(|&id| match id == self.head {
            true => without_proofs(&blocks[id]),
            false => noting_failure(builder, blocks, id, has_failed),
        }));
        copies[0].instructions[0] = Instruction::Loop(LoopKind::Unrolled);
        let after_loop = copies[0].exit.targets()[1];
        for target in copies.iter_mut().flat_map(|block| block.exit.targets()) {
            *target = self.blocks.binary_search(target).map_or(asking, |index| saving + 1 + index);
        }

        blocks.push(Block { instructions: saves, exit: Exit::Jump(saving + 1) });
        blocks.extend(copies);
        let ask = Exit::Branch(Operand::Variable(has_failed), [restoring, after_loop]);
        blocks.push(Block { instructions: Vec::new(), exit: ask });
        blocks.push(Block { instructions: restores, exit: Exit::Jump(self.head) });
    }
}

/// A copy of the block in which every load is guarded.
fn without_proofs(block: &Block) -> Block {
    let mut instructions = block.instructions.clone();
    for instruction in &mut instructions {
        if let Instruction::Load(_, Address::Column(cell)) = instruction {
            cell.is_in_bounds = false;
        }
    }
    Block { instructions, exit: block.exit.clone() }
}

/// Like [`without_proofs`]. Where the block would go on to a panic, the copy sets `has_failed` and takes the other way.
fn noting_failure(builder: &mut Builder, blocks: &[Block], id: BlockId, has_failed: Variable) -> Block {
    let mut copy = without_proofs(&blocks[id]);
    let Exit::Branch(condition, [yes, no]) = copy.exit else { return copy };
    let (fails, goes_on) = if panics(&blocks[no]) {
        let opposite = builder.variable(Scalar::Bool);
        copy.instructions.push(Instruction::Set(opposite, Operation::Not, [condition][..].into()));
        (Operand::Variable(opposite), yes)
    } else if panics(&blocks[yes]) {
        (condition, no)
    } else {
        return copy;
    };
    let either = [Operand::Variable(has_failed), fails];
    copy.instructions.push(Instruction::Set(
        has_failed,
        Operation::Arithmetic(Arithmetic::BitOr),
        either[..].into(),
    ));
    copy.exit = Exit::Jump(goes_on);
    copy
}
