//! `ssh://` paths, with scripts in the place of ssh.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::{HERE, over, script, url};
use crate::clustering::{Trio, alarms, cluster};

fn urls(trio: &Trio) -> [String; 3] {
    [1, 2, 3].map(|id| url(&format!("node{id}"), &trio.node(id)))
}

#[test]
fn hosts_give_the_same_alarms_as_disks() {
    let trio = Trio::cut_off_in_sync();
    trio.shorten(2);
    trio.alter(3);
    let ssh = script(trio.scratch.path(), "my ssh", HERE);
    let [one, two, three] = urls(&trio);
    let run = over(&ssh, &[], &[&"verify", &one, &two, &three, &"--json"]).exits(1);
    assert_eq!(alarms(&run), alarms(&trio.verify()));
    assert!(
        run.text()
            .contains(&format!("\"file\":\"{two}/wide.plain-0\""))
    );
    let mixed = over(
        &ssh,
        &[],
        &[&"verify", &trio.node(1), &two, &three, &"--json"],
    );
    assert_eq!(alarms(&mixed), alarms(&run));
    over(&ssh, &[], &[&"diff", &one, &three]).exits(1);
    over(&ssh, &[], &[&"diff", &one, &three, &"--topic", &"wide.txn"]).exits(0);
    over(&ssh, &[], &[&"verify", &one, &three, &"--topic", &"absent"]).exits(2);
}

#[test]
fn a_host_that_fails_is_named_and_never_taken_for_empty() {
    let trio = Trio::stopped();
    let [one, two, three] = urls(&trio);
    let failures = [
        (
            "echo 'Connection refused' >&2; exit 255",
            "It said: Connection refused",
        ),
        ("exec sh -c absent-kdump", "Install kdump there"),
        (
            "echo 'kdump-serve 9.9.9 (protocol 7)'; exec cat",
            "another version of kdump: 9.9.9",
        ),
        (
            "echo \"error: unrecognized subcommand 'serve'\" >&2; exit 2",
            "an older one",
        ),
        ("exec yes", "did not"),
        ("sh -c \"$2\" | dd bs=1 count=300 2>/dev/null", "broke off"),
        (
            "sh -c \"$2\" </dev/null; echo 'sixteen bytes or more'",
            "cannot be used",
        ),
    ];
    for (number, (body, words)) in failures.into_iter().enumerate() {
        let body = format!("if [ \"$1\" = node3 ]; then {body}; exit; fi; {HERE}");
        let ssh = script(trio.scratch.path(), &format!("ssh-{number}"), &body);
        let run = over(&ssh, &[], &[&"verify", &one, &two, &three, &"--json"]).exits(2);
        assert!(
            run.stderr.contains("ssh://node3: ") && run.stderr.contains(words),
            "{}",
            run.stderr
        );
        assert_eq!(run.lines("broker").len(), 2);
        assert_eq!(alarms(&run), json!([]));
        assert_eq!(cluster(&run)["nodes_not_given"], json!([3]));
    }
}

#[test]
fn a_silent_host_is_given_up() {
    let scratch = tempfile::tempdir().unwrap();
    let silent = script(scratch.path(), "silent", "exec 3>&1; exec cat >/dev/null");
    let impatient = [("KDUMP_SSH_TIMEOUT", "1")];
    let run = over(&silent, &impatient, &[&"verify", &"ssh://node1/data"]).exits(2);
    assert!(run.stderr.contains("has not answered"), "{run:?}");
    let run = over(
        &silent,
        &[("KDUMP_SSH_TIMEOUT", "soon")],
        &[&"verify", &"ssh://node1/data"],
    );
    assert!(run.exits(2).stderr.contains("a number of seconds"));
}

