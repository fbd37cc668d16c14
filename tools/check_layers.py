#!/usr/bin/env python3
"""Fails if an #include points against the layers, or a library is used outside its module."""
import re
import sys
from pathlib import Path

# A folder may use itself, the folders listed, and whatever those may use.
LAYERS: dict[str, list[str]] = {
    "common": [],
    "common/wire": ["common"],
    "agent/runtime": ["common"],
    "agent/db": ["agent/runtime"],
    "agent/outbox": ["common/wire"],
    "agent/server": ["agent/db"],
    "agent/tpcc/transactions": ["agent/db"],
    "agent/tpcc/dataset": ["agent/tpcc/transactions"],
    "agent/tpcc/driver": ["agent/tpcc/transactions", "agent/outbox"],
    "agent/link": ["agent/server", "agent/tpcc/dataset", "agent/tpcc/driver"],
    "agent": ["agent/link"],
    "controller/fleet": ["common/wire"],
    "controller/view": ["common/wire"],
    "controller/report": ["common"],
    "controller/demo": ["common"],
    "controller/dataset": ["controller/fleet", "controller/view"],
    "controller/run": ["controller/dataset", "controller/report"],
    "controller/compare": ["controller/report"],
    "controller/search": ["controller/run"],
    "controller/commands": ["controller/compare", "controller/search", "controller/demo"],
    "controller": ["controller/commands"],
}
LIBRARY_OWNERS: dict[str, str] = {
    "nng/": "common/wire",
    "libpq": "agent/db",
    "ev.h": "agent/runtime",
    "ucontext.h": "agent/runtime",
    "curses.h": "controller/view",
}


def layer_of(path: str) -> str:
    return max((layer for layer in LAYERS if path.startswith(layer + "/")), key=len, default="")


def reach(layer: str) -> set[str]:
    return {layer}.union(*map(reach, LAYERS[layer]))


def offences(path: Path) -> list[str]:
    layer = layer_of(str(path))
    found = []
    for quote, name in re.findall(r'^#include (["<])(.*)[">]', path.read_text(), re.MULTILINE):
        if quote == '"' and "/" in name and layer_of(name) not in reach(layer):
            found.append(f"{path}: {layer} may not use {name}")
        found += [f"{path}: only {owner} may use {name}" for start, owner in LIBRARY_OWNERS.items()
                  if quote == "<" and name.startswith(start) and layer != owner]
    return found


def main() -> int:
    sources = [path for top in ("common", "agent", "controller")
               for path in Path(top).rglob("*.[ch]")]
    found = [offence for path in sorted(sources) for offence in offences(path)]
    for offence in found:
        print(offence)
    return 1 if found or not sources else 0


if __name__ == "__main__":
    sys.exit(main())
