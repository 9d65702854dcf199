//! The C++ around a user's body.

use crate::element::{DeviceElt, Layout};
use crate::error::{Error, Result};
use crate::kernel::{Program, cpp_type};

/// Both compilers only warn of a path that returns nothing, and then assume that it is never taken.
const MUST_RETURN: &str = r#"#ifdef DEVICE_ELT_HOST
#pragma GCC diagnostic error "-Wreturn-type"
#else
#pragma nv_diag_error implicit_return_from_non_void_function, no_value_returned_in_non_void_function
#endif"#;

/// The C++ header of `types`, and then `body` as the function `device_elt_body::apply`, which returns an `R`. The body
/// sees what `names` declares. The compiler's messages count the body's own lines. The body is in an inner block, so it
/// may reuse the name of an argument that it does not need.
pub(super) fn function<R: DeviceElt>(
    types: Program,
    names: &str,
    parameters: &str,
    body: &str,
) -> Result<String> {
    if !body.contains("return") {
        return Err(Error::invalid(format!(
            "the C++ is a function's body and must return its result, but is {body:?}"
        )));
    }
    Ok(format!(
        "{header}\nnamespace device_elt_body {{ {names}\n{MUST_RETURN}
        __device__ __forceinline__ {result} apply({parameters}) {{{{\n#line 1 \"body.cu\"\n{body}\n}}}}\n}}
        \n#line 1 \"operation.cu\"\n{columns}",
        header = types.with_type::<R>().header()?,
        result = cpp_type::<R>(),
        columns = include_str!("columns.cuh"),
    ))
}

/// Like [`function`], for a body that combines two `T`. It also gives a pass the names `Element`,
/// `Columns` and `P`.
pub(super) fn combination<T: DeviceElt, P: DeviceElt>(body: &str) -> Result<String> {
    let (element, p) = (cpp_type::<T>(), cpp_type::<P>());
    let parameters = format!("const {element}& a, const {element}& b, const {p}& p");
    let names = format!("using Element = {element};");
    Ok(format!(
        "{}namespace device_elt_pass {{ {names} using Columns = {}; using P = {p}; }}\n",
        function::<T>(Program::default().with_type::<P>(), &names, &parameters, body)?,
        columns::<T>()
    ))
}

/// The C++ type that `Parameters::columns` writes.
pub(super) fn columns<T: DeviceElt>() -> String {
    format!("::device_elt_columns::Columns<{}, {}>", cpp_type::<T>(), Layout::of::<T>().leaves().len())
}
