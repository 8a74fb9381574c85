"""What is known ahead of a day besides past load."""
