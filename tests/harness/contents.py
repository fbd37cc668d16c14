"""Whether two databases hold the same rows."""

TABLES = ("item", "warehouse", "district", "stock", "customer", "history", "oorder", "new_order",
          "order_line")


def fingerprint(database):
    """Of each table's rows, timestamps aside, and of the indexes."""
    found = {"indexes": database.sql(
        "SELECT indexname FROM pg_indexes WHERE schemaname = 'public' "
        "AND indexname !~ '_p[0-9]+$' ORDER BY 1")}
    for table in TABLES:
        columns = database.value(
            "SELECT string_agg(column_name, ',' ORDER BY column_name) FROM "
            "information_schema.columns WHERE table_schema = 'public' AND table_name = %s "
            "AND data_type NOT LIKE 'timestamp%%'", (table,))
        found[table] = database.sql(f"SELECT count(*), sum(hash_record_extended(({columns}), 0)) "
                                    f"FROM {table}")
    return found
