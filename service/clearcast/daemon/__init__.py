"""`clearcast run`: the timetable of the jobs, APScheduler that keeps it, and the process around them."""

from clearcast.daemon.process import Daemon

__all__ = ["Daemon"]
