//! Arrays between processes and machines, through the [`mpi`] crate. Start with [`Ranks`].
//!
//! Every call has three parts. The ranks agree on the call, the element and the shapes; they make
//! room; and the columns travel. After each part, a failure on one rank is an error on all.

mod agreement;
mod grouping;
mod pieces;
mod signature;

use std::fmt;
use std::marker::PhantomData;

use mpi::environment::{Universe, threading_support};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};
use mpi::{Rank, Threading};

use self::agreement::{Call, Participants};
use self::grouping::Grouped;
use self::pieces::Round;
use crate::array::{ArrayBase, DeviceArray, Rows, Storage, StorageMut};
use crate::element::{DeviceElt, Layout};
use crate::error::{Error, Result, same_len, same_shape};
use crate::memory::Stream;
use crate::ops::RowIndex;

/// The processes of an MPI communicator, among which arrays travel.
///
/// It stays on the thread that made it, and its methods block. If ranks differ in their element's
/// layout, or one has a bad argument or fails, every rank in the call gets an error, and later calls
/// still work. The failing rank gets the cause itself, and the others an [`Error::RankFailed`].
///
/// ```no_run
/// use device_elt::mpi::Ranks;
/// use device_elt::{Device, DeviceArray};
///
/// let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).expect("MPI starts once");
/// let ranks = Ranks::new(&universe, &universe.world())?;
/// let device = Device::new()?;
/// let own = DeviceArray::from_slice(&device, &[ranks.rank()])?;
/// assert_eq!(ranks.all_gather(&own)?.to_vec()?, Vec::from_iter(0..ranks.size()));
/// # Ok::<(), device_elt::Error>(())
/// ```
pub struct Ranks<'u> {
    communicator: SimpleCommunicator,
    rank: Rank,
    size: Rank,
    /// Keeps `Ranks` on its thread. Some MPI libraries' handles are integers, which would make it `Send`.
    thread: PhantomData<*const ()>,
    /// Dropping the universe ends MPI, after which no call is sound.
    universe: PhantomData<&'u Universe>,
}

impl<'u> Ranks<'u> {
    /// Duplicates `communicator`, so that no message of ours can be taken for one of the program's.
    /// All ranks of the communicator call this. An intercommunicator is refused. So is any thread but the one that
    /// started MPI, unless MPI was started with [`Threading::Multiple`].
    pub fn new(_universe: &'u Universe, communicator: &impl Communicator) -> Result<Self> {
        check_thread()?;
        if communicator.test_inter() {
            return Err(Error::invalid("arrays cannot travel over an intercommunicator: merge it first"));
        }
        let rank = communicator.rank();
        let size = communicator.size();
        Ok(Self {
            communicator: communicator.duplicate(),
            rank,
            size,
            thread: PhantomData,
            universe: PhantomData,
        })
    }

    /// This process's rank.
    pub fn rank(&self) -> Rank {
        self.rank
    }

    /// The number of ranks.
    pub fn size(&self) -> Rank {
        self.size
    }

    /// Sends `array` to another rank, and waits until that has taken it with
    /// [`receive`](Self::receive) or [`receive_into`](Self::receive_into).
    pub fn send<T: DeviceElt>(&self, array: &ArrayBase<T, impl Storage>, to: Rank) -> Result<()> {
        let participants = self.pair(to)?;
        let (rows, _) =
            participants.agree_on_call(Call::Send, Layout::of::<T>(), array.shape(), array.rows())?;
        participants.agree_on_outcome(Ok(()))?;
        participants
            .agree_on_outcome(pieces::exchange(self, [Round { send: Some((to, rows)), receive: None }]))
    }

    /// A new array on `stream`, with the elements and shape of the one that rank `from` sends.
    pub fn receive<T: DeviceElt>(&self, stream: &Stream, from: Rank) -> Result<DeviceArray<T>> {
        let participants = self.pair(from)?;
        let ((), shapes) = participants.agree_on_call(Call::Receive, Layout::of::<T>(), &[], Ok(()))?;
        participants.fill(DeviceArray::unwritten(stream, shapes.of(from)), |rows| {
            pieces::exchange(self, [Round { send: None, receive: Some((from, rows.clone())) }])
        })
    }

