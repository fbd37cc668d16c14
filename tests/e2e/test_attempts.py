"""How one attempt at a transaction ends, alone and beside others."""
import contextlib
import random

import pytest

from harness import transact
from harness.programs import orderstorm, run_soundly
from harness.proxy import Proxy
from harness.transact import ISOLATIONS, SQL_MODES, UNUSED_ITEM, Terminal, line
from harness.waiting import wait_until

TOTALS = """SELECT (SELECT sum(w_ytd) FROM warehouse), sum(d_ytd), sum(d_next_o_id),
    (SELECT sum(s_ytd) FROM stock WHERE s_w_id = 1 AND s_i_id < 10), (SELECT count(*) FROM history),
    (SELECT count(*) FROM new_order) FROM district"""
LOCK_DISTRICT = "UPDATE district SET d_tax = d_tax WHERE d_w_id = 1 AND d_id = 1"
WAITING = ("SELECT pid FROM pg_stat_activity "
           "WHERE datname = current_database() AND wait_event_type = 'Lock'")


@contextlib.contextmanager
def uncommitted(database, statement):
    """Holds the statement's locks through the block, then commits."""
    with contextlib.closing(database.connect(autocommit=False)) as connection:
        connection.cursor().execute(statement)
        yield
        connection.commit()


def wait_until_blocked(database, count=1):
    wait_until(lambda: len(database.sql(WAITING)) >= count, "transactions to wait for a lock")


def on_each_row(database, action, *events):
    database.sql("CREATE FUNCTION watch() RETURNS trigger LANGUAGE plpgsql AS "
                 f"$$ BEGIN {action}; RETURN NULL; END $$")
    for event in events:
        database.sql(f"CREATE TRIGGER watch AFTER {event} FOR EACH ROW EXECUTE FUNCTION watch()")


@pytest.mark.parametrize("sql, round_trips", [
    ("pipelined", [2, 1, 1, 2, 1]), ("procedures", [1] * 5), ("interactive", [3 + 5, 5, 3, 12, 3]),
    ("standard", [7 + 4 * 5, 9, 5, 2 + 7 * 10, 4])])
def test_round_trips(cluster, loaded_database, sql, round_trips):
    loaded_database.sql("UPDATE customer SET c_credit = 'GC' WHERE c_w_id = 1 AND c_d_id = 1")
    counted = []
    with Proxy.before(cluster) as proxy:
        for make in (transact.new_order, transact.payment, transact.order_status,
                     transact.delivery, transact.stock_level):
            terminal = Terminal(proxy.dsn_for(loaded_database), sql)
            before = proxy.round_trips
            assert terminal.send(make()).outcomes() == ["committed"]
            counted.append(proxy.round_trips - before)
    assert counted == round_trips


def test_a_rollback_first_does_all_valid_lines(loaded_database):
    """Sequences do not roll back, so they count the rows that were written meanwhile."""
    tables = ("district", "oorder", "new_order", "stock", "order_line")
    loaded_database.sql(";".join(f"CREATE SEQUENCE {table}_writes" for table in tables))
    on_each_row(loaded_database, "PERFORM nextval(TG_TABLE_NAME || '_writes')",
                *(f"INSERT OR UPDATE ON {table}" for table in tables))
    before = loaded_database.sql(TOTALS)
    order = transact.new_order([line(5), line(3, supply_w_id=2), line(5), line(1),
                                line(UNUSED_ITEM)])
    for count, sql in enumerate(SQL_MODES, 1):
        assert Terminal(loaded_database.dsn, sql).send(order).outcomes() == ["rolled_back"]
        assert ([loaded_database.value(f"SELECT last_value FROM {table}_writes")
                 for table in tables]
                == [count, count, count, 4 * count, 4 * count])
    assert loaded_database.sql(TOTALS) == before


def test_the_chosen_isolation_level_overrides_the_servers_default(loaded_database):
    loaded_database.sql(f"ALTER DATABASE {loaded_database.name} "
                        "SET default_transaction_isolation = serializable")
    loaded_database.sql("CREATE TABLE levels (level text)")
    on_each_row(loaded_database,
                "INSERT INTO levels VALUES (current_setting('transaction_isolation'))",
                "INSERT ON history", "INSERT OR UPDATE ON oorder")
    for sql in SQL_MODES:
        for isolation in ISOLATIONS:
            terminal = Terminal(loaded_database.dsn, sql, isolation)
            terminal.send(transact.new_order(), transact.payment(), transact.delivery()).finish()
            assert (loaded_database.sql("DELETE FROM levels RETURNING level")
                    == [(isolation.replace("-", " "),)] * 12)


