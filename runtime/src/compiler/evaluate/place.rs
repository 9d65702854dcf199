//! Reading, writing and borrowing places.

use std::rc::Rc;

use super::merge::is_alike;
use super::{Evaluator, Flow, Stop};
use crate::compiler::flat::Operand;
use crate::compiler::value::{Enum, Name, Place, Record, Root, Step, Table, Target, Value};

impl Evaluator {
    /// A new mutable variable, which lasts until one of the junctions that are already open is closed.
    pub(in crate::compiler) fn new_local(&mut self, value: &Value) -> Flow<Place> {
        let value = self.owned(value)?;
        Ok(self.add_local(value))
    }

    /// The array that `table` becomes when `change` has written to it. Nothing else holds the table, so it needs
    /// no copy on the way in or out.
    pub(super) fn changed_in_place(
        &mut self,
        table: &Table,
        change: impl FnOnce(&mut Self, Place) -> Flow<Value>,
    ) -> Flow<Value> {
        let variable = self.add_local(Value::Table(table.with_mutability(true)));
        change(self, variable.clone())?;
        match self.read_sharing_tables(&variable.targets[0])? {
            Value::Table(table) => Ok(Value::Table(table.with_mutability(false))),
            split => Ok(split),
        }
    }

    fn add_local(&mut self, value: Value) -> Place {
        let index = self.locals.len();
        Rc::make_mut(&mut self.locals).push(value);
        self.steps += 1;
        self.local_numbers.truncate(index);
        self.local_numbers.push(self.steps);
        Place::at(Root::Local(index, self.steps))
    }

    fn local(&self, index: usize, number: usize) -> Flow<&Value> {
        match self.locals.get(index) {
            Some(value) if self.local_numbers.get(index) == Some(&number) => Ok(value),
            _ => self.fail(
                "a `&mut` or a closure leaves the branch or function whose variable it borrows: \
                 declare the variable further out, or make the closure `move`",
            ),
        }
    }

    /// Does `action` on the target that the place has at run time.
    pub(super) fn on_target(
        &mut self,
        place: &Place,
        action: &mut dyn FnMut(&mut Self, &Target) -> Flow<Value>,
    ) -> Flow<Value> {
        self.switch(place.selector, place.targets.len(), &mut |this, index| {
            action(this, &place.targets[index])
        })
    }

    /// A copy of the value at `place`.
    pub(in crate::compiler) fn read(&mut self, place: &Place) -> Flow<Value> {
        self.on_target(place, &mut |this, target| {
            if target.window.is_some() {
                return this.fail("a slice is used where device code needs a value of known size");
            }
            let value = this.read_sharing_tables(target)?;
            this.snapshot(&value)
        })
    }

    /// The value at `target`. Unlike `read`, this does not copy a variable's tables.
    fn read_sharing_tables(&mut self, target: &Target) -> Flow<Value> {
        match &target.root {
            Root::Fixed(value) | Root::Temporary(value) => self.extract(value, &target.path),
            Root::Local(index, number) => self.extract(&self.local(*index, *number)?.clone(), &target.path),
            Root::Rows(_) | Root::OwnRow(_) => self.load(target),
        }
    }

    fn extract(&mut self, value: &Value, path: &[Step]) -> Flow<Value> {
        let Some((step, rest)) = path.split_first() else { return Ok(value.clone()) };
        match (value, *step) {
            (Value::Array(items), Step::Index(index)) => {
                self.switch(index, items.len(), &mut |this, index| this.extract(&items[index], rest))
            }
            (Value::Table(table), Step::Index(index)) => {
                let item = self.table_item(table, index)?;
                self.extract(&item, rest)
            }
            _ => self.extract(&self.part(value, *step)?, rest),
        }
    }

    /// A field, or a variant's fields.
    pub(super) fn part(&self, value: &Value, step: Step) -> Flow<Value> {
        match (value, step) {
            (Value::Unset, _) => Ok(Value::Unset),
            (Value::Enum(choice), Step::Variant(name)) => {
                Ok(choice.position(name).map_or(Value::Unset, |position| choice.variants[position].1.clone()))
            }
            (_, Step::Field(name)) => {
                value.field(name).cloned().map_or_else(|| self.missing_field(value, name), Ok)
            }
            _ => self.unexpected(value, "an array or an enum"),
        }
    }

