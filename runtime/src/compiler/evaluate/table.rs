//! Arrays inside values. A short one is a value for each item, which stays in registers. A long one is a
//! table, since choosing among many registers at run time is slow.

use std::convert::Infallible;
use std::rc::Rc;

use device_elt_ir::{Arithmetic, Comparison};

use super::shape::{has_gained_variants, is_table, joined, smallest_tag_type, with_tags};
use super::{Evaluator, Flow};
use crate::compiler::flat::{Address, BufferId, Contents, Exit, MAX_NARROW_SCALARS, Operand, Operation};
use crate::compiler::value::{Step, Table, Value};
use crate::element::Scalar;

/// The most items in an array that is built item by item, or that cannot be a table since it holds references or tables.
pub(super) const MAX_SPLIT_LEN: usize = 4096;

pub(super) fn buffer_of(marker: Operand) -> BufferId {
    marker.bits().unwrap_or_default() as BufferId
}

/// The shape of the items of a table that holds these, if they are to be a table.
fn table_shape(items: &[Value]) -> Option<Value> {
    let (first, others) = items.split_first().filter(|(first, _)| is_table(items.len(), first))?;
    others.iter().try_fold(first.clone(), |shape, item| joined(&shape, item))
}

impl Evaluator {
    /// Adds the scalars and tags of `value` to `operands`, in the order of those of `shape`, which must have
    /// room for it. Zeros stand for the fields of the variants that only `shape` has.
    fn add_operands_like(&mut self, shape: &Value, value: &Value, operands: &mut Vec<Operand>) -> Flow<()> {
        match (shape, value) {
            (_, Value::Unset) => {
                operands.extend(shape.operands().iter().map(|like| Operand::of(like.ty(), 0)))
            }
            (Value::Scalar(like), Value::Scalar(operand)) if like.ty() == operand.ty() => {
                operands.push(*operand)
            }
            (Value::Record(record), _) => {
                for (name, field) in &record.fields {
                    self.add_operands_like(field, &self.part(value, Step::Field(name))?, operands)?;
                }
            }
            (Value::Enum(like), Value::Enum(choice)) if let Some(positions) = like.positions_of(choice) => {
                operands.push(self.renumbered(choice.tag, &positions, like.variants.len())?);
                for (name, fields) in &like.variants {
                    self.add_operands_like(fields, &self.part(value, Step::Variant(name))?, operands)?;
                }
            }
            (Value::Array(shapes), Value::Array(items)) if shapes.len() == items.len() => {
                for (shape, item) in shapes.iter().zip(&**items) {
                    self.add_operands_like(shape, item, operands)?;
                }
            }
            _ => {
                return self
                    .unexpected(value, &format!("a {} like the array's other items", shape.type_name()));
            }
        }
        Ok(())
    }

    fn operands_like(&mut self, shape: &Value, value: &Value) -> Flow<Vec<Operand>> {
        let mut operands = Vec::new();
        self.add_operands_like(shape, value, &mut operands).map(|()| operands)
    }

    pub(super) fn array(&mut self, items: Vec<Value>) -> Flow<Value> {
        let Some(shape) = table_shape(&items) else { return Ok(Value::Array(items.into())) };
        let rows = items.iter().map(|item| self.operands_like(&shape, item)).collect::<Flow<Vec<_>>>()?;
        let mut columns = (0..).map(|scalar| rows.iter().map(|row| row[scalar]).collect::<Vec<_>>());
        let buffers = shape.map_operands(&mut |first| {
            let buffer = self.buffer_with(&columns.next().expect("there is no last"))?;
            Ok(Operand::Constant(first.ty(), buffer as u128))
        })?;
        Ok(Value::Table(Rc::new(Table::new(items.len(), buffers))))
    }

