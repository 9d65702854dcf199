//! The functions of `min`, `max` and their `_by_key` forms.
//!
//! The best candidate so far is held as its key, its item and its row. Keys need not be elements, so they
//! have no template, and the pass's item takes the shape of the value that `produce` has made.

use std::rc::Rc;

use device_elt_ir::Comparison;

use super::Step;
use crate::compiler::evaluate::{Evaluator, Flow};
use crate::compiler::flat::{Access, Address, Contents, ItemRole, Operand, Operation, Role};
use crate::compiler::type_name::TypeName;
use crate::compiler::value::{self, Enum, Place, Root, Table, Target, Value};
use crate::element::Scalar;
use crate::error::Result;

/// The positions of a scalar in the pass's item: one, or one for each item of a table.
type Positions = Rc<[usize]>;

impl Evaluator {
    /// Builds the functions, and gives whether `combine` commutes.
    pub(super) fn extreme(
        &mut self,
        steps: Vec<Step>,
        is_greatest: bool,
        has_key: bool,
        output: usize,
    ) -> Result<bool> {
        let mut candidate = Value::Unset;
        let mut positions = Vec::new();
        self.function(Role::Produce, |this, skipped| {
            let item = this.item(steps, skipped)?;
            candidate = match (item.field("0"), item.field("1")) {
                (Some(item), Some(key)) if has_key => Value::tuple([
                    this.detached(key, false)?,
                    this.detached(item, true)?,
                    Value::Scalar(Operand::Row),
                ]),
                _ => Value::tuple([this.detached(&item, false)?]),
            };
            this.store_candidate(&candidate, &mut positions)
        })?;
        let part = |whole: &Value, name| whole.field(name).cloned().unwrap_or(Value::Unset);
        let given = |this: &mut Self, item| this.given_candidate(&candidate, item, &mut positions.iter());

        self.function(Role::Combine, |this, _| {
            let earlier = part(&given(this, 0)?, "0");
            let later = part(&given(this, 1)?, "0");
            let order = this.total_order(earlier, later)?;
            // Of equal items, `min` gives the first and `max` the last.
            let comparison = if is_greatest { Comparison::Le } else { Comparison::Gt };
            let later_wins =
                this.compute(Operation::Compare(comparison), &[order, Operand::of(order.ty(), 0)])?;
            // A wide item takes a loop for each type, instead of an instruction for each field.
            let item = &this.builder.item;
            let groups = if item.is_wide() { item.positions_by_type() } else { positions.clone() };
            groups.iter().try_for_each(|positions| this.store_winner(positions, later_wins))
        })?;
        self.function(Role::Consume, |this, _| {
            let best = given(this, 0)?;
            let item = match part(&best, "2") {
                Value::Scalar(row) => at_row(&part(&best, "1"), row),
                _ => part(&best, "0"),
            };
            this.store_result(output, &Value::variant(TypeName::OPTION, "Some", vec![("0", item)]))
        })?;
        self.function(Role::ConsumeNothing, |this, _| {
            this.store_result(output, &Value::variant(TypeName::OPTION, "None", Vec::new()))
        })?;
        Ok(!has_key && matches!(part(&candidate, "0"), Value::Scalar(_)))
    }

    /// A copy without references. With `keeps_rows`, a reference to a row that nothing writes stays, so that only the
    /// winning row is loaded.
    fn detached(&mut self, value: &Value, keeps_rows: bool) -> Flow<Value> {
        match value {
            Value::Reference(place) if keeps_rows && self.is_unchanging_row(place) => Ok(value.clone()),
            Value::Reference(place) => {
                self.read(place).and_then(|pointee| self.detached(&pointee, keeps_rows))
            }
            _ => value.map_parts(&mut |part| self.detached(part, keeps_rows)),
        }
    }

    fn is_unchanging_row(&self, place: &Place) -> bool {
        matches!(&place.targets[..], [Target { root: Root::OwnRow(array), path, window: None }]
            if path.is_empty() && self.builder.access_of(*array) == Access::ReadOwn)
    }

