//! What Pipeshed implements, declared once. `check`, the refusal to start a run and the docs all read it.
//!
//! A setting that is not listed here, and is set, counts as missing: it might change the result.

use std::sync::Arc;

use pipeshed_connect::{Error, Family, Result, SERVICE_TYPES};
use pipeshed_expr::{Value, View};
use pipeshed_factory::{Activity, Factory, Kind, Pipeline, Resolved, Resource, ResourceKind};
use pipeshed_flow::Job;

use crate::execute::Work;
use crate::{copy, delete, lookup, metadata, validation};

/// Paths of settings, with `.` between levels. Each covers everything below it, and one with `=` only that value.
type Known = &'static [&'static str];

struct Supported {
    type_name: &'static str,
    settings: &'static [Known],
}

const SOURCE: Known = &[
    "source.sqlReaderQuery",
    "source.additionalColumns",
    "source.storeSettings.recursive",
    "source.storeSettings.wildcardFileName",
    "source.storeSettings.wildcardFolderPath",
    "source.storeSettings.prefix",
    "source.storeSettings.fileListPath",
    "source.storeSettings.modifiedDatetimeStart",
    "source.storeSettings.modifiedDatetimeEnd",
    "source.storeSettings.enablePartitionDiscovery",
    "source.storeSettings.partitionRootPath",
    "source.formatSettings.skipLineCount",
];
const TIME_FILTER: Known = &["storeSettings.modifiedDatetimeStart", "storeSettings.modifiedDatetimeEnd"];
const METADATA: Known = &["dataset", "fieldList", "storeSettings.recursive", "formatSettings.skipLineCount"];
const DELETE: Known = &[
    "dataset",
    "recursive",
    "enableLogging",
    "logStorageSettings",
    "storeSettings.recursive",
    "storeSettings.wildcardFileName",
    "storeSettings.prefix",
    "storeSettings.fileListPath",
];
const SINK: Known = &[
    "sink.preCopyScript",
    "sink.tableOption=autoCreate",
    "sink.writeBehavior=insert",
    "sink.storeSettings.copyBehavior",
    "sink.formatSettings.fileExtension",
    "sink.formatSettings.quoteAllText",
    "sink.formatSettings.filePattern=setOfObjects",
    "sink.formatSettings.filePattern=arrayOfObjects",
    "sink.formatSettings.maxRowsPerFile",
    "sink.formatSettings.fileNamePrefix",
];
const TRANSLATOR: Known = &[
    "translator.mappings.source.name",
    "translator.mappings.source.ordinal",
    "translator.mappings.source.path",
    "translator.mappings.sink.name",
    "translator.mappings.sink.path",
    "translator.collectionReference",
    "translator.mapComplexValuesToString",
    "translator.mappings.sink.ordinal",
    "translator.typeConversionSettings.allowDataTruncation",
    "translator.typeConversionSettings.treatBooleanAsNumber",
    "translator.typeConversionSettings.dateTimeFormat",
    "translator.typeConversionSettings.dateTimeOffsetFormat",
    "translator.typeConversionSettings.dateFormat",
    "translator.typeConversionSettings.timeFormat",
    "translator.typeConversionSettings.culture",
];
const LOCATION: Known =
    &["location.container", "location.fileSystem", "location.bucketName", "location.folderPath", "location.fileName"];
const TEXT: Known =
    &["columnDelimiter", "rowDelimiter", "quoteChar", "escapeChar", "firstRowAsHeader", "nullValue", "encodingName"];
const CODECS: Known = &["compressionCodec=gzip", "compressionCodec=bzip2", "compressionCodec=deflate"];
const COMPRESSION: Known =
    &["compression.type=gzip", "compression.type=bzip2", "compression.type=deflate", "compression.level"];
const TABLE: Known = &["schema", "table", "tableName"];

/// Names that are known at any level: they describe a column, or only tune how Azure does the work.
const ANYWHERE: Known = &[
    "type",
    "physicalType",
    "precision",
    "scale",
    "length",
    "format",
    "culture",
    "typeConversion",
    "queryTimeout",
    "isolationLevel",
    "partitionOption",
    "partitionSettings",
    "maxConcurrentConnections",
    "disableMetricsCollection",
    "sourceRetryCount",
    "sourceRetryWait",
    "sinkRetryCount",
    "sinkRetryWait",
    "writeBatchSize",
    "writeBatchTimeout",
    "sqlWriterUseTableLock",
    "allowPolyBase",
    "polyBaseSettings",
    "allowCopyCommand",
    "blockSizeInMB",
    "disableChunking",
    "useTempFileRename",
    "operationTimeout",
    "parallelCopies",
    "dataIntegrationUnits",
    "cloudDataMovementUnits",
    "enableStaging",
    "stagingSettings",
    "compressionLevel",
];

