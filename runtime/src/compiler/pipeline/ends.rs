//! The functions that each end needs. An item goes from one to the next as its scalars.

use std::convert::Infallible;

use device_elt_ir::Comparison;

use super::{Captured, Combination, End, Step};
use crate::compiler::evaluate::{Evaluator, Flow, Shown};
use crate::compiler::flat::{Access, Operand, Operation, Role};
use crate::compiler::twin::Finding;
use crate::compiler::type_name::TypeName;
use crate::compiler::value::{self, Place, Root, Target, Value};
use crate::element::Scalar;
use crate::error::Result;

/// The library's family for [`Combination::CheckedSum`].
const CHECKED_SUM: TypeName = TypeName("CheckedSum");

impl Evaluator {
    /// Gives whether the end's `combine` commutes.
    pub(super) fn functions_of_end(&mut self, steps: Vec<Step>, end: End, output: usize) -> Result<bool> {
        match end {
            End::Store => {
                self.function(Role::Produce, |this, skipped| {
                    let item = this.item(steps, skipped)?;
                    this.store_result(output, &item)
                })?;
                Ok(false)
            }
            End::Compact => self.totals(steps, None, None, output),
            End::Scan(combination) => self.totals(steps, Some(combination), None, output),
            End::Reduce(combination, identity) | End::ReduceLists(combination, identity) => {
                self.totals(steps, Some(combination), Some(identity), output)
            }
            End::Histogram(bins) => {
                self.builder.item = vec![Scalar::Usize];
                self.function(Role::Produce, |this, skipped| {
                    let key = this.item(steps, skipped)?;
                    Ok(vec![this.bin_of(key, &bins)?])
                })?;
                Ok(true)
            }
            End::Extreme { is_greatest, has_key } => self.extreme(steps, is_greatest, has_key, output),
        }
    }

    fn store_result(&mut self, output: usize, value: &Value) -> Flow<Vec<Operand>> {
        self.write(&Place::at(Root::OwnRow(output)), value).map(|()| Vec::new())
    }

    /// The key as a `usize`. It panics if there is no such bin.
    fn bin_of(&mut self, key: Value, bins: &Captured) -> Flow<Operand> {
        let key = self.scalar(key)?;
        let bins = self.captured(bins).and_then(|bins| self.scalar(bins))?;
        // A negative key becomes greater than any array is long.
        let bin = self.compute(Operation::Cast(Scalar::Usize), &[key])?;
        let is_inside = self.compute(Operation::Compare(Comparison::Lt), &[bin, bins])?;
        let message = [
            Shown::Text("the key "),
            Shown::Number(key),
            Shown::Text(" is out of range for "),
            Shown::Number(bins),
            Shown::Text(" bins"),
        ];
        self.assert(is_inside, &message).map(|()| bin)
    }

    /// For the ends whose items and totals have the type of the output.
    fn totals(
        &mut self,
        steps: Vec<Step>,
        combination: Option<Combination>,
        identity: Option<Captured>,
        output: usize,
    ) -> Result<bool> {
        let mut template = self.array_templates[output].clone();
        let is_checked = matches!(combination, Some(Combination::CheckedSum));
        let no_carries = Value::Scalar(Operand::of(Scalar::I64, 0));
        if is_checked {
            template = Value::tuple([template, no_carries.clone()]);
        }
        self.builder.item = template.operands().into_iter().map(Operand::ty).collect();
        let start = |this: &mut Self, item: Value| match is_checked {
            true => this.scalars_by(&template, &Value::tuple([item, no_carries.clone()])),
            false => this.scalars_by(&template, &item),
        };

        self.function(Role::Produce, |this, skipped| {
            this.item(steps, skipped).and_then(|item| start(this, item))
        })?;
        if let Some(identity) = identity {
            self.function(Role::Identity, |this, _| {
                this.captured(&identity).and_then(|item| start(this, item))
            })?;
        }
        let commutes = combination.as_ref().is_some_and(Combination::is_built_in);
        if let Some(combination) = combination {
            self.function(Role::Combine, |this, _| {
                let operands = [this.given_item(&template, 0)?, this.given_item(&template, 1)?];
                let total = this.combined(combination, operands)?;
                this.scalars_by(&template, &total)
            })?;
        }
        self.function(Role::Consume, |this, _| {
            let mut total = this.given_item(&template, 0)?;
            if is_checked {
                total = this.call_in_library(CHECKED_SUM, "finish", vec![total])?;
            }
            this.store_result(output, &total)
        })?;
        Ok(commutes)
    }

