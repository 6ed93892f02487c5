//! Streaming gzip and zstd decoders whose state can be saved and taken up again. Neither format has
//! an index, so that is the only way back into the middle of a stream. No safe interface offers it.

#![allow(unsafe_code)]

use std::ffi::CStr;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering};

use libz_rs_sys as zlib;
use zstd_sys as zstd_c;

/// The largest window that the zstd program accepts unless it is told otherwise.
const ZSTD_WINDOW_BYTES: usize = 1 << 27;
const GZIP_STATE_BYTES: usize = 48 << 10;

/// The release of zstd, 1.6.0, whose source was checked for what [`Zstd`] relies on. Cargo.toml
/// pins it. Before you raise it, check that list again.
const CHECKED_ZSTD_VERSION: u32 = 10600;
const _: () = assert!(
    zstd_c::ZSTD_VERSION_NUMBER == CHECKED_ZSTD_VERSION,
    "saving the state of a decoder has not been checked for this release of zstd"
);

/// What one call of a decoder did.
pub struct Step {
    pub read: usize,
    pub written: usize,
    /// Whether a gzip member or a zstd frame ended, with its checksum right.
    pub is_at_boundary: bool,
}

/// A decoder of one stream.
pub enum Decoder {
    Gzip(Gzip),
    Zstd(Zstd),
}

/// The state of a decoder. Only the decoder that it came from can take it up.
pub enum Saved {
    Gzip(Gzip),
    Zstd(ZstdState),
}

impl Decoder {
    /// Whether a stream that starts with these bytes is compressed with gzip or zstd.
    pub fn can_read(head: &[u8]) -> bool {
        is_gzip(head) || is_zstd(head)
    }

    /// The decoder for a stream that [`Self::can_read`].
    pub fn for_stream(head: &[u8]) -> Result<Self, String> {
        if is_gzip(head) {
            Ok(Self::Gzip(Gzip::new()))
        } else {
            Ok(Self::Zstd(Zstd::new()?))
        }
    }

    /// Decodes until the input is used up, the output is full, or a member or a frame ends.
    pub fn step(&mut self, input: &[u8], output: &mut [u8]) -> Result<Step, String> {
        match self {
            Self::Gzip(gzip) => gzip.step(input, output),
            Self::Zstd(zstd) => zstd.step(input, output),
        }
    }

    /// The memory that a saved state would take now.
    pub fn state_bytes(&self) -> usize {
        match self {
            Self::Gzip(_) => GZIP_STATE_BYTES,
            Self::Zstd(zstd) => zstd.used_words() * size_of::<Word>(),
        }
    }

    /// A copy of the state.
    pub fn save(&mut self) -> Saved {
        match self {
            Self::Gzip(gzip) => Saved::Gzip(gzip.copy()),
            Self::Zstd(zstd) => Saved::Zstd(zstd.save()),
        }
    }

    /// Goes back to a saved state, which can be used again.
    pub fn restore(&mut self, saved: &mut Saved) {
        match (self, saved) {
            (Self::Gzip(gzip), Saved::Gzip(saved)) => *gzip = saved.copy(),
            (Self::Zstd(zstd), Saved::Zstd(saved)) => zstd.restore(saved),
            _ => unreachable!("a state goes back to the decoder that it came from"),
        }
    }
}

fn is_gzip(head: &[u8]) -> bool {
    head.starts_with(&[0x1f, 0x8b])
}

/// A stream may also start with a frame that decoders skip.
fn is_zstd(head: &[u8]) -> bool {
    matches!(
        head,
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..]
    )
}

/// A gzip decoder. zlib has a function that copies one.
pub struct Gzip(Box<zlib::z_stream>);

// SAFETY: the stream owns all that it points to between calls, and is tied to no thread.
unsafe impl Send for Gzip {}

impl Gzip {
    fn new() -> Self {
        const GZIP_WITH_LARGEST_WINDOW: i32 = 16 + 15;
        let mut stream = Box::<zlib::z_stream>::default();
        let size = size_of::<zlib::z_stream>() as i32;
        // SAFETY: the stream is valid, and has the default allocator.
        let code = unsafe {
            zlib::inflateInit2_(
                &mut *stream,
                GZIP_WITH_LARGEST_WINDOW,
                zlib::zlibVersion(),
                size,
            )
        };
        assert_eq!(code, zlib::Z_OK, "there is memory for a gzip decoder");
        Self(stream)
    }

    fn copy(&mut self) -> Self {
        let mut stream = Box::<zlib::z_stream>::default();
        let mut nowhere = [0u8];
        // The library copies only a stream that has somewhere to write. `step` sets that anew.
        self.0.next_out = nowhere.as_mut_ptr();
        self.0.avail_out = 0;
        // SAFETY: the source was initialised, and the target is only written.
        let code = unsafe { zlib::inflateCopy(&mut *stream, &*self.0) };
        assert_eq!(code, zlib::Z_OK, "there is memory for a gzip decoder");
        Self(stream)
    }

