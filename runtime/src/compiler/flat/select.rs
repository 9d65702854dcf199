//! Replaces each `if` that only chooses between values, such as an integer's `max`, with selections.
//!
//! The C++ compiler does this too, so only a wide function needs it. There a value that one instruction assigns can be
//! [put off](super::defer) until it is stored, but one that two paths assign cannot.

use super::simplify::remove_unreachable;
use super::{Block, Exit, Function, Instruction, Operand, Operation, Variable};

pub(super) fn select_without_branches(function: &mut Function) {
    let blocks = &mut function.blocks;
    for start in 0..blocks.len() {
        let Exit::Branch(condition, [yes, no]) = blocks[start].exit else { continue };
        if let (Exit::Jump(join), Exit::Jump(other_join)) = (&blocks[yes].exit, &blocks[no].exit)
            && join == other_join
            && let Some(selections) = selections(condition, &blocks[yes], &blocks[no])
        {
            blocks[start].exit = Exit::Jump(*join);
            blocks[start].instructions.extend(selections);
        }
    }
    remove_unreachable(blocks);
}

/// Instructions that do what `yes` does if `condition` holds, and otherwise what `no` does. There are some only if both
/// blocks do nothing but copy into the same variables, in the same order.
fn selections(condition: Operand, yes: &Block, no: &Block) -> Option<Vec<Instruction>> {
    if yes.instructions.len() != no.instructions.len() {
        return None;
    }
    let select = |(one, other)| {
        let [(variable, if_yes), (other_variable, if_no)] = [as_copy(one)?, as_copy(other)?];
        // The later selections test the condition again, so it must not change.
        (variable == other_variable && Operand::Variable(variable) != condition).then(|| {
            Instruction::Set(variable, Operation::Select, smallvec::smallvec![condition, if_yes, if_no])
        })
    };
    yes.instructions.iter().zip(&no.instructions).map(select).collect()
}

/// The destination and the source, if the instruction is a copy.
fn as_copy(instruction: &Instruction) -> Option<(Variable, Operand)> {
    match instruction {
        Instruction::Set(variable, Operation::Copy, operands) => Some((*variable, operands[0])),
        _ => None,
    }
}
