"""Tables to rows: the header, the meaning of each column, and the three shapes."""
