//! Merges the values that several paths bring. Where they differ, the merged value has a variable of
//! its own, which each path assigns.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::shape::{are_alike_records, has_gained_variants, have_one_type, joined};
use super::{Evaluator, Flow};
use crate::compiler::flat::{Operand, Variable};
use crate::compiler::value::{Enum, Name, Place, Record, Role, Root, Step, Table, Target, Value};

pub(super) struct Merger {
    pub(super) values: Vec<Value>,
    own_variables: FxHashSet<Variable>,
    own_tables: Vec<Rc<Table>>,
    is_loop: bool,
    has_changed: bool,
}

/// What one path must copy. Every source is read before any destination is written.
#[derive(Default)]
struct Copies {
    scalars: Vec<(Variable, Operand)>,
    tables: Vec<(Rc<Table>, Rc<Table>)>,
}

fn is_identical(first: &Value, second: &Value) -> bool {
    match (first, second) {
        (Value::Record(first), Value::Record(second)) => Rc::ptr_eq(first, second),
        (Value::Enum(first), Value::Enum(second)) => Rc::ptr_eq(first, second),
        (Value::Array(first), Value::Array(second)) => Rc::ptr_eq(first, second),
        (Value::Table(first), Value::Table(second)) => Rc::ptr_eq(first, second),
        (Value::Reference(first), Value::Reference(second)) => Rc::ptr_eq(first, second),
        _ => false,
    }
}

/// Whether two targets differ only in their operands. A reference never has two such targets.
pub(super) fn is_alike(first: &Target, second: &Target) -> bool {
    let same_root = match (&first.root, &second.root) {
        (Root::Local(_, first), Root::Local(_, second)) => first == second,
        (Root::Rows(first), Root::Rows(second)) | (Root::OwnRow(first), Root::OwnRow(second)) => {
            first == second
        }
        // Targets of one type may be parts of roots of different types, so the roots' types are compared.
        (Root::Fixed(one) | Root::Temporary(one), Root::Fixed(other) | Root::Temporary(other)) => {
            is_identical(one, other) || have_one_type(one, other)
        }
        _ => false,
    };
    let same_step =
        |steps: (&Step, &Step)| matches!(steps, (Step::Index(_), Step::Index(_))) || steps.0 == steps.1;
    same_root
        && first.window.is_some() == second.window.is_some()
        && first.path.len() == second.path.len()
        && first.path.iter().zip(&second.path).all(same_step)
}

impl Merger {
    pub(super) fn new(values: Vec<Value>, is_loop: bool) -> Self {
        Self {
            values,
            own_variables: FxHashSet::default(),
            own_tables: Vec::new(),
            is_loop,
            has_changed: false,
        }
    }

    /// Makes the merged values cover `incoming` too. Returns whether that has changed them.
    pub(super) fn widen(&mut self, evaluator: &mut Evaluator, incoming: &[Value]) -> Flow<bool> {
        self.has_changed = false;
        for (index, incoming) in incoming.iter().enumerate() {
            let known = self.values[index].clone();
            self.values[index] = self.widened(evaluator, &known, incoming)?;
        }
        Ok(self.has_changed)
    }

    /// Gives a variable to each scalar that has needed one in an `earlier` evaluation of the same loop.
    pub(super) fn widen_like(&mut self, evaluator: &mut Evaluator, earlier: &Self) {
        for (index, model) in earlier.values.iter().enumerate().take(self.values.len()) {
            let known = self.values[index].clone();
            self.values[index] = self.widened_like(evaluator, &known, model, earlier);
        }
    }

    fn widened_like(
        &mut self,
        evaluator: &mut Evaluator,
        known: &Value,
        model: &Value,
        earlier: &Self,
    ) -> Value {
        match (known, model) {
            (Value::Scalar(known), Value::Scalar(model)) if earlier.is_own(*model) => {
                Value::Scalar(self.fresh_variable(evaluator, *known))
            }
            (Value::Record(known), Value::Record(model)) if are_alike_records(known, model) => {
                let pairs = known.fields.iter().zip(&model.fields);
                let fields = pairs.map(|((name, known), (_, model))| {
                    (*name, self.widened_like(evaluator, known, model, earlier))
                });
                Value::Record(Rc::new(Record {
                    fields: fields.collect(),
                    ty: known.ty,
                    role: known.role.clone(),
                }))
            }
            (Value::Array(known), Value::Array(model)) if known.len() == model.len() => {
                let pairs = known.iter().zip(&**model);
                Value::Array(
                    pairs.map(|(known, model)| self.widened_like(evaluator, known, model, earlier)).collect(),
                )
            }
            _ => known.clone(),
        }
    }

