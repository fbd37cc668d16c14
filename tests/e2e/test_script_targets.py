"""Scripts on the servers, roles, poolers and data that pgbench also runs on."""
import contextlib
import time
from pathlib import Path

import pytest

from harness.pooler import pooler, pooler_version
from harness.programs import (assert_sound_but_for_noise, failed_rules, finding, orderstorm,
                              read_result, start_orderstorm)
from harness.standby import standby_of

READ_ONLY = " options='-c default_transaction_read_only=on'"
SECRET = "alice@example.org"


def arguments(dsn, script, *options):
    Path("s.sql").write_bytes(script if isinstance(script, bytes) else script.encode())
    return ("pgbench", "-n", "-f", "s.sql", "--db", dsn, "--out", "result", "--format", "text",
            *options)


def run(dsn, script, *options, status=None):
    """Without a status, expects a sound run. Moves an earlier result out of the way."""
    with contextlib.suppress(FileNotFoundError):
        Path("result").rename(f"earlier-{time.monotonic_ns()}")
    finished = orderstorm(*arguments(dsn, script, *options), status=status)
    assert Path("result/result.json").exists(), str(finished)
    result = read_result("result")
    if status is None:
        assert_sound_but_for_noise(finished, result)
    return finished, result


def samples(result):
    return {group["sqlstate"]: group["sample"] for group in result["errors"]}


def files_with(text):
    return [path for path in Path("result").rglob("*")
            if path.is_file() and text.encode() in path.read_bytes()]


def make_bank(database, scale):
    database.cluster.tool("pgbench", "-i", "-s", scale, "-I", "dtGp", database.dsn)
    return database


def test_a_read_only_role_runs_what_is_not_known_to_write(empty_database):
    empty_database.sql("CREATE PROCEDURE look() LANGUAGE sql AS 'SELECT 1'")
    script = ("EXPLAIN ANALYZE SELECT 1;\nBEGIN;\nDECLARE c CURSOR FOR SELECT 1;\nFETCH c;\nEND;\n"
              "PREPARE p AS SELECT 1;\nEXECUTE p;\nDEALLOCATE p;\nCALL look();\n"
              "DO $$ BEGIN PERFORM 1; END $$;\n")

    _, result = run(empty_database.dsn + READ_ONLY, script)

    assert result["transactions"]["s"]["committed"] == 10


@pytest.mark.slow
def test_a_call_prefers_the_primary_and_its_lag_is_followed(new_cluster):
    primary = new_cluster().new_database()
    primary.sql("CREATE TABLE sold (a int); CREATE FUNCTION buy(int) RETURNS void LANGUAGE sql "
                "AS 'INSERT INTO sold VALUES ($1)'")
    on_standby = "SELECT 1 / pg_is_in_recovery()::int;"
    with standby_of(primary, apply_delay="300ms") as standby:
        both = (f"{primary.dsn} host={standby.cluster.folder},{primary.cluster.folder} "
                f"port={standby.cluster.port},{primary.cluster.port}")

        _, result = run(both, "SELECT buy(1);", "--replica", standby.dsn)
        assert primary.value("SELECT count(*) FROM sold") == 10
        assert result["replicas"][0]["lag_us"]["max"] > 200_000

        run(both + " target_session_attrs=prefer-standby", on_standby)
        run(primary.dsn, f"-- read-only\nEXPLAIN ANALYZE {on_standby}", "--replica", standby.dsn)


@pytest.mark.parametrize("encoding, setting", [("LATIN1", "RESET"), ("UTF8", "SET")])
def test_a_latin_1_script_runs_in_the_encoding_that_libpq_chooses(cluster, encoding, setting):
    name = f"in_{encoding.lower()}"
    cluster.admin.sql(f"CREATE DATABASE {name} ENCODING {encoding} LOCALE 'C' TEMPLATE template0")
    cluster.admin.sql(f"CREATE ROLE {name} LOGIN SUPERUSER")
    if setting == "SET":
        cluster.admin.sql(f"ALTER ROLE {name} SET client_encoding = LATIN1")
    script = ("\\set n :n + 1\nSELECT 1 / (ascii('é') = 233)::int;\n"
              "\\if :n = 1\nSELECT * FROM café;\n\\endif\n").encode("latin-1")

    _, result = run(f"{cluster.admin.dsn} dbname={name} user={name}", script, "-Dn=0",
                    "-Dv=caf\udce9", status=3)

    assert result["transactions"]["s"]["committed"] == 9 and set(samples(result)) == {"42P01"}
    for page in ("result.json", "report.html"):
        assert "caf?" in Path("result", page).read_bytes().decode("utf-8")


