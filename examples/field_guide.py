"""The sample run in section 4.2 of A Field Guide to Genetic Programming: evolve x² + x + 1 from four programs."""

import numpy as np

from sngp.formula import Formula
from sngp.paper import GP

x = np.linspace(-1, 1, 21)
programs = [Formula.parse(text, ["x"]) for text in ("x + 1", "1 + x*x", "2 + 0", "x")]
gp = GP.field_guide()

# Four programs seldom get there soon. Like the book's run, this seed's is a lucky one.
evolution = gp.start(x, x**2 + x + 1, programs=programs, random_state=0)
while True:
    print(f"Generation {evolution.generations - 1}")
    for nodes, fitness in evolution.population():
        print(f"  {fitness:7.2f}  {Formula(nodes, ['x'])}")
    if evolution.solved or evolution.generations == gp.generations:
        break
    evolution.advance()