/// Control flow runs these itself.
const CONTROL_ACTIVITIES: Known = &[
    "ForEach",
    "IfCondition",
    "Switch",
    "Until",
    "Wait",
    "SetVariable",
    "AppendVariable",
    "Filter",
    "Fail",
    "ExecutePipeline",
];

type Run = fn(&mut Work<'_>) -> Result<()>;

const ACTIVITIES: &[(Supported, Run)] = &[
    (
        Supported {
            type_name: "Copy",
            settings: &[SOURCE, &["source.storeSettings.deleteFilesAfterCompletion"], SINK, TRANSLATOR],
        },
        copy::run,
    ),
    (Supported { type_name: "Lookup", settings: &[&["dataset", "firstRowOnly"], SOURCE] }, lookup::run),
    (Supported { type_name: "GetMetadata", settings: &[METADATA, TIME_FILTER] }, metadata::run),
    (Supported { type_name: "Delete", settings: &[DELETE, TIME_FILTER] }, delete::run),
    (
        Supported {
            type_name: "Validation",
            settings: &[&["dataset", "timeout", "sleep", "minimumSize", "childItems"]],
        },
        validation::run,
    ),
];

fn find<'a, T>(table: &'a [(Supported, T)], type_name: &str) -> Option<&'a (Supported, T)> {
    table.iter().find(|(known, _)| known.type_name.eq_ignore_ascii_case(type_name))
}

const DATASETS: &[(Supported, Family)] = &[
    (Supported { type_name: "DelimitedText", settings: &[LOCATION, TEXT, CODECS] }, Family::Files),
    (Supported { type_name: "Json", settings: &[LOCATION, &["encodingName"], COMPRESSION] }, Family::Files),
    (Supported { type_name: "Parquet", settings: &[LOCATION, &["compressionCodec"]] }, Family::Files),
    (Supported { type_name: "Binary", settings: &[LOCATION, COMPRESSION] }, Family::Files),
    (Supported { type_name: "AzureSqlTable", settings: &[TABLE] }, Family::Sql),
    (Supported { type_name: "AzureSqlMITable", settings: &[TABLE] }, Family::Sql),
    (Supported { type_name: "AzureSqlDWTable", settings: &[TABLE] }, Family::Sql),
    (Supported { type_name: "SqlServerTable", settings: &[TABLE] }, Family::Sql),
];

pub fn dataset_family(type_name: &str) -> Option<Family> {
    find(DATASETS, type_name).map(|(_, family)| *family)
}

/// Something that an activity needs and Pipeshed lacks.
pub struct Gap<'a> {
    pub what: String,
    pub pipeline: &'a Pipeline,
    pub activity: &'a Activity,
}

/// The gaps of one pipeline, without those of its children.
pub fn gaps<'a>(factory: &Factory, pipeline: &'a Pipeline, is_listed: &dyn Fn(&str) -> bool) -> Vec<Gap<'a>> {
    let mut found = Vec::new();
    for activity in &pipeline.activities {
        let Kind::Task(task) = &activity.kind else { continue };
        if task.replacement.is_some() {
            continue;
        }
        let settings = task.settings.outline();
        let mut missing = activity_gaps(&activity.type_name, &settings.get("typeProperties").unwrap_or_default());
        let is_supported = find(ACTIVITIES, &activity.type_name).is_some();
        let datasets =
            task.references.iter().filter(|reference| reference.kind == ResourceKind::Dataset && is_supported);
        for dataset in datasets.filter_map(|reference| factory.datasets.get(&reference.name)) {
            missing.extend(resource_gaps(factory, dataset, is_listed));
        }
        // The settings of a connector that is missing altogether say nothing more.
        if missing.iter().any(|what| what.ends_with(" dataset")) {
            missing.retain(|what| !what.contains(" setting "));
        }
        found.extend(missing.into_iter().map(|what| Gap { what, pipeline, activity }));
    }
    found
}

fn resource_gaps(factory: &Factory, dataset: &Arc<Resource>, is_listed: &dyn Fn(&str) -> bool) -> Vec<String> {
    if dataset.definition.is_unreadable {
        return Vec::new();
    }
    let properties = dataset.settings.outline().get("typeProperties").unwrap_or_default();
    // An environment may put a folder or a stand-in in the place of any linked service.
    let service = dataset.linked_service().filter(|reference| !is_listed(&reference.name));
    let service = service.and_then(|reference| factory.linked_services.get(&reference.name));
    let unknown = service.filter(|service| !service.type_name.is_empty() && Family::of(&service.type_name).is_none());
    dataset_gaps(&dataset.type_name, &properties)
        .into_iter()
        .chain(unknown.map(|service| format!("{} linked service", service.type_name)))
        .collect()
}

