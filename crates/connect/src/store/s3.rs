//! Amazon S3, and the stores that speak its API.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::multipart::{MultipartStore, PartId};
use object_store::path::Path;
use object_store::{BackoffConfig, ClientOptions, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, RetryConfig};
use tokio::sync::{Mutex, OnceCell};
use url::Url;

use super::remote::{Opened, Part, Ranges, Service, Staged, changed, key_prefix, not_empty, split_key};
use super::{Entry, FORBIDDEN, NOT_SIGNED_IN, Scope, StorePath, WriteOptions};
use crate::live::LiveService;
use crate::network::{self, Fault, with_causes};
use crate::{Error, Result};

const KEYS: [&str; 6] = ["accessKeyId", "secretAccessKey", "sessionToken", "serviceUrl", "forcePathStyle", "region"];
const PAGE_SIZE: usize = if cfg!(test) { 7 } else { 1000 };

pub struct Buckets {
    template: AmazonS3Builder,
    options: ClientOptions,
    /// None for Amazon's own.
    endpoint: Option<Url>,
    bucket_is_in_host: bool,
    region: Option<String>,
    clients: Mutex<HashMap<String, Arc<AmazonS3>>>,
}

fn failure(error: object_store::Error) -> Error {
    use object_store::Error::{PermissionDenied, Precondition, Unauthenticated};
    let text = with_causes(&error);
    // The rest of a server's XML repeats the request, and with it the key's name and a session's token.
    let (start, reply) = text.split_once("<?xml").or(text.split_once("<Error>")).unwrap_or((&text, ""));
    let element = |name| Some(reply.split_once(&format!("<{name}>"))?.1.split_once('<')?.0);
    let message = format!("{start}{}", Vec::from_iter(["Code", "Message"].into_iter().filter_map(element)).join(": "));
    match error {
        Precondition { .. } => changed(),
        // The answer to a HEAD has no body to say more.
        PermissionDenied { .. } if matches!(element("Code"), None | Some("AccessDenied")) => {
            Error::new(FORBIDDEN, message)
        }
        PermissionDenied { .. } | Unauthenticated { .. } => Error::new(NOT_SIGNED_IN, message),
        _ => Error::new("S3OperationFailed", message),
    }
}

fn if_found<T>(result: object_store::Result<T>) -> Result<Option<T>> {
    match result {
        Err(object_store::Error::NotFound { .. }) => Ok(None),
        Err(error) if with_causes(&error).contains("<Code>NoSuchBucket<") => Ok(None),
        result => result.map(Some).map_err(failure),
    }
}

fn entry(path: StorePath, object: ObjectMeta) -> Entry {
    // A listing has fractions of a second where a single object's headers have none.
    let modified = jiff::Timestamp::from_second(object.last_modified.timestamp()).ok();
    Entry { path, is_folder: false, size: object.size, modified, created: None, version: object.e_tag }
}

impl Buckets {
    pub fn new(service: &LiveService) -> Result<Buckets> {
        service.check_overrides(&KEYS)?;
        let address = match service.type_name.to_ascii_lowercase().as_str() {
            "amazons3" => service.text("serviceUrl")?,
            "googlecloudstorage" => service.text("serviceUrl")?.or(Some("https://storage.googleapis.com".into())),
            _ => Some(service.required("serviceUrl")?),
        };
        let parse = |text: String| Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let invalid = || service.invalid("Its 'serviceUrl' is no https:// address.");
        let endpoint = address.map(|text| parse(text).ok_or_else(invalid)).transpose()?;
        let endpoint = endpoint.filter(|url| url.domain() != Some("s3.amazonaws.com"));
        let host = endpoint.as_ref().and_then(Url::domain).unwrap_or_default();
        // As in s3.eu-west-1.amazonaws.com, which other makers copy.
        let is_region = |label: &&str| label.find('-') == Some(2) && label.ends_with(|end: char| end.is_ascii_digit());
        let in_host = host.split('.').map(|label| label.trim_start_matches("s3-")).find(is_region);
        let region = service.text("region")?.or(in_host.map(str::to_owned));

        let backoff =
            BackoffConfig { init_backoff: network::FIRST_BACKOFF, max_backoff: network::LONGEST_BACKOFF, base: 2.5 };
        let retry = RetryConfig {
            backoff,
            max_retries: network::RETRIES as usize,
            retry_timeout: network::REQUEST_TIMEOUT * (network::RETRIES + 1),
        };
        let options = ClientOptions::new()
            .with_allow_http(endpoint.as_ref().is_some_and(|url| url.scheme() == "http"))
            .with_connect_timeout(network::CONNECT_TIMEOUT)
            .with_timeout(network::REQUEST_TIMEOUT);
        // Without keys the library would ask the machine's metadata service for some.
        let mut template = AmazonS3Builder::new()
            .with_access_key_id(service.required("accessKeyId")?)
            .with_secret_access_key(service.required("secretAccessKey")?)
            .with_disable_bulk_delete(true)
            .with_client_options(options.clone())
            .with_retry(retry);
        if let Some(token) = service.text("sessionToken")? {
            template = template.with_token(token);
        }
        let is_compatible = service.type_name.eq_ignore_ascii_case("AmazonS3Compatible");
        let bucket_is_in_host = is_compatible && host.contains('.') && !service.flag("forcePathStyle")?;
        Ok(Buckets { template, options, endpoint, bucket_is_in_host, region, clients: Mutex::default() })
    }

