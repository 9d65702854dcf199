//! Operators, indexing and assignment.

use device_elt_ir::{self as ir, Arithmetic, Comparison};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprBinary, ExprIndex, ExprUnary, UnOp};

use super::literal::signed_literal;
use super::scope::SyntacticType;
use super::sites::Tie;
use super::{Lowering, Mode, binding, line_of, main_span, node};

enum Operator {
    Arithmetic(Arithmetic),
    CompoundAssign(Arithmetic),
    Compare(Comparison),
    And,
    Or,
}

fn classify(operator: &BinOp) -> Option<Operator> {
    use Operator::{Arithmetic as Plain, Compare, CompoundAssign};
    Some(match operator {
        BinOp::Add(_) => Plain(Arithmetic::Add),
        BinOp::Sub(_) => Plain(Arithmetic::Sub),
        BinOp::Mul(_) => Plain(Arithmetic::Mul),
        BinOp::Div(_) => Plain(Arithmetic::Div),
        BinOp::Rem(_) => Plain(Arithmetic::Rem),
        BinOp::BitAnd(_) => Plain(Arithmetic::BitAnd),
        BinOp::BitOr(_) => Plain(Arithmetic::BitOr),
        BinOp::BitXor(_) => Plain(Arithmetic::BitXor),
        BinOp::Shl(_) => Plain(Arithmetic::Shl),
        BinOp::Shr(_) => Plain(Arithmetic::Shr),
        BinOp::AddAssign(_) => CompoundAssign(Arithmetic::Add),
        BinOp::SubAssign(_) => CompoundAssign(Arithmetic::Sub),
        BinOp::MulAssign(_) => CompoundAssign(Arithmetic::Mul),
        BinOp::DivAssign(_) => CompoundAssign(Arithmetic::Div),
        BinOp::RemAssign(_) => CompoundAssign(Arithmetic::Rem),
        BinOp::BitAndAssign(_) => CompoundAssign(Arithmetic::BitAnd),
        BinOp::BitOrAssign(_) => CompoundAssign(Arithmetic::BitOr),
        BinOp::BitXorAssign(_) => CompoundAssign(Arithmetic::BitXor),
        BinOp::ShlAssign(_) => CompoundAssign(Arithmetic::Shl),
        BinOp::ShrAssign(_) => CompoundAssign(Arithmetic::Shr),
        BinOp::Eq(_) => Compare(Comparison::Eq),
        BinOp::Ne(_) => Compare(Comparison::Ne),
        BinOp::Lt(_) => Compare(Comparison::Lt),
        BinOp::Le(_) => Compare(Comparison::Le),
        BinOp::Gt(_) => Compare(Comparison::Gt),
        BinOp::Ge(_) => Compare(Comparison::Ge),
        BinOp::And(_) => Operator::And,
        BinOp::Or(_) => Operator::Or,
        _ => return None,
    })
}

impl Lowering {
    pub(super) fn evident(&self, expr: &ir::Expr) -> SyntacticType {
        use ir::Kind::*;
        match &*expr.kind {
            Literal(ir::Literal::Text(_), _) => SyntacticType::Unknown,
            Literal(..) | Cast(..) | Compare(..) | And(..) | Or(..) => SyntacticType::Primitive,
            Arithmetic(.., None) | Negate(_, None) | Not(_, None) => SyntacticType::Primitive,
            Variable(variable) => self.scope.variables[*variable].evident,
            Array(_) | Repeat(..) => SyntacticType::Sequence { of_primitives: false },
            Index { base, index, .. }
                if self.evident(base) == (SyntacticType::Sequence { of_primitives: true })
                    && self.is_primitive(index) =>
            {
                SyntacticType::Primitive
            }
            _ => SyntacticType::Unknown,
        }
    }

    pub(super) fn is_primitive(&self, expr: &ir::Expr) -> bool {
        self.evident(expr) == SyntacticType::Primitive
    }

