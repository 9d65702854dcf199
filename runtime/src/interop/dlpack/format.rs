//! Devices, leaves and shapes in DLPack's terms.

use dlpark::ffi::{DLDataType, DLDataTypeCode as Code, DLDevice, DLDeviceType};

use crate::element::{Form, LeafType, Scalar};
use crate::memory::{Device, Stream};

/// The device's DLPack type and number, as `__dlpack_device__` returns them: `(2, ordinal)` for a GPU,
/// and `(1, 0)`, the CPU, for the host backend.
pub fn device_of(device: &Device) -> (u32, i32) {
    dl_device(device).into()
}

pub(super) fn dl_device(stream: &Stream) -> DLDevice {
    stream.backend().info().ordinal.map_or(DLDevice::CPU, |ordinal| DLDevice::cuda(ordinal as i32))
}

/// Whether work on `ours` can read and write the memory of `theirs`.
pub(super) fn can_reach(ours: DLDevice, theirs: DLDevice) -> bool {
    match theirs.device_type {
        DLDeviceType::CPU | DLDeviceType::CUDAHOST => ours == DLDevice::CPU,
        DLDeviceType::CUDAMANAGED => ours != DLDevice::CPU,
        _ => ours == theirs,
    }
}

pub(super) fn device_name(device: DLDevice) -> String {
    match device.device_type {
        DLDeviceType::CPU => "the CPU".into(),
        DLDeviceType::CUDA => format!("GPU {}", device.device_id),
        DLDeviceType(other) => format!("device {} of DLPack's type {other}", device.device_id),
    }
}

/// A leaf's dtype, and the extent of a trailing axis if it takes one. Consumers refuse dtypes with lanes.
pub(super) fn dtype(leaf: LeafType) -> Result<(DLDataType, Option<usize>), String> {
    use Scalar::*;
    let code = match leaf.scalar {
        I8 | I16 | I32 | I64 | Isize => Code::INT,
        U8 | U16 | U32 | U64 | Usize | Char => Code::UINT,
        F16 | F32 | F64 => Code::FLOAT,
        Bf16 => Code::BFLOAT,
        Bool => Code::BOOL,
        I128 | U128 => return Err(format!("no DLPack library has a dtype for {leaf}")),
    };
    let bits = 8 * leaf.scalar.size() as u8;
    Ok(match leaf.form {
        Form::Single => (DLDataType::scalar(code, bits), None),
        Form::Complex => (DLDataType::scalar(Code::COMPLEX, 2 * bits), None),
        Form::Packed(_) => (DLDataType::scalar(code, bits), Some(leaf.lanes())),
    })
}

/// The name of a dtype, as NumPy spells it.
pub(super) fn dtype_name(DLDataType { code, bits, lanes }: DLDataType) -> String {
    let scalar = match code {
        Code::INT => format!("int{bits}"),
        Code::UINT => format!("uint{bits}"),
        Code::FLOAT => format!("float{bits}"),
        Code::BFLOAT => format!("bfloat{bits}"),
        Code::COMPLEX => format!("complex{bits}"),
        Code::BOOL if bits == 8 => "bool".into(),
        Code(other) => format!("code {other} of {bits} bits"),
    };
    if lanes == 1 { scalar } else { format!("{scalar} in {lanes} lanes") }
}

/// The strides of a row-major tensor, in items. `None` if one overflows.
pub(super) fn row_major_strides(shape: &[i64]) -> Option<Vec<i64>> {
    let mut strides = vec![0; shape.len()];
    let mut stride = 1i64;
    for (axis, &extent) in shape.iter().enumerate().rev() {
        strides[axis] = stride;
        stride = stride.checked_mul(extent.max(1))?;
    }
    Some(strides)
}
