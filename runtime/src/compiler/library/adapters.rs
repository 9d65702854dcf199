//! The library's iterators. Each has `next`, and `next_back` and `len` where std's has them.

use device_elt_macros::library_family;

use super::family_marker;

family_marker!(IsPeekable: [I: Iterator] for std::iter::Peekable<I>);

#[library_family]
impl SliceIter {
    fn next(&mut self) -> Option<&T> {
        (self.front < self.back).then(|| {
            intrinsic::element(self.slice, Mem::replace(&mut self.front, self.front.wrapping_add(1)))
        })
    }
    fn next_back(&mut self) -> Option<&T> {
        (self.front < self.back).then(|| {
            self.back = self.back.wrapping_sub(1);
            intrinsic::element(self.slice, self.back)
        })
    }
    fn nth(&mut self, skipped: usize) -> Option<&T> {
        self.front = self.front.wrapping_add(skipped.min(self.len()));
        self.next()
    }
    fn len(&self) -> usize {
        self.back.wrapping_sub(self.front)
    }
}

#[library_family]
impl Once {
    fn next(&mut self) -> Option<T> {
        self.item.take()
    }
    fn next_back(&mut self) -> Option<T> {
        self.item.take()
    }
}

#[library_family]
impl FromFn {
    fn next(&mut self) -> Option<T> {
        (self.function)()
    }
}

#[library_family]
impl Map {
    fn next(&mut self) -> Option<U> {
        Some((self.function)(self.inner.next()?))
    }
    fn next_back(&mut self) -> Option<U> {
        Some((self.function)(self.inner.next_back()?))
    }
    fn len(&self) -> usize {
        self.inner.len()
    }
}

#[library_family]
impl FilterMap {
    fn next(&mut self) -> Option<U> {
        loop {
            if let Some(found) = (self.function)(self.inner.next()?) {
                return Some(found);
            }
        }
    }
    fn next_back(&mut self) -> Option<U> {
        Iterator::rev(&mut self.inner).find_map(&mut self.function)
    }
}

#[library_family]
impl MapWhile {
    fn next(&mut self) -> Option<U> {
        let item = if self.has_ended { None } else { (self.function)(self.inner.next()?) };
        self.has_ended = item.is_none();
        item
    }
}

#[library_family]
impl Flatten {
    fn next(&mut self) -> Option<U> {
        loop {
            if let Some(front) = &mut self.front
                && let Some(item) = front.next()
            {
                return Some(item);
            }
            self.front = Some(intrinsic::into_iter(self.outer.next()?));
        }
    }
}

#[library_family]
impl Enumerate {
    fn next(&mut self) -> Option<(usize, T)> {
        let item = self.inner.next()?;
        Some((Mem::replace(&mut self.count, self.count.wrapping_add(1)), item))
    }
    fn next_back(&mut self) -> Option<(usize, T)> {
        let item = self.inner.next_back()?;
        Some((self.count.wrapping_add(self.inner.len()), item))
    }
    fn len(&self) -> usize {
        self.inner.len()
    }
}

#[library_family]
impl Zip {
    fn next(&mut self) -> Option<(A, B)> {
        Some((self.first.next()?, self.second.next()?))
    }
    fn next_back(&mut self) -> Option<(A, B)> {
        let len = self.len();
        let first = self.first.nth_back(self.first.len().wrapping_sub(len))?;
        Some((first, self.second.nth_back(self.second.len().wrapping_sub(len))?))
    }
    fn len(&self) -> usize {
        self.first.len().min(self.second.len())
    }
}

#[library_family]
impl Chain {
    fn next(&mut self) -> Option<T> {
        if !self.is_past_first
            && let Some(item) = self.first.next()
        {
            return Some(item);
        }
        self.is_past_first = true;
        self.second.next()
    }
    fn next_back(&mut self) -> Option<T> {
        self.second.next_back().or_else(|| self.first.next_back())
    }
}

#[library_family]
impl Rev {
    fn next(&mut self) -> Option<T> {
        self.inner.next_back()
    }
    fn next_back(&mut self) -> Option<T> {
        self.inner.next()
    }
    fn len(&self) -> usize {
        self.inner.len()
    }
}

#[library_family]
impl Take {
    fn next(&mut self) -> Option<T> {
        self.count = self.count.checked_sub(1)?;
        self.inner.next()
    }
    fn next_back(&mut self) -> Option<T> {
        let surplus = self.inner.len().saturating_sub(self.count);
        self.count = self.count.checked_sub(1)?;
        self.inner.nth_back(surplus)
    }
    fn len(&self) -> usize {
        self.inner.len().min(self.count)
    }
}

#[library_family]
impl Skip {
    fn next(&mut self) -> Option<T> {
        self.inner.nth(Mem::replace(&mut self.count, 0))
    }
    fn next_back(&mut self) -> Option<T> {
        if self.len() > 0 { self.inner.next_back() } else { None }
    }
    fn len(&self) -> usize {
        self.inner.len().saturating_sub(self.count)
    }
}

/// `skipped` is how many items lie before the next one: none at first, and then one less than a step.
#[library_family]
impl StepBy {
    fn next(&mut self) -> Option<T> {
        self.inner.nth(Mem::replace(&mut self.skipped, self.step.wrapping_sub(1)))
    }
    fn next_back(&mut self) -> Option<T> {
        let after_next = self.inner.len().checked_sub(self.skipped)?.checked_sub(1)?;
        self.inner.nth_back(after_next % self.step)
    }
    fn len(&self) -> usize {
        self.inner.len().saturating_sub(self.skipped).div_ceil(self.step)
    }
}

/// `peeked` holds what the inner iterator has given ahead of time, which may be its end.
#[library_family(IsPeekable)]
impl Peekable {
    fn next(&mut self) -> Option<T> {
        if let Some(peeked) = self.peeked.take() { peeked } else { self.inner.next() }
    }
    pub fn peek(&mut self) -> Option<&T> {
        self.peeked = Some(self.next());
        self.peeked.as_ref()?.as_ref()
    }
    pub fn next_if(&mut self, test: F) -> Option<T> {
        if self.peek().is_some_and(test) { self.next() } else { None }
    }
}

#[library_family]
impl Cycle {
    fn next(&mut self) -> Option<T> {
        self.inner.next().or_else(|| {
            self.inner = intrinsic::clone(self.original);
            self.inner.next()
        })
    }
}