    pub(super) fn missing_field<T>(&self, value: &Value, name: Name) -> Flow<T> {
        let ty = value.type_name();
        let is_declared =
            self.declarations.contains_key(ty.path()) || ty == crate::compiler::type_name::TypeName::TUPLE;
        if is_declared && value.field(crate::compiler::template::CONVERTED).is_none() {
            return self.fail(format!(
                "the field `{name}` is not on the device: it is skipped, or is reached through `Deref`"
            ));
        }
        self.unexpected(value, &format!("something with a field `{name}`"))
    }

    pub(in crate::compiler) fn write(&mut self, place: &Place, value: &Value) -> Flow<()> {
        let written = self.on_target(place, &mut |this, target| {
            match target.root {
                Root::Local(index, number) => {
                    let old = this.local(index, number)?.clone();
                    let value = this.owned(value)?;
                    let new = this.updated(&old, &target.path, &value)?;
                    Rc::make_mut(&mut this.locals)[index] = new;
                }
                Root::Rows(_) | Root::OwnRow(_) => this.store(target, value)?,
                Root::Temporary(_) => {
                    return this.fail("it changes a temporary value through `ref mut`: give it a name first");
                }
                Root::Fixed(_) => {
                    return this.fail("it changes a value through a shared reference, as a `Cell` does");
                }
            }
            Ok(Value::Unset)
        });
        written.map(drop)
    }

    /// `whole`, with `new` at the end of the path.
    fn updated(&mut self, whole: &Value, path: &[Step], new: &Value) -> Flow<Value> {
        let Some((step, rest)) = path.split_first() else { return Ok(new.clone()) };
        let replace = |this: &mut Self, parts: &[(Name, Value)], name: Name| {
            let mut parts = parts.to_vec();
            for (_, part) in parts.iter_mut().filter(|(known, _)| *known == name) {
                *part = this.updated(part, rest, new)?;
            }
            Ok(parts)
        };
        Ok(match (whole, *step) {
            (Value::Record(record), Step::Field(name)) if whole.field(name).is_some() => {
                Value::Record(Rc::new(Record {
                    fields: replace(self, &record.fields, name)?,
                    ty: record.ty,
                    role: record.role.clone(),
                }))
            }
            (Value::Enum(choice), Step::Variant(name)) => {
                Value::Enum(Rc::new(Enum { variants: replace(self, &choice.variants, name)?, ..**choice }))
            }
            (Value::Array(items), Step::Index(index)) => {
                let update = |(position, item): (usize, &Value)| {
                    self.count_step()?;
                    let is_meant = self.equals(index, position)?;
                    let change = |this: &mut Self, unchanged| {
                        this.require(is_meant, unchanged).and_then(|()| this.updated(item, rest, new))
                    };
                    self.either(change, |_| Ok(item.clone()))
                };
                Value::Array(items.iter().enumerate().map(update).collect::<Flow<_>>()?)
            }
            (Value::Table(table), Step::Index(index)) => {
                let old = self.table_item(table, index)?;
                let item = self.updated(&old, rest, new)?;
                match self.table_with_room_for(table, &item)? {
                    Some(table) => {
                        self.set_table_item(&table, index, &item, Some(&old))?;
                        Value::Table(table)
                    }
                    None => {
                        let split = Value::Array(self.items(whole)?.into());
                        self.updated(&split, path, new)?
                    }
                }
            }
            _ => return self.part(whole, *step).map(|_| whole.clone()),
        })
    }

    /// A value that has the place's type and structure, but whose operands mean nothing. It emits no code.
    pub(super) fn sample(&self, place: &Place) -> Value {
        fn walk(value: &Value, path: &[Step]) -> Option<Value> {
            let Some((step, rest)) = path.split_first() else {
                return Some(value.clone()).filter(|value| !matches!(value, Value::Unset));
            };
            match (value, step) {
                (Value::Array(items), Step::Index(_)) => items.iter().find_map(|item| walk(item, rest)),
                (Value::Table(table), Step::Index(_)) => walk(&table.buffers, rest),
                (Value::Enum(choice), Step::Variant(name)) => {
                    walk(&choice.variants[choice.position(name)?].1, rest)
                }
                (_, Step::Field(name)) => walk(value.field(name)?, rest),
                _ => None,
            }
        }
        let of_target = |target: &Target| match &target.root {
            Root::Fixed(value) | Root::Temporary(value) => walk(value, &target.path),
            Root::Local(index, _) => walk(self.locals.get(*index)?, &target.path),
            Root::OwnRow(array) => walk(&self.array_templates[*array], &target.path),
            Root::Rows(array) => {
                walk(&Value::Array([self.array_templates[*array].clone()].into()), &target.path)
            }
        };
        place.targets.iter().find_map(of_target).unwrap_or(Value::Unset)
    }

