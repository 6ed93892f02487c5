//! Each system call that changes a disk is a step. Tests stop a run at every one of them in turn.

use std::io;
use std::path::Path;

use crate::error::{At, Result};

/// Takes one step on `path`.
pub(super) fn step<T>(path: &Path, act: impl FnOnce() -> io::Result<T>) -> Result<T> {
    #[cfg(debug_assertions)]
    planned_failure().at(path)?;
    if crate::store::is_interrupted() {
        return Err(io::Error::other("kdump was interrupted")).at(path);
    }
    act().at(path)
}

/// In a debug build, `KDUMP_FAIL_AT=kill:N` ends the process at step N with no clean-up, and
/// `KDUMP_FAIL_AT=full:N` makes that step and all later ones fail as on a full disk.
#[cfg(debug_assertions)]
fn planned_failure() -> io::Result<()> {
    use std::sync::LazyLock;
    use std::sync::atomic::AtomicU64;
    use std::sync::atomic::Ordering::Relaxed;

    static TAKEN: AtomicU64 = AtomicU64::new(0);
    static PLAN: LazyLock<Option<(bool, u64)>> = LazyLock::new(|| {
        let (how, step) = std::env::var("KDUMP_FAIL_AT")
            .ok()?
            .split_once(':')
            .map(|(how, step)| (how == "kill", step.parse()))?;
        Some((how, step.ok()?))
    });
    match PLAN.filter(|(_, step)| TAKEN.fetch_add(1, Relaxed) >= *step) {
        Some((true, _)) => std::process::exit(2),
        Some((false, _)) => Err(io::ErrorKind::StorageFull.into()),
        None => Ok(()),
    }
}
