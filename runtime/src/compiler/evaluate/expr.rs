//! Expressions, as values and as places.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use std::rc::Rc;

use device_elt_ir::{self as ir, Kind};

use super::{Evaluator, Flow, Stop};
use crate::compiler::flat::Operand;
use crate::compiler::type_name::TypeName;
use crate::compiler::value::{Name, Place, Record, Role, Root, Step, Value, position_name};
use crate::element::Scalar;

/// Chooses between a user's `index` and `index_mut`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Intent {
    Read,
    Change,
}

impl Evaluator {
    /// Errors and panics in `work` are reported at `expr`'s line, unless `expr` is the library's code.
    pub(super) fn at<T>(&mut self, expr: &ir::Expr, work: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        self.count_step()?;
        let outer = self.location;
        if let Some(twin) = &self.context().twin {
            self.location = (twin.file, expr.line);
        }
        let outer_route = self.call_path_hash;
        self.call_path_hash = FxBuildHasher.hash_one((outer_route, std::ptr::from_ref(expr)));
        let outcome = work(self);
        self.call_path_hash = outer_route;
        self.location = outer;
        outcome
    }

    pub(super) fn value(&mut self, expr: &'static ir::Expr) -> Flow<Value> {
        self.at(expr, |this| this.value_here(expr))
    }

    pub(super) fn values(&mut self, exprs: &'static [ir::Expr]) -> Flow<Vec<Value>> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    pub(super) fn optional_value(&mut self, expr: &'static Option<ir::Expr>) -> Flow<Value> {
        expr.as_ref().map_or_else(|| Ok(Value::unit()), |expr| self.value(expr))
    }

    fn value_here(&mut self, expr: &'static ir::Expr) -> Flow<Value> {
        match &*expr.kind {
            Kind::Literal(literal, ty) => self.literal(literal, ty, None),
            Kind::Constant(index) => {
                let context = self.context().clone();
                match context.twin.as_ref().and_then(|twin| twin.constants.get(*index)) {
                    Some(constant) => self.constant(&constant.0),
                    None => self.malformed("a constant is missing"),
                }
            }
            // This is the most common expression by far, so it is spared a copy of its place.
            Kind::Variable(variable)
                if let Some(value) = self.frame().variables.get(*variable).and_then(Place::fixed_value) =>
            {
                Ok(value.clone())
            }
            Kind::Variable(_) | Kind::Field(..) | Kind::Index { .. } | Kind::Deref(..) => {
                let place = self.place(expr, Intent::Read)?;
                self.read(&place)
            }
            Kind::Tuple(items) => self.values(items).map(Value::tuple),
            Kind::Array(items) => {
                let items = self.values(items)?;
                self.array(items)
            }
            Kind::Repeat(item, site) => {
                let item = self.value(item)?;
                match self.type_at(*site)?.arguments().last().and_then(|len| len.0.parse().ok()) {
                    Some(len) => self.repeated(item, len),
                    None => self.malformed("an array has no length"),
                }
            }
            Kind::Construct(construct) => self.construct(construct),
            Kind::Range { start, end, inclusive } => self.range(start, end, *inclusive),
            Kind::Closure(closure) => self.closure(closure),
            Kind::Function(callee) => {
                Ok(self.callable(Role::Function(callee, self.context().clone()), Vec::new()))
            }

            Kind::Borrow { place, mutable: false } => {
                let place = self.place(place, Intent::Read)?;
                self.borrow(&place)
            }
            Kind::Borrow { place, mutable: true } => {
                let place = self.place(place, Intent::Change)?;
                self.borrow_mutably(place)
            }
            Kind::Negate(operand, site) => self.unary("neg", operand, *site),
            Kind::Not(operand, site) => self.unary("not", operand, *site),
            Kind::Arithmetic(operator, left, right, site) => self.binary(*operator, left, right, *site),
            Kind::Compare(comparison, left, right, site) => {
                self.comparison(*comparison, left, right, *site).map(Value::Scalar)
            }
            Kind::Cast(operand, target) => {
                let value = self.value(operand)?;
                let target = self.scalar_type(target)?;
                self.cast(value, target)
            }
            Kind::Assign(place, value) => {
                let value = self.value(value)?;
                let place = self.place(place, Intent::Change)?;
                self.write(&place, &value).map(|()| Value::unit())
            }
            Kind::CompoundAssign(operator, place, value, site) => {
                self.compound_assign(*operator, place, value, *site).map(|()| Value::unit())
            }
            Kind::Call(callee, arguments) => {
                let arguments = self.values(arguments)?;
                self.call(callee, arguments)
            }
            Kind::MethodCall(callee, receiver, arguments) => self.method_call(callee, receiver, arguments),
            Kind::CallValue(callee, arguments) => {
                let callee = self.place(callee, Intent::Read)?;
                let arguments = self.values(arguments)?;
                self.call_value(callee, arguments)
            }
            Kind::Panic(pieces, arguments) => self.explicit_panic(pieces, arguments),
            Kind::DebugAssertions => Ok(Value::Scalar(Operand::flag(self.checks_overflow()))),
            _ => self.control_flow(expr),
        }
    }