    fn is_own(&self, operand: Operand) -> bool {
        matches!(operand, Operand::Variable(variable) if self.own_variables.contains(&variable))
    }

    fn is_own_table(&self, table: &Rc<Table>) -> bool {
        self.own_tables.iter().any(|own| Rc::ptr_eq(own, table))
    }

    fn own_variable(&mut self, evaluator: &mut Evaluator, like: Operand) -> Operand {
        if self.is_own(like) {
            return like;
        }
        self.fresh_variable(evaluator, like)
    }

    fn fresh_variable(&mut self, evaluator: &mut Evaluator, like: Operand) -> Operand {
        let variable = evaluator.builder.variable(like.ty());
        self.own_variables.insert(variable);
        self.has_changed = true;
        Operand::Variable(variable)
    }

    /// A table that takes the place of `like`, and whose items are shaped like `item`.
    fn fresh_table(&mut self, evaluator: &mut Evaluator, like: &Table, item: &Value) -> Value {
        let table = evaluator.new_table(like.len, item).with_mutability(like.is_mutable);
        self.own_tables.push(table.clone());
        self.has_changed = true;
        Value::Table(table)
    }

    fn widened_operand(&mut self, evaluator: &mut Evaluator, known: Operand, incoming: Operand) -> Operand {
        if known == incoming { known } else { self.own_variable(evaluator, known) }
    }

    fn widened(&mut self, evaluator: &mut Evaluator, known: &Value, incoming: &Value) -> Flow<Value> {
        Ok(match (known, incoming) {
            _ if is_identical(known, incoming) => known.clone(),
            (_, Value::Unset) => known.clone(),
            (Value::Unset, _) => self.adopted(evaluator, incoming)?,
            (Value::Scalar(first), Value::Scalar(second)) if first.ty() == second.ty() => {
                Value::Scalar(self.widened_operand(evaluator, *first, *second))
            }
            (Value::Record(first), Value::Record(second)) if are_alike_records(first, second) => {
                let fields = self.widened_parts(evaluator, &first.fields, &second.fields)?;
                Value::Record(Rc::new(Record { fields, ty: first.ty, role: first.role.clone() }))
            }
            (Value::Enum(first), Value::Enum(second)) => {
                let variants = self.widened_parts(evaluator, &first.variants, &second.variants)?;
                let same_list = first
                    .variants
                    .iter()
                    .map(|(name, _)| name)
                    .eq(second.variants.iter().map(|(name, _)| name));
                let tag = if same_list && first.tag == second.tag {
                    first.tag
                } else {
                    self.own_variable(evaluator, first.tag)
                };
                Value::Enum(Rc::new(Enum { ty: first.ty, tag, variants }))
            }
            (Value::Array(first), Value::Array(second)) if first.len() == second.len() => {
                let items =
                    first.iter().zip(&**second).map(|(one, other)| self.widened(evaluator, one, other));
                Value::Array(items.collect::<Flow<_>>()?)
            }
            (Value::Table(first), Value::Table(second))
                if first.len == second.len
                    && let Some(item) = joined(&first.buffers, &second.buffers) =>
            {
                match self.is_own_table(first) && !has_gained_variants(&item, &first.buffers) {
                    true => known.clone(),
                    false => self.fresh_table(evaluator, first, &item),
                }
            }
            // Where one path's array cannot be a table, the other's is split too.
            (Value::Table(table), _) if incoming.array_len() == Some(table.len) => {
                let items = evaluator.placeholder_items(table)?;
                let items = self.adopted(evaluator, &items)?;
                self.widened(evaluator, &items, incoming)?
            }
            (Value::Array(items), Value::Table(table)) if items.len() == table.len => {
                let incoming = evaluator.placeholder_items(table)?;
                self.widened(evaluator, known, &incoming)?
            }
            (Value::Reference(first), Value::Reference(second)) => {
                self.widened_place(evaluator, first, second)?.reference()
            }
            (Value::Record(record), _) if matches!(record.role, Role::Aliased(_)) => {
                return evaluator
                    .fail(format!("derive `DeviceElt` for {}, so that its variants are known", record.ty));
            }
            _ => {
                let converted = [known, incoming]
                    .into_iter()
                    .find(|value| value.field(crate::compiler::template::CONVERTED).is_some());
                return evaluator.unexpected(
                    converted.unwrap_or(incoming),
                    &format!("the {} that another path gives", known.type_name()),
                );
            }
        })
    }

