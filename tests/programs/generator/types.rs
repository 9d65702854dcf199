//! The types of a program's values. The library declares `Record` and `Shape`.

use std::fmt;

pub const INTEGERS: &[&str] =
    &["u8", "u16", "u32", "u64", "u128", "usize", "i8", "i16", "i32", "i64", "i128", "isize"];
pub const FLOATS: &[&str] = &["f32", "f64"];

#[derive(Clone, PartialEq)]
pub enum Type {
    Integer(&'static str),
    Float(&'static str),
    Bool,
    Option(Box<Type>),
    Pair(Box<Type>, Box<Type>),
    Array(Box<Type>, usize),
    Record,
    Shape,
}

impl Type {
    /// The name and type of each field.
    pub fn fields(&self) -> Vec<(&'static str, Type)> {
        match self {
            Self::Pair(first, second) => vec![("0", (**first).clone()), ("1", (**second).clone())],
            Self::Record => vec![
                ("small", Self::Integer("u8")),
                ("wide", Self::Integer("i64")),
                ("real", Self::Float("f32")),
                ("flags", Self::Array(Box::new(Self::Bool), 2)),
            ],
            _ => Vec::new(),
        }
    }

    pub fn is_primitive(&self) -> bool {
        matches!(self, Self::Integer(_) | Self::Float(_) | Self::Bool)
    }
}

pub fn bit_count(integer: &str) -> u32 {
    integer[1..].parse().unwrap_or(64)
}

pub fn is_signed(integer: &str) -> bool {
    integer.starts_with('i')
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(name) | Self::Float(name) => f.write_str(name),
            Self::Bool => f.write_str("bool"),
            Self::Option(item) => write!(f, "Option<{item}>"),
            Self::Pair(first, second) => write!(f, "({first}, {second})"),
            Self::Array(item, len) => write!(f, "[{item}; {len}]"),
            Self::Record => f.write_str("Record"),
            Self::Shape => f.write_str("Shape"),
        }
    }
}
