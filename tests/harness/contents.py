"""The rows of a database: comparing them, and laying them out as other tools do."""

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


def imitate_other_tools(database):
    """The same rows in schema "theirs", with their column order, types and foreign keys."""
    types = {"c_ytd_payment": "float", "s_ytd": "decimal(8,2)", "ol_quantity": "decimal(6,2)",
             "c_balance": "decimal(12,2)", "w_ytd": "decimal(12,2)", "d_ytd": "decimal(12,2)",
             "c_last": 'varchar(16) COLLATE "default"', "c_first": 'varchar(16) COLLATE "default"'}
    database.sql("CREATE SCHEMA theirs")
    for table in TABLES:
        names = database.sql("SELECT attname FROM pg_attribute WHERE attrelid = %s::regclass "
                             "AND attnum > 0 ORDER BY attname DESC", (table,))
        columns = ", ".join(f"{name}::{types[name]} AS {name}" if name in types else name
                            for name, in names)
        database.sql(f"CREATE TABLE theirs.{table} AS SELECT {columns} FROM {table}")
    for definition, in database.sql("SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' "
                                    "AND tablename = ANY(%s)", (list(TABLES),)):
        database.sql(definition.replace(" ON public.", " ON theirs."))
    database.sql("""DROP SCHEMA public CASCADE; SET search_path = theirs; ANALYZE;
        ALTER TABLE new_order ADD FOREIGN KEY (no_w_id, no_d_id, no_o_id)
            REFERENCES oorder (o_w_id, o_d_id, o_id) NOT VALID;
        ALTER TABLE order_line ADD FOREIGN KEY (ol_w_id, ol_d_id, ol_o_id)
            REFERENCES oorder (o_w_id, o_d_id, o_id) NOT VALID;
        ALTER TABLE order_line ADD FOREIGN KEY (ol_supply_w_id, ol_i_id)
            REFERENCES stock (s_w_id, s_i_id) NOT VALID""")
