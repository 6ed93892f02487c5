//! Records as Parquet. Each piece is whole row groups, encoded and compressed in memory.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::Result;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{SchemaDescriptor, Type};

use super::shredder::{Shredder, is_readable_time, unreadable_time};
use super::{chunk, parquet_types, transaction};
use crate::decode::shape::Shape;
use crate::decode::sink::{Instant, Name, Nest, Scalar, Sink, Unit, Zone};
use crate::decode::{Branches, Carrier, Failure, Fault, Lens, Named, Side};
use crate::query::export::{Extras, Table};
use crate::query::rows::{Row, Rows};
use crate::types::Offset;

/// A row group ends early if decoding makes its columns this large.
const MOST_GROUP_BYTES: usize = 32 << 20;

/// The Parquet format, with the columns of one topic.
pub struct Parquet<'a> {
    /// The columns of finished pieces, for the next ones.
    spare: Mutex<Vec<Vec<Shredder>>>,
    spare_pages: SparePages,
    extras: Extras<'a>,
    shapes: Vec<Shape>,
    /// What `shapes` would be for this topic alone. It is empty if they are just that.
    own_shapes: Vec<Shape>,
    schema: SchemaDescriptor,
    properties: Arc<WriterProperties>,
    header_names: [Name; 2],
}

type RowGroup = Vec<(Bytes, ColumnCloseResult)>;

/// The buffers of row groups that were written. They go round, so that they stay mapped.
type SparePages = Arc<Mutex<Vec<Vec<u8>>>>;

/// The pages of one row group, in a buffer that goes back to the spare ones.
struct Pages {
    bytes: Vec<u8>,
    spare: SparePages,
}

impl Pages {
    fn new(spare: &SparePages) -> Self {
        let used = spare.lock().unwrap_or_else(PoisonError::into_inner).pop();
        Self {
            bytes: used.unwrap_or_default(),
            spare: spare.clone(),
        }
    }
}

impl AsRef<[u8]> for Pages {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        self.bytes.clear();
        let mut spare = self.spare.lock().unwrap_or_else(PoisonError::into_inner);
        spare.push(std::mem::take(&mut self.bytes));
    }
}

/// The top-level fields, in the order in which [`Parquet::shred`] fills them.
fn fields(extras: &Extras, decoded: Vec<Shape>) -> Vec<(String, Shape)> {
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
    if extras.has_transactions {
        fields.push(("transaction".into(), Shape::Text));
    }
    for (lens, shape) in extras.decoded.iter().zip(decoded) {
        let side = lens.side.name();
        fields.push((format!("{side}_decoded"), shape.settled()));
        fields.push((format!("{side}_schema_id"), Shape::Int));
        fields.push((format!("{side}_error"), Shape::Text));
    }
    for lens in &extras.decoded {
        let side = lens.side.name();
        let branches = Shape::Map(Shape::Text.into(), Shape::Text.into());
        fields.push((format!("{side}_type"), Shape::Text));
        fields.push((format!("{side}_branches"), branches));
    }
    fields
}

impl<'a> Parquet<'a> {
    /// `decoded` has the shape for each of the extras' lenses.
    pub fn new(extras: Extras<'a>, decoded: Vec<Shape>) -> io::Result<Self> {
        let mut types = Vec::new();
        let mut shapes = Vec::new();
        for (name, shape) in fields(&extras, decoded) {
            types.push(parquet_types::optional(&name, &shape)?);
            shapes.push(shape);
        }
        let root = Type::group_type_builder("record")
            .with_fields(types)
            .build()?;
        Ok(Self {
            spare: Mutex::default(),
            spare_pages: SparePages::default(),
            extras,
            shapes,
            own_shapes: Vec::new(),
            schema: SchemaDescriptor::new(root.into()),
            properties: chunk::properties().into(),
            header_names: ["key", "value"].map(Name::new),
        })
    }

    /// Says what the decoded shapes would be for this topic alone.
    pub fn with_own_shapes(mut self, decoded: Vec<Shape>) -> Self {
        let fields = fields(&self.extras, decoded);
        self.own_shapes = fields.into_iter().map(|(_, shape)| shape).collect();
        self
    }

