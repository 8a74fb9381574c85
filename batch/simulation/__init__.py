"""Simulated households with known archetypes. docs/simulation.md describes the model."""
