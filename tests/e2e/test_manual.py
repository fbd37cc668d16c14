"""The manual's links lead somewhere, and its commands run.

Commands are made small and local: fewer warehouses, shorter times, and this machine for every host.
"""
import contextlib
import json
import re
import shlex
import signal
from pathlib import Path

import pytest

from harness.pgbench import as_pairs, call, linked_pgbench
from harness.pooler import pooler
from harness.programs import (AGENT, COMMANDS, ROOT, failed_rules, finding, orderstorm, read_result,
                              start_agent, start_orderstorm, wait_for_seconds, was_starved)
from harness.standby import standby_of
from harness.waiting import free_port, wait_until

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
GUIDE = ROOT / "docs/guide"
GUIDE_PAGES = sorted(GUIDE.glob("*.md"))

# These pages need more than a database, so each has a test of its own.
FAILOVER = GUIDE / "failover.md"
NIGHTLY_GATE = GUIDE / "nightly-gate.md"
REPLACING_PGBENCH = GUIDE / "replacing-pgbench.md"
SIZING_A_POOLER = GUIDE / "sizing-a-pooler.md"
PAGES_WITH_OWN_TESTS = {FAILOVER, NIGHTLY_GATE, REPLACING_PGBENCH, SIZING_A_POOLER}


def path_of(page):
    return str(page.relative_to(ROOT))


def blocks_of(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands_in(script, program="orderstorm"):
    lines = (line.strip().removeprefix("build/")
             for line in script.replace("\\\n", " ").splitlines())
    return [shlex.split(line.split(" > ")[0], comments=True) for line in lines
            if line.startswith(program)]


def commands_of(page, program="orderstorm"):
    script = "".join(text for language, text in blocks_of(page) if language == "sh")
    return commands_in(script, program)


def write_files_of(page):
    """A block is a file if its first line is a comment with the file's name."""
    for _, text in blocks_of(page):
        if named := re.match(r"(?:#|--) (\w+\.\w+)(, continued)?\n", text):
            with open(named[1], "a" if named[2] else "w") as file:
                file.write(re.sub(r"^at = \d+m$", "at = 1s", text, flags=re.MULTILINE))


@pytest.mark.build_independent
@pytest.mark.parametrize("page", PAGES, ids=path_of)
def test_links_and_paths_lead_somewhere(page):
    text = page.read_text()
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
                              for heading in re.findall(r"^#+ (.*)", target.read_text(), re.M)]
    for path in re.findall(r"`((?:agent|controller|common|deploy|proto|tests)/[^` ]*)", text):
        assert list(ROOT.glob(path.rstrip("/"))), path


@pytest.mark.build_independent
@pytest.mark.parametrize("page", GUIDE_PAGES, ids=path_of)
def test_a_guide_page_is_short_and_has_commands_that_are_run(page):
    assert len(page.read_text().split()) < 600
    assert commands_of(page, "pgbench" if page == REPLACING_PGBENCH else "orderstorm")


def written_results():
    return {(path, path.stat().st_mtime_ns) for path in Path().rglob("result.json")}


def missed_a_threshold(words, finished):
    """The manual's thresholds are meant for larger runs, so a rehearsal may miss them."""
    return ("--fail-if-worse" in words or "No step passed" in finished.stdout
            or re.search(r"^\S+ +FAILED |Requirement failed:", finished.stdout, re.MULTILINE))


def uses_scripts(words):
    files = "".join(Path(word).read_text() for word in words
                    if word.endswith(".ini") and Path(word).exists())
    return bool({"pgbench", "--script", "--builtin"} & set(words)
                or re.search("^(script|builtin) =", files, re.MULTILINE))


