//! What `verify` predicts comes true.

#[allow(dead_code, reason = "the tests of the binary use the rest")]
#[path = "../cli/diagnosing/cases.rs"]
mod cases;

use std::path::Path;

use cases::{CASES, Case, Dir};
use serde_json::Value;

use crate::harness::Broker;
use crate::harness::client::{Client, Isolation};
use crate::support::{copy_of, fixture};

/// The offsets and times of the committed records whose batches are sound.
fn sound_records(partition: &Path) -> Vec<(i64, i64)> {
    let records = kdump!("cat", partition, "--json").lines("record");
    records
        .iter()
        .map(|record| {
            (
                record["offset"].as_i64().unwrap(),
                record["timestamp"].as_i64().unwrap(),
            )
        })
        .collect()
}

/// Whether a reader, a seek or a search by time gets anything but the undamaged fixture's answer.
fn misleads(client: &mut Client, topic: &str) -> bool {
    let truth = sound_records(&fixture(&format!("kraft/{topic}-0")));
    let reads_wrong = |client: &mut Client, skipped: usize| {
        let consumed = client.consume(topic, 0, Some(truth[skipped].0), Isolation::ReadCommitted);
        consumed.error.is_some()
            || !consumed
                .records
                .iter()
                .map(|record| record.offset)
                .eq(truth[skipped..].iter().map(|record| record.0))
    };
    let times: Vec<_> = truth.iter().step_by(200).map(|record| record.1).collect();
    let firsts = times.iter().map(|time| {
        truth
            .iter()
            .find(|record| record.1 >= *time)
            .map(|record| record.0)
    });
    reads_wrong(client, 0)
        || (1290..1370)
            .step_by(20)
            .any(|skipped| reads_wrong(client, skipped))
        || !client
            .offsets_for_times(topic, 0, &times)
            .into_iter()
            .eq(firsts)
}

fn prove(case: &Case) -> Result<(), String> {
    let (_scratch, dir) = copy_of("kraft");
    (case.edit)(&Dir(dir.clone()));
    let findings = kdump!("verify", dir, "--json").lines("finding");
    let is_it = |finding: &&Value| {
        finding["code"] == case.finding[0] && finding["consequence"] == case.finding[2]
    };
    let finding = findings
        .iter()
        .find(is_it)
        .ok_or("verify does not predict it")?;
    let topic = if finding["topic"] == "payments" {
        "payments"
    } else {
        "orders"
    };
    let lost = finding["lost_first_offset"].as_i64().unwrap_or(0)
        ..=finding["lost_last_offset"].as_i64().unwrap_or(-1);
    let sound = sound_records(&dir.join(format!("{topic}-0")));
    let spared: Vec<_> = sound
        .iter()
        .map(|record| record.0)
        .filter(|offset| !lost.contains(offset))
        .collect();

    let broker = match (Broker::try_start(&dir, &[]), case.finding[2]) {
        (Err(_), "refuses_to_start") => return Ok(()),
        (Err(exited), _) => {
            return Err(format!(
                "the broker exited: {}",
                &exited.log[exited.log.len().saturating_sub(3000)..]
            ));
        }
        (Ok(_), "refuses_to_start") => return Err("the broker started".into()),
        (Ok(broker), _) => broker,
    };
    let mut client = broker.client();
    if case.finding[2] == "fails_reads" {
        return misleads(&mut client, topic)
            .then_some(())
            .ok_or("every answer was right".into());
    }
    let consumed = client.consume(topic, 0, None, Isolation::ReadCommitted);
    let served: Vec<_> = consumed
        .records
        .iter()
        .map(|record| record.offset)
        .filter(|offset| *offset < consumed.end)
        .collect();
    if served == spared && lost.is_empty() == (case.finding[2] != "loses_data") {
        return Ok(());
    }
    Err(format!(
        "{} records up to {:?} were served, for {} up to {:?}; {:?}",
        served.len(),
        served.last(),
        spared.len(),
        spared.last(),
        consumed.error
    ))
}

fn prove_all(consequences: &[&str]) {
    let cases: Vec<_> = CASES
        .iter()
        .filter(|case| case.on_broker && consequences.contains(&case.finding[2]))
        .collect();
    let failures: Vec<_> = cases
        .iter()
        .filter_map(|case| prove(case).err().map(|why| format!("{}: {why}", case.name)))
        .collect();
    assert!(
        !cases.is_empty() && failures.is_empty(),
        "{}",
        failures.join("\n")
    );
}

#[test]
fn the_broker_refuses_to_start() {
    prove_all(&["refuses_to_start"]);
}

#[test]
fn the_broker_loses_just_the_offsets_named() {
    prove_all(&["loses_data"]);
}

#[test]
fn the_broker_starts_and_misleads_consumers() {
    prove_all(&["fails_reads"]);
}

#[test]
fn the_broker_serves_every_sound_record() {
    prove_all(&["self_heals", "none"]);
}
