//! Reads binary stores without ever going past their end.

pub struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    pub fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    pub fn number(&mut self, width: usize) -> Option<usize> {
        Some(self.take(width)?.iter().fold(0, |number, byte| number << 8 | usize::from(*byte)))
    }

    /// Bytes that follow their length.
    pub fn field(&mut self, width: usize) -> Option<&'a [u8]> {
        let length = self.number(width)?;
        self.take(length)
    }

    /// The content of one DER element.
    pub fn der(&mut self) -> Option<&'a [u8]> {
        match (self.take(1)?, self.number(1)?) {
            (_, length @ ..0x80) => self.take(length),
            (_, width) => self.field(width & 0x7f),
        }
    }
}
