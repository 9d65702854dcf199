//! How the ranks in a call come to one decision, so that none waits for another that has given up.
//!
//! Every rank makes each decision by the same rule, from what all ranks have shared.

use std::collections::BTreeMap;
use std::fmt;

use mpi::Rank;
use mpi::traits::{Communicator, CommunicatorCollectives, Root};

use super::pieces::send_and_receive;
use super::{Ranks, signature};
use crate::array::{DeviceArray, MAX_RANK, Rows, volume};
use crate::element::{DeviceElt, Layout};
use crate::error::{Error, Result};

/// The most that one rank tells the others about a failure or a layout.
const MAX_TEXT_BYTES: usize = 1 << 20;
/// An opening is what each rank shares first: the call and its root, the layout's fingerprint, the
/// number of axes, and the shape.
const OPENING_WORDS: usize = SHAPE + 1 + MAX_RANK;
const FINGERPRINT: usize = 2;
const SHAPE: usize = FINGERPRINT + 4;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Call {
    Send,
    Receive,
    Broadcast(Rank),
    AllGather,
    Migrate,
    Unknown,
}

impl Call {
    fn to_words(self) -> [usize; 2] {
        match self {
            Self::Unknown => [0, 0],
            Self::Send => [1, 0],
            Self::Receive => [2, 0],
            Self::Broadcast(root) => [3, root as usize],
            Self::AllGather => [4, 0],
            Self::Migrate => [5, 0],
        }
    }

    fn from_words(words: &[usize]) -> Self {
        let calls =
            [Self::Send, Self::Receive, Self::Broadcast(words[1] as Rank), Self::AllGather, Self::Migrate];
        calls.into_iter().find(|call| call.to_words() == words[..2]).unwrap_or(Self::Unknown)
    }

    /// What the other ranks must call.
    fn counterpart(self) -> Self {
        match self {
            Self::Send => Self::Receive,
            Self::Receive => Self::Send,
            collective => collective,
        }
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Send => f.write_str("send"),
            Self::Receive => f.write_str("receive"),
            Self::Broadcast(root) => write!(f, "broadcast from rank {root}"),
            Self::AllGather => f.write_str("all_gather"),
            Self::Migrate => f.write_str("migrate"),
            Self::Unknown => f.write_str("something unknown"),
        }
    }
}

/// Each member's shape. The element count of each fits a `usize`.
pub(super) struct Shapes(BTreeMap<Rank, Vec<usize>>);

impl Shapes {
    pub(super) fn of(&self, member: Rank) -> &[usize] {
        &self.0[&member]
    }

    /// The shapes, in the order of the ranks.
    pub(super) fn iter(&self) -> impl Iterator<Item = &[usize]> {
        self.0.values().map(Vec::as_slice)
    }
}

/// The ranks that take part in one call. All of them call the same methods of this, in the same order.
pub(super) struct Participants<'a> {
    ranks: &'a Ranks<'a>,
    /// The only other member, if not all take part.
    partner: Option<Rank>,
}

impl<'a> Participants<'a> {
    pub(super) fn all(ranks: &'a Ranks<'a>) -> Self {
        Self { ranks, partner: None }
    }

    pub(super) fn pair(ranks: &'a Ranks<'a>, partner: Rank) -> Self {
        Self { ranks, partner: Some(partner) }
    }

