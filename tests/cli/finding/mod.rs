//! `grep`, `ls`, `explain`, and the help that a newcomer gets.

mod explain;
mod grep;
mod help;
mod ls;
