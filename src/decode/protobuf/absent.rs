//! What stands for Protobuf in a build without it. Each method has the name of a real one, where
//! it is explained. The two that make a value always refuse, so the others can never be called.

use super::fault::{Fault, Result};
use super::framing::Framing;
use super::shape::Shape;
use super::sink::Sink;
use super::source::{Explained, Root, Source};

/// This build can read no messages, so no value of this type exists.
#[derive(Debug)]
pub enum Messages {}

fn absent() -> Fault {
    Fault::new("this kdump was built without Protobuf; build it with the Cargo feature `protobuf`")
}

impl Messages {
    pub fn from_sources(_: &[Source]) -> Result<Self> {
        Err(absent())
    }

    pub fn from_file(_: &str, _: &[u8], _: &dyn Fn(&str) -> Option<Vec<u8>>) -> Result<Self> {
        Err(absent())
    }

    pub fn at_path(&self, _: &mut &[u8]) -> Result<Root> {
        match *self {}
    }

    pub fn named_in_frame(&self, _: Framing, _: &mut &[u8]) -> Option<Result<Root>> {
        match *self {}
    }

    pub fn only(&self) -> Result<Root> {
        match *self {}
    }

    pub fn check(&self, _: Root) -> Result<()> {
        match *self {}
    }

    pub fn named(&self, _: &str) -> Result<Root> {
        match *self {}
    }

    pub fn name(&self, _: Root) -> &str {
        match *self {}
    }

    pub fn read(&self, _: Root, _: &[u8], _: &mut impl Sink) -> Result<Explained> {
        match *self {}
    }

    pub fn shape(&self, _: Root) -> Shape {
        match *self {}
    }
}
