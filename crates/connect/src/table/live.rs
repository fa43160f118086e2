//! The Table service's REST API.

use std::collections::HashSet;

use futures_util::{StreamExt, TryStreamExt};
use indexmap::IndexMap;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::HeaderMap;
use reqwest::{Method, StatusCode};

use super::{Entity, TableName, Tables, invalid, keys_of};
use crate::live::LiveService;
use crate::network::{self, Fault};
use crate::storage_account::Account;
use crate::{Control, Error, Result};

/// The service's limits for one change of several entities, which must share their partition.
const GROUP_ENTITIES: usize = 100;
const GROUP_BYTES: usize = 2 << 20;
const HELD_BYTES: usize = 16 << 20;
const PARTITIONS_AT_ONCE: usize = 16;
const JSON: &str = "application/json";

pub struct LiveTables {
    http: reqwest::Client,
    account: Account,
}

/// Each with its row key.
type Changes = Vec<(String, String)>;

fn encoded(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

fn refusal(status: impl std::fmt::Display, body: &str) -> Error {
    let said = body.find("{\"odata.error").and_then(|start| {
        serde_json::Deserializer::from_str(&body[start..]).into_iter::<serde_json::Value>().next()?.ok()
    });
    let (code, message) =
        said.as_ref().map(|said| (&said["odata.error"]["code"], &said["odata.error"]["message"]["value"])).unzip();
    let said =
        [code, message].map(|part| part.and_then(|part| part.as_str()?.lines().next()).unwrap_or_default()).join(": ");
    Error::new(
        "AzureTableOperationFailed",
        format!("The Table service answered {status}. {}", said.trim_matches([':', ' '])).trim(),
    )
}

impl LiveTables {
    pub fn of(service: &LiveService) -> Result<LiveTables> {
        Ok(LiveTables { account: Account::of(service, "table")?, http: network::http_client()? })
    }

    fn url(&self, rest: &str) -> String {
        format!("{}/{rest}", self.account.endpoint.as_str().trim_end_matches('/'))
    }

    /// Each of its requests may be repeated.
    async fn send(
        &self,
        method: Method,
        rest: &str,
        content_type: &str,
        body: &str,
    ) -> Result<(StatusCode, HeaderMap, String)> {
        let headers = [
            ("x-ms-version", "2020-12-06"),
            ("accept", "application/json;odata=minimalmetadata"),
            ("dataserviceversion", "3.0"),
            ("content-type", content_type),
        ];
        let attempt = || async {
            let request =
                headers.iter().fold(self.http.request(method.clone(), self.url(rest)), |request, (name, value)| {
                    request.header(*name, *value)
                });
            let mut reply =
                self.http.execute(self.account.sign_for_tables(request.body(body.to_owned()).build()?).await?).await?;
            let (status, headers) = (reply.status(), std::mem::take(reply.headers_mut()));
            let text = String::from_utf8(reply.bytes().await?.into()).map_err(invalid)?;
            // Deleting a table takes the service 40 seconds or more.
            let pause = (status == 409 && text.contains("\"TableBeingDeleted\"")).then_some(network::LONG_PAUSE);
            match matches!(status.as_u16(), 408 | 429 | 500 | 502..=504)
                || text.contains("\nHTTP/1.1 50")
                || pause.is_some()
            {
                true => Err(Fault::Passing(refusal(status, &text), pause)),
                false => Ok((status, headers, text)),
            }
        };
        network::retry(attempt).await
    }

    /// In their order, since a later one may change the same entity.
    async fn write_partition(&self, changes: Changes) -> Result<()> {
        let (mut changes, boundary) = (changes.iter().peekable(), uuid::Uuid::new_v4());
        while changes.peek().is_some() {
            let (mut keys, mut parts) = (HashSet::new(), String::new());
            while let Some((_, change)) =
                changes.next_if(|(key, _)| keys.len() < GROUP_ENTITIES && parts.len() < GROUP_BYTES && keys.insert(key))
            {
                parts += &format!(
                    "--changeset_{boundary}\r\nContent-Type: application/http\r\nContent-Transfer-Encoding: binary\r\n\r\n{change}\r\n"
                );
            }
            let body = format!(
                "--batch_{boundary}\r\nContent-Type: multipart/mixed; boundary=changeset_{boundary}\r\n\r\n{parts}--changeset_{boundary}--\r\n--batch_{boundary}--\r\n"
            );
            let (status, _, text) = self
                .send(Method::POST, "$batch", &format!("multipart/mixed; boundary=batch_{boundary}"), &body)
                .await?;
            // The reply to the whole is 202 even where a change is refused.
            let statuses = Vec::from_iter(text.lines().filter_map(|line| line.strip_prefix("HTTP/1.1 ")));
            if statuses.iter().filter(|own| own.starts_with('2')).count() != keys.len() {
                return Err(refusal(statuses.first().map_or(status.to_string(), |own| own.to_string()), &text));
            }
        }
        Ok(())
    }
}

impl Tables for LiveTables {
    fn query(
        &self,
        table: &TableName,
        filter: Option<&str>,
        visit: &mut dyn FnMut(Entity) -> Result<()>,
        control: &Control,
    ) -> Result<bool> {
        #[derive(serde::Deserialize)]
        struct Page {
            value: Vec<Entity>,
        }
        let (first, mut further) = (
            format!(
                "{}()?{}",
                table.0,
                filter.map(|filter| format!("$filter={}", encoded(filter))).unwrap_or_default()
            ),
            String::new(),
        );
        loop {
            let (status, headers, text) =
                network::wait(control, self.send(Method::GET, &format!("{first}{further}"), JSON, ""))?;
            match status {
                StatusCode::OK => {
                    serde_json::from_str::<Page>(&text).map_err(invalid)?.value.into_iter().try_for_each(&mut *visit)?
                }
                StatusCode::NOT_FOUND if text.contains("TableNotFound") && further.is_empty() => return Ok(false),
                _ => return Err(refusal(status, &text)),
            }
            let next = |key: &str| {
                Some(format!("&{key}={}", encoded(headers.get(format!("x-ms-continuation-{key}"))?.to_str().ok()?)))
            };
            further = ["NextPartitionKey", "NextRowKey"].into_iter().filter_map(next).collect();
            if further.is_empty() {
                return Ok(true);
            }
        }
    }

    fn write(
        &self,
        table: &TableName,
        entities: &mut dyn Iterator<Item = Result<Entity>>,
        merges: bool,
        control: &Control,
    ) -> Result<()> {
        let (status, _, text) = network::wait(
            control,
            self.send(Method::POST, "Tables", JSON, &format!("{{\"TableName\":\"{}\"}}", table.0)),
        )?;
        // A login may be allowed to write to a table and not to create one.
        if !status.is_success() && !matches!(status.as_u16(), 403 | 409) {
            return Err(refusal(status, &text));
        }
        let mut entities = entities.peekable();
        while entities.peek().is_some() {
            let (mut partitions, mut bytes) = (IndexMap::<String, Changes>::new(), 0);
            while let Some(entity) = entities.next_if(|_| bytes < HELD_BYTES).transpose()? {
                let [partition, row] = keys_of(&entity).map(|key| encoded(&key.replace('\'', "''")));
                let url = self.url(&format!("{}(PartitionKey='{partition}',RowKey='{row}')", table.0));
                let change = format!(
                    "{} {url} HTTP/1.1\r\nContent-Type: {JSON}\r\nAccept: {JSON};odata=minimalmetadata\r\nDataServiceVersion: 3.0\r\n\r\n{}",
                    if merges { "MERGE" } else { "PUT" },
                    serde_json::Value::from(entity)
                );
                bytes += change.len();
                partitions.entry(partition).or_default().push((row, change));
            }
            let writes = futures_util::stream::iter(partitions.into_values()).map(Ok);
            network::wait(
                control,
                writes.try_for_each_concurrent(PARTITIONS_AT_ONCE, |changes| self.write_partition(changes)),
            )?;
        }
        Ok(())
    }
}
