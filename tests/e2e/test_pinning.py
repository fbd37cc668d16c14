"""--pin-warehouses, as the database sees it."""
from harness.programs import orderstorm, run_soundly


def homes_of_sessions(database, *options):
    database.sql("TRUNCATE seen")
    result = run_soundly(f"result{len(options)}", "--db", database.dsn, "--wait-scale", 0, "--mix",
                         "payment=1", "--isolation", "read-committed", "--warmup", 0, "--duration",
                         "2s", *options)
    return result, sorted(homes for (homes,) in database.sql(
        "SELECT array_agg(DISTINCT w_id) FROM seen GROUP BY pid"))


def test_each_connection_keeps_to_one_warehouse(loaded_database):
    loaded_database.sql("""
        CREATE TABLE seen (pid integer, w_id integer);
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
            $$ BEGIN INSERT INTO seen VALUES (pg_backend_pid(), NEW.w_id); RETURN NULL; END $$;
        CREATE TRIGGER note AFTER UPDATE ON warehouse FOR EACH ROW EXECUTE FUNCTION note()""")

    result, homes = homes_of_sessions(loaded_database, "--connections", 4, "--pin-warehouses")
    assert homes == [[1], [1], [2], [2]]
    assert (loaded_database.value("SELECT count(*) FROM seen")
            == result["whole_run"]["payment"]["committed"])
    assert homes_of_sessions(loaded_database, "--connections", 1)[1] == [[1, 2]]


def test_terminals_that_wait_cannot_be_pinned():
    finished = orderstorm("run", "--simulate", "1ms", "-w", 1, "--pin-warehouses", status=2)

    assert "needs --wait-scale 0 or a rate" in finished.stderr