    async fn locate(&self, path: &StorePath) -> Result<(Arc<AmazonS3>, Path)> {
        let (bucket, key) = split_key(path)?;
        // It goes into a host's name.
        if !bucket.chars().all(|each| each.is_ascii_alphanumeric() || "-._".contains(each)) {
            return Err(Error::setting(format!("'{bucket}' is no name for a bucket.")));
        }
        let key = Path::parse(key).map_err(|error| Error::new("InvalidPath", error.to_string()))?;
        let mut clients = self.clients.lock().await;
        if !clients.contains_key(bucket) {
            clients.insert(bucket.to_owned(), Arc::new(self.client(bucket).await?));
        }
        Ok((clients[bucket].clone(), key))
    }

    async fn client(&self, bucket: &str) -> Result<AmazonS3> {
        let ask_amazon = || async {
            object_store::aws::resolve_bucket_region(bucket, &self.options).await.map_err(|error| {
                match failure(error) {
                    error if error.message.contains("not found") => Fault::Lasting(error),
                    error => Fault::Passing(error, None),
                }
            })
        };
        let region = match (&self.region, &self.endpoint) {
            (Some(region), _) => region.clone(),
            (None, Some(_)) => "us-east-1".into(),
            (None, None) => network::retry(ask_amazon).await?,
        };
        let builder = self.template.clone().with_bucket_name(bucket).with_region(region);
        match self.endpoint.as_ref().map(|url| url.as_str().trim_end_matches('/')) {
            None => builder.with_virtual_hosted_style_request(!bucket.contains('.')),
            Some(url) if self.bucket_is_in_host => builder
                .with_virtual_hosted_style_request(true)
                .with_endpoint(url.replacen("://", &format!("://{bucket}."), 1)),
            Some(url) => builder.with_endpoint(url),
        }
        .build()
        .map_err(failure)
    }

    async fn object(&self, path: &StorePath) -> Result<Option<Entry>> {
        let (client, key) = self.locate(path).await?;
        let found = if key.is_root() { None } else { if_found(client.head(&key).await)? };
        Ok(found.map(|object| entry(path.clone(), object)))
    }

    /// None if the bucket is not there. With a `limit` it stops once it has so many.
    async fn entries(&self, folder: &StorePath, scope: Scope<'_>, limit: Option<usize>) -> Result<Option<Vec<Entry>>> {
        let (client, key) = self.locate(folder).await?;
        let (prefix, bucket) =
            (key_prefix(key.as_ref()) + scope.start, StorePath::default().with(&folder.parts()[..1]));
        let path = |key: &Path| bucket.with(key.as_ref().split('/'));
        let (mut entries, mut page_token) = (Vec::new(), None);
        loop {
            let (delimiter, max_keys) = ((!scope.is_recursive).then_some("/".into()), limit.or(Some(PAGE_SIZE)));
            let options = PaginatedListOptions { delimiter, max_keys, page_token, ..Default::default() };
            let Some(page) = if_found(client.list_paginated(Some(&prefix), options).await)? else { return Ok(None) };
            entries.extend(page.result.common_prefixes.iter().map(|key| Entry::folder(path(key))));
            entries.extend(page.result.objects.into_iter().map(|object| entry(path(&object.location), object)));
            page_token = page.page_token;
            if page_token.is_none() || limit.is_some_and(|limit| entries.len() >= limit) {
                return Ok(Some(entries));
            }
        }
    }
}

#[async_trait]
impl Service for Buckets {
    fn address(&self, path: &StorePath) -> String {
        format!("{}/{path}", self.endpoint.as_ref().map_or("s3:/", |url| url.as_str().trim_end_matches('/')))
    }