def test_a_missing_row_fails_the_transaction_and_changes_nothing(loaded_database):
    loaded_database.sql("""
        DELETE FROM customer WHERE c_w_id = 1 AND c_d_id = 1 AND c_id = 9;
        DELETE FROM stock WHERE s_w_id = 1 AND s_i_id = 9;
        DELETE FROM item WHERE i_id = 8;
        DELETE FROM oorder WHERE o_w_id = 1 AND o_d_id = 5 AND o_id = 2101;
        DELETE FROM district WHERE d_w_id = 2 AND d_id = 2""")
    doomed = [
        transact.new_order(c_id=9),
        transact.new_order([line(1), line(9)]),
        transact.new_order([line(1), line(8)]),
        transact.new_order([line(9), line(UNUSED_ITEM)]),
        transact.new_order(w_id=2, d_id=2),
        transact.payment(c_id=9),
        transact.payment(c_last="NOBODY"),
        transact.payment(w_id=2, d_id=2),
        transact.order_status(c_id=9),
        transact.delivery(),
        transact.stock_level(w_id=2, d_id=2),
    ]
    before = loaded_database.sql(TOTALS)
    for sql in SQL_MODES:
        *failures, last = Terminal(loaded_database.dsn, sql).send(
            *doomed, transact.order_status()).finish()
        assert [failure["outcome"] for failure in failures] == ["failed"] * len(doomed)
        assert all("needs a row that is missing" in failure["error"] for failure in failures)
        assert last["outcome"] == "committed"
        assert loaded_database.sql(TOTALS) == before


def test_a_conflict_leaves_the_connection_ready_for_the_retry(loaded_database):
    for sql in SQL_MODES:
        for transaction in transact.new_order(), transact.payment():
            with uncommitted(loaded_database, LOCK_DISTRICT):
                terminal = Terminal(loaded_database.dsn, sql).send(transaction, transaction)
                wait_until_blocked(loaded_database)
            assert terminal.outcomes() == ["conflict", "committed"]


def test_of_internal_errors_only_the_servers_multixact_race_is_a_conflict(loaded_database):
    race = "new multixact has more than one updating member: 0 2[7 (nokeyupd), 8 (nokeyupd)]"
    loaded_database.sql("CREATE SEQUENCE attempts MAXVALUE 4 CYCLE")
    on_each_row(loaded_database, f"""CASE nextval('attempts')
        WHEN 1 THEN RAISE internal_error USING MESSAGE = '{race}';
        WHEN 2 THEN RAISE internal_error USING MESSAGE = 'MultiXactId 7 has not been created yet';
        WHEN 3 THEN RAISE data_corrupted USING MESSAGE = '{race}';
        ELSE END CASE""", "INSERT ON history")
    for sql in SQL_MODES:
        before = loaded_database.value("SELECT sum(w_ytd) FROM warehouse")
        terminal = Terminal(loaded_database.dsn, sql).send(*[transact.payment(amount=100)] * 4)
        assert terminal.outcomes() == ["conflict", "failed", "failed", "committed"]
        assert loaded_database.value("SELECT sum(w_ytd) FROM warehouse") == before + 1


def test_a_delivery_that_loses_a_race_takes_the_next_order(loaded_database):
    with uncommitted(loaded_database, "DELETE FROM new_order WHERE no_d_id = 1 AND no_o_id = 2101"):
        terminals = [Terminal(loaded_database.dsn, sql, "read-committed").send(transact.delivery())
                     for sql in SQL_MODES]
        wait_until_blocked(loaded_database, len(terminals))
    assert (sorted(terminal.finish()[0]["o_ids"] for terminal in terminals)
            == [[o_id + 1] + [o_id] * 9 for o_id in (2101, 2102, 2103, 2104)])