    /// A buffer that holds `values`. If all are constants, or all are captured, they are read in place and not copied.
    fn buffer_with(&mut self, values: &[Operand]) -> Flow<BufferId> {
        let offset =
            |value: &Operand| if let Operand::Captured(_, offset) = value { Some(*offset) } else { None };
        let constant = values.iter().map(|value| value.bits()).collect::<Option<_>>().map(Contents::Constant);
        let read_only =
            constant.or_else(|| values.iter().map(offset).collect::<Option<_>>().map(Contents::Captured));
        let buffer = self.builder.buffer(values[0].ty(), values.len(), read_only.unwrap_or(Contents::Local));
        if !self.builder.is_fixed(buffer) {
            for (index, &value) in values.iter().enumerate() {
                let stored =
                    self.builder.store(Address::Buffer { buffer, index: Operand::index(index) }, value);
                self.checked(stored)?;
            }
        }
        Ok(buffer)
    }

    /// `[item; len]`.
    pub(super) fn repeated(&mut self, item: Value, len: usize) -> Flow<Value> {
        if is_table(len, &item) {
            return self.filled_table(len, &item).map(Value::Table);
        }
        self.check_split_len(len)?;
        Ok(Value::Array(vec![item; len].into()))
    }

    /// A local table in which each of the `len` items is `item`.
    pub(super) fn filled_table(&mut self, len: usize, item: &Value) -> Flow<Rc<Table>> {
        let table = self.new_table(len, item);
        self.count_to(len, &mut |this, index| this.set_table_item(&table, index, item, None))?;
        Ok(table)
    }

    pub(super) fn check_split_len(&self, len: usize) -> Flow<()> {
        if len <= MAX_SPLIT_LEN {
            return Ok(());
        }
        self.fail(format!(
            "an array of {len} is built item by item, but the limit for that is {MAX_SPLIT_LEN}"
        ))
    }

    /// A local table of `len` items that are shaped like `item`.
    pub(super) fn new_table(&mut self, len: usize, item: &Value) -> Rc<Table> {
        let Ok(buffers) = with_tags(item, smallest_tag_type).map_operands(&mut |scalar| {
            Ok::<_, Infallible>(Operand::Constant(
                scalar.ty(),
                self.builder.buffer(scalar.ty(), len, Contents::Local) as u128,
            ))
        });
        Rc::new(Table::new(len, buffers))
    }

    /// Whether the table holds the same items whenever it is read.
    pub(super) fn is_fixed(&self, table: &Table) -> bool {
        table.buffers.operands().into_iter().all(|marker| self.builder.is_fixed(buffer_of(marker)))
    }

    pub(super) fn table_item(&mut self, table: &Table, index: Operand) -> Flow<Value> {
        self.assembled(&table.buffers, &mut |this, marker| {
            let loaded = this.builder.load(Address::Buffer { buffer: buffer_of(marker.operand()), index });
            this.checked(loaded)
        })
    }

    /// A split array with the table's shape, for a merge to take its own shape from. Its variables are never
    /// assigned, and no code is emitted.
    pub(super) fn placeholder_items(&mut self, table: &Table) -> Flow<Value> {
        self.check_split_len(table.len)?;
        let item = with_tags(&table.buffers, |_| Scalar::U32)
            .map_operands(&mut |like| Ok(Operand::Variable(self.builder.variable(like.ty()))))?;
        Ok(Value::Array(vec![item; table.len].into()))
    }

    /// The table itself if it can hold `item`, or else a copy that has the item's variants too. Gives `None` if
    /// no table can hold it.
    pub(super) fn table_with_room_for(&mut self, table: &Rc<Table>, item: &Value) -> Flow<Option<Rc<Table>>> {
        let Some(shape) = joined(&table.buffers, item) else { return Ok(None) };
        if !has_gained_variants(&shape, &table.buffers) {
            return Ok(Some(table.clone()));
        }
        let copy = self.new_table(table.len, &shape).with_mutability(table.is_mutable);
        self.copy_table(table, &copy).map(|()| Some(copy))
    }

