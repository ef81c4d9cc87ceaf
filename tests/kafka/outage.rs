//! What laglens asks of a cluster that is down, turns its password down or throttles it.

use std::time::{Duration, Instant};

use crate::common::*;
use crate::stage::{Listener, SECRET, forward, secure, shared};

#[test]
fn connections_and_logins_are_few_during_an_outage() {
    let (secure, address) = (secure(), secure().address(Listener::Secure));
    let set_password = |password: &str| {
        let credential = format!("SCRAM-SHA-512=[password={password}]");
        secure.cluster.tool(&format!(
            "ConfigCommand --alter --entity-type users --entity-name rotated --add-config {credential}"
        ));
    };
    set_password(SECRET);
    let (end, balancer) = forward(secure.cluster.port + Listener::Secure as u16);
    let settings = format!(
        "security.protocol=SASL_SSL\nssl.ca.location=root.pem\nsasl.mechanism=SCRAM-SHA-512\nsasl.username=rotated\nsasl.password={SECRET}"
    );
    let line = format!("serve --group-regex ^safe$ --age --interval 100ms --timeout 3s --connect-to {address}={end}");
    let (running, page) = serving(secure.laglens(&line, Listener::Secure, settings));
    let await_health = || eventually("a whole look", || get(&page, "/metrics").1.contains("laglens_complete 1"));
    // Gives the connections a second. A busy machine can only lower that.
    let rate_once_cut = || {
        let started = Instant::now();
        balancer.lock().unwrap().cut();
        std::thread::sleep(Duration::from_secs(20));
        let connections = balancer.lock().unwrap().connections;
        assert!(connections > 0 && get(&page, "/metrics").1.contains("laglens_complete 0"), "{}", running.stderr());
        connections as f64 / started.elapsed().as_secs_f64()
    };
    await_health();
    balancer.lock().unwrap().has_no_backend = true;
    let connections = rate_once_cut();
    balancer.lock().unwrap().has_no_backend = false;
    await_health();
    set_password("another");
    // Each of these connections is a failed login.
    let logins = rate_once_cut();
    set_password(SECRET);
    await_health();
    println!("a second: {connections:.2} connections, {logins:.2} failed logins");
    assert!(connections < 3.0 && logins < 0.8, "a second: {connections} connections, {logins} failed logins");
    running.signal("TERM").finish().exits(0).says("rejected the user name or password");
}

#[test]
fn a_request_quota_is_waited_for_and_named() {
    let kafka = shared();
    kafka.stage("quota", &[10], &[4]);
    (0..20).for_each(|number| kafka.commit(&format!("quota-{number}"), "quota", &[4]));
    kafka.tool("ConfigCommand --alter --entity-type clients --entity-name slowed --add-config request_percentage=0.2");
    eventually("a look that is throttled", || {
        let run = kafka.laglens("groups --group-regex ^quota -X client.id=slowed --json -v").run();
        let document = run.exits(0).never_says("left to librdkafka").json();
        assert_eq!(document["groups"].as_array().unwrap().len(), 21);
        document["notes"].to_string().contains("request quota")
    });
}
