//! Which source column goes to which sink column, and through which types.

use std::collections::HashMap;

use arrow_array::new_null_array;
use pipeshed_scalar::Type;

use crate::array::data_type;
use crate::convert::{Failures, Rules, convert_array, is_convertible};
use crate::{Batch, Column, Conversion, Error, Notes, Result, Stream, Table};

/// The finding for a column that matches only without regard to case and spaces.
pub const LOOSE_MATCH: &str = "loose-column-match";

/// One entry of a translator's `mappings`.
#[derive(Clone, Default)]
pub struct Mapping {
    pub source: MappingEnd,
    pub sink: MappingEnd,
}

#[derive(Clone, Default)]
pub struct MappingEnd {
    pub name: Option<String>,
    /// Counted from 1.
    pub ordinal: Option<usize>,
    pub kind: Option<Type>,
    /// For a table that is made from it.
    pub sql_type: Option<String>,
    pub format: Option<String>,
    pub culture: Option<String>,
}

/// What the sink asks for.
#[derive(Clone, Copy)]
pub enum Target<'a> {
    /// A new file or table, which takes the columns that it is given.
    New,
    /// A new text file: a column that has a format of its own is turned into text here.
    NewText,
    /// An existing table. The columns that get no value are left out, for the table to fill.
    Some { name: &'a str, columns: &'a [Column] },
    /// A file that other sources write to as well. The columns that get no value are null.
    All { name: &'a str, columns: &'a [Column] },
}

pub struct Projection {
    /// What comes out.
    pub columns: Vec<Column>,
    source_columns: Vec<Column>,
    routes: Vec<Route>,
    notes: Notes,
}

/// How one sink column gets its values.
#[derive(Default)]
struct Route {
    source: Option<usize>,
    steps: Vec<(Column, Column, Rules)>,
}

impl Projection {
    /// With no `mappings`, every source column goes to the sink column of its name.
    pub fn plan(
        source: &Table<'_>,
        mappings: &[Mapping],
        target: Target<'_>,
        conversion: &Conversion,
        notes: &Notes,
    ) -> Result<Projection> {
        let existing = match target {
            Target::Some { name, columns } | Target::All { name, columns } => Some(Finder::new(name, columns)),
            Target::New | Target::NewText => None,
        };
        let is_meant = match source.columns.len() {
            1 => mappings.len() == 1 || matches!(target, Target::Some { columns: [_], .. }),
            _ => mappings.iter().any(|mapping| mapping.source.name.is_some()),
        };
        let doubt = source.doubt.clone();
        if let Some(doubt) = doubt.clone().filter(|_| !is_meant) {
            return Err(doubt);
        }
        let by_name = |ordinal| Mapping {
            source: MappingEnd { ordinal: Some(ordinal), ..Default::default() },
            ..Default::default()
        };
        let mappings =
            if mappings.is_empty() { (1..=source.columns.len()).map(by_name).collect() } else { mappings.to_vec() };
        let sources = Finder::new(&source.name, &source.columns);
        let mut placed = Vec::new();
        for (position, mapping) in mappings.iter().enumerate() {
            let index = sources.find(&mapping.source, notes).map_err(|error| doubt.clone().unwrap_or(error))?;
            let from = &source.columns[index];
            let unnamed = mapping.sink.name.is_none() && mapping.sink.ordinal.is_none();
            let sink = MappingEnd {
                name: mapping.sink.name.clone().or(unnamed.then(|| from.name.to_string())),
                ..mapping.sink.clone()
            };
            let (place, to) = match &existing {
                Some(finder) => {
                    let missing = |error: Error| {
                        doubt.clone().unwrap_or(Error { code: "UserErrorInvalidColumnName", ..error.at(&source.name) })
                    };
                    let place = finder.find(&sink, notes).map_err(missing)?;
                    let to = finder.columns[place].clone();
                    if to.holds_json && !from.holds_json && matches!(target, Target::All { .. }) {
                        let message = format!(
                            "'{}' has objects or arrays in the first file, and not here. Map it as a String.",
                            to.name
                        );
                        return Err(Error::new("TypeConversionFailure", message).at(&source.name));
                    }
                    (place, to)
                }
                None => (sink.ordinal.map_or(position, |ordinal| ordinal.saturating_sub(1)), new_column(from, mapping)),
            };
            let (to, steps) = steps(from, mapping, to, target, conversion)?;
            placed.push((place, to, Route { source: Some(index), steps }));
        }
        placed.sort_by_key(|(place, ..)| *place);
        let mut names = std::collections::HashSet::new();
        if let Some((_, twice, _)) = placed.iter().find(|(_, column, _)| !names.insert(column.name.clone())) {
            let message = format!("Two source columns go to the column '{}'.", twice.name);
            return Err(Error::new("DuplicateColumnName", message).at(&source.name));
        }
        if let Target::All { columns, .. } = target {
            let unfilled = columns.iter().enumerate().filter(|(_, column)| !names.contains(&column.name));
            placed.extend(unfilled.map(|(place, column)| (place, column.clone(), Route::default())));
            placed.sort_by_key(|(place, ..)| *place);
        }
        let (columns, routes) = placed.into_iter().map(|(_, column, route)| (column, route)).unzip();
        Ok(Projection { columns, source_columns: source.columns.clone(), routes, notes: notes.clone() })
    }

