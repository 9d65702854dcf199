use quote::quote;

#[test]
fn a_function_is_kept_as_it_is_and_its_twins_have_no_unsafe() {
    let function = quote!(
        pub fn scaled<T: Mul<f32, Output = T>>(value: T, by: &[f32]) -> T {
            value * by[0].sqrt()
        }
    );
    let output = super::device_fn(quote!(), function.clone());
    let text = output.to_string();
    assert!(text.starts_with(&function.to_string()));
    assert!(!text.contains("unsafe") && !text.contains("compile_error"), "{text}");
    assert_eq!(syn::parse2::<syn::File>(output).unwrap().items.len(), 4);
}

#[test]
fn every_mistake_in_a_body_is_reported() {
    let function = quote!(
        fn bad(p: *const u8) {
            let v = vec![1];
            unsafe {}
            println!();
            bad(p)
        }
    );
    assert_eq!(super::device_fn(quote!(), function).to_string().matches("compile_error").count(), 5);
}
