//! What pasted text from a log means.
