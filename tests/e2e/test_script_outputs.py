"""What reports, `compare` and `search` make of scripts, whatever their names hold."""
import csv
import json
import re
import zlib
from pathlib import Path

import pytest

from harness.programs import orderstorm, read_result

TPCC_WORDS = re.compile(r"NOPM|tpmC|TPC-C|New-Order|[Ww]arehouse|\bterminals?\b")


def run(folder, *names):
    for name in names:
        Path(f"{name}.sql").write_text("SELECT '</td><script>';\n")
    return orderstorm("run", "--out", folder, "--simulate", "1ms", "--connections", 2,
                      "--transactions", 200, "--seed", 1, "--report-per-command",
                      *(f"--script={name}.sql" for name in names), status=None)


def test_names_stay_text_in_every_output():
    finished = run("result", '=a,"b" 5%', "<img src=x>", "all", "loop_lag", "connection_wait")
    result = read_result("result")
    assert list(result["transactions"]) == ['=a,"b" 5%', "<img src=x>", "all-2", "loop_lag-2",
                                            "connection_wait-2"]
    assert result["clients"] == 2 and result["nopm"] is None and "warehouses" not in result
    assert result["tps"] == pytest.approx(400 / result["measured_s"], rel=1e-3)

    page = Path("result/report.html").read_text()
    assert "<img src=x>" not in page and "</td><script>'" not in page
    markdown = orderstorm("report", "result", "--format", "markdown", status=None).stdout
    table = Path("result/intervals.csv").read_text()
    for text in finished.stdout, finished.stderr, page, markdown, table:
        assert text and not TPCC_WORDS.findall(text)

    titles = next(csv.reader(table.splitlines()))
    assert len(set(titles)) == len(titles)
    rows = list(csv.DictReader(table.splitlines()))
    assert sum(int(row["measured_transactions"]) for row in rows) == 400
    assert (sum(int(row["'=a,\"b\" 5%_committed"]) for row in rows)
            == result["transactions"]['=a,"b" 5%']["committed"])
    assert 'Tag==a%2C"b"%205%25,' in Path("result/latency.hlog").read_text()


def test_compare_says_when_it_takes_scripts_together():
    run("a", "browse")
    run("b", "buy")
    same = orderstorm("compare", "a", "a", status=None).stdout
    assert "browse p99" in same and "different scripts" not in same
    different = orderstorm("compare", "a", "b", status=None).stdout
    assert "All types p99" in different and "different scripts" in different
    assert not TPCC_WORDS.findall(same + different)


def test_a_search_does_not_resume_with_an_edited_script():
    command = ("search", "--out", "sweep", "--simulate", "1ms", "--script", "work.sql", "--sweep",
               "connections=1,2", "--warmup", "0s", "--duration", "1s", "--settle", "0s")
    Path("work.sql").write_text("SELECT 1;")
    orderstorm(*command, status=None)
    assert "has changed" not in orderstorm(*command, status=None).stderr
    Path("work.sql").write_text("SELECT 2;")
    assert "a script's text has changed" in orderstorm(*command, status=1).stderr


SCRIPT_WITH_PASSWORDS = r"""-- for postgres://me:{0}@db/shop
\set pw 1
SELECT 1 FROM (SELECT 2 AS password) t WHERE password = :pw;
ALTER ROLE {1} PASSWORD '{0}';
ALTER ROLE {1} ENCRYPTED PASSWORD
    E'it\'s {0}';
DO $$BEGIN ALTER ROLE {1} PASSWORD $p${0}$p$; END$$;
SELECT 'host=db password={0}', 'host=db password=''a {0}'' port=1', $$password={0}$$;
SELECT crypt('{0}', gen_salt('des')), pgp_sym_encrypt(:pw::text, '{0}');
INSERT INTO users (name, pwd) VALUES ('ann', '{0}'), ('bob', '{0}');
UPDATE users SET pwd = md5('{0}') WHERE name = 'nobody';
INSERT INTO users (name, pwd) VALUES ('cy', md5('{0}'));
SELECT FROM users WHERE pwd <> '{0}' AND pwd IN ('{0}', '{0}') AND pwd::text LIKE '{0}';
SELECT set_config('app.password', '{0}', true), json_build_object('pwd', '{0}', 'name', 'ann');
SELECT '{{"name": "ann", "password": "{0}"}}'::json ->> 'password' = '{0}';
SELECT hmac(name, '{0}', 'sha256') FROM users WHERE name IN ('pass', 'password', 'fail');
SET password_encryption = 'md5';
SELECT FROM (SELECT true AS pass, now() AS pwd_at) t WHERE pass = 'true' AND pwd_at < '2024-03-09';
"""


def test_a_password_in_a_script_is_sent_but_neither_stored_nor_shown(empty_database):
    role = f"owner_of_{empty_database.name}"
    empty_database.sql(f"CREATE ROLE {role}; CREATE EXTENSION pgcrypto; "
                       "CREATE TABLE users (name text, pwd text)")
    said = ""
    for folder, password in ("first", "hunter2"), ("second", "another-hunter2"):
        Path("s.sql").write_text(SCRIPT_WITH_PASSWORDS.format(password, role))
        finished = orderstorm("pgbench", "-n", "-r", "-t", 12, "-f", "s.sql", "--out", folder,
                              empty_database.dsn, status=(0, 3))
        said += finished.stdout + finished.stderr
        said += orderstorm("report", folder, status=(0, 3)).stdout

    assert ("ann", "hunter2") in empty_database.sql("SELECT * FROM users")
    files = [path for path in Path("first").rglob("*") if path.is_file()]
    assert len(files) > 4 and not [path for path in files if b"ter2" in path.read_bytes()]
    assert f"ALTER ROLE {role} PASSWORD '***'" in said and "ter2" not in said
    copy = Path("first/scripts/s.sql").read_text().partition("\n")[2]
    assert copy == SCRIPT_WITH_PASSWORDS.format("***", role).replace(
        r"it\'s ", "").replace("''a ", "''")
    assert "CRC-32" not in orderstorm("compare", "first", "second", status=(0, 3)).stdout
    assert "put the passwords back" in orderstorm(
        "run", "--config", "first/settings.ini", "--db", empty_database.dsn, status=2).stderr


def test_a_search_resumes_from_a_fingerprint_that_included_the_password():
    text = "SELECT 'password=hunter2';"
    Path("s.sql").write_text(text)
    words = ("search", "--sweep", "connections=1", "--settle", 0, "--simulate", "1ms", "--script",
             "s.sql", "--warmup", 0, "--duration", "1s", "--out", "search")
    orderstorm(*words, status=(0, 3))
    state = json.loads(Path("search/search.json").read_text())
    assert state["settings"]["script-crc32"] == "%08x" % zlib.crc32(b"SELECT 'password=***';")
    state["settings"]["script-crc32"] = "%08x" % zlib.crc32(text.encode())
    Path("search/search.json").write_text(json.dumps(state))

    orderstorm(*words, status=(0, 3))
    Path("s.sql").write_text("SELECT 'password=hunter2', 2;")
    assert "text has changed" in orderstorm(*words, status=(1, 2)).stderr
