"""deploy/install-packages, with stand-ins for Debian's tools that work on a folder."""
import os
from pathlib import Path

import pytest

from harness.programs import Process, ROOT

# `old` was there before. Installing `server` brings `helper` and a cluster with it.
STAND_INS = {
    "sudo": 'exec "$@"',
    "systemctl": 'echo "systemctl $*" >>calls',
    "update-rc.d": 'echo "update-rc.d $*" >>calls',
    "dpkg-query": """
        case $1:$# in
        --listfiles:*) cat "packages/$2" ;;
        --show:3) ls packages | sed 's/^/installed /' ;;
        *) test -e "packages/$4" && printf installed ;;
        esac""",
    "apt-get": """
        case "$*" in *update) exit 0 ;; esac
        printf '%s\\n' /etc/init.d /etc/init.d/server /lib/systemd/system/server.service \\
            /lib/systemd/system/server@.service /usr/bin/server >packages/server
        echo /usr/lib/systemd/system/helper.socket >packages/helper
        mkdir -p root/etc/postgresql/15/main
        echo auto >root/etc/postgresql/15/main/start.conf
        root/usr/sbin/policy-rc.d server start
        test $? = 101 || echo "started server" >>calls
        exit $APT_STATUS""",
}
POLICY = Path("root/usr/sbin/policy-rc.d")


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    Path(path).chmod(0o755)


@pytest.mark.parametrize("apt_status", [0, 100])
@pytest.mark.parametrize("own_policy", [None, "#!/bin/sh\nexit 0\n"], ids=["none", "own"])
def test_only_new_services_are_kept_from_starting(tmp_path, own_policy, apt_status):
    for name, script in STAND_INS.items():
        write(f"bin/{name}", f"#!/bin/sh\n{script}\n")
    write("packages/old", "/etc/init.d/old\n/lib/systemd/system/old.service\n")
    write("root/etc/postgresql/13/main/start.conf", "auto\n")
    write("list", "# Two packages.\nold\nserver\n")
    POLICY.parent.mkdir(parents=True)
    if own_policy:
        write(POLICY, own_policy)

    Process(ROOT / "deploy/install-packages", "list",
            env={"PATH": f"{tmp_path}/bin:{os.defpath}", "DPKG_ROOT": str(tmp_path / "root"),
                 "APT_STATUS": str(apt_status)}).wait(1 if apt_status else 0)

    assert sorted(Path("calls").read_text().splitlines()) == [
        "systemctl disable helper.socket", "systemctl disable server.service",
        "update-rc.d server disable"]
    assert [Path(f"root/etc/postgresql/{version}/main/start.conf").read_text()
            for version in (13, 15)] == ["auto\n", "manual\n"]
    assert [path.read_text() for path in POLICY.parent.iterdir()] == (
        [own_policy] if own_policy else [])
