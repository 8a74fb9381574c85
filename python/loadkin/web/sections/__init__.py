"""What each page and report says, as blocks to display."""
