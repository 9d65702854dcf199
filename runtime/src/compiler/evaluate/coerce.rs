//! Deref coercions. The IR does not show them, so a value is fitted to its type where that is next known.

use super::{Evaluator, Flow};
use crate::compiler::library;
use crate::compiler::type_name::TypeName;
use crate::compiler::value::{Place, Root, Step, Value};

impl Evaluator {
    /// Takes references off, as Rust does where a type with only `references` of them is declared.
    pub(super) fn coerced(&mut self, value: Value, references: usize) -> Flow<Value> {
        let place = self.behind_references(Place::at(Root::Temporary(value)), references)?;
        self.read(&place)
    }

    /// The place of a `ty`, where `place` has something that Rust has coerced to one.
    pub(super) fn coerced_to(&mut self, place: Place, ty: TypeName) -> Flow<Place> {
        let Some(pointee) = ty.pointee() else { return Ok(place) };
        let place = self.behind_references(place, ty.references())?;
        match self.field_of_deref(&place, pointee)? {
            Some(field) => Ok(Place::at(Root::Temporary(self.pointee(place)?.then(field).reference()))),
            None => Ok(place),
        }
    }

    /// Follows a `Deref`, where rustc has found the method on `self_type` behind it.
    pub(super) fn through_deref(&mut self, receiver: Place, self_type: TypeName) -> Flow<Place> {
        match self.field_of_deref(&receiver, self_type)? {
            Some(field) => Ok(self.behind_references(receiver, 0)?.then(field)),
            None => Ok(receiver),
        }
    }

    /// The field that leads to a `target`, if what is behind the references at `place` is not one itself.
    fn field_of_deref(&self, place: &Place, target: TypeName) -> Flow<Option<Step>> {
        let ty = self.sample_behind_references(place).type_name();
        if target.pointee().is_some() || ty.path() == target.path() {
            return Ok(None);
        }
        if ty.is_users() {
            return self.refuse_deref(ty);
        }
        Ok(library::dereferences_to(ty).map(Step::Field))
    }

    pub(super) fn refuse_deref<T>(&self, ty: TypeName) -> Flow<T> {
        self.fail(format!("{ty} is dereferenced through `Deref`: name the field"))
    }
}
