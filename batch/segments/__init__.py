"""Segments of households by daily shape, after Jain, AlSkaif and Dev (SEST 2020)."""
