//! Blocks, branches and loops.

use device_elt_ir::{self as ir, Kind, Statement};

use super::expr::Intent;
use super::{Evaluator, Flow, JunctionId, Stop};
use crate::compiler::flat::Operand;
use crate::compiler::value::{Place, Root, Step, Value};

/// A `for` that is known to take at most this many rounds is unrolled, so that its indices are constants.
const MAX_UNROLLED_ROUNDS: usize = 16;
/// Once an unrolled `for` has taken this many instructions, the rest of its rounds become a loop.
const MAX_UNROLLED_INSTRUCTIONS: usize = 4000;

impl Evaluator {
    pub(super) fn control_flow(&mut self, expr: &'static ir::Expr) -> Flow<Value> {
        match &*expr.kind {
            Kind::Block { label: None, statements, tail } => self.block(statements, tail),
            Kind::Block { label: Some(label), statements, tail } => self.breakable(|this, exit| {
                this.labelled(*label, exit, None, |this| this.block(statements, tail))
            }),
            Kind::And(..) | Kind::Or(..) | Kind::Matches(..) => {
                let flag = |flag| Value::Scalar(Operand::flag(flag));
                self.either(|this, failed| this.test(expr, failed).map(|()| flag(true)), |_| Ok(flag(false)))
            }
            Kind::If { condition, then, otherwise } => self.either(
                |this, failed| this.test(condition, failed).and_then(|()| this.value(then)),
                |this| this.optional_value(otherwise),
            ),
            Kind::Match(value, arms) => {
                let place = self.place(value, Intent::Read)?;
                // rustc has proved that some arm matches, so the last needs no test.
                self.first_of(arms.len(), &mut |this, index, next| {
                    let arm = &arms[index];
                    this.match_arm(&arm.pattern, arm.guard.as_ref(), &place, next)?;
                    this.value(&arm.body)
                })
            }
            Kind::Loop(label, body) => self.breakable(|this, exit| {
                this.repeat(&mut |this, again| {
                    this.labelled(*label, exit, Some(again), |this| this.value(body))
                })
            }),
            Kind::For { label, pattern, items, body } => {
                let items = self.value(items)?;
                self.for_each(items, &mut |this, item, [exit, next]| {
                    this.bind(pattern, &Place::at(Root::Temporary(item)), None)?;
                    this.labelled(*label, exit, Some(next), |this| this.value(body))
                })
            }
            Kind::Break(label, value) => {
                let value = self.optional_value(value)?;
                let (exit, _) = self.label(*label)?;
                self.jump(exit, value)
            }
            Kind::Continue(label) => match self.label(*label)? {
                (_, Some(next)) => self.jump(next, Value::Unset),
                (_, None) => self.malformed("it continues a block"),
            },
            Kind::Return(value) => {
                let value = self.optional_value(value)?;
                let exit = self.frame().exit;
                self.jump(exit, value)
            }
            Kind::Try(operand, sites) => self.attempt(operand, *sites),
            _ => self.malformed("an expression is of an unknown kind"),
        }
    }

    fn block(&mut self, statements: &'static [Statement], tail: &'static Option<ir::Expr>) -> Flow<Value> {
        for statement in statements {
            match statement {
                Statement::Expr(expr) => _ = self.value(expr)?,
                Statement::Let { pattern, value: None, .. } => self.declare(pattern)?,
                Statement::Let { pattern, value: Some(value), otherwise: None } => {
                    let place = self.place(value, Intent::Read)?;
                    self.at(value, |this| this.bind(pattern, &place, None))?;
                }
                Statement::Let { pattern, value: Some(value), otherwise: Some(otherwise) } => {
                    self.let_else(pattern, value, otherwise)?;
                }
            }
        }
        self.optional_value(tail)
    }

    /// The pattern's variables are declared after the junction of the two paths is closed, so that they outlive it.
    fn let_else(
        &mut self,
        pattern: &'static ir::Pattern,
        value: &'static ir::Expr,
        otherwise: &'static ir::Expr,
    ) -> Flow<()> {
        let place = self.place(value, Intent::Read)?;
        let bindings = self.either(
            |this, failed| this.at(value, |this| this.bound_values(pattern, &place, Some(failed))),
            |this| this.value(otherwise).and(Err(Stop::Diverged)),
        )?;
        self.declare_bound(pattern, &bindings)
    }

    /// Goes on where `condition` holds, with the variables that it binds, and otherwise jumps to `failed`.
    pub(super) fn test(&mut self, condition: &'static ir::Expr, failed: JunctionId) -> Flow<()> {
        match &*condition.kind {
            Kind::And(left, right) => self.test(left, failed).and_then(|()| self.test(right, failed)),
            Kind::Or(left, right) => {
                let passed = self.either(
                    |this, first_failed| this.test(left, first_failed).map(|()| Value::Unset),
                    |this| this.test(right, failed).map(|()| Value::Unset),
                );
                passed.map(drop)
            }
            Kind::Matches(value, pattern) => {
                let place = self.place(value, Intent::Read)?;
                self.at(condition, |this| this.bind(pattern, &place, Some(failed)))
            }
            _ => {
                let value = self.value(condition)?;
                let holds = self.scalar(value)?;
                self.require(holds, failed)
            }
        }
    }

    /// Runs `body` with a junction at the body's end, which it can jump to in order to leave early.
    pub(super) fn breakable(
        &mut self,
        body: impl FnOnce(&mut Self, JunctionId) -> Flow<Value>,
    ) -> Flow<Value> {
        let exit = self.open();
        let outcome = body(self, exit);
        self.arrive(exit, outcome)?;
        self.close(exit)
    }

