//! Takes the driver's functions from cust, which links them.

/// Converts one of cust's functions to the type that we declare for it. This compiles only if both types have
/// as many parameters, of the same sizes and alignments.
pub(super) trait Redeclare<Ours> {
    /// # Safety
    /// Both types declare the same C function.
    unsafe fn redeclare(self) -> Ours;
}

macro_rules! redeclare {
    ($($theirs:ident $ours:ident)*) => {
        impl<$($theirs, $ours),*> Redeclare<unsafe extern "C" fn($($ours),*) -> i32>
            for unsafe extern "C" fn($($theirs),*) -> cust::sys::CUresult
        {
            unsafe fn redeclare(self) -> unsafe extern "C" fn($($ours),*) -> i32 {
                $(const { assert!(size_of::<$theirs>() == size_of::<$ours>() && align_of::<$theirs>() == align_of::<$ours>()) };)*
                // SAFETY: the caller's promise, and C passes an enum as an integer.
                unsafe { std::mem::transmute::<Self, unsafe extern "C" fn($($ours),*) -> i32>(self) }
            }
        }

        redeclare!(@fewer $($theirs $ours)*);
    };
    (@fewer) => {};
    (@fewer $theirs:ident $ours:ident $($rest:ident)*) => { redeclare!($($rest)*); };
}

redeclare!(T0 O0 T1 O1 T2 O2 T3 O3 T4 O4 T5 O5 T6 O6 T7 O7 T8 O8 T9 O9 T10 O10);
