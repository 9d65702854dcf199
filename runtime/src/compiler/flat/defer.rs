//! Puts off the loads of a wide row, and the arithmetic on it or on wide items, until their values are needed.
//!
//! Rust reads a whole struct before it stores any of it. With hundreds of fields, that many values would be held at
//! once: they would spill out of the registers, and the C++ compiler's time would grow with the square of their number.

use device_elt_ir::Arithmetic;
use rustc_hash::{FxHashMap, FxHashSet};

use super::loops::loops;
use super::{
    Address, Array, BlockId, Function, Instruction, MAX_NARROW_SCALARS, Operand, Operation, Variable,
};

pub(super) fn defer_until_needed(arrays: &[Array], function: &mut Function) {
    let loads = function.instructions().filter(|instruction| is_movable_load(arrays, instruction));
    // A narrow row fits the registers, and loading it all at once is faster.
    if loads.count() <= MAX_NARROW_SCALARS && !function.is_wide() {
        return;
    }
    let mut deferred = take_deferrable(function, &movable_variables(arrays, function));
    for block in &mut function.blocks {
        for instruction in std::mem::take(&mut block.instructions) {
            add_deferred(&instruction.operands(), &mut deferred, &mut block.instructions);
            block.instructions.push(instruction);
        }
        add_deferred(block.exit.operands(), &mut deferred, &mut block.instructions);
    }
}

/// Whether the instruction loads from the thread's own row of an array that nothing writes.
pub(super) fn is_movable_load(arrays: &[Array], instruction: &Instruction) -> bool {
    matches!(instruction, Instruction::Load(_, Address::Column(cell))
        if cell.row.is_none() && cell.leaves.len() == 1 && !arrays[cell.array].access.writes())
}

/// The variables whose one assignment gives the same value wherever it stands.
fn movable_variables(arrays: &[Array], function: &Function) -> FxHashSet<Variable> {
    let mut assignments = FxHashMap::<Variable, usize>::default();
    for result in function.instructions().filter_map(Instruction::result) {
        *assignments.entry(result).or_default() += 1;
    }

    let mut movable = FxHashSet::default();
    for instruction in function.instructions() {
        let is_movable = match instruction {
            // A copy may belong to one of several paths that meet, and must not happen on the others. A division
            // must stay behind the test of its divisor.
            Instruction::Set(
                _,
                Operation::Copy | Operation::Arithmetic(Arithmetic::Div | Arithmetic::Rem),
                _,
            ) => false,
            Instruction::Set(..) => true,
            _ => is_movable_load(arrays, instruction),
        };
        let has_movable_operands =
            variables(&instruction.operands()).all(|operand| movable.contains(&operand));
        movable.extend(
            instruction
                .result()
                .filter(|result| is_movable && has_movable_operands && assignments[result] == 1),
        );
    }
    movable
}

/// Removes the assignment of each of the `movable` variables that only one block will use, unless that would move it
/// into a loop.
fn take_deferrable(
    function: &mut Function,
    movable: &FxHashSet<Variable>,
) -> FxHashMap<Variable, Instruction> {
    let movable_result =
        |instruction: &Instruction| instruction.result().filter(|result| movable.contains(result));
    let mut users = Users::default();
    for (id, block) in function.blocks.iter().enumerate() {
        let staying = block.instructions.iter().filter(|instruction| movable_result(instruction).is_none());
        staying.for_each(|instruction| users.add(&instruction.operands(), id));
        users.add(block.exit.operands(), id);
    }

    // This goes backwards, since where a variable is used depends on where its users have gone.
    let in_loops: FxHashSet<BlockId> = loops(&mut function.blocks).into_iter().flatten().collect();
    let mut deferred = FxHashMap::default();
    for (id, block) in function.blocks.iter_mut().enumerate().rev() {
        for instruction in block.instructions.iter().rev() {
            let Some(result) = movable_result(instruction) else { continue };
            let only_user = users
                .0
                .get(&result)
                .copied()
                .flatten()
                .filter(|&user| user == id || !in_loops.contains(&user));
            users.add(&instruction.operands(), only_user.unwrap_or(id));
            deferred.extend(only_user.map(|_| (result, instruction.clone())));
        }
        block
            .instructions
            .retain(|instruction| instruction.result().is_none_or(|result| !deferred.contains_key(&result)));
    }
    deferred
}

/// For each variable, the one block that uses it, or `None` if several do.
#[derive(Default)]
struct Users(FxHashMap<Variable, Option<BlockId>>);

impl Users {
    fn add(&mut self, operands: &[Operand], block: BlockId) {
        for variable in variables(operands) {
            self.0.entry(variable).or_insert(Some(block)).take_if(|known| *known != block);
        }
    }
}

/// Adds to `code` the deferred assignments that `operands` need, each after those that it needs in turn.
fn add_deferred(
    operands: &[Operand],
    deferred: &mut FxHashMap<Variable, Instruction>,
    code: &mut Vec<Instruction>,
) {
    for variable in variables(operands) {
        if let Some(instruction) = deferred.remove(&variable) {
            add_deferred(&instruction.operands(), deferred, code);
            code.push(instruction);
        }
    }
}

fn variables(operands: &[Operand]) -> impl Iterator<Item = Variable> {
    operands.iter().filter_map(|operand| operand.variable())
}
