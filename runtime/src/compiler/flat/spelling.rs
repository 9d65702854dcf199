//! How a scalar type, a constant or an operation is written in C++, over `support.cuh`.

use device_elt_ir::Comparison;

use super::Operation;
use crate::element::{Leaf, Scalar};

pub(super) fn cpp_type(ty: Scalar) -> &'static str {
    if ty == Scalar::Char { "u32" } else { ty.rust_name() }
}

/// A scalar's C++ type in memory. A `bool` is a `u8` there, since memory may hold any byte in its place.
pub(super) fn stored_type(ty: Scalar) -> &'static str {
    if ty == Scalar::Bool { "u8" } else { cpp_type(ty) }
}

/// The type of one row of a column.
pub(super) fn row_type(leaf: &Leaf) -> String {
    let scalar = stored_type(leaf.ty.scalar);
    match leaf.ty.lanes() {
        1 => scalar.into(),
        lanes => format!("Lanes<{scalar}, {lanes}, {}>", leaf.align),
    }
}

/// The C++ suffix that picks a lane out of a [`row_type`].
pub(super) fn lane_of(leaf: &Leaf, lane: usize) -> String {
    if leaf.ty.lanes() == 1 { String::new() } else { format!(".lanes[{lane}]") }
}

pub(super) fn constant(ty: Scalar, bits: u128) -> String {
    let name = cpp_type(ty);
    match ty {
        Scalar::F32 | Scalar::F64 => {
            format!("reinterpret<{name}>({}) /* {:?} */", constant(ty.unsigned(), bits), ty.float(bits))
        }
        _ if bits > u64::MAX.into() => {
            format!("{name}(u128({:#x}ull) << 64 | {:#x}ull)", bits >> 64, bits as u64)
        }
        _ => format!("{name}({bits}ull)"),
    }
}

/// `ty` is the type of the first operand.
pub(super) fn operation_text(operation: Operation, ty: Scalar, operands: &[String]) -> String {
    let call = |function: &str| format!("{function}({})", operands.join(", "));
    match operation {
        Operation::Copy => operands[0].clone(),
        Operation::Arithmetic(operator) => call(&format!("op_{}", operator.method())),
        Operation::WideningMul => call("widening_mul"),
        Operation::Overflows(operator) => call(&format!("{}_overflows", operator.method())),
        Operation::Compare(comparison) => format!("{} {} {}", operands[0], symbol(comparison), operands[1]),
        Operation::Opaque => call("opaque"),
        Operation::Negate => call("op_neg"),
        Operation::Not => call("op_not"),
        Operation::Select => format!("{} ? {} : {}", operands[0], operands[1], operands[2]),
        Operation::Cast(to) if ty.is_half() || to.is_half() => {
            call(&format!("{}_to_{}", ty.rust_name(), to.rust_name()))
        }
        Operation::Cast(to) if ty.is_float() && to.is_integer() => {
            call(&format!("saturate<{}>", cpp_type(to)))
        }
        Operation::Cast(to) if to.is_integer() && to.size() < ty.size() => {
            call(&format!("low_bits<{}>", cpp_type(to)))
        }
        Operation::Cast(to) => call(cpp_type(to)),
        Operation::Reinterpret(to) => call(&format!("reinterpret<{}>", cpp_type(to))),
        Operation::Maths(name) => call(&format!("::{name}{}", if ty == Scalar::F32 { "f" } else { "" })),
        Operation::Bits(name) => call(name),
    }
}

fn symbol(comparison: Comparison) -> &'static str {
    match comparison {
        Comparison::Eq => "==",
        Comparison::Ne => "!=",
        Comparison::Lt => "<",
        Comparison::Le => "<=",
        Comparison::Gt => ">",
        Comparison::Ge => ">=",
    }
}
