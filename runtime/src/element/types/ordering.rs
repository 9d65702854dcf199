//! `Ordering`, stored as a derived enum with the same variants.

use std::cmp;

#[derive(crate::element::DeviceElt)]
pub enum Ordering {
    Less = -1,
    Equal = 0,
    Greater = 1,
}

stored_as!(
    [] cmp::Ordering => Ordering, Ordering::describe(),
    |order| &match order {
        cmp::Ordering::Less => Ordering::Less,
        cmp::Ordering::Equal => Ordering::Equal,
        cmp::Ordering::Greater => Ordering::Greater,
    },
    |stored| Ok((stored as i8).cmp(&0))
);
