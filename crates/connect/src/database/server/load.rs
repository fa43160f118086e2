//! Sends rows to a server in large statements, and finds the row that it refuses.

use std::ops::Range;
use std::sync::{Arc, mpsc};

use pipeshed_formats::{ArrayReader, Batch, Column, Notes, Stream};

use crate::database::row_error;
use crate::{Error, Result};

/// Turns rows into what a server takes, on any thread.
pub trait Encoder: Send + Sync {
    /// How much one statement may carry.
    fn most_bytes(&self) -> usize;

    /// An error names the column that the table would not take.
    fn encode(&self, columns: &[ArrayReader<'_>], row: usize, out: &mut Vec<u8>) -> Result<(), (usize, Error)>;
}

/// The rows of a batch that could be encoded.
pub struct Piece {
    pub batch: Batch,
    /// Each row's place in the batch, and where its bytes end.
    rows: Vec<(usize, usize)>,
    bytes: Vec<u8>,
}

#[derive(Clone)]
pub struct Part<'a> {
    pub piece: &'a Piece,
    range: Range<usize>,
}

impl Part<'_> {
    pub fn bytes(&self) -> &[u8] {
        let end = |row: usize| row.checked_sub(1).map_or(0, |before| self.piece.rows[before].1);
        &self.piece.bytes[end(self.range.start)..end(self.range.end)]
    }

    /// Their places in the batch.
    pub fn rows(&self) -> impl Iterator<Item = usize> + Send {
        self.piece.rows[self.range.clone()].iter().map(|(row, _)| *row)
    }
}

pub struct Refusal {
    pub error: Error,
    /// It is about values, and not about the table or the connection.
    pub is_of_a_row: bool,
    /// Among all that were sent, if the server says.
    pub row: Option<usize>,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Refusal {
        Refusal { error, is_of_a_row: false, row: None }
    }
}

pub fn sorted(loaded: Result<(), Refusal>) -> Result<Option<Refusal>> {
    match loaded {
        Err(Refusal { error, is_of_a_row: false, .. }) => Err(error),
        loaded => Ok(loaded.err()),
    }
}

type Sender<'a> = dyn FnMut(&[Part<'_>]) -> Result<Option<Refusal>> + Send + 'a;

/// Gives the number of rows that went in.
pub fn insert(
    encoder: Arc<dyn Encoder>,
    columns: &[Column],
    batches: Stream<'_, Batch>,
    notes: &Notes,
    send: &mut Sender<'_>,
) -> Result<u64> {
    let (most_bytes, own_columns, own_notes) = (encoder.most_bytes(), columns.to_vec(), notes.clone());
    let mut pieces = batches.then(move |batch| encode(&*encoder, batch, &own_columns, &own_notes)).results().peekable();
    // With whether it is the last.
    let mut gather = || -> Result<_> {
        let (mut group, mut weight) = (Vec::new(), 0);
        while let Some(piece) = pieces.next_if(|_| weight < most_bytes).transpose()? {
            weight += piece.bytes.len().max(piece.batch.size());
            group.push(piece);
        }
        Ok((group, pieces.peek().is_none()))
    };
    let mut send_group = |group: Vec<Piece>| {
        let parts =
            group.iter().map(|piece| Part { piece, range: 0..piece.rows.len() }).filter(|part| !part.range.is_empty());
        deliver(&Vec::from_iter(parts), 2 * most_bytes, columns, notes, send)
    };
    let (mut group, mut is_last) = gather()?;
    if is_last {
        return send_group(group);
    }
    // The next statement is made ready while the server takes this one.
    std::thread::scope(|scope| {
        let (sender, groups) = mpsc::sync_channel(0);
        let sending = scope.spawn(|| groups.into_iter().map(send_group).sum::<Result<u64>>());
        let hand_over = move || {
            while sender.send(group).is_ok() && !is_last {
                (group, is_last) = gather()?;
            }
            Ok(())
        };
        let gathered: Result<()> = hand_over();
        let rows = sending.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        gathered.map(|()| rows)
    })
}

fn encode(encoder: &dyn Encoder, batch: Batch, columns: &[Column], notes: &Notes) -> Result<Piece> {
    let readers =
        Vec::from_iter(batch.arrays.iter().zip(columns).map(|(array, column)| ArrayReader::new(array, column.kind)));
    let (mut rows, mut bytes) = (Vec::with_capacity(batch.rows), Vec::with_capacity(batch.size() * 5 / 4));
    for row in 0..batch.rows {
        let start = bytes.len();
        match encoder.encode(&readers, row, &mut bytes) {
            Ok(()) => rows.push((row, bytes.len())),
            Err((column, error)) => {
                bytes.truncate(start);
                notes.reject(batch.bad_row(columns, row, row_error(error, &batch, columns, row, Some(column))))?;
            }
        }
    }
    Ok(Piece { batch, rows, bytes })
}

/// What is too large is halved, and so is what has a bad row that is to be skipped.
fn deliver(
    parts: &[Part<'_>],
    most_bytes: usize,
    columns: &[Column],
    notes: &Notes,
    send: &mut Sender<'_>,
) -> Result<u64> {
    let (count, bytes) =
        parts.iter().fold((0, 0), |(count, bytes), part| (count + part.range.len(), bytes + part.bytes().len()));
    if count == 0 {
        return Ok(0);
    }
    if count == 1 || bytes <= most_bytes {
        let Some(Refusal { error, row, .. }) = send(parts)? else { return Ok(count as u64) };
        let mut all = parts.iter().flat_map(|part| part.rows().map(|row| (&part.piece.batch, row)));
        match row.or((count == 1).then_some(0)).and_then(|row| all.nth(row)) {
            Some((batch, row)) if count == 1 || !notes.skips_rows() => {
                return notes
                    .reject(batch.bad_row(columns, row, row_error(error, batch, columns, row, None)))
                    .map(|()| 0);
            }
            None if !notes.skips_rows() => return Err(error),
            _ => {}
        }
    }
    let halves = match parts {
        [Part { piece, range }] => [range.start..range.start + count / 2, range.start + count / 2..range.end]
            .map(|range| vec![Part { piece, range }]),
        _ => <[_; 2]>::from(parts.split_at(parts.len() / 2)).map(<[_]>::to_vec),
    };
    halves.iter().map(|half| deliver(half, most_bytes, columns, notes, send)).sum()
}