    pub fn apply(self, batches: Stream<'_, Batch>) -> Stream<'_, Batch> {
        batches.then(move |batch| {
            let mut failures = Failures::new();
            let arrays = self.routes.iter().zip(&self.columns).map(|(route, column)| match route.source {
                None => Ok(new_null_array(&data_type(column.kind), batch.rows)),
                Some(source) => {
                    route.steps.iter().try_fold(batch.arrays[source].clone(), |array, (from, to, rules)| {
                        let failures = self.notes.skips_rows().then_some(&mut failures);
                        convert_array(&array, (from, to), rules, &batch.origin, &self.notes, failures)
                    })
                }
            });
            let arrays = arrays.collect::<Result<_>>()?;
            for (row, error) in &failures {
                self.notes.reject(batch.bad_row(&self.source_columns, *row, error.clone()))?;
            }
            let converted = Batch { arrays, ..batch };
            if failures.is_empty() { Ok(converted) } else { converted.filter(|row| !failures.contains_key(&row)) }
        })
    }
}

fn new_column(from: &Column, mapping: &Mapping) -> Column {
    let from = &from.number_kind.map_or_else(|| from.clone(), |kind| Column::new(from.name.clone(), kind));
    let name = mapping.sink.name.as_deref().map_or_else(|| from.name.clone(), Into::into);
    let column = match mapping.sink.kind.or(mapping.source.kind) {
        Some(kind) if !is_same_family(from.kind, kind) || mapping.sink.kind.is_some_and(has_own_precision) => {
            Column::new(name, kind)
        }
        _ => Column { name, ..from.clone() },
    };
    Column {
        holds_json: column.holds_json && mapping.sink.kind.is_none(),
        sql_type: mapping.sink.sql_type.as_deref().map(Into::into).or(column.sql_type),
        ..column
    }
}

/// A mapping that only says `Decimal` gets this.
pub const UNSTATED_DECIMAL: Type = Type::Decimal { precision: 38, scale: 18 };

fn has_own_precision(kind: Type) -> bool {
    matches!(kind, Type::Decimal { .. }) && kind != UNSTATED_DECIMAL
}

/// The editor calls every decimal `Decimal` and every date `DateTime`; the source knows better.
fn is_same_family(actual: Type, named: Type) -> bool {
    actual == named
        || matches!((actual, named), (Type::Decimal { .. }, Type::Decimal { .. }) | (Type::Date, Type::DateTime))
}

type Steps = Vec<(Column, Column, Rules)>;

fn steps(
    from: &Column,
    mapping: &Mapping,
    mut to: Column,
    target: Target<'_>,
    conversion: &Conversion,
) -> Result<(Column, Steps)> {
    let (source, sink) = (&mapping.source, &mapping.sink);
    let rules = |from: Type, to: Type| {
        let (near, far) = if from == Type::String { (source, sink) } else { (sink, source) };
        let pick = |near: &'_ Option<String>, far: &'_ Option<String>| near.clone().or_else(|| far.clone());
        conversion.rules(
            from,
            to,
            pick(&near.format, &far.format).as_deref(),
            pick(&near.culture, &far.culture).as_deref(),
        )
    };
    if let Some(kind) = from.number_kind {
        let is_untyped = [source, sink].iter().all(|end| matches!(end.kind, None | Some(Type::String)));
        let keeps_digits = is_untyped && rules(kind, Type::String)?.writes_plainly();
        return match target {
            _ if keeps_digits && to.kind == Type::String => Ok((to, Vec::new())),
            Target::NewText if keeps_digits => Ok((Column { name: to.name, ..from.clone() }, Vec::new())),
            _ => {
                let typed = Column::new(from.name.clone(), kind);
                let (to, mut rest) = steps(&typed, mapping, to, target, conversion)?;
                // The digits are the number exactly, so they need not become a float on their way to a decimal.
                let first = match to.kind {
                    Type::Decimal { .. } if rest.len() == 1 => rest.remove(0).1,
                    _ => typed,
                };
                rest.insert(0, (from.clone(), first, conversion.rules_in_no_culture()));
                Ok((to, rest))
            }
        };
    }
    let mut chain = vec![from.clone()];
    // Text that goes to text through a type is checked and rewritten. Any other goes straight to the sink's type.
    if let (Type::String, Some(interim), Type::String) = (from.kind, source.kind, to.kind) {
        chain.push(Column::new(from.name.clone(), interim));
    }
    if matches!(target, Target::NewText) && to.kind != Type::String {
        let typed = Column { name: from.name.clone(), ..to.clone() };
        if !rules(to.kind, Type::String)?.writes_plainly() {
            chain.push(typed);
            to = Column::new(to.name, Type::String);
        }
    }
    chain.push(to.clone());
    let step = |pair: &[Column]| match is_convertible(pair[0].kind, pair[1].kind) {
        true => {
            let mut rules = rules(pair[0].kind, pair[1].kind)?;
            rules.cells = pair[0].cells;
            Ok((pair[0].clone(), pair[1].clone(), rules))
        }
        false => Err(Error::new(
            "TypeConversionFailure",
            format!(
                "The column '{}' is of type {}, which does not convert to {}.",
                from.name,
                pair[0].type_name(),
                pair[1].type_name()
            ),
        )),
    };
    Ok((to, chain.windows(2).map(step).collect::<Result<_>>()?))
}

/// Finds columns by exact name, then ignoring case and outer spaces.
struct Finder<'a> {
    owner: &'a str,
    columns: &'a [Column],
    by_loose_name: HashMap<String, Vec<usize>>,
}