    pub(super) fn unary_operator(&mut self, unary: &mut ExprUnary, operand: ir::Expr) -> ir::Kind {
        let is_negation = matches!(unary.op, UnOp::Neg(_));
        let site = (self.is_typed() && !self.is_primitive(&operand)).then(|| {
            let slot = self.slot_of(&mut unary.expr, &operand, Tie::Value);
            self.sites.operator(if is_negation { "neg" } else { "not" }, slot, None, unary.op.span())
        });
        if is_negation { ir::Kind::Negate(operand, site) } else { ir::Kind::Not(operand, site) }
    }

    pub(super) fn binary(&mut self, binary: &mut ExprBinary) -> ir::Kind {
        let span = binary.op.span();
        let Some(operator) = classify(&binary.op) else {
            return self.refuse(binary.op, "device code does not have this operator");
        };
        let ExprBinary { left, right, .. } = binary;
        match operator {
            Operator::And => ir::Kind::And(self.expr(left), self.expr(right)),
            Operator::Or => ir::Kind::Or(self.expr(left), self.expr(right)),
            Operator::Compare(comparison) => {
                let (first, second) = self.operands(left, right, false);
                let site = self.comparison_site(comparison, (left, &first), (right, &second), span);
                ir::Kind::Compare(comparison, first, second, site)
            }
            Operator::Arithmetic(operator) => {
                let (first, second) = self.operands(left, right, operator.is_shift());
                let site = self.needs_site(&first, &second).then(|| {
                    let left = self.slot_of(left, &first, Tie::Value);
                    let right = self.slot_of(right, &second, Tie::Value);
                    self.sites.operator(operator.method(), left, Some(right), span)
                });
                ir::Kind::Arithmetic(operator, first, second, site)
            }
            Operator::CompoundAssign(operator) => {
                self.refuse_changed_capture(left);
                let (place, value) = self.operands(left, right, operator.is_shift());
                let site = self.needs_site(&place, &value).then(|| {
                    let left = self.slot_of(left, &place, Tie::Place);
                    let right = self.slot_of(right, &value, Tie::Value);
                    self.sites.operator(&format!("{}_assign", operator.method()), left, Some(right), span)
                });
                ir::Kind::CompoundAssign(operator, place, value, site)
            }
        }
    }

    fn needs_site(&self, left: &ir::Expr, right: &ir::Expr) -> bool {
        self.is_typed() && !(self.is_primitive(left) && self.is_primitive(right))
    }

    /// Lowers both operands. A literal beside a primitive has that primitive's type, and so needs no site.
    fn operands(&mut self, left: &mut Expr, right: &mut Expr, is_shift: bool) -> (ir::Expr, ir::Expr) {
        let beside = |this: &mut Self, other: &ir::Expr, expr: &mut Expr| {
            let open_type = (!is_shift && this.is_primitive(other)).then_some(ir::LiteralType::OfContext);
            this.literal(expr, open_type).unwrap_or_else(|| this.expr(expr))
        };
        if signed_literal(left).is_some() && signed_literal(right).is_none() {
            let second = self.expr(right);
            (beside(self, &second, left), second)
        } else {
            let first = self.expr(left);
            let second = beside(self, &first, right);
            (first, second)
        }
    }

    /// A user's comparison has the user's type on both sides, so no site is needed if either side is a primitive.
    pub(super) fn comparison_site(
        &mut self,
        comparison: Comparison,
        left: (&mut Expr, &ir::Expr),
        right: (&mut Expr, &ir::Expr),
        span: proc_macro2::Span,
    ) -> Option<ir::Site> {
        if !self.is_typed() || self.is_primitive(left.1) || self.is_primitive(right.1) {
            return None;
        }
        let left = self.slot_of_borrowed(left.0, left.1);
        let right = self.slot_of_borrowed(right.0, right.1);
        Some(self.sites.probe(if comparison.is_equality() { "eq" } else { "partial_cmp" }, left, right, span))
    }

