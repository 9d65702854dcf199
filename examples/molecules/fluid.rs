//! A Lennard-Jones fluid of large and small atoms, in a periodic cube.

use device_elt::{
    Device, DeviceArray, DeviceElt, Interleaved, ListWriter, Packed, Random, Result, device, device_fn,
};
use glam::{DVec2, IVec3, Vec3, dvec2, ivec3};

pub const DENSITY: f32 = 0.75;
pub const CUTOFF: f32 = 2.5;
pub const STEPS_PER_ROUND: usize = 100;
/// A list reaches this far past the cut-off, so it holds until some atom has moved half as far.
const SKIN: f32 = 0.4;
const RADII: [f32; 2] = [0.5, 0.44];
const DT: f32 = 0.005;
const TEMPERATURE: f32 = 1.0;
/// The part of its velocity that the thermostat lets an atom keep in a step.
const DAMPING: f32 = 0.995;

/// A position and a radius, in one column so that one load fetches a neighbour.
pub type Site = Packed<f32, 4>;

#[derive(DeviceElt, Clone, Copy, Debug, PartialEq)]
pub struct Atom {
    pub site: Site,
    pub velocity: Vec3,
}

#[device_fn]
fn position(site: Site) -> Vec3 {
    Vec3::new(site.0[0], site.0[1], site.0[2])
}

#[device_fn]
fn site_at(position: Vec3, radius: f32) -> Site {
    Packed([position.x, position.y, position.z, radius])
}

/// The shortest way from `other` to `own`, which may cross the cube's walls.
#[device_fn]
pub fn separation(own: Site, other: Site, side: f32) -> Vec3 {
    let direct = position(own) - position(other);
    direct - side * (direct * side.recip()).map(|turns| turns.round_ties_even())
}

/// The force on `own`, and the energy of the pair.
#[device_fn]
pub fn interaction(own: Site, other: Site, side: f32) -> (Vec3, f32) {
    let apart = separation(own, other, side);
    let squared = apart.length_squared();
    let inverse = if squared < CUTOFF * CUTOFF { squared.recip() } else { 0.0 };
    let sixth = ((own.0[3] + other.0[3]).powi(2) * inverse).powi(3);
    (apart * (24.0 * inverse * sixth * (2.0 * sixth - 1.0)), 4.0 * sixth * (sixth - 1.0))
}

#[device_fn]
fn thermal_velocity(random: &mut Random) -> Vec3 {
    Vec3::new(random.normal(), random.normal(), random.normal()) * TEMPERATURE.sqrt()
}

pub struct Fluid {
    pub atoms: DeviceArray<Atom>,
    pub side: f32,
    /// The number of steps so far. It seeds the random numbers.
    pub time: u64,
    /// The potential and the kinetic energy at the start of each step of this round.
    pub energies: DeviceArray<DVec2>,
    pub neighbours: Interleaved<u32>,
    /// Where the atoms were when their neighbours were listed.
    listed_at: DeviceArray<Site>,
}

impl Fluid {
    /// A cubic lattice with `per_side` atoms along an edge. With under 8, an atom would meet a neighbour twice.
    pub fn lattice(device: &Device, per_side: usize) -> Result<Self> {
        let spacing = DENSITY.cbrt().recip();
        let atoms = device.positions([per_side; 3]).enumerate().map(device!(|(row, [z, y, x])| Atom {
            site: site_at(Vec3::new(x as f32, y as f32, z as f32) * spacing, RADII[(x + y + z) % 2]),
            velocity: thermal_velocity(&mut Random::new(u64::MAX, row as u64)),
        }));
        Self::new(atoms.collect()?.reshape(&[per_side.pow(3)])?, per_side as f32 * spacing, 0)
    }

    pub fn new(atoms: DeviceArray<Atom>, side: f32, time: u64) -> Result<Self> {
        let stream = atoms.stream();
        let energies = DeviceArray::zeroed(stream, STEPS_PER_ROUND)?;
        let neighbours = Interleaved::new(stream)?;
        let listed_at = DeviceArray::zeroed(stream, 0)?;
        Ok(Self { atoms, side, time, energies, neighbours, listed_at })
    }

    /// A round depends only on `atoms`, `side` and `time`, so those are all that a checkpoint needs.
    pub fn round(&mut self) -> Result<()> {
        self.exchange()?;
        self.list_neighbours()?;
        (0..STEPS_PER_ROUND).try_for_each(|_| self.step())
    }

