//! What a resolved dataset points at, and in which format.

use pipeshed_connect::database::TableName;
use pipeshed_connect::store::StorePath;
use pipeshed_connect::{Error, Result};
use pipeshed_factory::{Resolved, Settings};
use pipeshed_formats::delimited::{Dialect, RowEnd};
use pipeshed_formats::parquet::Codec;
use pipeshed_formats::{Compression, Encoding};

pub struct FileLocation {
    pub container: StorePath,
    /// Starts with the container.
    pub folder: StorePath,
    pub file_name: Option<String>,
}

impl FileLocation {
    pub fn of(dataset: &Resolved) -> Result<FileLocation> {
        // Taken as empty, a missing file name would select the whole folder.
        if let Some(unset) = dataset.unset_parameter() {
            return Err(Error::setting(format!(
                "The parameter '{unset}' of dataset '{}' has no value.",
                dataset.name()
            )));
        }
        let location = dataset.type_properties().section("location");
        let container = ["container", "fileSystem", "bucketName"].iter().find_map(|key| location.text(key));
        let container = StorePath::default().join(&container.unwrap_or_default())?;
        let folder = container.join(&location.text("folderPath").unwrap_or_default())?;
        Ok(FileLocation { container, folder, file_name: location.text("fileName") })
    }
}

pub fn table_name(dataset: &Resolved) -> Result<TableName> {
    let properties = dataset.type_properties();
    match (properties.text("table"), properties.text("tableName")) {
        (Some(name), _) => Ok(TableName { database: None, schema: properties.text("schema"), name }),
        (None, Some(combined)) => Ok(TableName::parse(&combined).unwrap_or_else(|_| {
            let (schema, name) =
                combined.split_once('.').map_or((None, &*combined), |(schema, name)| (Some(schema.into()), name));
            TableName { database: None, schema, name: name.to_owned() }
        })),
        (None, None) => Err(Error::setting(format!("The dataset '{}' names no table.", dataset.name()))),
    }
}

pub(crate) fn linked_service(dataset: &Resolved) -> Result<Resolved> {
    dataset
        .linked_service()
        .ok_or_else(|| Error::setting(format!("The dataset '{}' names no linked service.", dataset.name())))
}

#[derive(Clone)]
pub(crate) enum Format {
    Binary,
    Delimited(Dialect),
    Json { encoding: Encoding, as_array: bool },
    Parquet(Codec),
}

impl Format {
    /// None for a table. `settings` are the activity's source or sink.
    pub fn of(dataset: &Resolved, settings: &Settings, is_sink: bool) -> Result<Option<Format>> {
        let properties = dataset.type_properties();
        Ok(Some(match dataset.type_name().to_ascii_lowercase().as_str() {
            "binary" => Format::Binary,
            "delimitedtext" => Format::Delimited(dialect(&properties, &settings.section("formatSettings"))?),
            "json" => Format::Json {
                encoding: encoding(&properties)?,
                as_array: settings.section("formatSettings").is("filePattern", "arrayOfObjects"),
            },
            // A Parquet file names its own codec.
            "parquet" => {
                Format::Parquet(Codec::named(properties.text("compressionCodec").filter(|_| is_sink).as_deref())?)
            }
            _ => return Ok(None),
        }))
    }
}

/// Of the whole file. Parquet compresses inside.
pub(crate) fn compression(dataset: &Resolved) -> Result<Option<Compression>> {
    let properties = dataset.type_properties();
    let (codec, level) =
        match (dataset.type_name().eq_ignore_ascii_case("DelimitedText"), properties.section("compression")) {
            (true, _) => (properties.text("compressionCodec"), properties.text("compressionLevel")),
            (false, compression) => (compression.text("type"), compression.text("level")),
        };
    Compression::named(codec.as_deref(), level.as_deref())
}

fn encoding(properties: &Settings) -> Result<Encoding> {
    properties.text("encodingName").map_or(Ok(Encoding::default()), |name| Encoding::named(&name))
}

fn dialect(properties: &Settings, format_settings: &Settings) -> Result<Dialect> {
    let default = Dialect::default();
    let character = |key: &str, default: Option<u8>| match properties.raw_text(key).as_deref().map(str::as_bytes) {
        None => Ok(default),
        Some([] | [0]) => Ok(None),
        Some([byte]) => Ok(Some(*byte)),
        Some(_) => {
            Err(Error::new("DelimitedTextInvalidSettings", format!("'{key}' must be one ASCII character, or empty.")))
        }
    };
    Ok(Dialect {
        delimiter: properties.raw_text("columnDelimiter").unwrap_or(default.delimiter),
        row_end: match properties.raw_text("rowDelimiter").as_deref().map(str::as_bytes) {
            None => RowEnd::Any,
            Some(b"\n") => RowEnd::Lf,
            Some(b"\r\n") => RowEnd::CrLf,
            Some([byte]) => RowEnd::Byte(*byte),
            Some(_) => {
                return Err(Error::new(
                    "DelimitedTextInvalidSettings",
                    "'rowDelimiter' must be one character, or CR LF.",
                ));
            }
        },
        quote: character("quoteChar", default.quote)?,
        escape: character("escapeChar", default.escape)?,
        has_header: properties.flag("firstRowAsHeader").map_err(Error::setting)?.unwrap_or(default.has_header),
        null_value: properties.raw_text("nullValue").unwrap_or_default(),
        encoding: encoding(properties)?,
        skip_lines: format_settings.count("skipLineCount").map_err(Error::setting)?.unwrap_or(0),
    })
}
