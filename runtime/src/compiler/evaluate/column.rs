//! Loads, stores and atomics in the launch's arrays.

use device_elt_ir::Arithmetic;

use super::{Evaluator, Flow};
use crate::compiler::flat::{Address, Cell, Operand, Operation};
use crate::compiler::template::Marker;
use crate::compiler::value::{Root, Step, Target, Value};

/// A part of one row of an array.
struct Part {
    array: usize,
    row: Option<Operand>,
    template: Value,
    /// Each distance, in leaves, that the part may lie past the template's leaves. `pick` indexes these at run time.
    leaf_distances: Vec<usize>,
    pick: Operand,
}

impl Evaluator {
    /// The cell of a scalar of `part`. Several `markers` name the same scalar in each item of an array, and
    /// the cell then picks the first item's.
    fn cell(&mut self, part: &Part, markers: &[Marker]) -> Flow<Cell> {
        let leaves_at = |&distance| markers.iter().map(move |marker| marker.leaf + distance);
        let leaves = part.leaf_distances.iter().flat_map(leaves_at).collect();
        let pick = match markers.len() {
            1 => part.pick,
            count => {
                self.compute(Operation::Arithmetic(Arithmetic::Mul), &[part.pick, Operand::index(count)])?
            }
        };
        Ok(Cell::new(part.array, leaves, pick, markers[0].lane, part.row))
    }

    /// Follows a target in one of the launch's arrays. Stops early at a lane that is picked at run time, and
    /// then also gives the rest of the path, which starts with that lane's index.
    fn part_at<'t>(&mut self, target: &'t Target) -> Flow<(Part, &'t [Step])> {
        let (array, row, mut path) = match (&target.root, &target.path[..]) {
            (Root::OwnRow(array), path) => (*array, None, path),
            (Root::Rows(array), [Step::Index(row), path @ ..]) => (*array, Some(*row), path),
            _ => return self.fail("a slice is used where device code needs a value of known size"),
        };
        let template = self.array_templates[array].clone();
        let mut part = Part { array, row, template, leaf_distances: vec![0], pick: Operand::index(0) };
        while let [step, rest @ ..] = path {
            part.template = match (&part.template, *step) {
                (Value::Array(items), Step::Index(Operand::Constant(_, index))) => {
                    items.get(index as usize).cloned().unwrap_or(Value::Unset)
                }
                (Value::Array(items), Step::Index(index)) => {
                    let first_leaf =
                        |item: &Value| item.operands().iter().map(|marker| Marker::of(*marker).leaf).min();
                    let stride = items.get(1).and_then(first_leaf).zip(items.first().and_then(first_leaf));
                    let stride = stride.map_or(0, |(second, first)| second - first);
                    if stride == 0 {
                        break;
                    }
                    let distances = part
                        .leaf_distances
                        .iter()
                        .flat_map(|outer| (0..items.len()).map(move |item| outer + item * stride));
                    part.leaf_distances = distances.collect();
                    let outer = self.compute(
                        Operation::Arithmetic(Arithmetic::Mul),
                        &[part.pick, Operand::index(items.len())],
                    )?;
                    part.pick = self.compute(Operation::Arithmetic(Arithmetic::Add), &[outer, index])?;
                    items[0].clone()
                }
                (template, step) => self.part(template, step)?,
            };
            path = rest;
        }
        Ok((part, path))
    }

    /// Does `action` on the part at `target`. The lanes of one column are told apart by a branch.
    fn on_part(
        &mut self,
        target: &Target,
        action: &mut dyn FnMut(&mut Self, &Part) -> Flow<Value>,
    ) -> Flow<Value> {
        let (part, rest) = self.part_at(target)?;
        let [Step::Index(lane), ..] = rest else { return action(self, &part) };
        let position = target.path.len() - rest.len();
        self.switch(*lane, part.template.array_len().unwrap_or(0), &mut |this, lane| {
            let mut target = target.clone();
            target.path[position] = Step::Index(Operand::index(lane));
            this.on_part(&target, action)
        })
    }

    pub(super) fn load(&mut self, target: &Target) -> Flow<Value> {
        self.on_part(target, &mut |this, part| {
            let may_change = this.builder.access_of(part.array).writes();
            this.load_by(
                &part.template,
                &|this, markers| this.cell(part, markers).map(Address::Column),
                may_change,
            )
        })
    }

    pub(super) fn store(&mut self, target: &Target, value: &Value) -> Flow<()> {
        // The whole value is read first, in case it refers to this very row.
        let value = self.dereferenced(value.clone())?;
        let stored = self.on_part(target, &mut |this, part| {
            this.store_by(&part.template, &value, &|this, markers| {
                this.cell(part, markers).map(Address::Column)
            })?;
            Ok(Value::Unset)
        });
        stored.map(drop)
    }

    /// One of the flat form's atomic functions, on the atomic at `target`.
    pub(super) fn atomic(
        &mut self,
        name: &'static str,
        target: &Target,
        operands: &[Operand],
    ) -> Flow<Value> {
        self.on_part(target, &mut |this, part| {
            let Some(Value::Scalar(marker)) = part.template.field("cell") else {
                return this.unexpected(&part.template, "an atomic of an array");
            };
            let cell = this.cell(part, &[Marker::of(*marker)])?;
            let old = this.builder.atomic(name, cell, operands);
            this.checked(old).map(Value::Scalar)
        })
    }
}