    /// One atom in 500 leaves, and small ones enter three in four of the holes.
    fn exchange(&mut self) -> Result<()> {
        let seed = !(self.time + 1);
        let lot = device!(|row| Random::new(seed, row as u64).next_u32() % 2000);
        let lots = self.atoms.stream().indices(self.atoms.len()).map(lot).collect()?;
        let refill = device!(|(atom, &lot): (&Atom, &u32)| {
            (lot < 3).then(|| Atom { site: site_at(position(atom.site), RADII[1]), velocity: -atom.velocity })
        });
        let entering = self.atoms.iter().zip(&lots).filter_map(refill).collect()?;
        self.atoms = self.atoms.filter(&lots.iter().map(device!(|&lot| lot >= 4)).collect()?)?;
        self.atoms.extend_from_array(&entering)
    }

    /// Sorts the atoms into cells as wide as a list reaches, and searches the 27 cells around each.
    fn list_neighbours(&mut self) -> Result<()> {
        let side = self.side;
        let per_side = (side / (CUTOFF + SKIN)) as i32;
        let own_cell = device!(|atom: &Atom| cell_near(atom.site, IVec3::ZERO, side, per_side) as u32);
        let cells =
            self.atoms.binned(&self.atoms.iter().map(own_cell).collect()?, per_side.pow(3) as usize)?;
        self.listed_at = cells.values().fields().site.try_clone()?;
        let search = device!(|(own, atom): (usize, &Atom), list: &mut ListWriter<u32>| {
            for around in 0..27 {
                let shift = ivec3(around % 3, around / 3 % 3, around / 9) - 1;
                let cell = cell_near(atom.site, shift, side, per_side);
                for (other, candidate) in (cells.range(cell).start as u32..).zip(&cells[cell]) {
                    let apart = separation(atom.site, candidate.site, side);
                    if apart.length_squared() < (CUTOFF + SKIN).powi(2) && other != own as u32 {
                        list.push(other);
                    }
                }
            }
        });
        cells.values().iter().enumerate().fast_math().collect_lists_into(&mut self.neighbours, search)?;
        (_, self.atoms) = cells.into_parts();
        Ok(())
    }

    /// A leapfrog step, with a Langevin thermostat half way through the atoms' flight.
    pub fn step(&mut self) -> Result<()> {
        let (side, time) = (self.side, self.time);
        let fields = self.atoms.fields_mut();
        let (sites, mut velocities) = (fields.site, fields.velocity);
        let accelerate = device!(|((velocity, &site), neighbours): ((&mut Vec3, &Site), &[u32])| {
            let mut force = Vec3::ZERO;
            let mut potential = 0.0;
            for &other in neighbours {
                let (push, energy) = interaction(site, sites[other as usize], side);
                force += push;
                potential += energy;
            }
            let energies = 0.5 * dvec2(f64::from(potential), f64::from(velocity.length_squared()));
            *velocity += force * DT;
            energies
        });
        let pairs = velocities.iter_mut().zip(&sites).zip(&self.neighbours).fast_math();
        pairs.map(accelerate).sum_into(&mut self.energies, time as usize % STEPS_PER_ROUND)?;

        let fly = device!(|(row, (atom, &listed_at)): (usize, (&mut Atom, &Site))| {
            let kick =
                thermal_velocity(&mut Random::new(time, row as u64)) * (1.0 - DAMPING * DAMPING).sqrt();
            let velocity = atom.velocity * DAMPING + kick;
            let place = position(atom.site) + (atom.velocity + velocity) * (DT / 2.0);
            *atom = Atom { site: site_at(place, atom.site.0[3]), velocity };
            place.distance_squared(position(listed_at)) > (SKIN / 2.0).powi(2)
        });
        let has_strayed = self.atoms.iter_mut().zip(&self.listed_at).enumerate().fast_math().any(fly)?;
        self.time += 1;
        if has_strayed { self.list_neighbours() } else { Ok(()) }
    }
}

/// The number of the cell that is `shift` cells away from that of `site`.
#[device_fn]
fn cell_near(site: Site, shift: IVec3, side: f32, per_side: i32) -> usize {
    let unwrapped = (position(site) * (per_side as f32 / side)).floor().as_ivec3() + shift;
    let cell = unwrapped.map(|index| index.rem_euclid(per_side));
    ((cell.z * per_side + cell.y) * per_side + cell.x) as usize
}
