use device_elt::DeviceElt;

#[derive(DeviceElt)]
#[device_elt(name = "two words", skip, colour = "red")]
#[device_elt(bound = "", bound = "")]
enum Everything {
    #[device_elt(name = "First")]
    A(#[device_elt(skpi)] String),
    B(#[device_elt(skip, stored_as = u8)] u8, #[device_elt(skip = true)] u8),
    C(#[device_elt(stored_as)] u8, #[device_elt(crate = "x")] u8),
    D(Vec<u8>),
    E(#[device_elt(stored_as = "u32")] u8),
}

fn main() {}

#[derive(DeviceElt)]
#[device_elt(transparent)]
struct NoNewtype(u8, u8);

#[derive(DeviceElt)]
struct InFiles {
    #[device_elt(unit = "weeks")]
    a: i64,
    #[device_elt(unit = "s", decimals = 2)]
    b: i64,
    c: u8,
    #[device_elt(rename = "c")]
    d: u8,
}
