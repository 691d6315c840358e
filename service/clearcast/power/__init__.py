"""The distribution of a plant's AC power in each interval. `stage` is the way in; see docs/power.md."""
