//! Patterns.

use device_elt_ir::{self as ir, Arithmetic, Comparison, Pattern, Position};

use super::{Evaluator, Flow, JunctionId, Stop};
use crate::compiler::flat::{Operand, Operation};
use crate::compiler::value::{Name, Place, Role, Root, Step, Value, position_name};

/// Where a pattern goes if it does not match. With `None`, rustc has proved that it does.
type Failed = Option<JunctionId>;

/// One match in progress.
struct Matching {
    failed: Failed,
    bound: Vec<(ir::Variable, Value)>,
    /// The alternative to take at each `a | b` in turn, where they are tried one combination at a time.
    choices: Option<std::vec::IntoIter<usize>>,
}

/// Each variable that a pattern binds, and whether it is mutable.
fn variables(pattern: &Pattern) -> Vec<(ir::Variable, bool)> {
    let mut found = Vec::new();
    visit(pattern, &mut |pattern| {
        if let Pattern::Bind { variable, mutable, .. } = pattern {
            found.push((*variable, *mutable));
        }
    });
    found.sort_unstable();
    found.dedup();
    found
}

fn visit(pattern: &Pattern, see: &mut dyn FnMut(&Pattern)) {
    see(pattern);
    match pattern {
        Pattern::Bind { inner: Some(inner), .. }
        | Pattern::Reference(inner)
        | Pattern::Coerce(inner, _)
        | Pattern::CoerceTo(inner, _) => visit(inner, see),
        Pattern::Fields(_, fields) => fields.iter().for_each(|(_, field)| visit(field, see)),
        Pattern::Either(cases) => cases.iter().for_each(|case| visit(case, see)),
        Pattern::Slice { before, rest, after } => {
            before.iter().chain(rest.as_deref()).chain(after).for_each(|item| visit(item, see));
        }
        Pattern::Wild
        | Pattern::Unit(_)
        | Pattern::Bind { .. }
        | Pattern::Equal(_)
        | Pattern::Range { .. } => {}
    }
}

/// Every way through the alternatives that bind variables, in the order in which Rust tries them.
fn combinations(pattern: &Pattern) -> Vec<Vec<usize>> {
    let all_of = |parts: &mut dyn Iterator<Item = &Pattern>| {
        parts.fold(vec![Vec::new()], |earlier: Vec<Vec<usize>>, part| {
            let own = combinations(part);
            earlier.iter().flat_map(|start| own.iter().map(move |end| [&start[..], end].concat())).collect()
        })
    };
    match pattern {
        _ if variables(pattern).is_empty() => vec![Vec::new()],
        Pattern::Either(cases) => (cases.iter().enumerate())
            .flat_map(|(index, case)| {
                combinations(case).into_iter().map(move |rest| [&[index], &rest[..]].concat())
            })
            .collect(),
        Pattern::Bind { inner: Some(inner), .. }
        | Pattern::Reference(inner)
        | Pattern::Coerce(inner, _)
        | Pattern::CoerceTo(inner, _) => combinations(inner),
        Pattern::Fields(_, fields) => all_of(&mut fields.iter().map(|(_, field)| field)),
        Pattern::Slice { before, rest, after } => {
            all_of(&mut before.iter().chain(rest.as_deref()).chain(after))
        }
        _ => vec![Vec::new()],
    }
}

impl Evaluator {
    /// Goes on where the pattern matches, with its variables declared.
    pub(super) fn bind(&mut self, pattern: &'static Pattern, place: &Place, failed: Failed) -> Flow<()> {
        if let Pattern::Bind { variable, mutable, by_reference: false, inner: None } = *pattern {
            let value = self.read(place)?;
            return self.declare_variable(variable, mutable, value);
        }
        let values = self.bound_values(pattern, place, failed)?;
        self.declare_bound(pattern, &values)
    }

    /// A tuple of what the pattern's variables are bound to.
    pub(super) fn bound_values(
        &mut self,
        pattern: &'static Pattern,
        place: &Place,
        failed: Failed,
    ) -> Flow<Value> {
        self.values_by(pattern, place, false, Matching { failed, bound: Vec::new(), choices: None })
    }

    fn values_by(
        &mut self,
        pattern: &'static Pattern,
        place: &Place,
        by_reference: bool,
        mut matching: Matching,
    ) -> Flow<Value> {
        self.pattern(pattern, place.clone(), by_reference, &mut matching)?;
        matching.bound.sort_by_key(|(variable, _)| *variable);
        Ok(Value::tuple(matching.bound.into_iter().map(|(_, value)| value)))
    }

    pub(super) fn declare_bound(&mut self, pattern: &Pattern, values: &Value) -> Flow<()> {
        for (index, (variable, mutable)) in variables(pattern).into_iter().enumerate() {
            let value = self.part(values, Step::Field(position_name(index)))?;
            self.declare_variable(variable, mutable, value)?;
        }
        Ok(())
    }

