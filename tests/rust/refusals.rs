//! What rustc cannot know to be wrong, and so is refused at first use. `tests/ui` has the rest.

use std::net::Ipv4Addr;

use device_elt::{DeviceElt, device, device_fn};

use crate::support::*;

macro_rules! refused {
    ($input:expr, $parts:expr, $($closure:tt)*) => {
        assert_error(upload(&device(), &[$input]).iter().map(device!($($closure)*)).collect(), &$parts)
    };
}

#[device_fn]
fn is_even(n: u32) -> bool {
    n == 0 || is_odd(n - 1)
}

#[device_fn]
fn is_odd(n: u32) -> bool {
    n != 0 && is_even(n - 1)
}

#[test]
fn mutual_recursion() {
    refused!(3u32, [file!(), "recursive"], |n| is_even(*n));
}

#[derive(DeviceElt, Default)]
struct Host {
    id: u32,
    #[device_elt(skip)]
    cached: u32,
    #[device_elt(stored_as = u32)]
    address: Address,
}

#[derive(Clone, Default)]
struct Address(u8);

impl From<Address> for u32 {
    fn from(address: Address) -> Self {
        Ipv4Addr::new(10, 0, 0, address.0).into()
    }
}

impl From<u32> for Address {
    fn from(bits: u32) -> Self {
        Self(bits as u8)
    }
}

#[test]
fn skipped_and_converted_fields() {
    refused!(Host::default(), ["`cached`", "skipped"], |host| host.id + host.cached);
    refused!(Host::default(), ["`cached`", "skipped"], |_| Host { cached: 1, ..Host::default() });
    refused!(Host::default(), ["`Address`", "stored_as"], |host| host.address.0);
    refused!(Host::default(), ["`Address`", "stored_as"], |_| Host {
        address: Address(1),
        ..Host::default()
    });
    refused!(1u32, ["`From<u32>`", "`Address`", "#[device_fn]"], |n| Address::from(*n).0);
}

struct Guard(u8);

impl Drop for Guard {
    fn drop(&mut self) {}
}

#[test]
fn a_type_with_a_drop() {
    refused!(1u8, ["`Guard`", "Drop"], |n| Guard(*n).0);
}

#[derive(DeviceElt, Clone, Copy)]
struct Named {
    id: u32,
    weight: f32,
}

impl PartialEq for Named {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

/// Its comparison holds a loop.
#[derive(DeviceElt, Clone, Copy)]
struct Stamped {
    stamp: u32,
    words: [u32; 20],
}

impl PartialEq for Stamped {
    fn eq(&self, other: &Self) -> bool {
        self.words == other.words
    }
}

#[test]
fn a_comparison_by_hand_without_the_attribute() {
    let named = Named { id: 1, weight: 2.0 };
    refused!(named, ["`PartialEq` of `Named`", "#[device_fn]"], |other| *other == named);
    refused!(named, ["`PartialEq`", "#[device_fn]"], |other| Some(*other) == Some(named));
    let stamped = Stamped { stamp: 1, words: [2; 20] };
    refused!(stamped, ["`PartialEq` of `Stamped`"], |other| {
        let mut matches = 0;
        for _ in 0..2 {
            matches += u32::from(*other == stamped);
        }
        matches
    });
}

#[device_fn]
trait Weight {
    fn weight(&self) -> f32 {
        1.0
    }
}

impl Weight for Named {
    fn weight(&self) -> f32 {
        self.weight
    }
}

#[test]
fn an_impl_without_the_attribute() {
    refused!(Named { id: 1, weight: 2.0 }, ["`Weight` for `Named`", "#[device_fn]"], |named| named.weight());
}

fn max(first: u8, _: u8) -> u8 {
    first
}

#[test]
fn a_function_without_the_attribute_that_is_named_like_the_librarys() {
    refused!(1u8, ["`max`", "#[device_fn]"], |n| max(*n, 2));
}

#[test]
fn local_arrays_past_a_threads_room() {
    refused!(1usize, ["bytes", "65536"], |n| {
        let mut large = [0u64; 100_000];
        large[*n] = 1;
        large[*n + 1]
    });
}

/// It has a field of the same name as its target has.
#[derive(DeviceElt)]
struct Tagged {
    id: u32,
    named: Named,
}

impl std::ops::Deref for Tagged {
    type Target = Named;

    fn deref(&self) -> &Named {
        &self.named
    }
}

#[device_fn]
impl Named {
    fn number(&self) -> u32 {
        self.id
    }
}

#[device_fn]
fn number_of(named: &Named) -> u32 {
    named.id
}

#[test]
fn a_deref_of_the_users() {
    let tagged = || Tagged { id: 1, named: Named { id: 2, weight: 0.0 } };
    refused!(tagged(), ["`Tagged`", "`Deref`"], |tagged| tagged.number());
    refused!(tagged(), ["`Tagged`", "`Deref`"], |tagged| number_of(tagged));
    refused!(tagged(), ["`Tagged`", "`Deref`"], |tagged| Named::number(tagged));
    refused!(tagged(), ["`weight`", "`Deref`"], |tagged| tagged.weight);
}
