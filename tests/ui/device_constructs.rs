use device_elt::device_fn;

#[device_fn]
fn factorial(n: u64) -> u64 {
    if n == 0 { 1 } else { n * factorial(n - 1) }
}

#[device_fn]
fn apply(function: &dyn Fn(f32) -> f32) -> f32 {
    function(1.0)
}

#[device_fn]
fn address(x: &f32) -> usize {
    x as *const f32 as usize
}

#[device_fn]
fn unchecked(items: &[f32]) -> f32 {
    unsafe { *items.get_unchecked(0) }
}

#[device_fn]
fn noisy(x: f32) {
    println!("{x}");
}

#[device_fn]
fn total(items: [u32; 3]) -> u32 {
    items.into_iter().fold(0, std::ops::Add::add)
}

#[device_fn]
fn pointed(function: fn(f32) -> f32) -> f32 {
    function(1.0)
}

#[device_fn]
fn conditional(x: f32) -> f32 {
    #[cfg(unix)]
    let x = 2.0 * x;
    x
}

#[device_fn]
fn with_a_type_inside(x: f32) -> f32 {
    struct Inner(f32);
    Inner(x).0
}

struct Repeat<T>(T);

#[device_fn]
impl<T: Copy> Iterator for Repeat<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        Some(self.0)
    }
}

struct Guard;

#[device_fn]
impl Drop for Guard {
    fn drop(&mut self) {}
}

fn main() {}
