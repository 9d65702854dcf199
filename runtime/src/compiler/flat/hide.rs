//! Hides from NVRTC the comparisons for which it would end a loop too early.
//!
//! Take a loop that is left when `start + round < start`, which is how a sum is checked for overflow. For GPUs before
//! Blackwell, NVRTC 12.8 and 13 run only its first round. They go wrong on an exit that is taken when a strict
//! comparison holds, if one side is a counter that starts at a constant distance from the other side.
//!
//! Which values are so related, and which tests lead to an exit, shows only after NVRTC's own optimisations. So in a
//! loop, the operands of every ordering test of integers are made opaque, except where the fault cannot arise.

use device_elt_ir::{Arithmetic, Comparison};

use super::loops::loops;
use super::{Block, BlockId, Builder, Exit, Function, Instruction, Operand, Operation};
use crate::element::Scalar;

pub(super) fn hide_comparisons(builder: &mut Builder, function: &mut Function) {
    let loops = loops(&mut function.blocks);
    for (id, block) in function.blocks.iter_mut().enumerate() {
        let mut enclosing = loops.iter().filter(|blocks| blocks.contains(&id)).peekable();
        if enclosing.peek().is_none() {
            continue;
        }
        // A loop's usual test and a bounds check leave when `index < end` fails. NVRTC gets those right, and needs
        // to see them to unroll the loop.
        let ends_with_usual_test =
            target_when_equal(block).is_some_and(|target| enclosing.any(|blocks| !blocks.contains(&target)));
        let usual_test = block.instructions.pop_if(|_| ends_with_usual_test);
        for mut instruction in std::mem::take(&mut block.instructions) {
            for operand in operands_to_hide(&mut instruction) {
                let hidden = builder.variable(operand.ty());
                block.instructions.push(Instruction::Set(
                    hidden,
                    Operation::Opaque,
                    smallvec::smallvec![*operand],
                ));
                *operand = Operand::Variable(hidden);
            }
            block.instructions.push(instruction);
        }
        block.instructions.extend(usual_test);
    }
}

/// The operands of an ordering test of two integers. Any other instruction has none, and nor does a test against a
/// constant, which NVRTC compiles correctly.
fn operands_to_hide(instruction: &mut Instruction) -> &mut [Operand] {
    use Comparison::{Ge, Gt, Le, Lt};
    let is_unknown_integer = |operand: &Operand| {
        operand.bits().is_none() && (operand.ty().is_integer() || operand.ty() == Scalar::Char)
    };
    let Instruction::Set(
        _,
        Operation::Compare(Lt | Le | Gt | Ge) | Operation::Overflows(Arithmetic::Add | Arithmetic::Sub),
        operands,
    ) = instruction
    else {
        return &mut [];
    };
    if operands.iter().all(is_unknown_integer) { operands } else { &mut [] }
}

/// If the block ends by branching on an ordering test, where it goes when the two sides are equal.
fn target_when_equal(block: &Block) -> Option<BlockId> {
    let (Instruction::Set(test, Operation::Compare(comparison), _), &Exit::Branch(condition, [yes, no])) =
        (block.instructions.last()?, &block.exit)
    else {
        return None;
    };
    match comparison {
        _ if condition != Operand::Variable(*test) => None,
        Comparison::Lt | Comparison::Gt => Some(no),
        Comparison::Le | Comparison::Ge => Some(yes),
        Comparison::Eq | Comparison::Ne => None,
    }
}
