//! `watch` and `serve`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

use rdkafka::types::RDKafkaApiKey as Api;
use rdkafka::types::RDKafkaRespErr::*;

use crate::common::*;
use crate::mock::Mock;

#[test]
fn a_pipe_gets_a_document_a_line_or_one_table_after_another() {
    let run = laglens("watch --demo --count 3 --interval 50ms --json").run().exits(0);
    let windows: Vec<_> = run.stdout.lines().map(|line| document(line)["window_seconds"].is_number()).collect();
    assert_eq!(windows, [false, true, true]);
    let run = Mock::mixed().laglens("watch g --topic t --count 3 --interval 50ms --json").run().exits(0);
    assert_eq!(["note: members", "note:"].map(|it| run.stderr.matches(it).count()), [1, 1], "{run}");
    let run = laglens("watch --demo --count 2 --interval 50ms").run().exits(0).never_says("\u{1b}");
    assert_eq!(run.stdout.matches("TOTAL-LAG").count(), 2);
}

#[test]
fn watch_ends_on_a_signal_or_a_closed_pipe() {
    let running = laglens("watch --demo --json").spawn();
    eventually("a line", || running.stdout().contains('\n'));
    running.signal("TERM").finish().exits(0);
    let mut child = laglens("watch --demo --json --interval 20ms --count 5000")
        .0
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    document(&BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap());
    assert_eq!(child.wait().unwrap().code(), Some(0));
}

#[test]
fn the_screen_answers_its_keys_and_is_restored() {
    let terminal = Terminal::run(laglens("watch --demo --interval 100ms"), 80, 24);
    terminal.shows("stuck-partition: The commit on orders/1");
    for (keys, text) in [
        ("\r", "Commit 480"),
        ("f", "a poison pill"),
        ("G", "--skip-record"),
        ("hh/ana\r", "1 of 1"),
        ("hs", "by lag"),
        ("G", "7 of 7"),
        ("p", "PAUSED"),
        ("p?", "This help"),
    ] {
        terminal.press(keys);
        terminal.shows(text);
    }
    terminal.press(" ");
    for (cols, rows) in [(3, 2), (140, 40)] {
        terminal.resize(cols, rows);
        terminal.press("k");
    }
    terminal.shows("TREND");
    terminal.press("q");
    let screen = terminal.exits(0);
    assert!(!screen.alternate_screen() && !screen.hide_cursor());
}

#[test]
fn an_outage_shows_the_age_of_the_data() {
    let mock = Mock::with(1, &[10], &[4]);
    let terminal = Terminal::run(mock.laglens("watch g --topic t --interval 100ms"), 80, 24);
    terminal.shows("Total lag 6");
    mock.cluster.broker_down(1).unwrap();
    terminal.shows("cannot measure");
    terminal.shows("data is 2s old");
    terminal.shows("Total lag 6");
    mock.cluster.broker_up(1).unwrap();
    mock.commit("g", "t", &[9]);
    terminal.shows("Total lag 1");
    terminal.signal("TERM");
    assert!(!terminal.exits(0).alternate_screen());
}

/// The broker answers the first requests of a look, and hangs up on a later one.
#[test]
fn an_outage_in_the_middle_of_a_look_keeps_the_last_lag_on_screen() {
    for request in [Api::OffsetFetch, Api::ListOffsets] {
        let mock = Mock::with(1, &[10], &[4]);
        let terminal = Terminal::run(mock.laglens("watch g --topic t --interval 100ms --timeout 2s"), 80, 24);
        terminal.shows("Total lag 6");
        mock.cluster.request_errors(request, &[RD_KAFKA_RESP_ERR__TRANSPORT; 5000]);
        terminal.shows("cannot measure");
        terminal.shows("Total lag 6");
    }
}

#[test]
fn the_screen_shows_a_group_without_lag_if_it_has_nothing_better_or_a_right_is_gone() {
    let mock = Mock::with(1, &[10], &[4]);
    mock.cluster.request_errors(Api::ListOffsets, &[RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION; 5000]);
    let terminal = Terminal::run(mock.laglens("watch g --topic t --interval 100ms --timeout 2s"), 80, 24);
    terminal.shows("Lag unknown");
    mock.cluster.clear_request_errors(Api::ListOffsets);
    terminal.shows("Total lag 6");
    mock.cluster.request_errors(Api::OffsetFetch, &[RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED; 5000]);
    terminal.shows("Lag unknown");
}

