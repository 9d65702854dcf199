//! Comparing and cloning: by the user's twin where there is one, and otherwise as the derives do.

use std::cmp::Ordering;

use device_elt_ir::{self as ir, Comparison};

use super::expr::Intent;
use super::{Evaluator, Flow};
use crate::compiler::flat::{Operand, Operation};
use crate::compiler::library;
use crate::compiler::template::Marker;
use crate::compiler::twin::{Finding, HostComparison, StandardImpl, Twin};
use crate::compiler::type_name::TypeName;
use crate::compiler::value::{Enum, Name, Place, Step, Value};
use crate::element::Scalar;

/// The *outcome* of a comparison is an `i8`: -1, 0 or 1, or this value where the operands are unequal but
/// have no order.
const UNORDERED: i8 = 2;

fn outcome(code: i8) -> Operand {
    Operand::of(Scalar::I8, code as u128)
}

/// The trait by which two values are compared.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Relation {
    PartialEq,
    PartialOrd,
    Ord,
}

impl Relation {
    fn of(comparison: Comparison) -> Self {
        if comparison.is_equality() { Self::PartialEq } else { Self::PartialOrd }
    }

    fn method(self) -> &'static str {
        match self {
            Self::PartialEq => "eq",
            Self::PartialOrd => "partial_cmp",
            Self::Ord => "cmp",
        }
    }
}

impl Evaluator {
    pub(super) fn compare_scalars(
        &mut self,
        comparison: Comparison,
        left: Operand,
        right: Operand,
    ) -> Flow<Operand> {
        let mut widened = |operand: Operand| match operand.ty().is_half() {
            true => self.compute(Operation::Cast(Scalar::F32), &[operand]),
            false => Ok(operand),
        };
        let operands = [widened(left)?, widened(right)?];
        self.compute(Operation::Compare(comparison), &operands)
    }

    pub(super) fn comparison(
        &mut self,
        comparison: Comparison,
        left: &'static ir::Expr,
        right: &'static ir::Expr,
        site: Option<ir::Site>,
    ) -> Flow<Operand> {
        let [left, right] = self.operands(left, right, |this, expr| {
            let place = this.place(expr, Intent::Read)?;
            if let Value::Scalar(_) = this.sample(&place) { this.read(&place) } else { this.borrow(&place) }
        })?;
        match site.map(|site| self.finding(site)).transpose()? {
            Some(Finding::Probe { twin: Some(twin), .. }) => {
                let places = [self.referent(left)?, self.referent(right)?];
                let found = self.outcome_of_twin(twin(), &places)?;
                return self.holds(comparison, found);
            }
            Some(Finding::Probe { on_host: Some(on_host), .. }) => {
                self.verify(Relation::of(comparison), on_host)?
            }
            _ => {}
        }
        self.compare_values(comparison, left, right)
    }

    pub(in crate::compiler) fn compare_values(
        &mut self,
        comparison: Comparison,
        left: Value,
        right: Value,
    ) -> Flow<Operand> {
        let places = [self.referent(left)?, self.referent(right)?];
        if let Value::Scalar(_) = self.sample(&places[0]) {
            let [left, right] = self.scalars_at(&places)?;
            return self.compare_scalars(comparison, left, right);
        }
        let found = self.relate(Relation::of(comparison), places)?;
        self.holds(comparison, found)
    }

    fn scalars_at(&mut self, [left, right]: &[Place; 2]) -> Flow<[Operand; 2]> {
        Ok([self.scalar(left.clone().reference())?, self.scalar(right.clone().reference())?])
    }

    fn holds(&mut self, comparison: Comparison, found: Operand) -> Flow<Operand> {
        match comparison {
            Comparison::Gt => self.equals(found, 1),
            Comparison::Ge => {
                let unsigned = self.compute(Operation::Cast(Scalar::U8), &[found])?;
                self.compare_scalars(Comparison::Le, unsigned, Operand::of(Scalar::U8, 1))
            }
            _ => self.compare_scalars(comparison, found, outcome(0)),
        }
    }

