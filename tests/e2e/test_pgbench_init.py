"""`orderstorm pgbench -i`, with pgbench itself as the oracle."""
import contextlib
import hashlib
import os
import random
import re
import signal

import pytest

from harness.fleet_site import new_fleet_site
from harness.postgres import Database, hand_to_server, programs_folder
from harness.programs import Process, orderstorm, start_orderstorm
from harness.proxy import Proxy
from harness.waiting import wait_until

slow = pytest.mark.slow
ODD_NAME = 'a "b"; {schema} \\ %s é'
BLOCKED = ("SELECT pid FROM pg_stat_activity "
           "WHERE datname = current_database() AND wait_event_type = 'Lock'")
UPKEEP = ("SELECT relid::regclass::text, vacuum_count > 0, analyze_count > 0 "
          "FROM pg_stat_user_tables ORDER BY 1")
PARTITIONED = ("-s", 3, "--partitions", 2)


@pytest.fixture
def pair(cluster):
    """One database for us, and one for pgbench."""
    databases = cluster.new_database(), cluster.new_database()
    yield databases
    for database in databases:
        database.drop()


@pytest.fixture(scope="module")
def tablespaces(cluster):
    names = {"plain": "plain", ODD_NAME: '"' + ODD_NAME.replace('"', '""') + '"'}
    for number, name in enumerate(names.values()):
        folder = cluster.folder / f"tablespace-{number}"
        folder.mkdir()
        hand_to_server(folder)
        cluster.admin.sql(f"CREATE TABLESPACE {name} LOCATION '{folder}'")
    yield list(names)
    for name in names.values():
        cluster.admin.sql(f"DROP TABLESPACE {name}")


def pgbench_init(database, *flags, status=0, **options):
    return Process(programs_folder() / "pgbench", "-i", *flags, database.dsn,
                   **options).wait(status)


def dump(database):
    """The schema's lines, and a digest of each table's rows, whose order does not count."""
    def digest(match):
        rows = "".join(sorted(match[2].splitlines(keepends=True)))
        return f"{match[1]}{hashlib.sha256(rows.encode()).hexdigest()}\n"

    text = database.cluster.tool("pg_dump", database.dsn)
    text = re.sub(r"^(COPY .*\n)((?:\d.*\n)*)", digest, text, flags=re.M)
    return [line for line in text.splitlines() if not re.match(r"\\(un)?restrict ", line)]


def shape(stderr):
    """The lines without their times, the server's notices, and what pgbench's versions vary in."""
    text = re.sub(r"\d+\.\d\d s", "T", stderr).replace(" of pgbench_accounts done", " done")
    return [line for line in text.splitlines() if not line.startswith("NOTICE")]


def assert_alike(pair, *flags, ours=(), **options):
    finished = orderstorm("pgbench", "-i", *flags, *ours, pair[0].dsn, **options)
    expected = pgbench_init(pair[1], *flags, **options)
    assert finished.stdout == ""
    if "-q" in flags:  # how many lines it prints depends on the time taken
        assert shape(finished.stderr)[-1] == shape(expected.stderr)[-1]
    else:
        assert shape(finished.stderr) == shape(expected.stderr)
    assert dump(pair[0]) == dump(pair[1])


def draw_flags(chance, tablespaces):
    keys = chance.choice(["", "p", "pf"])
    steps = list(keys)
    for step in chance.choices("gGv ", k=chance.randint(1, 3)):
        steps.insert(chance.randint(0, len(steps)), step)
    flags = ["-I", chance.choice(["t", "dt", "tdt"]) + "".join(steps)]
    if chance.random() < 0.6:
        flags += ["--partitions", chance.choice([1, 3, 7]),
                  *chance.choice([[], ["--partition-method=range"], ["--partition-method=HASH"]])]
    for option in (["-s", 2], ["-F", chance.randint(10, 100)], ["-n"], ["-q"],
                   ["--unlogged-tables"], ["--foreign-keys"] if keys else [],
                   ["--tablespace", chance.choice(tablespaces)],
                   ["--index-tablespace", chance.choice(tablespaces)]):
        flags += option if chance.random() < 0.4 else []
    return flags