    fn declare_variable(&mut self, variable: ir::Variable, mutable: bool, value: Value) -> Flow<()> {
        let place = if mutable { self.new_local(&value)? } else { Place::at(Root::Fixed(value)) };
        self.frame().variables.insert(variable, place);
        Ok(())
    }

    /// `let pattern;`.
    pub(super) fn declare(&mut self, pattern: &Pattern) -> Flow<()> {
        for (variable, _) in variables(pattern) {
            self.declare_variable(variable, true, Value::Unset)?;
        }
        Ok(())
    }

    /// In `(x, _) | (_, x) if x > 0`, Rust tries the guard on each alternative.
    pub(super) fn match_arm(
        &mut self,
        pattern: &'static Pattern,
        guard: Option<&'static ir::Expr>,
        place: &Place,
        failed: Failed,
    ) -> Flow<()> {
        let Some((guard, failed)) = guard.zip(failed) else {
            self.bind(pattern, place, failed)?;
            // A last arm with a guard is never reached.
            return if guard.is_some() { Err(Stop::Diverged) } else { Ok(()) };
        };
        let combinations = combinations(pattern);
        if combinations.len() == 1 {
            return self.bind(pattern, place, Some(failed)).and_then(|()| self.test(guard, failed));
        }
        let values = self.first_of(combinations.len(), &mut |this, index, next| {
            let failed = next.unwrap_or(failed);
            let choices = Some(combinations[index].clone().into_iter());
            let values = this.values_by(
                pattern,
                place,
                false,
                Matching { failed: Some(failed), bound: Vec::new(), choices },
            )?;
            this.declare_bound(pattern, &values)?;
            this.test(guard, failed).map(|()| values)
        })?;
        self.declare_bound(pattern, &values)
    }

    fn check(&mut self, holds: Operand, matching: &Matching) -> Flow<()> {
        match matching.failed {
            Some(failed) => self.require(holds, failed),
            None if holds.bits() == Some(0) => Err(Stop::Diverged),
            None => Ok(()),
        }
    }

    /// `by_reference` is set once the pattern has gone through a reference without a `&`, so that names bind
    /// references.
    fn pattern(
        &mut self,
        pattern: &'static Pattern,
        place: Place,
        by_reference: bool,
        matching: &mut Matching,
    ) -> Flow<()> {
        match pattern {
            Pattern::Wild => return Ok(()),
            Pattern::Bind { variable, mutable, by_reference: is_ref, inner } => {
                if let Some(inner) = inner {
                    self.pattern(inner, place.clone(), by_reference, matching)?;
                }
                let value = match *is_ref || (by_reference && !mutable) {
                    true => self.reference_to(place)?,
                    false => self.read(&place)?,
                };
                matching.bound.push((*variable, value));
                return Ok(());
            }
            Pattern::Reference(inner) => {
                let pointee = self.pointee(place)?;
                return self.pattern(inner, pointee, false, matching);
            }
            Pattern::Coerce(inner, references) => {
                let place = self.behind_references(place, *references)?;
                return self.pattern(inner, place, false, matching);
            }
            Pattern::CoerceTo(inner, site) => {
                let place = self.coerced_to(place, self.type_at(*site)?)?;
                return self.pattern(inner, place, false, matching);
            }
            Pattern::Either(cases) => {
                return self.alternatives(pattern, cases, &place, by_reference, matching);
            }
            _ => {}
        }

        let by_reference = by_reference || matches!(self.sample(&place), Value::Reference(_));
        let place = self.behind_references(place, 0)?;
        match pattern {
            Pattern::Equal(expected) => self.compare_with(Comparison::Eq, &place, expected, matching),
            Pattern::Range { start, end, inclusive } => {
                start
                    .iter()
                    .try_for_each(|start| self.compare_with(Comparison::Ge, &place, start, matching))?;
                let below = if *inclusive { Comparison::Le } else { Comparison::Lt };
                end.iter().try_for_each(|end| self.compare_with(below, &place, end, matching))
            }
            Pattern::Unit(name) => {
                if matches!(self.sample(&place), Value::Record(record) if !record.fields.is_empty()) {
                    return self.misnamed_constant(name);
                }
                self.variant_or_struct(Some(name), place, matching).map(drop)
            }
            Pattern::Fields(name, fields) => {
                let place = self.variant_or_struct(name.as_deref(), place, matching)?;
                let count =
                    if let Value::Record(record) = self.sample(&place) { record.fields.len() } else { 0 };
                for (position, field) in fields.iter().filter(|(_, field)| !matches!(field, Pattern::Wild)) {
                    let name = match position {
                        Position::Named(name) => name,
                        Position::FromEnd(distance) => position_name(count.saturating_sub(*distance)),
                    };
                    let place = self.field(place.clone(), name)?;
                    self.pattern(field, place, by_reference, matching)?;
                }
                Ok(())
            }
            Pattern::Slice { before, rest, after } => {
                self.slice_pattern([before, after], rest.as_deref(), place, by_reference, matching)
            }
            _ => Ok(()),
        }
    }

