//! Bulk loads. Constraints are checked, triggers fire, and nulls and given identities are kept.

use std::time::Duration;

use async_trait::async_trait;
use mssql_tds::connection::bulk_copy::{BulkCopy, BulkLoadRow, ColumnMapping};

use mssql_tds::connection::tds_client::{ResultSet, TdsClient};
use mssql_tds::core::TdsResult;
use mssql_tds::datatypes::bulk_copy_metadata::{BulkCopyColumnMetadata, SqlDbType};
use mssql_tds::datatypes::column_values::ColumnValues;
use mssql_tds::datatypes::sql_json::SqlJson;
use mssql_tds::datatypes::sql_string::encode_narrow;
use mssql_tds::message::bulk_load::StreamingBulkLoadWriter;
use mssql_tds::query::metadata::ColumnMetadata;
use mssql_tds::test_client_support::MetadataRetriever;
use pipeshed_expr::same_name;
use pipeshed_formats::{ArrayReader, Column};
use pipeshed_scalar::Scalar;
use pipeshed_tsql::SqlType;

use super::{Connection, is_babelfish, number_of, object_id, own_failure, values};
use crate::database::server::FAILED;
use crate::database::server::load::{Encoder, Part, Refusal};
use crate::database::{Dialect, LoadOptions, TableName, plain_error};
use crate::{Error, Result};

/// A duplicate key, a null, a constraint, and XML that is none.
const OF_A_ROW: [u32; 6] = [515, 547, 2601, 2627, 9400, 9455];

pub struct Target {
    name: String,
    /// One for each of the load's columns.
    fields: Vec<Field>,
    /// Asked for only if one of them has a default, since Babelfish then leaves out the other columns' defaults.
    keeps_nulls: bool,

    options: LoadOptions,
}

struct Field {
    sql_type: SqlType,
    own: BulkCopyColumnMetadata,
}

/// The client would ask anew for each statement, in a way that Babelfish answers wrongly.
struct Known(Vec<BulkCopyColumnMetadata>);

#[async_trait]
impl MetadataRetriever for Known {
    async fn retrieve_metadata(
        &mut self,
        _: &mut TdsClient,
        _: &str,
        _: u32,
    ) -> TdsResult<Vec<BulkCopyColumnMetadata>> {
        Ok(self.0.clone())
    }
}

impl Target {
    pub async fn find(
        connection: &mut Connection,
        table: &TableName,
        columns: &[Column],
        options: LoadOptions,
    ) -> Result<Target> {
        let (name, client) = (Dialect::TSql.table(table), &mut connection.client);
        client
            .execute(format!("SELECT TOP 0 {} FROM {name}", Dialect::TSql.names(columns)), ())
            .await
            .map_err(own_failure)?;
        let field = |own: &ColumnMetadata| Field { sql_type: values::sql_type(own), own: own.into() };
        let mut fields = Vec::from_iter(client.get_metadata().iter().map(field));
        client.close_query().await.map_err(own_failure)?;
        if !fields.iter().map(|field| field.sql_type.interim()).eq(columns.iter().map(|column| column.kind)) {
            return Err(Error::new(FAILED, format!("The columns of {table} changed during the load.")));
        }
        let catalog = if table.name.starts_with('#') { "tempdb." } else { "" };
        let query = format!(
            "SELECT @@VERSION; SELECT name, collation_name, default_object_id FROM {catalog}sys.columns WHERE object_id = {}",
            object_id(table)
        );
        let (facts, mut keeps_nulls) = (connection.run_own(query).await?.rows, false);

        for field in &mut fields {
            let known = facts.iter().skip(1).find(|row| same_name(&field.own.column_name, &row[0].to_text()));
            // Without its collation's name, the server would take narrow text to be in the database's code page.
            field.own.collation_name =
                known.filter(|_| field.is_narrow()).and_then(|row| row[1].as_str()).map(Into::into);
            keeps_nulls |= known.is_none_or(|row| row[2].to_text() != "0");
            // It reads 16 bytes of digits, however many are sent.
            if is_babelfish(&facts) && matches!(field.sql_type, SqlType::Decimal { .. }) {
                (field.own.precision, field.own.length) = (38, 17);
            }
        }
        Ok(Target { name, fields, keeps_nulls, options })
    }

