"""The manual's links lead somewhere, and its commands run.

Commands are made small and local: fewer warehouses, shorter times, and this machine for every host.
"""
import contextlib
import re
import shlex
from pathlib import Path

import pytest

from harness.programs import (AGENT, COMMANDS, ROOT, failed_rules, orderstorm, read_result,
                              start_agent, was_starved)
from harness.standby import standby_of
from harness.waiting import free_port

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks_of(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands_in(script):
    lines = (line.strip().removeprefix("build/")
             for line in script.replace("\\\n", " ").splitlines())
    return [shlex.split(line.split(" > ")[0], comments=True) for line in lines
            if line.startswith("orderstorm")]


def commands_of(page):
    return commands_in("".join(text for language, text in blocks_of(page) if language == "sh"))


@pytest.mark.build_independent
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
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


def written_results():
    return {(path, path.stat().st_mtime_ns) for path in Path().rglob("result.json")}


def missed_a_threshold(words, finished):
    """The manual's thresholds are meant for larger runs, so a rehearsal may miss them."""
    return ("--fail-if-worse" in words or "No step passed" in finished.stdout
            or re.search(r"^\S+ +FAILED ", finished.stdout, re.MULTILINE))


def uses_scripts(words):
    files = "".join(Path(word).read_text() for word in words
                    if word.endswith(".ini") and Path(word).exists())
    return bool({"pgbench", "--script", "--builtin"} & set(words)
                or re.search("^(script|builtin) =", files, re.MULTILINE))


class Rehearsal:
    def __init__(self, database, standby):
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
        if "--vary" in words:
            words += ["--start", 20, "--rate", 40, "--precision", "100%"]
        if command == "run" and not {"--wait-scale", "--require", "--rate"} & set(words):
            words += ["--wait-scale", 0.01]
        if (command in ("run", "search") and is_tpcc
                and not {"--wait-scale", "--rate", "--seed"} & set(words)):
            words += ["--seed", 1]  # with others, a paced warehouse may do nothing in 2 s
        return words

    def perform(self, program, command, *words):
        if program == "orderstorm-agent":
            start_agent(*self.shrink("agent",
                                     [command, *words])).wait_for_stderr("waiting for a job")
            return
        if "--expect" in words:
            for _ in range(int(words[words.index("--expect") + 1])):
                start_agent("--controller", f"tcp://127.0.0.1:{self.port}", "--credentials",
                            words[words.index("--credentials") + 1])
        if command == "load" and self.database.value("SELECT to_regclass('warehouse')"):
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


def needs_vectors(page):
    return "embedding" in page.read_text() and page.parent.name == "guide"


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
    pytest.param(page, marks=[pytest.mark.vectors] if needs_vectors(page) else [], id=page.name)
    for page in filter(commands_of, PAGES)])
def test_the_commands_of_a_page_run(page, request):
    for _, text in blocks_of(page):
        if named := re.match(r"(?:#|--) (\w+\.\w+)\n", text):
            Path(named[1]).write_text(text)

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


@pytest.mark.parametrize("command", COMMANDS)
def test_the_examples_of_the_help_use_only_options_that_exist(command):
    examples = commands_in(orderstorm(command, "--help").stdout.partition("Examples:")[2])

    assert examples
    for word, *arguments in (words[1:] for words in examples if words[0] == "orderstorm"):
        listed = orderstorm(word, "--help").stdout.partition("Examples:")[0].split()
        assert {argument for argument in arguments if argument.startswith("--")} <= set(listed)
