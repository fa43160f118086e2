//! A JSON file as a table. The file is read twice: once for its columns and their types, so that a key
//! which first appears in its last object is not lost, and once for its rows.

use std::borrow::Cow;
use std::collections::HashMap;

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::builder::StringViewBuilder;
use indexmap::IndexMap;
use jsonc_parser::ast::Value as Json;
use jsonc_parser::common::Ranged;
use pipeshed_scalar::Type;

use super::documents::{Chunk, chunks};
use super::path::{FirstKeys, Path, Step, is_same_key};
use super::shape::Shape;
use super::unroll::Collection;
use crate::convert::{Rules, convert_array};
use crate::{Batch, Column, Encoding, Input, Notes, Origin, Result, Stream, Table};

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

impl Layout {
    /// The keys that lead to the collection, if it can be read a stretch at a time: no path looks into it from the top.
    pub(crate) fn collection_keys(&self) -> Result<Option<Vec<String>>> {
        let Layout::Paths { paths, collection: Some(collection) } = self else { return Ok(None) };
        let steps = Path::parse(collection)?.steps;
        for path in paths {
            let path = Path::parse(path)?;
            if path.is_from_root && (path.steps.starts_with(&steps) || steps.starts_with(&path.steps)) {
                return Ok(None);
            }
        }
        let key = |step| if let Step::Key(key) = step { Some(key) } else { None };
        Ok(steps.into_iter().map(key).collect())
    }
}

enum Plan {
    Flat,
    Paths { paths: Vec<(String, Path)>, collection: Option<Path>, is_xml: bool },
}

