//! The client handle and its events.

use std::ptr;
use std::time::Duration;

use rdkafka::bindings as rd;

use super::callbacks::Callbacks;
use super::conf::Conf;
use super::links::{Link, Links};
use super::main_thread::MainThread;
use super::owned::{Message, Owned, c_name, millis, text};
use super::request;
use crate::kafka::api::{AnyResponse, ErrorCode, Ticket};

pub enum Event {
    /// The outcome of the request that was sent with this ticket.
    Response(Ticket, Result<AnyResponse, ErrorCode>),
    Log {
        facility: String,
        line: String,
    },
    Other,
}

/// Fields drop in order: jobs that use the queues, the queues, the handle, and then what its callbacks use.
pub struct Client {
    pub(super) main_thread: MainThread,
    pub(super) events: Owned<rd::rd_kafka_queue_t>,
    pub(super) records: Owned<rd::rd_kafka_queue_t>,
    pub(super) handle: Owned<rd::rd_kafka_t>,
    links: Box<Links>,
    _callbacks: Box<Callbacks>,
}

// SAFETY: librdkafka's handles and queues may be used from any thread, and from several at once.
unsafe impl Send for Client {}
// SAFETY: as for `Send`.
unsafe impl Sync for Client {}

impl Client {
    /// A client for admin requests.
    ///
    /// Without a consumer group, librdkafka dereferences null when a broker answers a request for
    /// commits with NOT_COORDINATOR. With one, it keeps asking for that group's coordinator, which
    /// an authorizer logs as denied and which creates `__consumer_offsets`. So this client has a
    /// group, and closes it before any broker is known.
    pub fn admin(mut conf: Conf, bootstrap: &str, callbacks: Callbacks) -> Result<Self, String> {
        conf.set("group.id", "laglens-never-joins")?;
        // Only addresses in the configuration get canonical names. That is for Kerberos, whose
        // handshake takes far longer than closing does.
        let is_canonical = conf.get(c"client.dns.lookup").is_some_and(|mode| mode.starts_with("resolve_canonical"));
        if is_canonical {
            conf.set("bootstrap.servers", bootstrap)?;
        }
        let client = Self::new(conf, callbacks)?;
        // SAFETY: the handle is live, and the addresses are copied.
        unsafe {
            rd::rd_kafka_consumer_close(client.handle.get());
            if !is_canonical {
                rd::rd_kafka_brokers_add(client.handle.get(), c_name(bootstrap).as_ptr());
            }
        }
        Ok(client)
    }

    /// A client for fetches. It has no group, so it can neither join one nor commit.
    ///
    /// With a `fetch.min.bytes` of 0 a broker answers at once, also at the end of a log. Kafka
    /// allows that value, and librdkafka accepts it only once the client has been made.
    pub fn reader(mut conf: Conf, bootstrap: &str, callbacks: Callbacks) -> Result<Self, String> {
        conf.set("bootstrap.servers", bootstrap)?;
        let (client, mut message) = (Self::new(conf, callbacks)?, Message::new());
        // SAFETY: the configuration lives in the handle, which is not immutable memory. The call
        // stores one integer, which no thread reads before the first fetch is started.
        let result = unsafe {
            let live = rd::rd_kafka_conf(client.handle.get()).cast_mut();
            rd::rd_kafka_conf_set(live, c"fetch.min.bytes".as_ptr(), c"0".as_ptr(), message.get(), Message::SIZE)
        };
        if result == rd::rd_kafka_conf_res_t::RD_KAFKA_CONF_OK { Ok(client) } else { Err(message.text()) }
    }

    fn new(mut conf: Conf, callbacks: Callbacks) -> Result<Self, String> {
        super::guarded_files::link();
        conf.set("log.queue", "true")?;
        let (links, callbacks) = (Box::<Links>::default(), Box::new(callbacks));
        let mut message = Message::new();
        // SAFETY: `links` and `callbacks` are boxed and dropped after the handle. `rd_kafka_new` takes
        // the conf only if it succeeds. Each queue is a new reference, dropped before the handle.
        unsafe {
            links.observe(&conf);
            callbacks.install(&conf);
            rd::rd_kafka_conf_set_events(conf.0.get(), rd::RD_KAFKA_EVENT_ERROR | rd::RD_KAFKA_EVENT_LOG);
            let consumer = rd::rd_kafka_type_t::RD_KAFKA_CONSUMER;
            let handle = rd::rd_kafka_new(consumer, conf.0.get(), message.get(), Message::SIZE);
            let handle = Owned::new(handle, destroy).ok_or_else(|| message.text())?;
            std::mem::forget(conf);
            rd::rd_kafka_set_log_queue(handle.get(), ptr::null_mut());
            let queue = |queue| Owned::new(queue, rd::rd_kafka_queue_destroy).ok_or("out of memory");
            Ok(Self {
                main_thread: MainThread::of(handle.get()).ok_or("out of memory")?,
                events: queue(rd::rd_kafka_queue_get_main(handle.get()))?,
                records: queue(rd::rd_kafka_queue_new(handle.get()))?,
                handle,
                links,
                _callbacks: callbacks,
            })
        }
    }

    /// `None` when the time is up, or after `wake`.
    pub fn poll(&self, timeout: Duration) -> Option<Event> {
        // SAFETY: the queue is live, and the event that it returns is ours to free.
        let event = unsafe {
            Owned::new(rd::rd_kafka_queue_poll(self.events.get(), millis(timeout)), rd::rd_kafka_event_destroy)?
        };
        // SAFETY: the event is live, and each accessor matches its type.
        unsafe {
            match rd::rd_kafka_event_type(event.get()) {
                rd::RD_KAFKA_EVENT_LOG => {
                    let (mut facility, mut line, mut level) = (ptr::null(), ptr::null(), 0);
                    rd::rd_kafka_event_log(event.get(), &mut facility, &mut line, &mut level);
                    Some(Event::Log { facility: text(facility)?, line: text(line)? })
                }
                kind => Some(match request::parse(kind, &event) {
                    Some(result) => Event::Response(rd::rd_kafka_event_opaque(event.get()).addr(), result),
                    None => Event::Other,
                }),
            }
        }
    }

    /// Ends another thread's `poll`.
    pub fn wake(&self) {
        // SAFETY: the queue is live.
        unsafe { rd::rd_kafka_queue_yield(self.events.get()) }
    }

    pub fn links(&self) -> Vec<Link> {
        self.links.all()
    }
}

/// There is no group to leave and nothing to commit, so the consumer needs no closing.
unsafe extern "C" fn destroy(handle: *mut rd::rd_kafka_t) {
    // SAFETY: called once, by the handle's owner.
    unsafe { rd::rd_kafka_destroy_flags(handle, rd::RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE) }
}