#[test]
fn metrics_have_kafka_exporters_names_and_no_unknowns() {
    let mock = Mock::mixed();
    mock.commit("a\"b\\c\nd", "t", &[1]);
    mock.laglens("describe --topic t -o prometheus")
        .arg("a\"b\\c\nd")
        .run()
        .exits(0)
        .says(r#"{consumergroup="a\"b\\c\nd","#);
    let run = mock.laglens("describe g --topic t --no-age -o prometheus").run().exits(0);
    insta::assert_snapshot!(run.stdout.rsplit_once(' ').unwrap().0.replace(&mock.bootstrap, "BROKER"));
}

#[test]
fn serve_drops_what_it_no_longer_knows() {
    const LAG: &str = "kafka_consumergroup_lag{consumergroup=\"g\",topic=\"t\",partition=\"0\"} 6\n";
    let mock = Mock::with(1, &[10], &[4]);
    let (running, address) = serving(mock.laglens("serve g --topic t --interval 100ms"));
    let _idle: Vec<_> = (0..20).map(|_| TcpStream::connect(&address).unwrap()).collect();
    eventually("the lag", || get(&address, "/metrics").1.contains(LAG));
    assert_eq!([get(&address, "/healthz").0, get(&address, "/").0], [200, 404]);
    let (mut socket, mut reply) = (TcpStream::connect(&address).unwrap(), String::new());
    socket.write_all(b"\x00\xff\r\n\r\n").unwrap();
    socket.read_to_string(&mut reply).unwrap();
    assert!(reply.starts_with("HTTP/1.1 400"));

    mock.cluster.broker_down(1).unwrap();
    eventually("ill health", || get(&address, "/healthz").0 == 503);
    let (_, metrics) = get(&address, "/metrics?x=1");
    assert!(
        !metrics.contains("kafka_") && metrics.contains("laglens_complete 0") && metrics.contains("last_success"),
        "{metrics}"
    );
    mock.cluster.broker_up(1).unwrap();
    eventually("the lag again", || get(&address, "/metrics").1.contains(LAG));
    laglens(&format!("serve --demo --listen {address}")).run().exits(2).says("cannot listen");
    running.signal("INT").finish().exits(0).says("everything is measured again");
}

#[test]
fn clients_that_never_read_lock_nobody_out() {
    // A long name on many partitions makes a page that no socket's buffer can hold.
    let (mock, group) = (Mock::with(1, &[1; 60], &[0]), "g".repeat(30_000));
    mock.commit(&group, "t", &[0; 60]);
    let (_running, address) = serving(mock.laglens("serve --topic t --no-age --interval 1h").arg(group));
    eventually("the first look", || get(&address, "/healthz").0 == 200);
    let stall = |_| {
        let mut socket = TcpStream::connect(&address).unwrap();
        socket.write_all(b"GET /metrics HTTP/1.1\r\n\r\n").unwrap();
        socket
    };
    let _stalled: Vec<_> = (0..140).map(stall).collect();
    assert_eq!(get(&address, "/healthz").0, 200);
    assert!(get(&address, "/metrics").1.contains("laglens_complete 1"));
}

#[test]
fn an_oversized_request_gets_431() {
    let (_running, address) = serving(laglens("serve --demo"));
    for headers in [format!("Cookie: {}\r\n", "x".repeat(100_000)), "A: b\r\n".repeat(101)] {
        let (mut socket, mut reply) = (TcpStream::connect(&address).unwrap(), String::new());
        write!(socket, "GET /metrics HTTP/1.1\r\n{headers}\r\n").unwrap();
        socket.read_to_string(&mut reply).unwrap();
        assert!(reply.starts_with("HTTP/1.1 431"), "{reply}");
    }
}

#[test]
fn status_has_the_findings_and_no_key() {
    let (_serve, address) = serving(laglens("serve --demo --interval 100ms"));
    eventually("a finding", || get(&address, "/status").1.contains("stuck-partition"));
    let (status, metrics) = (get(&address, "/status").1, get(&address, "/metrics").1);
    assert!(group(&document(&status), "orders-service")["partitions"].is_null());
    assert!(status.contains("offset 480") && !status.contains("orders-480"), "{status}");
    assert!(
        metrics.contains(r#"laglens_group_finding{consumergroup="orders-service",code="stuck-partition""#),
        "{metrics}"
    );
}

#[test]
fn a_page_is_compressed_only_when_the_client_asks() {
    let (_serve, address) = serving(laglens("serve --demo --interval 1h"));
    eventually("a look", || get(&address, "/healthz").0 == 200);
    let plain = get(&address, "/metrics").1;
    for (codings, is_compressed) in
        [("gzip", true), ("br, GZIP ; q=0.5", true), ("gzip;q=0", false), ("identity", false)]
    {
        let (mut socket, mut reply) = (std::net::TcpStream::connect(&address).unwrap(), Vec::new());
        write!(socket, "GET /metrics HTTP/1.1\r\naccept-encoding: {codings}\r\n\r\n").unwrap();
        socket.read_to_end(&mut reply).unwrap();
        let (head, body) = reply.split_at(reply.windows(4).position(|it| it == b"\r\n\r\n").unwrap() + 4);
        assert_eq!(String::from_utf8_lossy(head).contains("Content-Encoding: gzip"), is_compressed, "{codings}");
        let body: Box<dyn Read> =
            if is_compressed { Box::new(flate2::read::GzDecoder::new(body)) } else { Box::new(body) };
        assert_eq!(std::io::read_to_string(body).unwrap(), plain);
    }
}

#[test]
fn the_series_of_partitions_can_be_dropped() {
    let kinds = [
        "kafka_consumergroup_lag_sum{",
        "kafka_topic_partition_leader{",
        "kafka_consumergroup_lag{",
        "laglens_partition_",
    ];
    for (kept, which) in (1..).zip(["none", "topics", "kafka", "all"]) {
        let (_serve, address) = serving(laglens("serve --demo --partition-series").arg(which));
        eventually("a look", || get(&address, "/healthz").0 == 200);
        let page = get(&address, "/metrics").1;
        assert_eq!(Vec::from_iter(kinds.into_iter().filter(|kind| page.contains(kind))), kinds[..kept], "{which}");
    }
}
