//! Moves rows between ranks in pieces, each one message that fits a staging buffer. While a piece travels, the next
//! piece leaves the device and the previous one enters it.
//!
//! Two rules keep ranks from waiting for ever. A rank that has failed still sends and receives every piece. And a rank
//! that waits for another holds only buffers from `Staged::extra`, so the buffers that other transfers wait for always
//! come back. In both cases, ordinary memory stands in for a missing buffer.

use mpi::Rank;
use mpi::traits::{Communicator, Destination, Equivalence, Root, Source};

use super::Ranks;
use crate::array::{Direction, Rows, Staged};
use crate::error::{Error, Result};
use crate::memory::BUFFER_BYTES;

/// Nothing overlaps the first piece's download or the last piece's upload, so a transfer should have several pieces.
const MIN_PIECES: usize = 8;
/// Below this, a piece's driver calls and handshake take too much of its time.
const MIN_PIECE_BYTES: usize = 512 << 10;
const _: () = assert!(BUFFER_BYTES <= mpi::Count::MAX as usize);

/// Rows to send to one rank while rows arrive from another, or the same. Those ranks do their part in the same round.
pub(super) struct Round<'s, 'r> {
    pub(super) send: Option<(Rank, Rows<'s>)>,
    pub(super) receive: Option<(Rank, Rows<'r>)>,
}

/// The rank at a message's other end, and its bytes. `None` if a step has no message in that direction.
type Message<'a> = Option<(Rank, &'a mut [u8])>;

pub(super) fn exchange<'s, 'r>(
    ranks: &Ranks<'_>,
    rounds: impl IntoIterator<Item = Round<'s, 'r>>,
) -> Result<()> {
    run(rounds, |outgoing, incoming| {
        let expected = incoming.as_ref().map(|(from, bytes)| (*from, bytes.len()));
        let found = send_and_receive(ranks, outgoing.map(|(to, bytes)| (to, &*bytes)), incoming);
        match expected {
            Some((from, expected)) if found != expected => {
                Err(Error::invalid(format!("rank {from} sent a piece of {found} bytes, not {expected}")))
            }
            _ => Ok(()),
        }
    })
}

/// Reads `rows` on the root, and overwrites them on every other rank.
pub(super) fn broadcast(ranks: &Ranks<'_>, root: Rank, rows: &Rows<'_>) -> Result<()> {
    let part = |takes_it: bool| takes_it.then(|| (root, rows.clone()));
    let round = Round { send: part(ranks.rank == root), receive: part(ranks.rank != root) };
    run([round], |outgoing, incoming| {
        let (_, bytes) = outgoing.or(incoming).expect("a step moves a piece");
        ranks.communicator.process_at_rank(root).broadcast_into(bytes);
        Ok(())
    })
}

/// Sends and receives at once, so that ranks in a ring do not wait for each other. Returns how many bytes arrived.
pub(super) fn send_and_receive(
    ranks: &Ranks<'_>,
    outgoing: Option<(Rank, &[u8])>,
    incoming: Message<'_>,
) -> usize {
    let process = |rank| ranks.communicator.process_at_rank(rank);
    mpi::request::scope(|scope| {
        let sending = outgoing.map(|(to, bytes)| process(to).immediate_send(scope, bytes));
        let status = incoming.map(|(from, bytes)| process(from).receive_into(bytes));
        if let Some(request) = sending {
            request.wait_without_status();
        }
        status.map_or(0, |status| status.count(u8::equivalent_datatype()) as usize)
    })
}

/// Has `carry` move every piece, and then returns the first failure.
fn run<'s, 'r>(
    rounds: impl IntoIterator<Item = Round<'s, 'r>>,
    carry: impl Fn(Message<'_>, Message<'_>) -> Result<()>,
) -> Result<()> {
    let mut steps = rounds.into_iter().flat_map(Round::steps);
    let mut first_failure = FirstFailure(Ok(()));
    let mut start_next = |first_failure: &mut FirstFailure| {
        let Round { send, receive } = steps.next()?;
        Some((send.map(|(to, rows)| Piece::download(to, rows, first_failure)), receive))
    };
    let mut ahead = start_next(&mut first_failure);
    while let Some((mut outgoing, receive)) = ahead {
        ahead = start_next(&mut first_failure);
        let mut incoming = receive.map(|(from, rows)| Piece::new(from, rows, &mut first_failure));
        let carried = carry(
            outgoing.as_mut().map(|piece| piece.message(&mut first_failure)),
            incoming.as_mut().map(|piece| piece.message(&mut first_failure)),
        );
        first_failure.attempt(|| carried);
        first_failure.attempt(|| incoming.map_or(Ok(()), Piece::upload));
    }
    first_failure.0
}

impl<'s, 'r> Round<'s, 'r> {
    /// Splits this round into rounds of at most one piece in each direction.
    fn steps(self) -> impl Iterator<Item = Self> {
        let mut send = self.send.into_iter().flat_map(cut);
        let mut receive = self.receive.into_iter().flat_map(cut);
        std::iter::from_fn(move || Some(Round { send: send.next(), receive: receive.next() }))
            .take_while(|step| step.send.is_some() || step.receive.is_some())
    }
}

/// Cuts `rows` into pieces. The cuts depend only on the layout and the length, so both ranks make the same ones.
fn cut((rank, rows): (Rank, Rows<'_>)) -> impl Iterator<Item = (Rank, Rows<'_>)> {
    let len = if rows.has_no_bytes() { 0 } else { rows.len() };
    let row_bytes = rows.layout.row_bytes().max(1);
    let step = Staged::rows_in((len * row_bytes / MIN_PIECES).max(MIN_PIECE_BYTES), row_bytes);
    (0..len).step_by(step).map(move |start| (rank, rows.narrow(start..len.min(start + step))))
}

/// Keeps the first failure. After a failure, `attempt` runs nothing more, so the device is left alone.
struct FirstFailure(Result<()>);

impl FirstFailure {
    fn attempt<R>(&mut self, work: impl FnOnce() -> Result<R>) -> Option<R> {
        self.0.as_ref().ok()?;
        work().map_err(|error| self.0 = Err(error)).ok()
    }
}

/// The rows of one message, and the host memory that it is in.
struct Piece<'a> {
    rank: Rank,
    rows: Rows<'a>,
    size: usize,
    staged: Option<Staged<'a>>,
    /// Ordinary memory for the message, used when there is no staging buffer.
    plain: Vec<u8>,
}

impl<'a> Piece<'a> {
    fn new(rank: Rank, rows: Rows<'a>, first_failure: &mut FirstFailure) -> Self {
        let size = Staged::place(&rows).expect("a piece is small").bytes;
        let stage = || Staged::extra(rows.clone());
        Self { rank, size, staged: first_failure.attempt(stage).flatten(), rows, plain: Vec::new() }
    }

