//! DDQ.
