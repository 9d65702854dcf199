//! `From` and `TryFrom`.

use super::{Evaluator, Flow};
use crate::compiler::flat::{Operand, Operation};
use crate::compiler::library;
use crate::compiler::twin::StandardImpl;
use crate::compiler::type_name::TypeName;
use crate::compiler::value::Value;
use crate::element::Scalar;

impl Evaluator {
    pub(super) fn missing_impl<T>(&self, ty: TypeName, name: &str) -> Flow<T> {
        self.fail(format!(
            "the `{name}` impl of {ty} has no twin that can be found here: put `#[device_fn]` on it"
        ))
    }

    /// `To::from(value)`.
    pub(super) fn convert(&mut self, value: Value, from: TypeName, to: TypeName) -> Flow<Value> {
        if from == to {
            return Ok(value);
        }
        if let Some(twin) = StandardImpl::find("from", to, from) {
            return self.call_twin(twin(), vec![value]);
        }
        if to.path() == TypeName::OPTION.0 && to.arguments() == [from] {
            return Ok(Value::variant(TypeName::OPTION, "Some", vec![("0", value)]));
        }
        if from.is_users() || to.is_users() {
            return self.missing_impl(to, &format!("From<{}>", from.ident()));
        }
        match (to.scalar(), &value) {
            (Some(to), Value::Scalar(operand)) => self.convert_scalar(*operand, to).map(Value::Scalar),
            _ if to.0.starts_with('[') && library::find(from, "into_array").is_some() => {
                self.call_for_type(from, to, "into_array", vec![value])
            }
            _ => self.call_for_type(to, to, "from", vec![value]),
        }
    }

    /// A cast that also takes 16-bit floats, by way of `f32`.
    pub(super) fn convert_scalar(&mut self, mut operand: Operand, to: Scalar) -> Flow<Operand> {
        if operand.ty() != to && (operand.ty().is_half() || to.is_half()) {
            operand = self.compute(Operation::Cast(Scalar::F32), &[operand])?;
        }
        self.compute(Operation::Cast(to), &[operand])
    }

    /// `To::try_from(value)`, where `result` is a `Result` of `To`.
    pub(super) fn try_convert(&mut self, value: Value, from: TypeName, result: TypeName) -> Flow<Value> {
        let [to, error] = result.arguments()[..] else {
            return self.malformed("a conversion gives no `Result`");
        };
        if error.ident() == "Infallible" {
            return Ok(Value::variant(TypeName::RESULT, "Ok", vec![("0", self.convert(value, from, to)?)]));
        }
        match StandardImpl::find("try_from", to, from) {
            Some(twin) => self.call_twin(twin(), vec![value]),
            None if from.is_users() || to.is_users() => {
                self.missing_impl(to, &format!("TryFrom<{}>", from.ident()))
            }
            None => self.call_for_type(to, result, "try_from", vec![value]),
        }
    }

    /// A value of a built-in type, all of whose scalars are zero.
    pub(super) fn zero(&mut self, ty: TypeName) -> Flow<Value> {
        if let Some(scalar) = ty.scalar() {
            return Ok(Value::Scalar(Operand::of(scalar, 0)));
        }
        let arguments = ty.arguments();
        if ty.0.starts_with('(') {
            return arguments
                .into_iter()
                .map(|item| self.zero(item))
                .collect::<Flow<Vec<_>>>()
                .map(Value::tuple);
        }
        if let (true, [item, len]) = (ty.0.starts_with('['), &arguments[..])
            && let Ok(len) = len.0.parse()
        {
            let item = self.zero(*item)?;
            return self.repeated(item, len);
        }
        let Some(fields) = library::field_types(ty) else {
            return self.fail(format!(
                "device code does not know the zero of {ty}: write a `fold` in place of a sum or product"
            ));
        };
        let fields = fields.into_iter().map(|(name, ty)| Ok((name, self.zero(ty)?)));
        Ok(Value::record(ty, fields.collect::<Flow<_>>()?))
    }
}
