"""Methods whose settings are found by a population search (sections 2.1 and 2.14)."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.algorithms.soo.nonconvex.pso import PSO
from pymoo.optimize import minimize
from pymoo.problems.functional import FunctionalProblem
from sklearn.model_selection import KFold
from sklearn.svm import SVR

from clearcast.models.review.groups import Grouped, SelfOrganisingMap, by
from clearcast.models.review.inputs import SKY, USUAL, Method, Regressor
from clearcast.models.review.networks import Network
from clearcast.tables import Floats

POPULATION, GENERATIONS = 5, 3  # Small: two years of noisy days cannot tell finer settings apart.


class Tuned(Regressor):
    """`search` looks within `bounds` for the genes whose `model` does best in two-fold cross-validation."""

    def __init__(
        self, model: Callable[[Floats], Any], bounds: list[tuple[float, float]], search: Any
    ) -> None:
        self.model = model
        self.bounds = bounds
        self.search = search

    def fit(self, X: Floats, y: Floats) -> Self:
        def loss(genes: Floats) -> float:
            return sum(
                float(((self.model(genes).fit(X[seen], y[seen]).predict(X[held]) - y[held]) ** 2).sum())
                for seen, held in KFold(2).split(X)
            )

        low, high = np.transpose(self.bounds)
        problem = FunctionalProblem(len(low), loss, xl=low, xu=high)
        self.genes_ = minimize(problem, self.search(pop_size=POPULATION), ("n_gen", GENERATIONS), seed=0).X
        self.model_ = self.model(self.genes_).fit(X, y)
        return self

    def predict(self, X: Floats) -> Floats:
        return np.asarray(self.model_.predict(X))


def _svr(genes: Floats) -> SVR:
    return SVR(C=10 ** genes[0], gamma=10 ** genes[1], epsilon=genes[2])


def som_svr_pso() -> Grouped:
    """2.1. A map of three regions of the recent sky; in each, a swarm picks an SVR's C, gamma and epsilon."""
    svr = Tuned(_svr, [(-0.7, 0.7), (-2.3, -0.7), (0.2, 0.8)], PSO)
    return Grouped(by(SKY, SelfOrganisingMap(1, 3)), Method(USUAL, svr))


def _network(genes: Floats) -> Network:
    return Network(hidden=round(genes[0]), decay=10 ** genes[1])


def ga_ann() -> Method:
    """2.14. A genetic algorithm picks a network's size (2 to 10 neurons) and weight decay (1 to 50)."""
    return Method(USUAL, Tuned(_network, [(2, 10), (0, 1.7)], GA))
