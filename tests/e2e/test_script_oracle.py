"""With one seed, scripts leave the same rows under pgbench and under orderstorm."""
import random
from pathlib import Path

import pytest

from harness.postgres import programs_folder
from harness.programs import Process, start_orderstorm, wait_soundly

TABLES = """CREATE TABLE log (client int, place int, value text);
    CREATE PROCEDURE note(c int, v int) LANGUAGE sql AS 'INSERT INTO log VALUES (c, -1, v)'"""
# Of each type: i is an integer, d a double and b a boolean. None can fail or overflow.
FORMS = {
    "i": ["(I + I * 3 - I) % 1000", "(I | I & I # I)", "(~I + 1 >> 1)", "(I << 2) / 7", "abs(- I)",
          "mod(hash(I), 999)", "(hash_fnv1a(I, I) % 999)", "permute(I, 777)",
          "permute(I, 64, I)",
          "least(I, I, I)", "CASE WHEN B THEN I WHEN D THEN I ELSE I END",
          "int(least(abs(D), 99))"],
    "d": ["(D + D * I)", "D / 3", "sqrt(abs(D))", "ln(1 + abs(I))", "exp(I % 5)", "pow(I, 2)",
          "greatest(D, I)", "double(I) / 2"],
    "b": ["I > I", "D >= I", "I <= I", "I != I", "I = I", "D < D", "B AND B OR B", "NOT B",
          "(B) IS NOT TRUE", "I ISNULL", "(CASE WHEN B THEN B END)"],
}
LEAVES = {
    "i": ["7", "-12", ":client_id", "random(-50, 50)", "random_zipfian(1, 900, 1.2)",
          "random_gaussian(1, 900, 2.5)", "random_exponential(1, 900, 3)"],
    "d": ["2.5", ".5e1", "pi()", "random(1, 99) / 8."],
    "b": ["true", "FALSE", "random(0, 1) = 1"],
}
ORDER_ENTRY = r"""-- Usage: see C:\bench\notes; it's an order of :lines lines
\set item random_zipfian(1, 1000, 1.1)
BEGIN;
SELECT :item::int % 3 AS kind, 'a;b' AS label /* note: \gset; */ \gset o_
SELECT g AS last FROM generate_series(1, :o_kind::int) g \aset
\if :o_kind = 0
  CALL note(:client_id, :item);
\elif :last > 1
  INSERT INTO log VALUES (:client_id, -2, :item), (:client_id, -3, $x$12:30 \ ;$x$);
\else
  \sleep :last us
  INSERT INTO log VALUES (:client_id, -4, :default_seed);
\endif
END;
"""


def expression(chance, kind, depth):
    if depth == 0:
        return chance.choice(LEAVES[kind])
    words = chance.choice(FORMS[kind]).replace("(", "( ").replace(")", " )").replace(",", " ,")
    return " ".join(expression(chance, word.lower(), chance.randrange(depth))
                    if word in ("I", "D", "B") else
                    "~" + expression(chance, "i", 0) if word == "~I" else word
                    for word in words.split())


def generated(chance, in_pipeline):
    body = "".join(f"\\set v {expression(chance, chance.choice('idb'), 4)}\n"
                   f"INSERT INTO log VALUES (:client_id, {place}, "
                   + (":v" if in_pipeline else "':v'") + ");\n" for place in range(200))
    return f"\\startpipeline\n{body}\\endpipeline\n" if in_pipeline else f"BEGIN;\n{body}END;\n"


@pytest.mark.parametrize("protocol, agents", [("simple", 1), ("extended", 2), ("prepared", 3)])
def test_a_script_leaves_the_rows_that_pgbench_leaves(empty_database, protocol, agents):
    database = empty_database
    database.sql(TABLES)
    Path("s.sql").write_text(ORDER_ENTRY + generated(random.Random(agents), protocol != "simple"))
    options = ("-n", "-c", 5, "-t", 4, "-M", protocol, "--random-seed", 40 + agents, "-f", "s.sql")
    Process(Path(programs_folder(), "pgbench"), *options, database.dsn).wait(0)
    expected = sorted(database.sql("DELETE FROM log RETURNING *"))
    assert len(expected) > 5 * 4 * 200
    wait_soundly(start_orderstorm("pgbench", *options, "--agents", agents, "--db", database.dsn,
                                  "--out", "result"))
    assert sorted(database.sql("SELECT * FROM log")) == expected
