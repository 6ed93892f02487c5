//! Records as Parquet. Each piece is whole row groups, encoded and compressed in memory.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use parquet::basic::{Compression, Encoding, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::column::writer::{
    ColumnCloseResult, ColumnWriter, ColumnWriterImpl, get_column_writer,
};
use parquet::data_type::{ByteArray, DataType};
use parquet::errors::Result;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::types::{ColumnDescPtr, ColumnPath, SchemaDescriptor, Type};

use super::column::{Column, INT_DIGITS, LONG_DIGITS};
use super::shredder::Shredder;
use super::{Extras, Table, transaction};
use crate::decode::shape::Shape;
use crate::decode::sink::{Instant, Name, Nest, Scalar, Sink, Unit, Zone};
use crate::decode::{Carrier, Failure, Fault, Side};
use crate::query::rows::{Row, Rows};
use crate::types::Offset;

/// A row group ends early if decoding makes its columns this large.
const MOST_GROUP_BYTES: usize = 32 << 20;
/// Values go to the writer in slices, so that their handles take little room.
const SLICE_LEVELS: usize = 2048;
/// Names, states and countries fit. For a column of ids, the search for repeats ends early.
const DICTIONARY_BYTES: usize = 128 << 10;

/// A page of this size is still in the processor's cache when it is compressed.
const PAGE_BYTES: usize = 128 << 10;

pub struct Parquet<'a> {
    /// The columns of finished pieces, for the next ones.
    spare: Mutex<Vec<Vec<Shredder>>>,
    extras: Extras<'a>,
    shapes: Vec<Shape>,
    schema: SchemaDescriptor,
    properties: Arc<WriterProperties>,
    header_names: [Name; 2],
}

type RowGroup = Vec<(Bytes, ColumnCloseResult)>;

fn parquet_type(name: &str, shape: &Shape, repetition: Repetition) -> Result<Arc<Type>> {
    let group = |name, logical, repetition, fields| {
        Type::group_type_builder(name)
            .with_logical_type(logical)
            .with_repetition(repetition)
            .with_fields(fields)
            .build()
            .map(Arc::new)
    };
    let optional = |name, shape| parquet_type(name, shape, Repetition::OPTIONAL);
    let leaf = |physical, logical| {
        Type::primitive_type_builder(name, physical)
            .with_logical_type(logical)
            .with_repetition(repetition)
    };
    let builder = match shape {
        Shape::Struct(fields) => {
            return group(
                name,
                None,
                repetition,
                fields
                    .iter()
                    .map(|(name, shape)| optional(name, shape))
                    .collect::<Result<_>>()?,
            );
        }
        Shape::List(item) => {
            let items = group(
                "list",
                None,
                Repetition::REPEATED,
                vec![optional("element", item)?],
            )?;
            return group(name, Some(LogicalType::List), repetition, vec![items]);
        }
        Shape::Map(key, value) => {
            let pair = vec![
                parquet_type("key", key, Repetition::REQUIRED)?,
                optional("value", value)?,
            ];
            return group(
                name,
                Some(LogicalType::Map),
                repetition,
                vec![group("key_value", None, Repetition::REPEATED, pair)?],
            );
        }
        Shape::Bool => leaf(Physical::BOOLEAN, None),
        Shape::Int => leaf(Physical::INT32, None),
        Shape::Long => leaf(Physical::INT64, None),
        Shape::Unsigned => leaf(Physical::INT64, Some(LogicalType::integer(64, false))),
        Shape::Float => leaf(Physical::FLOAT, None),
        Shape::Double => leaf(Physical::DOUBLE, None),
        Shape::Text | Shape::Null => leaf(Physical::BYTE_ARRAY, Some(LogicalType::String)),
        Shape::Json => leaf(Physical::BYTE_ARRAY, Some(LogicalType::Json)),
        Shape::Bytes => leaf(Physical::BYTE_ARRAY, None),
        Shape::Date => leaf(Physical::INT32, Some(LogicalType::Date)),
        Shape::Instant(unit, zone) => {
            let unit = if *unit == Unit::Millis {
                TimeUnit::MILLIS
            } else {
                TimeUnit::MICROS
            };
            leaf(
                Physical::INT64,
                Some(LogicalType::timestamp(*zone == Zone::Utc, unit)),
            )
        }
        &Shape::Decimal { precision, scale } => {
            let logical = Some(LogicalType::decimal(scale as i32, precision as i32));
            let builder = match precision {
                _ if precision <= INT_DIGITS => leaf(Physical::INT32, logical),
                _ if precision <= LONG_DIGITS => leaf(Physical::INT64, logical),
                _ => leaf(Physical::FIXED_LEN_BYTE_ARRAY, logical).with_length(16),
            };
            builder
                .with_precision(precision as i32)
                .with_scale(scale as i32)
        }
    };
    builder.build().map(Arc::new)
}