/// What runs a job. The same test is made again on its real values, which an expression may have hidden.
pub(crate) fn implementation(job: &Job) -> Result<Run> {
    let slots = ["typeProperties.dataset", "inputs.0", "outputs.0"];
    let datasets = slots.into_iter().filter_map(|slot| Resolved::in_slot(&job.references, slot));
    let of_datasets = datasets.flat_map(|dataset| dataset_gaps(dataset.type_name(), dataset.type_properties().value()));
    let gap = activity_gaps(&job.type_name, &job.input).into_iter().chain(of_datasets).next();
    match find(ACTIVITIES, &job.type_name) {
        Some((_, run)) if gap.is_none() => Ok(*run),
        _ => Err(Error::unsupported(format!("the {}", gap.unwrap_or_default()))),
    }
}

fn activity_gaps(type_name: &str, settings: &Value) -> Vec<String> {
    find(ACTIVITIES, type_name)
        .map_or_else(|| vec![format!("{type_name} activity")], |(known, _)| known.unknown_settings(settings))
}

fn dataset_gaps(type_name: &str, settings: &Value) -> Vec<String> {
    find(DATASETS, type_name)
        .map_or_else(|| vec![format!("{type_name} dataset")], |(known, _)| known.unknown_settings(settings))
}

impl Supported {
    fn unknown_settings(&self, settings: &Value) -> Vec<String> {
        let mut unknown = Vec::new();
        self.visit("", settings, &mut unknown);
        unknown.dedup();
        unknown.into_iter().map(|path| format!("{} setting {path}", self.type_name)).collect()
    }

    fn visit(&self, path: &str, value: &Value, unknown: &mut Vec<String>) {
        let (name, mut has_children, mut has_choices) =
            (path.rsplit('.').next().unwrap_or_default(), path.is_empty(), false);
        for known in self.settings.iter().copied().flatten() {
            let Some(rest) =
                known.get(..path.len()).filter(|start| start.eq_ignore_ascii_case(path)).map(|_| &known[path.len()..])
            else {
                continue;
            };
            match (rest.strip_prefix('='), value.as_str()) {
                _ if rest.is_empty() => return,
                (Some(choice), Some(text)) if text.eq_ignore_ascii_case(choice) || text.contains('@') => return,
                (choice, _) => {
                    (has_children, has_choices) =
                        (has_children || rest.starts_with('.'), has_choices || choice.is_some())
                }
            }
        }
        match value.view() {
            _ if !is_set(value) || (!has_choices && ANYWHERE.iter().any(|known| known.eq_ignore_ascii_case(name))) => {}
            View::Array(items) if has_children => items.iter().for_each(|item| self.visit(path, item, unknown)),
            View::Object(entries) if has_children => {
                for (key, child) in entries {
                    self.visit(format!("{path}.{key}").trim_start_matches('.'), child, unknown);
                }
            }
            // An expression for a whole section is looked at again once it has a value.
            _ if has_children => {}
            _ if has_choices => unknown.push(format!("{path}={value:?}").replace('"', "")),
            _ => unknown.push(path.to_owned()),
        }
    }
}

/// The designer writes out many settings that are off.
fn is_set(value: &Value) -> bool {
    match value.view() {
        View::Null | View::Bool(false) => false,
        View::String(text) => !["", "none", "false"].iter().any(|off| off.eq_ignore_ascii_case(text)),
        View::Array(items) => !items.is_empty(),
        View::Object(entries) => entries.values().any(is_set),
        _ => true,
    }
}

/// The tables in `docs/support.md`.
pub fn to_markdown() -> String {
    let code = |names: &mut dyn Iterator<Item = &str>| Vec::from_iter(names.map(|name| format!("`{name}`"))).join(", ");
    let row = |each: &Supported| {
        let settings = code(&mut each.settings.iter().copied().flatten().copied());
        format!("| `{}` | {settings} |\n", each.type_name)
    };
    let services = |family| code(&mut SERVICE_TYPES.iter().filter(|(_, own)| *own == family).map(|(name, _)| *name));
    format!(
        "## Activities\n\nControl flow, with all its settings: {}.\n\n| Activity | Settings |\n|---|---|\n{}\n\
         ## Datasets\n\n| Dataset | Settings |\n|---|---|\n{}\n\
         These are accepted at any level. They describe a column, or tune how Azure does the work: {}.\n\n\
         ## Linked services\n\n| Linked service | Runs on |\n|---|---|\n| {} | A folder |\n| {} | The [SQL stand-in](sql.md) |\n",
        code(&mut CONTROL_ACTIVITIES.iter().copied()),
        String::from_iter(ACTIVITIES.iter().map(|(activity, _)| row(activity))),
        String::from_iter(DATASETS.iter().map(|(dataset, _)| row(dataset))),
        code(&mut ANYWHERE.iter().copied()),
        services(Family::Files),
        services(Family::Sql),
    )
}
