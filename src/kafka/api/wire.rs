//! Kafka's primitive types.

/// Every read gives `None` where the bytes end too soon.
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

    pub fn left(&self) -> usize {
        self.bytes.len()
    }

    pub fn rest(&self) -> &'a [u8] {
        self.bytes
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
        u32::try_from(leb128::read::unsigned(&mut self.bytes).ok()?).ok().map(i64::from)
    }

    /// Records keep their numbers in this form, with the sign in the lowest bit.
    pub fn signed_varint(&mut self) -> Option<i64> {
        let folded = leb128::read::unsigned(&mut self.bytes).ok()?;
        Some((folded >> 1) as i64 ^ -((folded & 1) as i64))
    }

    /// Reads a record, or its key or value. The inner `None` is Kafka's null.
    pub fn record_bytes(&mut self) -> Option<Option<&'a [u8]>> {
        match usize::try_from(self.signed_varint()?) {
            Ok(length) => self.take(length).map(Some),
            Err(_) => Some(None),
        }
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

    /// Reads the length of a list. Each item takes a byte at least.
    pub fn count(&mut self) -> Option<usize> {
        Some(self.length(Self::i32)?.unwrap_or(0)).filter(|count| *count <= self.left())
    }

    /// The list grows with each item that is really there, so a false count allocates nothing.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.count()?).map(|_| item(self)).collect()
    }

    /// Reads a list of structs, and passes over the tagged fields that end each.
    pub fn structs<T>(&mut self, mut fields: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        self.list(|it| it.one_struct(&mut fields))
    }

    fn one_struct<T>(&mut self, fields: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let value = fields(self)?;
        self.skip_tagged_fields()?;
        Some(value)
    }

    /// The inner `None` is Kafka's null.
    pub fn nullable_struct<T>(&mut self, fields: impl FnOnce(&mut Self) -> Option<T>) -> Option<Option<T>> {
        match self.array()? {
            [0x80..=0xff] => Some(None),
            _ => self.one_struct(fields).map(Some),
        }
    }

    pub fn text(&mut self) -> Option<&'a str> {
        str::from_utf8(self.string()?).ok()
    }

    pub fn skip_tagged_fields(&mut self) -> Option<()> {
        for _ in 0..if self.is_flexible { self.varint()? } else { 0 } {
            let (_tag, length) = (self.varint()?, self.varint()?);
            self.take(usize::try_from(length).ok()?)?;
        }
        Some(())
    }
}

#[derive(Default)]
pub struct Writer {
    pub bytes: Vec<u8>,
    pub is_flexible: bool,
}

impl Writer {
    pub fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.bytes.extend(bytes);
        self
    }

    pub fn i32(&mut self, number: i32) -> &mut Self {
        self.raw(&number.to_be_bytes())
    }

    pub fn i64(&mut self, number: i64) -> &mut Self {
        self.raw(&number.to_be_bytes())
    }

    /// Writes the length of a list or of bytes. `None` is Kafka's null.
    pub fn count(&mut self, count: Option<usize>) -> &mut Self {
        if !self.is_flexible {
            return self.raw(&count.map_or(-1, |count| count as i32).to_be_bytes());
        }
        let mut rest = count.map_or(0, |count| count + 1);
        while rest >= 0x80 {
            self.bytes.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        self.raw(&[rest as u8])
    }

    /// A version that is not flexible holds 32,767 bytes of it at most.
    pub fn string(&mut self, text: &str) -> &mut Self {
        if self.is_flexible {
            return self.count(Some(text.len())).raw(text.as_bytes());
        }
        let text = &text[..text.floor_char_boundary(i16::MAX as usize)];
        self.raw(&(text.len() as i16).to_be_bytes()).raw(text.as_bytes())
    }

    pub fn no_tagged_fields(&mut self) -> &mut Self {
        if self.is_flexible { self.raw(&[0]) } else { self }
    }
}
