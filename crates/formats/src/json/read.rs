//! A JSON file as a table. The file is read twice: once for its columns and their types, so that a key
//! which first appears in its last object is not lost, and once for its rows.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::Read;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::builder::StringViewBuilder;
use indexmap::IndexMap;
use jsonc_parser::ast::Value as Json;
use jsonc_parser::common::Ranged;
use pipeshed_scalar::Type;

use super::documents::{Chunk, chunks};
use super::path::Path;
use super::shape::Shape;
use crate::convert::{Rules, convert_array};
use crate::{Batch, Column, Encoding, Notes, Origin, Result, Stream, Table};

const MAX_COLUMNS: usize = 16_384;
/// Objects that each have keys of their own make a table of nearly nothing but nulls.
const MAX_CELLS_AT_ONCE: usize = 4 << 20;

/// How objects become rows.
#[derive(Clone)]
pub enum Layout {
    /// One column without a name, which holds each object.
    Whole,
    /// A column for each value, with dots in the names of nested ones. Arrays stay JSON.
    Flat,
    /// A column for each path, named by it. With a `collection`, a row for each element of that array.
    Paths { paths: Vec<String>, collection: Option<String> },
}

enum Plan {
    Flat,
    Paths(Vec<(String, Path)>, Option<Path>),
}

/// A row's values by column name.
type Row<'v, 'a> = Vec<(Cow<'v, str>, &'v Json<'a>)>;

pub fn read(
    file: &str,
    open: impl Fn() -> Box<dyn Read>,
    encoding: Encoding,
    layout: &Layout,
    notes: &Notes,
) -> Result<Table<'static>> {
    let name = Arc::<str>::from(file);
    let plan = Arc::new(match layout {
        Layout::Whole => Plan::Paths(vec![(String::new(), Path::parse("$")?)], None),
        Layout::Flat => Plan::Flat,
        Layout::Paths { paths, collection } => Plan::Paths(
            paths.iter().map(|path| Ok((path.clone(), Path::parse(path)?))).collect::<Result<_>>()?,
            collection.as_deref().map(Path::parse).transpose()?,
        ),
    });
    let columns = match layout {
        Layout::Whole => vec![Column { holds_json: true, ..Column::new("", Type::String) }],
        _ => survey(chunks(name.clone(), open(), encoding)?, &plan, notes)?,
    };
    let positions = columns.iter().enumerate().map(|(index, column)| (column.name.clone(), index)).collect();
    let builder = Builder { plan, columns: columns.clone(), positions, notes: notes.clone() };
    let batches = chunks(name.clone(), open(), encoding)?.then(move |chunk| builder.batch(&chunk));
    Ok(Table { name, columns, batches, doubt: None })
}

impl Plan {
    /// Hands over each row of a chunk with its object's text and offset. Gives the number of objects without a row.
    fn rows(&self, chunk: &Chunk, mut visit: impl FnMut(Row<'_, '_>, &str, usize) -> Result<()>) -> Result<u64> {
        let mut without_rows = 0;
        for range in &chunk.documents {
            let (text, document) = chunk.parse(range)?;
            let Plan::Paths(paths, collection) = self else {
                let mut row = Vec::new();
                flatten(None, &document, &mut row);
                visit(row, text, range.start)?;
                continue;
            };
            let elements = match collection.as_ref().map(|path| path.find(&document)) {
                None => std::slice::from_ref(&document),
                Some(Some(Json::Array(array))) => &array.elements[..],
                Some(None | Some(Json::NullKeyword(_))) => &[],
                Some(Some(lone)) => std::slice::from_ref(lone),
            };
            without_rows += u64::from(elements.is_empty());
            for element in elements {
                let start = |path: &Path| if path.is_from_root { &document } else { element };
                let row = paths.iter().filter_map(|(name, path)| Some((name.as_str().into(), path.find(start(path))?)));
                visit(row.collect(), text, range.start + element.start())?;
            }
        }
        Ok(without_rows)
    }
}

fn flatten<'v, 'a>(prefix: Option<&str>, object: &'v Json<'a>, row: &mut Row<'v, 'a>) {
    for property in object.as_object().into_iter().flat_map(|object| &object.properties) {
        let key = property.name.as_str();
        let name = prefix.map_or(key.into(), |prefix| Cow::from(format!("{prefix}.{key}")));
        match &property.value {
            nested @ Json::Object(_) => flatten(Some(&name), nested, row),
            value => row.push((name, value)),
        }
    }
}

