//! The scene, and the paths of light through it. The benchmark times these functions too.

use std::f32::consts::TAU;

use device_elt::{DeviceElt, Random, device_fn};
use glam::{Vec3, vec3};

const BOUNCES: u32 = 10;
/// A hit that is nearer than this is taken for the surface that the ray has just left.
const NEAREST_HIT: f32 = 1e-2;

#[derive(DeviceElt)]
pub enum Material {
    Matte { albedo: Vec3 },
    Metal { albedo: Vec3, roughness: f32 },
    Glass { index: f32 },
    Lamp(Vec3),
}

#[derive(DeviceElt)]
pub struct Sphere {
    centre: Vec3,
    radius: f32,
    material: Material,
}

pub fn scene() -> [Sphere; 5] {
    let on_ground = |x, z, radius, material| Sphere { centre: vec3(x, radius - 1.0, z), radius, material };
    [
        Sphere {
            centre: vec3(0.0, -201.0, -5.0),
            radius: 200.0,
            material: Material::Matte { albedo: Vec3::splat(0.5) },
        },
        on_ground(-2.1, -5.5, 1.0, Material::Matte { albedo: vec3(0.8, 0.2, 0.15) }),
        on_ground(0.0, -5.0, 1.0, Material::Glass { index: 1.5 }),
        on_ground(2.1, -5.5, 1.0, Material::Metal { albedo: vec3(0.9, 0.75, 0.4), roughness: 0.08 }),
        on_ground(1.0, -3.6, 0.25, Material::Lamp(vec3(1.5, 3.0, 5.0))),
    ]
}

/// The colour of one pixel of an image of this shape.
#[device_fn]
pub fn render(
    spheres: &[Sphere],
    [row, column]: [usize; 2],
    [height, width]: [usize; 2],
    samples: u32,
) -> [u8; 3] {
    let mut random = Random::new(1, (row * width + column) as u64);
    let mut sum = Vec3::ZERO;
    for _ in 0..samples {
        let x = column as f32 + random.uniform() - width as f32 / 2.0;
        let y = height as f32 / 2.0 - row as f32 - random.uniform();
        sum += follow(spheres, vec3(x, y, -1.3 * height as f32).normalize(), &mut random);
    }
    sum.to_array().map(|total| (255.0 * (total / samples as f32).min(1.0).sqrt()) as u8)
}

/// The light that comes to the camera from the direction `ray`.
#[device_fn]
fn follow(spheres: &[Sphere], mut ray: Vec3, random: &mut Random) -> Vec3 {
    let mut origin = Vec3::ZERO;
    let mut tint = Vec3::ONE;
    for _ in 0..BOUNCES {
        let Some((sphere, distance)) = first_hit(spheres, origin, ray) else {
            let sky = vec3(0.9, 0.8, 0.7) + vec3(-0.7, -0.4, 0.2) * ray.y.max(0.0);
            return tint * sky;
        };
        origin += ray * distance;
        let normal = (origin - sphere.centre).normalize();
        let scattered = match sphere.material {
            Material::Matte { albedo } => {
                tint *= albedo;
                normal + any_direction(random)
            }
            Material::Metal { albedo, roughness } => {
                tint *= albedo;
                ray.reflect(normal) + any_direction(random) * roughness
            }
            Material::Glass { index } => through_glass(ray, normal, index, random),
            Material::Lamp(light) => return tint * light,
        };
        ray = scattered.normalize();
    }
    Vec3::ZERO
}

/// The search loads only the centres and radii.
#[device_fn]
fn first_hit(spheres: &[Sphere], origin: Vec3, ray: Vec3) -> Option<(&Sphere, f32)> {
    let mut hit = None;
    let mut nearest = f32::INFINITY;
    for sphere in spheres {
        let offset = sphere.centre - origin;
        let along = offset.dot(ray);
        let squared = along * along - offset.length_squared() + sphere.radius * sphere.radius;
        if squared < 0.0 {
            continue;
        }
        let half_chord = squared.sqrt();
        let distance = if along - half_chord > NEAREST_HIT { along - half_chord } else { along + half_chord };
        if distance > NEAREST_HIT && distance < nearest {
            hit = Some(sphere);
            nearest = distance;
        }
    }
    Some((hit?, nearest))
}

#[device_fn]
fn any_direction(random: &mut Random) -> Vec3 {
    let z = 2.0 * random.uniform() - 1.0;
    let (sin, cos) = (TAU * random.uniform()).sin_cos();
    let ring = (1.0 - z * z).sqrt();
    vec3(ring * cos, ring * sin, z)
}

/// The ray is reflected or refracted, by Schlick's estimate of the odds.
#[device_fn]
fn through_glass(ray: Vec3, outward: Vec3, index: f32, random: &mut Random) -> Vec3 {
    let (normal, ratio) = if ray.dot(outward) < 0.0 { (outward, 1.0 / index) } else { (-outward, index) };
    let cos_in = -ray.dot(normal);
    let cos_out_squared = 1.0 - ratio * ratio * (1.0 - cos_in * cos_in);
    let head_on = ((1.0 - index) / (1.0 + index)).powi(2);
    if cos_out_squared < 0.0 || random.uniform() < head_on + (1.0 - head_on) * (1.0 - cos_in).powi(5) {
        return ray.reflect(normal);
    }
    ray * ratio + normal * (ratio * cos_in - cos_out_squared.sqrt())
}