    pub async fn load<'a>(&self, client: &mut TdsClient, parts: &[Part<'a>]) -> Result<(), Refusal> {
        let known = Known(self.fields.iter().map(|field| field.own.clone()).collect());
        let bulk = BulkCopy::with_retriever(client, &self.name, Box::new(known)).timeout(Duration::ZERO);
        let bulk = bulk
            .check_constraints(true)
            .fire_triggers(true)
            .keep_nulls(self.keeps_nulls)
            .keep_identity(true)
            .table_lock(self.options.locks_table);
        let mut bulk = self.fields.iter().enumerate().fold(bulk, |bulk, (place, field)| {
            bulk.add_column_mapping(ColumnMapping::by_ordinal(place, &field.own.column_name))
        });
        let readers = |part: &Part<'a>| {
            self.fields
                .iter()
                .zip(&part.piece.batch.arrays)
                .map(|(field, array)| ArrayReader::new(array, field.sql_type.interim()))
                .collect()
        };
        let readers: Vec<Vec<_>> = parts.iter().map(readers).collect();
        let rows = parts
            .iter()
            .zip(&readers)
            .flat_map(|(part, readers)| part.rows().map(|index| Row { fields: &self.fields, readers, index }));
        bulk.write_to_server_zerocopy(rows).await.map(drop).map_err(|error| {
            let is_of_a_row = number_of(&error).is_some_and(|number| OF_A_ROW.contains(&number));
            Refusal { error: own_failure(error), is_of_a_row, row: None }
        })
    }
}

impl Field {
    fn is_narrow(&self) -> bool {
        matches!(self.own.sql_type, SqlDbType::Char | SqlDbType::VarChar | SqlDbType::Text)
    }

    /// Rounded to its type. The stand-in's checks are SQL Server's, but for the code page.
    fn fit<'a>(&self, value: Scalar<'a>) -> Result<Scalar<'a>> {
        let sql_type = match (self.sql_type, &value) {
            (SqlType::Text { length, .. }, _) => SqlType::Text { national: true, fixed: false, length },
            (own, _) => own,
        };
        pipeshed_tsql::store(value, sql_type, self.own.is_nullable).map_err(plain_error)
    }

    /// The client would write a question mark for a character that the code page lacks.
    fn check_code_page(&self, value: &Scalar<'_>) -> Result<()> {
        let (Scalar::String(text), true, Some(collation)) = (value, self.is_narrow(), self.own.collation) else {
            return Ok(());
        };
        match (!text.is_ascii()).then(|| encode_narrow(text, collation)) {
            Some(encoded) if encoded.had_loss => {
                Err(Error::new(FAILED, "The column's collation lacks one of its characters. Make it nvarchar."))
            }
            Some(encoded) if matches!(self.sql_type, SqlType::Text { length: Some(most), .. } if encoded.bytes.len() > most.into()) => {
                Err(Error::new(
                    FAILED,
                    format!("It takes {} bytes, and the type is {}.", encoded.bytes.len(), self.sql_type),
                ))
            }
            _ => Ok(()),
        }
    }
}

impl Encoder for Target {
    /// Enough for a columnstore to compress most loads straight away.
    fn most_bytes(&self) -> usize {
        18 << 20
    }

    /// It only checks. The client does the encoding, from the batch.
    fn encode(&self, columns: &[ArrayReader<'_>], row: usize, _: &mut Vec<u8>) -> Result<(), (usize, Error)> {
        self.fields.iter().zip(columns).enumerate().try_for_each(|(index, (field, reader))| {
            field.fit(reader.get(row)).and_then(|value| field.check_code_page(&value)).map_err(|error| (index, error))
        })
    }
}

struct Row<'a> {
    fields: &'a [Field],
    readers: &'a [ArrayReader<'a>],
    index: usize,
}

#[async_trait]
impl BulkLoadRow for Row<'_> {
    async fn write_to_packet(&self, writer: &mut StreamingBulkLoadWriter<'_>, column: &mut usize) -> TdsResult<()> {
        for (field, reader) in self.fields.iter().zip(self.readers) {
            let value = match (field.fit(reader.get(self.index)).expect("it was checked"), field.own.sql_type) {
                (Scalar::String(text), SqlDbType::Xml) => ColumnValues::Xml(text.into_owned().into()),
                (Scalar::String(text), SqlDbType::Json) => {
                    ColumnValues::Json(SqlJson::new(text.into_owned().into_bytes()))
                }
                (value, _) => values::to_wire(value, field.sql_type),
            };
            writer.write_column_value(*column, &value).await?;
            *column += 1;
        }
        Ok(())
    }
}