    fn labelled(
        &mut self,
        label: ir::Label,
        exit: JunctionId,
        next: Option<JunctionId>,
        body: impl FnOnce(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        self.frame().labels.push((label, exit, next));
        let outcome = body(self);
        self.frame().labels.pop();
        outcome
    }

    fn label(&mut self, label: ir::Label) -> Flow<(JunctionId, Option<JunctionId>)> {
        let found = self.frame().labels.iter().rfind(|(known, ..)| *known == label).copied();
        found.map_or_else(|| self.malformed("a label is not declared"), |(_, exit, next)| Ok((exit, next)))
    }

    /// `body` takes an item, and the junctions of `break` and `continue`.
    fn for_each(
        &mut self,
        items: Value,
        body: &mut impl FnMut(&mut Self, Value, [JunctionId; 2]) -> Flow<Value>,
    ) -> Flow<Value> {
        let iterator = self.iterator_of(items)?;
        let iterator = self.new_local(&iterator)?;
        self.breakable(|this, exit| {
            let mut round = |this: &mut Self, next: JunctionId| {
                let item = this.next_item(&iterator, exit)?;
                body(this, item, [exit, next]).map(|_| Value::Unset)
            };
            if let Some(count) = this.known_round_count(&iterator)? {
                this.unroll(count, &mut round)?;
            }
            this.repeat(&mut round)
        })
    }

    /// Unrolls up to `count` rounds, unless they hold loops of their own. Copies of an inner loop would only
    /// make a warp's threads diverge, and the code slow to compile.
    fn unroll(
        &mut self,
        count: usize,
        round: &mut dyn FnMut(&mut Self, JunctionId) -> Flow<Value>,
    ) -> Flow<()> {
        if self.outer_loops.contains(&self.call_path_hash) {
            return Ok(());
        }
        if self.holds_a_loop(round)? {
            self.outer_loops.insert(self.call_path_hash);
            return Ok(());
        }
        let limit = self.builder.instruction_count() + MAX_UNROLLED_INSTRUCTIONS;
        for _ in 0..count {
            if self.builder.instruction_count() > limit {
                break;
            }
            self.breakable(&mut *round)?;
        }
        Ok(())
    }

    /// Evaluates `round` as a trial, up to its first loop.
    fn holds_a_loop(&mut self, round: &mut dyn FnMut(&mut Self, JunctionId) -> Flow<Value>) -> Flow<bool> {
        let trial = self.start_trial();
        let stopped_before = std::mem::replace(&mut self.stops_at_a_loop, true);
        let outcome = self.breakable(round);
        self.stops_at_a_loop = stopped_before;
        self.undo(trial);
        match outcome {
            Err(Stop::FoundLoop) => Ok(true),
            other => Self::unless_diverged(other).map(|_| false),
        }
    }

    /// The iterator's next item. Jumps to `exit` if there is none.
    fn next_item(&mut self, iterator: &Place, exit: JunctionId) -> Flow<Value> {
        let option = self.call_method("next", iterator.clone(), Vec::new())?;
        self.some_or_jump(&option, exit)
    }

    /// What the option holds. If it is `None`, this jumps to `exit` with the value `()`.
    pub(in crate::compiler) fn some_or_jump(&mut self, option: &Value, exit: JunctionId) -> Flow<Value> {
        let Value::Enum(choice) = option else { return self.unexpected(option, "an `Option`") };
        let is_some =
            choice.position("Some").map_or(Ok(Operand::flag(false)), |some| self.is_variant(choice, some))?;
        let item = self.part(&self.part(option, Step::Variant("Some"))?, Step::Field("0"))?;
        self.either(
            |this, ended| this.require(is_some, ended).map(|()| item),
            |this| this.jump(exit, Value::unit()),
        )
    }

    /// The number of rounds, if it is small and known during translation. A trial runs the iterator without the body.
    fn known_round_count(&mut self, iterator: &Place) -> Flow<Option<usize>> {
        let trial = self.start_trial();
        let mut count = None;
        for round in 0..=MAX_UNROLLED_ROUNDS {
            let next = self.call_method("next", iterator.clone(), Vec::new());
            let Some(Value::Enum(option)) = Self::unless_diverged(next)? else { break };
            match option.variants[..] {
                [("Some", _)] => continue,
                [_] => count = Some(round),
                _ => {}
            }
            break;
        }
        self.undo(trial);
        Ok(count)
    }

    /// `operand?`.
    fn attempt(&mut self, operand: &'static ir::Expr, sites: Option<(ir::Site, ir::Site)>) -> Flow<Value> {
        let value = self.value(operand)?;
        let Value::Enum(choice) = &value else { return self.unexpected(&value, "an `Option` or a `Result`") };
        let error_type = |site| self.type_at(site).map(|ty| ty.arguments().last().copied().unwrap_or(ty));
        let error_types = sites.map(|(from, to)| Ok((error_type(from)?, error_type(to)?))).transpose()?;
        let exit = self.frame().exit;
        self.switch(choice.tag, choice.variants.len(), &mut |this, position| {
            let (name, fields) = &choice.variants[position];
            let fields = match (*name, error_types) {
                ("Some" | "Ok" | "Continue", _) => return this.part(fields, Step::Field("0")),
                ("Err", Some((from, to))) => {
                    let error = this.part(fields, Step::Field("0"))?;
                    vec![("0", this.convert(error, from, to)?)]
                }
                ("Err" | "Break", _) => vec![("0", this.part(fields, Step::Field("0"))?)],
                _ => Vec::new(),
            };
            this.jump(exit, Value::variant(choice.ty, name, fields))
        })
    }
}