    pub(super) fn index(&mut self, indexing: &mut ExprIndex) -> ir::Kind {
        let base = self.expr(&mut indexing.expr);
        if !self.is_typed() || matches!(self.evident(&base), SyntacticType::Sequence { .. }) {
            let literal = self.literal(&mut indexing.index, Some(ir::LiteralType::OfContext));
            let index = literal.unwrap_or_else(|| self.expr(&mut indexing.index));
            return ir::Kind::Index { base, index, shared: None, mutable: None };
        }
        let index = self.expr(&mut indexing.index);
        let base_slot = self.slot_of(&mut indexing.expr, &base, Tie::Place);
        let index_slot = self.slot_of(&mut indexing.index, &index, Tie::Value);
        let span = indexing.bracket_token.span.join();
        let [shared, mutable] =
            ["index", "index_mut"].map(|method| Some(self.sites.probe(method, base_slot, index_slot, span)));
        ir::Kind::Index { base, index, shared, mutable }
    }

    /// `(a, b) = pair` becomes a `let`, and then an assignment for each part.
    pub(super) fn assign(&mut self, left: &mut Expr, right: &mut Expr) -> ir::Kind {
        let value = self.expr(right);
        if !matches!(left, Expr::Tuple(_) | Expr::Array(_) | Expr::Infer(_)) {
            self.refuse_changed_capture(left);
            return ir::Kind::Assign(self.expr(left), value);
        }
        let mut statements = Vec::new();
        let pattern = self.assignee(left, &mut statements);
        statements.insert(0, ir::Statement::Let { pattern, value: Some(value), otherwise: None });
        ir::Kind::Block { label: None, statements, tail: None }
    }

    fn assignee(&mut self, target: &mut Expr, assignments: &mut Vec<ir::Statement>) -> ir::Pattern {
        let mut parts = |this: &mut Self, items: syn::punctuated::IterMut<'_, Expr>| -> Vec<_> {
            items.map(|item| this.assignee(item, assignments)).collect()
        };
        match target {
            Expr::Infer(_) => ir::Pattern::Wild,
            Expr::Array(array) => ir::Pattern::Slice {
                before: parts(self, array.elems.iter_mut()),
                rest: None,
                after: Vec::new(),
            },
            Expr::Tuple(tuple) => {
                let positions = (0..).map(|index: usize| ir::Position::Named(index.to_string()));
                ir::Pattern::Fields(None, positions.zip(parts(self, tuple.elems.iter_mut())).collect())
            }
            Expr::Range(_) | Expr::Call(_) | Expr::Struct(_) => {
                self.refuse(&*target, "device code assigns only to whole tuples and arrays: use a `let`");
                ir::Pattern::Wild
            }
            _ => {
                self.refuse_changed_capture(target);
                let line = line_of(main_span(target));
                let part = self.scope.fresh(false);
                let assignment = ir::Kind::Assign(self.expr(target), node(line, ir::Kind::Variable(part)));
                assignments.push(ir::Statement::Expr(node(line, assignment)));
                binding(part)
            }
        }
    }

    /// Refuses a change to a captured variable. Call this before `place` is lowered, which may rename the capture.
    pub(super) fn refuse_changed_capture(&mut self, place: &Expr) {
        let mut root = place;
        loop {
            root = match root {
                Expr::Field(field) => &field.base,
                Expr::Index(index) => &index.expr,
                Expr::Paren(paren) => &paren.expr,
                Expr::Unary(unary) => &unary.expr,
                _ => break,
            };
        }
        if self.mode != Mode::Library && self.free_variable(root).is_some() {
            self.refuse(
                place,
                "device code cannot change what it captures, since all rows run at once: \
                 go over the array with `iter_mut`, or capture `array.as_atomic()`",
            );
        }
    }
}