    fn outcome_of_twin(&mut self, twin: Twin, [left, right]: &[Place; 2]) -> Flow<Operand> {
        let arguments = vec![self.borrow(left)?, self.borrow(right)?];
        let result = self.call_twin(twin, arguments)?;
        self.outcome_from(result)
    }

    /// The outcome that a `bool`, an `Ordering` or an `Option<Ordering>` stands for.
    fn outcome_from(&mut self, result: Value) -> Flow<Operand> {
        let Value::Enum(choice) = &result else {
            let is_equal = self.scalar(result)?;
            return self.compute(Operation::Select, &[is_equal, outcome(0), outcome(UNORDERED)]);
        };
        let mut code = |(name, fields): &(Name, Value)| match *name {
            "Some" => self.outcome_from(self.part(fields, Step::Field("0"))?),
            "Less" => Ok(outcome(-1)),
            "Equal" => Ok(outcome(0)),
            "Greater" => Ok(outcome(1)),
            _ => Ok(outcome(UNORDERED)),
        };
        let codes = choice.variants.iter().map(&mut code).collect::<Flow<Vec<_>>>()?;
        self.pick(choice.tag, &codes)
    }

    /// The outcome of comparing what is at two places.
    pub(super) fn relate(&mut self, relation: Relation, [left, right]: [Place; 2]) -> Flow<Operand> {
        let places = [self.behind_references(left, 0)?, self.behind_references(right, 0)?];
        let sample = self.sample(&places[0]);
        let ty = sample.type_name();
        let find = |relation: Relation| {
            StandardImpl::find(relation.method(), ty, self.sample(&places[1]).type_name())
        };
        // `Ord` must agree with `PartialOrd`, which may be the only one of the two that is written by hand.
        let stand_in = if relation == Relation::Ord { Relation::PartialOrd } else { relation };
        if ty.is_users()
            && let Some(twin) = find(relation).or_else(|| find(stand_in))
        {
            return self.outcome_of_twin(twin(), &places);
        }
        let references = || places.iter().map(|place| place.clone().reference()).collect::<Vec<_>>();
        match &sample {
            Value::Scalar(_) => {
                let [left, right] = self.scalars_at(&places)?;
                self.relate_scalars(relation, left, right)
            }
            Value::Enum(_) => self.relate_enums(relation, &places),
            Value::Array(_) | Value::Table(_) => {
                let found =
                    self.call_in_library(ty, &format!("{}_items", relation.method()), references())?;
                self.scalar(found)
            }
            _ if relation != Relation::PartialEq && ty.crate_name() == "core" && ty.ident() == "Reverse" => {
                let [left, right] = places.map(|place| place.then(Step::Field("0")));
                self.relate(relation, [right, left])
            }
            _ if relation != Relation::PartialEq
                && !["", "core"].contains(&ty.crate_name())
                && !ty.is_users() =>
            {
                self.fail(format!("device code does not have the order of {ty}"))
            }
            _ if relation == Relation::PartialEq && library::find(ty, "is_equal_to").is_some() => {
                let is_equal = self.call_in_library(ty, "is_equal_to", references())?;
                self.outcome_from(is_equal)
            }
            Value::Record(record) if sample.field(crate::compiler::template::CONVERTED).is_none() => {
                if relation != Relation::PartialEq && ty.is_users() && record.fields.len() > 1 {
                    self.declaration(ty)?;
                }
                self.relate_fields(relation, &places, record.fields.iter().map(|(name, _)| *name).collect())
            }
            _ => self.unexpected(&sample, "something to compare"),
        }
    }

    /// The outcome of `cmp`, in which floats go by `total_cmp`.
    pub(in crate::compiler) fn total_order(&mut self, left: Value, right: Value) -> Flow<Operand> {
        let places = [self.referent(left)?, self.referent(right)?];
        self.relate(Relation::Ord, places)
    }

