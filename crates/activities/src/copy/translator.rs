//! A Copy's `translator`.

use pipeshed_connect::database::declared_type;
use pipeshed_connect::{Error, Result};
use pipeshed_expr::Culture;
use pipeshed_factory::Settings;
use pipeshed_formats::json::Layout;
use pipeshed_formats::{Conversion, Formats, Mapping, MappingEnd, UNSTATED_DECIMAL};
use pipeshed_scalar::Type;

pub struct Translator {
    pub mappings: Vec<Mapping>,
    pub conversion: Conversion,
    /// The source paths of the mappings, by which those columns go.
    paths: Vec<String>,
    collection: Option<String>,
}

impl Translator {
    pub fn read(translator: &Settings, fallback_culture: Option<Culture>) -> Result<Translator> {
        // Passing over one of these would copy by name, and say nothing.
        let mappings = translator.get("mappings");
        if translator.value().as_str().is_some_and(|text| !text.is_empty())
            || mappings.is_some_and(|list| list.as_array().is_none())
        {
            return Err(Error::setting(
                "'translator' must be an object and its 'mappings' an array. Put json() around text.",
            ));
        }
        let mapping = |entry: &Settings| {
            Ok(Mapping { source: end(&entry.section("source"))?, sink: end(&entry.section("sink"))? })
        };
        let settings = translator.section("typeConversionSettings");
        let flag = |key| settings.flag(key).map(Option::unwrap_or_default).map_err(Error::setting);
        let conversion = Conversion {
            allow_truncation: flag("allowDataTruncation")?,
            booleans_as_numbers: flag("treatBooleanAsNumber")?,
            culture: settings.text("culture").as_deref().map(Conversion::culture_named).transpose()?,
            fallback_culture,
            formats: Formats {
                date_time: settings.text("dateTimeFormat"),
                date_time_offset: settings.text("dateTimeOffsetFormat"),
                date: settings.text("dateFormat"),
                time: settings.text("timeFormat"),
            },
        };
        let entries = translator.sections("mappings");
        Ok(Translator {
            mappings: entries.iter().map(mapping).collect::<Result<_>>()?,
            conversion,
            paths: entries.iter().filter_map(|entry| entry.section("source").text("path")).collect(),
            collection: translator.text("collectionReference"),
        })
    }

    /// How a JSON source is read, given the columns that are added to it. A path that means one of those is made its name.
    pub fn layout(&mut self, added: &[String], sink_is_json: bool) -> Result<Layout> {
        for name in added {
            let means_it = |path: &String| *path == format!("$['{name}']") || *path == format!("$.{name}");
            self.paths.retain(|path| !means_it(path));
            let named = self.mappings.iter_mut().filter_map(|mapping| mapping.source.name.as_mut());
            named.filter(|path| means_it(path)).for_each(|path| path.clone_from(name));
        }
        match (self.paths.is_empty(), self.collection.clone()) {
            (false, collection) => Ok(Layout::Paths { paths: self.paths.clone(), collection }),
            (true, Some(_)) => Err(Error::setting("'collectionReference' needs 'mappings' with a source 'path'.")),
            (true, None) if sink_is_json && self.mappings.is_empty() && added.is_empty() => Ok(Layout::Whole),
            (true, None) => Ok(Layout::Flat),
        }
    }
}

fn end(settings: &Settings) -> Result<MappingEnd> {
    Ok(MappingEnd {
        name: settings.text("path").or_else(|| settings.text("name")),
        ordinal: settings.count("ordinal").map_err(Error::setting)?.map(|ordinal| ordinal as usize),
        kind: settings.text("type").map(|name| interim_type(&name, settings)).transpose()?,
        sql_type: declared_type(settings, "physicalType"),
        format: settings.text("format"),
        culture: settings.text("culture"),
    })
}

fn interim_type(name: &str, settings: &Settings) -> Result<Type> {
    Ok(match name.to_ascii_lowercase().as_str() {
        "string" => Type::String,
        "boolean" => Type::Boolean,
        "byte" | "sbyte" | "int16" => Type::Int16,
        "uint16" | "int32" => Type::Int32,
        "uint32" | "int64" => Type::Int64,
        "uint64" => Type::Decimal { precision: 20, scale: 0 },
        "single" => Type::Single,
        "double" => Type::Double,
        "decimal" => match (
            settings.count("precision").map_err(Error::setting)?,
            settings.count("scale").map_err(Error::setting)?,
        ) {
            (Some(precision @ 1..=38), scale) if scale <= Some(precision) => {
                Type::Decimal { precision: precision as u8, scale: scale.unwrap_or(0) as u8 }
            }
            _ => UNSTATED_DECIMAL,
        },
        "byte[]" => Type::Binary,
        "guid" => Type::Guid,
        "date" => Type::Date,
        "datetime" if settings.is("physicalType", "date") => Type::Date,
        "datetime" => Type::DateTime,
        "datetimeoffset" => Type::DateTimeOffset,
        "time" | "timespan" => Type::Time,
        _ => {
            return Err(Error::setting(format!(
                "'{name}' is no type for a mapping. Use String, Int32, Decimal, DateTime and the like."
            )));
        }
    })
}
