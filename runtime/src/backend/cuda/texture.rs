//! Texture objects over linear memory.

use std::ptr;

use super::api::{self, LinearResource, TextureReading};
use super::driver::Context;
use crate::backend::{Channel, Texture, TextureFormat};
use crate::error::Result;

fn driver_format(channel: Channel) -> u32 {
    match channel {
        Channel::I8 => api::CU_AD_FORMAT_SIGNED_INT8,
        Channel::I16 => api::CU_AD_FORMAT_SIGNED_INT16,
        Channel::I32 => api::CU_AD_FORMAT_SIGNED_INT32,
        Channel::U8 => api::CU_AD_FORMAT_UNSIGNED_INT8,
        Channel::U16 => api::CU_AD_FORMAT_UNSIGNED_INT16,
        Channel::U32 => api::CU_AD_FORMAT_UNSIGNED_INT32,
        Channel::F32 => api::CU_AD_FORMAT_FLOAT,
    }
}

/// The most texels that a texture can span. The device attribute for that limit is deprecated, and too low.
pub(super) fn width(context: &Context, format: TextureFormat) -> Result<usize> {
    let mut width = 0;
    let channel = driver_format(format.channel);
    let channels = format.channels as u32;
    // SAFETY: the pointer is valid.
    unsafe {
        call!(context, cuDeviceGetTexture1DLinearMaxWidth(&mut width, channel, channels, context.gpu))?
    };
    Ok(width)
}

pub(super) struct Object {
    context: &'static Context,
    raw: u64,
}

impl Object {
    pub(super) fn new(
        context: &'static Context,
        address: u64,
        texels: usize,
        format: TextureFormat,
    ) -> Result<Self> {
        let resource = LinearResource {
            resource_type: api::CU_RESOURCE_TYPE_LINEAR,
            address,
            format: driver_format(format.channel),
            channels: format.channels as u32,
            bytes: texels * format.size(),
            ..Default::default()
        };
        // Without the flag, small integers are scaled into floats.
        let reading = TextureReading { flags: api::CU_TRSF_READ_AS_INTEGER, ..Default::default() };
        let mut raw = 0;
        // SAFETY: the pointers are valid. The memory itself is only read by a launch.
        unsafe { call!(context, cuTexObjectCreate(&mut raw, &resource, &reading, ptr::null()))? };
        Ok(Self { context, raw })
    }
}

impl Texture for Object {
    fn handle(&self) -> u64 {
        self.raw
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        // SAFETY: the texture is not used again, and its owner has seen every launch end.
        _ = unsafe { call!(self.context, cuTexObjectDestroy(self.raw)) };
    }
}
