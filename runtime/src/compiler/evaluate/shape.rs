//! Compares and joins the *shapes* of values: their structure and the types of their scalars, whatever those hold.
//!
//! Two values of one Rust type may differ in shape, since an enum has only the variants that it may hold.

use std::convert::Infallible;
use std::rc::Rc;

use crate::compiler::flat::Operand;
use crate::compiler::value::{Enum, Name, Record, Role, Value, tag};
use crate::element::Scalar;

/// The most items in an array that stays in registers.
const MAX_SHORT_LEN: usize = 8;

/// Whether the two values are shaped alike, so that they can be merged.
pub(super) fn have_one_type(first: &Value, second: &Value) -> bool {
    let named = |first: &[(Name, Value)], second: &[(Name, Value)]| {
        first
            .iter()
            .all(|(name, one)| second.iter().all(|(known, other)| known != name || have_one_type(one, other)))
    };
    match (first, second) {
        (Value::Unset, _) | (_, Value::Unset) | (Value::Reference(_), Value::Reference(_)) => true,
        (Value::Scalar(first), Value::Scalar(second)) => first.ty() == second.ty(),
        (Value::Record(first), Value::Record(second)) => {
            are_alike_records(first, second) && named(&first.fields, &second.fields)
        }
        (Value::Enum(first), Value::Enum(second)) => {
            first.ty.path() == second.ty.path() && named(&first.variants, &second.variants)
        }
        (Value::Array(first), Value::Array(second)) => {
            first.len() == second.len()
                && first.iter().zip(&**second).all(|(one, other)| have_one_type(one, other))
        }
        (Value::Table(first), Value::Table(second)) => {
            first.len == second.len && have_one_type(&first.buffers, &second.buffers)
        }
        _ => false,
    }
}

pub(super) fn are_alike_records(first: &Record, second: &Record) -> bool {
    let same_role = match (&first.role, &second.role) {
        (Role::Closure(first, _), Role::Closure(second, _)) => std::ptr::eq(*first, *second),
        (Role::Function(first, _), Role::Function(second, _)) => std::ptr::eq(*first, *second),
        (Role::Aliased(first), Role::Aliased(second)) => first == second,
        (Role::Data | Role::Aliased(_), Role::Data | Role::Aliased(_)) => first.ty.path() == second.ty.path(),
        _ => false,
    };
    same_role
        && first.fields.len() == second.fields.len()
        && first.fields.iter().all(|(name, _)| second.fields.iter().any(|(other, _)| other == name))
}

/// Whether the value can be an item of a table: it is only scalars, in structs, enums and short arrays.
pub(super) fn fits_table(value: &Value) -> bool {
    match value {
        Value::Scalar(_) => true,
        Value::Record(record) => record.fields.iter().all(|(_, field)| fits_table(field)),
        Value::Enum(choice) => choice.variants.iter().all(|(_, fields)| fits_table(fields)),
        Value::Array(items) => items.len() <= MAX_SHORT_LEN && items.iter().all(fits_table),
        Value::Unset | Value::Table(_) | Value::Reference(_) => false,
    }
}

/// Whether an array of `len` items like `item` becomes a table.
pub(super) fn is_table(len: usize, item: &Value) -> bool {
    len > MAX_SHORT_LEN && fits_table(item)
}

/// The shape of the items of a table that can hold both values, if there is one. It has the variants of both.
pub(super) fn joined(first: &Value, second: &Value) -> Option<Value> {
    match (first, second) {
        (Value::Scalar(one), Value::Scalar(other)) if one.ty() == other.ty() => Some(first.clone()),
        (Value::Record(one), Value::Record(other)) if are_alike_records(one, other) => {
            let fields = joined_parts(&one.fields, &other.fields)?;
            Some(Value::Record(Rc::new(Record { fields, ty: one.ty, role: one.role.clone() })))
        }
        (Value::Enum(one), Value::Enum(other)) => {
            let variants = joined_parts(&one.variants, &other.variants)?;
            Some(Value::Enum(Rc::new(Enum { ty: one.ty, tag: tag(0), variants })))
        }
        (Value::Array(one), Value::Array(other)) if one.len() == other.len() => {
            let items = one.iter().zip(&**other).map(|(one, other)| joined(one, other));
            items.collect::<Option<_>>().map(Value::Array)
        }
        _ => None,
    }
}

/// Joins fields or variants by name. Those that only `second` has come last.
fn joined_parts(first: &[(Name, Value)], second: &[(Name, Value)]) -> Option<Vec<(Name, Value)>> {
    let mut parts = first.to_vec();
    for (name, value) in second {
        match parts.iter_mut().find(|(known, _)| known == name) {
            Some((_, part)) => *part = joined(part, value)?,
            None if fits_table(value) => parts.push((name, value.clone())),
            None => return None,
        }
    }
    Some(parts)
}

/// The same shape, in which each enum's tag has the type that `tag_type` gives for it.
pub(super) fn with_tags(shape: &Value, tag_type: fn(&Enum) -> Scalar) -> Value {
    let Ok(shape) = shape.map_parts(&mut |part| Ok::<_, Infallible>(with_tags(part, tag_type)));
    let Value::Enum(choice) = shape else { return shape };
    Value::Enum(Rc::new(Enum { tag: Operand::of(tag_type(&choice), 0), ..Rc::unwrap_or_clone(choice) }))
}

/// A type that holds all of the enum's tags. It is at least as large as a stored tag, which may be past the end.
pub(super) fn smallest_tag_type(choice: &Enum) -> Scalar {
    if choice.variants.len() <= 256 { Scalar::U8 } else { Scalar::U32 }
}

/// Whether `joined`, which was joined from `shape` and another, has a variant that `shape` lacks.
pub(super) fn has_gained_variants(joined: &Value, shape: &Value) -> bool {
    variant_count(joined) > variant_count(shape)
}

/// The number of variants in all of the value's enums.
fn variant_count(value: &Value) -> usize {
    match value {
        Value::Record(record) => record.fields.iter().map(|(_, field)| variant_count(field)).sum(),
        Value::Enum(choice) => choice.variants.iter().map(|(_, fields)| 1 + variant_count(fields)).sum(),
        Value::Array(items) => items.iter().map(variant_count).sum(),
        Value::Unset | Value::Scalar(_) | Value::Table(_) | Value::Reference(_) => 0,
    }
}
