//! Literals, and casts, which give a literal a hint of its type.

use device_elt_ir as ir;
use quote::quote;
use syn::{Expr, Lit, UnOp};

use super::names::primitive_name;
use super::sites::Tie;
use super::{Lowering, line_of, main_span, node};

/// The literal in an expression like `1` or `-1`, and whether it is negated.
pub(super) fn signed_literal(expr: &Expr) -> Option<(&Lit, bool)> {
    match expr {
        Expr::Lit(literal) => Some((&literal.lit, false)),
        Expr::Group(group) => signed_literal(&group.expr),
        Expr::Paren(paren) => signed_literal(&paren.expr),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => {
            signed_literal(&unary.expr).filter(|(_, negative)| !negative).map(|(literal, _)| (literal, true))
        }
        _ => None,
    }
}

impl Lowering {
    /// `None` unless `expr` is a literal. A number without a suffix takes `open_type` if that is given, and
    /// otherwise gets a site.
    pub(super) fn literal(
        &mut self,
        expr: &mut Expr,
        open_type: Option<ir::LiteralType>,
    ) -> Option<ir::Expr> {
        let (literal, negative) = signed_literal(expr)?;
        let line = line_of(literal.span());
        let sign = if negative { "-" } else { "" };
        let integer = |digits: &str| ir::Literal::Integer {
            // rustc reports a literal that is too large, so any value will do for it.
            magnitude: digits.trim_start_matches('-').parse().unwrap_or(0),
            negative: negative != digits.starts_with('-'),
        };
        let (value, suffix) = match literal {
            Lit::Int(int) if int.suffix().starts_with('f') => {
                (ir::Literal::Float(format!("{sign}{}", int.base10_digits())), int.suffix())
            }
            Lit::Int(int) => (integer(int.base10_digits()), int.suffix()),
            Lit::Float(float) => {
                (ir::Literal::Float(format!("{sign}{}", float.base10_digits())), float.suffix())
            }
            Lit::Byte(byte) => (integer(&byte.value().to_string()), "u8"),
            Lit::Bool(flag) => (ir::Literal::Bool(flag.value), "bool"),
            Lit::Char(letter) => (ir::Literal::Char(letter.value()), "char"),
            Lit::Str(text) => (ir::Literal::Text(text.value()), "str"),
            // The host evaluates a byte string, as it does a constant.
            _ => return None,
        };
        let ty = match open_type {
            _ if !suffix.is_empty() => ir::LiteralType::Known(ir::TypeSource::Primitive(suffix.into())),
            Some(ty) => ty,
            None if !self.is_typed() => ir::LiteralType::OfContext,
            None => {
                let slot = self.tie(expr, Tie::Value);
                ir::LiteralType::Known(ir::TypeSource::Site(self.sites.type_of(slot)))
            }
        };
        Some(node(line, ir::Kind::Literal(value, ty)))
    }

    pub(super) fn cast(&mut self, expr: &mut Expr) -> ir::Kind {
        let Expr::Cast(cast) = expr else { unreachable!("the caller has matched it") };
        if let Some(name) = primitive_name(&cast.ty) {
            let target = ir::TypeSource::Primitive(name);
            return ir::Kind::Cast(self.cast_operand(&mut cast.expr, &target), target);
        }
        let slot = self.sites.new_slot();
        let target = ir::TypeSource::Site(self.sites.type_of(slot));
        let operand = self.cast_operand(&mut cast.expr, &target);
        if self.is_typed() {
            let name = slot.at(cast.as_token.span);
            *expr = Expr::Verbatim(quote!(__expectant(#name, #expr)));
        }
        ir::Kind::Cast(operand, target)
    }

    /// Lowers a cast's operand without tying a literal in it. A tie would hide the cast from the literal, so
    /// that `3_000_000_000 as u64` would overflow an `i32`.
    fn cast_operand(&mut self, expr: &mut Expr, target: &ir::TypeSource) -> ir::Expr {
        if let Some(literal) = self.literal(expr, Some(ir::LiteralType::CastTo(target.clone()))) {
            return literal;
        }
        let line = line_of(main_span(expr));
        match expr {
            Expr::Paren(paren) => self.cast_operand(&mut paren.expr, target),
            Expr::Group(group) => self.cast_operand(&mut group.expr, target),
            Expr::Unary(unary) if !matches!(unary.op, UnOp::Deref(_)) => {
                let operand = self.cast_operand(&mut unary.expr, target);
                node(line, self.unary_operator(unary, operand))
            }
            Expr::Block(block) if block.label.is_none() => node(
                line,
                self.block_with_tail(&mut block.block, None, |this, tail| this.cast_operand(tail, target)),
            ),
            _ => self.expr(expr),
        }
    }
}