    /// Widens a record's fields or an enum's variants. `incoming` may have some that `known` lacks.
    fn widened_parts(
        &mut self,
        evaluator: &mut Evaluator,
        known: &[(Name, Value)],
        incoming: &[(Name, Value)],
    ) -> Flow<Vec<(Name, Value)>> {
        let mut parts = known.to_vec();
        for (name, value) in incoming {
            match parts.iter_mut().find(|(known, _)| known == name) {
                Some((_, part)) => *part = self.widened(evaluator, part, value)?,
                None => parts.push((name, self.adopted(evaluator, value)?)),
            }
        }
        Ok(parts)
    }

    fn widened_place(&mut self, evaluator: &mut Evaluator, known: &Place, incoming: &Place) -> Flow<Place> {
        let mut place = known.clone();
        for target in &incoming.targets {
            let Some(merged) = place.targets.iter_mut().find(|known| is_alike(known, target)) else {
                place.targets.push(self.adopted_target(evaluator, target)?);
                continue;
            };
            if let (
                Root::Fixed(known) | Root::Temporary(known),
                Root::Fixed(value) | Root::Temporary(value),
            ) = (&mut merged.root, &target.root)
            {
                *known = self.widened(evaluator, known, value)?;
            }
            for (known, incoming) in merged.operands_mut().zip(target.clone().operands_mut()) {
                *known = self.widened_operand(evaluator, *known, *incoming);
            }
        }
        if place.targets.len() > 1 {
            place.selector = self.own_variable(evaluator, place.selector);
        }
        Ok(place)
    }

    /// Takes in a part that the earlier paths lack. Its variables are replaced with fresh ones, since a loop
    /// assigns the originals anew.
    fn adopted(&mut self, evaluator: &mut Evaluator, value: &Value) -> Flow<Value> {
        self.has_changed = true;
        Ok(match value {
            Value::Scalar(operand) => Value::Scalar(self.adopted_operand(evaluator, *operand)),
            Value::Table(table) if self.is_loop && !evaluator.is_fixed(table) => {
                self.fresh_table(evaluator, table, &table.buffers)
            }
            Value::Enum(choice) => {
                let choice = Enum { tag: self.adopted_operand(evaluator, choice.tag), ..(**choice).clone() };
                Value::Enum(Rc::new(choice)).map_parts(&mut |part| self.adopted(evaluator, part))?
            }
            Value::Reference(place) => {
                let targets = place.targets.iter().map(|target| self.adopted_target(evaluator, target));
                let targets = targets.collect::<Flow<_>>()?;
                Place { selector: self.adopted_operand(evaluator, place.selector), targets }.reference()
            }
            _ => value.map_parts(&mut |part| self.adopted(evaluator, part))?,
        })
    }

    fn adopted_operand(&mut self, evaluator: &mut Evaluator, operand: Operand) -> Operand {
        if let Operand::Variable(_) = operand { self.fresh_variable(evaluator, operand) } else { operand }
    }

    fn adopted_target(&mut self, evaluator: &mut Evaluator, target: &Target) -> Flow<Target> {
        self.has_changed = true;
        let mut target = target.clone();
        if let Root::Fixed(value) | Root::Temporary(value) = &mut target.root {
            *value = self.adopted(evaluator, value)?;
        }
        target.operands_mut().for_each(|operand| *operand = self.adopted_operand(evaluator, *operand));
        Ok(target)
    }

    /// Emits the copies that set the merged values' variables to what one path brings.
    pub(super) fn assign(&self, evaluator: &mut Evaluator, incoming: &[Value]) -> Flow<()> {
        let mut copies = Copies::default();
        for (merged, incoming) in self.values.iter().zip(incoming) {
            self.plan(evaluator, merged, incoming, &mut copies)?;
        }
        for (_, source) in &mut copies.tables {
            if self.is_own_table(source) {
                *source = evaluator.copy_of_table(source)?;
            }
        }
        copies.tables.iter().try_for_each(|(to, from)| evaluator.copy_table(from, to))?;
        for (_, source) in &mut copies.scalars {
            if self.is_own(*source) {
                *source = evaluator.compute(crate::compiler::flat::Operation::Copy, &[*source])?;
            }
        }
        copies.scalars.into_iter().try_for_each(|(to, from)| {
            let assigned = evaluator.builder.assign(to, from);
            evaluator.checked(assigned)
        })
    }

    /// Without an incoming operand the variable is zeroed, so that it need not be kept from an earlier round.
    fn plan_operand(&self, merged: Operand, incoming: Option<Operand>, copies: &mut Copies) {
        if let Operand::Variable(variable) = merged
            && self.is_own(merged)
            && incoming != Some(merged)
        {
            copies.scalars.push((variable, incoming.unwrap_or(Operand::of(variable.ty, 0))));
        }
    }

