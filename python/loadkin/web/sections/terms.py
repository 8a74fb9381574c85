"""The technical words of the pages. Each page explains those that it uses."""

_MEANINGS = {
    "80% interval": "From the 10% to the 90% quantile. The load should fall inside it 8 times in 10.",
    "Quantile": "A level that the load is expected to stay under that often: q90 for 9 times in 10.",
    "WAPE": "Weighted absolute percentage error: the sum of the errors' sizes, over the sum of the load.",
    "MAPE": "Mean absolute percentage error: each interval's error over its own load, averaged.",
    "Bias": "Forecast less actual energy, as a share of the load. Above zero is too high.",
    "Coverage": "How often the actual load fell inside the 80% interval.",
    "Pinball loss": "The error of the quantiles, as a share of the load. It counts both a miss and needless "
    "width. Lower is better.",
    "Estimated": "The part of the actual load that was not measured, and fills the gaps of missing meters.",
    "Line": "The runs that were made with the same settings. A run is one stored forecast.",
    "Set aside": "Readings that look faulty stay in the store, but are treated as gaps. Shares are of the "
    "energy that those meters usually use.",
    "WER": "Wavelet extended R squared: a distance between two loads. It is small when they rise and fall "
    "together, at every time scale from hours to weeks.",
    "Super-consumer": "The summed load of a small group of like homes. Clusters are made of super-consumers, "
    "as one home's load is too noisy to compare.",
    "Segment": "A group of homes with the same typical day, whatever their size. Segments describe "
    "customers, and clusters are what is forecast.",
    "Framework": "A way to shorten each profile to a few numbers, by principal components (pca) or by "
    "merging like times of day (fa), and then a way to group them. Two-stage is the forecast's clusters.",
    "Silhouette": "How much nearer a home is to its own segment than to the next, from -1 to 1.",
    "Davies-Bouldin": "The spread within segments, over the distance to the segment that is most alike.",
    "Calinski-Harabasz": "The variance between segments, over the variance within them.",
}


def terms(*names: str) -> dict[str, str]:
    return {name: _MEANINGS[name] for name in names}
