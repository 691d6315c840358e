"""deploy/install.sh, into a scratch root.

In the full form pip runs for real. In the short form, a release borrows the tests' own environment.
"""

import os
import re
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from clearcast.config import load
from tests import kit
from tests.faults.rig import FULL, full_form
from tests.support import ROOT, need, program

BORROWING = f"""#!/bin/sh
case "$1 $2" in
"-m venv") mkdir "$3/bin"; cp "$0" "$3/bin/python"; ln -s "{Path(sys.executable).parent}/clearcast" "$3/bin";;
"-m pip") ;;
*) exec "{sys.executable}" "$@";;
esac
"""


@pytest.fixture
def root(tmp_path):
    need(os.geteuid() == 0, "root, to give folders to the service's user")
    program("systemd-sysusers")
    (tmp_path / "python").write_text(BORROWING)
    (tmp_path / "python").chmod(0o755)
    return tmp_path / "root"


def run_installer(root, **environment):
    python = sys.executable if FULL else str(root.with_name("python"))
    environment = os.environ | {"ROOT": str(root), "PYTHON": python} | environment
    return subprocess.run([ROOT / "deploy/install.sh"], env=environment, capture_output=True, text=True)


def installed(root):
    result = run_installer(root)
    assert result.returncode == 0, result.stderr
    return (root / "opt/clearcast/current").resolve()


def test_a_first_install_gives_a_command_that_works_in_the_folders_that_the_unit_names(root):
    installed(root)
    unit = (root / "etc/systemd/system/clearcast.service").read_text()
    command, config = re.search(r"ExecStart=/(\S+) run --config /(\S+)", unit).groups()
    assert (root / command).samefile(root / "usr/local/bin/clearcast")
    kit.Install((root / config).parent).write(kit.daily("2025-05-01", "2025-06-01"))
    subprocess.run([root / command, "check", "--config", root / config], check=True)
    assert load(root / config).service.state_dir.samefile(root / "var/lib/clearcast")

    uid, gid = map(int, re.search(r"clearcast:x:(\d+):(\d+)", (root / "etc/passwd").read_text()).groups())
    credentials = re.search(r"LoadCredential=secret:/(\S+)", unit)[1]
    found = [(root / name).stat() for name in ("etc/clearcast", credentials, "var/lib/clearcast")]
    assert [(one.st_uid, one.st_gid, stat.S_IMODE(one.st_mode)) for one in found] == [
        (0, gid, 0o750),
        (0, 0, 0o700),
        (uid, gid, 0o750),
    ]


def test_an_upgrade_keeps_the_settings_the_state_and_one_earlier_release(root):
    first = installed(root)
    install = kit.Install(root / "etc/clearcast")
    settings = install.path.read_text()
    (install.state / "clearcast.db").write_text("state")
    (abandoned := first.with_name("older")).mkdir()
    second = installed(root)
    assert set(first.parent.iterdir()) == {first, second} and not abandoned.exists()
    assert first != second and (root / "opt/clearcast/previous").resolve() == first
    assert install.path.read_text() == settings
    assert (install.state / "clearcast.db").read_text() == "state"


def test_an_upgrade_that_refuses_the_configuration_leaves_the_installed_release(root):
    first = installed(root)
    (root / "etc/clearcast/config.toml").write_text(kit.station_toml(more="colour = 1"))
    result = run_installer(root)
    assert result.returncode == 1 and "stations[rome].colour: unknown key" in result.stderr
    assert list(first.parent.iterdir()) == [first] == [(root / "opt/clearcast/current").resolve()]


def test_without_a_usable_python_nothing_is_made(root):
    result = run_installer(root, PYTHON="false")
    assert result.returncode == 1 and "set PYTHON" in result.stderr and not root.exists()


@full_form
def test_every_installed_dependency_is_at_its_pinned_version(root):
    def named(text):
        return set(re.findall(r"^[\w-]+==.*", text.lower().replace("_", "-"), re.MULTILINE))

    frozen = subprocess.check_output([installed(root) / "bin/python", "-m", "pip", "freeze"], text=True)
    assert len(named(frozen)) > 30 and named(frozen) <= named((ROOT / "constraints.txt").read_text())
