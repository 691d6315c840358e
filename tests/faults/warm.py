"""What the fork server imports once, for every process that it starts."""

from importlib import import_module

for name in (
    "tests.faults.rig",
    "clearcast.daemon",
    "clearcast.jobs.restore",
    "clearcast.sources.table",
    "clearcast.store.migrations",
    "hmmlearn.hmm",
    "joblib",
    "pvlib",
    "sklearn.linear_model",
):
    import_module(name)