    fn download(rank: Rank, rows: Rows<'a>, first_failure: &mut FirstFailure) -> Self {
        first_failure.attempt(|| rows.stream.rule_out_panics());
        let mut piece = Self::new(rank, rows, first_failure);
        first_failure.attempt(|| match &mut piece.staged {
            Some(staged) => staged.zero_gaps().and_then(|()| staged.copy(Direction::Download)),
            None => {
                let mut staged = Staged::new(piece.rows.clone())?;
                staged.zero_gaps()?;
                staged.copy(Direction::Download)?;
                staged.buffer.bytes().map(|bytes| piece.plain = bytes[..piece.size].to_vec())
            }
        });
        piece
    }

    /// The other rank and the message's bytes. It waits for the piece's download, if there is one.
    fn message(&mut self, first_failure: &mut FirstFailure) -> (Rank, &mut [u8]) {
        let pinned = self.staged.as_mut().and_then(|staged| first_failure.attempt(|| staged.buffer.bytes()));
        let bytes = pinned.unwrap_or_else(|| {
            self.plain.resize(self.size, 0);
            &mut self.plain
        });
        (self.rank, &mut bytes[..self.size])
    }

    fn upload(self) -> Result<()> {
        let mut staged = match self.staged {
            Some(staged) => staged,
            None => {
                let mut staged = Staged::new(self.rows)?;
                staged.buffer.bytes()?.copy_from_slice(&self.plain);
                staged
            }
        };
        staged.copy(Direction::Upload)
    }
}
