from ._grammar cimport Grammar
from ._model cimport Model

# Simplify a model, and make it compact. False if it is too large or a constant is not finite.
cdef bint normalise(Grammar grammar, Model* model) noexcept nogil
