"""Readings in one canonical form, and all else that is stored about meters.

files/      reading users' files; output writes them
store/      the store, with weather and portfolio/ (the register of meters) on top of it
runs        readings on their way into the store, where merge resolves overlaps
panel       readings on their way out, as meters x time
registers   energy from a meter's running total
clock       the time grid and local days; spans parses `--from` and `--to`
regions     holidays and weekends; zone_cities says where a time zone lies
meter_ids   what an ID is; buckets splits meters into even shares by it
quality     the limit of what can be a reading
"""
