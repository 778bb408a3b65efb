import pytest

from sngp import _kernels


@pytest.fixture(scope="module", params=_kernels.instruction_sets())
def instruction_set(request):
    before = _kernels.instruction_set()
    _kernels.use_instruction_set(request.param)
    yield request.param
    _kernels.use_instruction_set(before)
