"""From the experts' hindcasts to one forecast: their `blend`, its `quantiles`, and levels that add up."""
