//! Removes what no result depends on. So a kernel names only the columns that it really reads.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Address, BufferId, Function, Instruction, Operand, Variable};

/// Where an instruction leaves a value that only the thread itself can see.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Private {
    Variable(Variable),
    Buffer(BufferId),
}

fn private_result(instruction: &Instruction) -> Option<Private> {
    match instruction {
        Instruction::Set(variable, ..) | Instruction::Load(variable, _) => Some(Private::Variable(*variable)),
        Instruction::Store(Address::Buffer { buffer, .. }, _) => Some(Private::Buffer(*buffer)),
        _ => None,
    }
}

fn variables(operands: &[Operand]) -> impl Iterator<Item = Private> {
    operands.iter().filter_map(|operand| operand.variable()).map(Private::Variable)
}

fn add_inputs(instruction: &Instruction, needed: &mut Vec<Private>) {
    needed.extend(variables(&instruction.operands()));
    if let Instruction::Load(_, Address::Buffer { buffer, .. }) = instruction {
        needed.push(Private::Buffer(*buffer));
    }
}

pub(super) fn prune(function: &mut Function) {
    let mut writers: FxHashMap<Private, Vec<&Instruction>> = FxHashMap::default();
    let mut pending = Vec::new();
    for block in &function.blocks {
        pending.extend(variables(block.exit.operands()));
        for instruction in &block.instructions {
            match private_result(instruction) {
                Some(result) => writers.entry(result).or_default().push(instruction),
                None => add_inputs(instruction, &mut pending),
            }
        }
    }

    let mut needed = FxHashSet::default();
    while let Some(private) = pending.pop() {
        if needed.insert(private) {
            writers.get(&private).into_iter().flatten().for_each(|writer| add_inputs(writer, &mut pending));
        }
    }
    for block in &mut function.blocks {
        block
            .instructions
            .retain(|instruction| private_result(instruction).is_none_or(|result| needed.contains(&result)));
    }
}