    fn combined(&mut self, combination: Combination, [earlier, later]: [Value; 2]) -> Flow<Value> {
        match combination {
            Combination::Operator(operator, site) => match site.map(|site| site.0) {
                Some(Finding::Twin(twin)) => self.call_twin(twin(), vec![earlier, later]),
                _ => self.built_in(operator, earlier, later),
            },
            Combination::CheckedSum => self.call_in_library(CHECKED_SUM, "combine", vec![earlier, later]),
            Combination::Closure(call) => self.call_closure(call, vec![earlier, later]),
        }
    }

    fn scalars_by(&mut self, template: &Value, value: &Value) -> Flow<Vec<Operand>> {
        let mut scalars = Vec::new();
        self.take_apart(template, value, &mut |_, _, scalar| {
            scalars.push(scalar);
            Ok(())
        })?;
        Ok(scalars)
    }

    /// One of the items that the function takes.
    fn given_item(&mut self, template: &Value, item: usize) -> Flow<Value> {
        let mut positions = 0..;
        self.assembled(template, &mut |_, marker| {
            Ok(Operand::Item(marker.ty, item, positions.next().unwrap_or(0)))
        })
    }

    /// The best so far is its key, its item and its row. Keys need not be elements, so it is shaped as
    /// `produce` has made it.
    fn extreme(&mut self, steps: Vec<Step>, is_greatest: bool, has_key: bool, output: usize) -> Result<bool> {
        let mut candidate = Value::Unset;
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
            this.builder.item = candidate.operands().into_iter().map(Operand::ty).collect();
            Ok(candidate.operands())
        })?;
        let given = |item: usize| {
            let mut positions = 0..;
            let Ok(given) = candidate.map_operands(&mut |scalar| {
                Ok::<_, Infallible>(Operand::Item(scalar.ty(), item, positions.next().unwrap_or(0)))
            });
            given
        };
        let part = |whole: &Value, name| whole.field(name).cloned().unwrap_or(Value::Unset);

        self.function(Role::Combine, |this, _| {
            let order = this.total_order(part(&given(0), "0"), part(&given(1), "0"))?;
            // Of equal items, `min` gives the first and `max` the last.
            let comparison = if is_greatest { Comparison::Le } else { Comparison::Gt };
            let later_wins =
                this.compute(Operation::Compare(comparison), &[order, Operand::of(order.ty(), 0)])?;
            let pairs = given(0).operands().into_iter().zip(given(1).operands());
            pairs
                .map(|(earlier, later)| this.compute(Operation::Select, &[later_wins, later, earlier]))
                .collect()
        })?;
        self.function(Role::Consume, |this, _| {
            let best = given(0);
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

    /// A copy that is only scalars. With `keeps_rows`, a reference to a row that nothing writes stays, so
    /// that only the winning row is loaded.
    fn detached(&mut self, value: &Value, keeps_rows: bool) -> Flow<Value> {
        match value {
            Value::Reference(place) if keeps_rows && self.is_unchanging_row(place) => Ok(value.clone()),
            Value::Reference(place) => {
                self.read(place).and_then(|pointee| self.detached(&pointee, keeps_rows))
            }
            Value::Table(_) => Ok(Value::Array(self.items(value)?.into())),
            _ => value.map_parts(&mut |part| self.detached(part, keeps_rows)),
        }
    }

    fn is_unchanging_row(&self, place: &Place) -> bool {
        matches!(&place.targets[..], [Target { root: Root::OwnRow(array), path, window: None }]
            if path.is_empty() && self.builder.access_of(*array) == Access::ReadOwn)
    }
}

/// Makes the references that `detached` has kept point to `row`.
fn at_row(value: &Value, row: Operand) -> Value {
    if let Value::Reference(place) = value
        && let [Target { root: Root::OwnRow(array), .. }] = place.targets[..]
    {
        return Place::at(Root::Rows(array)).then(value::Step::Index(row)).reference();
    }
    let Ok(moved) = value.map_parts(&mut |part| Ok::<_, Infallible>(at_row(part, row)));
    moved
}

impl Combination {
    fn is_built_in(&self) -> bool {
        match self {
            Self::Operator(_, site) => !matches!(site.as_ref().map(|site| &site.0), Some(Finding::Twin(_))),
            Self::CheckedSum => true,
            Self::Closure(_) => false,
        }
    }
}
