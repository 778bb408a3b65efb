"""Tables 1-5 of Kubalík and Babuška (2015)."""

from typing import NamedTuple


class Measures(NamedTuple):
    """The paper's four measures, each a mean over runs.

    Attributes
    ----------
    fitness, sample_rate, solution_rate, size : float
        As in `Trial`. The rates are in per cent.
    """

    fitness: float
    sample_rate: float
    solution_rate: float
    size: float


#: By problem, then by algorithm.
PUBLISHED = {
    "f1": {
        "GP": Measures(0.14, 82.8, 49, 151),
        "SNGP_1_random_noMove": Measures(0.65, 37.2, 5, 26.8),
        "SNGP_1_depthwise_noMove": Measures(0.29, 63.4, 18, 33.7),
        "SNGP_1_random_moveLeft": Measures(0.62, 38.1, 3, 22.5),
        "SNGP_1_depthwise_moveLeft": Measures(0.25, 68.4, 24, 33.9),
        "SNGP_1_random_moveRight": Measures(0.66, 35.9, 4, 34.5),
        "SNGP_1_depthwise_moveRight": Measures(0.28, 66.9, 17, 56.6),
        "SNGP_5_depthwise_noMove": Measures(0.16, 78.8, 49, 32.3),
        "SNGP_5_depthwise_moveLeft": Measures(0.17, 77.5, 49, 28.5),
        "SNGP_5_depthwise_moveRight": Measures(0.14, 84.7, 53, 52.4),
    },
    "f2": {
        "GP": Measures(0.78, 88.7, 69, 175.1),
        "SNGP_1_random_noMove": Measures(0.85, 73.4, 33, 27.7),
        "SNGP_1_depthwise_noMove": Measures(0.17, 94.4, 78, 27.6),
        "SNGP_1_random_moveLeft": Measures(0.75, 78, 33, 30.8),
        "SNGP_1_depthwise_moveLeft": Measures(0.25, 92.8, 65, 27.7),
        "SNGP_1_random_moveRight": Measures(0.84, 72.7, 17, 47),
        "SNGP_1_depthwise_moveRight": Measures(0.15, 94.3, 82, 40.9),
        "SNGP_5_depthwise_noMove": Measures(1e-6, 100, 100, 22.6),
        "SNGP_5_depthwise_moveLeft": Measures(0.08, 97.8, 87, 21.2),
        "SNGP_5_depthwise_moveRight": Measures(0.05, 98.2, 91, 37.2),
    },
    "f3": {
        "GP": Measures(1.19, 68.4, 0, 155),
        "SNGP_1_random_noMove": Measures(2.7, 40, 0, 28.9),
        "SNGP_1_depthwise_noMove": Measures(1.5, 54.0, 0, 33.6),
        "SNGP_1_random_moveLeft": Measures(2.39, 43.7, 0, 30.1),
        "SNGP_1_depthwise_moveLeft": Measures(1.4, 59.2, 0, 35),
        "SNGP_1_random_moveRight": Measures(2.75, 37.2, 0, 43.4),
        "SNGP_1_depthwise_moveRight": Measures(1.6, 51.6, 0, 56.2),
        "SNGP_5_depthwise_noMove": Measures(1.37, 59.2, 0, 32.6),
        "SNGP_5_depthwise_moveLeft": Measures(1.23, 65.6, 0, 30.3),
        "SNGP_5_depthwise_moveRight": Measures(1.35, 60.8, 0, 57.2),
    },
    "f4": {
        "GP": Measures(11.0, 19.4, 0, 146.8),
        "SNGP_1_random_noMove": Measures(10.5, 12.9, 0, 26.1),
        "SNGP_1_depthwise_noMove": Measures(7.8, 21.7, 0, 34.2),
        "SNGP_1_random_moveLeft": Measures(11.2, 10.8, 0, 26.5),
        "SNGP_1_depthwise_moveLeft": Measures(8.3, 19.0, 0, 32.9),
        "SNGP_1_random_moveRight": Measures(8.9, 19.0, 0, 45.8),
        "SNGP_1_depthwise_moveRight": Measures(7.4, 22.4, 0, 53.9),
        "SNGP_5_depthwise_noMove": Measures(7.15, 25.8, 0, 31.5),
        "SNGP_5_depthwise_moveLeft": Measures(7.4, 24.0, 0, 28),
        "SNGP_5_depthwise_moveRight": Measures(6.7, 27.2, 0, 50.8),
    },
    "f5": {
        "GP": Measures(71.2, 4.4, 0, 194.3),
        "SNGP_1_random_noMove": Measures(64.1, 4.0, 0, 26.0),
        "SNGP_1_depthwise_noMove": Measures(61.6, 3.8, 0, 35.6),
        "SNGP_1_random_moveLeft": Measures(64.9, 3.8, 0, 27.3),
        "SNGP_1_depthwise_moveLeft": Measures(60.0, 4.1, 0, 34.9),
        "SNGP_1_random_moveRight": Measures(63.6, 4.4, 0, 44.3),
        "SNGP_1_depthwise_moveRight": Measures(61.1, 4.1, 0, 51.6),
        "SNGP_5_depthwise_noMove": Measures(60.7, 3.7, 0, 32.8),
        "SNGP_5_depthwise_moveLeft": Measures(60.9, 3.6, 0, 31.9),
        "SNGP_5_depthwise_moveRight": Measures(60.4, 4.0, 0, 51.1),
    },
}

#: The ten algorithms that the paper compares.
ALGORITHMS = tuple(PUBLISHED["f1"])
