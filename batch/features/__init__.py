"""What clustering compares of each meter."""
