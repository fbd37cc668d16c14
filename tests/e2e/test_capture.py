"""Real traffic is captured from a server's log, and run again on a copy from before it.
pg_stat_statements is the oracle."""
import collections
import csv
import datetime
import gzip
import json
import random
import re
import stat
from pathlib import Path

import pytest

from harness.capture import (PREFIX, capture_statements, files_of, left_out, logs_of,
                             replay_each_row, scripts_of_workload, write_log, write_timed_log)
from harness.postgres import Database
from harness.programs import orderstorm, read_result


def shares_of_calls(database):
    """By a statement's words, without its values and their types."""
    calls = collections.Counter()
    for query, count in database.cluster.admin.sql(
            "SELECT query, calls FROM pg_stat_statements JOIN pg_database d ON d.oid = dbid "
            "WHERE datname = %s AND query !~* 'pg_|orderstorm|^(set|show|reset|discard) '",
            (database.name,)):
        words = re.sub(r"--.*|\$\d+|::\w+|= any|savepoint \w+|\b(in|array|null|date)\b", "",
                       query.lower())
        calls[" ".join(re.findall("[a-z_]+", words))] += count
    return {words: 100 * count / sum(calls.values()) for words, count in calls.items()}


def capture_and_rerun(database, folder, copy, tolerance=2):
    said = orderstorm("capture", folder / "server.csv", "--database", database.name).stdout
    finished = orderstorm("run", "--config", "workload/workload.ini", "--db", copy.dsn, "--out",
                          "result", "--seed", 1, status=(0, 3))
    result = read_result("result")
    assert result["all"]["committed"] > 0 and result["all"]["failed_percent"] < 1, str(finished)
    original, again = shares_of_calls(database), shares_of_calls(copy)
    for words in {*original, *again}:
        assert again.get(words, 0) == pytest.approx(original.get(words, 0), abs=tolerance), words
    return " ".join(said.split())


@pytest.mark.parametrize("protocol, setting", [("simple", "log_statement = 'all'"),
                                               ("extended", "log_min_duration_statement = 0"),
                                               ("prepared", "log_statement = 'all'")])
def test_pgbench_is_captured_alike_from_each_format(logging_cluster, protocol, setting):
    database = logging_cluster.new_database()
    logging_cluster.tool("pgbench", "-iq", database.dsn)
    printed = []
    folder, copy = logs_of(database, lambda: printed.append(logging_cluster.tool(
        "pgbench", "-n", "-M", protocol, "-c", "2", "-t", "600", "-R", "500", "-b", "tpcb-like@3",
        "-b", "select-only", database.dsn)), setting)

    said = capture_and_rerun(database, folder, copy)

    settings = Path("workload/workload.ini").read_text()
    assert f"protocol = {protocol}" in settings and "host" not in settings and "Warning" not in said
    assert float(re.search(r"rate = (.*)", settings)[1]) == pytest.approx(
        float(re.search(r"^tps = (\S+)", printed[0], re.MULTILINE)[1]), rel=0.2)
    script = Path("workload/scripts/update-pgbench-accounts.sql").read_text()
    assert script.startswith("\\pick update_pgbench_accounts once\nBEGIN;\n")
    assert stat.S_IMODE(Path("workload/data/update-pgbench-accounts.csv").stat().st_mode) == 0o600
    Path("old.csv.gz").write_bytes(gzip.compress((folder / "server.csv").read_bytes()))
    for number, words in enumerate([(folder / "server.json",),
                                    ("old.csv.gz", folder / "server.csv"),
                                    (folder / "server.log", "--log-line-prefix", PREFIX)]):
        orderstorm("capture", *words, "--database", database.name, "--out", f"w{number}")
        ours, theirs = files_of("workload"), files_of(f"w{number}")
        assert {name: len(text) for name, text in ours.items()} \
            == {name: len(text) for name, text in theirs.items()}, words


