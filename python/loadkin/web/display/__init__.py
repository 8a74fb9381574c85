"""How anything is shown: the blocks of a page, its charts, and their HTML. Nothing here knows the store."""