fn properties(schema: &SchemaDescriptor) -> WriterProperties {
    let mut builder = WriterProperties::builder()
        .set_created_by(format!("kdump version {}", env!("CARGO_PKG_VERSION")))
        .set_compression(Compression::SNAPPY)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_column_statistics_enabled(ColumnPath::from("value"), EnabledStatistics::None)
        .set_offset_index_disabled(true)
        .set_data_page_size_limit(PAGE_BYTES)
        .set_write_batch_size(512)
        .set_dictionary_enabled(false)
        .set_dictionary_page_size_limit(DICTIONARY_BYTES)
        .set_column_encoding(ColumnPath::from("offset"), Encoding::DELTA_BINARY_PACKED)
        .set_column_encoding(ColumnPath::from("timestamp"), Encoding::DELTA_BINARY_PACKED);
    for column in schema
        .columns()
        .iter()
        .filter(|column| column.logical_type_ref() == Some(&LogicalType::String))
    {
        builder = builder.set_column_dictionary_enabled(column.path().clone(), true);
    }
    builder.build()
}

impl<'a> Parquet<'a> {
    /// `decoded` has the shape for each of the extras' lenses.
    pub fn new(extras: Extras<'a>, decoded: Vec<Shape>) -> io::Result<Self> {
        let header = Shape::Struct(vec![
            ("key".into(), Shape::Text),
            ("value".into(), Shape::Bytes),
        ]);
        let mut fields = vec![
            ("offset".to_owned(), Shape::Long),
            ("timestamp".into(), Shape::Instant(Unit::Millis, Zone::Utc)),
            ("key".into(), Shape::Bytes),
            ("value".into(), Shape::Bytes),
            ("headers".into(), Shape::List(header.into())),
        ];
        fields.extend(
            extras
                .has_transactions
                .then(|| ("transaction".into(), Shape::Text)),
        );
        for (lens, shape) in extras.decoded.iter().zip(decoded) {
            let columns = [
                ("decoded", shape),
                ("schema_id", Shape::Int),
                ("error", Shape::Text),
            ];
            fields.extend(
                columns.map(|(name, shape)| (format!("{}_{name}", lens.side.name()), shape)),
            );
        }
        let types = fields
            .iter()
            .map(|(name, shape)| parquet_type(name, shape, Repetition::OPTIONAL));
        let root = Type::group_type_builder("record")
            .with_fields(types.collect::<Result<_>>()?)
            .build()?;
        let (schema, shapes) = (
            SchemaDescriptor::new(root.into()),
            fields.into_iter().map(|(_, shape)| shape).collect(),
        );
        Ok(Self {
            spare: Mutex::default(),
            extras,
            shapes,
            properties: properties(&schema).into(),
            schema,
            header_names: ["key", "value"].map(Name::new),
        })
    }

    fn headers(&self, row: &Row, sink: &mut Shredder) -> Result<(), Fault> {
        sink.open(Nest::List)?;
        for header in row.headers() {
            sink.item()?;
            sink.open(Nest::Struct)?;
            sink.field(&self.header_names[0])?;
            sink.scalar(Scalar::Text(&String::from_utf8_lossy(header.key)))?;
            sink.field(&self.header_names[1])?;
            sink.scalar(header.value.map_or(Scalar::Null, Scalar::Bytes))?;
            sink.close(Nest::Struct)?;
        }
        sink.close(Nest::List)
    }

    /// Gives the row's first failure to decode.
    #[inline]
    fn shred(&self, row: &Row, fields: &mut [Shredder]) -> io::Result<Option<Failure>> {
        let mut fields = fields.iter_mut();
        let mut next = || fields.next().expect("there is a field for each column");
        flat(next(), Some(Scalar::Integer(row.offset.0)));
        flat(
            next(),
            Some(Scalar::Instant(Instant::new(
                row.timestamp.0,
                Unit::Millis,
                Zone::Utc,
            ))),
        );
        flat(next(), row.payload(Side::Key).map(Scalar::Bytes));
        flat(next(), row.payload(Side::Value).map(Scalar::Bytes));
        let headers = next().row(|sink| Some(self.headers(row, sink))).transpose();
        headers.map_err(|fault| {
            io::Error::other(format!("the headers at offset {}: {fault}", row.offset))
        })?;
        if self.extras.has_transactions {
            flat(next(), transaction(row.outcome).map(Scalar::Text));
        }
        let mut first_failure = None;
        for lens in &self.extras.decoded {
            let read = next()
                .row(|sink| lens.read(row, sink))
                .unwrap_or(Ok(Default::default()));
            let (Ok(named) | Err(Failure { named, .. })) = &read;
            flat(next(), named.id.map(|id| Scalar::Integer(id.0.into())));
            flat(
                next(),
                read.as_ref()
                    .err()
                    .map(Failure::to_string)
                    .as_deref()
                    .map(Scalar::Text),
            );
            first_failure = first_failure.or(read.err());
        }
        Ok(first_failure)
    }

    fn row_group(&self, fields: &mut [Shredder]) -> Result<RowGroup> {
        let columns = fields.iter_mut().flat_map(|field| &mut field.columns);
        let group = columns
            .zip(self.schema.columns())
            .map(|(column, described)| self.chunk(column, described))
            .collect();
        fields.iter_mut().for_each(Shredder::clear);
        group
    }

