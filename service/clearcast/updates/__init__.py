"""The rest of today, from today's forecast and the newest readings. See docs/scenarios.md."""

from clearcast.updates.inputs import Inputs, prepare
from clearcast.updates.model import Update, predict

__all__ = ["Inputs", "Update", "predict", "prepare"]