    /// An unsigned number with the order that `total_cmp` gives floats.
    fn sortable_bits(&mut self, float: Operand) -> Flow<Operand> {
        let ty = float.ty().unsigned();
        let bits = self.compute(Operation::Reinterpret(ty), &[float])?;
        let sign = Operand::of(ty, ty.mask() / 2 + 1);
        let is_negative = self.compare_scalars(Comparison::Ge, bits, sign)?;
        let flipped = self.compute(Operation::Select, &[is_negative, Operand::of(ty, ty.mask()), sign])?;
        self.compute(Operation::Arithmetic(ir::Arithmetic::BitXor), &[bits, flipped])
    }

    fn relate_scalars(&mut self, relation: Relation, left: Operand, right: Operand) -> Flow<Operand> {
        if relation == Relation::Ord && (left.ty().is_float() || left.ty().is_half()) {
            let [left, right] = [self.sortable_bits(left)?, self.sortable_bits(right)?];
            return self.relate_scalars(relation, left, right);
        }
        let tests: &[_] = match relation {
            Relation::PartialEq => &[(Comparison::Eq, 0)],
            _ => &[(Comparison::Gt, 1), (Comparison::Eq, 0), (Comparison::Lt, -1)],
        };
        tests.iter().try_fold(outcome(UNORDERED), |otherwise, &(comparison, code)| {
            let holds = self.compare_scalars(comparison, left, right)?;
            self.compute(Operation::Select, &[holds, outcome(code), otherwise])
        })
    }

    /// Compares field by field, and gives the outcome of the first pair that is not equal.
    fn relate_fields(&mut self, relation: Relation, places: &[Place; 2], names: Vec<Name>) -> Flow<Operand> {
        let found = self.breakable(|this, decided| {
            for name in names {
                let found =
                    this.relate(relation, places.clone().map(|place| place.then(Step::Field(name))))?;
                let is_equal = this.equals(found, 0)?;
                let go_on = |this: &mut Self, differ| this.require(is_equal, differ).map(|()| Value::Unset);
                this.either(go_on, |this| this.jump(decided, Value::Scalar(found)))?;
            }
            Ok(Value::Scalar(outcome(0)))
        })?;
        self.scalar(found)
    }

    fn relate_enums(&mut self, relation: Relation, places: &[Place; 2]) -> Flow<Operand> {
        let [left, right] = [self.read_enum(&places[0])?, self.read_enum(&places[1])?];
        let found = self.switch(left.tag, left.variants.len(), &mut |this, position| {
            let (name, fields) = &left.variants[position];
            let same_variant = |this: &mut Self, differ| {
                let is_same = right
                    .position(name)
                    .map_or(Ok(Operand::flag(false)), |other| this.is_variant(&right, other))?;
                this.require(is_same, differ)?;
                let names = if let Value::Record(record) = fields {
                    record.fields.iter().map(|(name, _)| *name).collect()
                } else {
                    Vec::new()
                };
                this.relate_fields(
                    relation,
                    &places.clone().map(|place| place.then(Step::Variant(name))),
                    names,
                )
                .map(Value::Scalar)
            };
            let other_variant = |this: &mut Self| {
                if relation == Relation::PartialEq {
                    return Ok(Value::Scalar(outcome(UNORDERED)));
                }
                let [left, right] =
                    [this.discriminant(&left, Scalar::I64)?, this.discriminant(&right, Scalar::I64)?];
                this.relate_scalars(relation, left, right).map(Value::Scalar)
            };
            this.either(same_variant, other_variant)
        })?;
        self.scalar(found)
    }

    /// `choice as ty`.
    pub(super) fn discriminant(&mut self, choice: &Enum, ty: Scalar) -> Flow<Operand> {
        let declaration = self.declaration(choice.ty)?;
        let of_variant = |(name, _): &(Name, Value)| {
            let declared = declaration.variants.iter().find(|(known, ..)| known == name);
            declared.map_or_else(
                || self.misnamed_constant(name),
                |(_, number, _)| Ok(Operand::of(ty, number.cast_unsigned())),
            )
        };
        let discriminants = choice.variants.iter().map(of_variant).collect::<Flow<Vec<_>>>()?;
        self.pick(choice.tag, &discriminants)
    }

