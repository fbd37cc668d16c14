"""The files in deploy/: validated by their own tools, and their command lines run for real.

Only what a container or a service manager would supply is replaced: mount points and addresses.
"""
import json
import re
import shlex
import shutil
import subprocess
from base64 import b64decode
from pathlib import Path

import pytest

from harness.accounts import assert_exact_accounts
from harness.postgres import SUPERUSER
from harness.programs import (BUILD, Process, ROOT, assert_no_second_lost_or_repeated, environment,
                              orderstorm, run_soundly, wait_soundly)
from harness.waiting import free_port, wait_until

pytestmark = pytest.mark.slow
DEPLOY = ROOT / "deploy"
CONDA = ROOT / "build-conda/kubernetes/bin"
UNIT = DEPLOY / "systemd/orderstorm-agent.service"
PATH = {"PATH": f"{BUILD}:{environment()['PATH']}"}


def call(*command, **options):
    return Process(*command, **options).wait(0).stdout


def start_here(words, port, mounts, **options):
    def relocate(word):
        word = re.sub(r"tcp://(0\.0\.0\.0|controller|orderstorm):7400", f"tcp://127.0.0.1:{port}",
                      word)
        return re.sub("|".join(rf"(?<![\w/]){path}\b" for path in mounts),
                      lambda found: str(mounts[found[0]]), word)
    return Process(*map(relocate, words), env={**PATH, **options.pop("env", {})}, **options)


def variables_for(database):
    return {"PGHOST": str(database.cluster.folder), "PGPORT": database.cluster.port,
            "PGUSER": SUPERUSER, "PGDATABASE": database.name}


def test_the_systemd_unit(tmp_path):
    # systemd looks for the program in its own fixed folders.
    Path(UNIT.name).write_text(UNIT.read_text().replace("ExecStart=", f"ExecStart={BUILD}/"))
    verified = Process("systemd-analyze", "verify", "--man=no", tmp_path / UNIT.name).wait(0)
    assert UNIT.name not in verified.stderr
    call("systemd-analyze", "security", "--offline=yes", "--threshold=20", UNIT)

    port = free_port()
    orderstorm("keygen", "keys")
    Path("keys/agent.ini").write_text(f"controller = tcp://127.0.0.1:{port}\n")
    command = re.search(r"^ExecStart=(.*)", UNIT.read_text(), re.MULTILINE)[1]
    Process(*shlex.split(command.replace("%d", "keys")), env=PATH)
    run_soundly("result", "--simulate", "1ms", "-w", 100, "--warmup", 0, "--duration", "1s",
                "--listen", f"tcp://127.0.0.1:{port}", "--expect", 1, "--credentials", "keys")
    assert_no_second_lost_or_repeated()


def test_the_compose_file(empty_database, tmp_path):
    services = json.loads(call(
        CONDA / "docker-compose", "-f", DEPLOY / "container/compose.yaml", "config", "--format",
        "json", env={"POSTGRES_PASSWORD": "x", "AGENTS": 3, "WAREHOUSES": 3, "WARMUP": 0,
                     "DURATION": "20s"}))["services"]
    (build,) = [service["build"] for service in services.values() if "build" in service]
    assert re.search(r"^USER [1-9]", Path(build["context"], build["dockerfile"]).read_text(), re.M)

    def start(service):
        words = [word.replace("$$", "$") for word in services[service]["command"]]
        return start_here(words, port, {"/keys": tmp_path / "keys"},
                          env=variables_for(empty_database))

    port = free_port()
    for _ in range(2):
        start("keygen").wait(0)
    for _ in range(services["agent"]["deploy"]["replicas"]):
        start("agent")
    wait_soundly(start("controller"), "results/*")
    (folder,) = Path("results").iterdir()
    assert len(assert_no_second_lost_or_repeated(folder)["agents"]) == 3


