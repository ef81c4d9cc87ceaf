//! A tenant has every right on its own groups and topics, and none on `__consumer_offsets`.

use std::sync::Once;
use std::time::Duration;

use serde_json::json;

use crate::common::*;
use crate::rights::logged_in;
use crate::stage::{Pace, secure};

const TWO_DAYS: Duration = Duration::from_hours(48);

fn as_tenant(line: &str) -> Laglens {
    static GRANTED: Once = Once::new();
    let grant = "--operation All --resource-pattern-type prefixed --group tenant- --topic tenant-";
    GRANTED.call_once(|| _ = secure().cluster.tool(&format!("AclCommand --add --allow-principal User:tenant {grant}")));
    logged_in("tenant", line)
}

#[test]
fn old_records_do_not_prove_that_a_group_is_abandoned() {
    let kafka = &secure().cluster;
    kafka.create("tenant-archive", 1, &[]);
    kafka.producer(&[]).write_aged("tenant-archive", 0, 20_000, TWO_DAYS);
    ["tenant-job", "tenant-junk"].iter().for_each(|name| kafka.commit(name, "tenant-archive", &[1]));
    let (job, mut offset) = (kafka.consumer("tenant-job", &[]), 1);
    let _job = every(500, move || {
        offset += 1;
        commit(&job, "tenant-archive", [(0, offset)]);
    });

    let document = as_tenant("groups --group-regex ^tenant-j").json(0);
    for name in ["tenant-job", "tenant-junk"] {
        assert_has(group(&document, name), json!({"status": "warning"}));
    }
    as_tenant("check --group-regex ^tenant-job --max-lag 100").run().exits(1);
    as_tenant("check --group-regex ^tenant-junk").run().exits(3).says("nothing proves that this is abandoned");
    as_tenant("diagnose tenant-junk --window 2s").run().exits(0).never_says("delete-group");
    as_tenant("delete-group --group-regex ^tenant-j --idle-for 1h --execute").run().says("last commit is unknown");
    assert_eq!(as_tenant("--list --group-regex ^tenant-j").run().stdout, "tenant-job\ntenant-junk\n");
}

#[test]
fn a_paused_partition_is_named_although_its_member_commits() {
    let kafka = &secure().cluster;
    for name in ["tenant-paused", "tenant-well"] {
        kafka.stage(name, &[1, 1], &[1, 1]);
        kafka.producer(&[]).write_aged(name, 1, 50, Duration::from_secs(100));
    }
    let _running = [
        kafka.traffic("tenant-paused", &[1, 1]),
        kafka.traffic("tenant-well", &[1, 1]),
        kafka.member("tenant-paused", &[], Pace { chokes: |partition, _| partition == 1, ..Pace::QUICK }),
        kafka.member("tenant-well", &[], Pace::QUICK),
    ];
    ["tenant-paused", "tenant-well"].iter().for_each(|name| kafka.await_members(name, 1));
    let [check, diagnose] =
        ["check tenant-paused", "diagnose tenant-paused --json"].map(|line| as_tenant(line).spawn());
    as_tenant("check tenant-well").run().exits(0);
    assert!(matches!(check.finish().code, Some(1 | 3)));
    let finding = &diagnose.finish().exits(0).json()["groups"][0]["findings"][0];
    assert_has(finding, json!({"code": "stuck-partition"}));
    assert!(finding["summary"].as_str().unwrap().contains("at least"), "{finding:#}");
}
