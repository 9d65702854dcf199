//! Deref coercions. The IR does not show them, so a value is fitted to its type where that is next known.

use super::{Evaluator, Flow};
use crate::compiler::library;
use crate::compiler::type_name::TypeName;
use crate::compiler::value::{Place, Root, Step, Value};

impl Evaluator {
    /// Dereferences `value` until at most `references` references are left, as Rust does to fit a declared type.
    pub(super) fn coerced(&mut self, value: Value, references: usize) -> Flow<Value> {
        let place = self.behind_references(Place::at(Root::Temporary(value)), references)?;
        self.read(&place)
    }

    /// Applies the coercion that Rust has made from the value at `place` to the type `ty`.
    pub(super) fn coerced_to(&mut self, place: Place, ty: TypeName) -> Flow<Place> {
        let Some(pointee) = ty.pointee() else { return Ok(place) };
        let place = self.behind_references(place, ty.references())?;
        match self.field_of_deref(&place, pointee)? {
            Some(field) => Ok(Place::at(Root::Temporary(self.pointee(place)?.then(field).reference()))),
            None => Ok(place),
        }
    }

    /// Follows the receiver's `Deref`, if rustc has found the method on the `self_type` that it leads to.
    pub(super) fn through_deref(&mut self, receiver: Place, self_type: TypeName) -> Flow<Place> {
        match self.field_of_deref(&receiver, self_type)? {
            Some(field) => Ok(self.behind_references(receiver, 0)?.then(field)),
            None => Ok(receiver),
        }
    }

    /// The field that stands for a `Deref` to `target`, unless the value behind the references at `place` has
    /// that type.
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
