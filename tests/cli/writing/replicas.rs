//! `salvage --from`, with replicas that are damaged, behind or diverged themselves.

use serde_json::json;

use super::salvage::{ranges, salvage, zero};
use super::*;
use crate::support::frames;

/// A partition with ten batches of two records for each seed and leader epoch, of which some are then zeroed.
fn replica(parts: &[(u32, u32)], zeroed: &[usize]) -> (TempDir, PathBuf) {
    let (scratch, dir) = new_partition();
    for (seed, epoch) in parts {
        write(
            &dir,
            &format!(
                "--append --generate 20 --batch-records 2 --seed {seed} --leader-epoch {epoch}"
            ),
            "",
        )
        .exits(0);
    }
    let log = &files(&dir, "log")[0];
    let batches = frames(log);
    zeroed.iter().for_each(|number| zero(log, batches[*number]));
    (scratch, dir)
}

#[test]
fn each_replica_gives_what_it_has() {
    let history = [(1, 0), (2, 1)];
    let [sound, own, first, second] =
        [&[][..], &[3, 4, 5], &[4], &[3, 5]].map(|zeroed| replica(&history, zeroed));
    let (run, _) = salvage(&own.1, &[&first.1]);
    assert_eq!(
        (ranges(&run, "filled"), ranges(&run, "lost")),
        (json!([[6, 7], [10, 11]]), json!([[8, 9]]))
    );
    assert!(salvage(&own.1, &[&first.1, &second.1]).1 == log_bytes(&sound.1));
}

#[test]
fn a_replica_that_is_behind_or_has_diverged_gives_only_the_common_history() {
    let own = replica(&[(1, 0), (2, 1)], &[9, 10]);
    for (parts, diverges) in [
        (&[(1, 0)][..], false),
        (&[(1, 0), (3, 0)], true),
        (&[(1, 0), (3, 2)], true),
    ] {
        let (run, _) = salvage(&own.1, &[&replica(parts, &[]).1]);
        assert_eq!(
            (ranges(&run, "filled"), ranges(&run, "lost")),
            (json!([[18, 19]]), json!([[20, 21]]))
        );
        assert_eq!(!run.lines("diverged").is_empty(), diverges);
    }
}

#[test]
fn another_log_with_the_same_offsets_and_epochs_gives_nothing() {
    let (run, _) = salvage(&replica(&[(1, 0)], &[4]).1, &[&replica(&[(2, 0)], &[]).1]);
    assert_eq!(
        (ranges(&run, "diverged"), ranges(&run, "lost")),
        (json!([[8, 9]]), json!([[8, 9]]))
    );
}