/// A row's values by column name.
type Row<'v, 'a> = Vec<(Cow<'v, str>, &'v Json<'a>)>;

pub fn read(input: Input<'_>, encoding: Encoding, layout: &Layout) -> Result<Table<'static>> {
    table(input, encoding, layout, false)
}

/// Reads the JSON that an XML file was turned into.
pub(crate) fn read_translated(input: Input<'_>, layout: &Layout) -> Result<Table<'static>> {
    table(input, Encoding::default(), layout, true)
}

fn table(input: Input<'_>, encoding: Encoding, layout: &Layout, is_xml: bool) -> Result<Table<'static>> {
    let plan = Arc::new(match layout {
        Layout::Whole => Plan::Paths { paths: vec![(String::new(), Path::parse("$")?)], collection: None, is_xml },
        Layout::Flat => Plan::Flat,
        Layout::Paths { paths, collection } => Plan::Paths {
            paths: paths.iter().map(|path| Ok((path.clone(), Path::parse(path)?))).collect::<Result<_>>()?,
            collection: collection.as_deref().map(Path::parse).transpose()?,
            is_xml,
        },
    });
    let collection =
        layout.collection_keys()?.map(|keys| Collection { keys, scratch_folder: input.scratch_folder.into() });
    let name = Arc::<str>::from(input.name);
    let chunks = || chunks(name.clone(), (input.open)(), encoding, collection.clone());
    let (columns, documents) = match layout {
        Layout::Whole => (vec![Column { holds_json: true, ..Column::new("", Type::String) }], None),
        _ => survey(chunks()?, &plan, input.notes).map(|(columns, documents)| (columns, Some(documents)))?,
    };
    let positions = columns.iter().enumerate().map(|(index, column)| (column.name.clone(), index)).collect();
    let builder = Builder { plan, columns: columns.clone(), positions, notes: input.notes.clone() };
    let batches = chunks()?.then(move |chunk| builder.batch(&chunk));
    Ok(Table { documents, ..Table::new(name, columns, batches) })
}

impl Plan {
    /// Hands over each row of a chunk with its object's text and offset. Gives the number of objects without a row.
    fn rows(&self, chunk: &Chunk, mut visit: impl FnMut(&mut Row<'_, '_>, &str, usize) -> Result<()>) -> Result<u64> {
        let (mut without_rows, mut first_keys) = (0, FirstKeys::default());
        for range in &chunk.documents {
            let (text, document) = chunk.parse(range)?;
            let mut row = Vec::with_capacity(document.as_object().map_or(0, |object| object.properties.len()));
            let Plan::Paths { paths, collection, is_xml } = self else {
                flatten(None, &document, &mut row);
                visit(&mut row, text, range.start)?;
                continue;
            };
            let failure = |at: &Json<'_>, message| chunk.error(range.start + at.start(), message);
            let found = collection.as_ref().map(|path| path.find(&document, *is_xml)).transpose();
            let elements = match found.map_err(|message| failure(&document, message))? {
                None => std::slice::from_ref(&document),
                Some(Some(Json::Array(array))) => &array.elements[..],
                Some(None) => match collection.as_ref().and_then(|path| path.doubt(&document, *is_xml)) {
                    Some(message) => return Err(failure(&document, message)),
                    None => &[],
                },
                Some(Some(Json::NullKeyword(_))) => &[],
                Some(Some(text @ Json::StringLit(_))) if !is_xml => {
                    return Err(failure(text, "The 'collectionReference' finds a string here, and no array.".into()));
                }
                Some(Some(lone)) => std::slice::from_ref(lone),
            };
            without_rows += u64::from(elements.is_empty() && !chunk.is_continued);
            for element in elements {
                row.clear();
                let known = element
                    .as_object()
                    .map(|object| (object, first_keys.places(object, paths.iter().map(|(_, path)| path))));
                for (index, (name, path)) in paths.iter().enumerate() {
                    let found = match (known, path.steps.first()) {
                        _ if path.is_from_root && collection.is_some() => path.find(&document, *is_xml),
                        (Some((object, places)), Some(Step::Key(_))) => places[index]
                            .map_or(Ok(None), |place| path.find_after(1, &object.properties[place].value, *is_xml)),
                        _ => path.find(element, *is_xml),
                    };
                    row.extend(
                        found.map_err(|message| failure(element, message))?.map(|value| (name.as_str().into(), value)),
                    );
                }
                visit(&mut row, text, range.start + element.start())?;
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

/// The columns, and the number of objects.
fn survey(chunks: Stream<'_, Chunk>, plan: &Arc<Plan>, notes: &Notes) -> Result<(Vec<Column>, u64)> {
    type Shapes = IndexMap<String, Shape>;
    let mut all = match &**plan {
        Plan::Paths { paths, .. } => paths.iter().map(|(name, _)| (name.clone(), Shape::default())).collect(),
        Plan::Flat => Shapes::new(),
    };
    let (own_plan, mut first_width, mut documents) = (plan.clone(), None, 0);
    let surveyed = chunks.then(move |chunk| {
        let (mut shapes, mut first_width) = (Shapes::new(), None);
        own_plan.rows(&chunk, |row, _, _| {
            for (place, (name, value)) in row.drain(..).enumerate() {
                // Most objects have their keys in one order.
                match shapes
                    .get_index(place)
                    .filter(|(usual, _)| is_same_key(usual, &name))
                    .map(|_| place)
                    .or_else(|| shapes.get_index_of(&*name))
                {
                    Some(index) => shapes[index].add(value),
                    None => shapes.entry(name.into_owned()).or_default().add(value),
                }
            }
            first_width.get_or_insert(shapes.len());
            Ok(())
        })?;
        Ok((shapes, first_width, chunk))
    });
    surveyed.drain(|(shapes, width, chunk)| {
        first_width = first_width.or(width);
        documents += if chunk.is_continued { 0 } else { chunk.documents.len() as u64 };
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
    Ok((kept.map(|(name, shape)| shape.column(name)).collect(), documents))
}

struct Builder {
    plan: Arc<Plan>,
    columns: Vec<Column>,
    positions: HashMap<Arc<str>, usize>,
    notes: Notes,
}

impl Builder {
    fn batch(&self, chunk: &Chunk) -> Result<Batch> {
        let mut texts = Vec::from_iter(self.columns.iter().map(|_| {
            StringViewBuilder::with_capacity(chunk.documents.len().min(MAX_CELLS_AT_ONCE / 16 / self.columns.len()))
        }));
        let (mut row_starts, mut scratch) = (Vec::new(), String::new());
        let without_rows = self.plan.rows(chunk, |row, source, offset| {
            let mut cells = vec![None; self.columns.len()];
            for (place, (name, value)) in
                row.drain(..).enumerate().filter(|(_, (_, value))| !matches!(value, Json::NullKeyword(_)))
            {
                let usual = self.columns.get(place).filter(|usual| is_same_key(&usual.name, &name)).map(|_| &place);
                let position = usual
                    .or_else(|| self.positions.get(&*name))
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
            "Objects whose 'collectionReference' is empty or missing gave no row, as on Azure.".into()
        });
        let (rows, file, text) = (row_starts.len(), chunk.file.clone(), chunk.text.clone());
        let origin = Origin::Text { file, first_line: chunk.first_line, text, row_starts: row_starts.into() };
        let typed = |(mut builder, column): (StringViewBuilder, &Column)| {
            let (array, as_text): (ArrayRef, _) =
                (Arc::new(builder.finish()), Column::new(column.name.clone(), Type::String));
            convert_array(&array, (&as_text, column), &Rules::default(), &origin, &self.notes, None)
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
