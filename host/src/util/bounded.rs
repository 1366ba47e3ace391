//! Queues that keep only their latest items, so that a long run's memory stays flat.

use std::collections::VecDeque;

/// Appends `item`, and drops the oldest item if the queue then holds more than `limit`.
pub fn push_bounded<T>(queue: &mut VecDeque<T>, item: T, limit: usize) {
    if queue.len() == limit {
        queue.pop_front();
    }
    queue.push_back(item);
}
