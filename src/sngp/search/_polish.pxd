from ._scorer cimport ModelScorer
from ._model cimport Model

# Tune a model to the full, and snap it where the data allow. With `prune`, parts that do not pay at the pick's
# parsimony go too. With `exponents_only`, coefficients become no simple numbers but ±1.
# Returns the penalised deviance, singularity penalty included, and writes the loss.
cdef double polish(ModelScorer scorer, Model* model, bint prune, bint exponents_only, double* loss) noexcept nogil
