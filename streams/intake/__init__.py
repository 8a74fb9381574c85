"""From a source of messages to a commit.

A `source` (Kafka, or HTTP `without_broker`) gets `messages`. `decoding` sorts them into readings, the
`other_kinds` and `rejects`. `commit_order` stores those, and `lateness` counts how late the readings came.
"""
