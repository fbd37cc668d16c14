"""The names that users rely on, taken from what the programs write, as sets of lines."""
import re

from harness.programs import COMMANDS, orderstorm, start_agent

# Their keys are the server's settings, not ours.
SERVER_MAPS = ("endpoints[].settings", "endpoints[].durability")


def option_names():
    """Such as "run --sql", "run -w" and, for each choice, "run --sql procedures"."""
    helps = {command: orderstorm(command, "--help").stdout for command in COMMANDS}
    helps["orderstorm"] = orderstorm("--help").stdout
    helps["orderstorm-agent"] = start_agent("--help").wait(0).stdout
    names = set()
    for command, text in helps.items():
        for short, long, rest in re.findall(r"^  (?:(-\w), |    )(--[\w-]+)(.*(?:\n {8}.*)*)", text,
                                            re.MULTILINE):
            choices = re.findall(r"[\w-]+", "".join(re.findall(r"\[([^]]*\|[^]]*)\]", rest)))
            names |= {f"{command} {name}" for name in (short, long) if name}
            names |= {f"{command} {long} {choice}" for choice in choices}
    return names


def key_names(value, path=""):
    """Such as "agents[].loop_lag_us.p99"."""
    if isinstance(value, list):
        return {name for item in value for name in key_names(item, f"{path}[]")}
    if not isinstance(value, dict) or path in SERVER_MAPS:
        return set()
    paths = {f"{path}.{key}".lstrip("."): item for key, item in value.items()}
    return set(paths).union(*(key_names(item, name) for name, item in paths.items()))


def metric_names(page):
    """Each family with its type, and each series with each label that it has."""
    names = set(re.findall(r"^# TYPE (.*)", page, re.MULTILINE))
    for series, labels in re.findall(r"^(\w+)\{(.*)\} ", page, re.MULTILINE):
        for label, value in re.findall(r'(\w+)="([^"]*)"', labels):
            fixed = label in ("type", "outcome", "part", "phase", "state")
            names.add(f"{series} {label}={value}" if fixed else f"{series} {label}")
    return names
