"""Server logs for `orderstorm capture`, and what it makes of them."""
import contextlib
import re
from pathlib import Path

import psycopg2

from harness.programs import orderstorm
from harness.waiting import wait_until

PREFIX = "%t:%r:%u@%d:[%p]:"


def logs_of(database, traffic, setting="log_min_duration_statement = 0"):
    """Returns the folder of the logs, and a copy of the database from before the traffic."""
    copy = database.cluster.new_database(template=database)
    database.cluster.admin.sql("SELECT pg_stat_statements_reset()")
    database.sql(f"ALTER DATABASE {database.name} SET {setting}")
    traffic()
    database.cluster.admin.sql(f"DO $$BEGIN RAISE LOG 'end of {database.name}'; END$$")
    folder = Path(database.cluster.admin.value("SHOW data_directory"), "log")
    wait_until(lambda: all(f"end of {database.name}" in path.read_text()
                           for path in folder.iterdir()), "the log")
    return folder, copy


def write_log(*statements, session=1):
    with open("a.log", "a") as log:
        for number, statement in enumerate(statements):
            is_whole = re.match("[A-Z]+:  ", statement)
            message = statement if is_whole else f"LOG:  statement: {statement}"
            log.write(f"2024-03-09 14:05:{number % 60:02}.000 UTC [{session}] ann@shop "
                      + message.replace("\n", "\n\t") + "\n")


def write_timed_log(*entries, name="a.log"):
    """Each entry is its second, its session, its role and its statement."""
    Path(name).write_text("".join(
        f"2024-03-09 14:05:{at_s:06.3f} UTC [{session}] {role}@shop LOG:  statement: {statement}\n"
        for at_s, session, role, statement in entries))


def left_out(said):
    rows = re.findall(r"^(.*?) +(\d+) +\d+$", said.partition("Left out")[2], re.MULTILINE)
    return {words: int(count) for words, count in rows}


def scripts_of_workload():
    return {path.stem: path.read_text() for path in Path("workload/scripts").iterdir()}


def replay_each_row(database, name):
    """Runs a captured script once for each of its rows."""
    rows = Path(f"workload/data/{name}.csv").read_text().count("\n") - 1
    Path("each.sql").write_text(re.sub(r"\\pick.*", r"\\pick rows sequential",
                                       scripts_of_workload()[name]))
    orderstorm("pgbench", "-n", "-M", "extended", "-t", rows, "-f", "each.sql", "--data",
               f"rows=workload/data/{name}.csv", database.dsn, status=(0, 3))


def capture_statements(cluster, tables, statements, *setting):
    """Runs the statements on a server. Returns its database, and a copy from before them."""
    database = cluster.new_database()
    database.sql(tables)

    def traffic():
        with contextlib.closing(database.connect()) as connection:
            for statement in statements:
                with contextlib.suppress(psycopg2.errors.DivisionByZero):
                    connection.cursor().execute(statement)

    folder, copy = logs_of(database, traffic, *setting)
    orderstorm("capture", folder / "server.csv", "--database", database.name)
    return database, copy


def files_of(folder):
    return {path.relative_to(folder): path.read_text() for path in Path(folder).glob("*/*")}