@pytest.mark.parametrize("seed", [*range(4), *(pytest.param(n, marks=slow) for n in range(4, 40))])
def test_generated_options_leave_what_pgbench_leaves(tablespaces, pair, seed):
    chance = random.Random(seed)
    assert_alike(pair, *draw_flags(chance, tablespaces), ours=("--agents", chance.randint(1, 3)))


def test_a_tablespaces_name_stays_text(tablespaces, pair):
    assert_alike(pair, "-I", "dtpf", "--partitions", 2, "--unlogged-tables",
                 "--tablespace", ODD_NAME, "--index-tablespace", ODD_NAME)


@pytest.mark.parametrize("flags", [(), ("--partitions", 3, "--partition-method", "hash")])
def test_the_default_steps_vacuum_and_analyse_what_pgbench_does(pair, flags):
    assert_alike(pair, *flags)
    assert pair[0].sql(UPKEEP) == pair[1].sql(UPKEEP)


def test_a_plain_table_is_frozen_by_its_copy(empty_database):
    orderstorm("pgbench", "-i", "-I", "dtg", empty_database.dsn)
    empty_database.sql("CREATE EXTENSION pg_visibility")
    assert empty_database.value(
        "SELECT bool_and(all_frozen) FROM pg_visibility_map('pgbench_accounts') "
        "WHERE blkno IN (SELECT (ctid::text::point)[0] FROM pgbench_accounts)")


@pytest.mark.parametrize("scale", [19999, 20000])
def test_large_scales_get_wider_keys(pair, scale):
    assert_alike(pair, "-I", "dt", "-s", scale, "--partitions", 7)


@pytest.mark.parametrize("change", ["aid TYPE bigint",
                                    pytest.param("abalance TYPE numeric", marks=slow)])
def test_tables_that_the_user_has_changed_are_filled(pair, change):
    for database in pair:
        pgbench_init(database, "-I", "t")
        database.sql(f"ALTER TABLE pgbench_accounts ALTER {change}")
    orderstorm("pgbench", "-i", "-I", "g", pair[0].dsn)
    pgbench_init(pair[1], "-I", "g")
    assert dump(pair[0]) == dump(pair[1])


def test_search_path_decides_what_is_dropped_and_where_tables_go(pair):
    for database in pair:
        database.sql("CREATE SCHEMA a; CREATE SCHEMA b; CREATE TABLE pgbench_accounts_1 ();"
                     "CREATE TABLE b.pgbench_history (); CREATE TABLE pgbench_history ()")
    assert_alike(pair, "-I", "dtp", env={"PGOPTIONS": "-c search_path=a,b,public"})


@pytest.mark.parametrize("steps, sql, message", [
    ("d", "CREATE VIEW mine AS TABLE pgbench_tellers", "other objects depend"),
    ("t", "SELECT 1", "already exists"),
    ("p", "SELECT 1", "multiple primary keys"),
    ("g", "DROP TABLE pgbench_history", "does not exist"),
])
def test_what_stops_pgbench_stops_us(empty_database, steps, sql, message):
    pgbench_init(empty_database, "-I", "tp")
    empty_database.sql(sql)
    before = dump(empty_database)
    assert message in pgbench_init(empty_database, "-I", steps, status=1).stderr
    assert message in orderstorm("pgbench", "-i", "-I", steps, empty_database.dsn, status=1).stderr
    assert dump(empty_database) == before


@pytest.mark.parametrize("flags, message", [
    (("-I", "dx"), '"x" is no step'),
    (("-I", ""), "-I"),
    (("-F", 9), "too small"),
    (("-F", 101), "too large"),
    (("-s", 0), "too small"),
    (("--partitions", -1), "--partitions"),
    (("--partition-method", "hash"), "needs partitions"),
    (("--partitions", 2, "--partition-method", "list"), "write range or hash"),
])
def test_wrong_options_are_refused_as_by_pgbench(empty_database, flags, message):
    pgbench_init(empty_database, *flags, status=1)
    assert message in orderstorm("pgbench", "-i", *flags, empty_database.dsn, status=2).stderr