    /// Like [`receive`](Self::receive), but it overwrites an array or view of the same length. After a failure midway,
    /// the rows of `array` may be old, new or zero.
    pub fn receive_into<T: DeviceElt>(
        &self,
        array: &mut ArrayBase<T, impl StorageMut>,
        from: Rank,
    ) -> Result<()> {
        let participants = self.pair(from)?;
        let (rows, shapes) =
            participants.agree_on_call(Call::Receive, Layout::of::<T>(), &[], array.rows())?;
        participants.agree_on_outcome(same_len(rows.len(), shapes.of(from).iter().product()))?;
        participants
            .agree_on_outcome(pieces::exchange(self, [Round { send: None, receive: Some((from, rows)) }]))
    }

    /// Replaces `array`, on every rank but `root`, with the root's elements and shape. The array stays on its stream,
    /// and after an error it is as it was. All ranks call this.
    pub fn broadcast<T: DeviceElt>(&self, array: &mut DeviceArray<T>, root: Rank) -> Result<()> {
        let participants = Participants::all(self);
        let ready = self.check_rank(root).and_then(|()| array.rows());
        let (own, shapes) =
            participants.agree_on_call(Call::Broadcast(root), Layout::of::<T>(), array.shape(), ready)?;
        if self.rank == root {
            participants.agree_on_outcome(Ok(()))?;
            return participants.agree_on_outcome(pieces::broadcast(self, root, &own));
        }
        drop(own);
        let room = DeviceArray::unwritten(array.stream(), shapes.of(root));
        *array = participants.fill(room, |rows| pieces::broadcast(self, root, rows))?;
        Ok(())
    }

    /// A new array of every rank's `array`, in the order of the ranks, joined along the first axis.
    /// The other axes must be equal, and shape `[]` counts as `[1]`. All ranks call this.
    pub fn all_gather<T: DeviceElt>(&self, array: &ArrayBase<T, impl Storage>) -> Result<DeviceArray<T>> {
        let participants = Participants::all(self);
        let shape = if array.shape().is_empty() { &[1] } else { array.shape() };
        let (own, shapes) =
            participants.agree_on_call(Call::AllGather, Layout::of::<T>(), shape, array.rows())?;
        let room = joined(shape, shapes.iter()).and_then(|all| DeviceArray::unwritten(array.stream(), &all));
        participants.fill(room, |all| {
            let lens = shapes.iter().map(|shape| shape.iter().product());
            self.all_to_all(&vec![own; self.size as usize], &split(all, lens))
        })
    }

    /// Sends each row of `array` to the rank that `destinations` names for it, and returns a new array
    /// of rank 1 with the rows that were sent here. They are ordered by the rank that they came from, and then as they
    /// were there. Both arguments have the same shape, and fewer than 2^32 rows. All ranks call this.
    ///
    /// ```no_run
    /// use device_elt::{Device, DeviceArray, DeviceElt, mpi::Ranks};
    ///
    /// #[derive(DeviceElt)]
    /// struct Parcel { weight: f32, owner: u32 }
    ///
    /// # let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).unwrap();
    /// # let ranks = Ranks::new(&universe, &universe.world())?;
    /// # let device = Device::new()?;
    /// let parcels = DeviceArray::from_slice(&device, &[Parcel { weight: 2.5, owner: 0 }])?;
    /// let parcels = ranks.migrate(&parcels, &parcels.fields().owner)?;
    /// assert_eq!(parcels.len(), if ranks.rank() == 0 { ranks.size() as usize } else { 0 });
    /// # Ok::<(), device_elt::Error>(())
    /// ```
    pub fn migrate<T: DeviceElt, I: RowIndex>(
        &self,
        array: &ArrayBase<T, impl Storage>,
        destinations: &ArrayBase<I, impl Storage>,
    ) -> Result<DeviceArray<T>> {
        let participants = Participants::all(self);
        let size = self.size as usize;
        let grouped = Grouped::new(array.as_view(), destinations.as_view(), size);
        let (grouped, _) = participants.agree_on_call(Call::Migrate, Layout::of::<T>(), &[], grouped)?;
        let mut arriving = vec![0usize; size];
        self.communicator.all_to_all_into(&grouped.counts[..], &mut arriving[..]);

        let leaving = participants.agree_on_outcome(grouped.array.rows())?;
        let room =
            total(arriving.iter().copied()).and_then(|len| DeviceArray::unwritten(array.stream(), &[len]));
        participants.fill(room, |all| {
            self.all_to_all(&split(&leaving, grouped.counts.iter().copied()), &split(all, arriving))
        })
    }

