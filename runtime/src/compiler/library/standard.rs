//! `Duration` and the IP addresses.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use device_elt_macros::library_family;

use super::{built_in, family_marker};

built_in!(for Duration);
family_marker!(IsDuration: for Duration);
family_marker!(IsIpv4: for Ipv4Addr);
family_marker!(IsIpv6: for Ipv6Addr);

#[library_family(IsDuration)]
impl Duration {
    pub fn new(secs: u64, nanos: u32) -> Self {
        let secs = secs.checked_add((nanos / 1_000_000_000) as u64).expect("overflow in Duration::new");
        Self { secs, nanos: nanos % 1_000_000_000 }
    }
    pub fn from_secs(secs: u64) -> Self {
        Self { secs, nanos: 0u32 }
    }
    pub fn from_millis(millis: u64) -> Self {
        Self { secs: millis / 1000, nanos: (millis % 1000 * 1_000_000) as u32 }
    }
    pub fn from_micros(micros: u64) -> Self {
        Self { secs: micros / 1_000_000, nanos: (micros % 1_000_000 * 1000) as u32 }
    }
    pub fn from_nanos(nanos: u64) -> Self {
        Self { secs: nanos / 1_000_000_000, nanos: (nanos % 1_000_000_000) as u32 }
    }

    pub fn is_zero(&self) -> bool {
        self.secs == 0 && self.nanos == 0
    }
    pub fn as_secs(&self) -> u64 {
        self.secs
    }
    pub fn subsec_nanos(&self) -> u32 {
        self.nanos
    }
    pub fn as_millis(&self) -> u128 {
        self.secs as u128 * 1000 + (self.nanos / 1_000_000) as u128
    }
    pub fn as_micros(&self) -> u128 {
        self.secs as u128 * 1_000_000 + (self.nanos / 1000) as u128
    }
    pub fn as_nanos(&self) -> u128 {
        self.secs as u128 * 1_000_000_000 + self.nanos as u128
    }
    pub fn as_secs_f32(&self) -> f32 {
        self.secs as f32 + self.nanos as f32 / 1e9
    }
    pub fn as_secs_f64(&self) -> f64 {
        self.secs as f64 + self.nanos as f64 / 1e9
    }

    pub fn checked_add(self, other: Self) -> Option<Self> {
        let nanos = self.nanos.wrapping_add(other.nanos);
        let secs = self.secs.checked_add(other.secs)?.checked_add((nanos / 1_000_000_000) as u64)?;
        Some(Self { secs, nanos: nanos % 1_000_000_000 })
    }
    pub fn checked_sub(self, other: Self) -> Option<Self> {
        let borrows = self.nanos < other.nanos;
        let secs = self.secs.checked_sub(other.secs)?.checked_sub(borrows as u64)?;
        let nanos = self.nanos.wrapping_add(borrows as u32 * 1_000_000_000).wrapping_sub(other.nanos);
        Some(Self { secs, nanos })
    }
    pub fn checked_mul(self, factor: u32) -> Option<Self> {
        let nanos = self.nanos as u64 * factor as u64;
        let secs = self.secs.checked_mul(factor as u64)?.checked_add(nanos / 1_000_000_000)?;
        Some(Self { secs, nanos: (nanos % 1_000_000_000) as u32 })
    }
    pub fn checked_div(self, divisor: u32) -> Option<Self> {
        let secs = self.secs.checked_div(divisor as u64)?;
        let nanos = (self.secs % divisor as u64 * 1_000_000_000 + self.nanos as u64) / divisor as u64;
        Some(Self { secs, nanos: nanos as u32 })
    }
    fn add(self, other: Self) -> Self {
        self.checked_add(other).expect("overflow when adding durations")
    }
    fn sub(self, other: Self) -> Self {
        self.checked_sub(other).expect("overflow when subtracting durations")
    }
    fn mul(self, factor: u32) -> Self {
        self.checked_mul(factor).expect("overflow when multiplying duration by scalar")
    }
    fn div(self, divisor: u32) -> Self {
        self.checked_div(divisor).expect("divide by zero error when dividing duration by scalar")
    }
}

#[library_family(IsIpv4)]
impl Ipv4Addr {
    pub fn from_bits(bits: u32) -> Self {
        Self { bits }
    }
    pub fn to_bits(self) -> u32 {
        self.bits
    }
    pub fn octets(&self) -> [u8; 4] {
        self.bits.to_be_bytes()
    }
}

#[library_family(IsIpv6)]
impl Ipv6Addr {
    pub fn from_bits(bits: u128) -> Self {
        Self { bits }
    }
    pub fn to_bits(self) -> u128 {
        self.bits
    }
    pub fn octets(&self) -> [u8; 16] {
        self.bits.to_be_bytes()
    }
}
