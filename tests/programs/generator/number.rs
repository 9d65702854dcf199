//! Operations on numbers and `bool`s. Only those whose result Rust specifies to the bit are here.

use crate::types::{FLOATS, INTEGERS, Type, bit_count, is_signed};
use crate::writer::Writer;

const U32: Type = Type::Integer("u32");

impl Writer {
    pub fn literal(&mut self, ty: &Type, suffix: &str) -> String {
        let (digits, can_be_negative) = match ty {
            Type::Integer(name) => {
                let greatest = u128::MAX >> (128 - bit_count(name) + u32::from(is_signed(name)));
                let magnitude = self.one_of(&[0, 1, 2, 3, 7, 100, greatest / 3, greatest / 2 + 1, greatest]);
                (magnitude.to_string(), is_signed(name))
            }
            Type::Float(_) => (self.word("0.0 1.0 0.1 2.5 3.0 1e-40 16777217.0 3e38").into(), true),
            _ => return self.word("true false").into(),
        };
        if can_be_negative && self.once_in(3) { format!("(-{digits}{suffix})") } else { digits + suffix }
    }

    fn cast(&mut self, to: &str, depth: usize) -> String {
        let from = match self.below(4) {
            0 => Type::Integer(self.one_of(INTEGERS)),
            1 => Type::Float(self.one_of(FLOATS)),
            _ => self.number_type(),
        };
        format!("({} as {to})", self.expression(&from, depth))
    }

    /// A shift's count, of any type. Now and then it can be too large.
    pub fn shift_count(&mut self, shifted: &str, depth: usize) -> String {
        let ty = self.integer_type();
        let count = self.expression(&ty, depth);
        let end = bit_count(shifted) + u32::from(self.once_in(10));
        format!("(({count} as u8 % {end}) as {})", self.one_of(INTEGERS))
    }

    pub fn integer(&mut self, name: &'static str, depth: usize) -> String {
        let ty = Type::Integer(name);
        match self.below(14) {
            0 | 1 => return self.cast(name, depth),
            2 => return format!("({} as {name})", self.expression(&Type::Bool, depth)),
            _ => {}
        }
        let left = self.expression(&ty, depth);
        match self.below(24) {
            0 => format!("({left} {} {})", self.word("+ - * / %"), self.hinted(&ty, depth)),
            1..3 => format!("({left} / 4 + {} / 4)", self.expression(&ty, depth)),
            3..5 => format!("({left} {} ({} | 1))", self.word("/ %"), self.expression(&ty, depth)),
            5..8 => format!("({left} {} {})", self.word("& | ^"), self.hinted(&ty, depth)),
            8..11 => format!("({left} {} {})", self.word("<< >>"), self.shift_count(name, depth)),
            11..16 => {
                let method = self.word(
                    "wrapping_add wrapping_sub wrapping_mul saturating_add saturating_sub saturating_mul min max midpoint",
                );
                format!("{left}.{method}({})", self.hinted(&ty, depth))
            }
            16 => {
                let method = self.word("wrapping_div wrapping_rem div_euclid rem_euclid saturating_div");
                format!("{left}.{method}({} | 1)", self.expression(&ty, depth))
            }
            17 | 18 => {
                let method = self
                    .word("wrapping_shl wrapping_shr rotate_left rotate_right wrapping_pow saturating_pow");
                format!("{left}.{method}({})", self.hinted(&U32, depth))
            }
            19 => format!("({left}.{}() as {name})", self.word("count_ones leading_zeros trailing_zeros")),
            20 => format!("({left}.abs_diff({}) as {name})", self.hinted(&ty, depth)),
            21 if is_signed(name) => {
                format!("{left}.{}()", self.word("wrapping_abs signum saturating_neg abs"))
            }
            22 => format!("({}{left})", if is_signed(name) { self.word("! -") } else { "!" }),
            _ => format!("{left}.{}()", self.word("wrapping_neg swap_bytes reverse_bits")),
        }
    }

    /// An `Option` of this integer.
    pub fn checked_integer(&mut self, name: &'static str, depth: usize) -> String {
        let ty = Type::Integer(name);
        if self.once_in(4) {
            let from = self.integer_type();
            return format!("{name}::try_from({}).ok()", self.expression(&from, depth));
        }
        let left = self.expression(&ty, depth);
        match self.below(4) {
            0 => format!("{left}.checked_{}({})", self.word("shl shr pow"), self.hinted(&U32, depth)),
            _ => format!(
                "{left}.checked_{}({})",
                self.word("add sub mul div rem rem_euclid"),
                self.hinted(&ty, depth)
            ),
        }
    }

    pub fn float(&mut self, name: &'static str, depth: usize) -> String {
        if self.once_in(4) {
            return self.cast(name, depth);
        }
        let ty = Type::Float(name);
        let left = self.expression(&ty, depth);
        match self.below(10) {
            0..6 => format!("({left} {} {})", self.word("+ - * / + - * / %"), self.hinted(&ty, depth)),
            6 => format!("(-{left})"),
            7 => format!("{left}.mul_add({}, {})", self.hinted(&ty, depth), self.hinted(&ty, depth)),
            _ => format!("{left}.{}()", self.word("abs sqrt floor ceil round trunc fract recip signum")),
        }
    }

    pub fn comparison(&mut self, depth: usize) -> String {
        let ty = self.number_type();
        format!(
            "({} {} {})",
            self.expression(&ty, depth),
            self.word("== != < <= > >="),
            self.hinted(&ty, depth)
        )
    }

    pub fn condition(&mut self, depth: usize) -> String {
        match self.below(9) {
            0..3 => {
                let left = self.expression(&Type::Bool, depth);
                format!("({left} {} {})", self.word("&& || && || & | ^"), self.expression(&Type::Bool, depth))
            }
            3 => format!("(!{})", self.expression(&Type::Bool, depth)),
            4 => {
                let ty = self.any_type(1);
                let value = self.expression(&ty, depth);
                format!("matches!({value}, {})", self.scoped(|this| this.pattern(&ty)))
            }
            // The braces make a copy, since the operator borrows what the right operand may change.
            5 => {
                let ty = self.any_type(1);
                let left = self.expression(&ty, depth);
                format!("(({{ {left} }}) {} {})", self.word("== != < >="), self.expression(&ty, depth))
            }
            _ => self.comparison(depth),
        }
    }
}
