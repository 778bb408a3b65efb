from ._scorer cimport ModelScorer
from ._model cimport Model

# Tune a model to the full, and snap it where the data allow. With `prune`, parts that do not pay at the pick's
# parsimony go too. Returns its singularity penalty.
cdef double polish(ModelScorer scorer, Model* model, bint prune) noexcept nogil