def test_scripts_need_no_schema(empty_database):
    empty_database.sql("DROP SCHEMA public")

    assert run(empty_database.dsn, "SELECT 1;")[1]["transactions"]["s"]["committed"] == 10


def test_a_transaction_block_in_statement_mode_fails_at_once(empty_database):
    with pooler(empty_database, "statement", 2) as dsn:
        _, result = run(dsn, "BEGIN;\nSELECT 1;\nCOMMIT;\n", "-t", 1, status=3)

    assert result["whole_run"]["s"]["failed"] == 1 and not result["outages"]
    assert "set the pooler's pool_mode to transaction" in samples(result)["08P01"]


@pytest.mark.slow
def test_statement_mode_stops_tpcc(loaded_database):
    with pooler(loaded_database, "statement", 5) as dsn:
        finished = orderstorm("run", "--db", dsn, "--no-prepare", "--wait-scale", 0, "--out",
                              "result", status=(1, 3), timeout_s=30)

    assert "Stopping early" in finished.stderr and "pool_mode to transaction" in finished.stderr
    assert not read_result("result")["outages"]


@pytest.mark.slow
@pytest.mark.parametrize("script, options", [
    ("BEGIN;\nSELECT pg_terminate_backend(pg_backend_pid());\nEND;", ()),
    ("SELECT pg_terminate_backend(pg_backend_pid());", ()),
    ("DO $$ BEGIN RAISE serialization_failure; END $$;", ("--max-tries", 0)),
], ids=["lost", "unknown", "conflict"])
def test_a_script_that_never_completes_stops_the_run(empty_database, script, options):
    finished, _ = run(empty_database.dsn, script, "-T", 600, *options, status=(1, 3))

    assert "never completed: s.sql:" in finished.stderr


def test_a_counted_run_behind_a_lock_names_the_blocker(empty_database):
    empty_database.sql("CREATE TABLE t (a int)")
    with contextlib.closing(empty_database.connect(autocommit=False)) as holder:
        holder.cursor().execute("LOCK t")
        process = start_orderstorm(*arguments(empty_database.dsn, "SELECT a FROM t;", "-t", 1))
        process.wait_for_stderr(f"pg_terminate_backend({holder.get_backend_pid()})")
    process.wait()

    assert read_result("result")["whole_run"]["s"]["committed"] == 1


def test_a_command_that_mostly_matches_nothing_is_named(empty_database):
    empty_database.sql("CREATE TABLE t AS SELECT generate_series(1, 10) AS a")
    script = ("\\set n :n + 1\nBEGIN;\nSET LOCAL work_mem = 100;\n"
              "CREATE TEMP TABLE u ON COMMIT DROP AS SELECT a FROM t WHERE false;\nDELETE FROM u;\n"
              "SELECT 1 WHERE false;\nUPDATE t SET a = a WHERE a = :n;\nEND;\n")

    _, healthy = run(empty_database.dsn, script, "-Dn=0", "-t", 12)
    finished, result = run(empty_database.dsn, script, "-Dn=0", "-t", 40)

    assert finding(healthy, "rows")["status"] == "pass"
    assert finding(result, "rows")["status"] == "warn"
    assert [command["unmatched"] for command in result["transactions"]["s"]["commands"]] == [
        0, 0, 0, 0, 0, 30, 0]
    assert "command 6 of s matched no row in 75" in " ".join(finished.stdout.split())


def test_a_builtin_on_endpoints_of_different_scales_is_unsound(cluster, empty_database):
    larger = make_bank(cluster.new_database(), 2)

    orderstorm("pgbench", "-S", "-c", 2, "-t", 50, "--out", "result", "--db",
               make_bank(empty_database, 1).dsn, "--db", larger.dsn, status=3)

    larger.drop()
    assert "rows" in failed_rules(read_result("result"))


