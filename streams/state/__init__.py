"""Households' medians and features, and their hand-over to a job."""
