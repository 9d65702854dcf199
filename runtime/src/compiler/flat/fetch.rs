//! Moves the loads of a thread's own row to a function of their own, `fetch`. A kernel can then start the
//! loads of several rows before it branches on any, which is what fills the memory bus.

use std::collections::BTreeSet;

use device_elt_ir::Arithmetic;
use rustc_hash::FxHashMap;

use super::{Address, Builder, Cell, Function, Instruction, Operand, Operation};

/// Fetching more of a row would take registers that other threads need.
const MAX_FETCHED_BYTES: usize = 64;
/// The weight of a loop, which is high enough that code with a loop is never copied.
const LOOP_WEIGHT: usize = 1000;

/// An array's index, and a leaf's.
pub(super) type Column = (usize, usize);

/// The column of a cell in the thread's own row, unless that is picked at run time.
fn own_column(cell: &Cell) -> Option<Column> {
    (cell.row.is_none() && cell.leaves.len() == 1).then(|| (cell.array, cell.leaves[0]))
}

impl Function {
    pub(super) fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.blocks.iter().flat_map(|block| &block.instructions)
    }

    /// The columns that the function reaches through an index that is only known at run time.
    pub(super) fn picked_columns(&self) -> BTreeSet<Column> {
        let cells = self.instructions().filter_map(Instruction::cell).filter(|cell| cell.leaves.len() > 1);
        cells.flat_map(|cell| cell.leaves.iter().map(|&leaf| (cell.array, leaf))).collect()
    }

    pub(super) fn has_a_loop(&self) -> bool {
        self.instructions().any(|instruction| matches!(instruction, Instruction::Loop(_)))
    }

    /// Roughly how many machine instructions one copy of the function takes.
    pub(super) fn weight(&self) -> usize {
        let weight = |instruction: &Instruction| match instruction {
            Instruction::Loop(_) | Instruction::Set(_, Operation::Opaque, _) => LOOP_WEIGHT,
            Instruction::Set(_, Operation::Maths("fabs" | "fmin" | "fmax" | "fma"), _) => 1,
            Instruction::Set(_, Operation::Maths(_), _) => 30,
            Instruction::Set(_, Operation::Arithmetic(Arithmetic::Div | Arithmetic::Rem), _) => 10,
            _ => 1,
        };
        self.instructions().map(weight).sum()
    }
}

/// Makes `produce` keep some columns of its row in variables, which start as [`Operand::Fetched`], and gives
/// those columns. With `speculates`, they include those that only some paths load.
pub(super) fn fetch_ahead(builder: &mut Builder, produce: &mut Function, speculates: bool) -> Vec<Column> {
    let picked = produce.picked_columns();
    let searched = if speculates { &produce.blocks[..] } else { &produce.blocks[..1] };
    let mut columns = Vec::new();
    let mut bytes = 0;
    let mut variables = FxHashMap::default();
    let mut starts = Vec::new();
    for instruction in searched.iter().flat_map(|block| &block.instructions) {
        let Instruction::Load(_, Address::Column(cell)) = instruction else { continue };
        let Some(column @ (array, leaf)) = own_column(cell) else { continue };
        let ty = builder.arrays[array].layout.leaves()[leaf].ty;
        if picked.contains(&column) || columns.contains(&column) || bytes + ty.size() > MAX_FETCHED_BYTES {
            continue;
        }
        for lane in 0..ty.lanes() {
            let variable = builder.variable(ty.scalar);
            let fetched = Operand::Fetched(ty.scalar, columns.len(), lane);
            variables.insert((column, lane), variable);
            starts.push(Instruction::copy(variable, fetched));
        }
        bytes += ty.size();
        columns.push(column);
    }

    for block in &mut produce.blocks {
        for instruction in std::mem::take(&mut block.instructions) {
            let held = instruction.cell().and_then(|cell| variables.get(&(own_column(cell)?, cell.lane)));
            match (&instruction, held) {
                (Instruction::Load(result, _), Some(&held)) => {
                    block.instructions.push(Instruction::copy(*result, Operand::Variable(held)));
                }
                (Instruction::Store(_, value), Some(&held)) => {
                    block.instructions.extend([instruction.clone(), Instruction::copy(held, *value)]);
                }
                _ => block.instructions.push(instruction),
            }
        }
    }
    // No jump leads to the first block, so these copies run only once.
    produce.blocks[0].instructions.splice(..0, starts);
    columns
}
