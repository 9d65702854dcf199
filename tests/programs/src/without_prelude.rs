//! Each kind of item, where the prelude's names mean nothing or something else.

#![no_implicit_prelude]

use ::renamed::{Bundle, Device, DeviceElt, device, device_fn};

/// These would capture a name that the macros did not qualify.
#[allow(dead_code, non_camel_case_types)]
mod impostors {
    pub(super) struct Sized;
    pub(super) struct Result;
    pub(super) struct PhantomData;
    pub(super) struct str;
    pub(super) mod core {}
    pub(super) mod std {}
    pub(super) mod device_elt {}
}
#[allow(unused_imports, clippy::wildcard_imports)]
use self::impostors::*;

/// The price of an article that has none of its own.
pub const USUAL_PRICE: Cents = Cents(99);

/// An amount of money.
#[derive(DeviceElt, Clone, Copy, Debug, Default, PartialEq)]
#[device_elt(crate = "::renamed")]
pub struct Cents(pub u32);

#[device_fn(crate = "::renamed")]
impl Cents {
    /// A share of it, rounded down.
    #[must_use]
    pub const fn percent(self, share: u32) -> Self {
        Self(rounded_down(self.0 * share))
    }
}

#[device_fn(crate = "::renamed")]
const fn rounded_down(hundredths: u32) -> u32 {
    hundredths / 100
}

#[device_fn(crate = "::renamed")]
impl ::core::ops::Add for Cents {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

#[device_fn(crate = "::renamed")]
impl ::core::convert::From<u8> for Cents {
    fn from(dollars: u8) -> Self {
        Self(100 * <u32 as ::core::convert::From<u8>>::from(dollars))
    }
}

/// A way to tax.
#[device_fn(crate = "::renamed")]
pub trait Tax {
    /// In per cent.
    const RATE: u32;

    /// What is added whatever the price.
    fn fee(&self) -> Cents;

    /// The price with tax.
    fn gross(&self, net: Cents) -> Cents {
        net + net.percent(Self::RATE) + self.fee()
    }
}

/// The prices of articles.
#[derive(Bundle, Debug)]
#[device_elt(crate = "::renamed")]
pub struct Catalogue<'a> {
    /// By article.
    pub prices: &'a [Cents],
    /// The number of articles, some of which may have no price.
    pub len: usize,
}

/// What an article costs with tax.
///
/// # Panics
/// If the catalogue lacks the article.
#[device_fn(crate = "::renamed")]
pub fn cost(catalogue: &Catalogue<'_>, article: usize, tax: &impl Tax) -> Cents {
    ::core::assert!(article < catalogue.len, "there is no article {article}");
    tax.gross(catalogue.prices.get(article).copied().unwrap_or(USUAL_PRICE))
}

/// The sum of `rate` per cent of each whole number of dollars below `end`.
///
/// # Errors
/// If the device fails.
pub fn total_tax(device: &Device, end: usize, rate: u32) -> ::renamed::Result<Cents> {
    #[allow(clippy::cast_possible_truncation)]
    let taxes = device.indices(end).map(device!(|dollars| Cents(100 * dollars as u32).percent(rate)));
    taxes.reduce(Cents(0), device!(|total, tax| total + tax))
}