class Rehearsal:
    def __init__(self, database, standby=None):
        self.database, self.standby, self.port = database, standby, free_port()

    def shrink(self, command, words):
        small = {"--db": self.database.dsn, "--launcher": "env PLACE={host}", "--from": "0",
                 "--rate": "40", "--connections": "4",
                 "--to": "1s", "--metrics": f"127.0.0.1:{free_port()}", "--repeat": "2",
                 "--sweep": "connections=4,8", "--controller": f"tcp://127.0.0.1:{self.port}",
                 "--listen": f"tcp://127.0.0.1:{self.port}",
                 "--advertise": f"tcp://127.0.0.1:{self.port}"}
        if self.standby:
            small["--replica"] = self.standby.dsn
        if command == "pgbench":
            assert words[-1] == "$DB"
            small |= {"-c": "4", "-j": "1", "-T": "2"}
            words = [*words[:-1], self.database.dsn]
        words = [small.get(before, word) for before, word in zip(["", *words], words)]
        is_tpcc = not uses_scripts([command, *words])
        if {"--hosts", "--hosts-file"} & set(words):
            words += ["--launcher", small["--launcher"], "--listen", small["--listen"],
                      "--agent-path", AGENT]
        if is_tpcc and command in ("load", "run", "search", "demo"):
            words += ["-w", 2]
        if command in ("run", "search", "study"):
            words += ["--warmup", 0]
        if command in ("run", "search", "study", "demo"):
            words += ["--duration", "2s"]
        if command == "study":
            words += ["--repeat", small["--repeat"]]
        if "--vary" in words:
            words += ["--start", 20, "--rate", 40, "--precision", "100%"]
        if (command == "run" and is_tpcc
                and not {"--wait-scale", "--require", "--rate"} & set(words)):
            words += ["--wait-scale", 0.01]
        if (command in ("run", "search") and is_tpcc
                and not {"--wait-scale", "--rate", "--seed"} & set(words)):
            words += ["--seed", 1]  # with others, a paced warehouse may do nothing in 2 s
        return words

    def perform(self, program, command, *words):
        """Returns the results that the command wrote."""
        if program == "orderstorm-agent":
            start_agent(*self.shrink("agent",
                                     [command, *words])).wait_for_stderr("waiting for a job")
            return []
        if "--expect" in words:
            for _ in range(int(words[words.index("--expect") + 1])):
                start_agent("--controller", f"tcp://127.0.0.1:{self.port}", "--credentials",
                            words[words.index("--credentials") + 1])
        if (command == "load" and "--replace" not in words
                and self.database.value("SELECT to_regclass('warehouse')")):
            self.database.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        if uses_scripts([command, *words]):
            self.database.cluster.tool("pgbench", "-i", self.database.dsn)
        earlier = written_results()
        finished = orderstorm(command, *self.shrink(command, list(words)), status=None)
        results = [read_result(path.parent) for path, _ in written_results() - earlier]
        if command == "report" and not results:
            results = [read_result(path.parent) for path in Path(words[0]).rglob("result.json")]
            assert results
        assert not any(map(failed_rules, results)), str(finished)
        if finished.status != 0:
            assert finished.status == 3, str(finished)
            starved = any(map(was_starved, results))
            assert starved or missed_a_threshold(words, finished), str(finished)
        return results


def needs_vectors(page):
    return "embedding" in page.read_text() and page in GUIDE_PAGES


def write_server_log():
    Path("postgresql.csv").write_text("".join(
        f'2024-03-09 14:05:{n // 20:02}.000 UTC,ann,shop,1,,1.1,{n + 1},,,3/{n},0,LOG,00000,'
        f'"statement: SELECT abalance FROM pgbench_accounts WHERE aid = {n + 1}"{"," * 9}\n'
        for n in range(200)))


def make_application_tables(database):
    if not database.value("SELECT count(*) FROM pg_available_extensions WHERE name = 'vector'"):
        pytest.skip("the server under test has no pgvector")
    database.sql("CREATE TABLE customers AS SELECT g || '@example.org' AS email "
                 "FROM generate_series(1, 100) g;"
                 "CREATE EXTENSION vector; CREATE TABLE items AS SELECT g AS id, "
                 "ARRAY[g, 1]::vector(2) AS embedding FROM generate_series(1, 100) g;"
                 "CREATE INDEX ON items USING hnsw (embedding vector_l2_ops)")
    Path("people.csv").write_text("email\n1@example.org\n2@example.org\n")


@pytest.mark.slow
@pytest.mark.parametrize("page", [
    pytest.param(page, marks=[pytest.mark.vectors] if needs_vectors(page) else [], id=path_of(page))
    for page in PAGES if commands_of(page) and page not in PAGES_WITH_OWN_TESTS])
def test_the_commands_of_a_page_run(page, request):
    write_files_of(page)
    needs_citus = any("--distribute" in command for command in commands_of(page))
    database = (request.getfixturevalue("citus").database if needs_citus
                else request.getfixturevalue("loaded_database"))
    if needs_vectors(page):
        make_application_tables(database)
    if any("capture" in command for command in commands_of(page)):
        write_server_log()
    needs_standby = any("--replica" in command for command in commands_of(page))
    with standby_of(database) if needs_standby else contextlib.nullcontext() as standby:
        rehearsal = Rehearsal(database, standby)
        for command in commands_of(page):
            rehearsal.perform(*command)


