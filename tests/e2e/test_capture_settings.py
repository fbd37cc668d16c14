"""How a capture keeps the settings that its sessions made."""
import re
from pathlib import Path

import pytest

from harness.capture import (capture_statements, files_of, left_out, replay_each_row,
                             scripts_of_workload, write_log, write_timed_log)
from harness.programs import orderstorm, run_soundly

ANY_SETTING = "SELECT set_config($1, $2, $3)"


def test_errors_and_settings_make_up_no_transactions():
    write_log("SET work_mem = '8MB'; SET jit = off", "SET work_mem = 'much'", "ERROR:  invalid",
              "STATEMENT:  SET work_mem = 'much'", "DROP TABLE t", "ERROR:  no such table",
              "STATEMENT:  DROP TABLE t", "SELECT 1", "SELECT 2")
    write_log("ERROR:  canceling autovacuum task", session=2)

    said = orderstorm("capture", "a.log").stdout

    assert "50.0% of 4 transactions" in said
    assert left_out(said) == {"failed": 1, "DDL, TRUNCATE or maintenance": 1}
    settings = Path("workload/workload.ini").read_text()
    assert "work_mem=8MB" in settings and "much" not in settings


@pytest.mark.parametrize("statement, name, value", [
    ("SELECT set_config('work_mem', '8MB', false)", "work_mem", "8MB"),
    ("SELECT pg_catalog.set_config('search_path', '', false)", "search_path", '""'),
    ("SET search_path = ''", "search_path", '""'),
    ("SELECT set_config('jit', 'off', false), set_config('work_mem', '8MB'::text, 'f')", "work_mem",
     "8MB")])
def test_a_server_setting_belongs_to_the_group_however_it_is_made(empty_database, statement, name,
                                                                  value):
    empty_database.sql("CREATE TABLE t AS SELECT 'unset' AS seen")
    statements = [statement, "SELECT set_config('application_name', 'shop', false)",
                  *[f"UPDATE public.t SET seen = current_setting('{name}')"] * 100]
    write_timed_log(*[(0, 1, "ann", each) for each in statements])

    orderstorm("capture", "a.log")
    run_soundly("result", "--config", "workload/workload.ini", "--db", empty_database.dsn,
                "--warmup", 0, "--duration", "1s")

    (script,) = scripts_of_workload().values()
    assert "set_config" not in script and empty_database.value("TABLE t") == value


def test_settings_whose_names_are_parameters_are_told_apart():
    write_log(*[line for name, value in [("app.a", 1), ("app.b", 2), ("APP.a", 3)]
                for line in ("LOG:  execute <unnamed>: SELECT set_config($1, $2, false)",
                             f"DETAIL:  parameters: $1 = '{name}', $2 = '{value}'")],
              "SELECT n FROM t", "SELECT set_config('app.password', 'hunter2', false)")

    said = orderstorm("capture", "a.log").stdout

    assert left_out(said) == {"may hold a password": 1}
    (row,) = Path("workload/data/select-t.csv").read_text().splitlines()[1:]
    assert re.findall(r"(app\.\w)\W+(\d)", row, re.I) == [("app.b", "2"), ("APP.a", "3")]


def with_parameters(statement, *values):
    listed = ", ".join(f"${number} = '{value}'" for number, value in enumerate(values, 1))
    return f"LOG:  execute <unnamed>: {statement}", f"DETAIL:  parameters: {listed}"


def test_a_server_setting_from_a_parameter_is_not_repeated_and_can_be_changed():
    write_log(*with_parameters("SELECT set_config('work_mem', $1, false)", "8MB"),
              "SELECT n FROM t", "SET work_mem = '9MB'", "SELECT n FROM t")

    orderstorm("capture", "a.log")

    assert "set_config" not in str(scripts_of_workload())
    assert sorted(re.findall(r"work_mem=(\w+)", Path("workload/workload.ini").read_text())) \
        == ["8MB", "9MB"]


