"""From a source of messages to a commit."""