    /// Gives `ready`'s value and every member's shape, if `ready` is `Ok` on all members, and all make matching calls
    /// with the same layout.
    pub(super) fn agree_on_call<R>(
        &self,
        call: Call,
        layout: &Layout,
        shape: &[usize],
        ready: Result<R>,
    ) -> Result<(R, Shapes)> {
        let ready = self.agree_on_outcome(ready)?;
        let signature = signature::of(layout);
        let fingerprint: [usize; 4] = bytemuck::cast(*blake3::hash(signature.as_bytes()).as_bytes());
        let mut own = [&call.to_words()[..], &fingerprint, &[shape.len()], shape].concat();
        own.resize(OPENING_WORDS, 0);
        let shared = self.share(&own);
        let openings = || self.members().zip(shared.chunks(OPENING_WORDS));

        let (first, model) = openings().next().expect("this rank is a member");
        for (member, opening) in openings().skip(1) {
            let expected = Call::from_words(model);
            let found = Call::from_words(opening);
            if found != expected.counterpart() {
                return Err(Error::invalid(format!(
                    "the calls do not match: rank {first} called {expected}, but rank {member} called {found}"
                )));
            }
            if opening[FINGERPRINT..SHAPE] != model[FINGERPRINT..SHAPE] {
                return Err(signature::difference(
                    [first, member].map(|rank| (rank, self.broadcast_text(rank, &signature))),
                ));
            }
        }
        let shapes = openings().map(|(member, opening)| {
            let shape = opening[SHAPE + 1..].get(..opening[SHAPE]).filter(|shape| volume(shape).is_ok());
            let shape =
                shape.ok_or_else(|| Error::invalid(format!("rank {member} sent an impossible shape")))?;
            Ok((member, shape.to_vec()))
        });
        Ok((ready, Shapes(shapes.collect::<Result<_>>()?)))
    }

    /// Gives `outcome` back, but turns a success here into an error if another member has failed.
    pub(super) fn agree_on_outcome<R>(&self, outcome: Result<R>) -> Result<R> {
        let failures = self.share(&[outcome.is_err().into()]);
        let Some((failed, _)) = self.members().zip(failures).find(|&(_, failure)| failure != 0) else {
            return outcome;
        };
        let cause =
            self.broadcast_text(failed, &outcome.as_ref().err().map(Error::to_string).unwrap_or_default());
        outcome.and(Err(Error::RankFailed { rank: failed, cause }))
    }

    /// The members agree that each has allocated its `room`, and then that each one's `write` has worked.
    pub(super) fn fill<T: DeviceElt>(
        &self,
        room: Result<DeviceArray<T>>,
        write: impl FnOnce(&Rows<'_>) -> Result<()>,
    ) -> Result<DeviceArray<T>> {
        let array = match room {
            Ok(array) => array,
            failure => return self.agree_on_outcome(failure),
        };
        let rows = self.agree_on_outcome(array.rows())?;
        self.agree_on_outcome(write(&rows))?;
        drop(rows);
        Ok(array)
    }

    /// The members' ranks, in rising order.
    fn members(&self) -> impl Iterator<Item = Rank> {
        let own = self.ranks.rank;
        let partner = self.partner;
        let (first, last) =
            partner.map_or((0, self.ranks.size - 1), |other| (own.min(other), own.max(other)));
        (first..=last).step_by(partner.map_or(1, |_| (last - first) as usize))
    }

    /// Every member's `words`, end to end. All members give the same number of words.
    fn share(&self, words: &[usize]) -> Vec<usize> {
        let mut all = words.repeat(self.members().count());
        match self.partner {
            None => self.ranks.communicator.all_gather_into(words, &mut all[..]),
            Some(partner) => {
                let theirs = &mut all[usize::from(partner > self.ranks.rank) * words.len()..][..words.len()];
                let own = bytemuck::cast_slice(words);
                let theirs = bytemuck::cast_slice_mut(theirs);
                send_and_receive(self.ranks, Some((partner, own)), Some((partner, theirs)));
            }
        }
        all
    }

    /// Gives every member the `text` that the member `speaker` has passed.
    fn broadcast_text(&self, speaker: Rank, text: &str) -> String {
        let spread = |bytes: &mut [u8]| match self.partner {
            None => self.ranks.communicator.process_at_rank(speaker).broadcast_into(bytes),
            Some(partner) if partner == speaker => {
                _ = send_and_receive(self.ranks, None, Some((partner, bytes)))
            }
            Some(partner) => _ = send_and_receive(self.ranks, Some((partner, bytes)), None),
        };
        let mut len = text.len().to_le_bytes();
        let mut bytes = text.as_bytes().to_vec();
        spread(&mut len);
        bytes.resize(usize::from_le_bytes(len).min(MAX_TEXT_BYTES), 0);
        spread(&mut bytes);
        String::from_utf8_lossy(&bytes).into_owned()
    }
}
