/// Why a kernel refused its input.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// Sizes that do not fit together.
    #[error("{0}")]
    Shape(String),
    /// A value outside its range.
    #[error("{0}")]
    Value(String),
}

pub type Result<T> = std::result::Result<T, Error>;

/// Fails with `kind(message)` unless `holds`.
pub fn require(holds: bool, kind: fn(String) -> Error, message: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(kind(message.into())) }
}
