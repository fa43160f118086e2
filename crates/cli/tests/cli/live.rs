//! Live linked services. Each is a server on loopback, from `.ci/services`, or is never reached.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use base64::Engine;
use serde_json::{Value, json};

use crate::scratch::*;

pub const STORES: &str = r#"
    Blob = { use = "live", serviceEndpoint = "${@BLOB_ENDPOINT}", accountKey = "${@BLOB_KEY}" }
    S3 = { use = "live", type = "AmazonS3", serviceUrl = "${@S3_ENDPOINT}", accessKeyId = "${@S3_KEY_ID}", secretAccessKey = "${@S3_SECRET}" }
    Far = { use = "live", type = "Sftp", host = "127.0.0.1", port = "${@SFTP_PORT}", userName = "${@SFTP_USER}", password = "${@SFTP_PASSWORD}", hostKeyFingerprint = "${@SFTP_FINGERPRINT}" }
"#;

pub fn on(scratch: &Scratch, service: &str, kind: &str, folder: &str, settings: Value) -> Side {
    let mut properties = json!({"location": {"folderPath": folder}});
    if kind == "DelimitedText" {
        properties["firstRowAsHeader"] = true.into();
    }
    (scratch.dataset(kind, service, properties), settings)
}

#[test]
fn a_live_service_does_not_run_beside_a_stand_in_that_nobody_asked_for() {
    let scratch = Scratch::seeded();
    scratch.pipeline([copy("C", scratch.csv("a.csv"), scratch.table("T", json!({})))]);
    scratch.write("environments/local.toml", "[linked-services]\nLake = \"live\"\n");
    scratch.refuse(&["run", "P"], &["'Lake' is live", "\"Db\" = "]);
    scratch.write("environments/local.toml", "[linked-services]\nLake = \"live\"\nDb = \"local\"\n");
    scratch.refuse(&["run", "P"], &["'Lake'", "azure-identity"]);
}

#[test]
fn a_file_server_is_its_folder_and_ignores_case() {
    let scratch = Scratch::new();
    scratch.write("share/in/A.CSV", "n\n1\n");
    scratch.resource(
        "linkedService",
        "Share",
        json!({"type": "FileServer", "typeProperties": {"host": scratch.path("share")}}),
    );
    scratch.write("environments/local.toml", "default = \"live\"");
    scratch.pipeline([lookup(
        "L",
        on(&scratch, "Share", "DelimitedText", ".\\in", json!({"storeSettings": {"fileFilter": "*.csv"}})),
    )]);
    assert_eq!(record(&scratch.run(), "L")["output"]["value"], json!([{"n": "1"}]));
}

