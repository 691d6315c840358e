"""Real Clearcast processes, with a clock that the test sets, and faults to put in their way.

They are forked from a server that has done the imports, which take longer than most tests.
"""

import ctypes
import multiprocessing
import os
import re
import signal
import socket
import sqlite3
import subprocess
import sys
import time
import uuid
from contextlib import closing, contextmanager, suppress
from importlib import import_module
from itertools import count
from pathlib import Path

import requests

from clearcast import net
from clearcast.cli import app
from tests import kit

FULL = os.environ.get("CLEARCAST_FAULTS") == "full"
ANY_PORT = '[service]\nlisten = "127.0.0.1:0"\n'
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["pytest", "tests.faults.warm"])


def full_form(test):
    """It is collected only by `make faults`."""
    test.__test__ = FULL
    return test


def until(condition, seconds=30):
    """Waits for a true result, and returns it."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"nothing happened in {seconds} s"
        time.sleep(0.01)
    return result


def figure(text):
    """For docs/faults.md."""
    print(f"\n    {text}")


@contextmanager
def spawned(install, *before, **environment):
    """The installed `clearcast run` itself, behind a program such as strace. Yields it and its notices."""
    command = [*before, Path(sys.executable).with_name("clearcast"), "run", "--config", install.path]
    with closing(Notices()) as notices, (install.folder / "log").open("w") as log:
        environment = os.environ | {"NOTIFY_SOCKET": notices.address} | environment
        process = subprocess.Popen(command, env=environment, stderr=log, start_new_session=True)
        try:
            yield process, notices
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
            print((install.folder / "log").read_text()[-4000:] * bool(process.returncode), end="")


class Notices:
    """Stands where systemd does, at the other end of NOTIFY_SOCKET."""

    def __init__(self, address=None):
        self.address, self._heard = address or f"@clearcast-{uuid.uuid4().hex}", []
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.bind("\0" + self.address[1:] if self.address[0] == "@" else self.address)
        self._socket.setblocking(False)

    def __call__(self, start=""):
        with suppress(BlockingIOError):
            while True:
                self._heard.append(self._socket.recv(4096).decode())
        return [text for text in self._heard if text.startswith(start)]

    def until(self, condition, seconds=60):
        """Keeps reading meanwhile, as the socket's queue is short."""
        until(lambda: (self(), condition())[1], seconds)

    def url(self):
        return until(lambda: self("READY=1"), 120)[0].split()[-1]

    def close(self):
        self._socket.close()


class Process:
    def __init__(self, install, command, when, faults):
        self.notices, self._offset = Notices(), _FORKS.RawValue("d")
        self._log = install.folder / f"{uuid.uuid4().hex}.log"
        self._log.touch()
        self.set_clock(when)
        arguments = [*command.split(), "--config", str(install.path)]
        self._child = _FORKS.Process(
            target=_main, args=(arguments, self._offset, self._log, self.notices.address, faults)
        )
        self._child.start()
        self.pid = self._child.pid

    def set_clock(self, when):
        """To a time in Rome, or to Unix seconds. It runs on from there."""
        self._offset.value = (kit.at(when) if isinstance(when, str) else when) - time.time()

    @property
    def log(self):
        return self._log.read_text()

    def get(self, path):
        return requests.get(self.notices.url() + path, timeout=30)

    def said(self, text):
        """Waits until the log holds it."""
        until(lambda: text in self.log)

    def healthy(self):
        return self.get("healthz").ok

    def reload(self):
        self.notices.url()
        before = len(self.notices("READY=1"))
        os.kill(self.pid, signal.SIGHUP)
        until(lambda: len(self.notices("READY=1")) > before)

    def wait(self, seconds=60):
        self.notices.until(lambda: self._child.exitcode is not None, seconds)
        return self._child.exitcode

    def stop(self):
        self._child.terminate()
        return self.wait()

    def kill(self):
        self._child.kill()
        return self.wait()


@contextmanager
def running(install, when, *faults, command="run"):
    """`faults` are functions of this module, each with its arguments, that the new process calls first."""
    process = Process(install, command, when, faults)
    try:
        yield process
    except BaseException:
        print(process.log[-4000:])
        raise
    finally:
        process.kill()
        process.notices.close()


def finished(install, when, *faults, command="once"):
    """The exit status and the output."""
    with running(install, when, *faults, command=command) as process:
        return process.wait(), process.log


