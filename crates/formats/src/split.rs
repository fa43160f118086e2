//! Cuts a stream into streams of a given number of rows.

use std::ops::Range;

use crate::{Batch, Result, Stream, Work};

pub struct Splitter<'a> {
    batches: Box<dyn Iterator<Item = Result<Batch>> + 'a>,
    /// With the rows of it that are not handed out yet.
    current: Option<(Batch, Range<usize>)>,
}

impl<'a> Splitter<'a> {
    pub fn new(batches: Stream<'a, Batch>) -> Splitter<'a> {
        Splitter { batches: Box::new(batches.results()), current: None }
    }

    pub fn has_rows(&mut self) -> Result<bool> {
        while self.current.as_ref().is_none_or(|(_, left)| left.is_empty()) {
            let Some(batch) = self.batches.next().transpose()? else { return Ok(false) };
            self.current = Some((batch.clone(), 0..batch.rows));
        }
        Ok(true)
    }

    /// The next `count` rows, or as many as there are.
    pub fn take(&mut self, mut count: usize) -> Stream<'_, Batch> {
        Stream::new(std::iter::from_fn(move || {
            match (count > 0).then(|| self.has_rows())? {
                Ok(has_rows) => has_rows.then_some(())?,
                Err(error) => return Some(Err(error)),
            }
            let (batch, left) = self.current.as_mut()?;
            let piece = batch.slice(left.start..left.start + left.len().min(count));
            (left.start, count) = (left.start + piece.rows, count - piece.rows);
            Some(Ok(Work::ready(piece.size(), piece)))
        }))
    }
}