#[test]
#[ignore = "needs .ci/services"]
fn files_pass_through_every_kind_of_server() {
    let scratch = Scratch::new();
    let rows =
        String::from_iter((0..600_000_u64).map(|number| format!("{:x}\n", number.wrapping_mul(0x9E37_79B9_7F4A_7C15))));
    scratch.write("lake/data/in/large.csv", format!("n\n{rows}"));
    (0..20).for_each(|number| scratch.write(&format!("lake/data/in/small/{number}.csv"), format!("n\n{number}\n")));
    let factorys_own =
        json!({"connectionString": "AccountName=pond;EndpointSuffix=invalid", "encryptedCredential": "x"});
    scratch.resource("linkedService", "Blob", json!({"type": "AzureBlobStorage", "typeProperties": factorys_own}));
    scratch.write("environments/local.toml", IN_PLACE.to_owned() + &STORES.replace('@', "PIPESHED_TEST_"));
    let (bucket, plain) = (given("S3_BUCKET") + "/passing", || json!({}));
    let moved = || json!({"storeSettings": {"deleteFilesAfterCompletion": true}});
    let marked = json!({"storeSettings": {"metadata": [{"name": "seen", "value": "$$LASTMODIFIED"}]}});
    let verified = |copy| with_settings(copy, json!({"validateDataConsistency": true}));
    let far = || on(&scratch, "Far", "Parquet", "passing", plain());
    let steps = [
        verified(copy(
            "1",
            scratch.file("Binary", "in/", plain()),
            on(&scratch, "Blob", "Binary", "passing/in", marked),
        )),
        copy(
            "2",
            on(&scratch, "Blob", "DelimitedText", "passing/in", plain()),
            on(&scratch, "S3", "Parquet", &bucket, plain()),
        ),
        verified(copy(
            "3",
            on(&scratch, "S3", "Binary", &bucket, moved()),
            on(&scratch, "Far", "Binary", "passing", plain()),
        )),
        copy("4", far(), scratch.table("T", json!({"tableOption": "autoCreate"}))),
        activity(
            "5",
            "Delete",
            json!({"dataset": on(&scratch, "Blob", "Binary", "passing/in", plain()).0, "recursive": true}),
        ),
        activity("6", "Delete", json!({"dataset": far().0, "recursive": true})),
        activity("7", "GetMetadata", json!({"dataset": far().0, "fieldList": ["exists"]})),
        activity(
            "8",
            "GetMetadata",
            json!({"dataset": on(&scratch, "S3", "Binary", &format!("{bucket}/small/1.parquet"), plain()).0, "fieldList": ["exists"]}),
        ),
    ];
    let chained = steps
        .into_iter()
        .enumerate()
        .map(|(before, step)| if before == 0 { step } else { after(&before.to_string(), "Succeeded", step) });
    scratch.pipeline(Vec::from_iter(chained));
    let run = scratch.run();
    let output = |name, key| record(&run, name)["output"][key].clone();
    assert_eq!([output("3", "filesWritten"), output("5", "filesDeleted"), output("6", "filesDeleted")], [21, 21, 21]);
    assert_eq!([output("7", "exists"), output("8", "exists")], [false, false]);
    assert_eq!(scratch.sql("SELECT COUNT(*) AS n FROM T"), json!([{"n": 600_020}]));
    assert!(!run.to_string().contains(&given("BLOB_KEY")));
}

/// Answers as App Service's identity endpoint does, with a token whose claims Azurite accepts.
fn identity_endpoint() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/token", listener.local_addr().unwrap());
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let (audience, issuer) = ("https://storage.azure.com", "https://sts.windows.net/test/");
    let claims = json!({"aud": audience, "iss": issuer, "iat": now - 60, "nbf": now - 60, "exp": now + 3600});
    let [head, claims] = [json!({"alg": "none"}), claims]
        .map(|part| base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(part.to_string()));
    let token = format!("{head}.{claims}.x");
    let body = json!({"access_token": token, "expires_on": (now + 3600).to_string(), "token_type": "Bearer", "resource": audience});
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let request = String::from_iter(
                BufReader::new(&client).lines().map_while(Result::ok).take_while(|line| !line.is_empty()),
            );
            assert_mentions(&request, &["storage.azure.com", "proof"]);
            write!(client, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{body}").unwrap();
        }
    });
    address
}

#[test]
#[ignore = "needs .ci/services"]
fn a_managed_identity_signs_in_over_tls_that_is_verified() {
    let scratch = Scratch::new();
    scratch.write("lake/data/in/a.csv", "n\n1\n");
    scratch.resource(
        "linkedService",
        "Far",
        json!({"type": "AzureBlobFS", "typeProperties": {"url": given("BLOB_TLS_ENDPOINT")}}),
    );
    scratch.write("environments/local.toml", format!("azure-identity = \"managed\"\n{IN_PLACE}Far = \"live\""));
    let far = || on(&scratch, "Far", "DelimitedText", "signed", json!({}));
    scratch.pipeline([copy("C", scratch.csv("in/"), far()), after("C", "Succeeded", lookup("L", far()))]);
    let mut command = scratch.command(&["run", "P", "--json"]);
    // With exactly these two, the library asks that endpoint and no other.
    command.env_clear().envs([("IDENTITY_ENDPOINT", &*identity_endpoint()), ("IDENTITY_HEADER", "proof")]);
    assert_mentions(&finish(&mut command).out, &["\"Failed\"", "certificate"]);
    let finished = finish(command.env("SSL_CERT_FILE", given("CA")));
    assert_eq!(
        record(&serde_json::from_str(&finished.out).unwrap(), "L")["output"]["value"],
        json!([{"n": "1"}]),
        "{finished:#?}"
    );
}
