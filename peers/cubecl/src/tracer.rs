//! `examples/path_tracer/tracer.rs`, with the same random numbers.

use cubecl::prelude::*;

use crate::{BLOCK, Client, Column, Vectors, blocks, report, vectors};

const WIDTH: u32 = 1280;
const HEIGHT: u32 = 720;
const SAMPLES: u32 = 48;

const MATTE: u32 = 0;
const METAL: u32 = 1;
const GLASS: u32 = 2;
const LAMP: u32 = 3;

#[derive(CubeType, Clone, Copy)]
struct Vec3 {
    x: f32,
    y: f32,
    z: f32,
}

#[cube]
fn vec3(x: f32, y: f32, z: f32) -> Vec3 {
    Vec3 { x, y, z }
}

#[cube]
fn load(vectors: &Vectors, row: usize) -> Vec3 {
    vec3(vectors.x[row], vectors.y[row], vectors.z[row])
}

#[cube]
fn assign(to: &mut Vec3, from: &Vec3) {
    to.x = from.x;
    to.y = from.y;
    to.z = from.z;
}

#[cube]
fn scaled(a: &Vec3, factor: f32) -> Vec3 {
    vec3(a.x * factor, a.y * factor, a.z * factor)
}

#[cube]
fn product(a: &Vec3, b: &Vec3) -> Vec3 {
    vec3(a.x * b.x, a.y * b.y, a.z * b.z)
}

#[cube]
fn difference(a: &Vec3, b: &Vec3) -> Vec3 {
    vec3(a.x - b.x, a.y - b.y, a.z - b.z)
}

/// `a + b * factor`
#[cube]
fn along(a: &Vec3, b: &Vec3, factor: f32) -> Vec3 {
    vec3(a.x + b.x * factor, a.y + b.y * factor, a.z + b.z * factor)
}

#[cube]
fn dot(a: &Vec3, b: &Vec3) -> f32 {
    a.x * b.x + a.y * b.y + a.z * b.z
}

#[cube]
fn normalized(a: &Vec3, #[comptime] is_fast: bool) -> Vec3 {
    scaled(a, if is_fast { dot(a, a).inverse_sqrt() } else { dot(a, a).sqrt().recip() })
}

#[cube]
fn reflected(ray: &Vec3, normal: &Vec3) -> Vec3 {
    along(ray, normal, -2.0 * dot(ray, normal))
}

/// Philox 4x32-10 with the key 1.
#[derive(CubeType)]
struct Random {
    stream: u32,
    block: u32,
    word_count: u32,
    first: u32,
    second: u32,
    third: u32,
    fourth: u32,
}

#[cube]
fn uniform(random: &mut Random) -> f32 {
    if random.word_count == 0 {
        random.first = random.block;
        random.second = 0;
        random.third = random.stream;
        random.fourth = 0;
        #[unroll]
        for round in 0..10u32 {
            let first_key = comptime![0x9e37_79b9u32.wrapping_mul(round).wrapping_add(1)];
            let second_key = comptime![0xbb67_ae85u32.wrapping_mul(round)];
            let first = random.third.mul_hi(0xcd9e_8d57u32) ^ random.second ^ first_key;
            let third = random.first.mul_hi(0xd251_1f53u32) ^ random.fourth ^ second_key;
            random.second = random.third * 0xcd9e_8d57u32;
            random.fourth = random.first * 0xd251_1f53u32;
            random.first = first;
            random.third = third;
        }
        random.block += 1;
        random.word_count = 4;
    }
    let value = f32::cast_from(random.first >> 8) * comptime![1.0f32 / 16_777_216.0];
    random.first = random.second;
    random.second = random.third;
    random.third = random.fourth;
    random.word_count -= 1;
    value
}

#[cube]
fn any_direction(random: &mut Random) -> Vec3 {
    let z = 2.0 * uniform(random) - 1.0;
    let angle = comptime![std::f32::consts::TAU] * uniform(random);
    let ring = (1.0 - z * z).sqrt();
    vec3(ring * angle.cos(), ring * angle.sin(), z)
}

#[cube]
fn pass_glass(ray: &mut Vec3, outward: &Vec3, index: f32, random: &mut Random) {
    let is_entering = dot(ray, outward) < 0.0;
    let normal = scaled(outward, select(is_entering, 1.0, -1.0));
    let ratio = select(is_entering, 1.0 / index, index);
    let cos_in = -dot(ray, &normal);
    let cos_out_squared = 1.0 - ratio * ratio * (1.0 - cos_in * cos_in);
    let contrast = (1.0 - index) / (1.0 + index);
    let head_on = contrast * contrast;
    let grazing = 1.0 - cos_in;
    let mut is_reflected = cos_out_squared < 0.0;
    if !is_reflected {
        let squared = grazing * grazing;
        is_reflected = uniform(random) < head_on + (1.0 - head_on) * (grazing * (squared * squared));
    }
    if is_reflected {
        let turned = reflected(ray, &normal);
        assign(ray, &turned);
    } else {
        let bent = along(&scaled(ray, ratio), &normal, ratio * cos_in - cos_out_squared.sqrt());
        assign(ray, &bent);
    }
}

#[derive(CubeLaunch, CubeType)]
struct Spheres {
    centres: Vectors,
    radii: Array<f32>,
    materials: Array<u32>,
    colours: Vectors,
    /// A metal's roughness, or a glass's index.
    properties: Array<f32>,
}