    async fn find(&self, path: &StorePath) -> Result<Option<Entry>> {
        if let Some(entry) = self.object(path).await? {
            return Ok(Some(entry));
        }
        let entries = self.entries(path, Scope::default(), Some(1)).await?;
        Ok(entries.filter(|entries| path.parts().len() < 2 || !entries.is_empty()).map(|_| Entry::folder(path.clone())))
    }

    async fn list(&self, folder: &StorePath, scope: Scope<'_>) -> Result<Option<Vec<Entry>>> {
        let entries = self.entries(folder, scope, None).await?;
        let Some(mut entries) = entries.filter(|entries| folder.parts().len() < 2 || !entries.is_empty()) else {
            return Ok(None);
        };
        entries.retain(|entry| entry.path != *folder);
        // The library drops the slash that ends a folder's marker, which then looks like an empty file.
        let empty = entries.iter_mut().filter(|entry| entry.size == 0 && !entry.is_folder);
        for entries in Vec::from_iter(empty).chunks_mut(16) {
            let objects =
                futures_util::future::try_join_all(entries.iter().map(|entry| self.object(&entry.path))).await?;
            entries.iter_mut().zip(objects).for_each(|(entry, object)| entry.is_folder = object.is_none());
        }
        Ok(Some(entries))
    }

    async fn open(self: Arc<Self>, path: &StorePath, head: u64) -> Result<Option<Opened>> {
        let (client, key) = self.locate(path).await?;
        let got = match client.get_opts(&key, GetOptions::new().with_range(Some(0..head))).await {
            // An empty object has no range, and servers differ in how they say so.
            Err(object_store::Error::Generic { .. })
                if client.head(&key).await.is_ok_and(|object| object.size == 0) =>
            {
                client.get(&key).await
            }
            got => got,
        };
        let Some(got) = if_found(got)? else { return Ok(None) };
        let object = got.meta.clone();
        let head = got.bytes().await.map_err(failure)?;
        Ok(Some(Opened { size: object.size, head, rest: Arc::new(Pinned { client, object }) }))
    }

    async fn stage(self: Arc<Self>, path: &StorePath, _: &WriteOptions) -> Result<Arc<dyn Staged>> {
        let (client, key) = self.locate(path).await?;
        Ok(Arc::new(Multipart { client, key, id: OnceCell::new(), parts: Mutex::default() }))
    }

    async fn delete(&self, entry: &Entry) -> Result<bool> {
        if entry.is_folder {
            let inside =
                self.list(&entry.path, Scope { is_recursive: true, ..Scope::default() }).await?.unwrap_or_default();
            return if inside.iter().all(|each| each.is_folder) { Ok(false) } else { Err(not_empty()) };
        }
        // S3 answers the same whether or not the object was there.
        let (client, key) = self.locate(&entry.path).await?;
        Ok(self.object(&entry.path).await?.is_some() && if_found(client.delete(&key).await)?.is_some())
    }
}

/// One version of an object.
struct Pinned {
    client: Arc<AmazonS3>,
    object: ObjectMeta,
}

#[async_trait]
impl Ranges for Pinned {
    async fn read(&self, range: Range<u64>) -> Result<Bytes> {
        let options = GetOptions::new().with_range(Some(range)).with_if_match(self.object.e_tag.clone());
        let got = if_found(self.client.get_opts(&self.object.location, options).await)?.ok_or_else(changed)?;
        got.bytes().await.map_err(failure)
    }
}

struct Multipart {
    client: Arc<AmazonS3>,
    key: Path,
    id: OnceCell<String>,
    parts: Mutex<BTreeMap<usize, PartId>>,
}

impl Multipart {
    async fn id(&self) -> Result<&String> {
        self.id.get_or_try_init(|| self.client.create_multipart(&self.key)).await.map_err(failure)
    }
}

#[async_trait]
impl Staged for Multipart {
    async fn put(&self, part: Part) -> Result<()> {
        let put = self.client.put_part(&self.key, self.id().await?, part.index, part.bytes.into()).await;
        self.parts.lock().await.insert(part.index, put.map_err(failure)?);
        Ok(())
    }

    async fn commit(&self, last: Part) -> Result<()> {
        if last.index == 0 {
            return self.client.put(&self.key, last.bytes.into()).await.map(drop).map_err(failure);
        }
        self.put(last).await?;
        let parts = self.parts.lock().await.values().cloned().collect();
        self.client.complete_multipart(&self.key, self.id().await?, parts).await.map(drop).map_err(failure)
    }

    async fn discard(&self) -> Result<()> {
        let Some(id) = self.id.get() else { return Ok(()) };
        self.client.abort_multipart(&self.key, id).await.map_err(failure)
    }
}
