//! Blocks, branches and loops.

use device_elt_ir as ir;
use quote::{ToTokens, quote};
use syn::{Block, Expr, ExprTry, Item, Local, Pat, Stmt};

use super::scope::SyntacticType;
use super::sites::Tie;
use super::{Lowering, line_of, node};

impl Lowering {
    pub(super) fn control_flow(&mut self, expr: &mut Expr) -> ir::Kind {
        match expr {
            Expr::Block(block) if block.label.is_none() => self.block(&mut block.block, None),
            Expr::Block(block) => {
                let label = self.scope.open_label(block.label.as_ref(), false);
                let lowered = self.block(&mut block.block, Some(label));
                self.scope.close_label();
                lowered
            }
            Expr::Let(test) => {
                let value = self.expr(&mut test.expr);
                ir::Kind::Matches(value, self.refutable_pattern(&mut test.pat))
            }
            Expr::If(branch) => {
                let (condition, then) = self.guarded(&mut branch.cond, &mut branch.then_branch);
                let otherwise = branch.else_branch.as_mut().map(|(_, otherwise)| self.expr(otherwise));
                ir::Kind::If { condition, then, otherwise }
            }
            Expr::Match(choice) => {
                let value = self.expr(&mut choice.expr);
                let arms = choice.arms.iter_mut().map(|arm| self.arm(&mut arm.pat, Some(&mut arm.body)));
                ir::Kind::Match(value, arms.collect())
            }
            Expr::Loop(endless) => {
                let label = self.scope.open_label(endless.label.as_ref(), true);
                let body = self.block_expr(&mut endless.body);
                self.scope.close_label();
                ir::Kind::Loop(label, body)
            }
            Expr::While(repeat) => {
                let label = self.scope.open_label(repeat.label.as_ref(), true);
                let (condition, then) = self.guarded(&mut repeat.cond, &mut repeat.body);
                self.scope.close_label();
                let line = condition.line;
                let otherwise = Some(node(line, ir::Kind::Break(label, None)));
                ir::Kind::Loop(label, node(line, ir::Kind::If { condition, then, otherwise }))
            }
            Expr::ForLoop(each) => {
                let items = self.expr(&mut each.expr);
                let entered = self.scope.enter();
                let pattern = self.irrefutable_pattern(&mut each.pat);
                if matches!(*items.kind, ir::Kind::Range { .. }) {
                    self.note_evident(&pattern, SyntacticType::Primitive);
                }
                let label = self.scope.open_label(each.label.as_ref(), true);
                let body = self.block_expr(&mut each.body);
                self.scope.close_label();
                self.scope.leave(entered);
                ir::Kind::For { label, pattern, items, body }
            }
            Expr::Break(exit) => {
                let value = exit.expr.as_mut().map(|value| self.expr(value));
                ir::Kind::Break(self.scope.find_label(exit.label.as_ref()), value)
            }
            Expr::Continue(next) => ir::Kind::Continue(self.scope.find_label(next.label.as_ref())),
            Expr::Return(exit) => ir::Kind::Return(exit.expr.as_mut().map(|value| self.expr(value))),
            Expr::Try(attempt) => self.attempt(attempt),
            Expr::Unsafe(block) => self.refuse(block.unsafe_token, "device code cannot be `unsafe`"),
            Expr::RawAddr(_) => {
                self.refuse(&*expr, "device code has no raw pointers: use a reference or an index")
            }
            Expr::Async(_) | Expr::Await(_) => self.refuse(&*expr, "device code cannot be `async`"),
            _ => self.refuse(&*expr, "device code does not have this kind of expression"),
        }
    }

    /// A condition, and the block that sees what it binds.
    fn guarded(&mut self, condition: &mut Expr, block: &mut Block) -> (ir::Expr, ir::Expr) {
        let entered = self.scope.enter();
        let lowered = (self.expr(condition), self.block_expr(block));
        self.scope.leave(entered);
        lowered
    }

    /// Without a body, the arm's value is `true`, as in `matches!`.
    pub(super) fn arm(&mut self, pattern: &mut Pat, body: Option<&mut Expr>) -> ir::Arm {
        let entered = self.scope.enter();
        let (pattern, guard) = match pattern {
            Pat::Guard(guarded) => {
                (self.refutable_pattern(&mut guarded.pat), Some(self.expr(&mut guarded.guard)))
            }
            plain => (self.refutable_pattern(plain), None),
        };
        let body = body.map_or_else(|| boolean(true), |body| self.expr(body));
        self.scope.leave(entered);
        ir::Arm { pattern, guard, body }
    }