@pytest.mark.slow
def test_tpcc_becomes_a_few_scripts_with_loops(logging_cluster):
    database = logging_cluster.new_database()
    orderstorm("load", "--db", database.dsn, "-w", 1)
    folder, copy = logs_of(database, lambda: orderstorm(
        "run", "--db", database.dsn, "--sql", "standard", "--rate", 100, "--warmup", 0,
        "--duration", "10s", "--connections", 1, "--isolation", "read-committed", "--mix",
        "10,10,1,0,1", "--out", "original", status=(0, 3)))

    capture_and_rerun(database, folder, copy)

    assert any("\\if :rounds" in text for text in files_of("workload").values())


def application(database):
    draw = random.Random(1)
    connection = database.connect(autocommit=False)
    cursor = connection.cursor()
    cursor.execute("SET search_path = shop, public")
    for number in range(1500):
        cursor.execute("SELECT note FROM orders -- for Ann\n WHERE id IN %s\n"
                       "   AND made > DATE '2001-02-03' ORDER BY 1 LIMIT 3",
                       (tuple(draw.sample(range(99), draw.randint(1, 9))),))
        cursor.execute(f"SAVEPOINT s{number}")
        for line in range(draw.randint(1, 4)):
            cursor.execute("INSERT INTO orders VALUES (%s, %s, %s, %s, %s)", (
                10 * number + line, draw.choice(["O'Neil", None, "a\\b\n:x \\set y", ""]),
                draw.sample(range(-5, 5), draw.randint(1, 3)), json.dumps({"k": 'say "hi"'}),
                datetime.date(2020, 1, 1 + line)))
        cursor.execute(f"RELEASE SAVEPOINT s{number}")
        connection.commit()
    connection.close()


def spread_over(seconds, folder, database):
    """Copies the database's entries to ./server.csv at even intervals, so that the captured rate
    does not depend on the machine."""
    with open(folder / "server.csv", newline="") as log:
        entries = [entry for entry in csv.reader(log) if entry[2:3] == [database.name]]
    with open("server.csv", "w", newline="") as log:
        csv.writer(log, lineterminator="\n").writerows(
            [f"2024-03-09 14:05:{seconds * number / len(entries):06.3f} UTC", *entry[1:]]
            for number, entry in enumerate(entries))
    return Path()


def test_an_application_with_lists_loops_and_awkward_values_is_one_script(logging_cluster):
    database = logging_cluster.new_database()
    database.sql("CREATE SCHEMA shop; CREATE TABLE shop.orders (id int PRIMARY KEY, note text, "
                 "tags int[], extra jsonb, made date)")
    folder, copy = logs_of(database, lambda: application(database))

    capture_and_rerun(database, spread_over(6, folder, database), copy)

    (script,) = Path("workload/scripts").glob("insert*")
    assert not re.search("Neil|Ann|2001|'", script.read_text())
    rows, again = ({str(row) for row in each.sql("SELECT * FROM shop.orders")}
                   for each in (database, copy))
    assert again <= rows and len(again) > 500


def test_the_summary_counts_what_is_left_out_and_nothing_dangerous_is_kept():
    write_log("UPDATE t SET a = 1", "COMMIT", "DROP TABLE t", "TRUNCATE t", "VACUUM", "BEGIN",
              "SELECT 1", "CREATE INDEX ON t (a)", "COMMIT", "SELECT pg_terminate_backend(5)",
              "ALTER ROLE x PASSWORD 'hush'", "UPDATE users SET password = 'hush'",
              "SELECT dblink('host=a password=hush', 'x')", "COPY t FROM STDIN", "FETCH c",
              "LOG:  execute s1: SELECT $1", "LOG:  execute s1: SELECT $1",
              "DETAIL:  parameters: $1 = 'hus...'", "SELECT 1/0", "ERROR:  division by zero",
              'SELECT "a:b\n\\shell rm" FROM t', "SELECT a[lo:hi], 'x' FROM \"../T\"",
              "SELECT password FROM users WHERE id = 7", "BEGIN", "SELECT 2")
    Path("a.log").write_text(Path("a.log").read_text() + "rubbish\n2024-03-09 14:0")

    said = orderstorm("capture", "a.log").stdout

    assert left_out(said) == {
        "cut short by the log": 2, "failed": 1, "DDL, TRUNCATE or maintenance": 5, "COPY": 1,
        "cursors": 1, "may hold a password": 3, "parameters truncated or missing": 2,
        "other SQL, such as DO or EXECUTE": 1}
    assert "of 18 transactions" in said and "2 damaged or cut lines" in said
    files = files_of("workload")
    assert sorted(files[name].partition("\n")[2] for name in files if name.suffix == ".sql") == [
        'SELECT a[lo: hi], :v1 FROM "../T";\n',
        "SELECT password FROM users WHERE id = :v1::int4;\n"]
    assert "hus" not in str(files) and "allow-failures" in Path("workload/workload.ini").read_text()