    /// Gives each scalar of `value` a position in the item, adds that to `positions`, and stores the scalar
    /// in the result.
    fn store_candidate(&mut self, value: &Value, positions: &mut Vec<Positions>) -> Flow<()> {
        let mut place = |this: &mut Self, ty: Scalar, count: usize| {
            let added: Positions = (0..count).map(|_| this.builder.item.add(ty)).collect();
            positions.push(added.clone());
            added
        };
        match value {
            Value::Table(table) => {
                let result =
                    self.table_in_item(table, ItemRole::Result, &mut |this, ty| place(this, ty, table.len))?;
                return self.copy_table(table, &result);
            }
            Value::Scalar(_) | Value::Enum(_) => {
                let scalar = value.operands()[0];
                let address = Address::in_item(ItemRole::Result, place(self, scalar.ty(), 1));
                let stored = self.builder.store(address, scalar);
                self.checked(stored)?;
            }
            _ => {}
        }
        value.map_parts(&mut |part| self.store_candidate(part, positions).map(|()| Value::Unset)).map(drop)
    }

    /// One of the items that the function takes, which is shaped like `shape`.
    fn given_candidate<'a>(
        &mut self,
        shape: &Value,
        item: usize,
        positions: &mut impl Iterator<Item = &'a Positions>,
    ) -> Flow<Value> {
        let mut next = || positions.next().cloned().unwrap_or_default();
        let mut load = |this: &mut Self| {
            let loaded = this.builder.load(Address::in_item(ItemRole::Given(item), next()));
            this.checked(loaded)
        };
        let shape = match shape {
            Value::Scalar(_) => return load(self).map(Value::Scalar),
            Value::Enum(choice) => Value::Enum(Rc::new(Enum { tag: load(self)?, ..(**choice).clone() })),
            Value::Table(table) => {
                let table = self.table_in_item(table, ItemRole::Given(item), &mut |_, _| next())?;
                return Ok(Value::Table(Rc::new(table)));
            }
            other => other.clone(),
        };
        shape.map_parts(&mut |part| self.given_candidate(part, item, positions))
    }

    /// A table like `shape` that lies in a pass's item. `place` gives the positions for each of the table's buffers.
    fn table_in_item(
        &mut self,
        shape: &Table,
        role: ItemRole,
        place: &mut dyn FnMut(&mut Self, Scalar) -> Positions,
    ) -> Flow<Table> {
        let buffers = shape.buffers.map_operands(&mut |scalar| {
            let contents = Contents::AliasOf(Address::in_item(role, place(self, scalar.ty())));
            Ok(Operand::Constant(scalar.ty(), self.builder.buffer(scalar.ty(), shape.len, contents) as u128))
        })?;
        Ok(Table::new(shape.len, buffers))
    }

    /// Stores the winner's scalars at `positions` in the result.
    fn store_winner(&mut self, positions: &Positions, later_wins: Operand) -> Flow<()> {
        let mut store = |this: &mut Self, pick| {
            let address = |role| Address::Item { role, positions: positions.clone(), pick };
            let mut load = |item| this.builder.load(address(ItemRole::Given(item)));
            let loaded = load(0).and_then(|earlier| Ok([later_wins, load(1)?, earlier]));
            let winner = this.compute(Operation::Select, &this.checked(loaded)?)?;
            let stored = this.builder.store(address(ItemRole::Result), winner);
            this.checked(stored)
        };
        match positions.len() {
            1 => store(self, Operand::index(0)),
            count => self.count_to(count, &mut store),
        }
    }
}

/// Makes the references that `detached` has kept point to `row`.
fn at_row(value: &Value, row: Operand) -> Value {
    if let Value::Reference(place) = value
        && let [Target { root: Root::OwnRow(array), .. }] = place.targets[..]
    {
        return Place::at(Root::Rows(array)).then(value::Step::Index(row)).reference();
    }
    let Ok(moved) = value.map_parts(&mut |part| Ok::<_, std::convert::Infallible>(at_row(part, row)));
    moved
}
