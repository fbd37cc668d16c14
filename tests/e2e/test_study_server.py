"""What a study asks of the database: its sessions' settings, fresh copies, and a restart."""
import contextlib
import signal
from pathlib import Path

import pytest

from harness.pooler import pooler
from harness.postgres import Database
from harness.programs import orderstorm, read_result, start_orderstorm, wait_soundly
from harness.proxy import CancellingProxy, TerminatingProxy
from harness.waiting import wait_until

COPIES = "SELECT datname FROM pg_database WHERE datname ~ '^orderstorm_'"


def study_arguments(dsn, variant="", script="SELECT 1;\n", options=()):
    Path("work.sql").write_text(script)
    Path("tune.ini").write_text("script = work.sql\ntransactions = 2\nconnections = 1\nrepeat = 1\n"
                                f"[variant a]\n[variant b]\n{variant}\n")
    return "study", "tune.ini", "--db", dsn, *options


def study_soundly(*arguments, env=None):
    wait_soundly(start_orderstorm(*study_arguments(*arguments), env=env), "results/study-tune/*/*")


def result_of(variant):
    return read_result(f"results/study-tune/{variant}/run-1")


def committed():
    return [result_of(variant)["all"]["committed"] for variant in "ab"]


def refusal(dsn, variant="", *options):
    finished = orderstorm(*study_arguments(dsn, variant, options=options), status=1)
    assert "Run 1 of" not in finished.stderr
    return finished.stderr


@pytest.mark.parametrize("source", ["variable", "service"])
def test_settings_join_the_users_own_and_survive_reset_and_reconnecting(empty_database, source):
    empty_database.sql("CREATE TABLE seen (memory text, path text, sync text, own text)")
    script = ("DISCARD ALL;\nINSERT INTO seen VALUES (current_setting('work_mem'), "
              "current_setting('search_path'), current_setting('synchronous_commit'), "
              "current_setting('app.own'));\n")
    path = r'public, "x\ y -c z"'
    variant = (f"reconnect = yes\nset = Work_Mem=65536kB\nset = search_path={path}\n"
               "set = synchronous_commit=false\nset = plpgsql.print_strict_params=true")
    own = "-c app.own=mine -c work_mem=5MB"
    Path("services").write_text(f"[mine]\noptions={own}\n")
    dsn, env = {"variable": (empty_database.dsn, {"PGOPTIONS": own}),
                "service": (empty_database.dsn + " service=mine",
                            {"PGSERVICEFILE": str(Path("services").resolve())})}[source]

    study_soundly(dsn, variant, script, ["--protocol", "simple"], env=env)

    assert empty_database.sql("SELECT * FROM seen ORDER BY 1") == (
        [("5MB", '"$user", public', "on", "mine")] * 2 + [("64MB", path, "off", "mine")] * 2)
    settings = result_of("b")["endpoints"][0]["settings"]
    assert (settings["work_mem"], settings["search_path"]) == ("64MB", path)


@pytest.mark.parametrize("setting, message", [
    ("plpgsql.print_strict_parms=on", "has a setting plpgsql.print_strict_parms; check the spell"),
    ("work_mem=much", 'invalid value for parameter "work_mem"'),
    ("shared_buffers=1GB", "only with a restart"),
    ("max_wal_size=1GB", "`before` command that changes it and reloads"),
])
def test_a_setting_that_cannot_take_effect_is_refused(cluster, setting, message):
    assert message in refusal(cluster.admin.dsn, f"set = {setting}")


def test_a_cancelled_question_does_not_pass_for_an_unknown_setting(empty_database):
    empty_database.sql("CREATE EXTENSION pg_trgm")
    with CancellingProxy.before(empty_database.cluster) as proxy:
        study_soundly(proxy.dsn_for(empty_database), "set = pg_trgm.similarity_threshold=0.5",
                      "VALUES (1);\n")
    assert any(b"fmgr_c_validator" in text for text in proxy.cancelled)
    assert result_of("b")["endpoints"][0]["settings"]["pg_trgm.similarity_threshold"] == "0.5"