    fn step(&mut self, input: &[u8], output: &mut [u8]) -> Result<Step, String> {
        let stream = &mut *self.0;
        stream.next_in = input.as_ptr();
        stream.avail_in = u32::try_from(input.len()).expect("buffers are small");
        stream.next_out = output.as_mut_ptr();
        stream.avail_out = u32::try_from(output.len()).expect("buffers are small");
        // SAFETY: the stream was initialised, and points at buffers of the stated lengths.
        let code = unsafe { zlib::inflate(stream, zlib::Z_NO_FLUSH) };
        let read = input.len() - stream.avail_in as usize;
        let written = output.len() - stream.avail_out as usize;
        match code {
            zlib::Z_OK | zlib::Z_BUF_ERROR => {}
            // SAFETY: the stream was initialised. Another member may follow.
            zlib::Z_STREAM_END => _ = unsafe { zlib::inflateReset(stream) },
            _ if stream.msg.is_null() => return Err(format!("gzip: error {code}")),
            // SAFETY: a message is a static C string.
            _ => {
                return Err(format!(
                    "gzip: {}",
                    unsafe { CStr::from_ptr(stream.msg) }.to_string_lossy()
                ));
            }
        }
        Ok(Step {
            read,
            written,
            is_at_boundary: code == zlib::Z_STREAM_END,
        })
    }
}

impl Drop for Gzip {
    fn drop(&mut self) {
        // SAFETY: the stream was initialised, and is not used again.
        unsafe { zlib::inflateEnd(&mut *self.0) };
    }
}

/// A part of a zstd workspace. The library leaves padding and may store pointers there, so the
/// content is never taken for a number.
type Word = std::mem::MaybeUninit<u64>;

/// A zstd decoder that lives wholly in one workspace. Its bytes, put back at the same address, are
/// the same decoder. That holds because a static decoder:
///
/// - never allocates, and has its context first and then the buffers that the frame needs;
/// - counts exactly those in `ZSTD_sizeof_DStream`;
/// - between two calls, uses no pointer to the caller's buffers. We set no dictionary and no
///   "stable" output.
///
/// Pages of the workspace that no frame needs are never touched.
pub struct Zstd {
    /// It is only ever reached through this pointer, since the context points into it too.
    workspace: NonNull<[Word]>,
    /// Another decoder can get the same address later, but never the same number.
    number: u64,
}

/// The used part of a workspace.
pub struct ZstdState {
    of_decoder: u64,
    words: Vec<Word>,
}

// SAFETY: the decoder owns its workspace, and is tied to no thread.
unsafe impl Send for Zstd {}

impl Zstd {
    fn new() -> Result<Self, String> {
        static MADE: AtomicU64 = AtomicU64::new(0);
        // A packager can link the system's library in place of the pinned source.
        if zstd::zstd_safe::version_number() != CHECKED_ZSTD_VERSION {
            return Err(format!(
                "this kdump was linked with zstd {}, with which it cannot read an archive. \
                 Pipe the archive in: zstd -dc FILE | kdump verify -",
                zstd::zstd_safe::version_string()
            ));
        }
        // SAFETY: this only computes a size.
        let bytes = unsafe { zstd_c::ZSTD_estimateDStreamSize(ZSTD_WINDOW_BYTES) };
        let words = Box::<[u64]>::new_uninit_slice(bytes.div_ceil(size_of::<Word>()));
        let decoder = Self {
            workspace: NonNull::from(Box::leak(words)),
            number: MADE.fetch_add(1, Ordering::Relaxed),
        };
        // SAFETY: the workspace has that size, is aligned to 8 bytes, and never moves.
        let context = unsafe { zstd_c::ZSTD_initStaticDStream(decoder.start().cast(), bytes) };
        assert_eq!(
            context.addr(),
            decoder.start().addr(),
            "the context starts its workspace"
        );
        Ok(decoder)
    }

    fn start(&self) -> *mut Word {
        self.workspace.as_ptr().cast()
    }

    fn used_words(&self) -> usize {
        // SAFETY: the workspace starts with an initialised context.
        let bytes = unsafe { zstd_c::ZSTD_sizeof_DStream(self.start().cast()) };
        let words = bytes.div_ceil(size_of::<Word>());
        assert!(words <= self.workspace.len(), "the decoder fits its room");
        words
    }

    fn save(&self) -> ZstdState {
        // SAFETY: these words lie in the workspace, and nothing writes to it meanwhile.
        let used = unsafe { std::slice::from_raw_parts(self.start(), self.used_words()) };
        ZstdState {
            of_decoder: self.number,
            words: used.to_vec(),
        }
    }

    fn restore(&mut self, saved: &ZstdState) {
        assert_eq!(
            saved.of_decoder, self.number,
            "a state goes back to the decoder that it came from"
        );
        // SAFETY: the words came from this workspace, so they fit, and their pointers lead into it.
        unsafe {
            self.start()
                .copy_from_nonoverlapping(saved.words.as_ptr(), saved.words.len());
        }
    }

