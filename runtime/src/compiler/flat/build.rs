//! Adds instructions, each of which is checked.

use device_elt_ir::Arithmetic;
use rustc_hash::FxHashSet;

use super::check::{self, Use};
use super::fold::fold;
use super::item::ItemLayout;
use super::{
    Access, Address, Array, Block, BlockId, Buffer, BufferId, Cell, Checked, Contents, Exit, Function,
    Instruction, ItemRole, LoopKind, Operand, Operation, Role, Variable,
};
use crate::element::Scalar;

pub(in crate::compiler) struct Builder {
    pub(super) arrays: Vec<Array>,
    pub(super) buffers: Vec<Buffer>,
    pub(super) functions: Vec<Function>,
    pub(in crate::compiler) item: ItemLayout,
    /// The role of the function that is being built.
    pub(in crate::compiler) role: Role,
    blocks: Vec<Block>,
    /// The block that new instructions go to.
    pub(in crate::compiler) current: BlockId,
    /// The `u64`s that were cast from a `u32`.
    widened: FxHashSet<Variable>,
    variable_count: u32,
    instruction_count: usize,
}

/// A point to go back to.
#[derive(Clone, Copy)]
pub(in crate::compiler) struct Mark {
    blocks: usize,
    current: BlockId,
    instruction_count: usize,
}

impl Builder {
    pub(in crate::compiler) fn new(arrays: Vec<Array>) -> Self {
        Self {
            arrays,
            buffers: Vec::new(),
            functions: Vec::new(),
            item: ItemLayout::default(),
            role: Role::Produce,
            blocks: vec![Block::default()],
            current: 0,
            widened: FxHashSet::default(),
            variable_count: 0,
            instruction_count: 0,
        }
    }

    /// Keeps what has been built so far, and starts another function.
    pub(in crate::compiler) fn finish_function(&mut self) {
        let blocks = std::mem::replace(&mut self.blocks, vec![Block::default()]);
        self.functions.push(Function { role: self.role, blocks });
        self.current = 0;
    }

    pub(in crate::compiler) fn access_of(&self, array: usize) -> Access {
        self.arrays[array].access
    }

    pub(in crate::compiler) fn instruction_count(&self) -> usize {
        self.instruction_count
    }

    pub(in crate::compiler) fn new_block(&mut self) -> BlockId {
        self.blocks.push(Block::default());
        self.blocks.len() - 1
    }

    /// Goes on in a new block, which nothing leads to yet and which [`undo`](Self::undo) takes back.
    pub(in crate::compiler) fn start_trial(&mut self) -> Mark {
        let mark = Mark {
            blocks: self.blocks.len(),
            current: self.current,
            instruction_count: self.instruction_count,
        };
        self.current = self.new_block();
        mark
    }

    /// Takes back a trial's blocks. Variables and buffers are kept, so that an operand from the trial still
    /// has its type.
    pub(in crate::compiler) fn undo(&mut self, mark: Mark) {
        self.blocks.truncate(mark.blocks);
        self.current = mark.current;
        self.instruction_count = mark.instruction_count;
    }

    pub(in crate::compiler) fn end_block(&mut self, exit: Exit) -> Checked<()> {
        if let Exit::Branch(condition, _) = exit {
            check::same_type(Scalar::Bool, condition)?;
        }
        self.blocks[self.current].exit = exit;
        Ok(())
    }

    /// A new variable, which is zero until it is assigned.
    pub(in crate::compiler) fn variable(&mut self, ty: Scalar) -> Variable {
        self.variable_count += 1;
        Variable { ty, number: self.variable_count }
    }

    fn push(&mut self, instruction: Instruction) {
        self.instruction_count += 1;
        self.blocks[self.current].instructions.push(instruction);
    }

    pub(in crate::compiler) fn compute(
        &mut self,
        operation: Operation,
        operands: &[Operand],
    ) -> Checked<Operand> {
        let ty = check::result_type(operation, operands)?;
        if let Some(known) = fold(operation, operands, ty) {
            return Ok(known);
        }
        let result = self.variable(ty);
        let operation = match (operation, ty) {
            (Operation::Cast(_), Scalar::U64) if operands[0].ty() == Scalar::U32 => {
                self.widened.insert(result);
                operation
            }
            (Operation::Arithmetic(Arithmetic::Mul), Scalar::U64)
                if operands.iter().all(|&factor| self.fits_32_bits(factor)) =>
            {
                Operation::WideningMul
            }
            _ => operation,
        };
        self.push(Instruction::Set(result, operation, operands.into()));
        Ok(Operand::Variable(result))
    }

    fn fits_32_bits(&self, operand: Operand) -> bool {
        match operand {
            Operand::Variable(variable) => self.widened.contains(&variable),
            _ => operand.bits().is_some_and(|bits| bits <= u32::MAX.into()),
        }
    }

    pub(in crate::compiler) fn assign(&mut self, variable: Variable, value: Operand) -> Checked<()> {
        check::same_type(variable.ty, value)?;
        self.push(Instruction::copy(variable, value));
        Ok(())
    }