    fn plan(
        &self,
        evaluator: &mut Evaluator,
        merged: &Value,
        incoming: &Value,
        copies: &mut Copies,
    ) -> Flow<()> {
        let incoming_part = |name: Name| match incoming {
            Value::Enum(choice) => choice.position(name).map(|position| &choice.variants[position].1),
            other => other.field(name),
        };
        match (merged, incoming) {
            _ if is_identical(merged, incoming) => {}
            (Value::Scalar(merged), Value::Scalar(incoming)) => {
                self.plan_operand(*merged, Some(*incoming), copies)
            }
            (Value::Scalar(merged), _) => self.plan_operand(*merged, None, copies),
            (Value::Table(merged), Value::Table(incoming)) if self.is_own_table(merged) => {
                copies.tables.push((merged.clone(), incoming.clone()));
            }
            (Value::Array(_), Value::Table(_)) => {
                let items = Value::Array(evaluator.items(incoming)?.into());
                self.plan(evaluator, merged, &items, copies)?;
            }
            (Value::Array(merged), _) => {
                for (index, merged) in merged.iter().enumerate() {
                    let item = if let Value::Array(items) = incoming { items.get(index) } else { None };
                    self.plan(evaluator, merged, item.unwrap_or(&Value::Unset), copies)?;
                }
            }
            (Value::Record(record), _) => {
                for (name, field) in &record.fields {
                    self.plan(evaluator, field, incoming_part(name).unwrap_or(&Value::Unset), copies)?;
                }
            }
            (Value::Enum(choice), _) => {
                let tag = match incoming {
                    Value::Enum(incoming)
                        if self.is_own(choice.tag)
                            && let Some(positions) = choice.positions_of(incoming) =>
                    {
                        Some(evaluator.renumbered(incoming.tag, &positions, choice.variants.len())?)
                    }
                    _ => None,
                };
                self.plan_operand(choice.tag, tag, copies);
                for (name, fields) in &choice.variants {
                    self.plan(evaluator, fields, incoming_part(name).unwrap_or(&Value::Unset), copies)?;
                }
            }
            (Value::Reference(merged), Value::Reference(incoming)) => {
                self.plan_place(evaluator, merged, incoming, copies)?
            }
            (Value::Reference(merged), _) => {
                self.plan_operand(merged.selector, None, copies);
                merged
                    .targets
                    .iter()
                    .try_for_each(|target| self.plan_target(evaluator, target, None, copies))?;
            }
            (Value::Unset | Value::Table(_), _) => {}
        }
        Ok(())
    }

    fn plan_place(
        &self,
        evaluator: &mut Evaluator,
        merged: &Place,
        incoming: &Place,
        copies: &mut Copies,
    ) -> Flow<()> {
        let position = |target| merged.targets.iter().position(|known| is_alike(known, target));
        let Some(positions) = incoming.targets.iter().map(position).collect::<Option<Vec<_>>>() else {
            return evaluator.fail("a reference may point to values that cannot be merged");
        };
        if self.is_own(merged.selector) {
            let selector = evaluator.renumbered(incoming.selector, &positions, merged.targets.len())?;
            self.plan_operand(merged.selector, Some(selector), copies);
        }
        for (index, target) in merged.targets.iter().enumerate() {
            let source = positions
                .iter()
                .position(|&position| position == index)
                .map(|source| &incoming.targets[source]);
            self.plan_target(evaluator, target, source, copies)?;
        }
        Ok(())
    }

    fn plan_target(
        &self,
        evaluator: &mut Evaluator,
        merged: &Target,
        incoming: Option<&Target>,
        copies: &mut Copies,
    ) -> Flow<()> {
        if let Root::Fixed(value) | Root::Temporary(value) = &merged.root {
            let incoming = match incoming.map(|target| &target.root) {
                Some(Root::Fixed(value) | Root::Temporary(value)) => value,
                _ => &Value::Unset,
            };
            self.plan(evaluator, value, incoming, copies)?;
        }
        let mut incoming = incoming.cloned();
        let mut sources = incoming.iter_mut().flat_map(Target::operands_mut);
        for merged in merged.clone().operands_mut() {
            self.plan_operand(*merged, sources.next().copied(), copies);
        }
        Ok(())
    }
}

impl Target {
    /// The indices in the target's path, and then its window.
    fn operands_mut(&mut self) -> impl Iterator<Item = &mut Operand> {
        let indices = self
            .path
            .iter_mut()
            .filter_map(|step| if let Step::Index(index) = step { Some(index) } else { None });
        indices.chain(self.window.iter_mut().flatten())
    }
}
