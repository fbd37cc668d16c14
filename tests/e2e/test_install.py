"""Each way to install gives programs that run the demo outside the checkout."""
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.programs import AGENT, BUILD, COMMANDS, Process, ROOT, orderstorm, wait_soundly

pytestmark = pytest.mark.slow


def call(*command, **options):
    return Process(*command, **options).wait(0, timeout_s=1200).stdout


@pytest.fixture
def clone(tmp_path):
    """Of the files as they are now, committed or not."""
    names = subprocess.check_output(
        ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], cwd=ROOT,
        text=True)
    for name in filter(lambda name: (ROOT / name).is_file(), names.split("\0")):
        Path("origin", name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, Path("origin", name))
    for step in ("init -q", "add -A",
                 "-c user.name=test -c user.email=test@example commit -qm all"):
        call("git", *step.split(), cwd="origin")
    call("git", "clone", "-q", (tmp_path / "origin").as_uri(), "source")
    shutil.rmtree("origin")
    return tmp_path / "source"


def install(source, prefix):
    call("meson", "setup", "for-install", f"--prefix={prefix}", "-Dtests=disabled", cwd=source)
    call("meson", "install", "-C", "for-install", cwd=source)
    shutil.rmtree(source)


def assert_complete(prefix):
    wait_soundly(Process(prefix / "bin/orderstorm", "demo", "-w", 2, "--duration", "2s", "--out",
                         "result"))
    assert {path.name.split(".")[0] for path in (prefix / "share/man/man1").iterdir()} == {
        "orderstorm", *(f"orderstorm-{word}" for word in (*COMMANDS, "agent"))}
    assert len(os.listdir(prefix / "share/bash-completion/completions")) == 2


def test_the_quickstart_and_meson_install_from_a_clone(clone, tmp_path):
    quickstart = Process(clone / "deploy/quickstart", "-w", 2, "--duration", "2s", "--out", "quick")
    assert "Consistent" in wait_soundly(quickstart, "quick", timeout_s=1200).stderr
    install(clone, tmp_path / "usr")

    assert_complete(tmp_path / "usr")


def test_a_meson_dist_archive(clone, tmp_path):
    call("meson", "setup", "build", cwd=clone)
    call("meson", "dist", "-C", "build", "--no-tests", cwd=clone)
    shutil.unpack_archive(next(clone.glob("build/meson-dist/*.tar.xz")), "unpacked")
    shutil.rmtree(clone)
    install(next(Path("unpacked").iterdir()), tmp_path / "usr")

    assert_complete(tmp_path / "usr")


def test_debian_packages(tmp_path):
    call(ROOT / "deploy/build-packages", "packages")
    agent, controller = sorted(Path("packages").resolve().iterdir())

    call("lintian", "--fail-on", "error", agent, controller)
    needs = {package: call("dpkg-deb", "--field", package, "Depends")
             for package in (agent, controller)}
    assert "libpq5" in needs[agent] and "libncursesw6" not in needs[agent]
    assert "orderstorm-agent (= " in needs[controller] and "libpq5" not in needs[controller]
    call("apt-get", "install", "--simulate", agent, controller)
    for package in (agent, controller):
        call("dpkg-deb", "--extract", package, "root")
    assert Path("root/lib/systemd/system/orderstorm-agent.service").exists()
    assert_complete(tmp_path / "root/usr")


def completions(*words):
    name = words[0]
    return call("bash", "-c", f'. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
                f'_{name.replace("-", "_")} "$1" "${{@: -1}}" "${{@: -2:1}}"; '
                'echo "${COMPREPLY[*]}"',
                BUILD / "deploy" / name, *words).split()


@pytest.mark.parametrize("command", [*COMMANDS, "agent"])
def test_manual_pages_and_completion_have_every_option_of_the_help(command):
    is_agent = command == "agent"
    text = call(AGENT, "--help") if is_agent else orderstorm(command, "--help").stdout
    options = set(re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", text, re.MULTILINE))
    page = Process("man", "--warnings", "-l", BUILD / f"deploy/orderstorm-{command}.1",
                   env={"LC_ALL": "C.UTF-8"}).wait(0)

    assert "--help" in options and page.stderr == ""
    assert ("--config" in options) == (command != "study")  # whose operand is its settings file
    assert options <= set(re.findall(r"^ {7}(?:-\w, )?(--[\w-]+)", page.stdout, re.MULTILINE))
    assert options == set(completions(*(("orderstorm-agent",) if is_agent
                                        else ("orderstorm", command)), "--"))


def test_commands_and_choices_complete():
    assert completions("orderstorm", "r") == ["run", "report"]
    assert completions("orderstorm", "run", "--sql", "p") == ["pipelined", "procedures"]
    assert completions("orderstorm", "report", "") == []
