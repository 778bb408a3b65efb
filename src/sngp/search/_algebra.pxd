# Rewrites that keep a model's value. Each takes a normal model, and says whether it applied; then normalise it.
# One that does not apply leaves the model as it was.

from ._model cimport Model

# Item i is a factor of a term, or a whole term. Pull it out of all the sum's terms, or of those that have it.
cdef bint factor_out(Model* model, int i, bint from_all) noexcept nogil
# Item i is a term of a sum that is a factor. Scale the sum so that this term's coefficient is ±1.
cdef bint rescale_sum(Model* model, int i) noexcept nogil
# Item i is a logarithm in a sum. Make it one with a later logarithm whose coefficient is the same but for its sign.
cdef bint merge_logarithms(Model* model, int i) noexcept nogil
# Item i is exp(a·log(b)). Make it b^a.
cdef bint write_as_power(Model* model, int i) noexcept nogil
# Item i is the middle term of a binomial's square, among the terms of a sum. Write that square.
cdef bint complete_square(Model* model, int i) noexcept nogil
# Item i is a sum that is a factor, with a positive whole exponent. Multiply the rest into its terms.
cdef bint expand(Model* model, int i) noexcept nogil
# Put an absolute value under each logarithm and root, so that they have a value on more rows.
cdef bint extend_domain(Model* model) noexcept nogil
