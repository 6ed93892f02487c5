//! Ordered, bounded parallel work. Apart from the S3 client, only this starts threads.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

/// The threads that a run may use. Pipelines inside pipelines draw on the same allowance.
#[derive(Clone, Debug)]
pub struct Threads {
    count: usize,
    spare: Arc<AtomicIsize>,
}

impl Threads {
    /// Allows `count` threads in all, of which the caller's own is one.
    pub fn new(count: usize) -> Self {
        let count = count.max(1);
        Self {
            count,
            spare: Arc::new(AtomicIsize::new(count as isize - 1)),
        }
    }

    /// How many threads may work at once.
    pub fn count(&self) -> usize {
        self.count
    }

    fn take(&self) -> bool {
        self.spare
            .fetch_update(Relaxed, Relaxed, |spare| {
                if spare > 0 { Some(spare - 1) } else { None }
            })
            .is_ok()
    }

    /// Runs `work` on each job and hands the results to `consume` on the calling thread, in the
    /// jobs' order. At most `window` results are held. Stops when `consume` breaks or fails.
    pub fn ordered<J, T: Send, E>(
        &self,
        window: usize,
        jobs: impl Iterator<Item = J> + Send,
        work: impl Fn(J) -> T + Sync,
        mut consume: impl FnMut(T) -> Result<ControlFlow<()>, E>,
    ) -> Result<(), E> {
        let helpers = jobs.size_hint().1.unwrap_or(usize::MAX).saturating_sub(1);
        let queue = Queue {
            jobs,
            results: VecDeque::new(),
            consumed: 0,
            closed: false,
            sleepers: 0,
        };
        let shared = Shared {
            queue: Mutex::new(queue),
            changed: Condvar::new(),
            window,
            threads: self,
        };
        std::thread::scope(|scope| {
            let _close = CloseOnDrop(&shared);
            for _ in (0..helpers).take_while(|_| self.take()) {
                // Without a helper the calling thread does all the work.
                let _ = std::thread::Builder::new().spawn_scoped(scope, || shared.help(&work));
            }
            while let Some(result) = shared.next_result(&work) {
                if consume(result)?.is_break() {
                    break;
                }
            }
            Ok(())
        })
    }

    /// The results of `work` on each job, in order.
    pub fn map<J, T: Send>(
        &self,
        jobs: impl Iterator<Item = J> + Send,
        work: impl Fn(J) -> T + Sync,
    ) -> Vec<T> {
        let mut results = Vec::with_capacity(jobs.size_hint().0);
        self.each(jobs, work, |result| results.push(result));
        results
    }

    /// Hands the result of `work` on each job to `consume`, in order, as soon as it is there.
    pub fn each<J, T: Send>(
        &self,
        jobs: impl Iterator<Item = J> + Send,
        work: impl Fn(J) -> T + Sync,
        mut consume: impl FnMut(T),
    ) {
        let Ok(()) = self.ordered(usize::MAX, jobs, work, |result| {
            consume(result);
            Ok::<_, std::convert::Infallible>(ControlFlow::Continue(()))
        });
    }
}

struct Queue<I, T> {
    jobs: I,
    /// A slot for each job that was started and not consumed.
    results: VecDeque<Option<T>>,
    consumed: usize,
    closed: bool,
    sleepers: usize,
}

struct Shared<'a, I, T> {
    queue: Mutex<Queue<I, T>>,
    changed: Condvar,
    window: usize,
    threads: &'a Threads,
}

type Guard<'a, I, T> = MutexGuard<'a, Queue<I, T>>;

impl<I: Iterator, T> Shared<'_, I, T> {
    fn lock(&self) -> Guard<'_, I, T> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wake(&self, queue: &Queue<I, T>) {
        if queue.sleepers > 0 {
            self.changed.notify_all();
        }
    }

    /// Does one job if there is room for its result, and else sleeps until something changes.
    fn step<'a>(
        &'a self,
        mut queue: Guard<'a, I, T>,
        work: &impl Fn(I::Item) -> T,
    ) -> Guard<'a, I, T> {
        if queue.closed || queue.results.len() >= self.window {
            queue.sleepers += 1;
            self.threads.spare.fetch_add(1, Relaxed);
            queue = self
                .changed
                .wait(queue)
                .unwrap_or_else(PoisonError::into_inner);
            self.threads.spare.fetch_sub(1, Relaxed);
            queue.sleepers -= 1;
        } else if let Some(job) = queue.jobs.next() {
            let number = queue.consumed + queue.results.len();
            queue.results.push_back(None);
            drop(queue);
            let result = work(job);
            queue = self.lock();
            let slot = number - queue.consumed;
            queue.results[slot] = Some(result);
            self.wake(&queue);
        } else {
            queue.closed = true;
        }
        queue
    }

    fn help(&self, work: &impl Fn(I::Item) -> T) {
        let mut queue = self.lock();
        while !queue.closed {
            queue = self.step(queue, work);
        }
        self.threads.spare.fetch_add(1, Relaxed);
    }

    fn next_result(&self, work: &impl Fn(I::Item) -> T) -> Option<T> {
        let mut queue = self.lock();
        loop {
            match queue.results.front() {
                Some(Some(_)) => {
                    queue.consumed += 1;
                    self.wake(&queue);
                    return queue.results.pop_front().flatten();
                }
                None if queue.closed => return None,
                _ => queue = self.step(queue, work),
            }
        }
    }
}

/// Sends the helpers home however the calling thread leaves.
struct CloseOnDrop<'a, 'b, I: Iterator, T>(&'a Shared<'b, I, T>);

impl<I: Iterator, T> Drop for CloseOnDrop<'_, '_, I, T> {
    fn drop(&mut self) {
        let mut queue = self.0.lock();
        queue.closed = true;
        self.0.wake(&queue);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicUsize;

    use super::*;

    #[test]
    fn results_keep_their_order_in_nested_pipelines() {
        let threads = Threads::new(4);
        let sums = threads.map(0..50u64, |n| threads.map(0..n, |m| m).iter().sum::<u64>());
        assert_eq!(sums, (0..50u64).map(|n| (0..n).sum()).collect::<Vec<u64>>());
        assert_eq!(threads.spare.load(Relaxed), 3);
    }

    #[test]
    fn work_stays_within_the_window_of_a_consumer_that_stops() {
        let started = AtomicUsize::new(0);
        let work = |n: usize| (started.fetch_add(1, Relaxed), n).1;
        let stop = |n| {
            if n == 10 {
                Err(n)
            } else {
                Ok(ControlFlow::Continue(()))
            }
        };
        assert_eq!(Threads::new(4).ordered(3, 0.., work, stop), Err(10));
        assert!(started.load(Relaxed) <= 14);
    }
}
