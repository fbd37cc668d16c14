"""Scripts that take their values from files and queries."""
import collections
import json
import re
import time
import uuid
from pathlib import Path

import pytest

from harness.programs import failed_rules, finding, orderstorm, read_result, run_soundly

AWKWARD = ["O'Neil", "007", "[1,2.5,3]", 'say "hi"', "back\\slash", "two\nlines", "", None, "NULL",
           " padded ", "*/ -- ; :id", "żółć", "t"]


@pytest.fixture
def seen(empty_database):
    empty_database.sql("CREATE TABLE seen (n serial, client int, id int, value text)")
    return empty_database


def write_rows(values, name="people.csv"):
    Path(name).write_text("id,value\n" + "".join(
        f"{id},{'' if value is None else chr(34) + value.replace(chr(34), 2 * chr(34)) + chr(34)}\n"
        for id, value in enumerate(values)))


def pick(database, order, *options, then="", status=0):
    Path("pick.sql").write_text(f"\\pick people {order}\n{then}"
                                "INSERT INTO seen (client, id, value) -- with :value\n"
                                "VALUES (:client_id, :id, :value);")
    if not {"--data", "--data-query"} & set(options):
        options += ("--data", "people=people.csv")
    return orderstorm("run", "--script", "pick.sql", "--db", database.dsn, *options, status=status)


def ids(database):
    return [id for id, in database.sql("SELECT id FROM seen ORDER BY n")]


@pytest.mark.parametrize("protocol", ["simple", "extended", "prepared"])
@pytest.mark.parametrize("source", ["file", "query"])
def test_values_arrive_unchanged_and_stay_out_of_the_result(seen, protocol, source):
    write_rows(AWKWARD)
    seen.sql("CREATE TABLE people AS SELECT id - 1 AS id, value FROM unnest(%s::text[]) "
             "WITH ORDINALITY AS t (value, id)", (AWKWARD,))
    data = (("--data", "people=people.csv") if source == "file"
            else ("--data-query", "people=SELECT * FROM people ORDER BY id"))

    finished = pick(seen, "sequential", *data, "--protocol", protocol, "--transactions",
                    len(AWKWARD), "--connections", 1, "--set", "standard_conforming_strings=off",
                    "--out", "result", then="\\set id :id + 100\n\\set copy :value\n"
                    "\\set value 1\n\\set value :copy\n", status=(0, 3))

    assert seen.sql("SELECT id - 100, value FROM seen ORDER BY n") == list(enumerate(AWKWARD))
    result = read_result("result")
    assert not failed_rules(result) and not result["warnings"]
    assert [(each["name"], each["rows"]) for each in result["data"]] == [("people", len(AWKWARD))]
    assert "Neil" not in finished.stdout + finished.stderr
    assert "Neil" not in orderstorm("report", "result", "--verbose", status=(0, 3)).stdout
    assert not any(b"Neil" in path.read_bytes() for path in Path("result").rglob("*")
                   if path.is_file())


def test_the_orders_draw_as_promised_and_follow_the_seed(seen):
    write_rows(["x"] * 100)
    drawn = {}
    for name, order, seed in [("a", "", 1), ("b", "random", 1), ("c", "", 2),
                              ("skewed", "zipfian 2", 1)]:
        seen.sql("TRUNCATE seen")
        pick(seen, order, "--transactions", 1000, "--connections", 1, "--seed", seed, status=(0, 3))
        drawn[name] = ids(seen)

    assert drawn["a"] == drawn["b"] != drawn["c"] and set(drawn["a"]) == set(range(100))
    assert max(collections.Counter(drawn["a"]).values()) < 30
    assert drawn["skewed"].count(0) == pytest.approx(612, abs=60)  # 1000 / (1 + 1/4 + 1/9 + ...)
    seen.sql("TRUNCATE seen")
    pick(seen, "sequential", "--transactions", 30, "--connections", 4, "--agents", 2, status=(0, 3))
    assert seen.sql("SELECT array_agg(id ORDER BY n) FROM seen GROUP BY client ORDER BY client") \
        == [([(25 * client + step) % 100 for step in range(30)],) for client in range(4)]


