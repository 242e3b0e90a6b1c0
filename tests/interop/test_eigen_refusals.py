"""What interop/eigen.hpp cannot view rightly must fail to compile, in words."""

import os
import re
import subprocess
from pathlib import Path

INCLUDE = Path(__file__).parents[2] / "include"
EIGEN = os.environ.get("EIGEN_INCLUDE_DIR", "/usr/include/eigen3")

PARAMETERS = """Rows& rows, Eigen::MatrixXf& columns, Eigen::ArrayXXi& array, Eigen::Tensor<float, 2>& tensor,
    Eigen::TensorRef<Eigen::Tensor<float, 1>>& lazy, Eigen::VectorXcf& complex, inlay::TensorView<inlay::Half> half"""
CASES = {
    "view_of(columns)": "column-major",
    "view_of(array, {6})": "column-major",
    "view_of(tensor)": "column-major",
    "view_of(Eigen::Map<Eigen::Matrix2f>(rows.data()))": "column-major",
    "view_of(Rows(2, 3))": "temporary",
    "view_of(Eigen::VectorXf(6), {2, 3})": "temporary",
    "view_of(Rows(2, 3).row(0))": "temporary",
    "view_of(Eigen::Ref<const Rows>(columns))": "temporary",
    "view_of(Eigen::Tensor<float, 1>(3))": "temporary",
    "view_of(rows + rows)": "elements in memory",
    "view_of(lazy)": "elements in memory",
    "view_of(complex)": "share only",
    "eigen_vector(half)": "share only",
}


def test_each_misuse_has_its_own_message():
    head = f"""#include <inlay/interop/eigen.hpp>
        using Rows = Eigen::Matrix<float, -1, -1, Eigen::RowMajor>;
        void misuse({PARAMETERS}) {{
        #line 1
    """
    source = head + "".join(f"(void)inlay::{call};\n" for call in CASES) + "}"
    command = ["g++", "-std=c++20", "-fsyntax-only", "-I", INCLUDE, "-isystem", EIGEN, "-x", "c++", "-"]
    errors = subprocess.run(command, input=source, capture_output=True, text=True).stderr
    found = re.findall(r"<stdin>:(\d+):\d+: +required from here\n.*static assertion failed: (.*)", errors)
    messages = {int(line): message for line, message in found}
    missed = [call for line, (call, words) in enumerate(CASES.items(), 1) if words not in messages.get(line, "")]
    assert not missed, errors
