"""Simulated households with known archetypes. docs/simulation.md describes the model.

`population` draws the readings. `households` gives each home its routine from one of the `archetypes`,
`equipment` adds cars, heat pumps and the like, and `climate` makes the weather.
"""
