import os
import subprocess
import sys

SCRIPT = """
import hashlib, pickle, sys
import numpy as np
from loadkin import _core, wer_distances

random = np.random.default_rng(0)
points, weights = random.random((4500, 6), np.float32), random.random(4500)
distances = wer_distances(random.random((70, 700)))
found = [_core.pam(points, weights, k, 7) for k in (5, 80)]
found += [distances, _core.pam_precomputed(distances, weights[:70], 6, 7)]
assert "sklearn" not in sys.modules
print(hashlib.sha256(pickle.dumps(found)).hexdigest())
"""


def test_results_do_not_depend_on_the_threads():
    def digest(threads):
        environment = os.environ | {"RAYON_NUM_THREADS": threads}
        return subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment)

    assert digest("1") == digest("2") == digest("5")