@pytest.mark.slow
def test_the_failover_page_measures_the_promotion_of_a_standby(new_cluster):
    primary = new_cluster().new_database()
    orderstorm("load", "--db", primary.dsn, "-w", 2)
    ((_, command, *words),) = commands_of(FAILOVER)
    (_, *crash), (_, *promote) = commands_of(FAILOVER, "pg_ctl")
    with standby_of(primary) as standby:
        old, new = primary.cluster, standby.cluster
        words = Rehearsal(primary).shrink(command, words)
        words[words.index("--db") + 1] += (f" host={old.folder},{new.folder}"
                                           f" port={old.port},{new.port}")
        # Ctrl-C ends the run, so that the test does not depend on how long the promotion takes.
        run = start_orderstorm(command, *words, "--duration", "10m")
        run.wait_for_stderr("Measuring for")
        wait_for_seconds(1, "drill")
        old.tool("pg_ctl", *crash, "--no-wait", "-D", old.data)
        old.server.wait(60)
        new.tool("pg_ctl", *promote, "-D", new.data)
        run.wait_for_stderr("has moved")
        orders = "SELECT sum(d_next_o_id) FROM district"
        earlier = standby.value(orders)
        wait_until(lambda: standby.value(orders) > earlier + 20, "New-Orders on the new primary")
        run.signal(signal.SIGINT)
        finished = run.wait(130)

    result = read_result("drill")
    assert failed_rules(result) == {"complete"}, str(finished)
    (outage,), (move,) = result["outages"], result["moves"]
    assert outage["over"] and outage["length_s"] > 0 and "recovery_s" in outage
    assert str(new.port) in move["to"]["address"]
    assert result["lost_commits"]["count"] is not None
    assert len(result["requirements"]) == words.count("--require")


@pytest.mark.slow
def test_the_nightly_page_judges_the_fourth_night(empty_database):
    rehearsal = Rehearsal(empty_database)
    load, run, *trends = commands_of(NIGHTLY_GATE)
    results = []
    for night in range(1, 5):
        if night in (1, 4):  # loading twice is enough to show that it changes no setting
            rehearsal.perform(*load)
        results += rehearsal.perform(*(word.replace("$(date +%F)", f"2027-03-0{night}")
                                       for word in run))
    for trend in trends:
        rehearsal.perform(*trend)

    history = json.loads(orderstorm(*trends[-1][1:], "--format", "json", status=(0, 3)).stdout)
    assert len(history["results"]) == 4
    assert not any(night["changed_settings"] for night in history["results"])
    judgement = history["newest"]["figures"]["nopm"]["judgement"]
    assert judgement != "not judged" or any(map(was_starved, results))


@pytest.mark.slow
def test_the_pgbench_page_runs_through_the_link(empty_database):
    write_files_of(REPLACING_PGBENCH)
    exported = dict(setting.split("=") for _, setting in commands_of(REPLACING_PGBENCH, "export"))
    installed = (ROOT / "deploy/debian/orderstorm.install").read_text().split()
    assert exported.pop("PATH").replace(":$PATH", "/pgbench").lstrip("/") in installed
    with open(exported["ORDERSTORM_PGBENCH_CONFIG"], "a") as file:
        file.write(f"launcher = env PLACE={{host}}\nagent-path = {AGENT}\n"
                   f"listen = tcp://127.0.0.1:{free_port()}\n")
    initialize, alone, on_fleet = (Rehearsal(empty_database).shrink("pgbench", words[1:])
                                   for words in commands_of(REPLACING_PGBENCH, "pgbench"))

    call(linked_pgbench(), *initialize)
    for words, variables in (alone, {}), (on_fleet, exported):
        finished, _ = call(linked_pgbench(), *words, env=variables)
        assert {"tps", "p99", "verdict"} <= set(as_pairs(finished.stdout))

    result = read_result("reads")
    assert not failed_rules(result)
    assert (as_pairs(finished.stdout)["verdict"] == "sound") == result["verdict"]["sound"]
    assert [agent["name"] for agent in result["agents"]] == ["a", "b", "c"]


@pytest.mark.slow
def test_the_pooler_page_runs_through_each_pool_of_a_pgbouncer(empty_database):
    write_files_of(SIZING_A_POOLER)
    pools = Path("pgbouncer.ini").read_text().replace("host=db1 dbname=bench", empty_database.dsn)
    (command,) = commands_of(SIZING_A_POOLER)
    with pooler(empty_database, "transaction", 1, settings=pools) as address:
        study = Path("pools.ini")
        study.write_text(study.read_text().replace("postgres://bench@pooler:6432",
                                                   address.rpartition("/")[0]))
        results = Rehearsal(empty_database).perform(*command)

    endpoints = [result["endpoints"][0] for result in results]
    assert ({endpoint["address"].rpartition("/")[2] for endpoint in endpoints}
            == set(re.findall(r"^(\w+) = host", pools, re.MULTILINE)))
    assert all(finding(result, "pooler")["status"] == "warn" for result in results)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_examples_of_the_help_use_only_options_that_exist(command):
    examples = commands_in(orderstorm(command, "--help").stdout.partition("Examples:")[2])

    assert examples
    for word, *arguments in (words[1:] for words in examples if words[0] == "orderstorm"):
        listed = orderstorm(word, "--help").stdout.partition("Examples:")[0].split()
        assert {argument for argument in arguments if argument.startswith("--")} <= set(listed)