    /// What the reference at `place` points to. A place without a reference stays as it is, since the IR does
    /// not show every coercion.
    pub(super) fn pointee(&mut self, place: Place) -> Flow<Place> {
        if !matches!(self.sample(&place), Value::Reference(_)) {
            return Ok(place);
        }
        match self.read(&place)? {
            Value::Reference(pointee) => Ok(Rc::unwrap_or_clone(pointee)),
            _ => Err(Stop::Diverged),
        }
    }

    /// How many references lie between the place and a value.
    fn reference_count(&self, place: &Place) -> usize {
        match self.sample(place) {
            Value::Reference(pointee) => 1 + self.reference_count(&pointee),
            _ => 0,
        }
    }

    /// Follows references until at most `kept` are left.
    pub(super) fn behind_references(&mut self, mut place: Place, kept: usize) -> Flow<Place> {
        for _ in kept..self.reference_count(&place) {
            place = self.pointee(place)?;
        }
        Ok(place)
    }

    /// The place of what `value` is, or refers to through any number of references.
    pub(in crate::compiler) fn referent(&mut self, value: Value) -> Flow<Place> {
        self.behind_references(Place::at(Root::Temporary(value)), 0)
    }

    /// A copy of the [`referent`](Self::referent).
    pub(in crate::compiler) fn dereferenced(&mut self, value: Value) -> Flow<Value> {
        if !matches!(value, Value::Reference(_)) {
            return Ok(value);
        }
        let place = self.referent(value)?;
        self.read(&place)
    }

    /// `&place`. The reference holds a variable's value, which cannot change while it is borrowed, so the reference
    /// can go anywhere. It shares the variable's tables, which `read` copies.
    /// A reference into one of the launch's arrays stays a row number.
    pub(super) fn borrow(&mut self, place: &Place) -> Flow<Value> {
        self.on_target(place, &mut |this, target| {
            let mut target = target.clone();
            if !matches!(target.root, Root::Rows(_) | Root::OwnRow(_)) {
                target = Target {
                    root: Root::Fixed(this.read_sharing_tables(&target)?),
                    path: Vec::new(),
                    ..target
                };
            }
            Ok(Place::of(target).reference())
        })
    }

    /// `&mut place`.
    pub(super) fn borrow_mutably(&mut self, mut place: Place) -> Flow<Value> {
        for target in &mut place.targets {
            if let Root::Temporary(value) = &target.root {
                target.root = self.new_local(value)?.targets.remove(0).root;
            }
        }
        self.reference_to(place)
    }

    /// A reference of whichever kind the place allows.
    pub(super) fn reference_to(&mut self, place: Place) -> Flow<Value> {
        let targets = &place.targets;
        let has_alike_targets = (1..targets.len())
            .any(|index| targets[..index].iter().any(|earlier| is_alike(earlier, &targets[index])));
        if !has_alike_targets {
            return Ok(place.reference());
        }
        self.on_target(&place, &mut |_, target| Ok(Place::of(target.clone()).reference()))
    }

    /// The tag of the enum at `place`, and the variants that it indexes.
    pub(super) fn read_enum(&mut self, place: &Place) -> Flow<Rc<Enum>> {
        match self.on_target(place, &mut |this, target| this.read_sharing_tables(target))? {
            Value::Enum(choice) => Ok(choice),
            other => self.unexpected(&other, "an enum"),
        }
    }

    /// Whether the enum holds the variant at `position`.
    pub(super) fn is_variant(&mut self, choice: &Enum, position: usize) -> Flow<Operand> {
        if position + 1 < choice.variants.len() {
            return self.equals(choice.tag, position);
        }
        if position == 0 {
            return Ok(Operand::flag(true));
        }
        // A C++ kernel may have stored a tag that is past the end, which counts as the last variant.
        self.compare_scalars(device_elt_ir::Comparison::Ge, choice.tag, crate::compiler::value::tag(position))
    }
}
