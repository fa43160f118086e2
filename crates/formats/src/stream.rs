//! Ordered work that runs on every core in bounded memory.
//!
//! A stream yields work that is not done yet. Each stage wraps it in more work, so that one piece of a file is
//! parsed, converted and encoded by one thread while it is in that core's cache. Nothing is read before the
//! consumer has room for it.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};

use crate::{Error, Result};

/// The weight that one stream may have under way.
const WINDOW_BYTES: usize = 36 << 20;

/// What even the smallest piece holds, with its file's name and columns.
const LEAST_WEIGHT: usize = 2 << 10;

pub struct Work<T> {
    /// Roughly the bytes that it holds.
    pub weight: usize,
    run: Box<dyn FnOnce() -> Result<T> + Send>,
}

impl<T: Send + 'static> Work<T> {
    pub fn new(weight: usize, run: impl FnOnce() -> Result<T> + Send + 'static) -> Work<T> {
        Work { weight, run: Box::new(run) }
    }

    pub fn ready(weight: usize, value: T) -> Work<T> {
        Work::new(weight, || Ok(value))
    }

    pub fn run(self) -> Result<T> {
        (self.run)()
    }

    /// Hands it to a worker thread.
    pub(crate) fn start(self) -> Started<T> {
        let (sender, receiver) = mpsc::sync_channel(1);
        // A panic drops the sender, and so fails this copy and not the process.
        rayon::spawn(move || drop(catch_unwind(AssertUnwindSafe(|| sender.send(self.run())))));
        Started(receiver)
    }
}

pub(crate) struct Started<T>(mpsc::Receiver<Result<T>>);

impl<T> Started<T> {
    pub fn wait(self) -> Result<T> {
        self.0.recv().unwrap_or_else(|_| Err(Error::new("InternalError", "A worker thread crashed.")))
    }
}

pub struct Stream<'a, T>(Box<dyn Iterator<Item = Result<Work<T>>> + 'a>);

impl<T> Iterator for Stream<'_, T> {
    type Item = Result<Work<T>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.next()
    }
}

impl<'a, T: Send + 'static> Stream<'a, T> {
    pub fn new(work: impl Iterator<Item = Result<Work<T>>> + 'a) -> Stream<'a, T> {
        Stream(Box::new(work))
    }

    /// One stream after another, each opened only when it is reached.
    pub fn concat(streams: impl Iterator<Item = Result<Stream<'a, T>>> + 'a) -> Stream<'a, T> {
        Stream::new(streams.flat_map(|stream| stream.unwrap_or_else(|error| Stream::new(std::iter::once(Err(error))))))
    }

    /// Adds a stage, which runs on the worker threads.
    pub fn then<U: Send + 'static>(self, stage: impl Fn(T) -> Result<U> + Send + Sync + 'static) -> Stream<'a, U> {
        let stage = Arc::new(stage);
        Stream::new(self.map(move |work| {
            let (work, stage) = (work?, stage.clone());
            Ok(Work::new(work.weight, move || stage(work.run()?)))
        }))
    }

    /// Does the first piece of work now, for a consumer that is about to take a lock. Says whether that was all.
    pub fn with_first_done(self) -> (Stream<'a, T>, bool) {
        let done = |work: Work<T>| Ok(Work::ready(work.weight, work.run()?));
        let mut rest = self.fuse().peekable();
        let first = rest.next().map(|work| work.and_then(done));
        let was_all = first.as_ref().is_none_or(|first| first.is_ok() && rest.peek().is_none());
        (Stream::new(first.into_iter().chain(rest)), was_all)
    }

    /// Bundles neighbours, still not done, until they weigh `weight`.
    pub fn bundled(mut self, weight: usize) -> Stream<'a, Vec<Work<T>>> {
        Stream::new(std::iter::from_fn(move || {
            let (mut bundle, mut total) = (Vec::new(), 0);
            while total < weight {
                match self.next() {
                    Some(Ok(work)) => {
                        total += work.weight.max(LEAST_WEIGHT);
                        bundle.push(work);
                    }
                    Some(Err(error)) => return Some(Err(error)),
                    None => break,
                }
            }
            (!bundle.is_empty()).then(|| Ok(Work::ready(total, bundle)))
        }))
    }

    /// Does the work in parallel and hands the results over in order. The first error in that order ends it.
    pub fn drain(self, mut consume: impl FnMut(T) -> Result<()>) -> Result<()> {
        self.results().try_for_each(|result| consume(result?))
    }

    /// As [`Stream::drain`], for a consumer that pulls. It must stop at the first error.
    pub fn results(self) -> impl Iterator<Item = Result<T>> {
        let mut source = self.fuse().peekable();
        let mut under_way = VecDeque::new();
        let (mut weight, mut has_failed) = (0, false);
        std::iter::from_fn(move || {
            while !has_failed && weight < WINDOW_BYTES && under_way.len() < 2 * rayon::current_num_threads() {
                let Some(work) = source.next() else { break };
                has_failed = work.is_err();
                let work = work.unwrap_or_else(|error| Work::new(0, || Err(error)));
                // A small file is one piece, and not worth a thread.
                if under_way.is_empty() && (has_failed || source.peek().is_none()) {
                    return Some(work.run());
                }
                weight += work.weight;
                under_way.push_back((work.weight, work.start()));
            }
            let (done, oldest) = under_way.pop_front()?;
            weight -= done;
            Some(oldest.wait())
        })
    }
}
