"""What a database says about the runs that it has seen."""
from harness.programs import orderstorm

ROWS_PER_WAREHOUSE = 30000


def new_orders(database, schema="public"):
    return database.value(f"SELECT sum(d_next_o_id - 3001) FROM {schema}.district")


def payments(database, schema="public"):
    loaded = database.value(f"SELECT count(*) FROM {schema}.warehouse") * ROWS_PER_WAREHOUSE
    return database.value(f"SELECT count(*) FROM {schema}.history") - loaded


def assert_exact_accounts(database, result, schema="public"):
    """The database, freshly loaded, has seen this run alone."""
    assert new_orders(database, schema) == result["whole_run"]["new_order"]["committed"] > 0
    assert payments(database, schema) == result["whole_run"]["payment"]["committed"] > 0


def assert_accounts_within_doubt(database, result):
    for key, growth in (("new_order", new_orders(database)), ("payment", payments(database))):
        counts = result["whole_run"][key]
        assert 0 < counts["committed"] <= growth <= counts["committed"] + counts["unknown"]


def assert_consistent(database, *options):
    assert "Consistent" in orderstorm("check", "--db", database.dsn, *options).stdout


def total(result, outcome):
    return sum(counts[outcome] for counts in result["whole_run"].values())
