//! The mock gives commits only for partitions that are named, so runs against it take `--topic`.

use rdkafka::mocking::MockCluster;
use rdkafka::producer::DefaultProducerContext;

use crate::common::Clients;

pub struct Mock {
    pub cluster: MockCluster<'static, DefaultProducerContext>,
    clients: Clients,
}

impl std::ops::Deref for Mock {
    type Target = Clients;

    fn deref(&self) -> &Clients {
        &self.clients
    }
}

impl Mock {
    /// Topic `t` with these log ends, and group `g` with these commits. Leaders take turns.
    pub fn with(brokers: i32, ends: &[i64], commits: &[i64]) -> Self {
        let cluster = MockCluster::new(brokers).unwrap();
        cluster.create_topic("t", ends.len() as i32, 1).unwrap();
        for partition in 0..ends.len() as i32 {
            cluster.partition_leader("t", partition, Some(partition % brokers + 1)).unwrap();
        }
        cluster.coordinator(rdkafka::mocking::MockCoordinator::Group("g".into()), 1).unwrap();
        let clients = Clients { bootstrap: cluster.bootstrap_servers() };
        clients.fill("t", ends);
        clients.commit("g", "t", commits);
        Self { cluster, clients }
    }

    /// Lags 0, 70, -50 and none.
    pub fn mixed() -> Self {
        Self::with(1, &[10, 100, 100, 5], &[10, 30, 150])
    }
}

/// An address on which nothing listens.
pub fn dead_address() -> String {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string()
}
