# Rewrites that keep a model's value. Each takes a normal model, and says whether it applied; then normalise it.

from ._model cimport Model

# Item i is a factor of a term, or a whole term. Pull it out of all the sum's terms, or of those that have it.
cdef bint factor_out(Model* model, int i, bint from_all) noexcept nogil
# Item i is a term of a sum that is a factor. Scale the sum so that this term's coefficient is ±1.
cdef bint rescale_sum(Model* model, int i) noexcept nogil
# Item i is a sum that is a factor, with a positive whole exponent. Multiply the rest into its terms.
cdef bint expand(Model* model, int i) noexcept nogil
# Put an absolute value under each logarithm and root, so that they have a value on more rows.
cdef bint extend_domain(Model* model) noexcept nogil