    pub(super) fn place(&mut self, expr: &'static ir::Expr, intent: Intent) -> Flow<Place> {
        self.at(expr, |this| match &*expr.kind {
            Kind::Variable(variable) => this.variable(*variable),
            Kind::Field(base, name) => {
                let base = this.place(base, intent)?;
                this.field(base, name)
            }
            Kind::Index { base, index, shared, mutable } => {
                this.index(base, index, if intent == Intent::Change { *mutable } else { *shared }, intent)
            }
            Kind::Deref(reference, site) => {
                let mut reference = this.place(reference, intent)?;
                if let Some(site) = site {
                    reference = this.coerced_to(reference, this.type_at(*site)?)?;
                }
                match this.sample(&reference) {
                    Value::Record(record) => match crate::compiler::library::dereferences_to(record.ty) {
                        Some(field) => Ok(reference.then(Step::Field(field))),
                        None if record.ty.is_users() && this.context().twin.is_some() => {
                            this.refuse_deref(record.ty)
                        }
                        None => Ok(reference),
                    },
                    _ => this.pointee(reference),
                }
            }
            _ => this.value_here(expr).map(|value| Place::at(Root::Temporary(value))),
        })
    }

    fn variable(&mut self, variable: ir::Variable) -> Flow<Place> {
        let place = self.frame().variables.get(variable).cloned();
        place.map_or_else(|| self.malformed("a variable is not declared"), Ok)
    }

    pub(super) fn field(&mut self, base: Place, name: Name) -> Flow<Place> {
        let base = self.behind_references(base, 0)?;
        let sample = self.sample(&base);
        if sample.field(name).is_some() {
            return Ok(base.then(Step::Field(name)));
        }
        if let Some(path) = crate::compiler::library::field_path(&sample, name) {
            return Ok(path.into_iter().fold(base, Place::then));
        }
        match crate::compiler::library::dereferences_to(sample.type_name()) {
            Some(inner) => self.field(base.then(Step::Field(inner)), name),
            None => self.missing_field(&sample, name),
        }
    }

    pub(super) fn scalar_type(&self, source: &'static ir::TypeSource) -> Flow<Scalar> {
        let ty = match source {
            ir::TypeSource::Primitive(name) => TypeName(name),
            ir::TypeSource::Site(site) => self.type_at(*site)?,
        };
        ty.scalar()
            .map_or_else(|| self.fail(format!("device code casts only to numbers, and not to {ty}")), Ok)
    }

    /// `context` is the type of the other operand.
    pub(super) fn literal(
        &mut self,
        literal: &'static ir::Literal,
        ty: &'static ir::LiteralType,
        context: Option<Scalar>,
    ) -> Flow<Value> {
        let (digits, default) = match literal {
            ir::Literal::Bool(flag) => return Ok(Value::Scalar(Operand::flag(*flag))),
            ir::Literal::Char(letter) => {
                return Ok(Value::Scalar(Operand::of(Scalar::Char, (*letter).into())));
            }
            ir::Literal::Text(text) => return Ok(Value::text(text)),
            ir::Literal::Float(digits) => (digits.clone(), Scalar::F64),
            ir::Literal::Integer { magnitude, negative } => {
                (format!("{}{magnitude}", if *negative { "-" } else { "" }), Scalar::I32)
            }
        };
        let ty = match ty {
            ir::LiteralType::Known(source) => self.scalar_type(source)?,
            ir::LiteralType::OfContext => {
                context.unwrap_or(if default.is_float() { default } else { Scalar::Usize })
            }
            ir::LiteralType::CastTo(target) => match self.scalar_type(target)? {
                Scalar::Char => Scalar::U8,
                target if target.is_float() == default.is_float() => target,
                _ => default,
            },
        };
        let bits = match (literal, ty) {
            (_, Scalar::F32) => digits.parse::<f32>().ok().map(|number| number.to_bits().into()),
            (_, Scalar::F64) => digits.parse::<f64>().ok().map(|number| number.to_bits().into()),
            (ir::Literal::Integer { magnitude, negative }, _) if ty.is_integer() || ty == Scalar::Char => {
                Some(if *negative { magnitude.wrapping_neg() } else { *magnitude })
            }
            _ => None,
        };
        match bits {
            Some(bits) => Ok(Value::Scalar(Operand::of(ty, bits))),
            None => self.fail(format!("{digits} is no {}", ty.rust_name())),
        }
    }

