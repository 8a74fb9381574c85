"""Run benchmarks and print a Markdown table."""

import argparse
import compileall
import pkgutil
from importlib import import_module
from pathlib import Path

import benchmarks
import loadkin


def main() -> None:
    topics = [module.name for module in pkgutil.iter_modules(benchmarks.__path__) if module.name[0] != "_"]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"TOPIC or TOPIC.CASE; all by default. Modules: {topics}")
    parser.add_argument("--size", choices=["small", "large"], action="append", help="both by default")
    options = parser.parse_args()
    # An installed loadkin has bytecode, as the peers do. A checkout has none if Python may not write any.
    for folder in Path(loadkin.__file__).parent, *Path(loadkin.__file__).parent.glob("*/"):
        compileall.compile_dir(folder, quiet=1)
    print("| work | loadkin | peer | ratio | memory | notes |\n|---|---|---|---|---|---|")
    for name in options.names or topics:
        topic, _, case = name.partition(".")
        cases = getattr(import_module(f"benchmarks.{topic}"), "CASES", {})
        for run in [cases[case]] if case else cases.values():
            for size in options.size or ["small", "large"]:
                for result in run(size):
                    print(result.row(), flush=True)


if __name__ == "__main__":
    main()
