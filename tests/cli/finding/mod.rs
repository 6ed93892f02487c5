//! `grep`, `ls`, `explain`, and the help that a newcomer gets.

mod grep;
mod ls;
