//! Device code that calls another crate's, and implements its traits.

#![forbid(unsafe_code)]
#![deny(warnings, clippy::pedantic)]

use device_elt_programs::without_prelude::{self as shop, CatalogueOnDevice, Cents, Tax, cost as price_of};
use renamed::{Device, DeviceArray, DeviceElt, Error, device, device_fn};

#[derive(DeviceElt, Clone, Copy)]
#[device_elt(crate = "renamed")]
struct Duty(u8);

#[device_fn(crate = "renamed")]
impl Tax for Duty {
    const RATE: u32 = 20;

    fn fee(&self) -> Cents {
        self.0.into()
    }
}

#[test]
fn functions_impls_traits_and_bundles_of_another_crate_are_used() {
    let device = Device::new().unwrap();
    let prices = DeviceArray::from_slice(&device, &[Cents(1000), Cents(55)]).unwrap();
    let catalogue = CatalogueOnDevice { prices, len: 3 };
    let duty = Duty(2);
    let costs = device.indices(3).map(device!(|article| {
        price_of(&catalogue, article, &duty) + shop::USUAL_PRICE.percent(10) + Cents::default()
    }));
    assert_eq!(costs.collect().unwrap().to_vec().unwrap(), [Cents(1409), Cents(275), Cents(327)]);
}

#[test]
fn a_panic_names_the_file_of_the_other_crate() {
    let device = Device::new().unwrap();
    let catalogue = CatalogueOnDevice { prices: DeviceArray::<Cents>::zeroed(&device, 1).unwrap(), len: 3 };
    let costs = device.indices(4).map(device!(|article| shop::cost(&catalogue, article, &Duty(0))));
    let Err(Error::Panic { message, file, .. }) = costs.collect().unwrap().to_vec() else {
        panic!("no panic")
    };
    assert_eq!(message, "there is no article 3");
    assert!(file.ends_with("without_prelude.rs"), "{file}");
}

#[test]
fn a_chain_is_written_without_the_prelude() {
    assert_eq!(shop::total_tax(&Device::new().unwrap(), 5, 7).unwrap(), Cents(7 * (1 + 2 + 3 + 4)));
}
