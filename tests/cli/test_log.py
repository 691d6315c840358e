"""What reaches the log."""

import subprocess
import sys

import pytest

HOSTILE = "Zürich\n<3>forged\r\x1b[2J\x00\x85\u2028\u202e"
ESCAPED = r"Zürich\n<3>forged\r\x1b[2J\x00\x85\u2028\u202e"


@pytest.fixture(scope="module")
def lines():
    program = f"""
import logging, warnings
from clearcast.cli.common import fail, start_logging
start_logging()
log = logging.getLogger("clearcast")
log.warning("cell: %s", {HOSTILE!a})
log.error("failed", exc_info=ValueError({HOSTILE!a}))
warnings.warn({HOSTILE!a})
try:
    fail("key: \\x1b[2J")
except Exception:
    pass
"""
    result = subprocess.run([sys.executable, "-X", "utf8", "-c", program], capture_output=True, check=True)
    return result.stderr.decode().split("\n")[:-1]


def test_control_characters_are_written_as_escapes(lines):
    assert lines[0].endswith(f" WARNING cell: {ESCAPED}")
    assert all(line.isprintable() for line in lines)


def test_no_text_can_pose_as_a_line_of_its_own(lines):
    assert not any(line.startswith("<3>") for line in lines)


def test_the_reason_for_an_exit_is_escaped_too(lines):
    assert lines[-1] == r"clearcast: key: \x1b[2J"
