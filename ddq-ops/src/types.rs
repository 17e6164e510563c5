//! The standard types, by the names that `load_type` gives them in `ddq!`.

#![allow(non_camel_case_types)]

pub use crate::buffer::aliases as buffer;

/// `std/int`
pub type int = i32;
/// `std/long`
pub type long = i64;
/// `std/real`
pub type real = f64;
/// `std/bool`
pub type bool = std::primitive::bool;
/// `std/str`
pub type str = String;
/// `std/dummy`, a token.
pub type dummy = ();
/// `std/mem`
pub type mem = crate::mem::Mem;
/// `std/obj`
pub type obj = mem;