@contextlib.contextmanager
def held_while_filling(database, *flags):
    """Gives a command whose transactions wait at their first branch until the block ends."""
    database.sql("CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS "
                 "'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NULL; END';"
                 "CREATE TRIGGER hold AFTER INSERT ON pgbench_branches EXECUTE FUNCTION hold()")
    with contextlib.closing(database.connect()) as connection:
        connection.cursor().execute("SELECT pg_advisory_lock(1)")
        command = start_orderstorm("pgbench", "-i", "-I", "gvp", *flags, database.dsn)
        wait_until(lambda: database.sql(BLOCKED), "the load to get that far")
        yield command


@pytest.mark.parametrize("fate", [signal.SIGKILL, pytest.param(signal.SIGSTOP, marks=slow)])
def test_a_lost_agents_share_goes_to_the_others(pair, fate):
    ours, theirs = pair
    pgbench_init(ours, "-I", "t", *PARTITIONED)
    with held_while_filling(ours, *PARTITIONED, "--agents", 2, "--agent-timeout", "3s") as command:
        wait_until(lambda: len(ours.sql(BLOCKED)) == 3, "all branches to wait")
        os.kill(command.family("orderstorm-agent")[0], fate)

    said = command.wait(0).stderr
    assert "the others take over" in said and said.splitlines()[-1].startswith("done in ")
    ours.sql("DROP FUNCTION hold CASCADE")
    pgbench_init(theirs, *PARTITIONED)
    assert dump(ours) == dump(theirs)


@pytest.mark.parametrize("flags", [("--partitions", 2), pytest.param((), marks=slow)])
def test_lost_commit_replies_double_nothing(cluster, pair, flags):
    """The reply to every other commit is lost, so each step is done and then repeated."""
    commits = []

    def loses_commit(sent_bytes):
        commits.append(sent_bytes)
        return len(commits) % 2 == 1

    with Proxy.before(cluster) as proxy:
        proxy.loses_commit = loses_commit
        said = orderstorm("pgbench", "-i", "--foreign-keys", *flags, proxy.dsn_for(pair[0])).stderr
    assert "will be tried again" in said
    pgbench_init(pair[1], "--foreign-keys", *flags)
    assert dump(pair[0]) == dump(pair[1])


@pytest.mark.parametrize("flags", [(), PARTITIONED])
def test_ctrl_c_stops_the_servers_work_too(empty_database, flags):
    pgbench_init(empty_database, "-I", "t", *flags)
    with held_while_filling(empty_database, *flags) as command:
        command.signal(signal.SIGINT)
        said = command.wait(130).stderr
        wait_until(lambda: not empty_database.sql(BLOCKED), "the statements to end")
    assert "done in" not in said and ("lack rows" in said) == bool(flags)
    assert empty_database.value("SELECT count(*) FROM pgbench_branches") == 0


@slow
def test_rows_that_a_crash_took_are_missed(new_cluster):
    database = new_cluster().new_database()
    pgbench_init(database, "-I", "t", "--unlogged-tables")
    database.sql("CREATE FUNCTION hold() RETURNS event_trigger LANGUAGE plpgsql AS "
                 "'BEGIN PERFORM pg_advisory_xact_lock_shared(1); END';"
                 "CREATE EVENT TRIGGER hold ON ddl_command_start EXECUTE FUNCTION hold()")
    with contextlib.closing(database.connect()) as connection:
        connection.cursor().execute("SELECT pg_advisory_lock(1)")
        command = start_orderstorm("pgbench", "-i", "-I", "gp", database.dsn)
        wait_until(lambda: database.sql(BLOCKED), "the primary keys to wait")
        database.cluster.restart("immediate")
    assert "has 0 of the 1 branches" in command.wait(1).stderr


@slow
@pytest.mark.privileged
def test_a_host_that_reaches_another_server_is_refused(namespaces, new_cluster):
    with new_fleet_site() as site:
        twin = Database(new_cluster(), site.database.name)
        twin.cluster.admin.sql(f"CREATE DATABASE {twin.name}")
        site.lead("b", twin.cluster)
        assert "b reaches another server" in site.start("pgbench", "-i").wait(1).stderr

        site.start("pgbench", "-i", *PARTITIONED, "--min-agents", 2).wait(0)
        assert site.database.value("SELECT count(*) FROM pgbench_accounts") == 300000
        assert twin.value("SELECT to_regclass('pgbench_accounts')") is None
