//! Finds the cause in text from a broker's log.
