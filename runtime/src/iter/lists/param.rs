//! Lists as the argument of a C++ kernel.

use super::Ragged;
use crate::element::DeviceElt;
use crate::error::Result;
use crate::kernel::Arguments;
use crate::kernel::param::{Arg, Lists, ListsMut, sealed};

macro_rules! list_args {
    ($($argument:ty => $param:ident),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: DeviceElt> Arg<$param<T>> for $argument {}

        impl<T: DeviceElt> sealed::Arg<$param<T>> for $argument {
            fn add_to<'a>(&'a self, arguments: &mut Arguments<'a>) -> Result<()> {
                arguments.array(&self.offsets.rows()?)?;
                arguments.array(&self.values.rows()?)
            }
        }
    )*};
}

list_args!(&Ragged<T> => Lists, &mut Ragged<T> => ListsMut);