@pytest.fixture
def kubectl(tmp_path):
    """For an API server of our own, on loopback."""
    store, peers, api = (free_port() for _ in range(3))
    Process(CONDA / "etcd", "--data-dir=etcd", "--unsafe-no-fsync",
            f"--listen-client-urls=http://127.0.0.1:{store}",
            f"--advertise-client-urls=http://127.0.0.1:{store}",
            f"--listen-peer-urls=http://127.0.0.1:{peers}")
    call("openssl", "genrsa", "-out", "accounts.key")
    Path("tokens").write_text("token,tester,1,system:masters\n")
    # The advertised address is only published, and nothing reconciles it.
    Process(CONDA / "kube-apiserver", f"--etcd-servers=http://127.0.0.1:{store}",
            "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", f"--secure-port={api}",
            "--endpoint-reconciler-type=none", "--cert-dir=certificates",
            "--token-auth-file=tokens",
            "--service-account-key-file=accounts.key", "--service-account-issuer=test",
            "--service-account-signing-key-file=accounts.key",
            "--service-cluster-ip-range=10.0.0.0/24")
    command = [CONDA / "kubectl", f"--server=https://127.0.0.1:{api}", "--token=token",
               "--insecure-skip-tls-verify", "--kubeconfig=/dev/null",
               f"--cache-dir={tmp_path}/cache"]
    wait_until(lambda: subprocess.run([*command, "get", "namespace", "default"], timeout=60,
                                      capture_output=True).returncode == 0, "the API server", 180,
               1)
    return lambda *arguments: call(*command, *arguments)


def mount_volumes(pod, container, objects):
    """Writes each volume's files into a folder, and gives the folders by mount point."""
    folders = {}
    for mount in container["volumeMounts"]:
        (volume,) = [each for each in pod["volumes"] if each["name"] == mount["name"]]
        name = (volume.get("secret", {}).get("secretName") or volume.get("configMap",
                                                                         {}).get("name")
                or volume["persistentVolumeClaim"]["claimName"])
        folder = folders[mount["mountPath"]] = Path("volumes", name).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        for file, text in contents(objects[name]).items():
            if not (folder / file).exists():
                (folder / file).write_text(text)
                (folder / file).chmod(0o440)
    return folders


def contents(source):
    decode = (lambda text: b64decode(text).decode()) if source["kind"] == "Secret" else str
    return {key: decode(value) for key, value in source.get("data", {}).items()}


def test_the_kubernetes_manifests(kubectl, empty_database):
    shutil.copytree(DEPLOY / "kubernetes", "manifests",
                    ignore=shutil.ignore_patterns("keys", "database.env"))
    orderstorm("keygen", "manifests/keys")
    Path("manifests/database.env").write_text(
        "".join(f"{name}={value}\n" for name, value in variables_for(empty_database).items()))
    settings = Path("manifests/settings.ini")
    settings.write_text(settings.read_text().replace("= 100", "= 3").replace("= 1m", "= 0")
                        .replace("= 10m", "= 2s\nwait-scale = 0.01"))
    kubectl("label", "namespace", "default", "pod-security.kubernetes.io/warn=restricted")
    kubectl("apply", "--validate=strict", "--warnings-as-errors", "-k", "manifests")

    def stored(kinds):
        return json.loads(kubectl("get", kinds, "-o", "json"))["items"]

    objects = {each["metadata"]["name"]: each for each in stored("secret,configmap,pvc")}
    (job,), (agents,) = stored("job"), stored("deployment")
    service = json.loads(kubectl("get", "service", "orderstorm", "-o", "json"))["spec"]
    assert service["selector"].items() <= job["spec"]["template"]["metadata"]["labels"].items()
    assert service["ports"][0]["targetPort"] == 7400
    port = free_port()

    def start(pod, container):
        mounts = mount_volumes(pod, container, objects)
        variables = {name: value for source in container.get("envFrom", [])
                     for name, value in contents(objects[source["secretRef"]["name"]]).items()}
        return start_here(container["command"] + container["args"], port, mounts, env=variables,
                          cwd=mounts.get(container.get("workingDir")))

    pod = agents["spec"]["template"]["spec"]
    for _ in range(agents["spec"]["replicas"]):
        start(pod, pod["containers"][0])
    pod = job["spec"]["template"]["spec"]
    assert "initContainers" not in pod, "kubectl logs fails while one runs"
    wait_soundly(start(pod, pod["containers"][0]), "volumes/orderstorm-results/results/*")
    (folder,) = Path("volumes/orderstorm-results/results").iterdir()
    assert_exact_accounts(empty_database, assert_no_second_lost_or_repeated(folder))