def test_databases_and_roles_become_groups_and_read_only_keeps_the_reads(cluster, empty_database):
    other = Database(cluster, "postgres")
    for number, database in enumerate([empty_database, other]):
        write_log(*["SELECT current_setting('work_mem') FROM pg_class LIMIT 1", "SELECT 1",
                    "DELETE FROM t"] * 20, session=number)
        Path("a.log").write_text(Path("a.log").read_text().replace("ann@shop",
                                                                   f"tester@{database.name}"))

    said = orderstorm("capture", "a.log", "--read-only").stdout

    assert left_out(said) == {"may write (--read-only)": 80}
    orderstorm("run", "--config", "workload/workload.ini", "--duration", "1s", "--db",
               f"postgres://tester@/none?host={cluster.folder}&port={cluster.port}", "--out",
               "result", status=(0, 3))
    assert {each["address"].split("/")[-1] for each in read_result("result")["endpoints"]} \
        == {empty_database.name, "postgres"}


def test_a_log_of_slow_statements_is_called_no_sample():
    write_log(*[f"LOG:  duration: 25{n}.5 ms  statement: SELECT {n}" for n in range(9)])

    assert "under 250 ms" in orderstorm("capture", "a.log").stdout


@pytest.mark.parametrize("name, text, words", [
    ("a.csv", "id,email\n1,a\n", "is no csvlog"), ("a.json", "[1]\n", "is no jsonlog"),
    ("a.log", "Mar 9 db1 LOG:  statement: SELECT 1\n", "--log-line-prefix"),
    ("a.log", "2024-03-09 14:05:00.000 UTC [1] LOG:  checkpoint starting\n",
     "log_min_duration_statement = 0")])
def test_a_file_without_statements_gets_the_settings_to_use(name, text, words):
    Path(name).write_text(text)

    assert words in orderstorm("capture", name, status=1).stderr
    assert not Path("workload").exists()


def test_typed_literals_and_offsets_keep_their_values(empty_database):
    empty_database.sql("CREATE TABLE t (a text, b text, c text, d text); "
                       "INSERT INTO t VALUES ('', '', '', '')")
    for session in range(100):
        write_log("UPDATE t SET a = N'Ann', b = char 'Bob', c = varchar(3) 'Cyril', d = bit '101' "
                  "WHERE EXISTS (SELECT FROM pg_class OFFSET 2 ROWS FETCH FIRST 1 ROW ONLY)",
                  session=session)
    write_log("SELECT \"a:b\" 'x'", "SELECT \"a\n\\shell b\" 'x'", "SELECT \"a\x01\" 'x'")

    said = orderstorm("capture", "a.log").stdout
    orderstorm("run", "--config", "workload/workload.ini", "--db", empty_database.dsn, "--out",
               "result", status=(0, 3))

    assert left_out(said) == {"other SQL, such as DO or EXECUTE": 3}
    assert "'" not in Path("workload/scripts/update-t.sql").read_text()
    assert empty_database.sql("SELECT * FROM t") == [("Ann", "Bob", "Cyr", "101")]


