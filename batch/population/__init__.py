"""Whose load is forecast, in which groups, and its sums.

screening/     turns faulty readings into gaps, and `guard` checks the forecast that results
completeness   which meters are active, and how far their readings have got
recent         the meters of one origin, with their `profiles`; `joiners` estimates those that have none
groupings/     ways to put those meters into `groups`
sums           the groups' load with gaps estimated, from `adding` up readings and `kept_sums` of the last run
salvage        better estimates for a forecast's gaps, from what faulty readings still tell
chunks         spreads the reading of profiles and sums over the machines of an `executor`
meter_lists    look-ups among millions of IDs
"""
