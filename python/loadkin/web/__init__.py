"""The HTTP service, the dashboard and reports.

`server` listens, behind `guard` and within `limits`. `asking` checks what a request asks for, and `pages`,
`downloads`, `json_routes` and `intake` answer it, or `failures` says why not. A page is made in three steps:
`views` read the store, `sections` say what that means, and `display` turns it into HTML. `report` writes
sections to a file, with `advice` reworded for a store that is gone. `client` sends to a running service.
"""
