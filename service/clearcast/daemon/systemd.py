"""Telling systemd how the daemon is."""

import os
import socket
from contextlib import suppress


def notify(text: str, timeout_s: float = 5) -> None:
    """sd_notify(3). While systemd's queue is full, a ping can be dropped, but a change of state waits."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sock:
            sock.settimeout(timeout_s)
            sock.connect("\0" + address[1:] if address.startswith("@") else address)
            sock.send(text.encode())
