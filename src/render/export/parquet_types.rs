//! The Parquet type of each shape.

use std::sync::Arc;

use parquet::basic::{LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::errors::Result;
use parquet::schema::types::Type;

use super::column::{INT_DIGITS, LONG_DIGITS};
use crate::decode::shape::Shape;
use crate::decode::sink::{Unit, Zone};

/// The type of a field that may be null. The shape must be settled.
pub fn optional(name: &str, shape: &Shape) -> Result<Arc<Type>> {
    field(name, shape, Repetition::OPTIONAL)
}

fn group(
    name: &str,
    logical: Option<LogicalType>,
    repetition: Repetition,
    fields: Vec<Arc<Type>>,
) -> Result<Arc<Type>> {
    let builder = Type::group_type_builder(name)
        .with_logical_type(logical)
        .with_repetition(repetition)
        .with_fields(fields);
    Ok(builder.build()?.into())
}

fn field(name: &str, shape: &Shape, repetition: Repetition) -> Result<Arc<Type>> {
    let leaf = |physical, logical| {
        Type::primitive_type_builder(name, physical)
            .with_logical_type(logical)
            .with_repetition(repetition)
    };
    let builder = match shape {
        Shape::Struct(fields) => {
            let fields = fields.iter().map(|(name, shape)| optional(name, shape));
            return group(name, None, repetition, fields.collect::<Result<_>>()?);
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
                field("key", key, Repetition::REQUIRED)?,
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
        Shape::LongOrDouble => unreachable!("the shape is settled"),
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
