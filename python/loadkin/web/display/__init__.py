"""How anything is shown. Nothing here knows the store.

A page is made of `blocks`, with `links`, `charts` on their `axes`, and numbers put in `wording`. `html`
renders them with the templates in `assets`.
"""