    /// A derived impl cannot be told from one written by hand without `#[device_fn]`. So this runs the host's impl on
    /// pairs of values that differ in one scalar, or in all, and fails if the device's comparison would disagree.
    fn verify(&mut self, relation: Relation, host: HostComparison) -> Flow<()> {
        if !self.verified_comparisons.insert((host.ty.name, relation == Relation::PartialEq))
            || host.ty.name.scalar().is_some()
        {
            return Ok(());
        }
        // A type is verified only once, so a trial around this comparison must not cut that short.
        let stops_at_a_loop = std::mem::take(&mut self.stops_at_a_loop);
        let verdict = self.compare_samples(relation, host);
        self.stops_at_a_loop = stops_at_a_loop;
        verdict
    }

    fn compare_samples(&mut self, relation: Relation, host: HostComparison) -> Flow<()> {
        const MAX_SCALARS: usize = 64;
        let template = self.template(host.ty);
        let markers: Vec<_> = template.value.operands().into_iter().map(Marker::of).collect();
        // Ones and zeros are valid values of most types, tags included. A pair that is not valid is passed over.
        let row = |is_set: &dyn Fn(usize) -> bool| {
            let mut row = vec![0; template.row_bytes];
            markers.iter().enumerate().for_each(|(index, marker)| row[marker.offset] = is_set(index).into());
            row
        };
        let mut pairs = vec![
            [row(&|_| true), row(&|_| true)],
            [row(&|index| index % 2 == 0), row(&|index| index % 2 == 1)],
        ];
        for changed in 0..markers.len().min(MAX_SCALARS) {
            pairs.push([row(&|_| false), row(&|index| index == changed)]);
            pairs.push([row(&|_| true), row(&|index| index != changed)]);
        }

        for [left, right] in &pairs {
            let Some(expected) = (host.compare)([left, right]) else { continue };
            let trial = self.start_trial();
            let mut place = |row: &[u8]| {
                let value = self.assembled(&template.value, &mut |_, marker| Ok(marker.read(row)))?;
                self.referent(value)
            };
            let places = [place(left)?, place(right)?];
            let found = Self::unless_diverged(self.relate(relation, places))?;
            self.undo(trial);
            let expected = outcome(expected.map_or(UNORDERED, |order: Ordering| order as i8));
            if found.is_some_and(|found| found.bits().is_some() && found != expected) {
                let name = if relation == Relation::PartialEq { "PartialEq" } else { "PartialOrd" };
                return self.fail(format!(
                    "the `{name}` of {}, or of a type in it, is not the derived one: put `#[device_fn]` on that impl",
                    host.ty.name
                ));
            }
        }
        Ok(())
    }

    /// `value.clone()`.
    pub(super) fn cloned(&mut self, value: &Value) -> Flow<Value> {
        let ty = value.type_name();
        if ty.is_users()
            && let Some(twin) = StandardImpl::find("clone", ty, ty)
        {
            return self.call_twin(twin(), vec![value.clone().shared()]);
        }
        match value {
            Value::Enum(choice) if self.has_own_clone(value) => {
                self.switch(choice.tag, choice.variants.len(), &mut |this, position| {
                    let (name, fields) = &choice.variants[position];
                    let Value::Record(fields) = this.cloned(fields)? else { return Ok(Value::Unset) };
                    Ok(Value::variant(choice.ty, name, fields.fields.clone()))
                })
            }
            Value::Table(_) if self.has_own_clone(value) => {
                let items = self.items(value)?.iter().map(|item| self.cloned(item)).collect::<Flow<_>>()?;
                self.array(items)
            }
            Value::Record(_) | Value::Array(_) => value.map_parts(&mut |part| self.cloned(part)),
            _ => Ok(value.clone()),
        }
    }

    /// Whether the value, or any part of it, has a `clone` that the user has written.
    fn has_own_clone(&self, value: &Value) -> bool {
        let ty: TypeName = value.type_name();
        if let Value::Table(table) = value {
            return self.has_own_clone(&table.buffers);
        }
        StandardImpl::find("clone", ty, ty).is_some()
            || value
                .map_parts(&mut |part| if self.has_own_clone(part) { Err(()) } else { Ok(Value::Unset) })
                .is_err()
    }
}
