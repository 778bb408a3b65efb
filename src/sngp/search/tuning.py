"""The odds and prices of the default search.

Most were set by varying all of them at random on the benchmarks, as benchmarks/tune.py does. The results are flat
around them. _tuning.pxd declares the same fields as a struct, but for the moves' odds, which _moves.pyx reads here.

A field is a chance unless its comment says otherwise. Parsimony is the price of a unit of cost, in deviance a row.
"""

from typing import Any, NamedTuple

#: (low, high): a value is drawn between them, evenly in its logarithm.
Range = tuple[float, float]
#: (in an exploring episode, in a refining one, in a building one)
ByKind = tuple[float, float, float]


class Tuning(NamedTuple):
    # What an episode is like. No one setting suits every law, so each episode draws its own.
    lawlike_loss: float = 0.02  # data that some model explains this well are likely to hold a law
    lawlike_refining: float = 0.15  # the share of the work that refines then: a law is found by exploring
    refining: float = 0.85  # and otherwise: a table without a law gains by small terms
    stalled_refining: float = 0.4  # but only this, once the front has long gained nothing
    exploring_parsimony: Range = (0.035, 0.3)  # high, so that only a law's own parts pay
    refining_parsimony: Range = (0.6, 3)  # a factor on the pick's, to fill the front on both sides of the pick
    exploring_size: Range = (26, 110)  # the largest model; a small limit stops a wrong start from growing
    exploring_steps: Range = (5, 60)  # a law mostly comes within a few steps, or not from this start
    patience: ByKind = (8, 20, 20)  # steps without a gain that end an episode
    exact_patience: int = 40  # steps that are given to shortening an exact fit
    real_constants: ByKind = (0.5, 0.85, 0.85)  # new terms may hold any number; most laws need only ±1, ±2 and ±1/2
    exploring_term_cost: Range = (6.5, 18)  # the dearest new term; a law may have to come whole
    refining_term_cost: Range = (5.5, 12)  # a table gains more by several small terms
    exploring_iterations: float = 5  # of a climb, times the term's cost and √columns, with which its space grows
    refining_iterations: int = 110  # of a climb; any fair term will do
    extra_operator: ByKind = (0.48, 0.5, 0.35)  # times √odds: a function is tried. Few at a time are quicker
    free_constant_penalty: float = 1.7  # extra cost while exploring: free constants let a wrong form imitate a law
    free_exponent_penalty: float = 25  # on top of that; so high that it all but bans real exponents
    penalise_exponents: float = 0.65  # an exploring episode has that penalty
    batch_rows: float = 5  # over parsimony: the smaller the gain that pays, the more rows it takes to see it
    min_batch_rows: float = 56  # fewer would be fitted by their constants alone
    climb_rows: float = 1.3  # over parsimony; a climb only has to rank terms
    climb_row_limits: tuple[float, float] = (48, 768)  # the graph's outputs should stay in the cache
    start_from_front: ByKind = (0.2, 0.7, 0.6)  # and not from a constant, which carries no earlier mistake
    start_parsimony: Range = (0.5, 5)  # a factor on the episode's, at which that start is chosen; small ones have room
    donor_parsimony: Range = (0.5, 10)  # likewise for the model that lends subtrees
    front_jitter: float = 6  # random cost added to each model in these choices, so that neighbours get a turn
    runner_up_margin: float = 16  # the deviance by which a model may trail the best, and be kept as a rival
    building: float = 0.6  # the share of the work that builds, over the number of columns: curves have few
    building_delay: float = 30_000  # the most building work that a task first forgoes, so that a plain law is quick
    building_parsimony: Range = (0.5, 5)  # a factor on the pick's
    building_rows: Range = (128, 640)  # a narrow peak must have some of them
    only_blocks: float = 0.8  # over √columns: it starts from a constant and never climbs, as imitations would crowd in
    block_steps: float = 0.7  # in any other, a step adds a block
    loyalty: Range = (0.4, 0.9)  # that block is the episode's favourite: a curve mostly repeats one

    # After an exact fit, the search for a shorter one, by the fit's excess (see state.py).
    shortening_share: float = 0.2  # of half the work so far, for each unit
    shortening_work: float = 7000  # and this, for each unit
    long_excess: float = 2.2  # from here on, the work grows as the cube: such a fit is often an imitation
    exact_from_front: float = 0.55  # an episode then starts from the front, and not from a constant
    exact_screening: float = 0.3  # a factor on `screening`, whose terms are multiplied out
    front_work: float = 100  # times the cube of its cost, where a formula that is not exact may be the pick

    # Without a budget from the user, the search ends once its best model leaves noise, and the work is at least:
    settling_growth: float = 2.5  # times that at the last gain
    least_settling: float = 500_000  # plus this
    settling_work: float = 170_000  # plus this, times the square of the model's excess

    # Peeling: searches for what lies inside the outer layers of a law.
    peeling: float = 0.55  # their share of the work
    idle_peeling: float = 0.08  # and where they are unlikely to pay
    peeling_delay: float = 100_000  # the work before the first, so that a plain law is quick
    new_peels: float = 0.6  # of that, the share of new ones; the best go on with the rest
    deeper_peel: float = 0.35  # the new one lies inside another
    peel_product: float = 0.4  # factors come off, if any are certain
    peel_sum: float = 0.85  # or else terms
    first_peeling_work: float = 15_000
    peeling_growth: float = 1.7  # a factor on a search's work, each time that it goes on
    peeling_fatigue: float = 0.9  # the log of the error that a search must gain for each log of its work
    peeling_parsimony: float = 0.03  # the log of the error that a unit of cost is worth
    relation_share: float = 0.12  # of a search's work, for each attempt at a polynomial equation
    peeling_gain: float = 0.7  # and that makes a formula worth offering to the main search

    # Around a step.
    expand: ByKind = (0.35, 0.35, 0.05)  # multiply a product out first, so that its terms can change one by one
    cut: float = 0.1  # or else cut a random part off, to leave a local optimum
    free_inner_before: ByKind = (0.35, 0.15, 0.3)  # free the constants inside calls, perhaps snapped too soon
    free_inner_after: float = 0.12  # likewise after an exploring step, whose term may be right but for its scale
    tune_steps: ByKind = (8, 5, 20)  # of Levenberg-Marquardt; an exploring step starts further from the optimum
    tune_tolerance: float = 0.05  # times parsimony: a smaller gain would not change a decision
    abort_margin: float = 15  # the cost that pruning might yet save; a model further behind is given up
    regroup_margin: float = 0.7  # the least cost of an item; a model that loses even at that is not regrouped
    slack: float = 0.3  # the cost by which a step may be worse and still be taken, to cross plateaus

    # The moves, in the order of their table in _moves.pyx. From a constant:
    move_sum: float = 0.25  # the model is a sum
    move_product: float = 0.53  # a product, as most laws are
    move_ratio: float = 0.12  # a ratio of polynomials, whose terms do not pay one by one
    move_link: float = 0.15  # a function that can be undone on y
    # From any other model:
    move_strip: float = 0.12  # keep the plain factors alone: they are often right when the rest is not
    move_largest: float = 0.4  # go on with the episode's main sum or product
    move_existing: float = 0.4  # or with any other
    # For a building block:
    move_outer_sum: float = 0.65  # it is added to the model
    move_modulate: float = 0.7  # it multiplies a term; else it is added to any part

    # Within the moves.
    stay_in_link: float = 0.85  # work inside an outermost function, and not around it
    new_factor: float = 0.15  # at a random place, the hole is a new factor
    new_sum: float = 0.5  # or the item seen as a sum; else as a product
    link_product: float = 0.7  # a link's argument is a product, as in most laws
    whole_product: float = 0.7  # open the product that a factor stands in, so that all its exponents move
    product_variables: float = 0.86  # a product gets every variable: a power law then needs no search
    sum_variables: float = 0.14  # a sum gets every variable
    sum_polynomial: float = 0.05  # or else a polynomial; it is dear to prune
    outer_powers: float = 0.25  # the product around a sum gets real powers, to make up for a wrong factor
    term_powers: float = 0.15  # likewise each term of a sum
    factor_powers: float = 0.4  # likewise the product that takes a new factor
    exponential_factor: float = 0.18  # the new factor is exp(hole), not a power of it
    factor_polynomial: float = 0.14  # the new factor starts as a polynomial
    bare_polynomial: float = 0.25  # likewise, where there is little else in the model to prune
    keep_doubtful: float = 0.4  # stripping keeps a variable whose exponent may belong to the other factors
    straight_background: float = 0.3  # a block comes with every variable
    omit_factors: float = 0.6  # a polynomial leaves out the variables that are factors of the whole model

    # The linear problem of a step.
    invert: float = 0.85  # linearise where the model would equal y; where it stands is better under noise
    weight_cap: float = 4  # in mean weights: no few rows may hold all the weight
    drop_one: float = 0.75  # take a term out of the hole, so that the climb can better it
    drop_two: float = 0.2  # take two out (within `drop_one`), which one term may replace
    seed_sibling: float = 0.4  # the climb also starts from a term that stays: a law's terms are often alike
    seed_any: float = 0.3  # and from any part of the model
    other_constants: float = 0.85  # the other free constants join in, so that the new term need not imitate them
    inner_constants: float = 0.65  # those inside the hole's terms too
    skip_climb: float = 0.05  # the terms that came with the move may be enough
    iteration_factor: Range = (0.5, 2)  # on a climb's length, since the right one is not known
    term_parsimony: float = 0.5  # a factor on the episode's; tuning has yet to raise a term's gain
    further_term: ByKind = (0.3, 0.1, 0.15)  # climb again in the same step: two terms may pay only together
    term_after_gain: float = 0.35  # likewise, after a term that has halved the error
    random_column: float = 0.2  # of a wide table, show any column: one may matter without any correlation
    donor_subtree: float = 0.3  # a subtree for the graph comes from the front, not from the model
    use_subtree: float = 0.7  # and is not replaced by a variable
    monomial_subtree: float = 0.7  # of a product, take the variables alone: laws repeat such groups
    upright_monomial: float = 0.6  # and do not invert them
    on_subtree: float = 0.25  # climb for a function of that subtree alone
    first_on_subtree: float = 0.6  # likewise in the first step, where the front is all that is known

    # Building blocks. blocks.py has the odds of each.
    block_trials: Range = (2, 8)  # so many compete in a step
    block_drops: float = 0.3  # a factor on `drop_one` and `drop_two`, for as long as the steps gain
    bare_factor: float = 0.5  # a block multiplies a term as it is, without a number beside it
    stuck_loyalty: float = 0.4  # a factor on `loyalty` once they do not
    slow_wave: float = 7  # radians in a deviation of the axis. A slower wave imitates any bump, and may not compete
    subtree_axis: float = 0.15  # the axis is a part of a model, and no column
    standing_wave: float = 0.1  # a wave is half of a product of two, along the axes on which its size varies most
    second_axis: float = 0.3  # a wave has two axes, or is a chirp
    periodogram_size: tuple[float, float] = (5e4, 2e7)  # frequencies times rows. Most waves are slow, and soon found
    second_axis_size: float = 6  # a factor on the least of those, for each further axis

    # The screen, which tries all small terms at once.
    screening: ByKind = (0.45, 0, 0)  # an episode uses it
    screen_steps: float = 0.6  # and then so does a step, in place of a climb
    screen_rows: Range = (48, 88)  # more than a climb's: among so many terms, one would fit a few rows by chance
    screen_monomials: Range = (14, 64)  # on its list
    screen_reciprocals: float = 0.5  # they may divide
    screen_functions: float = 0.4  # one of the episode's functions, of each column, is a factor in them
    screen_all_functions: float = 0.3  # every function of every column follows them
    screen_compounds: float = 0.4  # functions and sums of them follow
    screen_compound_count: Range = (40, 180)  # so many
    screen_nesting: float = 0.4  # and an operand of those may be another of them
    screen_terms: Range = (2, 20)  # the most that a step takes
    screen_patience: float = 3  # terms in a row that do not pay: the next may still complete an exact fit
    screen_parsimony: float = 0.5  # a factor on a climb's, in the choice of a term
    screen_price: float = 1.5  # and in whether it is kept
    screen_phases: float = 0.15  # the list is plain monomials, and the strongest wave in them
    phase_monomials: Range = (9, 24)  # so many
    phase_halves: float = 2  # the most halves of a phase, for each row: among more, one would fit by chance

    # The climb's mutations.
    mutate_best: float = 0.35  # change the best tree
    grow_best: float = 0.14  # or put a node on top of it; the rest keeps the other nodes varied
    insert_node: float = 0.4  # that change is an insertion, the one way to grow a tree in its middle
    grow_inside: float = 0.4  # the node goes on top of a part of the tree
    renew_node: float = 0.7  # a node outside the tree is drawn anew, since it holds nothing worth keeping
    alter_constant: float = 0.25  # a changed node gets another constant
    alter_operator: float = 0.2  # or another operator; else another operand
    keep_first_operand: float = 0.6  # under the new operator; the second is often just a number
    hoist: float = 0.25  # the new operand is one of the old one's own, the one way to shrink a tree
    nudge: float = 0.7  # a real constant is moved, not drawn anew: the climb has no other tuning
    nudge_size: Range = (0.01, 0.7)  # as a share of itself
    terminal_operand: float = 0.62  # an operand is a variable, which keeps terms shallow
    subtree_operand: float = 0.9  # and is the subtree, in a climb for a function of it
    extra_operator_weight: float = 1.5  # times √odds: an episode has few such operators, and should try them well
    constant_exponent: float = 0.9  # the second operand of pow is a number
    constant_bound: float = 0.6  # of min or max
    constant_addend: float = 0.4  # of add
    reciprocal: float = 0.1  # a quotient is 1/a
    exponents: Range = (0.2, 5)  # the size of a real exponent
    constant_from_data: float = 0.6  # a constant is scaled by the operands in a random row, so units do not matter
    arguments: Range = (0.2, 8)  # the size of a function's argument in that row: where functions bend
    cancel: float = 0.3  # a sum is zero in that row, which puts a root or a pole among the data
    addends: Range = (0.1, 5)  # else the ratio of its terms there: neither should swamp the other
    unit_constant: float = 0.8  # any other constant is ±1; else ±2 or ±1/2
    term_constant_cost: float = 2.5  # of a real constant in a climb, against 1 for a simple one

    # The cost of a number, beyond its node.
    number_cost: float = 0.8  # of a free one
    unit_share: float = 0.2  # of that, for ±1
    small_share: float = 0.4  # for a half or a whole number up to 4
    large_share: float = 1.5  # for any other simple number, which is more often chance than law
    real_exponent_cost: float = 2  # on top, for a free exponent: most laws have none
    block_discount: float = 2.2  # off a whole block's place and width each, over the number of columns

    # Penalties for what a model does away from the rows, in deviance a row. The fewer rows, the less they rule out.
    pole_penalty: float = 0.4  # for a pole between the rows
    pole_deviance: float = 30  # and this over the rows
    wild_penalty: float = 0.03  # the most for wild values; small, since a true law may be wild outside its rows
    wild_deviance: float = 25  # and this over the rows
    max_wild_penalty: float = 0.7  # but no more than this

    # Snapping in the final polish, in chi-square.
    max_unit_snap: float = 7  # that making a coefficient ±1 may cost
    max_simple_snap: float = 9  # that any other simple number may cost: three standard errors
    snap_handicap: float = 4  # by which a simple number must be likelier than a real one
    lone_bit_price: float = 1.4  # of each bit of a simple number: 2·log(2), as Bayes has it
    bit_price: float = 2.3  # the same beside another fitted constant, where it is likelier to be one too


#: What differs inside peeled layers, where only a law is of any use, and the main search minds the poles.
INSIDE: dict[str, Any] = {
    "refining": 0.03,
    "lawlike_refining": 0.03,
    "building": 0.05,
    "pole_penalty": 0,
    "pole_deviance": 0,
    "wild_penalty": 0.001,
    "wild_deviance": 0,
}