/// Adds the light that comes from the direction `first_ray` to `sum`.
#[cube]
fn follow(
    spheres: &Spheres,
    first_ray: &Vec3,
    random: &mut Random,
    sum: &mut Vec3,
    #[comptime] is_fast: bool,
) {
    let mut ray = Vec3 { x: first_ray.x, y: first_ray.y, z: first_ray.z };
    let mut origin = Vec3 { x: 0.0, y: 0.0, z: 0.0 };
    let mut tint = Vec3 { x: 1.0, y: 1.0, z: 1.0 };
    for _ in 0..10u32 {
        let mut nearest = f32::max_value();
        let mut hit = spheres.radii.len();
        for sphere in 0..spheres.radii.len() {
            let offset = difference(&load(&spheres.centres, sphere), &origin);
            let ahead = dot(&offset, &ray);
            let radius = spheres.radii[sphere];
            let squared = ahead * ahead - dot(&offset, &offset) + radius * radius;
            if squared >= 0.0 {
                let half_chord = squared.sqrt();
                let distance = select(ahead - half_chord > 1e-2, ahead - half_chord, ahead + half_chord);
                if distance > 1e-2 && distance < nearest {
                    hit = sphere;
                    nearest = distance;
                }
            }
        }
        if hit == spheres.radii.len() {
            let sky = along(&vec3(0.9, 0.8, 0.7), &vec3(-0.7, -0.4, 0.2), ray.y.max(0.0));
            let total = along(sum, &product(&tint, &sky), 1.0);
            assign(sum, &total);
            break;
        }

        let point = along(&origin, &ray, nearest);
        assign(&mut origin, &point);
        let normal = normalized(&difference(&origin, &load(&spheres.centres, hit)), is_fast);
        let material = spheres.materials[hit];
        if material == GLASS {
            pass_glass(&mut ray, &normal, spheres.properties[hit], random);
        } else {
            let tinted = product(&tint, &load(&spheres.colours, hit));
            assign(&mut tint, &tinted);
            if material == LAMP {
                let total = along(sum, &tint, 1.0);
                assign(sum, &total);
                break;
            }
            if material == MATTE {
                assign(&mut ray, &along(&normal, &any_direction(random), 1.0));
            } else {
                let blurred =
                    along(&reflected(&ray, &normal), &any_direction(random), spheres.properties[hit]);
                assign(&mut ray, &blurred);
            }
        }
        let unit = normalized(&ray, is_fast);
        assign(&mut ray, &unit);
    }
}

/// Each pixel becomes the sum of its three levels.
#[cube]
fn render(
    spheres: &Spheres,
    image: &mut Array<u32>,
    width: u32,
    height: u32,
    samples: u32,
    #[comptime] is_fast: bool,
) {
    let pixel = ABSOLUTE_POS as u32;
    if pixel < width * height {
        let mut random =
            Random { stream: pixel, block: 0, word_count: 0, first: 0, second: 0, third: 0, fourth: 0 };
        let mut sum = Vec3 { x: 0.0, y: 0.0, z: 0.0 };
        for _ in 0..samples {
            let x = f32::cast_from(pixel % width) + uniform(&mut random) - f32::cast_from(width) / 2.0;
            let y = f32::cast_from(height) / 2.0 - f32::cast_from(pixel / width) - uniform(&mut random);
            let ray = normalized(&vec3(x, y, -1.3 * f32::cast_from(height)), is_fast);
            follow(spheres, &ray, &mut random, &mut sum, is_fast);
        }
        image[ABSOLUTE_POS] = level(sum.x, samples) + level(sum.y, samples) + level(sum.z, samples);
    }
}

#[cube]
fn level(total: f32, samples: u32) -> u32 {
    u32::cast_from(255.0 * (total / f32::cast_from(samples)).min(1.0).sqrt())
}

#[cube(launch)]
fn trace(spheres: &Spheres, image: &mut Array<u32>, width: u32, height: u32, samples: u32) {
    render(spheres, image, width, height, samples, false);
}

#[cube(launch, fast_math = FastMath::all())]
fn trace_fast(spheres: &Spheres, image: &mut Array<u32>, width: u32, height: u32, samples: u32) {
    render(spheres, image, width, height, samples, true);
}

pub fn time(client: &Client) {
    let column = |values: [f32; 5]| Column::new(client, values);
    let centres =
        [[0.0, -2.1, 0.0, 2.1, 1.0], [-201.0, 0.0, 0.0, 0.0, -0.75], [-5.0, -5.5, -5.0, -5.5, -3.6]]
            .map(column);
    let radii = column([200.0, 1.0, 1.0, 1.0, 0.25]);
    let materials = Column::new(client, [MATTE, MATTE, GLASS, METAL, LAMP]);
    let colours =
        [[0.5, 0.8, 0.0, 0.9, 1.5], [0.5, 0.2, 0.0, 0.75, 3.0], [0.5, 0.15, 0.0, 0.4, 5.0]].map(column);
    let properties = column([0.0, 0.0, 1.5, 0.08, 0.0]);

    let pixels = (WIDTH * HEIGHT) as usize;
    for (name, is_fast) in [("path tracer", false), ("path tracer, fast maths", true)] {
        let image = Column::new(client, vec![0u32; pixels]);
        let launch = if is_fast { trace_fast::launch } else { trace::launch };
        report(client, name, 10, || {
            let spheres = SpheresLaunch::new(
                vectors(&centres),
                radii.argument(),
                materials.argument(),
                vectors(&colours),
                properties.argument(),
            );
            launch(
                client,
                blocks(pixels),
                CubeDim::new_1d(BLOCK),
                spheres,
                image.argument(),
                WIDTH,
                HEIGHT,
                SAMPLES,
            );
        });
        println!("{name} checksum {}", image.sum::<u32>(client));
    }
}
