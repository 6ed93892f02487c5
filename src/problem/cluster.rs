//! The problems that show only when several nodes are held against each other.

use super::{Code, Fix, Severity};

/// A problem of the cluster, with its facts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClusterKind {}

impl ClusterKind {
    pub fn code(&self) -> Code {
        match *self {}
    }

    pub fn severity(&self) -> Severity {
        self.code().severity()
    }

    pub fn fix(&self) -> Fix {
        match *self {}
    }

    pub fn message(&self) -> String {
        match *self {}
    }
}
