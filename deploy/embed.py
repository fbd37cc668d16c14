#!/usr/bin/env python3
"""Turns a text file into a header of string macros.

report.css becomes REPORT_CSS. In payment.sql, each section that starts with a line
"-- name: insert_history" becomes PAYMENT_SQL_INSERT_HISTORY, without its comment lines.
"""
import re
import sys
from pathlib import Path

SECTION_START = re.compile(r"^-- name: (\w+)\n", re.MULTILINE)


def c_literal(line: str) -> str:
    plain = (chr(b) if 32 <= b < 127 and chr(b) not in '"\\?' else f"\\{b:03o}"
             for b in line.encode())
    return '"' + "".join(plain) + '"'


def macro(name: str, text: str) -> str:
    literals = [c_literal(line) for line in text.splitlines(keepends=True)] or ['""']
    return f"#define {name.upper()} \\\n    " + " \\\n    ".join(literals) + "\n"


def without_comments(sql: str) -> str:
    lines = [line for line in sql.splitlines() if not line.lstrip().startswith("--")]
    return "\n".join(lines).strip()


def header(source: Path) -> str:
    prefix = re.sub(r"\W", "_", source.name)
    text = source.read_text(encoding="utf-8")
    if source.suffix != ".sql":
        return macro(prefix, text)
    parts = SECTION_START.split(text)
    if len(parts) == 1:
        return macro(prefix, without_comments(text))
    return "".join(macro(f"{prefix}_{name}", without_comments(body))
                   for name, body in zip(parts[1::2], parts[2::2]))


if __name__ == "__main__":
    Path(sys.argv[2]).write_text("#pragma once\n" + header(Path(sys.argv[1])), encoding="utf-8")
