//! The cluster's quotas for consumers.

use super::denials::{Denials, Operation};
use super::dispatcher::{Calls, Dispatcher};
use crate::kafka::api::{DescribeClientQuotas, Error, ErrorCode};
use crate::kafka::deadline::Patience;
use crate::snapshot::{Fault, FaultKind, Quota};

/// The cluster's name among the denials. No topic can have it.
const CLUSTER: &str = "(cluster)";

/// Quotas that have been asked for, and not yet awaited.
pub struct Quotas(Calls<DescribeClientQuotas>);

impl Quotas {
    pub fn start(dispatcher: &mut Dispatcher, denials: &Denials) -> Self {
        let calls = dispatcher.calls(Patience::brief());
        if let Some(broker) = dispatcher.healthy_broker()
            && !denials.has(Operation::DescribeConfigs, &CLUSTER.into())
        {
            dispatcher.send(&calls, broker, DescribeClientQuotas);
        }
        Self(calls)
    }

    pub fn finish(mut self, dispatcher: &mut Dispatcher, denials: &mut Denials) -> Result<Vec<Quota>, Fault> {
        let answer = dispatcher.next(&mut self.0).map_or(Err(Error::LeftOut), |answer| answer.result);
        if answer.as_ref().is_err_and(|error| error.code() == Some(ErrorCode::CLUSTER_AUTHORIZATION_FAILED)) {
            denials.note(Operation::DescribeConfigs, &CLUSTER.into());
        }
        if denials.has(Operation::DescribeConfigs, &CLUSTER.into()) {
            return Err(Fault::new(FaultKind::Authorization, "that takes the DescribeConfigs right on the cluster."));
        }
        answer.map_err(|error| error.fault())
    }
}
