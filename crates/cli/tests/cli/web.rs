//! Web and WebHook, on servers on loopback.

use std::io::Write;
use std::process::Command;

use base64::Engine;
use serde_json::{Value, json};

use crate::mock::{Mock, answer};
use crate::scratch::*;

#[test]
fn a_reply_becomes_the_output_as_on_azure() {
    let (scratch, bodies) =
        (Scratch::new(), [r#"{"n": 12345678901234567, "access_token": "t0ken-1"}"#, "[1]", "", "{oops"]);
    let server = Mock::new(move |asked, _| {
        answer(201, &[("x-seen", "a"), ("x-seen", "b")], bodies[asked.line[6..].parse::<usize>().unwrap()])
    });
    let post = |index| {
        with_settings(
            web(&format!("{index}"), "POST", &format!("{}/{index}", server.url)),
            json!({"body": {"a": "@add(1, 1)"}, "headers": {"X-Own": "é"}}),
        )
    };
    scratch.pipeline(Vec::from_iter((0..4).map(post)));
    let run = scratch.run();
    let outputs = json!(["0", "1", "2", "3"].map(|name| record(&run, name)["output"].clone()));
    assert_eq!(each(&outputs, "Response"), json!([null, "[1]", "", "{oops"]));
    assert_eq!(
        [
            &outputs[0]["n"],
            &outputs[0]["ADFHttpStatusCodeInResponse"],
            &outputs[0]["ADFWebActivityResponseHeaders"]["X-Seen"]
        ],
        [&json!(12_345_678_901_234_567_i64), &json!("201"), &json!("a;b")]
    );
    let first = &server.asked()[0];
    assert_eq!(
        (first.text(), first.header("content-type"), first.headers["x-own"].as_bytes()),
        (r#"{"a":2}"#, "application/json", "é".as_bytes())
    );
    scratch.assert_hides(&run, "t0ken-1");
}

#[test]
fn a_failure_names_its_cause() {
    let (scratch, silent) = (Scratch::new(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let server = Mock::new(|asked, _| match &asked.line[4..] {
        "/said" => answer(400, &[], r#"{"error": "no"}"#),
        "/large" => answer(200, &[], vec![b'a'; 65 << 20]),
        "/bytes" => answer(200, &[], vec![0xFF]),
        "/round" => answer(302, &[("location", "/round")], ""),
        _ => answer(401, &[], ""),
    });
    let (own, stalled) =
        (|path| format!("{}/{path}", server.url), format!("http://{}/?sig=hidden", silent.local_addr().unwrap()));
    for (url, code, words) in [
        (own("said"), "2108", r#"{"error": "no"}"#),
        (own("mute"), "2108", "'401 : Unauthorized'"),
        (own("large"), "2001", "64 MiB"),
        (own("bytes"), "2108", "not text"),
        (own("round"), "2108", "more than 10 times"),
        (stalled, "2108", "sent nothing for 1s"),
        ("https://far.invalid/a".into(), "2108", r#"[endpoints]: "https://far.invalid/" = "live""#),
    ] {
        scratch.pipeline([with_settings(
            web("W", "GET", &url),
            json!({"httpRequestTimeout": if url.contains("sig") { "00:00:01" } else { "00:01:00" }}),
        )]);
        let error = record(&scratch.fail(&[words]), "W")["error"].clone();
        assert!(error["errorCode"] == code && !error["message"].to_string().contains("hidden"), "{error}");
    }
}

#[test]
pub fn polling_waits_on_timers_and_keeps_credentials_at_home() {
    let (scratch, other) = (Scratch::new(), Mock::new(|_, _| answer(200, &[], r#"{"done": true}"#)));
    let elsewhere = format!("{}/result", other.url);
    let home = Mock::new(move |asked, earlier| match earlier {
        _ if asked.line == "PUT /moved" => answer(307, &[("location", &elsewhere)], ""),
        0 => answer(202, &[("location", "/job/1"), ("retry-after", "3600")], ""),
        1 => answer(202, &[], ""),
        _ => answer(302, &[("location", &elsewhere)], ""),
    });
    scratch.service("Vault", "AzureKeyVault", json!({"baseUrl": "https://shop.vault.invalid/"}));
    scratch.configure("[secrets]\nkey = \"other\"\nshop.key = \"s3cret/é\"");
    let login = json!({"body": "go", "headers": {"X-Key": "k"}, "authentication": {"type": "Basic", "username": "etl", "password": in_vault("key")}});
    scratch.pipeline([with_settings(web("W", "POST", &home.url), login.clone())]);
    let run = scratch.json(&["run", "P", "--fast"], 0);
    assert!(record(&run, "W")["output"]["done"] == true && run["durationInMs"].as_u64() >= Some(3_610_000));
    assert_eq!(home.lines(), ["POST /", "GET /job/1", "GET /job/1"]);
    let basic = format!("Basic {}", base64::engine::general_purpose::STANDARD.encode("etl:s3cret/é"));
    assert!(home.asked().iter().all(|asked| asked.header("authorization") == basic && asked.header("x-key") == "k"));
    assert!(
        matches!(&other.asked()[..], [only] if only.header("authorization").is_empty() && only.header("x-key").is_empty())
    );
    scratch.assert_hides(&run, "s3cret");

    scratch.pipeline([with_settings(web("W", "PUT", &format!("{}/moved", home.url)), login)]);
    scratch.fail(&["meant for another host"]);
    assert_eq!(other.asked().len(), 1);
}

#[test]
fn a_secret_stays_hidden_in_a_url_and_in_an_echo() {
    let (scratch, echo) = (Scratch::new(), Mock::new(|asked, _| answer(500, &[], asked.line.clone())));
    let get = with_settings(
        web("Get", "GET", "https://shop.vault.azure.net/secrets/api-key?api-version=7.0"),
        json!({"authentication": {"type": "MSI", "resource": "https://vault.azure.net"}}),
    );
    let url = format!("@concat('{}/', activity('Get').output.value)", echo.url);
    scratch.pipeline([get, after("Get", "Succeeded", web("Use", "GET", &url))]);
    scratch.fail(&["SecretNotFound", "PIPESHED_SECRET_API_KEY"]);
    scratch.write(".pipeshed/secrets.toml", "API-key = 'pa55 word'");
    let run = scratch.fail(&["GET /"]);
    std::fs::remove_file(scratch.path(".pipeshed/secrets.toml")).unwrap();
    assert_eq!(echo.lines(), ["GET /pa55%20word"]);
    scratch.assert_hides(&run, "pa55");
}

fn call_back(address: &str, body: &Value) -> String {
    let (host, path) = address.trim_start_matches("http://").split_once('/').unwrap();
    let (mut stream, body) = (std::net::TcpStream::connect(host).unwrap(), body.to_string());
    write!(stream, "POST /{path} HTTP/1.0\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
    std::io::read_to_string(stream).unwrap()[9..12].into()
}

#[test]
pub fn a_webhook_takes_one_callback() {
    let (scratch, (sender, statuses)) = (Scratch::new(), std::sync::mpsc::channel());
    let server = Mock::new(move |asked, _| {
        let body: Value = serde_json::from_slice(&asked.body).unwrap();
        let (address, said) = (
            body["callBackUri"].as_str().unwrap(),
            json!({"Output": {"rows": 3}, "StatusCode": body["status"], "Error": {"ErrorCode": "Mine", "Message": "It broke"}}),
        );
        sender.send([&format!("{address}0"), address, address].map(|address| call_back(address, &said))).unwrap();
        answer(202, &[], "")
    });
    let hook = |url: &str, status| {
        activity(
            "H",
            "WebHook",
            json!({"url": url, "method": "POST", "body": {"status": status}, "reportStatusOnCallBack": true}),
        )
    };
    scratch.pipeline([hook(&server.url, "200")]);
    assert_eq!(record(&scratch.run(), "H")["output"]["rows"], 3);
    assert_eq!(statuses.recv().unwrap(), ["404", "200", "404"]);
    scratch.pipeline([hook(&server.url, "403")]);
    assert_eq!(record(&scratch.fail(&["It broke"]), "H")["error"]["errorCode"], "Mine");
    scratch.configure("[endpoints]\n\"https://mute.invalid/\" = { status = 200 }");
    scratch.pipeline([hook("https://mute.invalid/", "200")]);
    assert_eq!(record(&scratch.json(&["run", "P", "--fast"], 1), "H")["status"], "TimedOut");
}

#[test]
#[ignore = "needs .ci/services"]
fn certificates_are_checked_on_both_sides() {
    let (scratch, folder) = (Scratch::new(), std::path::Path::new(&given("CA")).with_file_name(""));
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let openssl = |words: &str| {
        let mut command = Command::new("openssl");
        command
            .args(words.split(' '))
            .current_dir(&folder)
            .stdout(std::process::Stdio::piped())
            .stderr(std::process::Stdio::null())
            .spawn()
            .unwrap()
    };
    let pfx = openssl("pkcs12 -export -in ca.pem -inkey ca.key -passout pass:pw").wait_with_output().unwrap().stdout;
    let mut server = openssl(&format!(
        "s_server -www -accept 127.0.0.1:{port} -cert server.pem -key server.key -CAfile ca.pem -Verify 1"
    ));
    let mut lines = std::io::BufRead::lines(std::io::BufReader::new(server.stdout.take().unwrap()));
    assert!(lines.any(|line| line.unwrap().contains("ACCEPT")));
    let login = json!({"type": "ClientCertificate", "pfx": base64::engine::general_purpose::STANDARD.encode(pfx), "password": "pw"});
    let outcomes =
        [(json!({"authentication": login}), false), (json!({}), true), (json!({"authentication": login}), true)].map(
            |(settings, is_trusted)| {
                scratch.pipeline([with_settings(web("W", "GET", &format!("https://127.0.0.1:{port}/")), settings)]);
                let finished = finish(
                    scratch.command(&["run", "P", "--json"]).envs(is_trusted.then(|| ("SSL_CERT_FILE", given("CA")))),
                );
                record(&serde_json::from_str(&finished.out).unwrap(), "W")["error"]["errorCode"].clone()
            },
        );
    server.kill().and_then(|()| server.wait()).unwrap();
    assert_eq!(outcomes, ["2113", "2113", ""]);
}