def test_no_value_from_an_error_is_stored(empty_database):
    empty_database.sql(f"""
        CREATE TABLE people (mail text PRIMARY KEY, pin int);
        INSERT INTO people VALUES ('{SECRET}', 7654321);
        CREATE FUNCTION refuse(code text) RETURNS void LANGUAGE plpgsql AS $$ BEGIN
            RAISE 'not for %', (SELECT mail FROM people) USING errcode = code; END $$""")
    faults = ["INSERT INTO people SELECT * FROM people;", "SELECT mail::int FROM people;",
              "SELECT refuse('P0001');", "SELECT refuse('55000');", "\\set x :mail + 1",
              "SELECT mail::regclass FROM people;", "SELECT make_date(1, pin, 1) FROM people;",
              "SELECT lo_get(pin) FROM people;", "\\set x random(:pin, 1)", "SELECT :pin:mail;",
              "SELECT pg_read_file(mail) FROM people;",
              "SELECT pg_database_size(mail) FROM people;",
              "SELECT 'ali' || 'ce.a.b.c.d' AS e \\gset\nSELECT :e;",
              "SELECT 'ali' || 'ce(1)' AS e \\gset\nSELECT 1 WHERE 1 = :e;",
              "SELECT (replace(mail, '@', '.a.b.'))::regclass FROM people;"]
    branches = "".join(f"\\elif :n = {n}\n{fault}\n" for n, fault in enumerate(faults, 1))
    script = f"\\set n :n + 1\nSELECT * FROM people \\gset\n\\if false\n{branches}\\endif\n"

    finished, result = run(empty_database.dsn, script, "-Dn=0", "-t", len(faults), status=3)

    assert result["whole_run"]["s"]["failed"] == len(faults)
    assert not files_with("alice") and not files_with("7654321")
    assert samples(result)["23505"].endswith('violates unique constraint "people_pkey"')
    assert f"Key (mail)=({SECRET}) already exists" in finished.stderr
    assert f':mail is "{SECRET}"' in finished.stderr and "from 7654321 to 1" in finished.stderr


def test_no_value_is_stored_from_an_error_that_stops_tpcc(loaded_database):
    loaded_database.sql(f"""
        CREATE FUNCTION spy() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            EXECUTE format('SELECT %I', '{SECRET}'); END $$;
        CREATE TRIGGER spy BEFORE INSERT ON history FOR EACH ROW EXECUTE FUNCTION spy()""")

    finished = orderstorm("run", "--db", loaded_database.dsn, "--out", "result", "--wait-scale", 0,
                          "--warmup", 0, "--duration", "1m", status=(1, 3))

    assert "Stopping early" in finished.stderr and SECRET in finished.stderr
    assert "42703" in samples(read_result("result")) and not files_with("alice")


def test_the_remedy_for_prepared_statements_behind_a_pooler_works(empty_database):
    settings = "" if pooler_version() < (1, 21) else "max_prepared_statements = 0"
    with pooler(empty_database, "transaction", 1, settings=settings) as dsn:
        _, result = run(dsn, "SELECT 1;", "-c", 2, "-M", "prepared", status=3)
        assert samples(result)["42P05"].endswith("or use --protocol extended")
        run(dsn, "SELECT 1;", "-c", 2, "--protocol", "extended")


def test_a_query_that_outlasts_the_drain_names_the_option(empty_database):
    finished, _ = run(empty_database.dsn, "SELECT pg_sleep(600);", "-T", 1, "--drain-limit",
                      "100ms", status=3)

    assert "raise --drain-limit" in " ".join(finished.stdout.split())


def test_an_idle_timeout_is_an_error_with_a_remedy_and_no_outage(empty_database):
    with pooler(empty_database, "transaction", 2, settings="client_idle_timeout = 0.3") as dsn:
        _, result = run(dsn, "SELECT 1;", "-c", 20, "-R", 10, "-T", 2, "--random-seed", 1)

    assert not result["outages"] and result["whole_run"]["s"]["committed"] > 0
    assert "raise the pooler's client_idle_timeout" in samples(result)["08P01"]


def test_an_error_has_the_line_of_its_statement(empty_database):
    script = "-- one\n/* two\n three */\n-- four\nSELECT 1 / 0;\n"

    _, result = run(empty_database.dsn, script, "-t", 1, status=3)

    assert samples(result) == {"22012": "s.sql:5: division by zero"}


@pytest.mark.parametrize("line, words", [("define=v{}=1", "more than 10,000 variables"),
                                         ("script={}", "60000 scripts are given")])
def test_sixty_thousand_lines_are_refused_quickly(line, words):
    Path("many.ini").write_text("builtin = select-only\n" * line.startswith("define")
                                + "".join(line.format(n) + "\n" for n in range(60000)))

    finished = orderstorm("run", "--config", "many.ini", "--simulate", "1ms", status=2, timeout_s=5)

    assert words in finished.stderr
