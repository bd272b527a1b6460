"""How a gradient changes the weights. Both work in place on one flat array."""

import math

import numpy as np


class Momentum:
    """The paper's rule, A(k) = L·gradient + M·A(k−1), with the change subtracted."""

    def __init__(self, rates: np.ndarray, momenta: np.ndarray) -> None:
        self._rates, self._momenta = rates, momenta
        self._change = np.zeros_like(rates)

    def step(self, weights: np.ndarray, gradient: np.ndarray) -> None:
        self._change *= self._momenta
        self._change += self._rates * gradient
        weights -= self._change


class Adam:
    """Adam with decoupled weight decay. Its rates fall to zero over the second half of `steps`."""

    _MEMORY = 0.99  # of the squared gradient

    def __init__(self, rates: np.ndarray, momenta: np.ndarray, *, decay: float, steps: int) -> None:
        self._rates, self._renewal = rates, 1 - momenta
        self._decay, self._steps = decay, steps
        self._mean, self._square = np.zeros_like(rates), np.zeros_like(rates)
        self._taken = 0

    def step(self, weights: np.ndarray, gradient: np.ndarray) -> None:
        pace = min(1, 2 * (1 - self._taken / self._steps))
        self._taken += 1
        self._mean += self._renewal * (gradient - self._mean)
        self._square += (1 - self._MEMORY) * (gradient * gradient - self._square)
        # The mean's bias towards zero is left in: it warms the first steps up.
        change = self._mean / np.sqrt(self._square + 1e-16)
        change *= pace * math.sqrt(1 - self._MEMORY**self._taken)
        change += pace * self._decay * weights
        weights -= self._rates * change
