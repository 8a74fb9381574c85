"""The Faust app: agents, household state and triggers."""
