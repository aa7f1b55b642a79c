"""python -m benchmarks [NAME ...]; by default, all of them."""

import os
import platform
import sys
from importlib import import_module

NAMES = (
    "speed",
    "tables",
    "regression",
    "coverage",
    "checks",
    "clusters",
    "patterns",
    "design",
    "vector_index",
)

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(NAMES):
        sys.exit(f"There is no benchmark {unknown.pop()}. Choose from {', '.join(NAMES)}.")
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for name in sys.argv[1:] or NAMES:
        print(f"\n## {name}\n", flush=True)
        import_module(f"benchmarks.{name}").main()