@pytest.mark.slow
def test_a_pooler_neither_loses_a_setting_nor_gets_a_copy(empty_database):
    with pooler(empty_database, "session", 5) as dsn:
        assert "a pooler refuses" in refusal(dsn, "set = work_mem=9MB")
        assert "is a pooler" in refusal(dsn, "", "--fresh-copy")
    ignoring = "ignore_startup_parameters = options"
    with pooler(empty_database, "session", 5, settings=ignoring) as dsn:
        assert "a pooler drops" in refusal(dsn, "set = work_mem=9MB")


@pytest.mark.slow
def test_each_missing_right_is_named_and_then_a_copy_is_like_its_original(new_cluster):
    cluster = new_cluster({"log_statement": "all"})
    admin, name = cluster.admin, '"Shop{schema}""s"'
    admin.sql("CREATE ROLE ann LOGIN")
    admin.sql(f"CREATE DATABASE {name} TEMPLATE template0 ENCODING LATIN1")
    original = Database(cluster, 'Shop{schema}"s')
    original.sql("CREATE TABLE public.t (n int); GRANT ALL ON public.t TO ann")
    admin.sql(f"""ALTER DATABASE {name} SET search_path = "A b", public;
                  ALTER DATABASE {name} SET commit_delay = 7;
                  ALTER ROLE ann IN DATABASE {name} SET work_mem = '7MB';
                  REVOKE CONNECT ON DATABASE {name} FROM PUBLIC;
                  GRANT CONNECT ON DATABASE {name} TO ann;
                  REVOKE CONNECT ON DATABASE postgres, template1 FROM PUBLIC""")
    dsn = original.dsn_for("ann")

    assert "this role may not set commit_delay" in refusal(dsn, "set = commit_delay=1")
    assert "--db is given 2 times" in refusal(dsn, "", "--fresh-copy", "--db", dsn)
    for remedy in ("ALTER ROLE ann CREATEDB", f"ALTER DATABASE {name} IS_TEMPLATE true",
                   "GRANT pg_checkpoint TO ann", "GRANT SET ON PARAMETER commit_delay TO ann"):
        assert remedy in refusal(dsn, "", "--fresh-copy")
        admin.sql(remedy)
    rules = cluster.data / "pg_hba.conf"
    trusting = rules.read_text()
    rules.write_text("local all tester trust\nlocal sameuser ann trust\n")
    admin.sql("CREATE DATABASE ann OWNER ann")
    cluster.restart()
    said = refusal(Database(cluster, "ann").dsn_for("ann"), "", "--fresh-copy")
    assert "must allow for the copy's name" in said
    rules.write_text(trusting)
    cluster.restart()
    with contextlib.closing(original.connect()) as other:
        other.cursor().execute("SET application_name = 'shop'; SELECT 'private'")
        said = refusal(dsn, "", "--fresh-copy")
        assert f"pid {other.get_backend_pid()} (shop)" in said and "private" not in said

    script = """INSERT INTO t VALUES (1);
        SELECT 1 / (count(*) <= 2 AND current_setting('search_path') = '"A b", public'
                    AND current_setting('commit_delay') = '7'
                    AND current_setting('work_mem') = '7MB'
                    AND current_setting('server_encoding') = 'LATIN1'
                    AND NOT has_database_privilege('public', current_database(), 'CONNECT'))::int
        FROM t;
        """
    study_soundly(dsn, "", script, ["--fresh-copy"])
    assert committed() == [2, 2]
    assert cluster.log.read_text().count("statement: CHECKPOINT") == 2
    assert original.value("SELECT count(*) FROM t") == 0 and not admin.sql(COPIES)


