//! Drops each bounds check and each guard that an earlier comparison has settled. NVIDIA's compiler keeps
//! most of them, and does not unroll a loop that can panic.
//!
//! A fact holds at a point only if it holds on every path to it, and no variable in it has been assigned since.

use device_elt_ir::Comparison;

use super::{Address, Block, Cell, Exit, Function, Instruction, Operand, Operation, Variable};
use crate::element::Scalar;

/// Beyond this many facts the oldest are forgotten, which keeps the work linear.
const MAX_FACTS: usize = 48;

#[derive(Clone, Copy, PartialEq)]
enum Fact {
    /// The variable is a copy of this operand.
    Copy(Variable, Operand),
    /// The variable says whether the first operand is less than the second.
    Test(Variable, [Operand; 2]),
    Less([Operand; 2]),
}

impl Fact {
    fn mentions(self, variable: Variable) -> bool {
        let operand = Operand::Variable(variable);
        match self {
            Self::Copy(copy, original) => copy == variable || original == operand,
            Self::Test(result, pair) => result == variable || pair.contains(&operand),
            Self::Less(pair) => pair.contains(&operand),
        }
    }
}

/// What is known of `usize`s at one point.
#[derive(Clone, Default)]
struct Facts(Vec<Fact>);

impl Facts {
    fn add(&mut self, fact: Fact) {
        self.0.retain(|known| *known != fact);
        if self.0.len() == MAX_FACTS {
            self.0.remove(0);
        }
        self.0.push(fact);
    }

    /// The operand, what it is a copy of, and so on. The chain has no cycle, since assigning a variable
    /// forgets its copies.
    fn equals_of(&self, operand: Operand) -> impl Iterator<Item = Operand> {
        std::iter::successors(Some(operand), |&operand| {
            self.0.iter().find_map(|fact| match *fact {
                Fact::Copy(copy, original) if Operand::Variable(copy) == operand => Some(original),
                _ => None,
            })
        })
    }

    /// Each fact that means `low < high`, where either side may be replaced with what it is a copy of.
    fn ways_to_say_less(&self, [low, high]: [Operand; 2]) -> impl Iterator<Item = Fact> {
        self.equals_of(low).flat_map(move |low| self.equals_of(high).map(move |high| Fact::Less([low, high])))
    }

    fn is_less(&self, pair: [Operand; 2]) -> bool {
        self.ways_to_say_less(pair).any(|fact| self.0.contains(&fact))
    }

    /// The operands that `condition` has compared.
    fn tested_by(&self, condition: Operand) -> Option<[Operand; 2]> {
        self.0.iter().find_map(|fact| match *fact {
            Fact::Test(result, pair) if Operand::Variable(result) == condition => Some(pair),
            _ => None,
        })
    }

    fn update_for(&mut self, instruction: &Instruction) {
        let Some(result) = instruction.result() else { return };
        self.0.retain(|fact| !fact.mentions(result));
        let Instruction::Set(_, operation, operands) = instruction else { return };
        if operands[0].ty() != Scalar::Usize || operands.contains(&Operand::Variable(result)) {
            return;
        }
        match operation {
            Operation::Copy => self.add(Fact::Copy(result, operands[0])),
            Operation::Compare(Comparison::Lt) => self.add(Fact::Test(result, [operands[0], operands[1]])),
            _ => {}
        }
    }

    /// Keeps only the facts that `other` has too, and says whether any were lost.
    fn narrow_to(&mut self, other: &Self) -> bool {
        let count = self.0.len();
        self.0.retain(|fact| other.0.contains(fact));
        self.0.len() < count
    }
}

/// What holds at the start of each block that can be reached.
fn facts_on_entry(blocks: &[Block]) -> Vec<Option<Facts>> {
    let mut on_entry = vec![None; blocks.len()];
    on_entry[0] = Some(Facts::default());
    let mut pending = std::collections::BTreeSet::from([0]);
    while let Some(block) = pending.pop_first() {
        let mut facts: Facts = on_entry[block].clone().unwrap_or_default();
        blocks[block].instructions.iter().for_each(|instruction| facts.update_for(instruction));
        let mut lead_to = |target: usize, facts: Facts| {
            let has_changed = match &mut on_entry[target] {
                Some(known) => known.narrow_to(&facts),
                unreached => unreached.replace(facts).is_none(),
            };
            pending.extend(has_changed.then_some(target));
        };
        match blocks[block].exit {
            Exit::Jump(target) => lead_to(target, facts),
            Exit::Branch(condition, [yes, no]) => {
                lead_to(no, facts.clone());
                if let Some(pair) = facts.tested_by(condition) {
                    Vec::from_iter(facts.ways_to_say_less(pair)).into_iter().for_each(|fact| facts.add(fact));
                }
                lead_to(yes, facts);
            }
            Exit::Panic(..) | Exit::Return | Exit::Skip => {}
        }
    }
    on_entry
}

pub(super) fn drop_settled_checks(function: &mut Function) {
    let on_entry = facts_on_entry(&function.blocks);
    for (block, facts) in function.blocks.iter_mut().zip(on_entry) {
        let mut facts = facts.unwrap_or_default();
        for instruction in &mut block.instructions {
            if let Instruction::Load(_, Address::Column(cell))
            | Instruction::Store(Address::Column(cell), _)
            | Instruction::Atomic(_, _, cell, _) = instruction
            {
                let Cell { array, row, .. } = *cell;
                cell.is_in_bounds = row.is_some_and(|row| facts.is_less([row, Operand::Length(array)]));
            }
            facts.update_for(instruction);
        }
        if let Exit::Branch(condition, [yes, _]) = block.exit
            && facts.tested_by(condition).is_some_and(|pair| facts.is_less(pair))
        {
            block.exit = Exit::Jump(yes);
        }
    }
}
