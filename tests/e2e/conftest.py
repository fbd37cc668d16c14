"""Fixtures for every end-to-end test. Each test works in its own `tmp_path`."""
import contextlib
import re
import shutil
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness.capture import PREFIX  # noqa: E402
from harness.citus import citus_cluster, has_citus  # noqa: E402
from harness.postgres import Cluster  # noqa: E402
from harness.programs import orderstorm, processes_ended_afterwards  # noqa: E402


@pytest.fixture(autouse=True)
def clean_run(tmp_path, monkeypatch):
    """Ends the test's processes, and fails it on a sanitizer report from any of them."""
    reports = Path(tempfile.mkdtemp(prefix="orderstorm-sanitizer-"))
    reports.chmod(0o1777)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ASAN_OPTIONS", f"log_path={reports}/asan:verify_asan_link_order=0")
    monkeypatch.setenv("UBSAN_OPTIONS",
                       f"log_path={reports}/ubsan:print_stacktrace=1:halt_on_error=1")
    monkeypatch.setenv("TSAN_OPTIONS", f"log_path={reports}/tsan:second_deadlock_stack=1")
    with processes_ended_afterwards():
        yield
    text = "".join(path.read_text(errors="replace") for path in reports.iterdir())
    shutil.rmtree(reports)
    assert not re.search("ERROR: |runtime error|ThreadSanitizer", text), text


@pytest.fixture(scope="session")
def cluster():
    """The server that tests share. A test that restarts or changes one uses `new_cluster`."""
    with Cluster() as shared:
        yield shared


@pytest.fixture(scope="module")
def logging_cluster():
    with Cluster({"shared_preload_libraries": "pg_stat_statements", "logging_collector": "on",
                  "log_destination": "csvlog,jsonlog,stderr", "log_line_prefix": PREFIX,
                  "log_filename": "server.log", "log_rotation_size": 0}) as cluster:
        cluster.admin.sql("CREATE EXTENSION pg_stat_statements")
        yield cluster


@pytest.fixture
def new_cluster():
    """Makes servers for this test alone; takes the arguments of `Cluster`."""
    with contextlib.ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(Cluster(*arguments, **options))


@pytest.fixture
def empty_database(cluster):
    database = cluster.new_database()
    yield database
    database.drop()


@pytest.fixture(scope="session")
def pristine_database(cluster):
    """Two warehouses from seed 1, as loaded. Tests only read it, and leave no connection open."""
    database = cluster.new_database()
    orderstorm("load", "--db", database.dsn, "-w", 2, "--seed", 1)
    return database


@pytest.fixture
def loaded_database(cluster, pristine_database):
    """The test's own copy of `pristine_database`."""
    database = cluster.new_database(template=pristine_database)
    yield database
    database.drop()


@pytest.fixture
def citus():
    if not has_citus():
        pytest.skip("the server under test has no Citus")
    with citus_cluster() as made:
        yield made


@pytest.fixture(scope="session")
def namespaces():
    from harness.network import can_make_namespaces
    if not can_make_namespaces():
        pytest.skip("this machine allows no network namespaces")


@pytest.fixture
def network(namespaces):
    from harness.network import Network
    with contextlib.closing(Network(["a", "b", "c"])) as made:
        made.connect()
        made.start_sshds()
        yield made
