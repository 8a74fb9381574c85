"""Clustering, profiles and forecasting: arrays in, named results out."""