def test_a_password_in_a_later_uri_or_for_pgcrypto_is_left_out():
    write_log("SELECT 'https://a/ and postgres://ann:hush@b/c'", "SELECT 'https://a:80/b@c'",
              "SELECT pgp_sym_decrypt_bytea(a, 'hush') FROM t", "SELECT hmac('a', 'hush', 'md5')")

    assert left_out(orderstorm("capture", "a.log").stdout) == {"may hold a password": 3}
    assert "hush" not in str(files_of("workload"))


def test_a_value_keeps_its_carriage_returns():
    write_log("SELECT 'a'", "SELECT 'b\r\nc'")

    orderstorm("capture", "a.log")

    assert b'"b\r\nc"' in Path("workload/data/no-table.csv").read_bytes()


@pytest.mark.parametrize("is_timed", [False, True])
def test_a_commit_that_fails_is_one_failed_transaction(is_timed):
    start = "LOG:  duration: 0.01 ms  statement: " if is_timed else ""
    whole = [start + each for each in ("BEGIN", "UPDATE t SET a = 1", "COMMIT")]
    write_log(*whole[:2 if is_timed else 3], "ERROR:  could not serialize access",
              "STATEMENT:  COMMIT", *whole * 3)

    said = orderstorm("capture", "a.log").stdout

    assert "75.0% of 4 transactions" in said and left_out(said) == {"failed": 1}
    assert "allow-failures = 25.0%" in Path("workload/workload.ini").read_text()


def test_a_process_id_that_comes_again_for_another_database_is_a_new_session():
    write_log("SELECT 1")
    Path("a.log").write_text(Path("a.log").read_text().replace("ann@shop", "bob@bank"))
    write_log("SELECT 1")

    assert "in 2 groups" in " ".join(orderstorm("capture", "a.log").stdout.split())


def test_a_session_that_ended_counts_once_in_files_that_overlap():
    Path("a.json").write_text("".join(json.dumps({
        "timestamp": "2024-03-09 14:05:00.000 UTC", "session_id": "65ec.1", "line_num": number + 1,
        "error_severity": "LOG", "message": message}) + "\n" for number, message in enumerate(
            ["statement: SELECT 1", "statement: SELECT 2", "disconnection: session time: 0"])))

    assert "of 2 transactions" in orderstorm("capture", "a.json", "a.json").stdout


@pytest.mark.parametrize("rows, sessions, span_s", [(1500, 1, 0.9), (20, 20, 0.1), (400, 64, 1.2)])
def test_a_short_log_runs_as_it_stands_whatever_the_draw(rows, sessions, span_s):
    write_timed_log((0, 999, "monitor", "SELECT 1"), *[
        (span_s * row / rows, row % sessions, "ann", f"INSERT INTO t VALUES ({row})")
        for row in range(rows)])

    said = orderstorm("capture", "a.log").stdout

    assert "would not last one second" in " ".join(said.split())
    for seed in 1, 2, 3:
        orderstorm("run", "--config", "workload/workload.ini", "--simulate", "1ms", "--seed", seed,
                   "--out", f"r{seed}", status=(0, 3))
        result = read_result(f"r{seed}")
        assert result["measured_s"] == 1
        assert all(each["rate"]["due"] > 0 for each in result["groups"])


def test_a_decimal_does_not_make_the_integers_of_its_column_numeric(logging_cluster):
    _, copy = capture_statements(
        logging_cluster, "CREATE TABLE t AS SELECT id, 0.0 AS a FROM generate_series(1, 9) id",
        [f"UPDATE t SET a = 7 / {by} WHERE id = {id}"
         for by, id in [(2, 1), (2, 1.5), (2.0, 2), (2, 3)]])

    replay_each_row(copy, "update-t")

    (script,) = scripts_of_workload().values()
    assert re.findall(r"id = :v\d+::(\w+)", script) == ["int4", "numeric", "int4"]
    assert copy.sql("SELECT a FROM t WHERE id < 4 ORDER BY id") == [(3,), (3.5,), (3,)]


@pytest.mark.parametrize("source", [
    "(SELECT {} AS by) s", "(VALUES ({}), (NULL)) s (by)", "unnest(ARRAY[{}]) by",
    "(WITH s AS (SELECT {} AS by) TABLE s) s"])
