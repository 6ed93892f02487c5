//! Streaming gzip and zstd decoders whose state can be saved and taken up again. Neither format has
//! an index, so that is the only way back into the middle of a stream. No safe interface offers it.

#![allow(unsafe_code)]

use std::ffi::CStr;

use libz_rs_sys as zlib;
use zstd::zstd_safe::zstd_sys as zstd_c;

/// The largest window that the zstd program accepts unless it is told otherwise.
const ZSTD_WINDOW_BYTES: usize = 1 << 27;
const GZIP_STATE_BYTES: usize = 48 << 10;

/// What one call of a decoder did.
pub struct Step {
    pub read: usize,
    pub written: usize,
    /// Whether a gzip member or a zstd frame ended, with its checksum right.
    pub is_at_boundary: bool,
}

pub enum Decoder {
    Gzip(Gzip),
    Zstd(Zstd),
}

/// The state of a decoder. Only the decoder that it came from can take it up.
pub enum Saved {
    Gzip(Gzip),
    Zstd { home: usize, words: Vec<u64> },
}

impl Decoder {
    /// The decoder for a stream that starts with these bytes, if it is compressed.
    pub fn for_stream(head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, ..] => Some(Self::Gzip(Gzip::new())),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                Some(Self::Zstd(Zstd::new()))
            }
            _ => None,
        }
    }

    pub fn step(&mut self, input: &[u8], output: &mut [u8]) -> Result<Step, String> {
        match self {
            Self::Gzip(gzip) => gzip.step(input, output),
            Self::Zstd(zstd) => zstd.step(input, output),
        }
    }

    pub fn state_bytes(&self) -> usize {
        match self {
            Self::Gzip(_) => GZIP_STATE_BYTES,
            Self::Zstd(zstd) => zstd.used_words() * 8,
        }
    }

    pub fn save(&mut self) -> Saved {
        match self {
            Self::Gzip(gzip) => Saved::Gzip(gzip.copy()),
            Self::Zstd(zstd) => Saved::Zstd {
                home: zstd.home(),
                words: zstd.workspace[..zstd.used_words()].to_vec(),
            },
        }
    }

    pub fn restore(&mut self, saved: &mut Saved) {
        match (self, saved) {
            (Self::Gzip(gzip), Saved::Gzip(saved)) => *gzip = saved.copy(),
            (Self::Zstd(zstd), Saved::Zstd { home, words }) if *home == zstd.home() => {
                zstd.workspace[..words.len()].copy_from_slice(words)
            }
            _ => unreachable!("a state goes back to the decoder that it came from"),
        }
    }
}

pub struct Gzip(Box<zlib::z_stream>);

// SAFETY: the stream owns all that it points to between calls, and is tied to no thread.
unsafe impl Send for Gzip {}

impl Gzip {
    fn new() -> Self {
        const GZIP_WITH_LARGEST_WINDOW: i32 = 16 + 15;
        let (mut stream, size) = (
            Box::<zlib::z_stream>::default(),
            size_of::<zlib::z_stream>() as i32,
        );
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
        let (mut stream, mut nowhere) = (Box::<zlib::z_stream>::default(), [0u8]);
        // The library copies only a stream that has somewhere to write. `step` sets that anew.
        (self.0.next_out, self.0.avail_out) = (nowhere.as_mut_ptr(), 0);
        // SAFETY: the source was initialised, and the target is only written.
        let code = unsafe { zlib::inflateCopy(&mut *stream, &*self.0) };
        assert_eq!(code, zlib::Z_OK, "there is memory for a gzip decoder");
        Self(stream)
    }

    fn step(&mut self, input: &[u8], output: &mut [u8]) -> Result<Step, String> {
        let stream = &mut *self.0;
        let lens =
            [input.len(), output.len()].map(|len| u32::try_from(len).expect("buffers are small"));
        (stream.next_in, stream.avail_in) = (input.as_ptr(), lens[0]);
        (stream.next_out, stream.avail_out) = (output.as_mut_ptr(), lens[1]);
        // SAFETY: the stream was initialised, and points at buffers of the stated lengths.
        let code = unsafe { zlib::inflate(stream, zlib::Z_NO_FLUSH) };
        let (read, written) = (
            (lens[0] - stream.avail_in) as usize,
            (lens[1] - stream.avail_out) as usize,
        );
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

/// A decoder that lives wholly in one workspace: its context first, and then the buffers that the
/// frame needs. Those bytes, put back at the same address, are therefore the same decoder. Pages
/// that no frame needs are never touched.
pub struct Zstd {
    workspace: Vec<u64>,
}

impl Zstd {
    fn new() -> Self {
        // SAFETY: this only computes a size.
        let bytes = unsafe { zstd_c::ZSTD_estimateDStreamSize(ZSTD_WINDOW_BYTES) };
        let mut workspace = vec![0u64; bytes.div_ceil(8)];
        // SAFETY: the workspace has that size, is aligned to 8 bytes, and never moves.
        let context =
            unsafe { zstd_c::ZSTD_initStaticDStream(workspace.as_mut_ptr().cast(), bytes) };
        assert_eq!(
            context.addr(),
            workspace.as_ptr().addr(),
            "the context starts its workspace"
        );
        Self { workspace }
    }

    fn home(&self) -> usize {
        self.workspace.as_ptr().addr()
    }

    fn used_words(&self) -> usize {
        // SAFETY: the workspace starts with an initialised context.
        unsafe { zstd_c::ZSTD_sizeof_DStream(self.workspace.as_ptr().cast()) }.div_ceil(8)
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
        let code = unsafe {
            zstd_c::ZSTD_decompressStream(self.workspace.as_mut_ptr().cast(), &mut to, &mut from)
        };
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
