"""Follow the equation of motion of a driven pendulum while its friction changes.

    python examples/pendulum.py [FIGURE.png]

The bearing wears from second 150 on. At second 300 a paddle is fitted, whose drag grows with the square of the speed.
At second 450 the paddle comes off and the bearing is replaced.
"""

import math
import sys

import numpy as np

from sngp.tracking import Trace, Tracker

STEP = 0.01  # seconds


def friction(t, speed):
    if 300 <= t < 450:
        return 0.83 * speed * abs(speed)
    wear = 0.004 * (t - 150) if 150 <= t < 300 else 0
    return (0.42 + wear) * speed


def readings(rng):
    """Ten times a second: the angle, the speed and the motor's torque, and the acceleration with a sensor's noise."""
    angle = speed = 0.0
    for tick in range(60_000):
        if tick % 50 == 0:
            torque = rng.uniform(-4, 4)
        acceleration = torque - 7.3 * math.sin(angle) - friction(tick * STEP, speed)
        if tick % 10 == 0:
            yield angle, speed, torque, acceleration + rng.normal(0, 0.05)
        speed += STEP * acceleration
        angle += STEP * speed


tracker, trace = Tracker(names=["angle", "speed", "torque"], random_state=0), Trace()
for batch in np.split(np.array(list(readings(np.random.default_rng(0)))), 120):
    if change := tracker.update(batch[:, :3], batch[:, 3]):
        print(change)
    trace.record(tracker)
if len(sys.argv) > 1:
    trace.plot(sys.argv[1])
