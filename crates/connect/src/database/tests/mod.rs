mod contract;
mod servers;
mod settings;

use std::sync::Arc;

use pipeshed_expr::{Value, object};
use pipeshed_factory::Resolved;
use pipeshed_formats::{ArrayBuilder, ArrayReader, Batch, Column, Notes, Origin, Stream, Table, Work};
use pipeshed_scalar::Scalar;

use super::{Command, Database, Embedded, Load, LoadOptions, Server, TableName, stream_query};
use crate::live::LiveService;
use crate::{Control, Environment, Result};

type Rows = Vec<Vec<Scalar<'static>>>;

fn stream(columns: &[Column], rows: &Rows) -> Stream<'static, Batch> {
    let mut builders = Vec::from_iter(columns.iter().map(|column| ArrayBuilder::new(column.kind, rows.len())));
    rows.iter().for_each(|row| builders.iter_mut().zip(row).for_each(|(builder, value)| builder.push(value)));
    let origin = Origin::Rows { source: "given".into(), first_row: 0 };
    let batch = Batch { arrays: builders.iter_mut().map(ArrayBuilder::finish).collect(), rows: rows.len(), origin };
    Stream::new(std::iter::once(Ok(Work::ready(1, batch))))
}

fn rows_of(table: Table<'_>) -> Result<Rows> {
    let mut rows = Vec::new();
    let drained = table.batches.drain(|batch| {
        let value =
            |index: usize, row| ArrayReader::new(&batch.arrays[index], table.columns[index].kind).get(row).into_owned();
        rows.extend((0..batch.rows).map(|row| (0..table.columns.len()).map(|index| value(index, row)).collect()));
        Ok(())
    });
    drained.map(|()| rows)
}

fn ints(rows: &[&[i64]]) -> Rows {
    rows.iter().map(|row| row.iter().copied().map(Scalar::Int).collect()).collect()
}

/// `own` is the factory's linked service.
fn server(own: Value, overrides: &Value) -> Result<Server> {
    let declared =
        object! { "name" => "Far", "type" => own.get("type"), "settings" => object! { "typeProperties" => own } };
    let declared = Resolved::in_slot(&object! { "it" => declared }, "it").unwrap();
    Server::of(&LiveService::new(&declared, overrides.as_object().unwrap(), &Environment::default()))
}

struct Subject(Arc<dyn Database>);

impl Subject {
    fn run(&self, sql: &str) -> Result<()> {
        self.0.run(&mut Command::native(sql), &mut (), &Control::default())
    }

    fn begin(&self) -> Box<dyn Load + '_> {
        self.0.begin_load(LoadOptions::default(), &Control::default()).unwrap()
    }

    /// Into the table's columns of these names, which it is created with if it is missing.
    fn load(&self, name: &TableName, columns: &[Column], rows: &Rows, notes: &Notes) -> Result<u64> {
        let mut load = self.begin();
        if load.columns(name)?.is_none() {
            load.create(name, columns)?;
        }
        let mut own = load.columns(name)?.unwrap();
        own.retain(|own| columns.iter().any(|column| column.name == own.name));
        let count = load.insert(name, &own, stream(&own, rows), notes)?;
        load.finish().map(|()| count)
    }

    fn read(&self, parts: Vec<Command>) -> Result<Rows> {
        rows_of(stream_query(self.0.clone(), parts, 4, "query".into(), &Control::default())?)
    }

    #[track_caller]
    fn select(&self, query: &str) -> Rows {
        self.read(vec![Command::native(query)]).unwrap()
    }

    fn is_babelfish(&self) -> bool {
        self.0.is_server()
            && self.pick([true, false, false])
            && format!("{:?}", self.select("SELECT @@VERSION")).contains("Babelfish")
    }

    /// Of T-SQL's, PostgreSQL's and MySQL's, this one's.
    fn pick<T: Copy>(&self, each: [T; 3]) -> T {
        each[self.0.dialect() as usize]
    }
}

#[test]
fn the_stand_in_is_a_database() {
    let folder = tempfile::tempdir().unwrap();
    contract::check(&Subject(Arc::new(Embedded::open(&folder.path().join("db"), None, &Control::default()).unwrap())));
}
