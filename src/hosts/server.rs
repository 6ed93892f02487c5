//! The side that answers. It shows that it is alive while it works.

use std::io::{self, Write};
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::frame::{self, Frame, Reply, Request};
use super::service::Service;
use crate::error::{Error, Result};

const PULSE: Duration = Duration::from_millis(500);
/// A check that reads no byte for this long has met a disk that hangs.
const LONGEST_STALL: Duration = Duration::from_secs(600);

/// A request, as the host gets it.
pub struct Asked {
    request: Request,
    pub raw: Vec<u8>,
}

impl Asked {
    /// The part of kdump that the request is for.
    pub fn service(&self) -> Service {
        self.request.service
    }

    /// The request, in the type of its service.
    pub fn body<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(self.request.body.get())
            .map_err(|cause| Error::Worded(format!("The request cannot be read: {cause}.")))
    }
}

/// The reply to a request that was carried out.
pub struct Answer(Frame);

impl Answer {
    /// A reply with this JSON, and these raw bytes after it.
    pub fn new(body: &impl Serialize, raw: Vec<u8>) -> Self {
        let json = serde_json::to_vec(&Reply::Done(body)).expect("a reply has only plain values");
        Self(Frame { json, raw })
    }
}

fn failure(message: String) -> Frame {
    let json = serde_json::to_vec(&Reply::<()>::Failed(message)).expect("a text is plain");
    let raw = Vec::new();
    Frame { json, raw }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What the host is doing.
#[derive(Clone, Copy, Default)]
enum Phase {
    #[default]
    Waiting,
    /// Work that changes nothing, and when it last made progress.
    Reading(Instant),
    /// Work that may change a disk. It is finished even if the caller goes away.
    Working,
}

/// How the present request is getting on.
#[derive(Clone, Default)]
pub struct Progress(Arc<Mutex<Phase>>);

impl Progress {
    /// Declares that this request changes nothing. The process then ends at once if its caller goes
    /// away, or if [`Self::note`] is not called for minutes.
    pub fn watch(&self) {
        *locked(&self.0) = Phase::Reading(Instant::now());
    }

    /// Notes that the work goes on.
    pub fn note(&self) {
        if let Phase::Reading(last) = &mut *locked(&self.0) {
            *last = Instant::now();
        }
    }
}

/// Standard output without its lock, which the thread that runs a command holds throughout.
struct Output;

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(rustix::io::write(io::stdout().as_fd(), bytes)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Answers the requests on standard input, until that ends.
pub fn serve(progress: &Progress, mut answer: impl FnMut(Asked) -> Result<Answer>) -> Result<()> {
    let out = Arc::new(Mutex::new(Output));
    frame::write_greeting(&mut *locked(&out)).map_err(Error::Output)?;
    let pulse = {
        let (out, progress) = (out.clone(), progress.clone());
        move || show_life(&out, &progress)
    };
    thread::Builder::new().spawn(pulse).map_err(Error::Output)?;

    let unreadable = |cause: &dyn std::fmt::Display| {
        Error::Worded(format!(
            "The input cannot be read: {cause}. Only another kdump talks to `kdump serve`."
        ))
    };
    let mut input = io::stdin().lock();
    while let Some(frame) = Frame::read(&mut input).map_err(|cause| unreadable(&cause))? {
        let request = serde_json::from_slice(&frame.json).map_err(|cause| unreadable(&cause))?;
        let raw = frame.raw;
        *locked(&progress.0) = Phase::Working;
        let reply = match answer(Asked { request, raw }) {
            Ok(Answer(reply)) => reply,
            Err(error) => failure(error.to_string()),
        };
        *locked(&progress.0) = Phase::Waiting;
        reply.write(&mut *locked(&out)).map_err(Error::Output)?;
    }
    Ok(())
}

fn show_life(out: &Mutex<Output>, progress: &Progress) {
    loop {
        thread::sleep(PULSE);
        let phase = *locked(&progress.0);
        let is_stalled = matches!(phase, Phase::Reading(last) if last.elapsed() > LONGEST_STALL);
        let frame = match is_stalled {
            true => failure("No byte could be read for ten minutes. A disk may hang.".into()),
            false => Frame::default(),
        };
        let is_heard = frame.write(&mut *locked(out)).is_ok();
        // The lock keeps a request from starting while the process ends.
        let phase = locked(&progress.0);
        if !matches!(*phase, Phase::Working) && (is_stalled || !is_heard) {
            std::process::exit(2);
        }
    }
}
