//! Columns that a copy adds to those of its source.

use std::sync::Arc;

use arrow_array::StringViewArray;
use pipeshed_scalar::Type;

use crate::{Column, Error, Result, Table};

pub enum Extra {
    /// The same in every row.
    Text(Option<String>),
    /// Another column, by name.
    Copy(String),
}

enum Filling {
    Text(Option<String>),
    Copy(usize),
}

impl<'a> Table<'a> {
    /// A file with nothing in it stays so.
    pub fn with_columns(mut self, extras: Vec<(String, Extra)>) -> Result<Table<'a>> {
        if extras.is_empty() || self.columns.is_empty() {
            return Ok(self);
        }
        let mut fillings = Vec::new();
        for (name, extra) in extras {
            let position = |wanted: &str| self.columns.iter().position(|column| &*column.name == wanted);
            let failure = |message: String| Error::new("UserErrorInvalidColumnName", message).at(&self.name);
            if position(&name).is_some() {
                return Err(failure(format!("The column '{name}' cannot be added: there is one already.")));
            }
            let (column, filling) = match extra {
                Extra::Text(text) => (Column::new(name, Type::String), Filling::Text(text)),
                Extra::Copy(other) => {
                    let index =
                        position(&other).ok_or_else(|| failure(format!("There is no column '{other}' to repeat.")))?;
                    (Column { name: name.into(), ..self.columns[index].clone() }, Filling::Copy(index))
                }
            };
            self.columns.push(column);
            fillings.push(filling);
        }
        self.batches = self.batches.then(move |mut batch| {
            for filling in &fillings {
                batch.arrays.push(match filling {
                    Filling::Copy(index) => batch.arrays[*index].clone(),
                    Filling::Text(None) => Arc::new(StringViewArray::new_null(batch.rows)),
                    Filling::Text(Some(text)) => {
                        // All rows point at one copy of the text.
                        let (views, buffers, _) = StringViewArray::from_iter_values([text]).into_parts();
                        Arc::new(StringViewArray::try_new(vec![views[0]; batch.rows].into(), buffers, None)?)
                    }
                });
            }
            Ok(batch)
        });
        Ok(self)
    }
}
