"""Settings and hosts files, as people type and save them."""
import os
from pathlib import Path

import pytest

from harness.programs import AGENT, orderstorm, run_soundly

SETTINGS = "simulate = 1ms\nwarehouses = 30\n[run]\nwait-scale = 0.5\nagents = 2\nwarmup = 7s\n"
HOSTS = "alpha 1\nbench@beta:2222 2\n[::1]:22 3\n"
SAVINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "comments": lambda text: ("# mine\n\n" + text.replace("\n", " # why\n; and\n\n")).encode(),
    "stray spaces": lambda text: text.replace("\n", " \t\n  ").replace(" ", "  ").encode(),
    "no-break spaces": lambda text: text.replace(" ", "\u00a0").encode(),
    "upper case": lambda text: text.upper().replace("BENCH", "bench").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "a long comment": lambda text: f"# {'x' * 9000}\n{text}".encode(),
}
# Runs each "host" on this machine.
ANYWHERE = ("--launcher", "env PLACE={host}", "--agent-path", AGENT, "--listen",
            "tcp://127.0.0.1:0", "--insecure")


def plan(*options):
    """Without the columns that depend on the moment."""
    lines = orderstorm("run", "--dry-run", *options).stdout.splitlines()
    return [lines[0], *(line.split()[:2] for line in lines[3:])]


@pytest.mark.parametrize("saving", [
    *SAVINGS.values(), lambda text: text.replace("-", "_").encode(),
    lambda text: text.replace("= ", '= "').replace("\n", '"\n').replace(']"', "]").encode(),
], ids=[*SAVINGS, "underscores", "quotes"])
def test_a_settings_file_reads_the_same_however_it_was_saved(saving):
    Path("a.ini").write_bytes(saving(SETTINGS))

    assert plan("--config", "a.ini") == [
        "Plan: 30 warehouses, 60 simulated connections, 2 agents; 7s of warm-up, then 5m measured",
        ["agent-1", "1-15"], ["agent-2", "16-30"]]


@pytest.mark.parametrize("saving", [
    *SAVINGS.values(), lambda text: text.replace("alpha", '"alpha"').encode(),
], ids=[*SAVINGS, "quotes"])
def test_a_hosts_file_reads_the_same_however_it_was_saved(saving):
    Path("hosts").write_bytes(saving(HOSTS))

    assert plan("--simulate", "1ms", "-w", 60, "--hosts-file", "hosts", *ANYWHERE)[1:] == [
        ["alpha", "1-10"], ["bench@beta:2222", "11-30"], ["[::1]:22", "31-60"]]


def test_slurms_lists_are_expanded():
    Path("hosts").write_text("n[8-9,11] 1\nbench@m[1]:22 3\n")

    def hosts(*options):
        return [row[0] for row in plan("--simulate", "1ms", "-w", 60, *options, *ANYWHERE)[1:]]
    assert hosts("--hosts", "n[01-02,05],[::1]:22,r[1-2]x[09-10]") == [
        "n01", "n02", "n05", "[::1]:22", "r1x09", "r1x10", "r2x09", "r2x10"]
    assert plan("--simulate", "1ms", "-w", 60, "--hosts-file", "hosts", *ANYWHERE)[1:] == [
        ["n8", "1-10"], ["n9", "11-20"], ["n11", "21-30"], ["bench@m1:22", "31-60"]]


@pytest.mark.parametrize("hosts, cause", [
    ("n[1-4000000000]", "more than 1,000 hosts"), ("r[1-40]n[1-40]", "more than 1,000 hosts"),
    ("n[5-1]", "rising ranges"), ("n[1-]", "rising ranges"), ("n[1,,2]", "rising ranges"),
    ("n[1-2-3]", "rising ranges"), ("n[1-99999999999999999999]", "rising ranges"),
    ("n[1-2,2]", "'n2' is there twice"), ("n[1-2", "is not a host"),
])
def test_a_bad_list_of_hosts_is_refused(hosts, cause):
    assert cause in orderstorm("run", "--simulate", "1ms", "-w", 1, "--hosts", hosts, *ANYWHERE,
                               status=2).stderr


def test_flags_override_the_file():
    Path("a.ini").write_text(SETTINGS)

    assert plan("-w", 8, "--config", "a.ini", "--agents", 1)[1:] == [["agent-1", "1-8"]]
    assert plan("--config", "a.ini", "--hosts", "alpha", *ANYWHERE)[1:] == [["alpha", "1-30"]]


def test_a_results_settings_repeat_the_run():
    label = 'long # "quoted"; ' * 100
    first = run_soundly("first", "--simulate", "1ms", "-w", 20, "--mix", "new_order=1,payment=2",
                        "--warmup", 0, "--duration", "500ms", "--label", label)
    second = run_soundly("second", "--config", "first/settings.ini")

    assert (second["settings"], second["label"]) == (first["settings"], label)


@pytest.mark.parametrize("option, text, advice", [
    ("--config", "warmup = 1s\nduraton = 5s\n", "did you mean duration"),
    ("--config", "\nconnections = 1,500\n", "did you mean 1500"),
    ("--config", "\nduration = 90\n", "did you mean 90s"),
    ("--config", "warmup = 1s\nwarmup = 2s\n", "first at mine:1"),
    ("--config", "[rnu]\nwarmup = 1s\n", "[run]"),
    ("--config", "\ndb postgres://u:s3cr3t@h/d\n", "NAME = VALUE"),
    ("--hosts-file", "alpha\nALPHA\n", "repeats line 1"),
    ("--hosts-file", "alpha 1\nbeta 1,500\n", "did you mean 1500"),
    ("--hosts-file", "alpha 1\nbeta\n", "every host"),
    ("--hosts-file", "alpha\nbench:s3cr3t@beta\n", "no password"),
])
def test_a_slip_names_the_file_the_line_and_the_likely_meaning(option, text, advice):
    Path("mine").write_text(text)
    message = orderstorm("run", "--simulate", "1ms", "-w", 1, option, "mine", "--dry-run",
                         status=2).stderr

    assert "mine:2" in message and advice in message and "s3cr3t" not in message
    assert os.listdir() == ["mine"]


@pytest.mark.parametrize("option, text, limit", [
    ("--config", "#" * (1 << 20) + "\n", "limit of 1 MiB"),
    ("--hosts-file", "".join(f"h{number}\n" for number in range(1001)), "more than 1,000 hosts"),
], ids=["bytes", "hosts"])
def test_a_file_beyond_the_limits_is_refused(option, text, limit):
    Path("mine").write_text(text)

    assert limit in orderstorm("run", "--simulate", "1ms", "-w", 1, option, "mine", status=2).stderr