    fn empty_columns(&self) -> Vec<Shredder> {
        let mut fields: Vec<_> = self.shapes.iter().map(Shredder::new).collect();
        for (field, own) in fields.iter_mut().zip(&self.own_shapes) {
            field.mark_foreign_fields(own);
        }
        fields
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

    /// Adds one row to the columns, and gives its first failure.
    #[inline]
    fn shred(&self, row: &Row, fields: &mut [Shredder]) -> io::Result<Option<Failure>> {
        let [offset, timestamp, key, value, headers, rest @ ..] = fields else {
            unreachable!("every export has these fields");
        };
        let mut rest = rest;
        offset.long_row(row.offset.0);
        key.flat_row(row.payload(Side::Key).map(Scalar::Bytes));
        value.flat_row(row.payload(Side::Value).map(Scalar::Bytes));
        if row.headers().next().is_none() {
            headers.empty_row();
        } else if let Some(Err(fault)) = headers.row(|sink| Some(self.headers(row, sink))) {
            let words = format!("the headers at offset {}: {fault}", row.offset);
            return Err(io::Error::other(words));
        }
        if self.extras.has_transactions {
            rest[0].flat_row(transaction(row.outcome).map(Scalar::Text));
            rest = &mut rest[1..];
        }
        let mut first_failure = None;
        let (values, types) = rest.split_at_mut(3 * self.extras.decoded.len());
        let of_lenses = values
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(types.as_chunks_mut().0);
        for (lens, (values, types)) in self.extras.decoded.iter().zip(of_lenses) {
            if let Some(failure) = shred_decoded(*lens, row, values, types) {
                first_failure.get_or_insert(failure);
            }
        }
        let time = Instant::new(row.timestamp.0, Unit::Millis, Zone::Utc);
        if is_readable_time(time) {
            timestamp.long_row(row.timestamp.0);
        } else {
            timestamp.flat_row(None);
            let fault = unreadable_time(time).within("timestamp");
            first_failure.get_or_insert(partial(Side::Value, Named::default(), fault));
        }
        Ok(first_failure)
    }

    /// Encodes the columns, and leaves them empty.
    fn row_group(&self, fields: &mut [Shredder]) -> Result<RowGroup> {
        let columns = fields.iter().flat_map(|field| &field.columns);
        let mut pages = Pages::new(&self.spare_pages);
        let mut chunks = Vec::new();
        for (column, described) in columns.zip(self.schema.columns()) {
            let start = pages.bytes.len();
            let closed = chunk::encode(column, described, &self.properties, &mut pages.bytes)?;
            chunks.push((start..pages.bytes.len(), closed));
        }
        for field in fields {
            field.clear();
        }
        let bytes = Bytes::from_owner(pages);
        let mut group = Vec::new();
        for (range, closed) in chunks {
            group.push((bytes.slice(range), closed));
        }
        Ok(group)
    }
}

fn partial(side: Side, named: Named, fault: Fault) -> Failure {
    Failure {
        side,
        named,
        fault,
        is_partial: true,
    }
}

/// Adds what one lens makes of a row.
#[inline]
fn shred_decoded(
    lens: Lens,
    row: &Row,
    [value, schema_id, error]: &mut [Shredder; 3],
    [type_name, branches]: &mut [Shredder; 2],
) -> Option<Failure> {
    let read = value.row(|sink| lens.read(row, sink));
    let mut found = Branches::new();
    let mut failure = None;
    let mut name = None;
    let mut named = Named::default();
    match read {
        None => {}
        Some(Ok(decoded)) => {
            named = decoded.named;
            name = decoded.type_name;
            match lens.branches(row, decoded) {
                Ok(all) => found = all,
                Err(met) => failure = Some(partial(lens.side, named, met.fault)),
            }
            if let Some(fault) = value.left_out.take() {
                failure = Some(partial(lens.side, named, fault));
            }
        }
        Some(Err(met)) => {
            named = met.named;
            failure = Some(met);
        }
    }
    schema_id.flat_row(named.id.map(|id| Scalar::Integer(id.0.into())));
    match &failure {
        None => error.flat_row(None),
        Some(failure) => error.flat_row(Some(Scalar::Text(&failure.to_string()))),
    }
    type_name.flat_row(name.map(Scalar::Text));
    if found.is_empty() {
        branches.null_row();
    } else {
        // This fails only where a map in the value has a key twice, and then leaves a null.
        branches.row(|sink| Some(tell_branches(&found, sink)));
    }
    failure
}

fn tell_branches(branches: &Branches, sink: &mut Shredder) -> Result<(), Fault> {
    sink.open(Nest::Map)?;
    for (place, name) in branches {
        sink.key(Scalar::Text(place))?;
        sink.scalar(Scalar::Text(name))?;
    }
    sink.close(Nest::Map)
}

fn held_bytes(fields: &[Shredder]) -> usize {
    let columns = fields.iter().flat_map(|field| &field.columns);
    columns.map(|column| column.held_bytes()).sum()
}

impl Table for Parquet<'_> {
    const EXTENSION: &'static str = "parquet";
    type Piece = Vec<RowGroup>;
    type File<W: Write + Send> = SerializedFileWriter<W>;

    fn encode(
        &self,
        mut rows: Rows,
        failed: &mut dyn FnMut(Offset, Failure),
    ) -> io::Result<Vec<RowGroup>> {
        let spare = || self.spare.lock().unwrap_or_else(PoisonError::into_inner);
        let used = spare().pop();
        let mut fields = used.unwrap_or_else(|| self.empty_columns());
        let mut groups = Vec::new();
        let mut count = 0_usize;
        while let Some(row) = rows.next() {
            if let Some(failure) = self.shred(&row, &mut fields)? {
                failed(row.offset, failure);
            }
            let is_last = rows.0.is_empty();
            if is_last || (count.is_multiple_of(16) && held_bytes(&fields) > MOST_GROUP_BYTES) {
                groups.push(self.row_group(&mut fields)?);
            }
            count += 1;
        }
        spare().push(fields);
        Ok(groups)
    }

    fn start<W: Write + Send>(&self, out: W) -> io::Result<SerializedFileWriter<W>> {
        let schema = self.schema.root_schema_ptr();
        Ok(SerializedFileWriter::new(
            out,
            schema,
            self.properties.clone(),
        )?)
    }

    fn append<W: Write + Send>(
        file: &mut SerializedFileWriter<W>,
        groups: Vec<RowGroup>,
    ) -> io::Result<()> {
        for chunks in groups {
            let mut group = file.next_row_group()?;
            for (bytes, closed) in chunks {
                group.append_column(&bytes, closed)?;
            }
            group.close()?;
        }
        Ok(())
    }

    fn finish<W: Write + Send>(file: SerializedFileWriter<W>) -> io::Result<W> {
        Ok(file.into_inner()?)
    }
}
