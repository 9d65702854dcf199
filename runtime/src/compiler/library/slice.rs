//! Slices and arrays. One function serves `&` and `&mut` alike: the references that it gives are of the kind
//! that it was given.

use device_elt_macros::library_family;

use super::family_marker;

family_marker!(IsSlice: [T] for [T]);
family_marker!(IsArray: [T, const N: usize] for [T; N]);

#[library_family(IsSlice)]
impl Slice {
    pub fn len(&self) -> usize {
        intrinsic::len(self)
    }
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
    pub fn get(&self, index: I) -> Option<&T> {
        if intrinsic::is_scalar(index) {
            return (index < self.len()).then(|| intrinsic::element(self, index));
        }
        let (start, end) = index.offsets(self.len())?;
        (start <= end && end <= self.len()).then(|| intrinsic::subslice(self, start, end - start))
    }
    pub fn get_mut(&mut self, index: I) -> Option<&mut T> {
        Slice::get(self, index)
    }
    pub fn first(&self) -> Option<&T> {
        Slice::get(self, 0)
    }
    pub fn first_mut(&mut self) -> Option<&mut T> {
        Slice::first(self)
    }
    pub fn last(&self) -> Option<&T> {
        Slice::get(self, self.len().checked_sub(1)?)
    }
    pub fn last_mut(&mut self) -> Option<&mut T> {
        Slice::last(self)
    }
    pub fn split_at(&self, middle: usize) -> (&[T], &[T]) {
        assert!(middle <= self.len(), "mid > len: the len is {} but the middle is {middle}", self.len());
        (intrinsic::subslice(self, 0, middle), intrinsic::subslice(self, middle, self.len() - middle))
    }
    pub fn split_at_mut(&mut self, middle: usize) -> (&mut [T], &mut [T]) {
        Slice::split_at(self, middle)
    }
    pub fn split_at_checked(&self, middle: usize) -> Option<(&[T], &[T])> {
        (middle <= self.len()).then(|| self.split_at(middle))
    }
    pub fn split_first(&self) -> Option<(&T, &[T])> {
        Some((self.first()?, intrinsic::subslice(self, 1, self.len() - 1)))
    }
    pub fn split_last(&self) -> Option<(&T, &[T])> {
        Some((self.last()?, intrinsic::subslice(self, 0, self.len() - 1)))
    }

    pub fn split_first_mut(&mut self) -> Option<(&mut T, &mut [T])> {
        Slice::split_first(self)
    }
    pub fn split_last_mut(&mut self) -> Option<(&mut T, &mut [T])> {
        Slice::split_last(self)
    }

    pub fn iter(&self) -> Iter {
        SliceIter { slice: self, front: 0, back: self.len() }
    }
    pub fn iter_mut(&mut self) -> Iter {
        Slice::iter(self)
    }
    pub fn windows(&self, size: usize) -> Iter {
        assert!(size != 0, "window size must be non-zero");
        (0..self.len().saturating_sub(size - 1)).map(move |start| intrinsic::subslice(self, start, size))
    }
    pub fn chunks(&self, size: usize) -> Iter {
        assert!(size != 0, "chunk size must be non-zero");
        let chunk = move |start| intrinsic::subslice(self, start, size.min(self.len() - start));
        (0..self.len()).step_by(size).map(chunk)
    }
    pub fn chunks_mut(&mut self, size: usize) -> Iter {
        Slice::chunks(self, size)
    }
    pub fn chunks_exact(&self, size: usize) -> Iter {
        assert!(size != 0, "chunk size must be non-zero");
        (0..self.len() / size).map(move |chunk| intrinsic::subslice(self, chunk * size, size))
    }
    pub fn chunks_exact_mut(&mut self, size: usize) -> Iter {
        Slice::chunks_exact(self, size)
    }

    pub fn contains(&self, wanted: &T) -> bool {
        self.iter().any(|item| item == wanted)
    }
    pub fn starts_with(&self, front: &[T]) -> bool {
        self.get(..front.len()).is_some_and(|own| own == front)
    }
    pub fn ends_with(&self, back: &[T]) -> bool {
        self.len().checked_sub(back.len()).is_some_and(|start| self[start..] == back)
    }
    pub fn is_sorted(&self) -> bool {
        self.iter().is_sorted()
    }
    pub fn partition_point(&self, mut is_before: F) -> usize {
        let mut range = 0..self.len();
        while range.start < range.end {
            let middle = range.start + (range.end - range.start) / 2;
            if is_before(intrinsic::element(self, middle)) {
                range.start = middle + 1
            } else {
                range.end = middle
            }
        }
        range.start
    }
    pub fn binary_search(&self, wanted: &T) -> Result<usize, usize> {
        self.binary_search_by(|item| item.cmp(wanted))
    }
    pub fn binary_search_by_key(&self, wanted: &K, mut key: F) -> Result<usize, usize> {
        self.binary_search_by(|item| Ord::cmp(&key(item), wanted))
    }
    /// Of several equal items it finds the last, as std does today.
    pub fn binary_search_by(&self, mut compare: F) -> Result<usize, usize> {
        let end = self.partition_point(|item| compare(item).is_le());
        if end > 0 && compare(intrinsic::element(self, end - 1)).is_eq() { Ok(end - 1) } else { Err(end) }
    }

