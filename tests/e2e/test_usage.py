"""Help, and what a slip gets for an answer."""
import os
import re

import pytest

from harness.programs import AGENT, COMMANDS, CONTROLLER, Process, orderstorm
from harness.waiting import free_port

SIMULATED = ("run", "--simulate", "1ms", "-w", 1)


def only_message(finished):
    (line,) = [line for line in finished.stderr.splitlines() if line.startswith("orderstorm: ")]
    assert finished.stdout == "" and not os.listdir()
    return line


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_with_examples(command):
    text = orderstorm(command, "--help").stdout

    assert f"  orderstorm {command}" in text.partition("Examples:")[2]
    assert re.search(rf"^  {command} ", orderstorm("--help").stdout, re.MULTILINE)


def test_the_help_of_run_leads_with_the_main_options_and_repeats_none():
    options = re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", orderstorm("run", "--help").stdout, re.M)

    assert options[0] == "--db" and {"--duration", "--hosts", "--script"} < set(options[:12])
    assert "--isolation" in options[12:] and len(options) == len(set(options))


def test_both_programs_tell_the_same_version():
    version = orderstorm("--version").stdout.split()[1]

    assert re.fullmatch(r"\d+\.\d+\.\d+", version)
    assert version in Process(AGENT, "--version").wait(0).stdout


@pytest.mark.parametrize("arguments, advice", [
    (("rnu",), 'did you mean "run"'),
    (("run", "--duraton", "5s"), "did you mean --duration"),
    (("run", "--duration", "5"), "did you mean 5s"),
    (("run", "--duration", "-5s"), '--duration: "-5s" is not a time'),
    (("run", "--duration", "900h"), "at most 720h"),
    (("run", "--duration"), "--duration needs a value"),
    (("run", "-w", "1,500"), "did you mean 1500"),
    (("run", "-w", 0), "0 is too small; give at least 1"),
    (("run", "-w", 100000001), "at most 100000000"),
    (("run", "--agents", 1001), "at most 1000"),
    (("run", "--wait-scale", "nan"), '--wait-scale: "nan" is not a number'),
    (("run", "--sql", "pipeline"), "pipelined"),
    (("run", "--mix", "1,2"), "--mix: 2 weights given"),
    (("run", "--mix", "0,0,0,0,0"), "--mix: every weight is 0"),
    (("run", "--simulate", "1ms"), "add -w N"),
    (("run", "stray"), 'unexpected argument "stray"'),
    ((*SIMULATED, "--db", "x"), "no database"),
    ((*SIMULATED, "--require", "neworder.p99<5ms"), "did you mean 'new_order'"),
    ((*SIMULATED, "--require", "new_order.p99<5"), "has no unit"),
    ((*SIMULATED, "--wait-scale", 0, "--require", "efficiency>90%"), "require nopm instead"),
    ((*SIMULATED, "--metrics", "nowhere"), "is not HOST:PORT"),
    ((*SIMULATED, "--agents", 2, "--hosts", "a"), "keep one"),
    ((*SIMULATED, "--listen", "tcp://127.0.0.1:1", "--expect", 1), "--insecure"),
    ((*SIMULATED, "--hosts=-oProxyCommand=x"), "not a host"),
    (("run", "--simulate", "1ms", "-w", 3, "--agents", 3, "--connections", 2), "at least 3"),
    (("load",), "how many warehouses to load"),
    (("load", "-w", 1, "--before-load", "absent.sql"), "cannot read absent.sql"),
    (("search", "--simulate", "1ms", "-w", 9, "--wait-scale", 0), "--sweep"),
    (("search", "--simulate", "1ms", "-w", 9, "--precision", "fine"), "a share such as 5%"),
    (("search", "--simulate", "1ms", "-w", 9, "--sweep", "agents=1,2"), "connections="),
    (("search", "--simulate", "1ms", "-w", 9, "--mix", "payment=1"), "New-Orders"),
    (("compare", "a"), "A B"),
])
def test_wrong_usage_gets_one_message_and_status_2(arguments, advice):
    assert advice in only_message(orderstorm(*arguments, status=2))


@pytest.mark.parametrize("command", [("run",), ("load", "-w", 1), ("check",), ("drop",)])
def test_an_unreachable_database_is_named(command):
    port = free_port()
    finished = orderstorm(*command, "--db", f"postgres://bench@127.0.0.1:{port}/tpcc", status=1)

    assert f"bench@127.0.0.1:{port}/tpcc" in only_message(finished)
    assert "check that the server is running" in finished.stderr


@pytest.mark.parametrize("command", ["run", "check"])
def test_missing_tables_point_to_load(empty_database, command):
    finished = orderstorm(command, "--db", empty_database.dsn, status=1)

    assert "orderstorm load" in only_message(finished)


def test_asking_for_more_than_the_database_has(loaded_database):
    def refusal(*options):
        return only_message(orderstorm("run", "--db", loaded_database.dsn, *options, status=1))

    assert "holds 2 warehouses, not 3" in refusal("-w", 3)
    assert "max_connections" in refusal("--connections", 500)
    assert "max_connections" in only_message(orderstorm(
        "search", "--db", loaded_database.dsn, "--sweep", "connections=2,500", status=1))


def test_too_few_descriptors_are_found_before_the_run(loaded_database):
    finished = Process("prlimit", "--nofile=100", CONTROLLER, "run", "--db", loaded_database.dsn,
                       "--connections", 80).wait(1)

    assert "ulimit" in only_message(finished)