@pytest.mark.parametrize("statements, tenant", [
    (["SET app.tenant = 'ann'", *with_parameters(ANY_SETTING, "app.tenant", "bob", "t")], "ann"),
    (["SET app.tenant = 'ann'", "BEGIN", *with_parameters(ANY_SETTING, "app.tenant", "bob", "t"),
      "COMMIT"], "ann"),
    (["SET app.tenant = 'ann'", *with_parameters(ANY_SETTING, "app.tenant", "bob", "f")], "bob"),
    (["SELECT set_config('app.user', 'x', false), set_config('app.tenant', 'ann', false)",
      "SELECT set_config('app.user', 'x', false), set_config('app.mode', 'y', false)"], "ann"),
    (["SET app.tenant = 'ann'", "SELECT set_config('app.tenant', 'bob'::int, false)",
      "ERROR:  invalid input"], "ann"),
    (["SET app.tenant = 'ann'", "SELECT set_config('app.tenant', 'bob', false) LIMIT 0"], "ann"),
    (["BEGIN", "SELECT set_config('app.tenant', 'ann', false)", "COMMIT"], "ann"),
    (["SET app.mode = 'x'; SET app.tenant = 'ann'"], "ann"),
    (["SET app.tenant = 'ann'", "BEGIN", "SET app.tenant = 'bob'", "ROLLBACK"], "ann"),
    (["SET app.tenant = 'ann'", "BEGIN", "SAVEPOINT a", "SET app.tenant = 'bob'", "ROLLBACK TO a",
      "COMMIT"], "ann"),
    (["BEGIN", "SET app.tenant = 'bob'", "SAVEPOINT a", "ROLLBACK TO a", "COMMIT"], "bob"),
    (["SELECT set_config('app.tenant', 'ann', false)", "DISCARD ALL"], "none")])
def test_a_transaction_gets_the_setting_that_its_session_had(empty_database, statements, tenant):
    empty_database.sql("CREATE TABLE t AS SELECT 'unset' AS seen")
    write_log(*statements, "UPDATE t SET seen = coalesce(current_setting('app.tenant', true), "
              "'none')")

    orderstorm("capture", "a.log")
    replay_each_row(empty_database, "update-t")

    assert empty_database.value("TABLE t") == tenant


def test_a_transaction_that_begins_with_its_setting_makes_it_once():
    write_log(*["BEGIN", "SELECT set_config('app.tenant', '1', false)", "SELECT n FROM t",
                "COMMIT"] * 3)

    orderstorm("capture", "a.log")

    (script,) = scripts_of_workload().values()
    assert script.count("set_config") == 1


def test_a_setting_for_a_password_is_left_out_however_its_name_is_sent():
    write_log(*with_parameters(ANY_SETTING, "app.jwt_secret", "hush", "f"),
              "SELECT set_config('app.db$pwd'::text, 'hush', false)",
              "SELECT set_config('app.mode', 'secret', true)",
              "SELECT set_config('app.secret', 'hush', true)", "SELECT 'secret.txt'")

    assert left_out(orderstorm("capture", "a.log").stdout) == {"may hold a password": 3}
    assert "hush" not in str(files_of("workload"))


def test_short_sessions_count_for_the_group_of_their_settings():
    Path("a.log").write_text("".join(
        f"2024-03-09 14:05:00.000 UTC [{session}] ann@1db LOG:  statement: {statement}\n"
        for session in range(9) for statement in ("SET jit = off", "SELECT 1")))

    orderstorm("capture", "a.log")

    assert "connections = 9" in Path("workload/workload.ini").read_text()


@pytest.mark.parametrize("ending, is_kept", [
    (["COMMIT"], True), (["ROLLBACK"], False), (["SELECT 1 / 0", "COMMIT"], False),
    (["ROLLBACK TO a", "COMMIT"], False), (["SAVEPOINT b", "ROLLBACK TO b", "COMMIT"], True)])
@pytest.mark.parametrize("setting", ["log_statement = 'all'", "log_min_duration_statement = 0"])
def test_a_rollback_undoes_a_setting(logging_cluster, ending, is_kept, setting):
    capture_statements(logging_cluster, "CREATE TABLE later ()", [
        "SET jit = off", "BEGIN", "SAVEPOINT a", "SET work_mem = '9MB'", *ending, "SELECT 1 / 0",
        "SELECT FROM later"], setting)

    (group,) = [each for each in Path("workload/workload.ini").read_text().split("[group")
                if "select-later" in each]
    assert "jit=off" in group and ("work_mem" in group) == is_kept


@pytest.mark.parametrize("setting", [
    "SET app.tenant = '{}'", "SELECT set_config('app.tenant', '{}', false)",
    "SELECT pg_catalog.set_config('app.tenant'::text, {}::text, false)",
    "SELECT set_config('app.user', 'x', false), set_config('app.tenant', '{}', false)"])
def test_a_custom_setting_goes_with_the_transactions_that_follow_it(logging_cluster, setting):
    def add(amount):
        return (f"UPDATE t SET n = n + {amount} "
                "WHERE id::text = current_setting('app.tenant')")

    original, copy = capture_statements(
        logging_cluster, "CREATE TABLE t AS SELECT id, 0 AS n FROM generate_series(1, 2) id",
        [setting.format(1), add(1), add(10), setting.format(2), add(100),
         "RESET app.tenant", add(1000)])

    scripts = scripts_of_workload()
    for name in scripts:
        replay_each_row(copy, name)

    assert all(re.search("set_config.*\nUPDATE", script) for script in scripts.values())
    assert copy.sql("SELECT n FROM t ORDER BY id") == [(11,), (100,)] \
        == original.sql("SELECT n FROM t ORDER BY id")
