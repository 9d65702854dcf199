//! What the layers above keep with a device, such as their caches: one value of each type.

use std::any::{Any, TypeId};
use std::sync::OnceLock;

use super::Stream;

/// A list that only grows. Every launch looks in it, so a lookup takes no lock.
#[derive(Default)]
pub(super) struct States(OnceLock<Box<State>>);

struct State {
    ty: TypeId,
    value: Box<dyn Any + Send + Sync>,
    later: States,
}

impl Stream {
    /// The device's one `S`. `S` must not keep the device alive, or neither is ever freed.
    #[inline]
    pub(crate) fn device_state<S: Default + Send + Sync + 'static>(&self) -> &S {
        let ty = TypeId::of::<S>();
        let new_state = || Box::new(State { ty, value: Box::new(S::default()), later: States::default() });
        let mut state = self.shared.states.0.get_or_init(new_state);
        while state.ty != ty {
            state = state.later.0.get_or_init(new_state);
        }
        state.value.downcast_ref().expect("it is stored under its type")
    }
}
