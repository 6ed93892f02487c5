//! One datum in Avro's binary encoding, read with the schema that wrote it.

use super::table::{Type, TypeId, Types};
use crate::decode::fault::{Fault, Result, fail};
use crate::decode::input::{Budget, Input, VALUE_COST_BYTES, tell_text};
use crate::decode::sink::{Instant, Nest, Scalar, Sink};
use crate::decode::source::{Explained, Root};

/// Room for the most digits that a schema may ask for. Spelling a number takes the square of its
/// length.
const MOST_DECIMAL_BYTES: usize = 512;

struct Walk<'a, S> {
    types: &'a [Type],
    names: &'a [String],
    input: Input<'a>,
    budget: Budget,
    sink: &'a mut S,
}

impl Types {
    /// Tells the sink of one body.
    #[inline]
    pub fn read(&self, root: Root, body: &[u8], sink: &mut impl Sink) -> Result<Explained> {
        let mut walk = Walk {
            types: &self.all,
            names: &self.names,
            input: Input(body),
            budget: Budget::for_body(body),
            sink,
        };
        let result = walk.nested(&self.all[root.0]);
        match (result, walk.input.0.len()) {
            (Err(fault), left) => Err(fault.at(body.len() - left)),
            (Ok(()), 0) => Ok(Explained::All),
            (Ok(()), left) => Ok(Explained::AllButBytes(left)),
        }
    }

    /// The same for Confluent's serializers, which write a schema of just `bytes` without a length.
    #[inline]
    pub fn read_confluent(
        &self,
        root: Root,
        body: &[u8],
        sink: &mut impl Sink,
    ) -> Result<Explained> {
        match self.all[root.0] {
            Type::Bytes(None) => sink.scalar(Scalar::Bytes(body))?,
            Type::Decimal {
                size: None, scale, ..
            } => sink.scalar(decimal(body, scale)?)?,
            _ => return self.read(root, body, sink),
        }
        Ok(Explained::All)
    }
}

fn decimal(digits: &[u8], scale: i32) -> Result<Scalar<'_>> {
    if digits.len() > MOST_DECIMAL_BYTES {
        fail!("a decimal has more than {MOST_DECIMAL_BYTES} bytes");
    }
    Ok(Scalar::Decimal { digits, scale })
}

impl<'a, S: Sink> Walk<'a, S> {
    #[inline(always)]
    fn int(&mut self) -> Result<i32> {
        self.input
            .zigzag()?
            .try_into()
            .map_err(|_| Fault::new("an int has more than 32 bits"))
    }

    #[inline(always)]
    fn bytes(&mut self, size: Option<u64>) -> Result<&'a [u8]> {
        let len = match size {
            Some(size) => size,
            None => self
                .input
                .zigzag()?
                .try_into()
                .map_err(|_| Fault::new("a length is negative"))?,
        };
        self.input.take(len)
    }

    #[inline(always)]
    fn choose<T>(&mut self, choices: &'a [T], what: &str) -> Result<&'a T> {
        let number = self.input.zigzag()?;
        match usize::try_from(number)
            .ok()
            .and_then(|number| choices.get(number))
        {
            Some(choice) => Ok(choice),
            None => fail!(
                "there is no {what} {number} among the schema's {}",
                choices.len()
            ),
        }
    }

    /// Takes the number of a union's branch, and gives its type.
    #[inline(always)]
    fn branch(&mut self, branches: &'a [TypeId], has_choice: bool) -> Result<&'a Type> {
        let id = self.choose(branches, "union branch")?;
        let kind = &self.types[id.0];
        if has_choice && !matches!(kind, Type::Null) {
            self.sink.branch(&self.names[id.0])?;
        }
        Ok(kind)
    }

    /// The common types are read in place, without a call.
    #[inline(always)]
    fn value(&mut self, id: TypeId) -> Result<()> {
        let mut kind = &self.types[id.0];
        if let Type::Union {
            branches,
            has_choice,
        } = kind
        {
            kind = self.branch(branches, *has_choice)?;
        }
        match kind {
            Type::String => self.string(),
            Type::Long => self.long(),
            _ => self.nested(kind),
        }
    }

    #[inline(always)]
    fn string(&mut self) -> Result<()> {
        tell_text(self.bytes(None)?, self.sink)
    }

    #[inline(always)]
    fn long(&mut self) -> Result<()> {
        let number = self.input.zigzag()?;
        self.sink.scalar(Scalar::Integer(number))
    }

    fn nested(&mut self, kind: &'a Type) -> Result<()> {
        let value = match kind {
            Type::String => return self.string(),
            Type::Long => return self.long(),
            Type::Null => Scalar::Null,
            Type::Boolean => match self.input.array()? {
                [byte @ (0 | 1)] => Scalar::Bool(byte == 1),
                [byte] => fail!("a boolean is {byte}"),
            },
            Type::Int => Scalar::Integer(self.int()?.into()),
            Type::Float => Scalar::Float(f32::from_le_bytes(self.input.array()?)),
            Type::Double => Scalar::Double(f64::from_le_bytes(self.input.array()?)),
            Type::Bytes(size) => Scalar::Bytes(self.bytes(*size)?),
            Type::Decimal { size, scale, .. } => {
                self.budget.spend(scale.unsigned_abs() as usize)?;
                decimal(self.bytes(*size)?, *scale)?
            }
            Type::FixedUuid => Scalar::Uuid(&self.input.array()?),
            Type::Date => Scalar::Date(self.int()?),
            Type::TimeOfDay(unit) => Scalar::TimeOfDay(self.input.zigzag()?, *unit),
            Type::Instant(unit, zone) => {
                Scalar::Instant(Instant::new(self.input.zigzag()?, *unit, *zone))
            }
            Type::Enum(symbols) => {
                let symbol = self.choose(symbols, "enum symbol")?;
                self.budget.spend(symbol.len())?;
                Scalar::Text(symbol)
            }
            Type::Union {
                branches,
                has_choice,
            } => {
                let kind = self.branch(branches, *has_choice)?;
                return self.nested(kind);
            }
            Type::Record(fields) => {
                self.budget.enter()?;
                self.sink.open(Nest::Struct)?;
                for (name, id) in fields {
                    self.budget.spend(name.text.len() + VALUE_COST_BYTES)?;
                    self.sink
                        .field(name)
                        .and_then(|()| self.value(*id))
                        .map_err(|fault| fault.within(&name.text))?;
                }
                self.budget.leave();
                return self.sink.close(Nest::Struct);
            }
            Type::Array(item) => return self.blocks(Nest::List, *item),
            Type::Map(value) => return self.blocks(Nest::Map, *value),
        };
        self.sink.scalar(value)
    }

    fn blocks(&mut self, nest: Nest, item: TypeId) -> Result<()> {
        self.budget.enter()?;
        self.sink.open(nest)?;
        loop {
            let count = match self.input.zigzag()? {
                0 => break,
                // A negative count is followed by the block's size, for readers that skip it.
                count @ ..0 => self.input.zigzag().map(|_| count.unsigned_abs())?,
                count => count as u64,
            };
            self.budget.spend(
                usize::try_from(count)
                    .unwrap_or(usize::MAX)
                    .saturating_mul(VALUE_COST_BYTES),
            )?;
            for _ in 0..count {
                if nest == Nest::Map {
                    let key = String::from_utf8_lossy(self.bytes(None)?);
                    self.sink.key(Scalar::Text(&key))?;
                } else {
                    self.sink.item()?;
                }
                self.value(item)?;
            }
        }
        self.budget.leave();
        self.sink.close(nest)
    }
}
