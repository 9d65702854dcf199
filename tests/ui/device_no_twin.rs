use device_elt::{DeviceArray, DeviceElt, Result, device, device_fn};

#[derive(DeviceElt, Clone, Copy)]
struct Ball {
    mass: f32,
}

impl Ball {
    fn new(mass: f32) -> Self {
        Self { mass }
    }

    fn weight(&self) -> f32 {
        9.8 * self.mass
    }

    fn sum(&self) -> f32 {
        self.mass
    }
}

impl std::ops::Add for Ball {
    type Output = f32;

    fn add(self, other: Self) -> f32 {
        self.mass + other.mass
    }
}

fn plain<T>(value: T) -> T {
    value
}

#[device_fn]
fn method(ball: Ball) -> f32 {
    ball.weight()
}

fn method_behind_a_reference(balls: &DeviceArray<Ball>) -> Result<f32> {
    balls.iter().map(device!(|ball| ball.weight())).sum()
}

#[device_fn]
fn method_named_like_one_of_stds(ball: &Ball) -> f32 {
    ball.sum()
}

#[device_fn]
fn associated_function() -> Ball {
    Ball::new(1.0)
}

#[device_fn]
fn operator(ball: Ball) -> f32 {
    ball + ball
}

#[device_fn]
fn function(x: f32) -> f32 {
    plain(x)
}

#[device_fn]
fn function_with_its_types(x: f32) -> f32 {
    plain::<f32>(x)
}

#[device_fn]
fn method_of_std(letter: char) -> bool {
    letter.is_alphabetic()
}

#[derive(Default)]
struct Tally {
    count: u32,
}

#[device_fn]
fn default_of_no_element() -> u32 {
    Tally::default().count
}

fn main() {}