@pytest.mark.slow
def test_only_the_studys_own_copy_is_dropped_wherever_it_is_stopped(new_cluster):
    cluster = new_cluster()
    admin, original = cluster.admin, cluster.new_database()
    arguments = study_arguments(original.dsn, "before = test -e ready", options=["--fresh-copy"])

    @contextlib.contextmanager
    def held_up(lock, statement):
        with contextlib.closing(admin.connect(autocommit=False)) as holder:
            holder.cursor().execute(lock)
            process = start_orderstorm(*arguments)
            waiting = ("SELECT pid FROM pg_stat_activity "
                       "WHERE wait_event_type = 'Lock' AND query LIKE %s")
            wait_until(lambda: admin.sql(waiting, [statement]), "the copy to be held up")
            yield process, admin.value(waiting, [statement])

    with held_up(f"COMMENT ON DATABASE {original.name} IS ''", "CREATE%") as (process, pid):
        process.signal(signal.SIGINT)
        process.wait(130)
        assert not admin.sql("SELECT 1 FROM pg_stat_activity WHERE pid = %s", [pid])
    assert not admin.sql(COPIES)

    with held_up("LOCK pg_shdescription IN EXCLUSIVE MODE", "%DO $$%") as (process, pid):
        process.kill()
        process.wait()
        wait_until(lambda: not admin.sql("SELECT 1 FROM pg_stat_activity WHERE pid = %s", [pid]),
                   "the server to notice")
    assert admin.value(COPIES).startswith("orderstorm_draft_")

    orderstorm(*arguments, status=1)
    assert not admin.sql(COPIES)

    address = result_of("a")["endpoints"][0]["address"]
    name = address.rpartition("/")[2]
    admin.sql(f"CREATE DATABASE {name}")
    Path("ready").touch()
    assert f"{name} that this study did not make" in orderstorm(*arguments, status=1).stderr
    assert admin.value(COPIES) == name


@pytest.mark.slow
def test_a_late_standby_that_cancels_questions_gets_the_copy_and_the_settings(new_cluster):
    primary = new_cluster()
    original = primary.new_database()
    standby = new_cluster({"recovery_min_apply_delay": "500ms"}, standby_of=primary)
    script = ("-- read-only\n"
              "SELECT 1 / (pg_is_in_recovery() AND current_database() ~ '^orderstorm_study' "
              "AND current_setting('work_mem') = '9MB')::int;\n")
    options = ["--fresh-copy", "--set", "work_mem=9MB", "--replica"]

    with TerminatingProxy.before(standby) as proxy:
        study_soundly(original.dsn, "", script,
                      [*options, proxy.dsn_for(Database(standby, original.name))])

    assert committed() == [2, 2]


@pytest.mark.slow
def test_a_standby_that_freezes_before_it_has_the_copy_is_given_up(new_cluster):
    primary = new_cluster()
    original = primary.new_database()
    standby = new_cluster({"recovery_min_apply_delay": "1h"}, standby_of=primary)
    process = start_orderstorm(*study_arguments(
        original.dsn, "", "-- read-only\nSELECT 1;\n",
        ["--fresh-copy", "--replica", Database(standby, original.name).dsn]))
    asked = ("SELECT 1 FROM pg_stat_activity "
             "WHERE query ~ 'replay_lsn.. >=' AND pid <> pg_backend_pid()")
    wait_until(lambda: standby.admin.sql(asked), "the wait for the copy")
    standby.signal_all(signal.SIGSTOP)
    try:
        said = process.wait(1).stderr
    finally:
        standby.signal_all(signal.SIGCONT)
    assert "does not tell whether it has replayed the copy" in said
    assert not primary.admin.sql(COPIES)


@pytest.mark.slow
def test_a_login_that_is_refused_after_the_command_is_not_waited_for(empty_database):
    name = empty_database.name
    empty_database.sql(f"CREATE ROLE {name} LOGIN")
    command = "before = touch asked && until test -e done; do sleep 0.1; done"
    process = start_orderstorm(*study_arguments(empty_database.dsn_for(name), command),
                               "--before-timeout", "1h")
    wait_until(Path("asked").exists, "the command to run")
    empty_database.sql(f"DROP ROLE {name}")
    empty_database.sql("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity "
                       "WHERE datname = current_database() AND pid <> pg_backend_pid() "
                       "AND backend_type = 'client backend'")
    Path("done").touch()

    assert f'role "{name}" does not exist' in process.wait(1).stderr
