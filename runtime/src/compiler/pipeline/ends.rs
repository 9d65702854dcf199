//! The functions that each end of a chain needs. An item goes from one function to the next as its scalars.

use device_elt_ir::Comparison;
use rustc_hash::FxHashMap;

use super::{Captured, Combination, End, Step};
use crate::compiler::evaluate::{Evaluator, Flow, Shown};
use crate::compiler::flat::{Address, ItemRole, Operand, Operation, Role};
use crate::compiler::template::Marker;
use crate::compiler::twin::Finding;
use crate::compiler::type_name::TypeName;
use crate::compiler::value::{Place, Root, Value};
use crate::element::Scalar;
use crate::error::Result;

/// The library's family for [`Combination::CheckedSum`].
const CHECKED_SUM: TypeName = TypeName("CheckedSum");

/// The shape of a pass's item whose type is an element, and so has a template.
struct ItemTemplate {
    template: Value,
    /// The position of each scalar in the item, by its marker's offset.
    positions: FxHashMap<usize, usize>,
}

impl ItemTemplate {
    fn address(&self, role: ItemRole, markers: &[Marker]) -> Address {
        Address::in_item(role, markers.iter().map(|marker| self.positions[&marker.offset]).collect())
    }
}

impl Evaluator {
    /// Builds the functions that `end` needs, and gives whether its `combine` commutes.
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
                let position = self.builder.item.add(Scalar::Usize);
                self.function(Role::Produce, |this, skipped| {
                    let key = this.item(steps, skipped)?;
                    let bin = this.bin_of(key, &bins)?;
                    let stored =
                        this.builder.store(Address::in_item(ItemRole::Result, [position].into()), bin);
                    this.checked(stored)
                })?;
                Ok(true)
            }
            End::Extreme { is_greatest, has_key } => self.extreme(steps, is_greatest, has_key, output),
        }
    }

    pub(super) fn store_result(&mut self, output: usize, value: &Value) -> Flow<()> {
        self.write(&Place::at(Root::OwnRow(output)), value)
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
            let carries = Marker { ty: Scalar::I64, leaf: 0, lane: 0, offset: usize::MAX };
            template = Value::tuple([template, Value::Scalar(carries.operand())]);
        }
        let markers = template.operands().into_iter().map(Marker::of);
        let positions = markers.map(|marker| (marker.offset, self.builder.item.add(marker.ty))).collect();
        let template = ItemTemplate { template, positions };
        let start = |this: &mut Self, item: Value| match is_checked {
            true => this.give_item(&template, &Value::tuple([item, no_carries.clone()])),
            false => this.give_item(&template, &item),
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
                this.give_item(&template, &total)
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

    /// Stores `value` as the function's result.
    fn give_item(&mut self, item: &ItemTemplate, value: &Value) -> Flow<()> {
        self.store_by(&item.template, value, &|_, markers| Ok(item.address(ItemRole::Result, markers)))
    }

    /// One of the items that the function takes.
    fn given_item(&mut self, item: &ItemTemplate, number: usize) -> Flow<Value> {
        self.load_by(&item.template, &|_, markers| Ok(item.address(ItemRole::Given(number), markers)), false)
    }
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
