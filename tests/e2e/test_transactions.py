"""Every SQL mode against an independent model: the same outputs, and the same rows afterwards."""
import contextlib
import datetime
import random

import pytest
from psycopg2.extensions import quote_ident

from harness import transact
from harness.contents import imitate_other_tools
from harness.model import KEYS, NOW, Model, date, fetch, key_of
from harness.transact import ISOLATIONS, SQL_MODES, UNUSED_ITEM, Terminal, line

TABLES = (*KEYS, "history")


def choose_customers(cursor, w_id, d_id):
    """A few, so that they come up again: of good and bad credit, and with 1 to 6 namesakes."""
    home = "FROM customer WHERE c_w_id = %s AND c_d_id = %s"
    by_number = f"SELECT min(c_id) AS c_id {home} GROUP BY c_credit ORDER BY c_credit"
    by_name = (f"SELECT min(c_last) AS c_last FROM (SELECT c_last, count(*) AS n {home} "
               "GROUP BY 1) AS names WHERE n <= 6 GROUP BY n ORDER BY n")
    return fetch(cursor, by_number, (w_id, d_id)) * 2 + fetch(cursor, by_name, (w_id, d_id))


def draw_transactions(cursor):
    """A workload in which the rare cases are common."""
    draw = random.Random(1)
    districts = [(w_id, d_id) for w_id in (1, 2) for d_id in range(1, 11)]
    customers = {district: choose_customers(cursor, *district) for district in districts}
    items = [row["i_id"] for row in fetch(cursor, """
        SELECT min(i_id) AS i_id FROM item JOIN stock ON s_w_id = 1 AND s_i_id = i_id
        WHERE i_id < 3000 GROUP BY i_data LIKE '%ORIGINAL%', s_data LIKE '%ORIGINAL%', i_id % 8
        ORDER BY 1""")]
    transactions = []
    for turn, (w_id, d_id) in enumerate(districts * 3):
        customer = draw.choice(customers[w_id, d_id])
        c_id = customer.get("c_id", 7)
        lines = [line(draw.choice(items), draw.randint(1, 10), draw.choice([w_id] * 9 + [3 - w_id]))
                 for _ in range(draw.randint(5, 15))]
        if turn % 7 == 0:
            lines[-1] = line(UNUSED_ITEM, supply_w_id=w_id)
        c_w_id, c_d_id = draw.choice([(w_id, d_id), draw.choice(districts)])
        transactions += [
            transact.new_order(lines, w_id, d_id, c_id),
            transact.payment(w_id, d_id, draw.choice([100, 500000, draw.randint(100, 500000)]),
                             c_w_id=c_w_id, c_d_id=c_d_id,
                             **draw.choice(customers[c_w_id, c_d_id])),
            transact.order_status(w_id, d_id, **customer),
        ]
        if turn % 9 == 0:
            transactions += [transact.delivery(w_id, draw.randint(1, 10)),
                             transact.order_status(w_id, d_id, c_id=c_id),
                             transact.stock_level(w_id, d_id, draw.randint(10, 20))]
    return transactions + [transact.new_order([line(items[0], 10)] * 15)]


def with_now(value, start, end):
    """Replaces each date between the two, however deep, by NOW."""
    if isinstance(value, dict):
        return {key: with_now(item, start, end) for key, item in value.items()}
    if isinstance(value, list):
        return [with_now(item, start, end) for item in value]
    moment = date(value) if isinstance(value, datetime.datetime) else value
    return NOW if isinstance(moment, int) and date(start) <= moment <= date(end) else value


def row_counts(cursor):
    return {table: fetch(cursor, f"SELECT count(*) FROM {table}")[0]["count"] for table in TABLES}


def watch_writes(cursor):
    """Returns a function that gives a table's rows that were written since."""
    cursor.execute("SELECT pg_current_xact_id()::xid")
    first_xid = cursor.fetchone()
    return lambda table: fetch(cursor, f"SELECT * FROM {table} WHERE age(xmin) < age(%s::xid)",
                               first_xid)


def assert_rows_match(cursor, model, written_rows, counts_before, dated):
    counts = row_counts(cursor)
    written = {table: dated(written_rows(table)) for table in TABLES}
    for table, changed in model.changed.items():
        assert ({key_of(table, row): row for row in written[table]}
                == {key: row for key, row in changed.items() if row})
    assert (sorted(sorted(row.items()) for row in written["history"])
            == sorted(sorted(row.items()) for row in model.history))
    assert {key_of("new_order", row)
            for row in fetch(cursor, "SELECT * FROM new_order")}.isdisjoint(
        key for key, row in model.changed["new_order"].items() if not row)
    return {table: counts[table] - counts_before[table] for table in TABLES}


def assert_matches_model(database, dsn, sql, schema="public", watch=watch_writes, **options):
    with contextlib.closing(database.connect()) as connection, connection.cursor() as cursor:
        cursor.execute(f"SET search_path = {quote_ident(schema, cursor)}")
        # With these two districts empty, Deliveries skip them or reach the orders placed here.
        cursor.execute("DELETE FROM new_order WHERE no_d_id IN (1, 10)")
        transactions = draw_transactions(cursor)
        model = Model(cursor)
        expected = [model.run(transaction) for transaction in transactions]
        counts_before = row_counts(cursor)
        written_rows = watch(cursor)
        start = database.value("SELECT localtimestamp")

        answers = Terminal(dsn, sql, schema=schema, **options).send(*transactions).finish()

        end = database.value("SELECT localtimestamp")
        assert len(answers) == len(transactions)
        for transaction, answer, wanted in zip(transactions, answers, expected):
            assert with_now(answer, start, end) == wanted, transaction
        growth = assert_rows_match(cursor, model, written_rows, counts_before,
                                   lambda rows: with_now(rows, start, end))

    orders = [answer["lines"] for answer in expected if "total" in answer]
    delivered = [o_id for answer in expected for o_id in answer.get("o_ids", ())]
    assert growth == {**dict.fromkeys(TABLES, 0), "history": len(model.history),
                      "oorder": len(orders), "order_line": sum(map(len, orders)),
                      "new_order": len(orders) - sum(map(bool, delivered))}
    assert 0 in delivered and max(delivered) > 3000
    assert {shown[2] for lines in orders for shown in lines} == {"B", "G"}
    assert any(answer.get("c_data") for answer in expected)


@pytest.mark.parametrize("sql, isolation", zip(SQL_MODES, ISOLATIONS * 2))
def test_outputs_and_rows_are_the_models(loaded_database, sql, isolation):
    assert_matches_model(loaded_database, loaded_database.dsn, sql, isolation=isolation)


@pytest.mark.parametrize("sql", ["pipelined", "procedures"])
def test_unprepared_under_a_hostile_schema_name(loaded_database, sql):
    schema = "a \"b\" 'c' $$ $1 \\ {schema}; é"
    loaded_database.sql('ALTER SCHEMA public RENAME TO "{}"'.format(schema.replace('"', '""')))
    assert_matches_model(loaded_database, loaded_database.dsn, sql, schema, prepare=False)


@pytest.mark.slow
@pytest.mark.parametrize("sql", ["pipelined", "procedures", "standard"])
def test_on_the_layout_of_other_tools(loaded_database, sql):
    imitate_other_tools(loaded_database)
    assert_matches_model(loaded_database, loaded_database.dsn, sql, "theirs")
