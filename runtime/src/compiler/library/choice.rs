//! `bool`, `Option`, `Result` and `Ordering`.

use device_elt_macros::library_family;

use super::{built_in, family_marker};

family_marker!(IsBool: for bool);
built_in!(for bool, for ());
family_marker!(IsOption: [T] for Option<T>);
family_marker!(IsResult: [T, E] for Result<T, E>);
family_marker!(IsOrdering: for std::cmp::Ordering);

#[library_family(IsBool)]
impl Bool {
    pub fn then(self, mut make: F) -> Option<T> {
        if self { Some(make()) } else { None }
    }
    pub fn then_some(self, value: T) -> Option<T> {
        if self { Some(value) } else { None }
    }
}

#[library_family(IsOption)]
impl Option {
    pub fn is_some(&self) -> bool {
        matches!(self, Some(_))
    }
    pub fn is_none(&self) -> bool {
        matches!(self, None)
    }
    pub fn is_some_and(self, test: F) -> bool {
        self.map_or(false, test)
    }
    pub fn is_none_or(self, test: F) -> bool {
        self.map_or(true, test)
    }
    pub fn unwrap(self) -> T {
        self.expect("called `Option::unwrap()` on a `None` value")
    }
    pub fn expect(self, message: &str) -> T {
        self.unwrap_or_else(|| panic!("{message}"))
    }
    pub fn unwrap_or(self, other: T) -> T {
        if let Some(value) = self { value } else { other }
    }
    pub fn unwrap_or_else(self, mut other: F) -> T {
        if let Some(value) = self { value } else { other() }
    }
    pub fn map(self, mut function: F) -> Option<U> {
        Some(function(self?))
    }
    pub fn map_or(self, other: U, function: F) -> U {
        self.map(function).unwrap_or(other)
    }
    pub fn map_or_else(self, other: D, function: F) -> U {
        self.map(function).unwrap_or_else(other)
    }
    pub fn and(self, other: Option<U>) -> Option<U> {
        self.and_then(|_| other)
    }
    pub fn and_then(self, mut function: F) -> Option<U> {
        function(self?)
    }
    pub fn or(self, other: Self) -> Self {
        self.or_else(|| other)
    }
    pub fn or_else(self, mut other: F) -> Self {
        if let Some(value) = self { Some(value) } else { other() }
    }
    pub fn xor(self, other: Self) -> Self {
        if self.is_some() && other.is_some() { None } else { self.or(other) }
    }
    pub fn filter(self, mut test: F) -> Self {
        self.and_then(|value| test(&value).then_some(value))
    }
    pub fn zip(self, other: Option<U>) -> Option<(T, U)> {
        Some((self?, other?))
    }
    pub fn unzip(self) -> (Option<T>, Option<U>) {
        (self.map(|pair| pair.0), self.map(|pair| pair.1))
    }
    pub fn flatten(self) -> T {
        self?
    }
    pub fn transpose(self) -> Result<Option<T>, E> {
        if let Some(result) = self { result.map(Some) } else { Ok(None) }
    }
    pub fn inspect(self, function: F) -> Self {
        Option::as_ref(&self).map(function);
        self
    }
    pub fn copied(self) -> Option<T> {
        Some(*self?)
    }
    pub fn cloned(self) -> Option<T> {
        Some(intrinsic::clone(*self?))
    }
    pub fn ok_or(self, error: E) -> Result<T, E> {
        self.ok_or_else(|| error)
    }
    pub fn ok_or_else(self, mut error: F) -> Result<T, E> {
        if let Some(value) = self { Ok(value) } else { Err(error()) }
    }
    pub fn as_ref(&self) -> Option<&T> {
        if let Some(value) = self { Some(value) } else { None }
    }
    pub fn as_mut(&mut self) -> Option<&mut T> {
        Option::as_ref(self)
    }
    pub fn take(&mut self) -> Self {
        Mem::replace(self, None)
    }
    pub fn take_if(&mut self, test: F) -> Self {
        if self.as_mut().is_some_and(test) { self.take() } else { None }
    }
    pub fn replace(&mut self, value: T) -> Self {
        Mem::replace(self, Some(value))
    }
    pub fn insert(&mut self, value: T) -> &mut T {
        *self = Some(value);
        self.as_mut().unwrap()
    }
    pub fn get_or_insert(&mut self, value: T) -> &mut T {
        self.get_or_insert_with(|| value)
    }
    pub fn get_or_insert_with(&mut self, mut make: F) -> &mut T {
        if self.is_none() {
            *self = Some(make());
        }
        self.as_mut().unwrap()
    }
    pub fn iter(&self) -> Iter {
        Once { item: Option::as_ref(self) }
    }
    pub fn iter_mut(&mut self) -> Iter {
        Option::iter(self)
    }
    fn into_values(self) -> Iter {
        Once { item: self }
    }
}

