"""Reruns every figure in the docs: `python -m benchmarks`, or name some, as in `... load kafka`."""

import subprocess
import sys

BENCHMARKS = (
    "load", "kafka", "posts", "kills", "patterns", "forecast", "horizons", "clusters", "impact",
    "alerts", "sweep", "page", "scale", "recovery", "soak", "stack",
)  # fmt: skip

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
        sys.exit(f"no benchmark {unknown.pop()!r}: choose from {', '.join(BENCHMARKS)}")
    failed = []
    for name in sys.argv[1:] or BENCHMARKS:
        print(f"\n=== {name}", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=False).returncode:
            failed.append(name)
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)