impl<'a> Finder<'a> {
    fn new(owner: &'a str, columns: &'a [Column]) -> Finder<'a> {
        let mut by_loose_name = HashMap::<_, Vec<_>>::new();
        for (index, column) in columns.iter().enumerate() {
            by_loose_name.entry(column.name.trim().to_lowercase()).or_default().push(index);
        }
        Finder { owner, columns, by_loose_name }
    }

    fn find(&self, end: &MappingEnd, notes: &Notes) -> Result<usize> {
        let Finder { owner, columns, .. } = self;
        let missing = |message: String| Error::new("UserErrorInvalidColumnMappingColumnNotFound", message);
        let Some(name) = &end.name else {
            let ordinal = end.ordinal.ok_or_else(|| Error::setting("A mapping needs a 'name' or an 'ordinal'."))?;
            let index = ordinal.checked_sub(1).filter(|index| *index < columns.len());
            return index
                .ok_or_else(|| missing(format!("{owner} has {} columns, and no column {ordinal}.", columns.len())));
        };
        let alike = self.by_loose_name.get(&name.trim().to_lowercase()).map_or(&[][..], Vec::as_slice);
        match (alike.iter().find(|index| *columns[**index].name == **name), alike) {
            (Some(exact), _) => Ok(*exact),
            (None, [only]) => {
                let other = &columns[*only].name;
                notes.add(
                    LOOSE_MATCH,
                    format!("The column '{name}' was taken for '{other}'. Azure needs the exact name."),
                );
                Ok(*only)
            }
            (None, []) => {
                let advice = match name.starts_with("Prop_") {
                    true => "If the file has a header, set 'firstRowAsHeader'. If not, map its columns by ordinal."
                        .to_owned(),
                    false => pipeshed_expr::suggest(name, columns.iter().map(|column| &*column.name)),
                };
                Err(missing(format!("The column '{name}' is not in {owner}. {advice}")))
            }
            (None, _) => Err(missing(format!("Several columns of {owner} match '{name}', and none exactly."))),
        }
    }
}
