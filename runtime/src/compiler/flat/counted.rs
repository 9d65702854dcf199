//! Proves that a loop ends because it counts.
//!
//! NVIDIA's assembler deletes an endless loop that has no effect, and then runs what follows as if the loop's test had
//! passed. So a loop without this proof is given an effect, which also keeps its rounds from overlapping.

use device_elt_ir::{Arithmetic, Comparison};

use super::{Block, BlockId, Exit, Function, Instruction, LoopKind, Operand, Operation, Variable};

/// The variables that hold a counter's value from the start of the round, and those that are one step on.
#[derive(Clone, Default, PartialEq)]
struct Holders {
    unchanged: Vec<Variable>,
    stepped: Vec<Variable>,
}

impl Holders {
    fn update_for(&mut self, instruction: &Instruction, step: Arithmetic) {
        let Some(result) = instruction.result() else { return };
        let is_in =
            |list: &[Variable], operand| matches!(operand, Operand::Variable(held) if list.contains(&held));
        let (is_unchanged, is_stepped) = match instruction {
            Instruction::Set(_, Operation::Copy, from) => {
                (is_in(&self.unchanged, from[0]), is_in(&self.stepped, from[0]))
            }
            Instruction::Set(_, Operation::Arithmetic(operator), pair) if *operator == step => {
                (false, is_in(&self.unchanged, pair[0]) && pair[1].bits() == Some(1))
            }
            _ => (false, false),
        };
        for (list, holds) in [(&mut self.unchanged, is_unchanged), (&mut self.stepped, is_stepped)] {
            list.retain(|&variable| variable != result);
            list.extend(holds.then_some(result));
        }
    }

    fn common(mut self, other: &Self) -> Self {
        self.unchanged.retain(|variable| other.unchanged.contains(variable));
        self.stepped.retain(|variable| other.stepped.contains(variable));
        self
    }
}

pub(super) fn mark_counted_loops(function: &mut Function) {
    for head in 0..function.blocks.len() {
        let starts_a_loop = matches!(function.blocks[head].instructions.first(), Some(Instruction::Loop(_)));
        if starts_a_loop {
            let is_counted = counters(&function.blocks[head])
                .any(|(counter, step)| counts(&function.blocks, head, counter, step));
            function.blocks[head].instructions[0] =
                Instruction::Loop(if is_counted { LoopKind::Counted } else { LoopKind::MayBeEndless });
        }
    }
}

/// The possible counters of a loop that goes on only while `low < high`: `low` if it rises, and `high` if it falls.
fn counters(head: &Block) -> impl Iterator<Item = (Variable, Arithmetic)> {
    let is_set_here =
        |variable| head.instructions.iter().any(|instruction| instruction.result() == Some(variable));
    let compared = match (&head.exit, head.instructions.last()) {
        (
            Exit::Branch(condition, _),
            Some(Instruction::Set(test, Operation::Compare(Comparison::Lt), pair)),
        ) if *condition == Operand::Variable(*test) => &pair[..],
        _ => &[],
    };
    compared.iter().zip([Arithmetic::Add, Arithmetic::Sub]).filter_map(
        move |(operand, step)| match *operand {
            Operand::Variable(counter) if counter.ty.is_integer() && !is_set_here(counter) => {
                Some((counter, step))
            }
            _ => None,
        },
    )
}

/// Whether every way back to `head` has passed the head's test and stepped the counter. The test then fails at the
/// limit of the counter's type, at the latest. A loop's blocks come after its head, and an outer loop's before.
fn counts(blocks: &[Block], head: BlockId, counter: Variable, step: Arithmetic) -> bool {
    let mut on_entry = std::collections::BTreeMap::new();
    let mut pending = vec![(head, Holders { unchanged: vec![counter], stepped: Vec::new() })];
    while let Some((block, mut holders)) = pending.pop() {
        blocks[block].instructions.iter().for_each(|instruction| holders.update_for(instruction, step));
        let edges = match blocks[block].exit {
            Exit::Jump(target) => vec![(target, holders)],
            Exit::Branch(_, [yes, no]) if block == head => vec![(yes, holders), (no, Holders::default())],
            Exit::Branch(_, [yes, no]) => vec![(yes, holders.clone()), (no, holders)],
            Exit::Panic(..) | Exit::Return | Exit::Skip => Vec::new(),
        };
        for (target, holders) in edges {
            if target == head && !holders.stepped.contains(&counter) {
                return false;
            }
            let known: Option<&Holders> = on_entry.get(&target);
            let merged = known.map_or_else(|| holders.clone(), |known| known.clone().common(&holders));
            if target > head && known != Some(&merged) {
                on_entry.insert(target, merged.clone());
                pending.push((target, merged));
            }
        }
    }
    true
}
