#!/usr/bin/env python3
"""Fails if an #include points against the layers, a library is used outside its module, a
folder that serves every workload speaks of one, or modules include each other in a cycle."""
import re
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

# A folder may use itself, the folders listed, and whatever those may use.
LAYERS: dict[str, list[str]] = {
    "common/base": [],
    "common/cli": ["common/script"],
    "common/wire": ["common/base"],
    "common/measure": ["common/base"],
    "common/tpcc": ["common/measure"],
    "common/script": ["common/measure"],

    "agent/runtime": ["common/base"],
    "agent/db": ["agent/runtime"],
    "agent/server": ["agent/db"],
    "agent/workloads/tpcc/transactions": ["agent/engine", "common/tpcc"],
    "agent/workloads/tpcc/dataset": ["agent/workloads/tpcc/transactions"],
    "agent/engine": ["agent/db", "common/measure", "common/wire"],
    "agent/workloads/tpcc": ["agent/workloads/tpcc/transactions"],
    "agent/workloads/script": ["agent/engine", "common/script"],
    "agent/link": ["agent/server", "agent/workloads/tpcc/dataset", "agent/workloads/tpcc",
                   "agent/workloads/script"],
    "agent": ["agent/link", "common/cli"],

    "controller/launch": ["common/wire", "common/cli"],
    "controller/fleet": ["controller/launch", "controller/live"],
    "controller/demo": ["common/base"],

    "controller/journal": ["common/tpcc", "common/script"],
    "controller/figures": ["controller/journal"],
    "controller/verdict": ["controller/diagnosis", "common/cli"],
    "controller/live": ["common/wire", "controller/workloads"],

    "controller/render": ["common/measure"],
    "controller/diagnosis": ["controller/figures", "controller/render"],
    "controller/report": ["controller/diagnosis", "controller/workloads"],
    "controller/compare": ["controller/diagnosis", "controller/workloads"],
    "controller/capture": ["controller/render", "common/script", "common/cli"],
    "controller/series": ["controller/run"],
    "controller/search": ["controller/series"],
    "controller/study": ["controller/series", "controller/compare"],
    "controller/trend": ["controller/compare"],

    "controller/workloads": ["controller/workloads/tpcc", "controller/workloads/script"],
    "controller/workloads/script": ["controller/verdict", "controller/render"],
    "controller/workloads/script/dataset": ["controller/fleet"],
    "controller/workloads/script/planning": ["controller/workloads/planning",
                                             "controller/workloads/script"],
    "controller/workloads/tpcc": ["controller/verdict", "controller/render"],
    "controller/workloads/tpcc/dataset": ["controller/fleet"],
    "controller/workloads/planning": ["controller/fleet"],
    "controller/workloads/tpcc/planning": ["controller/workloads/planning",
                                           "controller/workloads/tpcc",
                                           "controller/workloads/tpcc/dataset"],
    "controller/run": ["controller/workloads/tpcc/planning", "controller/workloads/script/planning",
                       "controller/report"],
    "controller/commands": ["controller/study", "controller/trend", "controller/search",
                            "controller/demo", "controller/workloads/script/dataset",
                            "controller/capture"],
    "controller": ["controller/commands"],
}
LIBRARY_OWNERS: dict[str, str] = {
    "nng/": "common/wire",
    "libpq": "agent/db",
    "ev.h": "agent/runtime",
    "ucontext.h": "agent/runtime",
    "pg_query": "controller/capture",
    "curses.h": "controller/live",
}
WITHOUT_WORKLOAD = ("agent/engine", "controller/render", "controller/diagnosis")
# These know a workload only by its catalog and its workload_rules.
BY_CATALOG = ("controller/figures", "controller/verdict", "controller/live", "controller/report",
              "controller/compare")
# In these folders no module (a .c file and its header) may include itself by way of others.
WITHOUT_MODULE_CYCLES = ("agent/", "common/base/", "common/measure/", "common/tpcc/",
                         "common/wire/", "controller/fleet/", "controller/launch/")
WORKLOAD_WORDS = re.compile(r"tpc-?c|warehouse|district|new.?order|nopm|delivery|w_id", re.I)


def layer_of(path: str) -> str:
    return max((layer for layer in LAYERS if path.startswith(layer + "/")), key=len, default="")


def reach(layer: str) -> set[str]:
    reached = [layer]
    for used in reached:
        reached += set(LAYERS[used]) - set(reached)
    return set(reached)


def offences(path: Path) -> list[str]:
    layer = layer_of(str(path))
    found = []
    for quote, name in re.findall(r'^#include (["<])(.*)[">]', path.read_text(), re.MULTILINE):
        if quote == '"' and "/" in name and layer_of(name) not in reach(layer):
            found.append(f"{path}: {layer} may not use {name}")
        if layer in BY_CATALOG and "/tpcc/" in name:
            found.append(f"{path}: {layer} goes by the catalog, and may not use {name}")
        found += [f"{path}: only {owner} may use {name}" for start, owner in LIBRARY_OWNERS.items()
                  if quote == "<" and name.startswith(start) and layer != owner]
    if layer in WITHOUT_WORKLOAD:
        found += [f"{path}: {layer} may not mention {word}"
                  for word in sorted(set(WORKLOAD_WORDS.findall(path.read_text())))]
    return found


def module_cycles(sources: list[Path]) -> list[str]:
    """Names one cycle, if there is any."""
    uses: dict[str, set[str]] = {}
    for path in sources:
        module = str(path.with_suffix(""))
        if module.startswith(WITHOUT_MODULE_CYCLES):
            included = re.findall(r'^#include "(.*)\.h"', path.read_text(), re.MULTILINE)
            uses.setdefault(module, set()).update(set(included) - {module})
    try:
        TopologicalSorter(uses).prepare()
    except CycleError as error:
        return ["modules include each other in a cycle: " + " -> ".join(reversed(error.args[1]))]
    return []


def main() -> int:
    sources = [path for top in ("common", "agent", "controller")
               for path in Path(top).rglob("*.[ch]")]
    found = [offence for path in sorted(sources) for offence in offences(path)]
    found += [f"{layer} and {used} are in a cycle" for layer in LAYERS for used in LAYERS[layer]
              if layer in reach(used)]
    found += module_cycles(sorted(sources))
    for offence in found:
        print(offence)
    return 1 if found or not sources else 0


if __name__ == "__main__":
    sys.exit(main())
