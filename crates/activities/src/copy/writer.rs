//! Writes one file of a sink. It appears whole or not at all.

use std::io::{self, Write};
use std::sync::Arc;

use pipeshed_connect::store::{Store, StorePath, Upload, WriteOptions};
use pipeshed_connect::{Control, Error, Result};
use pipeshed_formats::{Batch, Column, Out, Stream, delimited, json, parquet};

use super::Transfer;
use super::tolerance::NOT_AS_WRITTEN;
use crate::dataset::{FileDataset, Format};

pub struct FileWriter<'a> {
    pub transfer: &'a Transfer,
    pub store: Arc<dyn Store>,
    pub dataset: &'a FileDataset,
}

impl FileWriter<'_> {
    /// `fill` gives the number of rows. `source_modified` is for `$$LASTMODIFIED`.
    pub fn write(
        &self,
        path: &StorePath,
        source_modified: Option<jiff::Timestamp>,
        fill: impl FnOnce(&mut Out<'_>) -> Result<u64>,
    ) -> Result<()> {
        let Transfer { control, tolerance, written, .. } = self.transfer;
        let upload = self.store.create(path, &self.options(source_modified)?)?;
        let mut upload = Measured { upload, control, bytes: 0, hasher: tolerance.verifies.then(blake3::Hasher::new) };
        let rows = fill(&mut upload)?;
        control.check_before_commit()?;
        upload.upload.commit()?;
        if let Some(sent) = upload.hasher {
            self.verify(path, sent.finalize())?;
        }
        written.lock().add_file(rows, upload.bytes);
        tolerance.mention("FileWrite", path)
    }

    fn verify(&self, path: &StorePath, sent: blake3::Hash) -> Result<()> {
        let read =
            self.store.open(path).and_then(|file| Ok(blake3::Hasher::new().update_reader(file.reader())?.finalize()));
        let message = match read {
            Ok(read) if read == sent => return Ok(()),
            Ok(_) => format!("{} does not hold what was written to it.", self.store.describe(path)),
            Err(error) => format!("A written file cannot be read back. {error}"),
        };
        self.transfer.control.check().and(Err(Error::new(NOT_AS_WRITTEN, message)))
    }

    pub fn wants_modified(&self) -> bool {
        self.dataset.store_settings.sections("metadata").iter().any(|entry| entry.is("value", "$$LASTMODIFIED"))
    }

    fn options(&self, source_modified: Option<jiff::Timestamp>) -> Result<WriteOptions> {
        let (settings, mut metadata) = (&self.dataset.store_settings, Vec::new());
        for entry in settings.sections("metadata") {
            let name = entry.text("name").ok_or_else(|| Error::setting("Each of 'metadata' needs a 'name'."))?;
            let value = match (entry.is("value", "$$LASTMODIFIED"), source_modified) {
                (false, _) => entry.text("value").unwrap_or_default(),
                (true, Some(at)) => pipeshed_expr::timestamp_text(at),
                (true, None) => return Err(Error::setting("$$LASTMODIFIED needs a copy of files one for one.")),
            };
            metadata.push((name, value));
        }
        Ok(WriteOptions {
            metadata,
            is_in_place: self.is_in_place()?,
            writer: Some((self.transfer.activity_run_id.to_string(), self.transfer.control.earlier_holders())),
        })
    }

    pub fn is_in_place(&self) -> Result<bool> {
        let renames = self.dataset.store_settings.flag("useTempFileRename").map_err(Error::setting)?;
        Ok(self.store.is_remote() && renames == Some(false))
    }

    /// Gives the number of rows.
    pub fn encode(&self, columns: &[Column], batches: Stream<'_, Batch>, out: &mut Out<'_>) -> Result<u64> {
        match &self.dataset.format {
            Format::Delimited(dialect) => delimited::write(columns, batches, dialect, out),
            Format::Json(format) => {
                let nested = |column: &Column| match format.nests_names
                    && column.name.contains('.')
                    && !column.name.starts_with('$')
                {
                    true => Column { name: format!("$.{}", column.name).into(), ..column.clone() },
                    false => column.clone(),
                };
                json::write(&Vec::from_iter(columns.iter().map(nested)), batches, format.as_array, format.encoding, out)
            }
            Format::Parquet(codec) => parquet::write(columns, batches, *codec, &self.transfer.notes, out),
            Format::Binary | Format::Entities(_) | Format::Excel(_) | Format::Xml(_) => {
                unreachable!("rows are not written in these")
            }
        }
    }
}

struct Measured<'a> {
    upload: Box<dyn Upload>,
    control: &'a Control,
    bytes: u64,
    hasher: Option<blake3::Hasher>,
}

impl Write for Measured<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.control.check()?;
        let count = self.upload.write(bytes)?;
        self.bytes += count as u64;
        self.hasher.iter_mut().for_each(|hasher| _ = hasher.update(&bytes[..count]));
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.upload.flush()
    }
}
