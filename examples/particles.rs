//! Two galaxies pass each other, and their tides draw out tails of stars. Writes `particles.png`.

#![forbid(unsafe_code)]

#[path = "support/mod.rs"]
mod support;

use std::f32::consts::TAU;
use std::sync::atomic::Ordering::Relaxed;

use device_elt::{Device, DeviceArray, DeviceElt, Layout, Random, device, device_fn};
use glam::{Vec2, vec2};

const STARS_PER_GALAXY: usize = 300_000;
const STEPS: usize = 330;
const DT: f32 = 0.03;
/// Added to each squared distance, so that a close pass flings no star away.
const SOFTENING: f32 = 0.09;
const WIDTH: usize = 1000;
const HEIGHT: usize = 560;

#[derive(DeviceElt, Clone, Copy)]
struct Star {
    pos: Vec2,
    vel: Vec2,
    colour: [u8; 3],
}

#[device_fn]
impl Star {
    /// A star on a circular orbit around `core`, whose mass is 1.
    fn orbiting(core: &Star, random: &mut Random) -> Star {
        let radius = 0.02 - 0.24 * (1.0 - 0.995 * random.uniform()).ln() + 0.3 * random.uniform();
        let outward = Vec2::from_angle(TAU * random.uniform());
        let speed = radius * (radius * radius + SOFTENING).powf(-0.75);
        Star { pos: core.pos + outward * radius, vel: core.vel + outward.perp() * speed, ..*core }
    }

    /// The colour's columns are neither loaded nor stored.
    fn advance(&mut self, attractors: &[Vec2]) {
        for &attractor in attractors {
            let offset = attractor - self.pos;
            let softened = offset.length_squared() + SOFTENING;
            self.vel += offset * (DT / (softened * softened.sqrt()));
        }
        self.pos += self.vel * DT;
    }

    fn pixel(&self) -> Option<usize> {
        let size = vec2(WIDTH as f32, HEIGHT as f32);
        let place = size / 2.0 + vec2(self.pos.y, -self.pos.x) * (size.x / 10.0);
        let is_visible = (0.0..size.x).contains(&place.x) && (0.0..size.y).contains(&place.y);
        is_visible.then(|| place.y as usize * WIDTH + place.x as usize)
    }
}

#[device_fn]
fn tone(light: u32) -> u8 {
    (255.0 * (light as f32 / (light as f32 + 3000.0)).powf(0.6)) as u8
}

fn main() -> anyhow::Result<()> {
    let device = Device::auto()?;
    if let Some(reason) = device.fallback_reason() {
        println!("no GPU is used, since {reason}");
    }
    println!("device: {device}\n{}", Layout::of::<Star>());

    let cores = [(1.0, [255, 150, 70]), (-1.0, [80, 150, 255])].map(|(side, colour)| Star {
        pos: vec2(-1.2, 1.9) * side,
        vel: vec2(-0.12, -0.44) * side,
        colour,
    });
    let mut cores = DeviceArray::from_slice(&device, &cores)?;
    let mut stars = device
        .indices(2 * STARS_PER_GALAXY)
        .map(device!(|i| Star::orbiting(&cores[i / STARS_PER_GALAXY], &mut Random::new(1, i as u64))))
        .collect()?;

    for _ in 0..STEPS {
        let attractors = cores.fields().pos.try_clone()?;
        stars.iter_mut().for_each(device!(|star| star.advance(attractors)))?;
        cores.iter_mut().for_each(device!(|core| core.advance(attractors)))?;
    }

    let mut light = DeviceArray::<[u32; 3]>::zeroed(&device, WIDTH * HEIGHT)?;
    let film = light.as_atomic();
    stars.iter().for_each(device!(|star| {
        let Some(pixel) = star.pixel() else { return };
        for (sum, channel) in film[pixel].iter().zip(star.colour) {
            sum.fetch_add(channel.into(), Relaxed);
        }
    }))?;
    let pixels = light.iter().map(device!(|sums| sums.map(self::tone))).collect()?;
    support::write_png("particles.png", WIDTH, &pixels.to_vec()?)
}