    fn step(&mut self, input: &[u8], output: &mut [u8]) -> Result<Step, String> {
        let mut from = zstd_c::ZSTD_inBuffer {
            src: input.as_ptr().cast(),
            size: input.len(),
            pos: 0,
        };
        let mut to = zstd_c::ZSTD_outBuffer {
            dst: output.as_mut_ptr().cast(),
            size: output.len(),
            pos: 0,
        };
        // SAFETY: the context is initialised, and the buffers have the stated lengths.
        let code =
            unsafe { zstd_c::ZSTD_decompressStream(self.start().cast(), &mut to, &mut from) };
        // SAFETY: this only looks at the number.
        if unsafe { zstd_c::ZSTD_isError(code) } != 0 {
            return Err(format!("zstd: {}", zstd::zstd_safe::get_error_name(code)));
        }
        Ok(Step {
            read: from.pos,
            written: to.pos,
            is_at_boundary: code == 0,
        })
    }
}

impl Drop for Zstd {
    fn drop(&mut self) {
        // SAFETY: the workspace came from a box, and a static context holds nothing else.
        drop(unsafe { Box::from_raw(self.workspace.as_ptr()) });
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::path::Path;

    use super::*;

    /// Every file that a real broker wrote for the fixtures: text, indexes and compressed batches.
    fn real_data(dir: &Path, data: &mut Vec<u8>) {
        let entries = std::fs::read_dir(dir).unwrap();
        let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        for path in paths {
            if path.is_dir() {
                real_data(&path, data);
            } else {
                data.extend(std::fs::read(path).unwrap());
            }
        }
    }

    fn zstd_frame(data: &[u8], level: i32, window_log: u32) -> Vec<u8> {
        let mut encoder = zstd::Encoder::new(Vec::new(), level).unwrap();
        encoder.window_log(window_log).unwrap();
        encoder.include_checksum(true).unwrap();
        encoder.write_all(data).unwrap();
        encoder.finish().unwrap()
    }

    fn gzip_member(data: &[u8]) -> Vec<u8> {
        let mut compressor = libdeflater::Compressor::default();
        let mut packed = vec![0; compressor.gzip_compress_bound(data.len())];
        let len = compressor.gzip_compress(data, &mut packed).unwrap();
        packed.truncate(len);
        packed
    }

    #[derive(Clone, Copy, Default)]
    struct Place {
        read: usize,
        written: usize,
    }

    /// Takes one step with buffers of its own, which are spoilt afterwards. So a state that still
    /// pointed into them would give wrong bytes.
    fn checked_step(decoder: &mut Decoder, packed: &[u8], data: &[u8], place: &mut Place) {
        let rest = &packed[place.read..];
        let mut input = rest[..rest.len().min(fastrand::usize(1..30_000))].to_vec();
        let mut output = vec![0; fastrand::usize(1..60_000)];
        let step = decoder.step(&input, &mut output).unwrap();
        assert!(data[place.written..].starts_with(&output[..step.written]));
        place.read += step.read;
        place.written += step.written;
        std::hint::black_box(&mut input).fill(0xaa);
        std::hint::black_box(&mut output).fill(0xaa);
    }

    #[test]
    fn a_saved_state_goes_on_rightly_from_anywhere_in_real_data() {
        fastrand::seed(1);
        let mut data = Vec::new();
        let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures");
        real_data(&fixtures.join("kraft"), &mut data);
        real_data(&fixtures.join("payloads"), &mut data);
        let (front, back) = data.split_at(data.len() / 3);
        let streams = [
            // The window wraps round many times.
            zstd_frame(&data, 3, 16),
            zstd_frame(&data, 12, 21),
            // The buffers grow, and shrink, between two frames.
            [zstd_frame(front, 1, 12), zstd_frame(back, 7, 20)].concat(),
            [zstd_frame(front, 7, 20), zstd_frame(back, -3, 10)].concat(),
            [gzip_member(front), gzip_member(back)].concat(),
        ];
        for packed in streams {
            let mut decoder = Decoder::for_stream(&packed).unwrap();
            let mut place = Place::default();
            let mut bookmarks = Vec::new();
            while place.read < packed.len() {
                bookmarks.push((place, decoder.save()));
                checked_step(&mut decoder, &packed, &data, &mut place);
            }
            assert_eq!(place.written, data.len());
            assert!(bookmarks.len() > 20);
            fastrand::shuffle(&mut bookmarks);
            for (mut place, mut state) in bookmarks {
                decoder.restore(&mut state);
                // Each frame's checksum is checked on the way.
                while place.read < packed.len() {
                    checked_step(&mut decoder, &packed, &data, &mut place);
                }
                assert_eq!(place.written, data.len());
            }
        }
    }

    #[test]
    #[should_panic(expected = "the decoder that it came from")]
    fn a_state_of_another_decoder_is_not_taken_up() {
        let state = Zstd::new().unwrap().save();
        Zstd::new().unwrap().restore(&state);
    }
}