    /// Lowers `?`. It adds a `return` that never happens, which ties a slot to the enclosing function's result type.
    fn attempt(&mut self, attempt: &mut ExprTry) -> ir::Kind {
        let operand = self.expr(&mut attempt.expr);
        let sites = self.is_typed().then(|| {
            let from = self.slot_of(&mut attempt.expr, &operand, Tie::Value);
            let to = self.sites.new_slot();
            let name = to.at(attempt.question_token.span);
            let operand = &attempt.expr;
            *attempt.expr = Expr::Verbatim(quote!(({ if false { return __value(#name); } #operand })));
            (self.sites.type_of(from), self.sites.type_of(to))
        });
        ir::Kind::Try(operand, sites)
    }

    fn block_expr(&mut self, block: &mut Block) -> ir::Expr {
        node(line_of(block.brace_token.span.open()), self.block(block, None))
    }

    fn block(&mut self, block: &mut Block, label: Option<ir::Label>) -> ir::Kind {
        self.block_with_tail(block, label, Self::expr)
    }

    pub(super) fn block_with_tail(
        &mut self,
        block: &mut Block,
        label: Option<ir::Label>,
        lower_tail: impl Fn(&mut Self, &mut Expr) -> ir::Expr,
    ) -> ir::Kind {
        let entered = self.scope.enter();
        let outer_items = self.sites.block_items.len();
        self.note_items(block);

        let mut statements = Vec::new();
        let mut tail = None;
        let count = block.stmts.len();
        for (index, statement) in block.stmts.iter_mut().enumerate() {
            let is_last = index + 1 == count;
            match statement {
                Stmt::Local(local) => statements.push(self.local(local)),
                Stmt::Item(_) => {}
                Stmt::Expr(expr, None) if is_last => tail = Some(lower_tail(self, expr)),
                Stmt::Expr(expr, _) => statements.push(ir::Statement::Expr(self.expr(expr))),
                Stmt::Macro(call) => {
                    let lowered = node(line_of(call.mac.bang_token.span), self.macro_call(&mut call.mac));
                    if is_last && call.semi_token.is_none() {
                        tail = Some(lowered);
                    } else {
                        statements.push(ir::Statement::Expr(lowered));
                    }
                }
            }
        }
        self.sites.block_items.truncate(outer_items);
        self.scope.leave(entered);
        ir::Kind::Block { label, statements, tail }
    }

    /// Notes a block's items, for sites to repeat since they stand outside the block. A repeated struct or
    /// enum would be a different type, so such items are refused.
    fn note_items(&mut self, block: &Block) {
        let mut items = proc_macro2::TokenStream::new();
        for statement in &block.stmts {
            match statement {
                Stmt::Item(
                    item @ (Item::Const(_) | Item::Static(_) | Item::Use(_) | Item::Type(_) | Item::Fn(_)),
                ) => {
                    item.to_tokens(&mut items);
                }
                Stmt::Item(other) => _ = self.refuse(other, "move this item out of the device code"),
                _ => {}
            }
        }
        if !items.is_empty() {
            self.sites.block_items.push(items);
        }
    }

    fn local(&mut self, local: &mut Local) -> ir::Statement {
        let Some(init) = &mut local.init else {
            let declared = self.scope.variables.len();
            let pattern = self.irrefutable_pattern(&mut local.pat);
            // These variables count as mutable, since they are assigned later, perhaps in several branches.
            self.scope.variables[declared..].iter_mut().for_each(|variable| variable.mutable = true);
            return ir::Statement::Let { pattern, value: None, otherwise: None };
        };
        let value = self.expr(&mut init.expr);
        let otherwise = init.diverge.as_mut().map(|(_, otherwise)| self.expr(otherwise));
        let pattern = match otherwise {
            Some(_) => self.refutable_pattern(&mut local.pat),
            None => self.irrefutable_pattern(&mut local.pat),
        };
        if !matches!(local.pat, Pat::Type(_)) {
            self.note_evident(&pattern, self.evident(&value));
        }
        ir::Statement::Let { pattern, value: Some(value), otherwise }
    }
}

pub(super) fn boolean(value: bool) -> ir::Expr {
    node(0, ir::Kind::Literal(ir::Literal::Bool(value), ir::LiteralType::OfContext))
}