fn survey(chunks: Stream<'_, Chunk>, plan: &Arc<Plan>, notes: &Notes) -> Result<Vec<Column>> {
    type Shapes = IndexMap<String, Shape>;
    let mut all = match &**plan {
        Plan::Paths(paths, _) => paths.iter().map(|(name, _)| (name.clone(), Shape::default())).collect(),
        Plan::Flat => Shapes::new(),
    };
    let (own_plan, mut first_width) = (plan.clone(), None);
    let surveyed = chunks.then(move |chunk| {
        let (mut shapes, mut first_width) = (Shapes::new(), None);
        own_plan.rows(&chunk, |row, _, _| {
            for (name, value) in row {
                match shapes.get_mut(&*name) {
                    Some(shape) => shape.merge(Shape::of(value)),
                    None => drop(shapes.insert(name.into_owned(), Shape::of(value))),
                }
            }
            first_width.get_or_insert(shapes.len());
            Ok(())
        })?;
        Ok((shapes, first_width, chunk))
    });
    surveyed.drain(|(shapes, width, chunk)| {
        first_width = first_width.or(width);
        shapes.into_iter().for_each(|(name, shape)| all.entry(name).or_default().merge(shape));
        if all.len() > MAX_COLUMNS {
            return Err(chunk.error(
                0,
                format!("The objects have more than the limit of {MAX_COLUMNS} different keys. Give 'mappings'."),
            ));
        }
        Ok(())
    })?;
    if let (Plan::Flat, Some((later, _))) = (&**plan, first_width.and_then(|width| all.get_index(width))) {
        notes.add("later-keys", format!("Keys such as '{later}' are not in the first object. Azure would drop them."));
    }
    // A key that is null in some objects and an object in others is there as its own keys.
    let is_parent =
        |name: &str| all.keys().any(|other| other.strip_prefix(name).is_some_and(|rest| rest.starts_with('.')));
    let kept =
        all.iter().filter(|(name, shape)| !(matches!(**plan, Plan::Flat) && shape.is_empty() && is_parent(name)));
    Ok(kept.map(|(name, shape)| shape.column(name)).collect())
}

struct Builder {
    plan: Arc<Plan>,
    columns: Vec<Column>,
    positions: HashMap<Arc<str>, usize>,
    notes: Notes,
}

impl Builder {
    fn batch(&self, chunk: &Chunk) -> Result<Batch> {
        let mut texts = Vec::from_iter(self.columns.iter().map(|_| StringViewBuilder::with_capacity(0)));
        let (mut row_starts, mut scratch) = (Vec::new(), String::new());
        let without_rows = self.plan.rows(chunk, |row, source, offset| {
            let mut cells = vec![None; self.columns.len()];
            for (name, value) in row.into_iter().filter(|(_, value)| !matches!(value, Json::NullKeyword(_))) {
                let position = self
                    .positions
                    .get(&*name)
                    .ok_or_else(|| chunk.error(offset, "The file changed while it was read."))?;
                if cells[*position].replace(value).is_some() {
                    return Err(chunk.error(offset, format!("The object has two values for the column '{name}'.")));
                }
            }
            for (builder, cell) in texts.iter_mut().zip(cells) {
                builder.append_option(cell.map(|value| text_of(value, source, &mut scratch)));
            }
            row_starts.push(offset as u32);
            if matches!(*self.plan, Plan::Flat) && row_starts.len() * self.columns.len() > MAX_CELLS_AT_ONCE {
                return Err(
                    chunk.error(offset, "The objects have too few keys in common to be one table. Give 'mappings'.")
                );
            }
            Ok(())
        })?;
        self.notes.count("empty-collections", without_rows, || {
            "Objects whose 'collectionReference' is empty gave no row, as on Azure.".into()
        });
        let (rows, file, text) = (row_starts.len(), chunk.file.clone(), chunk.text.clone());
        let origin = Origin::Text { file, first_line: chunk.first_line, text, row_starts: row_starts.into() };
        let typed = |(mut builder, column): (StringViewBuilder, &Column)| {
            let (array, as_text): (ArrayRef, _) =
                (Arc::new(builder.finish()), Column::new(column.name.clone(), Type::String));
            convert_array(&array, (&as_text, column), &Rules::default(), &origin, &self.notes)
        };
        Ok(Batch { arrays: texts.into_iter().zip(&self.columns).map(typed).collect::<Result<_>>()?, rows, origin })
    }
}

/// A nested value is its own text without the white space.
fn text_of<'t>(value: &'t Json<'_>, source: &'t str, scratch: &'t mut String) -> &'t str {
    let written = &source[value.start()..value.end()];
    match value {
        Json::StringLit(text) => &text.value,
        Json::Array(_) | Json::Object(_) => {
            scratch.clear();
            let (mut is_in_string, mut is_escaped) = (false, false);
            for character in written.chars() {
                match character {
                    ' ' | '\t' | '\r' | '\n' if !is_in_string => continue,
                    ']' | '}' if !is_in_string && scratch.ends_with(',') => drop(scratch.pop()),
                    '"' if !is_escaped => is_in_string = !is_in_string,
                    _ => {}
                }
                is_escaped = character == '\\' && !is_escaped;
                match character {
                    '\0'..' ' => scratch.push_str(&format!("\\u{:04x}", u32::from(character))),
                    _ => scratch.push(character),
                }
            }
            scratch
        }
        _ => written,
    }
}
