"""What reports, `compare` and `search` make of scripts, whatever their names hold."""
import csv
import re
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
