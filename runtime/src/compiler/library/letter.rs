//! `char`, and `u8` as ASCII.

use device_elt_macros::library_family;

use super::family_marker;

family_marker!(IsChar: for char);
family_marker!(IsAscii: for char, for u8);

#[library_family(IsChar)]
impl Char {
    pub fn from_u32(code: u32) -> Option<char> {
        (code < 0xd800 || (code > 0xdfff && code <= 0x10_ffff)).then_some(intrinsic::cast_like('a', code))
    }
    pub fn to_digit(self, radix: u32) -> Option<u32> {
        assert!(
            radix >= 2 && radix <= 36,
            "to_digit: invalid radix -- radix must be in the range 2 to 36 inclusive"
        );
        let digit = match self.to_ascii_lowercase() {
            digit @ '0'..='9' => digit as u32 - '0' as u32,
            letter @ 'a'..='z' => letter as u32 - 'a' as u32 + 10,
            _ => return None,
        };
        (digit < radix).then_some(digit)
    }

    // A range steps with these, as it does over integers.
    fn wrapping_add(self, steps: char) -> char {
        Char::at(self.position().wrapping_add(steps as u32))
    }
    fn wrapping_sub(self, steps: char) -> char {
        Char::at(self.position().wrapping_sub(steps as u32))
    }
    fn abs_diff(self, other: char) -> u32 {
        self.position().abs_diff(other.position())
    }
    /// Among all `char`s, which leave out the 0x800 surrogates.
    fn position(self) -> u32 {
        if (self as u32) < 0xd800 { self as u32 } else { (self as u32).wrapping_sub(0x800) }
    }
    fn at(position: u32) -> char {
        intrinsic::cast_like('a', if position < 0xd800 { position } else { position.wrapping_add(0x800) })
    }
}

#[library_family(IsAscii)]
impl Ascii {
    pub fn is_ascii(&self) -> bool {
        (*self as u32) < 128
    }
    pub fn is_ascii_digit(&self) -> bool {
        matches!(*self as char, '0'..='9')
    }
    pub fn is_ascii_lowercase(&self) -> bool {
        matches!(*self as char, 'a'..='z')
    }
    pub fn is_ascii_uppercase(&self) -> bool {
        matches!(*self as char, 'A'..='Z')
    }
    pub fn is_ascii_alphabetic(&self) -> bool {
        self.is_ascii_lowercase() || self.is_ascii_uppercase()
    }
    pub fn is_ascii_alphanumeric(&self) -> bool {
        self.is_ascii_alphabetic() || self.is_ascii_digit()
    }
    pub fn is_ascii_whitespace(&self) -> bool {
        matches!(*self as char, ' ' | '\t' | '\n' | '\x0c' | '\r')
    }
    pub fn to_ascii_lowercase(&self) -> Self {
        if self.is_ascii_uppercase() { intrinsic::cast_like(self, *self as u8 | 32) } else { *self }
    }
    pub fn to_ascii_uppercase(&self) -> Self {
        if self.is_ascii_lowercase() { intrinsic::cast_like(self, *self as u8 ^ 32) } else { *self }
    }
}
