//! How far a share group has got on a partition.
//!
//! Its records are acknowledged in any order. The start offset that Kafka stores trails by at least the last batch,
//! for as long as no other follows, so only the broker's lag shows progress. The log end minus that lag is called the
//! position here. The oldest record that waits lies between the start offset and the position, and mostly at the latter.

use super::series::Point;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SharePartition {
    pub start: Option<i64>,
    pub lag: Option<i64>,
    /// So many members are assigned the partition.
    pub members: usize,
}

/// Takes points whose commits are start offsets, each with its lag, and gives them positions in place of those.
/// A point with a start offset and no lag is left out.
///
/// The log end is read after the lag, so records that come in between make a position too high. It therefore moves
/// only where progress is certain, and is corrected by any lower one that follows.
pub fn positions(samples: impl Iterator<Item = (Point, Option<i64>)>) -> Vec<Point> {
    let (mut points, mut starts) = (Vec::<Point>::new(), Vec::new());
    for (point, lag) in samples.filter(|(point, lag)| point.commit.is_none() || lag.is_some()) {
        let position = point.commit.zip(lag).map(|(start, lag)| {
            let at_most = start.max(point.log.high_watermark - lag);
            let before = points.last().filter(|_| starts.last() == Some(&point.commit));
            let resting = before.and_then(|it| it.commit.filter(|position| it.log.high_watermark - lag <= *position));
            resting.map_or(at_most, |position| position.min(at_most))
        });
        starts.push(point.commit);
        points.push(Point { commit: position, ..point });
    }
    for index in (1..points.len()).rev() {
        // Only a reset moves the start offset back.
        if starts[index - 1].is_some() && starts[index - 1] <= starts[index] {
            points[index - 1].commit = points[index - 1].commit.min(points[index].commit);
        }
    }
    points
}
