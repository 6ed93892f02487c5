//! The side that asks: it starts `kdump serve` on a host, and waits no longer than the host shows
//! life.

use std::collections::BTreeMap;
use std::env;
use std::io::{self, BufReader, Read};
use std::process::{Child, ChildStderr, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::frame::{self, Frame, Reply, Request};
use super::service::Service;
use super::url::Host;
use crate::error::{Error, Result};
use crate::store::{Access, Keys, Store};

const DEFAULT_TIMEOUT_SECONDS: u64 = 60;
/// How long `ssh` is given to say why, once its output has ended.
const LAST_WORDS: Duration = Duration::from_secs(2);
const MOST_STDERR_BYTES: usize = 2000;

/// A connection that is not open yet, is open, or has failed for good in these words.
type Slot = Option<Result<Connection, String>>;

static HOSTS: Mutex<BTreeMap<Host, Arc<Mutex<Slot>>>> = Mutex::new(BTreeMap::new());
static FIRST_FAILURE: OnceLock<String> = OnceLock::new();

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Sends a request with some raw bytes, and gives the reply with its own. Calls to different hosts
/// run side by side. Once a connection has failed, every further call to that host fails at once.
pub fn call<T: DeserializeOwned>(
    host: &Host,
    service: Service,
    request: &impl Serialize,
    raw: Vec<u8>,
) -> Result<(T, Vec<u8>)> {
    let body = serde_json::value::to_raw_value(request).expect("a request has only plain values");
    let json = serde_json::to_vec(&Request { service, body }).expect("the body is JSON already");

    let slot = locked(&HOSTS).entry(host.clone()).or_default().clone();
    let mut slot = locked(&slot);
    let exchanged = match slot.get_or_insert_with(|| Connection::open(host)) {
        Ok(connection) => connection.exchange(Frame { json, raw }),
        Err(failure) => Err(failure.clone()),
    };
    let parsed = exchanged.and_then(|frame| match serde_json::from_slice(&frame.json) {
        Ok(reply) => Ok((reply, frame.raw)),
        Err(cause) => Err(format!("Its reply cannot be read: {cause}.")),
    });
    match parsed {
        Ok((Reply::Done(reply), raw)) => Ok((reply, raw)),
        Ok((Reply::Failed(message), _)) => Err(Error::Worded(format!("{host}: {message}"))),
        Err(failure) => {
            let message = format!("{host}: {failure}");
            *slot = Some(Err(failure));
            FIRST_FAILURE.get_or_init(|| message.clone());
            Err(Error::Worded(message))
        }
    }
}

/// The first connection that failed. A run with one is not complete, whoever made do without it.
pub fn first_failure() -> Option<Error> {
    FIRST_FAILURE.get().cloned().map(Error::Worded)
}

/// What the thread that reads a host's output has met.
enum Heard {
    Greeting(String),
    Reply(Frame),
    /// The output ended, or had no greeting.
    End,
    Garbage(io::Error),
}

struct Connection {
    child: Child,
    /// The words that started it, for messages.
    transport: String,
    remote: String,
    is_greeted: bool,
    timeout: Duration,
    requests: Sender<Frame>,
    heard: Receiver<Heard>,
    last_heard: Arc<Mutex<Instant>>,
    stderr: Receiver<Vec<u8>>,
}

fn setting(name: &str, default: &str) -> String {
    match env::var(name) {
        Ok(value) if !value.trim().is_empty() => value,
        _ => default.into(),
    }
}

fn timeout() -> Result<Duration, String> {
    let text = setting("KDUMP_SSH_TIMEOUT", &DEFAULT_TIMEOUT_SECONDS.to_string());
    match text.trim().parse() {
        Ok(seconds @ 1..) => Ok(Duration::from_secs(seconds)),
        _ => Err(format!(
            "KDUMP_SSH_TIMEOUT is {text:?}. Set it to a number of seconds."
        )),
    }
}

/// A setting is a command line, such as `sudo -u kafka kdump`. The path of a program may have
/// spaces too, so a setting that names a file of this machine is one word.
fn as_command(setting: &str) -> String {
    let store = Store::anywhere(Access::Read, Keys::in_files(Vec::new()));
    match setting.contains('/') && store.exists(setting.as_ref()) {
        true => format!("'{}'", setting.replace('\'', r"'\''")),
        false => setting.into(),
    }
}

impl Connection {
    fn open(host: &Host) -> Result<Self, String> {
        let timeout = timeout()?;
        let transport = setting("KDUMP_SSH", "ssh");
        let remote = setting("KDUMP_REMOTE", "kdump");
        // The host is an argument of its own, and no path is in the command. Paths go in requests.
        let mut child = Command::new("/bin/sh")
            .arg("-c")
            .arg(format!("exec {} \"$@\"", as_command(&transport)))
            .arg("sh")
            .arg(host.destination())
            .arg(format!("{} serve", as_command(&remote)))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(|cause| format!("kdump cannot start `{transport}`: {cause}."))?;
        let mut stdin = child.stdin.take().expect("stdin is piped");
        let stdout = child.stdout.take().expect("stdout is piped");
        let stderr = child.stderr.take().expect("stderr is piped");

        // Each pipe has a thread, so that a host that hangs blocks none but those.
        let (requests, to_send) = mpsc::channel::<Frame>();
        let (tell, heard) = mpsc::sync_channel(1);
        let (tell_stderr, heard_stderr) = mpsc::channel();
        let last_heard = Arc::new(Mutex::new(Instant::now()));
        let output = Watched {
            stdout,
            last_heard: last_heard.clone(),
        };
        let tell_unsent = tell.clone();
        spawn(move || {
            let sent = to_send.iter().try_for_each(|frame| frame.write(&mut stdin));
            // A closed pipe is left to the reader, which learns why it closed.
            if let Err(cause) = sent
                && cause.kind() == io::ErrorKind::InvalidData
            {
                let _ = tell_unsent.send(Heard::Garbage(cause));
            }
        })?;
        spawn(move || listen(output, &tell))?;
        spawn(move || drop(tell_stderr.send(last_bytes(stderr))))?;

        let mut connection = Self {
            child,
            transport,
            remote,
            is_greeted: false,
            timeout,
            requests,
            heard,
            last_heard,
            stderr: heard_stderr,
        };
        match connection.wait()? {
            Heard::Greeting(version) if version == frame::own_version() => {}
            Heard::Greeting(version) => return Err(other_version(&version)),
            _ => return Err(connection.why_it_ended()),
        }
        connection.is_greeted = true;
        Ok(connection)
    }

    fn exchange(&mut self, request: Frame) -> Result<Frame, String> {
        // If the writer has ended, the reader soon tells why.
        let _ = self.requests.send(request);
        match self.wait()? {
            Heard::Reply(reply) => Ok(reply),
            Heard::Garbage(cause) => Err(format!(
                "The connection cannot be used: {cause}. If KDUMP_SSH names a wrapper, it must \
                 pass bytes on unchanged, and ask for no terminal."
            )),
            Heard::End | Heard::Greeting(_) => Err(self.why_it_ended()),
        }
    }

    fn wait(&mut self) -> Result<Heard, String> {
        loop {
            let silent_for = locked(&self.last_heard).elapsed();
            match self
                .heard
                .recv_timeout(self.timeout.saturating_sub(silent_for))
            {
                Ok(heard) => return Ok(heard),
                Err(RecvTimeoutError::Disconnected) => return Ok(Heard::End),
                Err(RecvTimeoutError::Timeout) if silent_for < self.timeout => {}
                Err(RecvTimeoutError::Timeout) => {
                    return Err(format!(
                        "The host has not answered for {} seconds, so kdump gave it up. Check \
                         that it is up, and that `{}` reaches it without asking for a password. \
                         KDUMP_SSH_TIMEOUT sets the seconds.",
                        self.timeout.as_secs(),
                        self.transport
                    ));
                }
            }
        }
    }

    fn why_it_ended(&mut self) -> String {
        let stderr = self.stderr.recv_timeout(LAST_WORDS).unwrap_or_default();
        let stderr = String::from_utf8_lossy(&stderr);
        let began = Instant::now();
        while matches!(self.child.try_wait(), Ok(None)) && began.elapsed() < LAST_WORDS {
            thread::sleep(Duration::from_millis(10));
        }
        let status = self.child.try_wait().ok().flatten();
        let lines = Vec::from_iter(stderr.lines().map(str::trim).filter(|it| !it.is_empty()));
        let said = match lines[lines.len().saturating_sub(3)..].join(" ") {
            words if words.is_empty() => words,
            words => format!(
                " It said: {}",
                words.escape_debug().to_string().replace("\\'", "'")
            ),
        };
        let (transport, remote) = (&self.transport, &self.remote);
        if self.is_greeted {
            return format!("The connection broke off before the host had finished.{said}");
        }
        match status.and_then(|status| status.code()) {
            // A shell exits with these for a command that it cannot find or cannot run.
            Some(126 | 127) if !stderr.contains(&format!("exec: {transport}")) => format!(
                "The host cannot run `{remote}`. Install kdump there, or set KDUMP_REMOTE to its \
                 path.{said}"
            ),
            Some(2) if stderr.contains("'serve'") => other_version("an older one"),
            None => format!(
                "The host did not answer as kdump does. Check that `{remote}` is kdump there.{said}"
            ),
            Some(_) => format!("`{transport}` did not reach a kdump on this host.{said}"),
        }
    }
}

fn other_version(version: &str) -> String {
    if version.trim_end() == frame::own_version() {
        return "The connection changes line ends, as a terminal does. Do not pass -t to ssh, \
                kubectl or docker."
            .into();
    }
    let version = String::from_iter(version.chars().take(60));
    format!(
        "The host has another version of kdump: {}. This one is {}. Install the same version on \
         both, or set KDUMP_REMOTE to its path.",
        version.escape_debug(),
        frame::own_version()
    )
}

impl Drop for Connection {
    /// Only a connection that has failed is dropped. The others end with the process.
    fn drop(&mut self) {
        if self.child.kill().is_ok() {
            let _ = self.child.wait();
        }
    }
}

fn spawn(work: impl FnOnce() + Send + 'static) -> Result<(), String> {
    match thread::Builder::new().spawn(work) {
        Ok(_) => Ok(()),
        Err(cause) => Err(format!("kdump cannot start a thread: {cause}.")),
    }
}

/// A host's output, which notes the time of each byte. A large reply on a slow line is no silence.
struct Watched {
    stdout: ChildStdout,
    last_heard: Arc<Mutex<Instant>>,
}

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stdout.read(buffer)?;
        *locked(&self.last_heard) = Instant::now();
        Ok(count)
    }
}

fn listen(output: Watched, tell: &SyncSender<Heard>) {
    let mut output = BufReader::new(output);
    let mut next = match frame::read_greeting(&mut output) {
        Ok(Some(version)) => Heard::Greeting(version),
        _ => Heard::End,
    };
    loop {
        let goes_on = matches!(next, Heard::Greeting(_) | Heard::Reply(_));
        if tell.send(next).is_err() || !goes_on {
            return;
        }
        next = loop {
            match Frame::read(&mut output) {
                Ok(Some(frame)) if frame.json.is_empty() => {}
                Ok(Some(frame)) => break Heard::Reply(frame),
                Err(cause) if cause.kind() == io::ErrorKind::InvalidData => {
                    break Heard::Garbage(cause);
                }
                Ok(None) | Err(_) => break Heard::End,
            }
        };
    }
}

/// Reads to the end, and keeps the last bytes.
fn last_bytes(mut stderr: ChildStderr) -> Vec<u8> {
    let mut kept = Vec::new();
    let mut buffer = [0; 4096];
    while let Ok(count @ 1..) = stderr.read(&mut buffer) {
        kept.extend(&buffer[..count]);
        kept.drain(..kept.len().saturating_sub(MOST_STDERR_BYTES));
    }
    kept
}