@pytest.mark.parametrize("pacing", [("--rate", 400, "--arrivals", "even"), ()])
def test_once_uses_no_row_twice_and_ends_the_run_with_true_figures(seen, pacing):
    write_rows(["x"] * 1000)
    pause = "" if pacing else "\\sleep 14 ms\n"

    finished = pick(seen, "once", *pacing, "--warmup", 0, "--duration", "1m", "--connections", 6,
                    "--agents", 3, "--out", "result", then=pause, status=(0, 3))

    result = read_result("result")
    assert 950 <= len(ids(seen)) == len(set(ids(seen))) <= 1000
    assert not failed_rules(result) and "rows of people ran out" in finished.stdout
    assert finding(result, "complete")["status"] == "warn" and 1 <= result["measured_s"] <= 4
    assert result["all"]["failed"] == 0 and not result["all"]["latency_us"]["at_least"]
    mean_s = result["all"]["latency_us"]["mean"] / 1e6
    # A pause takes work out of the interval: at its start, or by the time of a slow transaction.
    lost_us = result["all"]["latency_us"]["max"] + max(
        agent["start_lag_us"] for agent in result["agents"])
    assert result["tps"] == pytest.approx(400 if pacing else 6 / mean_s,
                                          rel=max(0.03, lost_us / 1e6 / result["measured_s"]))


def test_rows_that_last_for_no_whole_second_measure_nothing(seen):
    write_rows(["x"] * 10)

    finished = pick(seen, "once", "--warmup", 0, "--connections", 2, status=3)

    assert sorted(ids(seen)) == list(range(10)) and "the rows of people" in finished.stderr


@pytest.mark.parametrize("order", ["random", "sequential", "once"])
def test_a_retried_transaction_keeps_its_row_and_its_id(seen, order):
    write_rows(["x"] * 1000)
    seen.sql("CREATE SEQUENCE tries; CREATE FUNCTION fail_twice() RETURNS void LANGUAGE plpgsql AS "
             "$$BEGIN IF nextval('tries') % 3 <> 0 THEN RAISE serialization_failure; END IF; END$$")
    Path("retry.sql").write_text(f"\\pick people {order}\n\\set own unique_id()\n"
                                 "INSERT INTO seen (client, id) VALUES (:own, :id);\n"
                                 "SELECT fail_twice();")

    orderstorm("pgbench", "-n", "-f", "retry.sql", "--data", "people=people.csv", "-t", 4,
               "--max-tries", 3, "--random-seed", 1, seen.dsn, status=(0, 3))

    rows = seen.sql("SELECT client, id FROM seen ORDER BY n")
    assert rows == [row for row in rows[::3] for _ in range(3)]
    assert [own for own, _ in rows[::3]] == [1, 2, 3, 4] and len(set(ids(seen))) == 4


def test_made_up_values_are_unique_over_agents_and_groups(empty_database):
    empty_database.sql("CREATE TABLE made (id int PRIMARY KEY, key uuid UNIQUE, note text)")
    Path("make.sql").write_text("\\set id unique_id()\n\\set key random_uuid()\n"
                                "\\set note random_text(3, 5)\n"
                                "INSERT INTO made VALUES (:id, :key, :note);")
    Path("a.ini").write_text("warmup = 0\nduration = 1s\nscript = make.sql\nrate = 200\n[group a]\n"
                             "connections = 3\n[group b]\nconnections = 5\nprotocol = prepared\n")

    run_soundly("result", "--config", "a.ini", "--db", empty_database.dsn, "--agents", 2)

    rows = empty_database.sql("SELECT key::text, note FROM made")
    assert len(rows) > 300 and {uuid.UUID(key).version for key, _ in rows} == {4}
    assert {len(note) for _, note in rows} == {3, 4, 5} and all(note.isalnum() for _, note in rows)


def read_data(name, content, status=(0, 3)):
    Path(name).write_bytes(content)
    Path("pick.sql").write_text("\\pick people\nSELECT :email;")
    finished = orderstorm("run", "--script", "pick.sql", "--data", f"people={name}", "--simulate",
                          "1ms", "--transactions", 1, "--format", "json", status=status)
    return finished.stderr if status == 2 else json.loads(finished.stdout)["data"]


def test_files_as_spreadsheets_save_them_give_the_same_rows():
    clean = read_data("a.csv", b"id,email\n1,a\n2,\n")

    assert clean[0]["rows"] == 2 and clean != read_data("a.csv", b'id,email\n1,a\n2,""\n')
    for name, content in [("a.csv", b"\xef\xbb\xbfid,email\r\n1,a\r\n2,\r\n"),
                          ("a.csv", b"id,email\r1,a\r2,"),
                          ("a.csv", b'\n,,\n"id", email ,\n"1","a",\n\n,,\n2,,\n,,\n'),
                          ("a.TSV", b"id\temail\n1\ta\n2\t\n")]:
        assert read_data(name, content) == clean, content


