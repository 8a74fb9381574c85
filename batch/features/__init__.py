"""What is measured of each meter, for clusters and their names.

`weekly` sums up each calendar week, with the wavelet `energies`. `rolling` joins the weeks and the latest
days into a meter's features, from which `traits` come, with the `temperature`. `daily_shape` has the unit
profiles and the words for them that clusters and segments share.
"""