def test_a_decimal_in_a_subquery_leaves_the_integers_of_other_statements(logging_cluster, source):
    original, copy = capture_statements(
        logging_cluster, "CREATE TABLE t AS SELECT id, 0.0 AS a FROM generate_series(1, 3) id",
        [f"UPDATE t SET a = 7 / by FROM {source.format(by)} WHERE id = {id} AND by > 0"
         for by, id in [(2, 1), (2.0, 2), (2, 3)]])

    replay_each_row(copy, "update-t")

    assert copy.sql("SELECT a FROM t ORDER BY id") == [(3,), (3.5,), (3,)] \
        == original.sql("SELECT a FROM t ORDER BY id")


def test_decimals_in_any_rows_of_values_give_one_form(logging_cluster):
    def prices(number):
        return ", ".join(f"({id}, {id + 0.5 if number >> id & 1 else id})" for id in range(5))

    original, copy = capture_statements(
        logging_cluster, "CREATE TABLE t AS SELECT id, 0.0 AS a FROM generate_series(0, 4) id",
        [f"UPDATE t SET a = a + price FROM (VALUES {prices(number)}) s (key, price) WHERE id = key"
         for number in range(1, 32)])

    replay_each_row(copy, "update-t")

    (script,) = scripts_of_workload().values()
    assert script.count("UPDATE") == 1
    assert copy.sql("SELECT a FROM t ORDER BY id") == original.sql("SELECT a FROM t ORDER BY id")


def test_a_list_of_decimals_finds_the_same_reals(logging_cluster):
    original, copy = capture_statements(
        logging_cluster, "CREATE TABLE t AS SELECT 0.1::real AS r, 0 AS n",
        [f"UPDATE t SET n = n + 1 WHERE r IN ({items})" for items in ("0.1, 0.2", "3, 0.1, 0.5")])

    replay_each_row(copy, "update-t")

    assert copy.sql("SELECT n FROM t") == original.sql("SELECT n FROM t") == [(2,)]


def test_lists_of_casts_and_of_rows_give_one_script_for_all_lengths(logging_cluster):
    def statements(number):
        ids = range(10 * number, 10 * number + 1 + number % 4)
        keys = [f"'00000000-0000-0000-0000-{id:012}'::uuid" for id in ids]
        return ["BEGIN", "INSERT INTO t VALUES " + ", ".join(
                    f"({id}, {key}, 'n{id}', 0)" for id, key in zip(ids, keys)) + " RETURNING id",
                f"UPDATE t SET n = n + 1 WHERE key IN ({', '.join(keys[:1] + keys[2:])})",
                f"UPDATE t SET n = n + 10 WHERE key <> ALL (ARRAY[{', '.join(keys)}]) AND id = 0",
                "UPDATE t SET n = n + 100 WHERE (id, name) IN ("
                + ", ".join(f"({id}, 'n{id}')" for id in ids[-2:]) + ")", "COMMIT"]

    original, copy = capture_statements(
        logging_cluster, "CREATE TABLE t (id int PRIMARY KEY, key uuid, name text, n int)",
        [statement for number in range(24) for statement in statements(number)])

    replay_each_row(copy, "insert-t")

    (script,) = scripts_of_workload().values()
    assert script.count("::uuid[]") == 2 and script.count("INSERT") == 4
    assert copy.sql("SELECT * FROM t ORDER BY id") == original.sql("SELECT * FROM t ORDER BY id")


def test_a_rollback_or_a_release_reaches_the_savepoint_that_it_names(logging_cluster):
    def add(amount):
        return f"UPDATE t SET n = n + {amount}"

    def statements(n):
        return ["BEGIN", f"SAVEPOINT a{n}", add(1), f"SAVEPOINT b{n}", add(10), f"ROLLBACK TO b{n}",
                add(100), f"SAVEPOINT c{n}", add(1000), f'ROLLBACK TO "b{n}"', add(10000),
                f"SAVEPOINT d{n}", f"SAVEPOINT e{n}", f"RELEASE D{n}", add(100000),
                f"ROLLBACK TO b{n}", add(1000000), "COMMIT"]

    original, copy = capture_statements(logging_cluster, "CREATE TABLE t AS SELECT 0 AS n",
                                        statements(1) + statements(2) + statements(3))

    replay_each_row(copy, "update-t")

    assert len(scripts_of_workload()) == 1
    assert copy.sql("SELECT n FROM t") == original.sql("SELECT n FROM t") == [(3000003,)]


