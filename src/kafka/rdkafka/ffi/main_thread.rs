//! Runs calls on librdkafka's main thread.
//!
//! `rd_kafka_ListOffsets` looks leaders up on the thread that calls it. If one is missing from the cache,
//! as after any NOT_LEADER_OR_FOLLOWER, the main thread can finish and free that request meanwhile, and
//! the process crashes. On the main thread itself the two cannot overlap.
//!
//! librdkafka has no call for this. But it calls a queue's callback on the thread that adds to the
//! queue, and the main thread is the one that fails a request which has no time.

use std::ffi::c_void;
use std::ptr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rdkafka::bindings::{self as rd, rd_kafka_admin_op_t as Op};

use super::owned::{Message, Owned};

type Job = Box<dyn FnOnce(*mut rd::rd_kafka_t)>;

pub struct MainThread {
    queue: Owned<rd::rd_kafka_queue_t>,
    no_time: Owned<rd::rd_kafka_AdminOptions_t>,
    jobs: Box<Jobs>,
}

#[derive(Default)]
struct Jobs(Mutex<Vec<Job>>);

impl Jobs {
    fn lock(&self) -> MutexGuard<'_, Vec<Job>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl MainThread {
    /// # Safety
    /// `handle` outlives the result.
    pub unsafe fn of(handle: *mut rd::rd_kafka_t) -> Option<Self> {
        let jobs = Box::<Jobs>::default();
        // SAFETY: the queue and the options are new and ours. The jobs are boxed, and `drop` ends the callback.
        unsafe {
            let queue = Owned::new(rd::rd_kafka_queue_new(handle), rd::rd_kafka_queue_destroy)?;
            let no_time = rd::rd_kafka_AdminOptions_new(handle, Op::RD_KAFKA_ADMIN_OP_DESCRIBECLUSTER);
            let no_time = Owned::new(no_time, rd::rd_kafka_AdminOptions_destroy)?;
            rd::rd_kafka_AdminOptions_set_request_timeout(no_time.get(), 0, Message::new().get(), Message::SIZE);
            rd::rd_kafka_queue_cb_event_enable(queue.get(), Some(run_jobs), ptr::from_ref(&*jobs).cast_mut().cast());
            Some(Self { queue, no_time, jobs })
        }
    }

    /// It does not wait for the job.
    ///
    /// # Safety
    /// `handle` is the one given to `of`. The job may run on another thread, at any time until `self` is dropped.
    pub unsafe fn run(&self, handle: *mut rd::rd_kafka_t, job: impl FnOnce(*mut rd::rd_kafka_t) + 'static) {
        let mut jobs = self.jobs.lock();
        jobs.push(Box::new(job));
        if jobs.len() > 1 {
            return;
        }
        // The callback holds the queue's lock while it takes this one.
        drop(jobs);
        // SAFETY: everything is live, and the event of the last round is ours to free.
        unsafe {
            // Only a queue that was empty has its callback called.
            drop(Owned::new(rd::rd_kafka_queue_poll(self.queue.get(), 0), rd::rd_kafka_event_destroy));
            rd::rd_kafka_DescribeCluster(handle, self.no_time.get(), self.queue.get());
        }
    }
}

impl Drop for MainThread {
    fn drop(&mut self) {
        // SAFETY: the queue is live. The call takes its lock, and so waits for a callback that is running.
        unsafe { rd::rd_kafka_queue_cb_event_enable(self.queue.get(), None, ptr::null_mut()) }
    }
}

unsafe extern "C" fn run_jobs(handle: *mut rd::rd_kafka_t, jobs: *mut c_void) {
    // SAFETY: librdkafka passes the pointer that `of` gave it.
    let jobs = std::mem::take(&mut *unsafe { &*jobs.cast::<Jobs>() }.lock());
    jobs.into_iter().for_each(|job| job(handle));
}
