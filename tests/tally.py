"""Adds up the reports in a folder, and exits with 1 if a test failed or a suite ran none.

A report is JUnit XML or Meson's JSON log. Its name, up to the first dot, is that of its suite."""
import json
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path
from xml.etree import ElementTree


def junit_cases(path):
    for case in ElementTree.parse(path).iter("testcase"):
        name = f"{case.get('classname', '')} {case.get('name')}".strip()
        tags = {child.tag for child in case}
        if tags & {"failure", "error"}:
            yield "failed", name
        else:
            yield "skipped" if "skipped" in tags else "passed", name


def meson_cases(path):
    """Meson sees whole programs. Their tests are in what cmocka prints."""
    for program in map(json.loads, path.read_text().splitlines()):
        cases = re.findall(r"^\[ +(OK|SKIPPED) \] (.*)", program["stdout"], re.MULTILINE)
        for word, name in cases:
            yield "passed" if word == "OK" else "skipped", f"{program['name']} {name}"
        if program["result"] == "SKIP":
            yield "skipped", program["name"]
        elif program["result"] != "OK":
            yield "failed", program["name"]


def main(folder):
    readers = {".xml": junit_cases, ".json": meson_cases}
    suites = defaultdict(list)
    for path in sorted(Path(folder).iterdir()):
        if path.suffix in readers:
            suite = path.name.partition(".")[0]
            try:
                suites[suite] += readers[path.suffix](path)
            except (ElementTree.ParseError, ValueError):
                suites[suite].append(("failed", f"{suite}: the runner left no report"))

    totals = Counter()
    for suite, cases in (suites or {"all suites": []}).items():
        if all(outcome == "skipped" for outcome, _ in cases):
            cases.append(("failed", f"{suite}: no test ran"))
        for outcome, name in cases:
            totals[outcome] += 1
            if outcome != "passed":
                print(f"{outcome.upper()}: {name}")
    print(f"{totals['passed']} passed, {totals['failed']} failed, {totals['skipped']} skipped")
    return 1 if totals["failed"] else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
