# The search's odds and prices as the hot loops read them. tuning.py has their values and reasons.

from .._random cimport Random, chance, log_uniform

cdef enum:  # the kinds of episode, which index a ByKind
    EXPLORING = 0
    REFINING = 1
    BUILDING = 2

ctypedef double Range[2]
ctypedef double ByKind[3]

cdef struct Tuning:
    # Episodes
    double lawlike_loss, lawlike_refining, refining, exploring_iterations, free_constant_penalty, free_exponent_penalty
    double penalise_exponents, batch_rows, min_batch_rows, climb_rows, front_jitter, runner_up_margin, cut
    double free_inner_after, tune_tolerance, abort_margin, regroup_margin, slack, stalled_refining
    double exact_from_front, exact_screening
    int exact_patience, refining_iterations
    Range exploring_parsimony, refining_parsimony, exploring_size, exploring_steps, exploring_term_cost
    Range refining_term_cost, climb_row_limits, start_parsimony, donor_parsimony
    ByKind patience, real_constants, extra_operator, start_from_front, free_inner_before, tune_steps, further_term
    double building, building_delay, only_blocks, block_steps
    Range building_parsimony, building_rows, loyalty
    ByKind expand
    # Moves
    double stay_in_link, new_factor, new_sum, link_product, whole_product, product_variables, sum_variables
    double sum_polynomial, outer_powers, term_powers, factor_powers, exponential_factor, factor_polynomial
    double bare_polynomial, keep_doubtful, omit_factors, straight_background
    # Steps
    double invert, weight_cap, drop_one, drop_two, seed_sibling, seed_any, other_constants, inner_constants, skip_climb
    double term_parsimony, term_after_gain, random_column, donor_subtree, use_subtree, monomial_subtree
    double upright_monomial, on_subtree, first_on_subtree
    # Building blocks
    double block_drops, bare_factor, stuck_loyalty, slow_wave, subtree_axis, second_axis, second_axis_size
    double standing_wave
    Range block_trials, periodogram_size
    # The screen
    ByKind screening
    double screen_steps, screen_parsimony, screen_price, screen_patience, screen_compounds, screen_reciprocals
    double screen_functions, screen_nesting, screen_all_functions, screen_phases, phase_halves
    Range screen_rows, screen_terms, screen_monomials, screen_compound_count, phase_monomials
    # Climbs
    double mutate_best, grow_best, insert_node, grow_inside, renew_node, alter_constant, alter_operator, hoist, nudge
    double keep_first_operand, terminal_operand, subtree_operand, extra_operator_weight, constant_exponent, cancel
    double constant_bound, constant_addend, reciprocal, constant_from_data, unit_constant, term_constant_cost
    Range iteration_factor, nudge_size, exponents, arguments, addends
    # Prices
    double number_cost, unit_share, small_share, large_share, real_exponent_cost, pole_penalty, pole_deviance
    double wild_penalty, wild_deviance, max_wild_penalty, max_unit_snap, max_simple_snap, snap_handicap
    double lone_bit_price, bit_price, block_discount


cdef inline double within(Random* random, const double* limits) noexcept nogil:
    """A draw from a Range."""
    return log_uniform(random, limits[0], limits[1])


cdef inline bint coin(Random* random) noexcept nogil:
    return chance(random, 0.5)
