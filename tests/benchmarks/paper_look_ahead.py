"""The paper's HMM decoded in two ways, for docs/paper.md.

    python -m tests.benchmarks.paper_look_ahead

Viterbi over the whole test year lets each day's own class, which is the next day's emission, inform the
forecast for that day. The product decodes from past days only.
"""

import numpy as np
import pandas as pd

from clearcast.config import Classes
from clearcast.models.catalog import build
from clearcast.series.classes import classify
from tests.benchmarks.review_methods import daily_patterns, stations
from tests.support import SHARED


def main():
    rows = []
    for records, lead, first_day in stations(SHARED / "data/paper"):
        X, y = daily_patterns(records, lead)
        scored = X.index >= first_day
        for thresholds in (Classes().two, Classes().three):
            model = build("paper-hmm", thresholds).fit(X[~scored], y[~scored])
            day_before = np.digitize(X["lag_1"][scored], thresholds) + 1
            forecasts = {
                "whole test year": model.hmm_.predict(day_before[:, None] - 1) + 1,
                "past days only": model.predict(X[scored]),
                "past days only, forward filter": model.predict_proba(X[scored]).argmax(axis=1) + 1,
                "persistence": day_before,
            }
            observed = classify(y[scored], thresholds)
            rows += [(how, len(thresholds) + 1, np.mean(made != observed)) for how, made in forecasts.items()]
    table = pd.DataFrame(rows, columns=["decoding", "classes", "cr"])
    print(table.pivot_table("cr", "decoding", "classes").to_string(float_format="%.3f"))


if __name__ == "__main__":
    main()