    fn chunk(
        &self,
        column: &mut Column,
        described: &ColumnDescPtr,
    ) -> Result<(Bytes, ColumnCloseResult)> {
        let mut out = TrackedWrite::new(Vec::with_capacity(column.held_bytes() / 2));
        let pages = Box::new(SerializedPageWriter::new(&mut out));
        let (all, mut start) = (Bytes::from(std::mem::take(&mut column.bytes)), 0);
        let arrays = column
            .ends
            .iter()
            .map(|end| ByteArray::from(all.slice(std::mem::replace(&mut start, *end)..*end)));
        let closed = match get_column_writer(described.clone(), self.properties.clone(), pages) {
            ColumnWriter::BoolColumnWriter(writer) => {
                write(writer, column, column.bools.iter().copied())
            }
            ColumnWriter::Int32ColumnWriter(writer) => {
                write(writer, column, column.ints.iter().copied())
            }
            ColumnWriter::Int64ColumnWriter(writer) => {
                write(writer, column, column.longs.iter().copied())
            }
            ColumnWriter::FloatColumnWriter(writer) => {
                write(writer, column, column.floats.iter().copied())
            }
            ColumnWriter::DoubleColumnWriter(writer) => {
                write(writer, column, column.doubles.iter().copied())
            }
            ColumnWriter::ByteArrayColumnWriter(writer) => write(writer, column, arrays),
            ColumnWriter::FixedLenByteArrayColumnWriter(writer) => {
                write(writer, column, arrays.map(Into::into))
            }
            ColumnWriter::Int96ColumnWriter(_) => unreachable!("no shape has this type"),
        }?;
        column.bytes = all.try_into_mut().map(Vec::from).unwrap_or_default();
        Ok((out.into_inner()?.into(), closed))
    }
}

/// A row of a field that is one column of this very type.
#[inline(always)]
fn flat(field: &mut Shredder, value: Option<Scalar>) {
    match value {
        Some(value) => field.columns[0]
            .push(value, 0)
            .expect("the column has this type"),
        None => field.columns[0].levels(0, 0),
    }
}

fn write<T: DataType>(
    mut writer: ColumnWriterImpl<T>,
    column: &Column,
    mut values: impl Iterator<Item = T::T>,
) -> Result<ColumnCloseResult> {
    let (mut start, mut slice) = (0, Vec::new());
    while start < column.definitions.len() {
        // A slice ends where a row does.
        let mut end = column.definitions.len().min(start + SLICE_LEVELS);
        end += column
            .repetitions
            .iter()
            .skip(end)
            .take_while(|level| **level > 0)
            .count();
        let definitions = &column.definitions[start..end];
        slice.clear();
        slice.extend(
            values.by_ref().take(
                definitions
                    .iter()
                    .filter(|level| **level == column.defined)
                    .count(),
            ),
        );
        writer.write_batch(
            &slice,
            Some(definitions),
            column.repetitions.get(start..end),
        )?;
        start = end;
    }
    writer.close()
}

impl Table for Parquet<'_> {
    const EXTENSION: &'static str = "parquet";
    type Piece = Vec<RowGroup>;
    type File<W: Write + Send> = SerializedFileWriter<W>;

    fn encode(
        &self,
        rows: Rows,
        failed: &mut dyn FnMut(Offset, Failure),
    ) -> io::Result<Vec<RowGroup>> {
        let spare = || self.spare.lock().unwrap_or_else(PoisonError::into_inner);
        let used = spare().pop();
        let (mut fields, mut groups) = (
            used.unwrap_or_else(|| self.shapes.iter().map(Shredder::new).collect()),
            Vec::new(),
        );
        let mut rows = rows.enumerate().peekable();
        while let Some((number, row)) = rows.next() {
            self.shred(&row, &mut fields)?
                .into_iter()
                .for_each(|failure| failed(row.offset, failure));
            let held_bytes = || {
                fields
                    .iter()
                    .flat_map(|field| &field.columns)
                    .map(Column::held_bytes)
                    .sum::<usize>()
            };
            if rows.peek().is_none() || (number % 16 == 0 && held_bytes() > MOST_GROUP_BYTES) {
                groups.push(self.row_group(&mut fields)?);
            }
        }
        spare().push(fields);
        Ok(groups)
    }

    fn start<W: Write + Send>(&self, out: W) -> io::Result<SerializedFileWriter<W>> {
        Ok(SerializedFileWriter::new(
            out,
            self.schema.root_schema_ptr(),
            self.properties.clone(),
        )?)
    }

    fn append<W: Write + Send>(
        file: &mut SerializedFileWriter<W>,
        groups: Vec<RowGroup>,
    ) -> io::Result<()> {
        for chunks in groups {
            let mut group = file.next_row_group()?;
            chunks
                .into_iter()
                .try_for_each(|(bytes, closed)| group.append_column(&bytes, closed))?;
            group.close()?;
        }
        Ok(())
    }

    fn finish<W: Write + Send>(file: SerializedFileWriter<W>) -> io::Result<W> {
        Ok(file.into_inner()?)
    }
}
