use syn::{DeriveInput, parse_quote};

fn expansion(input: &DeriveInput) -> String {
    prettyplease::unparse(&syn::parse2(super::expand(input)).unwrap())
}

#[test]
fn a_struct_hands_each_walk_on_to_its_fields() {
    insta::assert_snapshot!(expansion(&parse_quote! {
        pub struct Body<T> { pub mass: T, id: u32 }
    }));
}

#[test]
fn the_output_has_no_unsafe_cfg_or_allow() {
    let output = expansion(&parse_quote! {
        enum Mixed<T, const N: usize> {
            Nothing,
            Tuple(#[device_elt(skip)] String, [T; N]),
            Named { #[device_elt(stored_as = u32)] address: Ipv4Addr },
        }
    });
    assert!(output.contains("DeviceElt for Mixed<T, N>"));
    for word in ["unsafe", "cfg", "allow", "compile_error"] {
        assert!(!output.contains(word), "{word} in {output}");
    }
}
