"""What each command does, as Python calls that take and return data frames."""
