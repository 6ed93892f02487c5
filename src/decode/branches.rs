//! The sink that lists which branch each union inside a value has taken.

use super::fault::{Result, fail};
use super::sink::{Name, Nest, Scalar, Sink};
use super::text;

/// A long key of a map is repeated in the path of every union below it.
const MOST_BYTES: usize = 64 << 20;

/// Each union's place, as a JSON Pointer such as `/events/0`, with the name of its branch.
pub type Branches = Vec<(String, String)>;

/// A struct, a list or a map that is being told.
struct Open {
    /// The length of the pointer to it.
    pointer_len: usize,
    items: usize,
}

/// Collects the [`Branches`] of one value.
#[derive(Default)]
pub struct BranchSink {
    pub found: Branches,
    found_bytes: usize,
    pointer: String,
    open: Vec<Open>,
}

impl BranchSink {
    /// Points at another member of what is open.
    fn step_to(&mut self, name: &str) -> Result<()> {
        let len = self.open.last().map_or(0, |open| open.pointer_len);
        self.pointer.truncate(len);
        self.pointer.push('/');
        for letter in name.chars() {
            match letter {
                '~' => self.pointer.push_str("~0"),
                '/' => self.pointer.push_str("~1"),
                _ => self.pointer.push(letter),
            }
        }
        Ok(())
    }
}

impl Sink for BranchSink {
    fn branch(&mut self, name: &str) -> Result<()> {
        // The outermost branch is the value's type, which is told apart from these.
        if self.open.is_empty() {
            return Ok(());
        }
        self.found_bytes += size_of::<(String, String)>() + self.pointer.len() + name.len();
        if self.found_bytes > MOST_BYTES {
            fail!(
                "the list of its unions needs more than {} MiB",
                MOST_BYTES >> 20
            );
        }
        self.found.push((self.pointer.clone(), name.into()));
        Ok(())
    }

    fn scalar(&mut self, _: Scalar) -> Result<()> {
        Ok(())
    }

    fn document(&mut self, _: &str) -> Result<()> {
        Ok(())
    }

    fn open(&mut self, _: Nest) -> Result<()> {
        self.open.push(Open {
            pointer_len: self.pointer.len(),
            items: 0,
        });
        Ok(())
    }

    fn field(&mut self, name: &Name) -> Result<()> {
        self.step_to(&name.text)
    }

    fn item(&mut self) -> Result<()> {
        let list = self.open.last_mut().expect("an item is in a list");
        let number = list.items;
        list.items += 1;
        self.step_to(itoa::Buffer::new().format(number))
    }

    fn key(&mut self, key: Scalar) -> Result<()> {
        self.step_to(&text::string(key))
    }

    fn close(&mut self, _: Nest) -> Result<()> {
        self.open.pop();
        Ok(())
    }
}
