//! Stops a small file that unpacks without end.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::Error;

const ALWAYS_ALLOWED: u64 = if cfg!(test) { 16 << 20 } else { 1 << 30 };
const HIGHEST_RATIO: u64 = 1000;

/// The bytes that went in and came out, over all of a file's entries.
#[derive(Clone, Default)]
pub struct Tally(Arc<[AtomicU64; 2]>);

pub struct Counted<R> {
    inner: R,
    tally: Tally,
    is_unpacked: bool,
}

impl Tally {
    pub fn of_size(packed: u64) -> Tally {
        Tally(Arc::new([packed.into(), 0.into()]))
    }

    pub fn packed<R>(&self, inner: R) -> Counted<R> {
        Counted { inner, tally: self.clone(), is_unpacked: false }
    }

    pub fn unpacked<R>(&self, inner: R) -> Counted<R> {
        Counted { inner, tally: self.clone(), is_unpacked: true }
    }

    pub fn add_unpacked(&self, count: u64) -> io::Result<()> {
        let [packed, unpacked] = &*self.0;
        let total = unpacked.fetch_add(count, Ordering::Relaxed).saturating_add(count);
        if total <= ALWAYS_ALLOWED.max(HIGHEST_RATIO.saturating_mul(packed.load(Ordering::Relaxed))) {
            return Ok(());
        }
        let message = format!(
            "It unpacks to more than {} MiB, and to more than the limit of {HIGHEST_RATIO} times its size.",
            ALWAYS_ALLOWED >> 20
        );
        Err(Error::new("UserErrorFailedToDecompress", message).into())
    }
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        match self.is_unpacked {
            true => self.tally.add_unpacked(count as u64)?,
            false => _ = self.tally.0[0].fetch_add(count as u64, Ordering::Relaxed),
        }
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use crate::Compression;

    #[test]
    fn a_small_file_does_not_unpack_without_end() {
        let (bzip2, mut packed) = (Compression::named(Some("bzip2"), None).unwrap(), Vec::new());
        bzip2.pack(&mut packed, |out| Ok(out.write_all(&[0; 1 << 20])?)).unwrap();
        let mut endless = bzip2.unpack(Box::new(std::io::Cursor::new(packed.repeat(1000))));
        let error = std::io::copy(&mut endless, &mut std::io::sink()).unwrap_err();
        assert!(error.to_string().contains("1000 times its size"), "{error}");
    }
}
