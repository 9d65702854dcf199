//! A panic's message. The kernel records only the numbers in it, and the host writes the text.

use std::fmt::Write;

use device_elt_ir::Style;

use crate::element::Scalar;
use crate::error::Error;

/// The row that a panic reports if it belongs to no row.
const NO_ROW: u64 = u64::MAX - 1;

/// One place where code can panic.
pub(crate) struct PanicSite {
    pub(super) file: &'static str,
    pub(super) line: u32,
    pub(super) message: Vec<Part>,
}

pub(super) enum Part {
    Text(String),
    Number(Number, Style),
    /// An enum: its tag, and the parts to show for each variant.
    Choice(Number, Vec<Vec<Part>>),
}

#[derive(Clone, Copy)]
pub(super) enum Number {
    Known(Scalar, u128),
    /// An index into the numbers that the kernel has recorded. A 128-bit number takes two, the low half first.
    Recorded(Scalar, usize),
}

impl PanicSite {
    pub(crate) fn error(&self, row: u64, numbers: &[u64]) -> Error {
        let mut message = String::new();
        write_parts(&self.message, numbers, &mut message);
        Error::Panic {
            message,
            file: self.file,
            line: self.line,
            row: (row != NO_ROW).then_some(row as usize),
        }
    }
}

impl Number {
    fn value(self, numbers: &[u64]) -> (Scalar, u128) {
        match self {
            Self::Known(ty, bits) => (ty, bits),
            Self::Recorded(ty, index) => {
                let word = |index: usize| u128::from(numbers.get(index).copied().unwrap_or(0));
                (ty, (word(index) | word(index + 1) << 64) & ty.mask())
            }
        }
    }
}

fn write_parts(parts: &[Part], numbers: &[u64], text: &mut String) {
    for part in parts {
        match part {
            Part::Text(fixed) => text.push_str(fixed),
            Part::Number(number, style) => _ = write_number(number.value(numbers), *style, text),
            Part::Choice(tag, variants) => {
                let variant = variants.get(tag.value(numbers).1 as usize).or(variants.last());
                write_parts(variant.map_or(&[], Vec::as_slice), numbers, text);
            }
        }
    }
}

fn write_number((ty, bits): (Scalar, u128), style: Style, text: &mut String) -> std::fmt::Result {
    let letter = char::from_u32(bits as u32).unwrap_or(char::REPLACEMENT_CHARACTER);
    match (ty, style.precision) {
        (Scalar::F32 | Scalar::F64, Some(digits)) => write!(text, "{:.digits$}", ty.float(bits)),
        (Scalar::F32, None) if style.debug => write!(text, "{:?}", f32::from_bits(bits as u32)),
        (Scalar::F32, None) => write!(text, "{}", f32::from_bits(bits as u32)),
        (Scalar::F64, None) if style.debug => write!(text, "{:?}", ty.float(bits)),
        (Scalar::F64, None) => write!(text, "{}", ty.float(bits)),
        (Scalar::Bool, _) => write!(text, "{}", bits != 0),
        (Scalar::Char, _) if style.debug => write!(text, "{letter:?}"),
        (Scalar::Char, _) => write!(text, "{letter}"),
        _ if style.hexadecimal && style.alternate => write!(text, "{bits:#x}"),
        _ if style.hexadecimal => write!(text, "{bits:x}"),
        _ if ty.is_signed() => write!(text, "{}", ty.extend(bits)),
        _ => write!(text, "{bits}"),
    }
}
