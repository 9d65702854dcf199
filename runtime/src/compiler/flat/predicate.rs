//! Takes the branches out of a short `if` that pushes to the thread's list.
//!
//! NVIDIA's compiler keeps the branch around such a store, since the address takes several instructions. A round of the
//! enclosing loop then cannot start its loads before the last round has ended. So here all paths of the `if` are run
//! one after another, and each assignment and store takes effect only if its path is the one that would have been taken.

use std::collections::BTreeMap;

use device_elt_ir::Arithmetic;
use rustc_hash::FxHashMap;

use super::simplify::remove_unreachable;
use super::{
    Access, Address, Block, BlockId, Builder, Cell, Exit, Function, Instruction, Operand, Operation, Variable,
};
use crate::element::Scalar;

/// A longer `if` is worth skipping.
const MAX_INSTRUCTIONS: usize = 16;

pub(super) fn predicate_pushes(builder: &mut Builder, function: &mut Function) {
    if !builder.arrays.iter().any(|array| matches!(array.access, Access::WriteList(_))) {
        return;
    }
    let mut assignments = FxHashMap::default();
    for variable in function.instructions().filter_map(Instruction::result) {
        *assignments.entry(variable).or_default() += 1;
    }
    for start in 0..function.blocks.len() {
        let mut paths =
            Paths { builder, assignments: &assignments, pending: BTreeMap::new(), code: Vec::new() };
        if let Some(join) = paths.run_all(&function.blocks, start) {
            function.blocks[start].instructions.append(&mut paths.code);
            function.blocks[start].exit = Exit::Jump(join);
        }
    }
    remove_unreachable(&mut function.blocks);
}

/// The paths from one branch, as straight code.
struct Paths<'a> {
    builder: &'a mut Builder,
    /// How many instructions of the function assign each variable.
    assignments: &'a FxHashMap<Variable, usize>,
    /// The blocks that are yet to be added, each with the condition under which it is reached.
    pending: BTreeMap<BlockId, Operand>,
    code: Vec<Instruction>,
}

impl Paths<'_> {
    /// Gives the block in which the paths from `start` meet, if they are short and one of them stores to a list.
    fn run_all(&mut self, blocks: &[Block], start: BlockId) -> Option<BlockId> {
        self.follow(start, &blocks[start].exit, Operand::flag(true))?;
        let mut instruction_count = 0;
        loop {
            // Only edges to later blocks are followed, so every way to the first pending block is known.
            let (block, is_reached) = self.pending.pop_first()?;
            if self.pending.is_empty() {
                return self
                    .code
                    .iter()
                    .any(|added| matches!(added, Instruction::StoreIf(..)))
                    .then_some(block);
            }
            instruction_count += blocks[block].instructions.len();
            if instruction_count > MAX_INSTRUCTIONS {
                return None;
            }
            blocks[block]
                .instructions
                .iter()
                .try_for_each(|instruction| self.add(instruction, is_reached))?;
            self.follow(block, &blocks[block].exit, is_reached)?;
        }
    }

    fn follow(&mut self, block: BlockId, exit: &Exit, is_reached: Operand) -> Option<()> {
        let edges = match *exit {
            Exit::Jump(target) => vec![(target, is_reached)],
            Exit::Branch(condition, [yes, no]) => {
                let opposite = self.compute(Scalar::Bool, Operation::Not, &[condition]);
                let to_yes = self.combine(Arithmetic::BitAnd, is_reached, condition);
                let to_no = self.combine(Arithmetic::BitAnd, is_reached, opposite);
                vec![(yes, to_yes), (no, to_no)]
            }
            Exit::Panic(..) | Exit::Return | Exit::Skip => return None,
        };
        for (target, mut is_taken) in edges {
            if target <= block {
                return None;
            }
            if let Some(&by_another_edge) = self.pending.get(&target) {
                is_taken = self.combine(Arithmetic::BitOr, by_another_edge, is_taken);
            }
            self.pending.insert(target, is_taken);
        }
        Some(())
    }

    /// `None` if the instruction is slow, or is not defined for all operands.
    fn add(&mut self, instruction: &Instruction, is_reached: Operand) -> Option<()> {
        match instruction {
            Instruction::Set(_, Operation::Arithmetic(Arithmetic::Div | Arithmetic::Rem), _)
            | Instruction::Set(_, Operation::Maths(_), _) => return None,
            // Such an intermediate result is read only on paths that have computed it.
            Instruction::Set(result, operation, _)
                if *operation != Operation::Copy && self.assignments.get(result) == Some(&1) =>
            {
                self.code.push(instruction.clone());
            }
            Instruction::Set(result, operation, operands) => {
                let value = self.compute(result.ty, *operation, operands);
                let choice = [is_reached, value, Operand::Variable(*result)];
                self.code.push(Instruction::Set(*result, Operation::Select, choice.into()));
            }
            Instruction::Store(Address::Column(cell), value)
                if matches!(self.builder.arrays[cell.array].access, Access::WriteList(_)) =>
            {
                // A store without a branch works out its address in any case, so a pick must not be part of that.
                if cell.leaves.len() > 1 {
                    return None;
                }
                // The store gets its guard back, so its safety does not rest on this file.
                let cell = Cell { is_in_bounds: false, ..cell.clone() };
                self.code.push(Instruction::StoreIf(is_reached, cell, *value));
            }
            _ => return None,
        }
        Some(())
    }

    fn combine(&mut self, operator: Arithmetic, first: Operand, second: Operand) -> Operand {
        self.compute(Scalar::Bool, Operation::Arithmetic(operator), &[first, second])
    }

    fn compute(&mut self, ty: Scalar, operation: Operation, operands: &[Operand]) -> Operand {
        let result = self.builder.variable(ty);
        self.code.push(Instruction::Set(result, operation, operands.into()));
        Operand::Variable(result)
    }
}
