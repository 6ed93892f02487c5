//! One column of a row group, encoded and compressed in memory.

use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{Compression, Encoding, Type as Physical};
use parquet::column::page::{CompressedPage, Page, PageWriteSpec, PageWriter};
use parquet::column::writer::{
    ColumnCloseResult, ColumnWriter, ColumnWriterImpl, get_column_writer,
};
use parquet::data_type::{DataType, FixedLenByteArray};
use parquet::errors::Result;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::{ColumnDescPtr, ColumnPath};

use super::byte_pages::{self, PAGE_BYTES};
use super::column::Column;
use crate::codec::quick_snappy;

/// Values go to the library in slices of about this many levels.
const SLICE_LEVELS: usize = 4096;

/// How the library writes files, and the columns of numbers.
pub fn properties() -> WriterProperties {
    WriterProperties::builder()
        .set_created_by(format!("kdump version {}", env!("CARGO_PKG_VERSION")))
        // [`Compressing`] does that.
        .set_compression(Compression::UNCOMPRESSED)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true)
        .set_data_page_size_limit(PAGE_BYTES)
        .set_write_batch_size(SLICE_LEVELS)
        .set_dictionary_enabled(false)
        .set_column_encoding(ColumnPath::from("offset"), Encoding::DELTA_BINARY_PACKED)
        .set_column_encoding(ColumnPath::from("timestamp"), Encoding::DELTA_BINARY_PACKED)
        .build()
}

/// Appends the column's pages, and gives what the file's footer says of them.
pub fn encode(
    column: &Column,
    described: &ColumnDescPtr,
    properties: &Arc<WriterProperties>,
    out: &mut Vec<u8>,
) -> Result<ColumnCloseResult> {
    let mut out = TrackedWrite::new(out);
    let pages = SerializedPageWriter::new(&mut out);
    let closed = if described.physical_type() == Physical::BYTE_ARRAY {
        byte_pages::write(column, described, pages)?
    } else {
        let pages = Box::new(Compressing(pages));
        let writer = get_column_writer(described.clone(), properties.clone(), pages);
        let mut closed = write_numbers(writer, column)?;
        let metadata = closed.metadata.into_builder();
        closed.metadata = metadata.set_compression(Compression::SNAPPY).build()?;
        closed
    };
    out.into_inner()?;
    Ok(closed)
}

/// Compresses the library's pages with our own Snappy, which gives up sooner on random numbers.
struct Compressing<W>(W);

impl<W: PageWriter> PageWriter for Compressing<W> {
    fn write_page(&mut self, plain: CompressedPage) -> Result<PageWriteSpec> {
        let mut page = plain.compressed_page().clone();
        let Page::DataPage { buf, .. } = &mut page else {
            unreachable!("a column of numbers has only data pages of version 1");
        };
        let mut compressed = Vec::with_capacity(buf.len() + 64);
        quick_snappy::compress(&[buf], &mut compressed);
        *buf = compressed.into();
        self.0
            .write_page(CompressedPage::new(page, plain.uncompressed_size()))
    }

    fn close(&mut self) -> Result<()> {
        self.0.close()
    }
}

fn write_numbers(writer: ColumnWriter, column: &Column) -> Result<ColumnCloseResult> {
    match writer {
        ColumnWriter::BoolColumnWriter(writer) => write(writer, column, &column.bools),
        ColumnWriter::Int32ColumnWriter(writer) => write(writer, column, &column.ints),
        ColumnWriter::Int64ColumnWriter(writer) => write(writer, column, &column.longs),
        ColumnWriter::FloatColumnWriter(writer) => write(writer, column, &column.floats),
        ColumnWriter::DoubleColumnWriter(writer) => write(writer, column, &column.doubles),
        ColumnWriter::FixedLenByteArrayColumnWriter(writer) => {
            let decimals = column.wide_decimals.iter();
            let all = Bytes::from_iter(decimals.flat_map(|number| number.to_be_bytes()));
            let arrays: Vec<FixedLenByteArray> = all
                .chunks(size_of::<i128>())
                .map(|bytes| parquet::data_type::ByteArray::from(all.slice_ref(bytes)).into())
                .collect();
            write(writer, column, &arrays)
        }
        ColumnWriter::ByteArrayColumnWriter(_) | ColumnWriter::Int96ColumnWriter(_) => {
            unreachable!("no column of numbers has this type")
        }
    }
}

fn write<T: DataType>(
    mut writer: ColumnWriterImpl<T>,
    column: &Column,
    values: &[T::T],
) -> Result<ColumnCloseResult> {
    let mut repetitions = None;
    if column.is_repeated {
        repetitions = Some(&column.repetitions[..]);
    }
    writer.write_batch(values, Some(&column.definitions), repetitions)?;
    writer.close()
}
