//! The one interpreter: bytes to a [`Struct`], by a table's fields.
//!
//! | | Classic | Flexible |
//! |---|---|---|
//! | string | i16 length, -1 null | unsigned varint length + 1, 0 null |
//! | bytes, list | i32 length, -1 null | the same |
//! | end of a struct | | count, then tag, size, bytes for each tagged field |

use super::table::{Field, RecordType, Type};
use super::value::{Struct, Value};
use crate::types::Uuid;
use crate::wire::{Malformed, Reader};

/// A value takes some forty bytes here and as little as one on disk. This bounds the difference.
const MAX_VALUES: usize = 1 << 21;

/// Reads one struct of this type and version.
pub fn read<'a>(
    kind: &'static RecordType,
    version: i16,
    input: &mut Reader<'a>,
) -> Result<Struct<'a>, Malformed> {
    let flexible = kind
        .flexible
        .as_ref()
        .is_some_and(|versions| versions.contains(&version));
    Interpreter {
        version,
        flexible,
        values_left: MAX_VALUES,
    }
    .fields(&kind.fields, input)
}

struct Interpreter {
    version: i16,
    flexible: bool,
    values_left: usize,
}

impl Interpreter {
    fn spend(&mut self, values: usize) -> Result<(), Malformed> {
        self.values_left = self
            .values_left
            .checked_sub(values)
            .ok_or(Malformed("it has over two million fields"))?;
        Ok(())
    }

    fn fields<'a>(
        &mut self,
        fields: &'static [Field],
        input: &mut Reader<'a>,
    ) -> Result<Struct<'a>, Malformed> {
        self.spend(fields.len())?;
        let version = self.version;
        let mut found = Struct {
            fields: Vec::with_capacity(fields.len()),
            unknown_tags: Vec::new(),
        };
        for field in fields
            .iter()
            .filter(|field| field.versions.contains(&version))
        {
            let value = if field.tag.is_some() {
                field.default_value()
            } else {
                self.field(field, input)?
            };
            found.fields.push((field, value));
        }
        if !self.flexible {
            return Ok(found);
        }
        for _ in 0..input.unsigned_varint()? {
            self.spend(1)?;
            let tag = input.unsigned_varint()?;
            let size = input.unsigned_varint()?;
            let bytes = input.take(size as usize)?;
            match found
                .fields
                .iter_mut()
                .find(|(field, _)| field.tag == Some(tag))
            {
                Some((field, value)) => *value = self.field(field, &mut Reader(bytes))?,
                None => found.unknown_tags.push((tag, bytes)),
            }
        }
        Ok(found)
    }

    fn field<'a>(
        &mut self,
        field: &'static Field,
        input: &mut Reader<'a>,
    ) -> Result<Value<'a>, Malformed> {
        if field.nullable && matches!(field.kind, Type::Struct(_)) {
            let is_null = if field.tag.is_some() {
                input.unsigned_varint()? == 0
            } else {
                input.i8()? < 0
            };
            if is_null {
                return Ok(Value::Null);
            }
        }
        match self.value(&field.kind, input)? {
            Value::Null if !field.nullable => Err(Malformed("a field that cannot be null is")),
            value => Ok(value),
        }
    }

    fn length(&self, kind: &Type, input: &mut Reader) -> Result<i32, Malformed> {
        match kind {
            _ if self.flexible => Ok((input.unsigned_varint()? as i32).wrapping_sub(1)),
            Type::String => input.i16().map(i32::from),
            _ => input.i32(),
        }
    }

    fn value<'a>(
        &mut self,
        kind: &'static Type,
        input: &mut Reader<'a>,
    ) -> Result<Value<'a>, Malformed> {
        Ok(match kind {
            Type::Bool => Value::Bool(input.u8()? != 0),
            Type::I8 => Value::Int(input.i8()?.into()),
            Type::I16 => Value::Int(input.i16()?.into()),
            Type::U16 => Value::Int(input.u16()?.into()),
            Type::I32 => Value::Int(input.i32()?.into()),
            Type::I64 => Value::Int(input.i64()?),
            Type::F64 => Value::Float(input.f64()?),
            Type::Uuid => Value::Uuid(Uuid(input.array()?)),
            Type::Struct(fields) => Value::Struct(self.fields(fields, input)?),
            Type::String | Type::Bytes => {
                let len = self.length(kind, input)?;
                input.nullable(len)?.map_or(
                    Value::Null,
                    if *kind == Type::String {
                        Value::Text
                    } else {
                        Value::Bytes
                    },
                )
            }
            Type::List(item) => {
                let Ok(count) = usize::try_from(self.length(kind, input)?) else {
                    return Ok(Value::Null);
                };
                if count > input.0.len() {
                    return Err(Malformed("a list has more items than there are bytes"));
                }
                self.spend(count)?;
                let mut items = Vec::new();
                for _ in 0..count {
                    match self.value(item, input)? {
                        Value::Null => return Err(Malformed("an item of a list is null")),
                        value => items.push(value),
                    }
                }
                Value::List(items)
            }
        })
    }
}