    pub fn swap(&mut self, first: usize, second: usize) {
        (self[first], self[second]) = (self[first], self[second]).swapped();
    }
    pub fn reverse(&mut self) {
        for front in 0..self.len() / 2 {
            self.swap(front, self.len() - 1 - front);
        }
    }
    pub fn rotate_left(&mut self, count: usize) {
        assert!(count <= self.len(), "assertion failed: mid <= self.len()");
        self[..count].reverse();
        self[count..].reverse();
        self.reverse();
    }
    pub fn rotate_right(&mut self, count: usize) {
        assert!(count <= self.len(), "assertion failed: k <= self.len()");
        self.rotate_left(self.len() - count);
    }
    /// By insertion, which suits the short arrays of one thread and needs no room.
    pub fn sort_by(&mut self, mut compare: F) {
        for inserted in 1..self.len() {
            let mut at = inserted;
            while at > 0 && compare(intrinsic::element(self, at), intrinsic::element(self, at - 1)).is_lt() {
                Mem::swap(intrinsic::element(self, at), intrinsic::element(self, at - 1));
                at -= 1;
            }
        }
    }
    pub fn sort(&mut self) {
        self.sort_by(|left, right| Ord::cmp(left, right));
    }
    pub fn sort_by_key(&mut self, mut key: F) {
        self.sort_by(|left, right| Ord::cmp(&key(left), &key(right)));
    }
    pub fn sort_unstable(&mut self) {
        self.sort();
    }
    pub fn sort_unstable_by(&mut self, compare: F) {
        self.sort_by(compare);
    }
    pub fn sort_unstable_by_key(&mut self, key: F) {
        self.sort_by_key(key);
    }
    pub fn copy_within(&mut self, source: R, destination: usize) {
        let count = self[source].len();
        assert!(destination <= self.len() - count, "dest is out of bounds");
        let start = if intrinsic::has_field(source, "start") { source.start } else { 0 };
        for copied in 0..count {
            // No item is overwritten before it has been copied.
            let offset = if destination <= start { copied } else { count - 1 - copied };
            *intrinsic::element(self, destination + offset) = *intrinsic::element(self, start + offset);
        }
    }
    pub fn fill(&mut self, value: T) {
        for item in self {
            *item = intrinsic::clone(value);
        }
    }
    pub fn fill_with(&mut self, mut make: F) {
        for item in self {
            *item = make();
        }
    }
    pub fn copy_from_slice(&mut self, source: &[T]) {
        assert!(
            self.len() == source.len(),
            "copy_from_slice: source slice length ({}) does not match destination slice length ({})",
            source.len(),
            self.len()
        );
        for index in 0..self.len() {
            *intrinsic::element(self, index) = *intrinsic::element(source, index);
        }
    }

    /// `slice[range]`.
    fn index(&self, range: R) -> &[T] {
        let len = self.len();
        let Some((start, end)) = range.offsets(len) else {
            panic!("range end index {} out of range for slice of length {len}", !0usize)
        };
        assert!(start <= len, "range start index {start} out of range for slice of length {len}");
        assert!(start <= end, "slice index starts at {start} but ends at {end}");
        assert!(
            end <= len,
            "range end index {} out of range for slice of length {len}",
            if intrinsic::has_field(range, "end") { range.end } else { end }
        );
        intrinsic::subslice(self, start, end - start)
    }
    // These give an outcome as the intrinsics of the same names do.
    fn eq_items(&self, other: &[T]) -> i8 {
        if self.len() != other.len() {
            2i8
        } else {
            self.first_difference(other, |left, right| intrinsic::eq(left, right))
        }
    }
    fn partial_cmp_items(&self, other: &[T]) -> i8 {
        self.first_difference(other, |left, right| intrinsic::partial_cmp(left, right))
    }
    fn cmp_items(&self, other: &[T]) -> i8 {
        self.first_difference(other, |left, right| intrinsic::cmp(left, right))
    }
    fn first_difference(&self, other: &[T], compare: F) -> i8 {
        for (left, right) in self.iter().zip(other) {
            let outcome = compare(left, right);
            if outcome != 0 {
                return outcome;
            }
        }
        intrinsic::cmp(self.len(), other.len())
    }
}

#[library_family(IsArray)]
impl Array {
    pub fn map(self, mut function: F) -> [U; N] {
        intrinsic::array_from_fn(self.len(), |index| function(self[index]))
    }
    fn fill_after_first(array: &mut [T; N], function: &mut F) {
        for index in 1..array.len() {
            array[index] = function(index);
        }
    }
    pub fn each_ref(&self) -> [&T; N] {
        intrinsic::array_from_fn(self.len(), |index| intrinsic::element(self, index))
    }
    pub fn each_mut(&mut self) -> [&mut T; N] {
        Array::each_ref(self)
    }
    pub fn as_slice(&self) -> &[T] {
        self
    }
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        self
    }
    fn into_values(self) -> Iter {
        self.iter().copied()
    }
    fn try_from(slice: &[T]) -> Result<Self, TryFromSliceError> {
        let len = intrinsic::result_len().unwrap();
        if slice.len() != len {
            return Err(TryFromSliceError(()));
        }
        Ok(intrinsic::array_from_fn(len, |index| *intrinsic::element(slice, index)))
    }
    /// From a tuple, a `Packed` or a vector.
    fn from(source: S) -> Self {
        intrinsic::with_scalars(intrinsic::zero_of_self(), source)
    }
}

#[library_family]
impl Tuple {
    fn from(source: S) -> Self {
        Array::from(source)
    }
    fn swapped(self) -> (B, A) {
        (self.1, self.0)
    }
}
