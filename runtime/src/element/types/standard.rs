//! The standard library's durations, ranges and addresses, each stored as a derived type of the same name.

use std::any::Any;
use std::{net, ops, time};

use crate::element::DeviceElt;

const NANOS_PER_SECOND: u32 = 1_000_000_000;

#[derive(DeviceElt)]
pub struct Duration {
    pub secs: u64,
    pub nanos: u32,
}

stored_as!(
    [] time::Duration => Duration, Duration::describe(),
    |duration| &Duration { secs: duration.as_secs(), nanos: duration.subsec_nanos() },
    |Duration { secs, nanos }, row| match nanos {
        ..NANOS_PER_SECOND => Ok(Self::new(secs, nanos)),
        _ => Err(row.invalid(format!("{nanos} nanoseconds are a second or more"))),
    }
);

#[derive(DeviceElt)]
pub struct Range<T> {
    pub start: T,
    pub end: T,
}

stored_as!(
    [T: DeviceElt + Clone] ops::Range<T> => Range<T>, Range::<T>::describe(),
    |range| &Range { start: range.start.clone(), end: range.end.clone() },
    |Range { start, end }| Ok(start..end),
    plain: __plain_struct!(start: T, end: T)
);

#[derive(DeviceElt)]
pub struct RangeInclusive<T> {
    pub start: T,
    pub end: T,
    /// The range has given its last item, so it is empty although its bounds are equal.
    pub is_exhausted: bool,
}

stored_as!(
    [T: DeviceElt + Clone] ops::RangeInclusive<T> => RangeInclusive<T>, RangeInclusive::<T>::describe(),
    |range| &RangeInclusive {
        start: range.start().clone(),
        end: range.end().clone(),
        is_exhausted: matches!(ops::RangeBounds::end_bound(range), ops::Bound::Excluded(_)),
    },
    |RangeInclusive { start, end, is_exhausted }| {
        let mut range = start..=end;
        if is_exhausted {
            exhaust(&mut range);
        }
        Ok(range)
    }
);

/// Only a range that is an iterator can be exhausted. Stable Rust has no bound that says so, so this tries each type.
#[cold]
fn exhaust(range: &mut dyn Any) {
    macro_rules! of_each {
        ($($ty:ty),*) => {$(
            if let Some(range) = range.downcast_mut::<ops::RangeInclusive<$ty>>() {
                range.nth(usize::MAX);
            }
        )*};
    }
    of_each!(
        u8,
        u16,
        u32,
        u64,
        u128,
        usize,
        i8,
        i16,
        i32,
        i64,
        i128,
        isize,
        char,
        net::Ipv4Addr,
        net::Ipv6Addr
    );
}

stored_as!([] net::Ipv4Addr => u32, u32::describe(), |address| &address.to_bits(), |bits| Ok(Self::from_bits(bits)));
stored_as!([] net::Ipv6Addr => u128, u128::describe(), |address| &address.to_bits(), |bits| Ok(Self::from_bits(bits)));

#[derive(DeviceElt)]
pub enum IpAddr {
    V4(net::Ipv4Addr),
    V6(net::Ipv6Addr),
}

stored_as!(
    [] net::IpAddr => IpAddr, IpAddr::describe(),
    |address| &match *address {
        net::IpAddr::V4(address) => IpAddr::V4(address),
        net::IpAddr::V6(address) => IpAddr::V6(address),
    },
    |stored| Ok(match stored {
        IpAddr::V4(address) => Self::V4(address),
        IpAddr::V6(address) => Self::V6(address),
    })
);
