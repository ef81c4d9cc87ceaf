//! A client's configuration.

use std::ffi::{CStr, CString};

use rdkafka::bindings as rd;

use super::owned::{Message, Owned};

pub struct Conf(pub(super) Owned<rd::rd_kafka_conf_t>);

impl Conf {
    pub fn new() -> Result<Self, String> {
        // SAFETY: a new object, freed by its own destructor.
        let conf = unsafe { Owned::new(rd::rd_kafka_conf_new(), rd::rd_kafka_conf_destroy) };
        conf.map(Self).ok_or_else(|| "out of memory".to_owned())
    }

    pub fn get(&self, key: &CStr) -> Option<String> {
        let (mut value, mut size) = (Message::new(), Message::SIZE);
        // SAFETY: all pointers are live, and the buffer has `size` bytes.
        let result = unsafe { rd::rd_kafka_conf_get(self.0.get(), key.as_ptr(), value.get(), &mut size) };
        (result == rd::rd_kafka_conf_res_t::RD_KAFKA_CONF_OK).then(|| value.text())
    }

    /// The error is librdkafka's text, which may quote the value.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        let (Ok(key), Ok(value)) = (CString::new(key), CString::new(value)) else {
            return Err("it holds a NUL character".to_owned());
        };
        let mut message = Message::new();
        // SAFETY: all pointers are live for the call, which copies the strings.
        let result =
            unsafe { rd::rd_kafka_conf_set(self.0.get(), key.as_ptr(), value.as_ptr(), message.get(), Message::SIZE) };
        match result {
            rd::rd_kafka_conf_res_t::RD_KAFKA_CONF_OK => Ok(()),
            _ => Err(message.text()),
        }
    }
}
