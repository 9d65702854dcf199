//! The rules that every instruction must meet.

use device_elt_ir::Arithmetic;

use super::{
    ATOMICS, Access, Array, BIT_FUNCTIONS, Cell, Checked, ItemRole, MATHS, Operand, Operation, Role,
};
use crate::element::Scalar;

/// What an instruction does with a cell.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    Load,
    Store,
    Atomic,
}

pub(super) fn result_type(operation: Operation, operands: &[Operand]) -> Checked<Scalar> {
    use Arithmetic::*;
    let types: smallvec::SmallVec<[Scalar; 3]> = operands.iter().map(|operand| operand.ty()).collect();
    let is_number = |ty: Scalar| ty.is_integer() || ty.is_float();
    let is_bits = |ty: Scalar| ty.is_integer() || ty == Scalar::Bool;
    let result = match (operation, &types[..]) {
        (Operation::Copy, &[ty]) | (Operation::Opaque, &[ty @ Scalar::Usize]) => Some(ty),
        (Operation::Arithmetic(Shl | Shr), &[ty, count]) => {
            (ty.is_integer() && count.is_integer()).then_some(ty)
        }
        (Operation::Arithmetic(BitAnd | BitOr | BitXor), &[ty, other]) => {
            (ty == other && is_bits(ty)).then_some(ty)
        }
        (Operation::Arithmetic(_), &[ty, other]) => (ty == other && is_number(ty)).then_some(ty),
        (Operation::WideningMul, &[Scalar::U64, Scalar::U64]) => Some(Scalar::U64),
        (Operation::Overflows(Add | Sub | Mul), &[ty, other]) => {
            (ty == other && ty.is_integer()).then_some(Scalar::Bool)
        }
        (Operation::Compare(_), &[ty, other]) => (ty == other && !ty.is_half()).then_some(Scalar::Bool),
        (Operation::Negate, &[ty]) => is_number(ty).then_some(ty),
        (Operation::Not, &[ty]) => is_bits(ty).then_some(ty),
        (Operation::Select, &[Scalar::Bool, ty, other]) => (ty == other).then_some(ty),
        (Operation::Cast(to), &[from]) => can_cast(from, to).then_some(to),
        (Operation::Reinterpret(to), &[from]) => {
            (from.size() == to.size() && to != Scalar::Bool).then_some(to)
        }
        (Operation::Maths(name), &[ty, ..]) => {
            let is_known = MATHS.contains(&(name, types.len()));
            (is_known && ty.is_float() && types.iter().all(|other| *other == ty)).then_some(ty)
        }
        (Operation::Bits(name), &[ty]) => (BIT_FUNCTIONS.contains(&name) && ty.is_integer()).then_some(ty),
        _ => None,
    };
    result.ok_or_else(|| {
        let names: Vec<_> = types.iter().map(|ty| ty.rust_name()).collect();
        format!("the operation {operation:?} does not apply to {}", names.join(" and "))
    })
}

fn can_cast(from: Scalar, to: Scalar) -> bool {
    match (from, to) {
        _ if from == to => true,
        (half, other) | (other, half) if half.is_half() => other == Scalar::F32,
        (_, Scalar::Bool) => false,
        (_, Scalar::Char) => from.is_integer(),
        _ => true,
    }
}

/// The type of the cell's scalar, if the array allows this use of it.
pub(super) fn cell_type(arrays: &[Array], cell: &Cell, usage: Use, role: Role) -> Checked<Scalar> {
    let array = arrays.get(cell.array).ok_or("it uses an array that the launch does not have")?;
    let is_own_row = cell.row.is_none();
    let is_allowed = match array.access {
        Access::ReadOwn => usage == Use::Load && (!is_own_row || role == Role::Produce),
        Access::WriteOwn => is_own_row && usage != Use::Atomic && role == Role::Produce,
        Access::ReadAny => !is_own_row && usage == Use::Load,
        Access::ReadList(_) => !is_own_row && usage == Use::Load,
        Access::WriteList(_) => !is_own_row && usage != Use::Atomic,
        Access::Atomic => !is_own_row && usage == Use::Atomic,
        Access::Output => {
            is_own_row && usage == Use::Store && matches!(role, Role::Consume | Role::ConsumeNothing)
        }
    };
    if !is_allowed {
        return Err(format!(
            "it would race on an array of {}: code changes only its own row of `iter_mut`, and atomics",
            array.layout.name
        ));
    }

    let mut types = cell.leaves.iter().map(|&leaf| array.layout.leaves().get(leaf).map(|leaf| leaf.ty));
    let ty =
        types.next().flatten().filter(|ty| cell.lane < ty.lanes() && types.all(|other| other == Some(*ty)));
    let has_indices = cell.operands().all(|index| index.ty() == Scalar::Usize);
    let ty = ty.filter(|_| has_indices).ok_or("it uses a column that the array does not have")?;
    Ok(ty.scalar)
}

/// A function only reads the items that it takes, and only writes the one that it gives.
pub(super) fn item_use(item: ItemRole, usage: Use, role: Role) -> Checked<()> {
    let is_allowed = match (item, usage) {
        (ItemRole::Given(0), Use::Load) => matches!(role, Role::Combine | Role::Consume),
        (ItemRole::Given(1), Use::Load) => role == Role::Combine,
        (ItemRole::Result, Use::Store) => matches!(role, Role::Produce | Role::Identity | Role::Combine),
        _ => false,
    };
    if is_allowed { Ok(()) } else { Err("it uses an item that its function does not have".into()) }
}

pub(super) fn atomic(name: &str, ty: Scalar, operands: &[Operand]) -> Checked<()> {
    let is_bitwise = matches!(name, "atomic_and" | "atomic_or" | "atomic_xor");
    let suits_type = matches!(ty.size(), 4 | 8) && (ty.is_integer() || (ty.is_float() && !is_bitwise));
    let is_known =
        ATOMICS.contains(&(name, operands.len())) && operands.iter().all(|operand| operand.ty() == ty);
    if suits_type && is_known { Ok(()) } else { Err(format!("{name} does not apply to {}", ty.rust_name())) }
}

pub(super) fn same_type(expected: Scalar, found: Operand) -> Checked<()> {
    if found.ty() == expected {
        return Ok(());
    }
    Err(format!("a {} is used where a {} is needed", found.ty().rust_name(), expected.rust_name()))
}
