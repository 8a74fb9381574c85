"""Stored readings to clusters with the fastest existing tool for each step.

It is spared what loadkin also does: gaps count as zero, and nothing is screened, chosen or stored.
As a script, it takes a file and `load` or `wavelets` for the features, and leaves each step's seconds in a
JSON file beside its input.
"""

import json
import sys
import time
import warnings
from itertools import pairwise
from pathlib import Path

import kmedoids
import numpy as np
import pyarrow.parquet as pq
import pywt
from scipy import fft, sparse


def read_matrix(path):
    """From the layout that suits pyarrow best: a row for each meter, with all its readings as a list."""
    lists = pq.read_table(path)["kwh"]
    return np.concatenate([chunk.flatten().to_numpy() for chunk in lists.chunks]).reshape(len(lists), -1)


def energies(kwh):
    warnings.simplefilter("ignore")
    blocks = []
    for first in range(0, len(kwh), 32):
        levels = pywt.wavedec(kwh[first : first + 32], "sym6", "periodization", int(np.log2(kwh.shape[1])))
        blocks.append(np.column_stack([np.einsum("ij,ij->i", level, level) for level in levels[1:]]))
    absolute = np.concatenate(blocks) + 1e-12
    shares = absolute / absolute.sum(axis=1, keepdims=True)
    logit = np.log(shares / (1 - shares + 1e-7))
    return ((logit - logit.mean(axis=0)) / logit.std(axis=0)).astype(np.float32)


def seasons(kwh):
    """The highest weekly mean, export and night's routine of the history, which stand for loadkin's signs."""
    blocks = []
    for first in range(0, len(kwh), 32):
        weeks = kwh[first : first + 32, -(kwh.shape[1] // 336) * 336 :].reshape(
            -1, kwh.shape[1] // 336, 7, 48
        )
        routine = weeks.min(axis=2)
        nightly = routine[:, :, :14].mean(axis=2) - routine[:, :, 14:].mean(axis=2)
        weekly = [weeks.mean(axis=(2, 3)), -np.minimum(weeks, 0).mean(axis=(2, 3)), nightly]
        blocks.append(np.max(weekly, axis=2).T)
    return np.concatenate(blocks)


def load_points(kwh):
    """The default features, without the search for bursts and the fit to temperatures."""
    days = np.sort(kwh[:, -28 * 48 :].reshape(len(kwh), 28, 48), axis=1)
    low, median, high = days[:, 3], (days[:, 13] + days[:, 14]) / 2, days[:, 24]
    low, high = (profile.reshape(-1, 12, 4).mean(axis=2) for profile in (low, high))
    profiles = np.hstack([low, median, high])
    size = np.abs(profiles).mean(axis=1, keepdims=True) + 0.01
    recent = 0.05 * energies(kwh[:, -8 * 336 :])
    return np.hstack([np.arcsinh(profiles / size) / 2, 0.4 * np.log(size), seasons(kwh), recent])


def pam(points, k):
    distances, squares = np.empty((len(points), len(points)), np.float32), (points**2).sum(axis=1)
    for first in range(0, len(points), 64):
        rows = np.matmul(-2 * points[first : first + 64], points.T, out=distances[first : first + 64])
        rows += squares
        rows += squares[first : first + 64, None]
        np.sqrt(np.maximum(rows, 0, out=rows), out=rows)
    return kmedoids.fasterpam(distances.T, k, random_state=0, n_cpu=1)


def pam_of_a_sample(points, k):
    """As loadkin does with its default features."""
    sample = points[np.random.default_rng(0).permutation(len(points))[:5000]]
    medoids = sample[pam(sample, k).medoids]
    return (points @ medoids.T - (medoids**2).sum(axis=1) / 2).argmax(axis=1)


def wer(curves):
    """NumPy, with each scale sampled no more finely than it needs."""
    count, length = curves.shape
    size = 2 ** (int(np.ceil(np.log2(length))) + 1)
    spectra = fft.rfft((curves - curves.mean(axis=1, keepdims=True)).astype(np.float32), size)
    omega = 2 * np.pi * np.arange(spectra.shape[1]) / size
    scales = 2 * 2 ** (np.arange(round(4 * np.log2(0.17 * length)) + 1) / 4)
    above, below = np.zeros((2, count, count))
    for index, scale in enumerate(scales):
        step, bands = 2 ** int(np.log2(scale)), []
        for near in range(max(index - 1, 0), min(index + 2, len(scales))):
            window = (
                np.exp(-((scales[near] * omega - 6) ** 2) / 2)
                * (omega > 0)
                * (1 if near == index else 0.2**0.5)
            )
            band = np.pad(spectra * window.astype(np.float32), ((0, 0), (0, -len(omega) % (size // step))))
            bands.append(fft.ifft(band.reshape(count, -1, size // step).sum(axis=1))[:, : -(-length // step)])
        # Smoothed products are needed only about one to a scale.
        taps = np.exp(-((np.arange(-3, 4) * step / scale) ** 2) / 2).astype(np.float32)
        bands = [np.pad(band, ((0, 0), (3, 3))) for band in bands]
        coherence, points = np.zeros((count, count)), bands[0].shape[1] - 6
        for row in range(count):
            for first, stop in pairwise([*range(row, count, max(16384 // points, 1)), count]):
                product = sum(band[first:stop] * band[row].conj() for band in bands).view(np.float32)
                smooth = taps[3] * product[:, 6:-6]
                for shift in range(3):
                    pair = (
                        product[:, 2 * shift :][:, : 2 * points]
                        + product[:, 12 - 2 * shift :][:, : 2 * points]
                    )
                    smooth += taps[shift] * pair
                coherence[row, first:stop] = np.abs(smooth.view(np.complex64)).sum(axis=1) / step / taps.sum()
        coherence += np.triu(coherence, 1).T
        above += coherence**2
        below += np.outer(coherence.diagonal(), coherence.diagonal())
    return np.sqrt(len(scales) * length * np.clip(1 - above / (below + 1e-300), 0, 1))


def cluster(kwh, seconds, features="wavelets"):
    """Each meter's cluster. `seconds` gets the time of each step."""
    count = min(200, len(kwh) // 5)
    points = timed(seconds, "features", load_points if features == "load" else energies, kwh)
    if features == "load":
        labels, kwh = timed(seconds, "PAM", pam_of_a_sample, points, count), kwh[:, -28 * 48 :]
    else:
        labels = timed(seconds, "PAM", pam, points, count).labels
    members = sparse.csr_array((np.ones(len(kwh), np.float32), (labels, np.arange(len(kwh)))))
    distances = timed(seconds, "WER", wer, timed(seconds, "sums", members.dot, kwh))
    return kmedoids.fasterpam(distances, 15, random_state=0).labels[labels]


def timed(seconds, step, work, *given):
    start = time.perf_counter()
    result = work(*given)
    seconds[step] = time.perf_counter() - start
    return result


if __name__ == "__main__":
    steps = {}
    cluster(timed(steps, "read", read_matrix, sys.argv[1]), steps, sys.argv[2])
    Path(sys.argv[1]).with_suffix(".json").write_text(json.dumps(steps))
