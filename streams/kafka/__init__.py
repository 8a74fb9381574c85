"""Kafka: `connection` reaches it, and `topics` says what the topics must be like.

In: `transport` is a worker's membership of the consumer group, `bundles` unpacks what it fetches, and
`consumer` commits that. `ownership` keeps each partition's position in the store, and `truncation` checks
that position against the broker's log. Out: `forwarding` for HTTP requests, and `publishing` for results.
"""