    /// A new buffer. `len` must not be zero, and must equal the number of values if `contents` lists them.
    pub(in crate::compiler) fn buffer(&mut self, ty: Scalar, len: usize, mut contents: Contents) -> BufferId {
        // The row and the pick are copied, so that the buffer does not move if their variables are assigned later.
        if let Contents::AliasOf(Address::Column(cell)) = &mut contents {
            for operand in
                cell.row.iter_mut().chain([&mut cell.pick]).filter(|operand| operand.bits().is_none())
            {
                let copy = self.variable(operand.ty());
                self.push(Instruction::copy(copy, std::mem::replace(operand, Operand::Variable(copy))));
            }
        }
        assert!(match &contents {
            Contents::Local | Contents::AliasOf(_) => len > 0,
            Contents::Constant(values) => len > 0 && values.len() == len,
            Contents::Captured(offsets) => len > 0 && offsets.len() == len,
        });
        self.buffers.push(Buffer { ty, len, contents });
        self.buffers.len() - 1
    }

    /// Whether the buffer holds the same values whenever it is read.
    pub(in crate::compiler) fn is_fixed(&self, buffer: BufferId) -> bool {
        matches!(self.buffers[buffer].contents, Contents::Constant(_) | Contents::Captured(_))
    }

    /// Whether any buffer lies in columns or in an item, as the long arrays of a wide element do.
    pub(in crate::compiler) fn has_buffers_elsewhere(&self) -> bool {
        self.buffers.iter().any(|buffer| matches!(buffer.contents, Contents::AliasOf(_)))
    }

    /// Turns an address in a buffer that lies elsewhere into the column or item that it means. Any other
    /// stays as it is.
    fn resolved(&mut self, address: Address) -> Checked<Address> {
        let Address::Buffer { buffer, index } = address else { return Ok(address) };
        let Contents::AliasOf(first) = &self.buffers[buffer].contents else { return Ok(address) };
        let mut real = first.clone();
        let pick = real.pick_mut();
        *pick = self.compute(Operation::Arithmetic(Arithmetic::Add), &[*pick, index])?;
        // One column needs no table of addresses.
        if let Address::Column(cell) = &mut real
            && let Some(&leaf) = cell.pick.bits().and_then(|pick| cell.leaves.get(pick as usize))
        {
            cell.leaves = [leaf].into();
            cell.pick = Operand::index(0);
        }
        self.resolved(real)
    }

    fn address_type(&self, address: &Address, usage: Use) -> Checked<Scalar> {
        match address {
            Address::Column(cell) => check::cell_type(&self.arrays, cell, usage, self.role),
            Address::Item { role, positions, pick } => {
                check::same_type(Scalar::Usize, *pick)?;
                check::item_use(*role, usage, self.role)?;
                Ok(self.item.spacing(positions).ok_or("it uses a scalar that the item does not have")?.0)
            }
            Address::Buffer { buffer, index } => {
                check::same_type(Scalar::Usize, *index)?;
                if usage == Use::Store && self.is_fixed(*buffer) {
                    return Err("it changes a constant or a captured value".into());
                }
                Ok(self.buffers[*buffer].ty)
            }
        }
    }

    pub(in crate::compiler) fn load(&mut self, address: Address) -> Checked<Operand> {
        let address = self.resolved(address)?;
        let ty = self.address_type(&address, Use::Load)?;
        if let Address::Item { role: ItemRole::Given(item), positions, pick: Operand::Constant(_, pick) } =
            &address
            && let Some(&position) = positions.get(*pick as usize)
        {
            return Ok(Operand::Item(ty, *item, position));
        }
        if let Address::Buffer { buffer, index: Operand::Constant(_, index) } = address {
            let known = match &self.buffers[buffer].contents {
                Contents::Constant(values) => values.get(index as usize).map(|&bits| Operand::of(ty, bits)),
                Contents::Captured(offsets) => {
                    offsets.get(index as usize).map(|&at| Operand::Captured(ty, at))
                }
                Contents::Local | Contents::AliasOf(_) => None,
            };
            if let Some(known) = known {
                return Ok(known);
            }
        }
        let result = self.variable(ty);
        self.push(Instruction::Load(result, address));
        Ok(Operand::Variable(result))
    }

    pub(in crate::compiler) fn store(&mut self, address: Address, value: Operand) -> Checked<()> {
        let address = self.resolved(address)?;
        check::same_type(self.address_type(&address, Use::Store)?, value)?;
        self.push(Instruction::Store(address, value));
        Ok(())
    }

    pub(in crate::compiler) fn atomic(
        &mut self,
        name: &'static str,
        cell: Cell,
        operands: &[Operand],
    ) -> Checked<Operand> {
        let ty = check::cell_type(&self.arrays, &cell, Use::Atomic, self.role)?;
        check::atomic(name, ty, operands)?;
        let old = self.variable(ty);
        self.push(Instruction::Atomic(old, name, cell, operands.into()));
        Ok(Operand::Variable(old))
    }

    pub(in crate::compiler) fn fence(&mut self) {
        self.push(Instruction::Fence);
    }

    /// Marks the block that each round of a loop starts in.
    pub(in crate::compiler) fn keep_loop(&mut self, head: BlockId) {
        self.blocks[head].instructions.insert(0, Instruction::Loop(LoopKind::MayBeEndless));
    }
}