#[library_family(IsResult)]
impl Result {
    pub fn is_ok(&self) -> bool {
        matches!(self, Ok(_))
    }
    pub fn is_err(&self) -> bool {
        matches!(self, Err(_))
    }
    pub fn is_ok_and(self, test: F) -> bool {
        self.ok().is_some_and(test)
    }
    pub fn is_err_and(self, test: F) -> bool {
        self.err().is_some_and(test)
    }
    pub fn ok(self) -> Option<T> {
        if let Ok(value) = self { Some(value) } else { None }
    }
    pub fn err(self) -> Option<E> {
        if let Err(error) = self { Some(error) } else { None }
    }
    pub fn unwrap(self) -> T {
        self.expect("called `Result::unwrap()` on an `Err` value")
    }
    pub fn expect(self, message: &str) -> T {
        self.unwrap_or_else(|error| panic!("{message}: {error:?}"))
    }
    pub fn unwrap_err(self) -> E {
        self.expect_err("called `Result::unwrap_err()` on an `Ok` value")
    }
    pub fn expect_err(self, message: &str) -> E {
        self.map_or_else(|error| error, |value| panic!("{message}: {value:?}"))
    }
    pub fn unwrap_or(self, other: T) -> T {
        self.unwrap_or_else(|_| other)
    }
    pub fn unwrap_or_else(self, other: F) -> T {
        self.map_or_else(other, |value| value)
    }
    pub fn map_or(self, other: U, function: F) -> U {
        self.map_or_else(|_| other, function)
    }
    pub fn map_or_else(self, mut other: D, mut function: F) -> U {
        match self {
            Ok(value) => function(value),
            Err(error) => other(error),
        }
    }
    pub fn map(self, mut function: F) -> Result<U, E> {
        Ok(function(self?))
    }
    pub fn map_err(self, mut function: F) -> Result<T, U> {
        self.or_else(|error| Err(function(error)))
    }
    pub fn and(self, other: Result<U, E>) -> Result<U, E> {
        self.and_then(|_| other)
    }
    pub fn and_then(self, mut function: F) -> Result<U, E> {
        function(self?)
    }
    pub fn or(self, other: Result<T, U>) -> Result<T, U> {
        self.or_else(|_| other)
    }
    pub fn or_else(self, other: F) -> Result<T, U> {
        self.map_or_else(other, Ok)
    }
    pub fn copied(self) -> Result<T, E> {
        Ok(*self?)
    }
    pub fn cloned(self) -> Result<T, E> {
        Ok(intrinsic::clone(*self?))
    }
    pub fn flatten(self) -> T {
        self?
    }
    pub fn transpose(self) -> Option<Result<T, E>> {
        self.map_or_else(|error| Some(Err(error)), |option| option.map(Ok))
    }
    pub fn inspect(self, function: F) -> Self {
        Result::as_ref(&self).map(function);
        self
    }
    pub fn inspect_err(self, function: F) -> Self {
        Result::as_ref(&self).map_err(function);
        self
    }
    pub fn as_ref(&self) -> Result<&T, &E> {
        match self {
            Ok(value) => Ok(value),
            Err(error) => Err(error),
        }
    }
    pub fn as_mut(&mut self) -> Result<&mut T, &mut E> {
        Result::as_ref(self)
    }
    pub fn iter(&self) -> Iter {
        Result::as_ref(self).into_values()
    }
    pub fn iter_mut(&mut self) -> Iter {
        Result::iter(self)
    }
    fn into_values(self) -> Iter {
        Once { item: self.ok() }
    }
}

#[library_family(IsOrdering)]
impl Ordering {
    pub fn is_eq(self) -> bool {
        self as i8 == 0
    }
    pub fn is_ne(self) -> bool {
        self as i8 != 0
    }
    pub fn is_lt(self) -> bool {
        (self as i8) < 0
    }
    pub fn is_le(self) -> bool {
        self as i8 <= 0
    }
    pub fn is_gt(self) -> bool {
        self as i8 > 0
    }
    pub fn is_ge(self) -> bool {
        self as i8 >= 0
    }
    pub fn reverse(self) -> Self {
        Ordering::from_sign(0 - self as i8)
    }
    pub fn then(self, other: Self) -> Self {
        self.then_with(|| other)
    }
    pub fn then_with(self, mut other: F) -> Self {
        if self.is_eq() { other() } else { self }
    }
    fn from_sign(sign: i8) -> Self {
        if sign < 0 {
            Ordering::Less
        } else if sign == 0 {
            Ordering::Equal
        } else {
            Ordering::Greater
        }
    }
}
