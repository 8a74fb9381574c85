"""What the pages and JSON routes read from the store."""
