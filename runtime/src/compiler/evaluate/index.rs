//! Indexing and slicing.

use device_elt_ir::{self as ir, Arithmetic, Comparison};

use super::expr::Intent;
use super::panic::Shown;
use super::{Evaluator, Flow};
use crate::compiler::flat::{Operand, Operation};
use crate::compiler::twin::{Finding, StandardImpl};
use crate::compiler::value::{Place, Step, Target, Value};
use crate::element::Scalar;

impl Evaluator {
    pub(super) fn index(
        &mut self,
        base: &'static ir::Expr,
        index: &'static ir::Expr,
        site: Option<ir::Site>,
        intent: Intent,
    ) -> Flow<Place> {
        let base = self.place(base, intent)?;
        let base = self.behind_references(base, 0)?;
        let index = self.value(index)?;
        let sample = self.sample(&base);
        if let (Some(_), Value::Scalar(index)) = (sample.array_len(), &index) {
            let len = self.len(&base)?;
            let is_inside = self.compare_scalars(Comparison::Lt, *index, len)?;
            let message = [
                Shown::Text("index out of bounds: the len is "),
                Shown::Number(len),
                Shown::Text(" but the index is "),
                Shown::Number(*index),
            ];
            self.assert(is_inside, &message)?;
            return self.element(&base, *index);
        }

        let ty = sample.type_name();
        let reference = if ty.is_users() {
            let method = if intent == Intent::Change { "index_mut" } else { "index" };
            let twin = match site.map(|site| self.finding(site)).transpose()? {
                Some(Finding::Probe { twin, other, .. }) => {
                    twin.or_else(|| StandardImpl::find(method, ty, other))
                }
                _ => None,
            };
            let Some(twin) = twin else {
                return self.missing_impl(ty, if intent == Intent::Change { "IndexMut" } else { "Index" });
            };
            self.call_twin_on(twin(), base, vec![index])?
        } else {
            // The library's `index` serves to read and to write, so it gets the place as it is.
            let base =
                if intent == Intent::Change { self.borrow_mutably(base)? } else { self.reference_to(base)? };
            self.call_in_library(ty, "index", vec![base, index])?
        };
        self.pointee(Place::at(crate::compiler::value::Root::Temporary(reference)))
    }

    /// The length of an array or a slice.
    pub(super) fn len(&mut self, place: &Place) -> Flow<Operand> {
        let len_of = |target: &Target| match target.window {
            Some([_, len]) => Ok(len),
            None => {
                let sample = self.sample(&Place::of(target.clone()));
                sample.array_len().map_or_else(
                    || self.unexpected(&sample, "an array or a slice"),
                    |len| Ok(Operand::index(len)),
                )
            }
        };
        let lens = place.targets.iter().map(len_of).collect::<Flow<Vec<_>>>()?;
        self.pick(place.selector, &lens)
    }

    /// Takes the target's window off, and turns an index into that slice into an index into the whole array.
    fn index_in_whole_array(&mut self, target: &mut Target, index: Operand) -> Flow<Operand> {
        let start = target.window.take().map_or(Operand::index(0), |[start, _]| start);
        self.compute(Operation::Arithmetic(Arithmetic::Add), &[start, index])
    }

    /// An item of an array or slice, or a field of a struct by its position. It checks no bounds: an index
    /// past them reads zero or another item, and writes nothing or another item.
    pub(super) fn element(&mut self, place: &Place, index: Operand) -> Flow<Place> {
        if let Value::Record(record) = self.sample(place) {
            let field = &mut |_: &mut Self, position: usize| {
                Ok(place.clone().then(Step::Field(record.fields[position].0)).reference())
            };
            let index = self.compute(Operation::Cast(Scalar::U32), &[index])?;
            let reference = self.switch(index, record.fields.len(), field)?;
            return self.pointee(Place::at(crate::compiler::value::Root::Temporary(reference)));
        }
        let mut place = place.clone();
        for target in &mut place.targets {
            let index = self.index_in_whole_array(target, index)?;
            target.path.push(Step::Index(index));
        }
        Ok(place)
    }

    /// Like [`element`](Self::element), it checks no bounds.
    pub(super) fn subslice(&mut self, place: &Place, start: Operand, len: Operand) -> Flow<Place> {
        let mut place = place.clone();
        for target in &mut place.targets {
            target.window = Some([self.index_in_whole_array(target, start)?, len]);
        }
        Ok(place)
    }

    /// Copies a slice into an array. The slice's length must be known during translation.
    pub(super) fn array_of(&mut self, slice: &Place) -> Flow<Value> {
        let Some(len) = self.len(slice)?.bits() else {
            return self.fail("a slice becomes an array only where its length is a constant");
        };
        self.check_split_len(len as usize)?;
        let item = |index| self.element(slice, Operand::index(index)).and_then(|place| self.read(&place));
        let items = (0..len as usize).map(item).collect::<Flow<_>>()?;
        self.array(items)
    }
}
