from ._judge cimport Judge
from ._model cimport Model

# Tune a model to the full, and snap it where the data allow. With `prune`, parts that are not worth the pick's price
# go too. Returns the merit, hazard included, and writes the loss.
cdef double polish(Judge judge, Model* model, bint prune, double* loss) noexcept nogil
