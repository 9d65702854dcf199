//! NVRTC's own interface.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr;

use crate::backend::toolkit::{Version, functions};
use crate::error::{Error, Result};

type Handle = *mut c_void;

functions!(pub(super) Api {
    nvrtcVersion(*mut c_int, *mut c_int);
    nvrtcCreateProgram(*mut Handle, *const c_char, *const c_char, c_int, *const *const c_char, *const *const c_char);
    nvrtcDestroyProgram(*mut Handle);
    nvrtcAddNameExpression(Handle, *const c_char);
    nvrtcCompileProgram(Handle, c_int, *const *const c_char);
    nvrtcGetLoweredName(Handle, *const c_char, *mut *const c_char);
    nvrtcGetProgramLogSize(Handle, *mut usize);
    nvrtcGetProgramLog(Handle, *mut u8);
    nvrtcGetCUBINSize(Handle, *mut usize);
    nvrtcGetCUBIN(Handle, *mut u8);
    nvrtcGetPTXSize(Handle, *mut usize);
    nvrtcGetPTX(Handle, *mut u8);
    nvrtcGetNumSupportedArchs(*mut c_int);
    nvrtcGetSupportedArchs(*mut c_int);
});

impl Api {
    pub(super) fn version(&self) -> Version {
        let mut major = 0;
        let mut minor = 0;
        // SAFETY: both pointers are valid. The call fails only on null pointers.
        unsafe { (self.nvrtcVersion)(&mut major, &mut minor) };
        (major.unsigned_abs(), minor.unsigned_abs())
    }

    /// The capabilities that this NVRTC can compile for, such as 90.
    pub(super) fn capabilities(&self) -> impl Iterator<Item = u32> {
        let mut count = 0;
        // SAFETY: the pointer is valid.
        unsafe { (self.nvrtcGetNumSupportedArchs)(&mut count) };
        let mut capabilities = vec![0; count.unsigned_abs() as usize];
        // SAFETY: the buffer has the size that NVRTC has just asked for.
        unsafe { (self.nvrtcGetSupportedArchs)(capabilities.as_mut_ptr()) };
        capabilities.into_iter().map(c_int::unsigned_abs)
    }
}

pub(super) struct Program {
    api: &'static Api,
    handle: Handle,
}

impl Program {
    /// `headers` are names and texts, which `#include` finds before any file.
    pub(super) fn new(api: &'static Api, text: &CStr, headers: &[(&str, &str)]) -> Result<Self> {
        let strings = headers.iter().map(|&(name, text)| Ok((c_string(name)?, c_string(text)?)));
        let strings = strings.collect::<Result<Vec<_>>>()?;
        let (names, texts): (Vec<_>, Vec<_>) =
            strings.iter().map(|(name, text)| (name.as_ptr(), text.as_ptr())).unzip();
        let count = headers.len() as c_int;
        // NVRTC looks for includes beside the program. Under a plain name that would be the working
        // folder, which neither the cache nor the host backend looks in.
        let mut handle = ptr::null_mut();
        let name = c"/dev/null/device_elt.cu".as_ptr();
        // SAFETY: all strings are terminated, and both lists have `count` of them.
        check(unsafe {
            (api.nvrtcCreateProgram)(&mut handle, text.as_ptr(), name, count, texts.as_ptr(), names.as_ptr())
        })?;
        Ok(Self { api, handle })
    }

    pub(super) fn compile(&self, expressions: &[CString], options: &[CString]) -> Result<()> {
        for expression in expressions {
            // SAFETY: the program is live and the string terminated.
            check(unsafe { (self.api.nvrtcAddNameExpression)(self.handle, expression.as_ptr()) })?;
        }
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        // SAFETY: the program is live, and the count is that of the terminated strings.
        let status =
            unsafe { (self.api.nvrtcCompileProgram)(self.handle, options.len() as c_int, options.as_ptr()) };
        if status == 0 {
            return Ok(());
        }
        let log = self.output(self.api.nvrtcGetProgramLogSize, self.api.nvrtcGetProgramLog)?;
        match String::from_utf8_lossy(&log).trim_end_matches(['\0', '\n']) {
            "" => check(status),
            log => Err(Error::Compile { log: log.into() }),
        }
    }

    pub(super) fn cubin(&self) -> Result<Vec<u8>> {
        self.output(self.api.nvrtcGetCUBINSize, self.api.nvrtcGetCUBIN)
    }

    /// The PTX ends in a NUL.
    pub(super) fn ptx(&self) -> Result<Vec<u8>> {
        self.output(self.api.nvrtcGetPTXSize, self.api.nvrtcGetPTX)
    }

    fn output(
        &self,
        size_of: unsafe extern "C" fn(Handle, *mut usize) -> c_int,
        copy: unsafe extern "C" fn(Handle, *mut u8) -> c_int,
    ) -> Result<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the program is live and the pointer valid.
        check(unsafe { size_of(self.handle, &mut size) })?;
        let mut bytes = vec![0; size];
        if size > 0 {
            // SAFETY: the buffer has the size that NVRTC has just asked for.
            check(unsafe { copy(self.handle, bytes.as_mut_ptr()) })?;
        }
        Ok(bytes)
    }

    pub(super) fn lowered_name(&self, expression: &CStr) -> Result<String> {
        let mut name = ptr::null();
        // SAFETY: the program is live and the string terminated.
        check(unsafe { (self.api.nvrtcGetLoweredName)(self.handle, expression.as_ptr(), &mut name) })?;
        // SAFETY: on success `name` is a terminated string that lives as long as the program.
        Ok(unsafe { CStr::from_ptr(name) }.to_string_lossy().into())
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the program is live, and not used again.
        unsafe { (self.api.nvrtcDestroyProgram)(&mut self.handle) };
    }
}

fn check(status: c_int) -> Result<()> {
    match status {
        0 => Ok(()),
        code => Err(Error::Backend { call: "NVRTC", code, message: "see nvrtcResult in nvrtc.h".into() }),
    }
}

pub(super) fn c_string(text: impl Into<Vec<u8>>) -> Result<CString> {
    CString::new(text).map_err(|_| Error::invalid("kernel source and options cannot hold a NUL character"))
}
