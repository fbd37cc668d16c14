"""The options, planning and results of runs of pgbench scripts, through `run` and `pgbench`."""
import os
from pathlib import Path

import pytest

from harness.postgres import SUPERUSER
from harness.programs import assert_sound_but_for_noise, orderstorm, read_result, run_soundly


@pytest.fixture
def bank(empty_database):
    empty_database.cluster.tool("pgbench", "-i", "-s", 2, "-I", "dtGp", empty_database.dsn)
    return empty_database


def pgbench(*arguments, **options):
    finished = orderstorm("pgbench", "--out", "result", *arguments, status=None, **options)
    assert Path("result/result.json").exists(), str(finished)
    assert_sound_but_for_noise(finished, read_result("result"))
    return finished, read_result("result")


def settings_of(folder):
    return Path(folder, "settings.ini").read_text().splitlines()


def test_pgbench_does_ten_tpcb_transactions_and_keeps_the_history(bank):
    bank.sql("INSERT INTO pgbench_history (delta) VALUES (0)")
    cluster = bank.cluster

    finished, result = pgbench("-h", cluster.folder, f"-p{cluster.port}", "-rU", SUPERUSER,
                               "-s7", bank.name)

    assert bank.value("SELECT count(*) FROM pgbench_history") == 11
    assert bank.sql("SELECT relname::text FROM pg_stat_user_tables WHERE vacuum_count > 0 "
                    "ORDER BY 1") == [("pgbench_branches",), ("pgbench_tellers",)]
    assert result["scale"] == 2 and "the scale is 2, not 7" in finished.stderr
    assert len(result["transactions"]["tpcb-like"]["commands"]) == 7
    assert "UPDATE pgbench_tellers" in finished.stdout
    assert {"connections = 1", "transactions = 10", "protocol = simple"} <= set(
        settings_of("result"))
    assert not [line for line in settings_of("result")
                if line.startswith(("isolation", "wait-scale", "sql", "clients", "duration"))]


def test_any_file_name_works_and_the_settings_repeat_the_run(empty_database):
    empty_database.sql("CREATE TABLE seen (script int, client int, draw bigint, note text)")
    Path("other").mkdir()
    names = ["all.sql", "a.b c.sql", "other/a.b c.sql", "<i>\"x\"';#.sql", "u@h.sql",
             os.fsdecode(b"caf\xe9.sql"), "input"]
    for number, name in enumerate(names):
        Path(name).write_text("\\set draw random(1, 1000000000)\n"
                              f"INSERT INTO seen VALUES ({number}, :client_id, :draw, :a || :b);")
    with open(names.pop()) as script:
        finished, result = pgbench(
            "-nc3", "-t40", "-Mprepared", "-Da=x=", "-D", "b=y z", "--agents=2", "-L", "60000.5",
            f"--random-seed={2 ** 64 - 1}", *(f"-f{name}@2" for name in names), "-f", "-",
            empty_database.dsn + " password=hunter2", stdin=script)
    rows = empty_database.sql("SELECT * FROM seen ORDER BY 1, 2, 3")
    empty_database.sql("TRUNCATE seen")
    for name in names:
        Path(name).unlink()

    again = run_soundly("again", "--config", "result/settings.ini", "--db", empty_database.dsn)

    assert list(result["transactions"]) == list(again["transactions"]) == [
        "all-2", "a.b c", "a.b c-2", "<i>\"x\"';#", "u@h", "caf?", "stdin"]
    assert len(rows) == 120 and {(row[1], row[3]) for row in rows} == {
        (client, "x=y z") for client in range(3)}
    assert empty_database.sql("SELECT * FROM seen ORDER BY 1, 2, 3") == rows
    assert settings_of("again") == settings_of("result")
    assert "hunter2" not in finished.stdout + finished.stderr
    assert not [path for path in Path("result").rglob("*.*") if b"hunter2" in path.read_bytes()]


def test_only_scripts_that_read_run_on_a_read_only_server(bank):
    read_only = bank.dsn + " options='-c default_transaction_read_only=on'"

    _, result = pgbench("-S", "-b", "tpcb@0", read_only)
    refused = orderstorm("pgbench", "-N", read_only, status=1)

    assert result["transactions"]["select-only"]["committed"] == 10
    assert "read-only" in refused.stderr


def test_a_builtin_without_its_tables_names_pgbench(empty_database):
    assert "pgbench -i" in orderstorm("pgbench", empty_database.dsn, status=1).stderr


@pytest.mark.parametrize("words, message", [
    ("pgbench --debug", "--debug is not supported"),
    ("pgbench --sampling-rate=0.1", "--sampling-rate is for the log of transactions; add -l"),
    ("pgbench -nz", "unknown option -z"),
    ("pgbench -c0", "-c: 0 is too small"),
    ("pgbench -T5 -t5", "-T and -t"),
    ("pgbench -T5 -R 5:1s", "leave out -T"),
    ("pgbench --warmup 1s", "--warmup needs a timed run"),
    ("pgbench --max-tries 0", "might never end"),
    (f"pgbench --random-seed {2 ** 64}", "is no seed"),
    ("pgbench another", "more than one database"),
    ("pgbench -D x", "has no value"),
    ("pgbench -f bad.sql", "bad.sql:2:"),
    ("pgbench -f a@b.sql", "add @1"),
    ("pgbench -b select-only@0", "every script has the weight 0"),
    ("run --builtin select-only -w 2", "--warehouses is for TPC-C"),
    ("run --scale 2", "--scale is for pgbench scripts"),
    ("run --builtin select-only --transactions 5 --warmup 1s", "leave out --warmup"),
    ("search --builtin select-only --vary warehouses", "with scripts use --vary rate"),
])
def test_wrong_usage_is_refused_before_anything_starts(words, message, tmp_path):
    Path("bad.sql").write_text("SELECT 1;\n\\set x 1 +\n")

    finished = orderstorm(*words.split(), "--db", f"host={tmp_path}", status=2)

    assert message in finished.stderr
    assert os.listdir() == ["bad.sql"]
