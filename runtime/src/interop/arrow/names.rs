//! Matches the names of columns and variants, which files spell in many ways.

/// Why a name has no match.
pub(super) enum Mismatch {
    Missing,
    /// The indices of two candidates that the name might mean.
    Ambiguous(usize, usize),
}

/// Whether two names differ at most in case, spaces and underscores.
pub(super) fn are_alike(first: &str, second: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|&letter| letter != '_' && !letter.is_whitespace()).flat_map(char::to_lowercase)
    }
    letters(first).eq(letters(second))
}

/// The index of the only candidate that equals `name`; or, if none does, of the only one that is alike and `is_free`.
pub(super) fn find<'a>(
    name: &str,
    candidates: impl Iterator<Item = &'a str> + Clone,
    is_free: impl Fn(&str) -> bool,
) -> Result<usize, Mismatch> {
    let only = |matches: &dyn Fn(&str) -> bool| {
        let mut found = candidates.clone().enumerate().filter(|(_, candidate)| matches(candidate));
        match (found.next(), found.next()) {
            (None, _) => Err(Mismatch::Missing),
            (Some((index, _)), None) => Ok(index),
            (Some((first, _)), Some((second, _))) => Err(Mismatch::Ambiguous(first, second)),
        }
    };
    match only(&|candidate| candidate == name) {
        Err(Mismatch::Missing) => only(&|candidate| are_alike(candidate, name) && is_free(candidate)),
        exact => exact,
    }
}
