"""What the agents keep for each household, and its hand-over to a job.

`writer` stores readings and passes those of the meters that `admission` lets in to `households`.
`handover` brings every worker's features to the one that reclusters.
"""