@pytest.mark.parametrize("content, words", [
    (b"id;email\n1;a\n", "a.csv:1: the columns are separated by semicolons"),
    (b"id\temail\n1\ta\n", "a.csv:1: .* by tabs"),
    (b"Our customers\nid,email\n1,a\n", "a.csv:1: .*title"),
    (b"Customers,\nid,email\n1,a\n", "a.csv:2: .*title"),
    (b"id,email,first name\n1,a,b\n", "a.csv:1: the name of column 3 has a space"),
    (b"id,email\r\n1,\"a\r\nb\"\r\n\r\n2\r\n", "a.csv:5: this row has 1 of the header's 2"),
    (b"id,email\n1,a\n2,b,c\n", "a.csv:3: this row has more"),
    (b"id,email\n1,\"a\n2,b\n", "a.csv:2: a quote is never closed"),
    (b"id,email\n1,5\" disk\n", "a.csv:2: a quote is out of place"),
    (b"id,email\n1,J\xfcrgen\n", "a.csv:2: the text is not UTF-8"),
    ("id,email\n1,a\n".encode("utf-16"), "UTF-16"),
    (b"id,email\n1,a\n2,b\0\n", "a.csv:3: there is a NUL byte"),
    (b"email,email\n1,a\n", "two columns are called email"),
    (b"id,email\n", "a.csv has no rows"),
    (b"id,Email\n1,a\n", "uses :email, but the data has :Email"),
])
def test_a_faulty_file_is_refused_with_its_line_and_the_cause(content, words):
    assert re.search(words, read_data("a.csv", content, status=2))


@pytest.mark.parametrize("script, words", [
    ("\\pick people\nSELECT ':value';", "bad.sql:2:1: :value is inside quotes"),
    ("\\set t random_uuid()\nSELECT 'x:t';", ":t is inside quotes"),
    ("\\pick peple\n", "did you mean people"),
    ("\\pick people zipfian 1\n", "from 1.001"),
    ("\\pick people backwards\n", "no order"),
    ("\\set t 1 + random_text(1, 2)\n", "gives a text"),
])
def test_a_misuse_is_refused_before_the_run(script, words):
    write_rows(["x"])
    Path("bad.sql").write_text(script)

    assert words in orderstorm("run", "--script", "bad.sql", "--data", "people=people.csv",
                               "--simulate", "1ms", status=2).stderr


@pytest.mark.parametrize("query, words", [
    ("DELETE FROM seen RETURNING id, value", "read-only transaction"),
    ("COMMIT; DELETE FROM seen", "multiple commands"),
    ("SELECT id, value FROM seen WHERE false", "no rows"),
    ("SELECT 1, 2", "name each column with AS"),
])
def test_a_query_only_reads_and_must_give_named_columns(seen, query, words):
    seen.sql("INSERT INTO seen (id) VALUES (1)")

    said = pick(seen, "", "--data-query", f"people={query}", status=1).stderr

    assert words in said and "--data-query people" in said and ids(seen) == [1]


def test_a_large_query_runs_once_for_a_series_and_a_changed_file_shows(seen):
    query = ("people=SELECT g AS id, md5(random()::text) AS value FROM generate_series(1, 50000) g")
    pick(seen, "", "--data-query", query, "--transactions", 5, "--repeat", 2, "--agents", 2,
         "--out", "series", status=(0, 3))
    first, second = (read_result(f"series/run-{number}")["data"] for number in (1, 2))
    assert first == second and first[0]["rows"] == 50000

    write_rows(["x"])
    pick(seen, "", "--transactions", 5, "--out", "a", status=(0, 3))
    write_rows(["y"])
    orderstorm("run", "--config", "a/settings.ini", "--db", seen.dsn, "--out", "b", status=(0, 3))
    assert "data set, people: 1 rows with SHA-256" in orderstorm("compare", "a", "b").stdout


def test_a_pasted_text_and_a_numbered_parameter_get_advice(seen):
    Path("paste.sql").write_text("SELECT 'ann' AS who \\gset\nSELECT :who;\nSELECT $1;")

    finished = orderstorm("run", "--script", "paste.sql", "--db", seen.dsn, "--transactions", 1,
                          status=3)

    assert "paste.sql:3: $1 gets no value" in finished.stderr
    assert ":who was pasted without quotes" in " ".join(finished.stdout.split())