def _main(arguments, offset, log, notices, faults):
    handle = os.open(log, os.O_WRONLY | os.O_APPEND)
    os.dup2(handle, 1)
    os.dup2(handle, 2)
    os.environ["NOTIFY_SOCKET"], real = notices, time.time
    time.time = lambda: real() + offset.value
    for fault, *values in faults:
        fault(*values)
    app(arguments, prog_name="clearcast")


def setting(name, value):
    """Shortens one of the product's waits."""
    module, _, constant = name.rpartition(".")
    module = import_module(f"clearcast.{module}")
    assert hasattr(module, constant)
    setattr(module, constant, value)


def quick():
    """The daemon looks for work, and gives up on a lock, sooner."""
    waits = {
        "daemon.process.WATCH_S": 0.05,
        "daemon.timetable.OUTBOX_POLL_S": 0.05,
        "daemon.scheduler.SHORTLY_S": 0.05,
        "daemon.scheduler.LONGEST_RETRY_S": 0.2,
        "jobs.rounds.MEMBER_SOURCE_S": 1,
        "store.connection.BUSY_S": 2,
    }
    for name, value in waits.items():
        setting(name, value)


def debugging():
    os.environ["CLEARCAST_DEBUG"] = "1"


def in_the_journal():
    stream = os.fstat(2)
    os.environ["JOURNAL_STREAM"] = f"{stream.st_dev}:{stream.st_ino}"


def stuck_while(path):
    """The verify job hangs, as on a dead network mount, while that file exists."""
    from clearcast.daemon import timetable

    def verify(context, real=timetable.verify):
        while path.exists():
            time.sleep(0.01)
        real(context)

    timetable.verify = verify


def held_in_an_update(path):
    """An update hangs in the midst of its work while that file exists, and writes to it once it is there."""
    from clearcast.jobs import update

    def update_days(*values, real=update.update_days, **options):
        with suppress(FileNotFoundError), path.open("r+") as file:
            file.write("held")
        while path.exists():
            time.sleep(0.01)
        return real(*values, **options)

    update.update_days = update_days


def hanging_on(name, while_exists=Path("/")):
    """Opening a file of that name hangs, as on a dead network mount."""

    def audit(event, values):
        while event == "open" and str(values[0]).endswith(name) and while_exists.exists():
            time.sleep(0.05)

    sys.addaudithook(audit)


def killed_in_sql(number):
    """SIGKILL just before the statement of that number that changes the schema."""
    statements = count()

    def trace(sql):
        if re.match(r"(--.*|\s)*(CREATE|DROP|ALTER|VACUUM)", sql) and next(statements) == number:
            os.kill(os.getpid(), signal.SIGKILL)

    def connect(*values, real=sqlite3.connect, **options):
        db = real(*values, **options)
        db.execute(
            "PRAGMA cache_size = 1"
        )  # So that what is uncommitted reaches the disk, as in a large one.
        db.set_trace_callback(trace)
        return db

    sqlite3.connect = connect


def without_privileges():
    """Gives up all capabilities, so that file modes bind root too."""
    version_3 = (ctypes.c_uint32 * 2)(0x20080522, 0)
    assert ctypes.CDLL(None).capset(version_3, (ctypes.c_uint32 * 6)()) == 0


def killed_at(point, folder, only=""):
    """SIGKILL just before the durable step of that number, counting those whose name holds `only`."""
    steps = count()

    def step(name):
        if only in name and next(steps) == point:
            os.write(2, f"killed before {name}\n".encode())
            os.kill(os.getpid(), signal.SIGKILL)

    def audit(event, values):
        writes = event in ("os.rename", "os.remove") or (event == "open" and values[2] & os.O_CREAT)
        if writes and str(values[0]).startswith(folder):
            step(f"{event.removeprefix('os.')} {Path(values[0]).name}")

    def connect(*values, **options):
        db = real_connect(*values, **options)
        db.set_trace_callback(
            lambda sql: sql.startswith(("COMMIT", "PRAGMA journal_mode")) and step("commit")
        )
        return db

    real_connect, real_sync, real_call = sqlite3.connect, os.fsync, net.Client.call
    sqlite3.connect = connect
    os.fsync = lambda handle: step("fsync") or real_sync(handle)
    net.Client.call = lambda *values, **options: step("send") or real_call(*values, **options)
    sys.addaudithook(audit)
