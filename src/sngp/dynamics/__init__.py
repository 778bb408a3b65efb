"""From a recorded trajectory to the equations of motion.

`recording` checks the readings and `smoothing` draws a curve through them. `proposals` offers equations: from the
search, and from `subsets` of the `terms` met so far, judged in `weak` form. `shooting` fits whole systems by
simulation, `discovery` takes these steps in turn, and `conclusion` makes the `result`.
"""
