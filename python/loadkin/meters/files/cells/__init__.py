"""What single cells and names mean: IDs, numbers, dates, clocks, units."""