    fn alternatives(
        &mut self,
        whole: &Pattern,
        cases: &'static [Pattern],
        place: &Place,
        by_reference: bool,
        matching: &mut Matching,
    ) -> Flow<()> {
        let variables = variables(whole);
        if !variables.is_empty()
            && let Some(case) = matching.choices.as_mut().and_then(Iterator::next)
        {
            return self.pattern(&cases[case], place.clone(), by_reference, matching);
        }
        let values = self.first_of(cases.len(), &mut |this, index, next| {
            let inner = Matching { failed: next.or(matching.failed), bound: Vec::new(), choices: None };
            this.values_by(&cases[index], place, by_reference, inner)
        })?;
        for (index, (variable, _)) in variables.into_iter().enumerate() {
            matching.bound.push((variable, self.part(&values, Step::Field(position_name(index)))?));
        }
        Ok(())
    }

    fn compare_with(
        &mut self,
        comparison: Comparison,
        place: &Place,
        expected: &'static ir::Expr,
        matching: &Matching,
    ) -> Flow<()> {
        let actual = self.borrow(place)?;
        let expected = self.value_typed_like(expected, &actual)?;
        let holds = self.compare_values(comparison, actual, expected)?;
        self.check(holds, matching)
    }

    /// Tests for the variant `name` if the value is an enum, and gives the place of the variant's or struct's fields.
    fn variant_or_struct(&mut self, name: Option<Name>, place: Place, matching: &Matching) -> Flow<Place> {
        let Some(name) = name else { return Ok(place) };
        match self.sample(&place) {
            Value::Enum(_) => {
                let choice = self.read_enum(&place)?;
                let holds = match choice.position(name) {
                    Some(position) => self.is_variant(&choice, position)?,
                    None => self.check_variant(choice.ty, name).map(|_| Operand::flag(false))?,
                };
                self.check(holds, matching).map(|()| place.then(Step::Variant(name)))
            }
            Value::Record(record) => match record.role {
                Role::Aliased(built_as) if ![built_as, record.ty.ident(), "Self"].contains(&name) => {
                    self.fail(format!("derive `DeviceElt` for {}, so that its variants are known", record.ty))
                }
                _ if record
                    .fields
                    .iter()
                    .any(|(field, _)| *field == crate::compiler::template::CONVERTED) =>
                {
                    self.unexpected(&Value::Record(record), "")
                }
                _ => Ok(place),
            },
            Value::Unset => Err(Stop::Diverged),
            _ => self.misnamed_constant(name),
        }
    }

    pub(super) fn misnamed_constant<T>(&self, name: Name) -> Flow<T> {
        self.fail(format!("`{name}` is taken for a struct or variant: give a constant a name in capitals"))
    }

    fn slice_pattern(
        &mut self,
        [before, after]: [&'static Vec<Pattern>; 2],
        rest: Option<&'static Pattern>,
        place: Place,
        by_reference: bool,
        matching: &mut Matching,
    ) -> Flow<()> {
        let len = self.len(&place)?;
        let named = Operand::index(before.len() + after.len());
        let fits =
            self.compare_scalars(if rest.is_some() { Comparison::Ge } else { Comparison::Eq }, len, named)?;
        self.check(fits, matching)?;
        let subtract = Operation::Arithmetic(Arithmetic::Sub);

        for (index, item) in before.iter().enumerate() {
            let place = self.element(&place, Operand::index(index))?;
            self.pattern(item, place, by_reference, matching)?;
        }
        if let Some(rest) = rest.filter(|rest| !matches!(rest, Pattern::Wild)) {
            let rest_len = self.compute(subtract, &[len, named])?;
            let mut middle = self.subslice(&place, Operand::index(before.len()), rest_len)?;
            if !by_reference && !matches!(rest, Pattern::Bind { by_reference: true, .. }) {
                middle = Place::at(Root::Temporary(self.array_of(&middle)?));
            }
            self.pattern(rest, middle, by_reference, matching)?;
        }
        for (index, item) in after.iter().enumerate() {
            let index = self.compute(subtract, &[len, Operand::index(after.len() - index)])?;
            let place = self.element(&place, index)?;
            self.pattern(item, place, by_reference, matching)?;
        }
        Ok(())
    }
}