@pytest.mark.parametrize("cuts", [[(0, 20), (20, 40)], [(0, 25), (12, 40)], [(0, 40), (0, 40)],
                                  [(0, 23), (22, 31), (28, 40)], [(0, 30), (5, 9), (7, 40)]])
def test_stderr_logs_that_overlap_count_once(cuts):
    entries = [(number // 10, 1, "ann", f"SELECT {number % 7}") for number in range(40)]
    for number, (start, end) in enumerate(cuts):
        write_timed_log(*entries[start:end], name=f"{number}.log")

    said = orderstorm("capture", *[f"{number}.log" for number in range(len(cuts))]).stdout

    assert "of 40 transactions" in said


@pytest.mark.parametrize("before, after", [("01:59:55.000 CET", "03:00:05.000 CEST"),
                                           ("02:59:55.000 +02", "02:00:05.000 +01")])
def test_a_change_of_the_clocks_does_not_change_the_rate(before, after):
    Path("a.log").write_text("".join(f"2024-03-31 {time} [1] ann@shop LOG:  statement: SELECT 1\n"
                                     for time in [before] * 50 + [after] * 50))

    orderstorm("capture", "a.log")

    assert "rate = 10.000" in Path("workload/workload.ini").read_text()


def test_passwords_are_recognised_without_the_word_itself():
    secret = ["SELECT dblink_connect('postgres://ann:' || 'hush' || '@b/c')",
              "SELECT 1 FROM users WHERE pwd = 'hush'", "UPDATE users SET user_pass = 'hush'",
              "SELECT 1 FROM users WHERE hash = md5('hush' || salt)", "CALL login('ann', 'hush')",
              "SET app.secret = 'hush'", "INSERT INTO links VALUES ('Server=b;Pwd=hush')",
              "SELECT '{\"client_secret\": \"hush\"}'", "SELECT '$2b$12$hush'",
              "SELECT 1 FROM (SELECT password AS p FROM users) u WHERE p = 'hush'"]
    definitions = ["CREATE SUBSCRIPTION s CONNECTION 'postgres://ann:hush@b/c' PUBLICATION p",
                   "ALTER USER MAPPING FOR ann SERVER s OPTIONS (SET key 'hush')"]
    write_log(*secret, *definitions, "SELECT md5(name), pwd FROM passengers WHERE id = 'a secret'")

    assert left_out(orderstorm("capture", "a.log").stdout) == {
        "may hold a password": len(secret), "DDL, TRUNCATE or maintenance": len(definitions)}
    assert "hush" not in str(files_of("workload"))


@pytest.mark.parametrize("setting", ["log_statement = 'all'", "log_min_duration_statement = 0"])
def test_chained_transactions_stay_whole_and_keep_their_isolation(logging_cluster, setting):
    def add(amount):
        return [f"UPDATE t SET n = n + {amount}", "UPDATE t SET n = n + 100"]

    original, copy = capture_statements(logging_cluster, "CREATE TABLE t AS SELECT 0 AS n", [
        "BEGIN ISOLATION LEVEL SERIALIZABLE", *add(1), "COMMIT AND CHAIN", *add(2),
        "COMMIT AND CHAIN", "SELECT 1 / 0", "ROLLBACK AND CHAIN", *add(3), "COMMIT"], setting)

    replay_each_row(copy, "update-t")

    (script,) = scripts_of_workload().values()
    assert "BEGIN ISOLATION LEVEL SERIALIZABLE;" in script and script.endswith("\nCOMMIT;\n")
    assert copy.sql("SELECT n FROM t") == original.sql("SELECT n FROM t") == [(306,)]
