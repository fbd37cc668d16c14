"""Adds up JUnit reports, names the failures, and exits with 1 if there are any."""
import sys
from xml.etree import ElementTree


def main(paths):
    passed, failures = 0, []
    for path in paths:
        try:
            cases = list(ElementTree.parse(path).iter("testcase"))
        except ElementTree.ParseError:
            failures.append("a test runner that left no report")
            continue
        for case in cases:
            if case.find("failure") is not None or case.find("error") is not None:
                failures.append(f"{case.get('classname', '')} {case.get('name')}".strip())
            elif case.find("skipped") is None:
                passed += 1
    for name in failures:
        print("FAILED:", name)
    print(f"{passed} passed, {len(failures)} failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