#[test]
fn paths_and_hosts_stay_text() {
    let trio = Trio::stopped();
    let scratch = trio.scratch.path();
    let ssh = script(
        scratch,
        "ssh",
        &format!("cd \"$(dirname \"$0\")\"; echo \"$*\" >>calls; {HERE}"),
    );
    let odd = scratch.join("it's $(touch made); `touch made`\n*");
    fs::rename(trio.node(1), &odd).unwrap();
    over(&ssh, &[], &[&"verify", &url("kafka@node1", &odd)]).exits(0);
    for host in ["-v", "a b", "a;b"] {
        over(&ssh, &[], &[&"verify", &url(host, &odd)]).exits(2);
    }
    assert!(!scratch.join("made").exists());
    let calls = fs::read_to_string(scratch.join("calls")).unwrap();
    assert!(
        calls.starts_with("kafka@node1 ") && calls.lines().count() == 1,
        "{calls}"
    );
}

#[test]
fn each_configuration_reaches_only_its_own_node() {
    let trio = Trio::stopped();
    let scratch = trio.scratch.path();
    let configs = [1, 2, 3].map(|id| {
        let file = scratch.join(format!("{id}.properties"));
        let text = format!(
            "node.id={id}\nlog.dirs={}\nprocess.roles=broker,controller\n\
             controller.listener.names=CONTROLLER\n\
             controller.quorum.voters=1@127.0.0.1:1,2@127.0.0.1:2,3@127.0.0.1:3\n",
            trio.node(id).display()
        );
        fs::write(&file, text).unwrap();
        file
    });
    let body = "tee \"$(dirname \"$0\")/to-$1\" | sh -c \"$2\"";
    let ssh = script(scratch, "ssh", body);
    let [one, two, _] = urls(&trio);
    let far = |id: usize| url(&format!("node{id}"), &configs[id - 1]);
    let flag = &"--config";
    let runs = [
        over(
            &ssh,
            &[],
            &[&"verify", flag, &far(1), flag, &far(2), &"--json"],
        ),
        over(
            &ssh,
            &[],
            &[
                &"verify",
                &trio.node(1),
                &two,
                flag,
                &far(1),
                flag,
                &far(2),
                &"--json",
            ],
        ),
        over(
            &ssh,
            &[],
            &[
                &"verify",
                &one,
                &two,
                flag,
                &configs[0],
                flag,
                &configs[1],
                &"--json",
            ],
        ),
    ];
    for run in runs {
        let run = run.exits(0);
        assert_eq!(run.lines("broker").len(), 2);
        assert!(!run.text().contains("Without --config"), "{}", run.text());
    }
    let sent = String::from_utf8_lossy(&fs::read(scratch.join("to-node2")).unwrap()).into_owned();
    assert!(sent.contains("2.properties\",[") && !sent.contains("1.properties\",["));
    let unused = over(&ssh, &[], &[&"verify", &one, &two, flag, &configs[2]]).exits(2);
    assert!(unused.stderr.contains("was not used"), "{unused:?}");
}

#[test]
fn the_wrapper_runs_kubectl_or_docker_in_the_place_of_ssh() {
    let trio = Trio::stopped();
    let scratch = trio.scratch.path();
    let wrapper = Path::new(env!("CARGO_MANIFEST_DIR")).join("deploy/kdump-exec");
    let note_and_run = "echo \"${0##*/} $*\" >\"$(dirname \"$0\")/call\"
        while [ \"$1\" != sh ]; do shift; done; exec \"$@\"";
    for tool in ["kubectl", "docker"] {
        script(scratch, tool, note_and_run);
    }
    let path = format!("{}:{}", scratch.display(), std::env::var("PATH").unwrap());
    let cases = [
        ("kubectl", "kafka-0", "kubectl exec -i kafka-0 -- sh -c "),
        (
            "kubectl -n prod",
            "kafka@kafka-0",
            "kubectl -n prod exec -i -c kafka kafka-0 -- sh -c ",
        ),
        (
            "docker",
            "root@broker",
            "docker exec -i -u root broker sh -c ",
        ),
    ];
    for (tool, host, call) in cases {
        let ssh = format!("'{}' {tool}", wrapper.display());
        let node = url(host, &trio.node(1));
        over(ssh.as_ref(), &[("PATH", &path)], &[&"verify", &node]).exits(0);
        let made = fs::read_to_string(scratch.join("call")).unwrap();
        assert!(made.starts_with(call), "{made}");
    }
}
