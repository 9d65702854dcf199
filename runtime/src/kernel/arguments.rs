//! Turns arguments into the bytes that a kernel receives. The C++ side is `header/view.cuh`.

use smallvec::SmallVec;

use super::checked::Report;
use super::signature::{Parameter, Passing};
use crate::array::Rows;
use crate::element::{DeviceElt, write_value};
use crate::error::{Error, Result};
use crate::memory::{Access, Parameters, Reach, Stream};

/// The arguments of one launch, added in the order of its parameters.
pub struct Arguments<'a> {
    stream: &'a Stream,
    parameters: std::iter::Enumerate<std::slice::Iter<'a, Parameter>>,
    /// The arguments as 64-bit words. A view is made of whole words, and a value starts at a word's start.
    pub(super) encoded: Parameters<'a>,
    pub(super) offsets: SmallVec<[usize; 16]>,
    report: Option<&'a Report>,
}

impl<'a> Arguments<'a> {
    #[inline(always)]
    pub(super) fn new(
        stream: &'a Stream,
        parameters: &'a [Parameter],
        report: Option<&'a Report>,
        reach: Reach<'a>,
    ) -> Self {
        let parameters = parameters.iter().enumerate();
        let encoded = Parameters { words: SmallVec::new(), reach };
        Self { stream, parameters, encoded, offsets: SmallVec::new(), report }
    }

    #[inline]
    fn next_parameter(&mut self) -> (usize, &'a Parameter) {
        self.parameters.next().expect("there is one argument for each parameter")
    }

    #[inline]
    pub(crate) fn value<T: DeviceElt>(&mut self, value: &T) {
        let (_, parameter) = self.next_parameter();
        let start = self.encoded.words.len();
        self.start_parameter();
        self.encoded.words.resize(start + parameter.value_size.div_ceil(8), 0);
        encode(value, parameter, bytemuck::cast_slice_mut(&mut self.encoded.words[start..]));
    }

    pub(super) fn bytes(&mut self, bytes: &[u8]) {
        self.next_parameter();
        let start = self.encoded.words.len();
        self.start_parameter();
        self.encoded.words.resize(start + bytes.len().div_ceil(8), 0);
        bytemuck::cast_slice_mut(&mut self.encoded.words[start..])[..bytes.len()].copy_from_slice(bytes);
    }

    /// Adds a null pointer for each leaf of an optional flat array that is left out.
    pub(super) fn null_pointers(&mut self) {
        for _ in self.next_parameter().1.layout.leaves() {
            self.start_parameter();
            self.encoded.word(0);
        }
    }

    pub(crate) fn array(&mut self, rows: &Rows<'a>) -> Result<()> {
        let (index, parameter) = self.next_parameter();
        self.stream.check_device(rows.stream, || format!("the array for parameter {index}"))?;
        let writes = matches!(parameter.passing, Passing::ArrayMut | Passing::FlatMut);
        let access = if writes { Access::Write } else { Access::Read };

        let Parameters { words, reach } = &mut self.encoded;
        // Overlaps are not checked, since whoever launches C++ promises that it has no races.
        let addresses = rows.spans().map(|span| reach.address_that_may_overlap(span, access));
        if matches!(parameter.passing, Passing::Flat | Passing::FlatMut) {
            self.offsets.extend((words.len()..).take(addresses.len()).map(|word| 8 * word));
            words.extend(addresses);
            return Ok(());
        }

        self.offsets.push(8 * words.len());
        let len = rows.len() as u64;
        let has_empty_parts = parameter.parts.len() > addresses.len();
        if parameter.passing == Passing::Texture || self.report.is_some() || has_empty_parts {
            return self.add_general_view(rows, index, parameter, access);
        }
        // The usual view is only an address and a length for each column.
        let start = words.len();
        words.extend(std::iter::repeat_n(len, 2 * addresses.len()));
        words[start..].iter_mut().step_by(2).zip(addresses).for_each(|(word, address)| *word = address);
        Ok(())
    }

    /// Adds the words of a view that may have textures, the slots of checked mode, or parts without a column.
    fn add_general_view(
        &mut self,
        rows: &Rows<'a>,
        index: usize,
        parameter: &Parameter,
        access: Access,
    ) -> Result<()> {
        let len = rows.len() as u64;
        for &part in &parameter.parts {
            let Some(leaf) = part else {
                self.encoded.word(len);
                continue;
            };
            let address = self.encoded.reach.address_that_may_overlap(rows.span(leaf), access);
            if parameter.passing == Passing::Texture {
                self.encoded.words.extend(texture(rows, leaf)?);
            } else {
                self.encoded.word(address);
            }
            self.encoded.word(len);
            if let Some(report) = self.report {
                self.encoded.pointer(report.slot(index, leaf)?, Access::Write);
            }
        }
        Ok(())
    }

    #[inline]
    fn start_parameter(&mut self) {
        self.offsets.push(8 * self.encoded.words.len());
    }
}

/// Lays `value` out as its C++ struct, in `bytes`, which are zeroed.
#[inline]
pub(super) fn encode<T: DeviceElt>(value: &T, parameter: &Parameter, bytes: &mut [u8]) {
    let mut row: SmallVec<[u8; 128]> = smallvec::smallvec![0; parameter.layout.row_bytes()];
    write_value(value, &mut row);
    for leaf in parameter.layout.leaves() {
        bytes[leaf.value_offset..][..leaf.size()].copy_from_slice(&row[leaf.row_offset..][..leaf.size()]);
    }
}

/// A texture's handle, and the texel at which `rows` start.
fn texture(rows: &Rows<'_>, index: usize) -> Result<[u64; 2]> {
    let leaf = &rows.layout.leaves()[index];
    let column = rows.column(index);
    let backend = rows.stream.backend();
    if rows.len() == 0 {
        return Ok([0, 0]);
    }
    let format = leaf.texture.expect("formats were checked with the signature");
    let first = column.allocation().first_texel(column.span(), rows.span(index), format);
    let end = first + rows.len();
    let width = backend.texture_width(format)?;
    if end > width {
        return Err(Error::column(
            leaf.path(),
            format!("a texture of it would span {end} values, but the device's texture width is {width}"),
        ));
    }
    Ok([column.allocation().texture(column.span(), format, width)?, first as u64])
}
