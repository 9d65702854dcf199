//! Arithmetic operators and casts, with Rust's panics.

use device_elt_ir::{self as ir, Arithmetic, Comparison};

use super::expr::Intent;
use super::panic::Shown;
use super::{Evaluator, Flow};
use crate::compiler::flat::{Operand, Operation};
use crate::compiler::twin::{Finding, Twin};
use crate::compiler::value::Value;
use crate::element::Scalar;

/// A number that the flat form can work on.
fn primitive(value: &Value) -> Option<Operand> {
    if let Value::Scalar(operand) = value {
        Some(*operand).filter(|operand| !operand.ty().is_half())
    } else {
        None
    }
}

impl Evaluator {
    /// `None` where the operator is built in.
    fn operator_twin(&self, site: Option<ir::Site>) -> Flow<Option<Twin>> {
        let finding = site.map(|site| self.finding(site)).transpose()?;
        Ok(if let Some(Finding::Twin(twin)) = finding { Some(twin()) } else { None })
    }

    pub(super) fn unary(
        &mut self,
        method: &'static str,
        operand: &'static ir::Expr,
        site: Option<ir::Site>,
    ) -> Flow<Value> {
        let value = self.value(operand)?;
        if let Some(twin) = self.operator_twin(site)? {
            return self.call_twin(twin, vec![value]);
        }
        let value = self.dereferenced(value)?;
        let Some(operand) = primitive(&value) else {
            return self.call_in_library(value.type_name(), method, vec![value]);
        };
        if method == "not" {
            return self.compute(Operation::Not, &[operand]).map(Value::Scalar);
        }
        if operand.ty().is_signed() && self.checks_overflow() {
            let fits = self.compare_scalars(
                Comparison::Ne,
                operand,
                Operand::of(operand.ty(), operand.ty().limits()[0]),
            )?;
            self.assert(fits, &[Shown::Text("attempt to negate with overflow")])?;
        }
        self.compute(Operation::Negate, &[operand]).map(Value::Scalar)
    }

    pub(super) fn binary(
        &mut self,
        operator: Arithmetic,
        left: &'static ir::Expr,
        right: &'static ir::Expr,
        site: Option<ir::Site>,
    ) -> Flow<Value> {
        let [left, right] = self.operands(left, right, Self::value)?;
        match self.operator_twin(site)? {
            Some(twin) => self.call_twin(twin, vec![left, right]),
            None => self.built_in(operator, left, right),
        }
    }

    /// Between primitives Rust evaluates the right side first, and otherwise the left.
    pub(super) fn compound_assign(
        &mut self,
        operator: Arithmetic,
        place: &'static ir::Expr,
        value: &'static ir::Expr,
        site: Option<ir::Site>,
    ) -> Flow<()> {
        let is_primitive = match site.map(|site| self.finding(site)).transpose()? {
            Some(Finding::Twin(twin)) => {
                let place = self.place(place, Intent::Change)?;
                let arguments = vec![self.borrow_mutably(place)?, self.value(value)?];
                return self.call_twin(twin(), arguments).map(drop);
            }
            Some(Finding::Library(ty)) => ty.scalar().is_some_and(|scalar| !scalar.is_half()),
            _ => true,
        };
        let is_literal = matches!(*value.kind, ir::Kind::Literal(..));
        let early = (is_primitive && !is_literal).then(|| self.value(value)).transpose()?;
        let place = self.place(place, Intent::Change)?;
        let right = match early {
            Some(right) => right,
            None => self.value_typed_like(value, &self.sample(&place))?,
        };
        let left = self.read(&place)?;
        let result = self.built_in(operator, left, right)?;
        self.write(&place, &result)
    }

    /// An operator of primitives or of the library's types.
    pub(in crate::compiler) fn built_in(
        &mut self,
        operator: Arithmetic,
        left: Value,
        right: Value,
    ) -> Flow<Value> {
        let [left, right] = [self.dereferenced(left)?, self.dereferenced(right)?];
        match (primitive(&left), primitive(&right)) {
            (Some(left), Some(right)) => self.arithmetic(operator, left, right).map(Value::Scalar),
            (Some(_), None) => self.call_in_library(right.type_name(), operator.method(), vec![left, right]),
            (None, _) => self.call_in_library(left.type_name(), operator.method(), vec![left, right]),
        }
    }

    fn arithmetic(&mut self, operator: Arithmetic, left: Operand, right: Operand) -> Flow<Operand> {
        if left.ty().is_integer() {
            match operator {
                Arithmetic::Div | Arithmetic::Rem => self.check_division(operator, left, right)?,
                _ if self.checks_overflow() => self.check_overflow(operator, left, right)?,
                _ => {}
            }
        }
        self.compute(Operation::Arithmetic(operator), &[left, right])
    }

    fn check_division(&mut self, operator: Arithmetic, left: Operand, right: Operand) -> Flow<()> {
        let [by_zero, overflow] = match operator {
            Arithmetic::Div => ["attempt to divide by zero", "attempt to divide with overflow"],
            _ => [
                "attempt to calculate the remainder with a divisor of zero",
                "attempt to calculate the remainder with overflow",
            ],
        };
        let ty = left.ty();
        let has_divisor = self.compare_scalars(Comparison::Ne, right, Operand::of(ty, 0))?;
        self.assert(has_divisor, &[Shown::Text(by_zero)])?;
        if ty.is_signed() {
            let is_least = self.compare_scalars(Comparison::Eq, left, Operand::of(ty, ty.limits()[0]))?;
            let is_minus_one = self.compare_scalars(Comparison::Eq, right, Operand::of(ty, u128::MAX))?;
            let overflows =
                self.compute(Operation::Arithmetic(Arithmetic::BitAnd), &[is_least, is_minus_one])?;
            let fits = self.compute(Operation::Not, &[overflows])?;
            self.assert(fits, &[Shown::Text(overflow)])?;
        }
        Ok(())
    }

    fn check_overflow(&mut self, operator: Arithmetic, left: Operand, right: Operand) -> Flow<()> {
        let (attempt, symbol) = match operator {
            Arithmetic::Add => ("attempt to add with overflow: ", " + "),
            Arithmetic::Sub => ("attempt to subtract with overflow: ", " - "),
            Arithmetic::Mul => ("attempt to multiply with overflow: ", " * "),
            Arithmetic::Shl => ("attempt to shift left with overflow: ", " << "),
            Arithmetic::Shr => ("attempt to shift right with overflow: ", " >> "),
            _ => return Ok(()),
        };
        let fits = if operator.is_shift() {
            let count = self.compute(Operation::Cast(right.ty().unsigned()), &[right])?;
            self.compare_scalars(
                Comparison::Lt,
                count,
                Operand::of(count.ty(), left.ty().bit_count().into()),
            )?
        } else {
            let overflows = self.compute(Operation::Overflows(operator), &[left, right])?;
            self.compute(Operation::Not, &[overflows])?
        };
        self.assert(
            fits,
            &[Shown::Text(attempt), Shown::Number(left), Shown::Text(symbol), Shown::Number(right)],
        )
    }

    /// `value as target`.
    pub(super) fn cast(&mut self, value: Value, target: Scalar) -> Flow<Value> {
        let operand = match &value {
            Value::Enum(choice) => self.discriminant(choice, target)?,
            _ => self.scalar(value)?,
        };
        self.compute(Operation::Cast(target), &[operand]).map(Value::Scalar)
    }
}
