import os
import subprocess
import sys

MODULE = """
import numpy as np
from tablelink.common.kernels import bare_kernel, kernel

@bare_kernel
def twice(value):
    return 2 * value

@kernel
def doubled(values):
    if not len(values):
        raise ValueError("empty")
    return np.full(2, twice(values.max()))
"""
SCRIPT = """
import sys, numpy as np, pytest, module
assert module.doubled(np.arange(4)).tolist() == [6, 6]
with pytest.raises(ValueError, match="empty"):
    module.doubled(np.arange(0))
print("numba.np.arraymath" in sys.modules)
"""


def test_a_kept_kernel_runs_without_numbas_library(tmp_path):
    (tmp_path / "module.py").write_text(MODULE)
    settings = {"cwd": tmp_path, "env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}}
    runs = (subprocess.check_output([sys.executable, "-c", SCRIPT], **settings) for _ in range(2))
    assert [output.strip() for output in runs] == [b"True", b"False"]


def test_a_program_can_compile_its_own_functions_from_the_parts_of_a_kernel(tmp_path):
    (tmp_path / "module.py").write_text(MODULE)
    script = f"""{SCRIPT}
import numba
assert numba.njit(lambda values: np.full(2, values.max()))(np.arange(4)).tolist() == [3, 3]
assert numba.cfunc("i8(i8)")(lambda n: np.full(2, n).max()).ctypes(5) == 5
assert module.twice(4) == 8
"""
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=variables, check=True)