    /// `leaving` and `arriving` have a part for each rank. In each round, every rank sends to one other
    /// rank and receives from one.
    fn all_to_all(&self, leaving: &[Rows<'_>], arriving: &[Rows<'_>]) -> Result<()> {
        let rank = self.rank as usize;
        let size = self.size as usize;
        let rounds = (1..size).map(|distance| {
            let to = (rank + distance) % size;
            let from = (rank + size - distance) % size;
            Round {
                send: Some((to as Rank, leaving[to].clone())),
                receive: Some((from as Rank, arriving[from].clone())),
            }
        });
        // The other ranks wait for their pieces, so the exchange runs even if this local copy fails.
        let kept = arriving[rank].copy_from(&leaving[rank]);
        kept.and(pieces::exchange(self, rounds))
    }

    fn pair(&self, other: Rank) -> Result<Participants<'_>> {
        self.check_rank(other)?;
        if other == self.rank {
            return Err(Error::invalid(format!(
                "rank {other} cannot send to or receive from itself, as it would wait for ever: use try_clone"
            )));
        }
        Ok(Participants::pair(self, other))
    }

    fn check_rank(&self, rank: Rank) -> Result<()> {
        if (0..self.size).contains(&rank) {
            Ok(())
        } else {
            Err(Error::invalid(format!("rank {rank} is out of range for {} ranks", self.size)))
        }
    }
}

/// Without this `Drop` impl, the borrow of the universe could end before the communicator is freed.
///
/// ```compile_fail,E0505
/// let universe = mpi::initialize().unwrap();
/// let ranks = device_elt::mpi::Ranks::new(&universe, &universe.world()).unwrap();
/// drop(universe);
/// ```
impl Drop for Ranks<'_> {
    fn drop(&mut self) {}
}

impl fmt::Debug for Ranks<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ranks").field("rank", &self.rank).field("size", &self.size).finish_non_exhaustive()
    }
}

fn check_thread() -> Result<()> {
    let mut is_main = 0;
    // SAFETY: the pointer is valid, and any thread may ask this while MPI runs.
    unsafe { mpi::ffi::MPI_Is_thread_main(&mut is_main) };
    if is_main != 0 || threading_support() == Threading::Multiple {
        return Ok(());
    }
    Err(Error::invalid(
        "only the thread that started MPI may use it, unless it asked for Threading::Multiple",
    ))
}

/// The shape of arrays of `shapes` joined along their first axis. `own` is among `shapes`, and has at least one axis.
fn joined<'a>(own: &[usize], shapes: impl Iterator<Item = &'a [usize]>) -> Result<Vec<usize>> {
    let with_extent = |extent| [&[extent], &own[1..]].concat();
    let extents = shapes.map(|shape| {
        let extent = shape.first().copied().unwrap_or(1);
        same_shape(&with_extent(extent), shape).map(|()| extent)
    });
    total(extents.collect::<Result<Vec<_>>>()?).map(with_extent)
}

fn total(counts: impl IntoIterator<Item = usize>) -> Result<usize> {
    let sum = counts.into_iter().try_fold(0, usize::checked_add);
    sum.ok_or_else(|| Error::invalid("the ranks' arrays are too large together: the element count overflows"))
}

/// Consecutive parts of `rows`, whose length is the sum of `lens`.
fn split<'a>(rows: &Rows<'a>, lens: impl IntoIterator<Item = usize>) -> Vec<Rows<'a>> {
    let mut end = 0;
    let part = |len| {
        end += len;
        rows.narrow(end - len..end)
    };
    lens.into_iter().map(part).collect()
}
