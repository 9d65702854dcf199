//! Random numbers, bundles and grids.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use device_elt::{Bundle, DeviceArray, Grid, Random, device, device_fn};

use crate::support::*;

#[test]
fn random_numbers_have_the_hosts_bits() {
    same_as_host!(pairs(&[0, 1, u64::MAX], &(0..300).map(|n: u64| n.pow(7)).collect::<Vec<_>>()), |(
        seed,
        stream,
    )| {
        let mut random = Random::new(seed, stream);
        let skipped = (0..stream % 9).fold(0, |mixed, _| mixed ^ random.next_u32());
        (
            skipped,
            random.uniform(),
            random.normal(),
            random.next_u64(),
            random.uniform_f64(),
            random.normal_f64(),
            random,
        )
    });
}

#[test]
fn the_first_words_are_philoxs_published_ones() {
    let mut random = Random::new(0, 0);
    assert_eq!([(); 4].map(|()| random.next_u32()), [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]);
}

#[test]
fn generators_in_an_array_go_on_and_give_their_distributions() {
    const COUNT: usize = 200_000;
    let mut generators =
        device().indices(COUNT).map(device!(|row| Random::new(3, row as u64))).collect().unwrap();
    let mut mean = |power: i32, is_normal: bool| {
        let sample = device!(|random: &'static mut Random| f64::from(if is_normal {
            random.normal()
        } else {
            random.uniform()
        }));
        generators.iter_mut().map(sample).map(device!(|x| x.powi(power))).sum().unwrap() / COUNT as f64
    };
    for (power, is_normal, expected, error) in [
        (1, false, 0.5, 0.003),
        (2, false, 1.0 / 3.0, 0.003),
        (1, true, 0.0, 0.01),
        (2, true, 1.0, 0.015),
        (4, true, 3.0, 0.1),
    ] {
        let got = mean(power, is_normal);
        assert!((got - expected).abs() < error, "moment {power} is {got}");
    }
}

#[derive(Bundle)]
struct Palette<'a, T> {
    colours: &'a [T],
    fallback: T,
}

#[derive(Bundle)]
struct Canvas<'a> {
    palette: Palette<'a, [u8; 3]>,
    levels: Grid<'a, u8, 2>,
    misses: &'a [AtomicU32],
    r#gain: u8,
}

#[device_fn]
impl Canvas<'_> {
    fn colour(&self, position: [usize; 2]) -> [u8; 3] {
        let colour = self.palette.colours.get(usize::from(self.levels[position])).unwrap_or_else(|| {
            self.misses[0].fetch_add(1, Relaxed);
            &self.palette.fallback
        });
        colour.map(|channel| channel * self.gain)
    }
}

#[test]
fn a_bundle_is_captured_and_passed_as_one() {
    let colours = [[1, 2, 3], [4, 5, 6]];
    let levels = [0, 1, 2, 1, 9, 0];
    let fallback = [7; 3];
    let on_host = Canvas {
        palette: Palette { colours: &colours, fallback },
        levels: Grid::new(&levels, [2, 3]).unwrap(),
        misses: &[AtomicU32::new(0)],
        gain: 2,
    };
    let expected: Vec<_> =
        pairs(&[0, 1], &[0, 1, 2]).into_iter().map(|(y, x)| (on_host.colour([y, x]), 2)).collect();

    let device = device();
    let levels = upload(&device, &levels).reshape(&[2, 3]).unwrap();
    let mut misses = upload(&device, &[0]);
    let palette = PaletteOnDevice { colours: upload(&device, &colours), fallback };
    let canvas =
        CanvasOnDevice { palette, levels: levels.as_grid().unwrap(), misses: misses.as_atomic(), gain: 2 };
    let image = device
        .positions([2, 3])
        .map(device!(|at| (canvas.colour(at), canvas.palette.colours.len())))
        .collect()
        .unwrap();
    assert_eq!((image.shape(), image.to_vec().unwrap()), (&[2, 3][..], expected));
    assert_eq!(misses.get(0).unwrap(), on_host.misses[0].load(Relaxed));
}

#[test]
fn neighbours_are_missing_clamped_or_wrapped() {
    let device = device();
    let shape = [3usize, 1, 5];
    let rows = device.positions(shape).enumerate().map(device!(|(row, _)| row)).collect().unwrap();
    let grid = rows.as_grid().unwrap();
    let row_of = |[z, y, x]: [isize; 3]| (z as usize * shape[1] + y as usize) * shape[2] + x as usize;
    for offset in [[0, 0, 0], [1, 0, -1], [-1, 1, 0], [-7, -2, 11], [0, 0, -10]] {
        let look = device!(|at: [usize; 3]| (
            grid.neighbour(at, offset).copied(),
            *grid.clamped(at, offset),
            *grid.wrapped(at, offset)
        ));
        for (row, got) in
            device.positions(shape).map(look).collect().unwrap().to_vec().unwrap().into_iter().enumerate()
        {
            let moved = [row as isize / 5 + offset[0], offset[1], row as isize % 5 + offset[2]];
            let clamped = std::array::from_fn(|axis| moved[axis].clamp(0, shape[axis] as isize - 1));
            let wrapped = std::array::from_fn(|axis| moved[axis].rem_euclid(shape[axis] as isize));
            assert_eq!(
                got,
                ((moved == clamped).then(|| row_of(moved)), row_of(clamped), row_of(wrapped)),
                "{moved:?}"
            );
        }
    }
    let outside = device.positions([4, 1, 5]).map(device!(|at| grid[at])).sum();
    assert_error(outside, &["the shape is [3, 1, 5] but the position is [3, 0, 0]", "row 15"]);
    assert_error(rows.as_grid::<2>(), &["rank 2", "[3, 1, 5]"]);
    assert_error(device.positions([usize::MAX, 2]).count(), &["too large"]);
    assert!(Grid::new(&[0; 5], [2, 3]).is_none());
}

#[test]
fn a_stencil_writes_one_array_from_another() {
    let device = device();
    let mut cells =
        upload(&device, &[0u8, 0, 0, 0, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0]).reshape(&[4, 4]).unwrap();
    let mut next = DeviceArray::<u8>::zeroed(&device, 16).unwrap().reshape(&[4, 4]).unwrap();
    let blinker = cells.to_vec().unwrap();
    for generation in 1..=4 {
        let grid = cells.as_grid().unwrap();
        let live = device!(|at: [usize; 2]| {
            let around: u8 =
                (-1..=1).flat_map(|y| (-1..=1).filter_map(move |x| grid.neighbour(at, [y, x]))).sum();
            u8::from(around == 3 || (around == 4 && grid[at] == 1))
        });
        device.positions([4, 4]).map(live).collect_into(&mut next).unwrap();
        std::mem::swap(&mut cells, &mut next);
        assert_eq!(cells.to_vec().unwrap() == blinker, generation % 2 == 0);
    }
}
