from ._judge cimport Judge
from ._model cimport Model

# Tune a model to the full, and snap it where the data allow. With `prune`, parts that are not worth the pick's price
# go too. With `exponents_only`, coefficients become no simple numbers but ±1.
# Returns the merit, hazard included, and writes the loss.
cdef double polish(Judge judge, Model* model, bint prune, bint exponents_only, double* loss) noexcept nogil