@pytest.mark.parametrize("ending", ["lost", "deadline"])
def test_only_a_commit_that_was_sent_is_in_doubt(loaded_database, ending):
    cases = [("interactive", transact.payment(), ending),
             ("pipelined", transact.new_order(), ending),
             ("pipelined", transact.payment(), "unknown"),
             ("pipelined", transact.stock_level(), ending),
             ("procedures", transact.new_order(), "unknown"),
             ("procedures", transact.stock_level(), ending)]
    terminals = [Terminal(loaded_database.dsn, sql, timeout_s=0.5 if ending == "deadline" else 120)
                 for sql, _, _ in cases]
    with uncommitted(loaded_database, "LOCK district"):
        for terminal, (_, transaction, _) in zip(terminals, cases):
            terminal.send(transaction)
        if ending == "lost":
            wait_until_blocked(loaded_database, len(cases))
            loaded_database.sql(f"SELECT pg_terminate_backend(pid) FROM ({WAITING}) AS waiting")
        assert [terminal.outcomes() for terminal in terminals] == [[case[2]] for case in cases]


def test_a_missing_table_is_fatal(loaded_database):
    terminals = [Terminal(loaded_database.dsn, sql) for sql in SQL_MODES]
    loaded_database.sql("DROP TABLE history")
    for terminal in terminals:
        (answer,) = terminal.send(transact.payment()).finish()
        assert answer["outcome"] == "fatal" and "history" in answer["error"]


def test_orders_for_the_same_items_in_any_sequence_do_not_deadlock(loaded_database):
    draw = random.Random(1)
    stock = [line(i_id, 1, w_id) for i_id in range(1, 5) for w_id in (1, 2)]
    terminals = [Terminal(loaded_database.dsn, sql, "read-committed") for sql in SQL_MODES * 2]
    for d_id, terminal in enumerate(terminals, 1):
        terminal.send(*(transact.new_order(draw.choices(stock, k=8), d_id % 2 + 1, d_id)
                        for _ in range(50)))
    assert [terminal.outcomes() for terminal in terminals] == [["committed"] * 50] * 8
    assert loaded_database.value("SELECT sum(s_ytd) FROM stock WHERE s_i_id < 5") == 8 * 50 * 8


def test_procedures_are_replaced_only_when_outdated_and_go_with_the_data(loaded_database):
    def installed():
        return set(loaded_database.sql("SELECT oid FROM pg_proc WHERE proname ~ '^orderstorm_'"))

    Terminal(loaded_database.dsn, "procedures").finish()
    first = installed()
    Terminal(loaded_database.dsn, "procedures").finish()
    assert len(first) == 5 and installed() == first

    loaded_database.sql("ALTER SCHEMA public RENAME TO moved")
    terminal = Terminal(loaded_database.dsn, "procedures", schema="moved")
    assert terminal.send(transact.payment()).outcomes() == ["committed"]
    assert len(installed()) == 5 and installed().isdisjoint(first)

    orderstorm("drop", "--db", loaded_database.dsn, "--schema", "moved")
    assert not installed()


@pytest.fixture(scope="module")
def crowded_database(cluster):
    database = cluster.new_database()
    orderstorm("load", "--db", database.dsn, "-w", 1, "--foreign-keys")
    yield database
    database.drop()


@pytest.mark.parametrize("sql, isolation", [
    pytest.param(sql, isolation, marks=() if (i + 1) % 3 == j else pytest.mark.slow)
    for i, sql in enumerate(SQL_MODES) for j, isolation in enumerate(ISOLATIONS)])
def test_ten_terminals_on_one_warehouse_stay_consistent(crowded_database, sql, isolation):
    result = run_soundly("result", "--db", crowded_database.dsn, "--sql", sql, "--isolation",
                         isolation, "--wait-scale", 0, "--connections", 10, "--warmup", 0,
                         "--duration", "2s", "--drain-limit", "2m")
    orderstorm("check", "--db", crowded_database.dsn)
    counts = result["whole_run"].values()
    assert sum(count["committed"] for count in counts) > 0
    if isolation == "read-committed":
        assert sum(count["retries"] for count in counts) == 0
    wait_until(lambda: crowded_database.value("SELECT count(*) FROM pg_stat_activity WHERE datname "
                                              "= current_database() AND usename IS NOT NULL") == 1,
               "the run's sessions to end and report their statistics")
    assert crowded_database.value(
        "SELECT deadlocks FROM pg_stat_database WHERE datname = current_database()") == 0
