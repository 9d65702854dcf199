use device_elt::device_fn;

#[device_fn]
fn first(items: &Vec<f32>) -> f32 {
    items[0]
}

#[device_fn]
fn listed(x: f32) -> f32 {
    vec![x][0]
}

#[device_fn]
fn boxed(x: f32) -> f32 {
    *Box::new(x)
}

#[device_fn]
fn empty() {
    let _text = String::new();
}

fn main() {}
