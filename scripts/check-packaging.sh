#!/usr/bin/env bash
# Installs a wheel built from the source distribution, and the git URL with plain pip, outside the checkout,
# and runs the demo with each.
# The git install sees the last commit, not the working tree.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$root"
.venv/bin/maturin sdist --out "$scratch/dist"
tar -xzf "$scratch"/dist/*.tar.gz -C "$scratch"
# The dependencies' build is shared with the checkout's, which saves a minute.
(cd "$scratch"/loadkin-*/ && "$root/.venv/bin/maturin" build --quiet --release --locked \
    --target-dir "$root/target" --out "$scratch/dist")

cd "$scratch"
unset VIRTUAL_ENV PYO3_PYTHON
# A user's own modules with the names of our top-level folders must not get in the way.
echo 'raise SystemExit("shadowed")' | tee batch.py > streams.py

"$root/.venv/bin/python" -m venv wheel
"$root/.venv/bin/uv" pip install --quiet --python wheel/bin/python -c "$root/requirements/runtime.txt" dist/*.whl
wheel/bin/python -m loadkin demo --out from-wheel
test -s from-wheel/report.html
# Layouts, priors and the pages' assets are files beside the code.
installed=$(wheel/bin/python -c 'import loadkin; print(loadkin.__path__[0])')
(cd "$root/python/loadkin" && find -L . -type f ! -name '*.pyc' ! -name '*.so') | while read -r file; do
    test -f "$installed/$file" || { echo "The wheel lacks $file." >&2; exit 1; }
done

"$root/.venv/bin/python" -m venv git
git/bin/pip install --quiet -c "$root/requirements/runtime.txt" "git+file://$root"
git/bin/loadkin demo --out from-git
test -s from-git/report.html
