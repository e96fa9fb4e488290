"""Prints "N passed, N failed" for a run of `meson test`, and fails if anything did.

    tally.py BUILD_FOLDER STATUS

A doctest program counts once for each test case, and any other test counts once. STATUS is that of the build and of
Meson. A crash, a leak or an empty run is a failure, whatever doctest's own summary says.
"""

import json
import re
import sys
from pathlib import Path

SUMMARY = re.compile(r"test cases: +\d+ \| +(\d+) passed \| +(\d+) failed")


def counts(name: str, is_ok: bool, output: str) -> tuple[int, int]:
    summary = SUMMARY.search(output)
    passed, failed = map(int, summary.groups()) if summary else (int(is_ok), 0)
    if is_ok and passed == 0:
        print(f"FAILED: {name} ran no test case")
    return passed, max(failed, int(not is_ok or passed == 0))


def main() -> int:
    logs = Path(sys.argv[1]).glob("meson-logs/testlog*.json")
    tests = [json.loads(line) for log in logs for line in log.read_text(encoding="utf-8").splitlines()]
    rows = [counts(test["name"], test["result"] == "OK", test["stdout"]) for test in tests]
    passed, failed = sum(row[0] for row in rows), sum(row[1] for row in rows)
    if failed == 0 and (passed == 0 or sys.argv[2] != "0"):
        print("FAILED: the build failed, no test ran, or Meson stopped early")
        failed = 1
    print(f"{passed} passed, {failed} failed")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