def test_all_groups_end_when_the_rows_of_one_run_out(seen):
    write_rows(["x"] * 150)
    Path("once.sql").write_text("\\pick people once\nSELECT :id;")
    Path("plain.sql").write_text("SELECT 1;")
    Path("a.ini").write_text("warmup = 0\nduration = 1m\nrate = 100\narrivals = even\n"
                             "connections = 2\n[group a]\nscript = plain.sql\n[group b]\n"
                             "script = once.sql\ndata = people=people.csv\nstart = 1s\n")

    finished = orderstorm("run", "--config", "a.ini", "--db", seen.dsn, "--agents", 2,
                          "--out", "result", status=(0, 3))

    result = read_result("result")
    assert not failed_rules(result) and "ran out within 3 s" in " ".join(finished.stdout.split())
    assert result["measured_s"] == 2 and result["tps"] == pytest.approx(150, rel=0.03)


def test_the_drain_does_not_wait_for_a_backlog_that_has_no_rows(seen):
    write_rows(["x"] * 60)
    Path("slow.sql").write_text("\\pick people once\nSELECT :id, pg_sleep(0.05);")
    began = time.monotonic()

    finished = orderstorm("pgbench", "-n", "-f", "slow.sql", "--data", "people=people.csv", "-c", 2,
                          "-R", 300, "-L", 100, "-T", 60, seen.dsn, status=(0, 3))

    assert "ran out" in finished.stderr and time.monotonic() - began < 15


def test_two_groups_cannot_pick_once_from_copies_of_a_file():
    write_rows(["x"], "a.csv")
    write_rows(["x"], "b.csv")
    Path("once.sql").write_text("\\pick people once\nSELECT :id;")
    Path("a.ini").write_text("script = once.sql\n[group a]\ndata = people=a.csv\n"
                             "[group b]\ndata = people=b.csv\n")

    finished = orderstorm("run", "--config", "a.ini", "--simulate", "1ms", status=2)

    assert "used twice" in finished.stderr


def test_a_number_of_transactions_that_the_rows_do_not_allow_is_unsound(seen):
    write_rows(["x"] * 150)

    pick(seen, "once", "--transactions", 300, "--connections", 1, "--rate", 100, "--out", "result",
         status=3)

    assert failed_rules(read_result("result")) == {"complete"} and len(ids(seen)) == 150


def run_with_two_sets(database, script, *options, status):
    Path("a.csv").write_text("id,client_id,a\n1,7,x\n")
    Path("b.csv").write_text("id,b\n2,y\n")
    Path("two.sql").write_text(script)
    return orderstorm("run", "--script", "two.sql", "--data", "a=a.csv", "--data", "b=b.csv",
                      "--db", database.dsn, "--connections", 1, "--transactions", 1, *options,
                      status=status)


@pytest.mark.parametrize("script, options, words", [
    ("\\pick a\n\\set n 2 > 1\n\\pick b\nSELECT :id;", (),
     "two.sql:4: :id is ambiguous, because \\pick b overwrites the column of a"),
    ("\\pick a\n\\if true\n\\pick b\n\\else\n\\endif\nSELECT :id;", (), "the column of a"),
    ("\\set id 5\n\\pick a\n\\set n :id + 1\n", (), "the value from \\set"),
    ("SELECT 5 AS id \\gset\n\\pick a\nSELECT :id;", (), "the value from \\gset"),
    ("\\pick a\nSELECT :id;", ("--define", "id=5"), "the value from --define"),
    ("SELECT :client_id;\n\\pick a\n", (), "the built-in variable")])
def test_a_column_that_overwrites_another_value_is_refused(seen, script, options, words):
    said = run_with_two_sets(seen, script, *options, status=2).stderr

    assert words in said and "rename the column" in said


@pytest.mark.parametrize("script, expected", [
    ("\\pick a\n\\pick b\n\\set n 3\n", 3),
    ("SELECT count(id) AS m FROM seen GROUP BY (), () \\gset\n\\pick a\n\\set n :id\n", 1),
    ("\\if false\nSELECT 5 AS id \\gset\n\\else\n\\pick b\n\\endif\n\\set n :id\n", 2),
    ("\\pick a\n\\set first :id\n\\pick b\n\\set n 10 * :first + :id\n", 12),
    ("\\if false\n\\pick a\n\\else\n\\pick b\n\\endif\n\\set n :id\n", 2),
    ("\\pick a\n\\set id :id + :client_id\n\\set n :id\n", 8)])
def test_columns_of_one_name_are_allowed_where_the_meaning_is_clear(seen, script, expected):
    run_with_two_sets(seen, script + "INSERT INTO seen (id) VALUES (:n);", status=(0, 3))

    assert ids(seen) == [expected]
