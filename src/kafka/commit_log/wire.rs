//! Kafka's primitive types. Every read gives `None` where the bytes end too soon.

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    bytes: &'a [u8],
    /// Flexible versions write lengths as varints, and end each struct with tagged fields.
    pub is_flexible: bool,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, is_flexible: false }
    }

    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N)?.try_into().ok()
    }

    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.bytes.split_off(..length)
    }

    pub fn i16(&mut self) -> Option<i16> {
        self.array().map(i16::from_be_bytes)
    }

    pub fn i32(&mut self) -> Option<i32> {
        self.array().map(i32::from_be_bytes)
    }

    pub fn i64(&mut self) -> Option<i64> {
        self.array().map(i64::from_be_bytes)
    }

    fn varint(&mut self) -> Option<i64> {
        let mut value = 0;
        for shift in (0..35).step_by(7) {
            let [byte] = self.array()?;
            value |= i64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }

    /// The inner `None` is Kafka's null. `fixed` reads the length of a version that is not flexible.
    fn length(&mut self, fixed: impl FnOnce(&mut Self) -> Option<i32>) -> Option<Option<usize>> {
        let length = if self.is_flexible { self.varint()? - 1 } else { fixed(self)?.into() };
        Some(usize::try_from(length).ok())
    }

    pub fn nullable_string(&mut self) -> Option<Option<&'a [u8]>> {
        match self.length(|it| it.i16().map(i32::from))? {
            Some(length) => self.take(length).map(Some),
            None => Some(None),
        }
    }

    pub fn string(&mut self) -> Option<&'a [u8]> {
        self.nullable_string()?
    }

    /// Null counts as empty, here and in `list`.
    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.length(Self::i32)?;
        self.take(length.unwrap_or(0))
    }

    /// Each item takes a byte at least, so a false count allocates no more than the bytes hold.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.length(Self::i32)?.unwrap_or(0)).map(|_| item(self)).collect()
    }

    pub fn skip_tagged_fields(&mut self) -> Option<()> {
        for _ in 0..if self.is_flexible { self.varint()? } else { 0 } {
            let (_tag, length) = (self.varint()?, self.varint()?);
            self.take(usize::try_from(length).ok()?)?;
        }
        Some(())
    }
}
