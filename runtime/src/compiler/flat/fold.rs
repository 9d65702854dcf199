//! Folds constants during translation. That settles tags, lengths and loop counts, which decide what code
//! there is at all. Float arithmetic is left to the C++ compiler.

use std::cmp::Ordering;

use device_elt_ir::{Arithmetic, Comparison};

use super::{Operand, Operation};
use crate::element::Scalar;

/// The operation's value, if no instruction is needed for it. Its types have been checked, and `result` is the value's.
pub(super) fn fold(operation: Operation, operands: &[Operand], result: Scalar) -> Option<Operand> {
    use Operand::Constant;
    let bits = match (operation, operands) {
        (Operation::Select, &[Constant(_, condition), yes, no]) => {
            return Some(if condition != 0 { yes } else { no });
        }
        (Operation::Select, &[_, yes, no]) => return (yes == no).then_some(yes),
        (Operation::Cast(to) | Operation::Reinterpret(to), &[value]) if value.ty() == to => {
            return Some(value);
        }
        (Operation::Compare(comparison), &[Constant(ty, left), Constant(_, right)]) => {
            holds(comparison, order(ty, left, right)).into()
        }
        (Operation::Reinterpret(_), &[Constant(_, bits)]) => bits,
        (Operation::Cast(_), &[Constant(from, bits)]) => cast(from, bits, result)?,
        _ if operands.iter().any(|operand| operand.ty().is_float()) => return None,

        (Operation::Arithmetic(operator), &[Constant(ty, left), Constant(_, right)]) => {
            arithmetic(operator, ty, left, right)?
        }
        (Operation::Arithmetic(operator), &[left, right]) => return identity(operator, left, right),
        (Operation::Overflows(operator), &[Constant(ty, left), Constant(_, right)]) => {
            overflows(operator, ty, left, right).into()
        }
        (Operation::Negate, &[Constant(_, bits)]) => bits.wrapping_neg(),
        (Operation::Not, &[Constant(_, bits)]) => !bits,
        _ => return None,
    };
    Some(Operand::of(result, bits))
}

fn order(ty: Scalar, left: u128, right: u128) -> Option<Ordering> {
    if ty.is_float() {
        ty.float(left).partial_cmp(&ty.float(right))
    } else if ty.is_signed() {
        Some(ty.extend(left).cmp(&ty.extend(right)))
    } else {
        Some(left.cmp(&right))
    }
}

fn holds(comparison: Comparison, order: Option<Ordering>) -> bool {
    match comparison {
        Comparison::Eq => order.is_some_and(Ordering::is_eq),
        Comparison::Ne => order.is_none_or(Ordering::is_ne),
        Comparison::Lt => order.is_some_and(Ordering::is_lt),
        Comparison::Le => order.is_some_and(Ordering::is_le),
        Comparison::Gt => order.is_some_and(Ordering::is_gt),
        Comparison::Ge => order.is_some_and(Ordering::is_ge),
    }
}

fn cast(from: Scalar, bits: u128, to: Scalar) -> Option<u128> {
    let is_integral = |ty: Scalar| !ty.is_float() && !ty.is_half();
    (is_integral(from) && is_integral(to)).then(|| from.extend(bits).cast_unsigned())
}

fn arithmetic(operator: Arithmetic, ty: Scalar, left: u128, right: u128) -> Option<u128> {
    let count = (right % u128::from(ty.bit_count())) as u32;
    Some(match operator {
        Arithmetic::Add => left.wrapping_add(right),
        Arithmetic::Sub => left.wrapping_sub(right),
        Arithmetic::Mul => left.wrapping_mul(right),
        Arithmetic::Div if ty.is_signed() => ty.extend(left).checked_div(ty.extend(right))?.cast_unsigned(),
        Arithmetic::Rem if ty.is_signed() => ty.extend(left).checked_rem(ty.extend(right))?.cast_unsigned(),
        Arithmetic::Div => left.checked_div(right)?,
        Arithmetic::Rem => left.checked_rem(right)?,
        Arithmetic::BitAnd => left & right,
        Arithmetic::BitOr => left | right,
        Arithmetic::BitXor => left ^ right,
        Arithmetic::Shl => left << count,
        Arithmetic::Shr if ty.is_signed() => (ty.extend(left) >> count).cast_unsigned(),
        Arithmetic::Shr => left >> count,
    })
}

fn overflows(operator: Arithmetic, ty: Scalar, left: u128, right: u128) -> bool {
    if !ty.is_signed() {
        let exact = match operator {
            Arithmetic::Add => left.checked_add(right),
            Arithmetic::Sub => left.checked_sub(right),
            _ => left.checked_mul(right),
        };
        return exact.is_none_or(|exact| exact > ty.mask());
    }
    let exact = match operator {
        Arithmetic::Add => ty.extend(left).checked_add(ty.extend(right)),
        Arithmetic::Sub => ty.extend(left).checked_sub(ty.extend(right)),
        _ => ty.extend(left).checked_mul(ty.extend(right)),
    };
    exact.is_none_or(|exact| ty.extend(exact.cast_unsigned() & ty.mask()) != exact)
}

/// `x + 0`, `x & false` and the like.
fn identity(operator: Arithmetic, left: Operand, right: Operand) -> Option<Operand> {
    let all_ones = Some(left.ty().mask());
    match (operator, left.bits(), right.bits()) {
        (Arithmetic::Add | Arithmetic::Sub | Arithmetic::BitOr, _, Some(0)) => Some(left),
        (Arithmetic::Add | Arithmetic::BitOr, Some(0), _) => Some(right),
        (Arithmetic::BitAnd | Arithmetic::Mul, Some(0), _) => Some(left),
        (Arithmetic::BitAnd | Arithmetic::Mul, _, Some(0)) => Some(right),
        (Arithmetic::BitAnd, _, bits) if bits == all_ones => Some(left),
        (Arithmetic::BitAnd, bits, _) if bits == all_ones => Some(right),
        _ => None,
    }
}