    /// Like [`value`](Self::value), but a literal without a type takes that of the first scalar in `other`.
    pub(super) fn value_typed_like(&mut self, expr: &'static ir::Expr, other: &Value) -> Flow<Value> {
        let Kind::Literal(literal, ty) = &*expr.kind else { return self.value(expr) };
        let context = self.first_scalar_type(other);
        self.at(expr, |this| this.literal(literal, ty, context))
    }

    fn first_scalar_type(&self, value: &Value) -> Option<Scalar> {
        match value {
            Value::Scalar(operand) => Some(operand.ty()),
            Value::Reference(place) => self.first_scalar_type(&self.sample(place)),
            Value::Record(record) => self.first_scalar_type(&record.fields.first()?.1),
            Value::Array(items) => self.first_scalar_type(items.first()?),
            Value::Table(table) => self.first_scalar_type(&table.buffers),
            Value::Unset | Value::Enum(_) => None,
        }
    }

    /// Both operands, in order. A literal has no effects, so it can wait for the other one's type.
    pub(super) fn operands(
        &mut self,
        left: &'static ir::Expr,
        right: &'static ir::Expr,
        evaluate: fn(&mut Self, &'static ir::Expr) -> Flow<Value>,
    ) -> Flow<[Value; 2]> {
        let is_literal = |expr: &ir::Expr| matches!(*expr.kind, Kind::Literal(..));
        if is_literal(left) && !is_literal(right) {
            let second = evaluate(self, right)?;
            return Ok([self.value_typed_like(left, &second)?, second]);
        }
        let first = evaluate(self, left)?;
        let second =
            if is_literal(right) { self.value_typed_like(right, &first)? } else { evaluate(self, right)? };
        Ok([first, second])
    }

    fn range(
        &mut self,
        start: &'static Option<ir::Expr>,
        end: &'static Option<ir::Expr>,
        inclusive: bool,
    ) -> Flow<Value> {
        let (ty, mut fields) = match (start, end) {
            (Some(start), Some(end)) => {
                let [start, end] = self.operands(start, end, Self::value)?;
                (if inclusive { "RangeInclusive" } else { "Range" }, vec![("start", start), ("end", end)])
            }
            (Some(start), None) => ("RangeFrom", vec![("start", self.value(start)?)]),
            (None, Some(end)) => {
                (if inclusive { "RangeToInclusive" } else { "RangeTo" }, vec![("end", self.value(end)?)])
            }
            (None, None) => ("RangeFull", Vec::new()),
        };
        if ty == "RangeInclusive" {
            fields.push(("is_exhausted", Value::Scalar(Operand::flag(false))));
        }
        Ok(Value::record(crate::compiler::library::type_called(ty), fields))
    }

    fn closure(&mut self, closure: &'static ir::Closure) -> Flow<Value> {
        let mut fields = Vec::new();
        for (index, capture) in closure.captures.iter().enumerate() {
            let place = self.variable(capture.variable)?;
            let captured = if capture.by_reference { place.reference() } else { self.read(&place)? };
            fields.push((position_name(index), captured));
        }
        Ok(self.callable(Role::Closure(closure, self.context().clone()), fields))
    }

    fn callable(&self, role: Role, fields: Vec<(Name, Value)>) -> Value {
        Value::Record(Rc::new(Record { ty: TypeName::CLOSURE, role, fields }))
    }

    /// An outcome that may have diverged, as an option.
    pub(super) fn unless_diverged<T>(outcome: Flow<T>) -> Flow<Option<T>> {
        match outcome {
            Ok(value) => Ok(Some(value)),
            Err(Stop::Diverged) => Ok(None),
            Err(failure) => Err(failure),
        }
    }
}