    /// Stores `item` at `index`, except the scalars that are unchanged from `old`, which was loaded from there.
    pub(super) fn set_table_item(
        &mut self,
        table: &Table,
        index: Operand,
        item: &Value,
        old: Option<&Value>,
    ) -> Flow<()> {
        let old = old.map(|old| self.operands_like(&table.buffers, old)).transpose()?.unwrap_or_default();
        let new = self.operands_like(&table.buffers, item)?;
        for (position, (marker, value)) in table.buffers.operands().into_iter().zip(new).enumerate() {
            if old.get(position) != Some(&value) {
                // Only a tag may have another type than its buffer.
                let value = self.compute(Operation::Cast(marker.ty()), &[value])?;
                let stored = self.builder.store(Address::Buffer { buffer: buffer_of(marker), index }, value);
                self.checked(stored)?;
            }
        }
        Ok(())
    }

    pub(in crate::compiler) fn copy_table(&mut self, from: &Table, to: &Table) -> Flow<()> {
        self.count_to(to.len, &mut |this, index| {
            let item = this.table_item(from, index)?;
            this.set_table_item(to, index, &item, None)
        })
    }

    pub(super) fn copy_of_table(&mut self, table: &Table) -> Flow<Rc<Table>> {
        let copy = self.new_table(table.len, &table.buffers);
        self.copy_table(table, &copy).map(|()| copy)
    }

    /// The same value with tables of its own, as a mutable variable must have.
    pub(super) fn owned(&mut self, value: &Value) -> Flow<Value> {
        match value {
            Value::Table(table) => Ok(Value::Table(self.copy_of_table(table)?.with_mutability(true))),
            _ if value.has_table() => value.map_parts(&mut |part| self.owned(part)),
            _ => Ok(value.clone()),
        }
    }

    /// The same value with copies of the mutable tables, so that it does not see later writes to them.
    pub(super) fn snapshot(&mut self, value: &Value) -> Flow<Value> {
        match value {
            Value::Table(table) if table.is_mutable => self.copy_of_table(table).map(Value::Table),
            _ if value.has_table() => value.map_parts(&mut |part| self.snapshot(part)),
            _ => Ok(value.clone()),
        }
    }

    /// The items of an array, each as a value.
    pub(in crate::compiler) fn items(&mut self, array: &Value) -> Flow<Vec<Value>> {
        match array {
            Value::Array(items) => Ok(items.to_vec()),
            Value::Table(table) => {
                self.check_split_len(table.len)?;
                (0..table.len).map(|index| self.table_item(table, Operand::index(index))).collect()
            }
            other => self.unexpected(other, "an array"),
        }
    }

    /// A loop over `0..len`, which is not empty. `body` has no branches, and changes no variable.
    pub(in crate::compiler) fn count_to(
        &mut self,
        len: usize,
        body: &mut dyn FnMut(&mut Self, Operand) -> Flow<()>,
    ) -> Flow<()> {
        // Unrolled, the loops over a wide element would take many seconds to compile.
        let mut end = Operand::index(len);
        if len > MAX_NARROW_SCALARS || self.builder.has_buffers_elsewhere() {
            end = self.compute(Operation::Opaque, &[end])?;
        }
        let counter = self.builder.variable(Scalar::Usize);
        let [round, after] = [self.builder.new_block(), self.builder.new_block()];
        let started = self.builder.assign(counter, Operand::index(0));
        self.checked(started)?;
        self.end_block(Exit::Jump(round))?;

        self.builder.current = round;
        body(self, Operand::Variable(counter))?;
        let next = self.compute(
            Operation::Arithmetic(Arithmetic::Add),
            &[Operand::Variable(counter), Operand::index(1)],
        )?;
        let advanced = self.builder.assign(counter, next);
        self.checked(advanced)?;
        let has_more = self.compare_scalars(Comparison::Lt, next, end)?;
        self.end_block(Exit::Branch(has_more, [round, after]))?;
        self.builder.current = after;
        Ok(())
    }
}
