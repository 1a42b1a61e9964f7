"""The three paths of the point operations give the same indices. Run as a program, this file checks Triton's."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.errors import InputError
from cross3dvg.models.paper.point_ops import dispatch, plain

LINE = torch.tensor([[[0.0, 0, 0], [1, 0, 0], [10, 0, 0], [4, 0, 0], [6, 0, 0], [0.5, 0, 0]]])


def cloud(seed, size, grid):
    """Two scenes. On a coarse grid, points repeat, distances tie, and many lie exactly on a ball's edge."""
    points = np.random.default_rng(seed).uniform(-2, 2, (2, size, 3))
    return torch.tensor(np.round(points / grid) * grid, dtype=torch.float32)


def assert_like_plain(points, count, radius, neighbours):
    picked = dispatch.farthest_points(points, count)
    assert torch.equal(picked, plain.farthest_points(points, count))
    centers = torch.cat([dispatch.gather(points, picked), points[:, :1] + 99], 1)
    found = dispatch.ball_query(points, centers, radius, neighbours)
    assert torch.equal(found, plain.ball_query(points, centers, radius, neighbours))
    coarse = points[:, :500]
    assert torch.equal(dispatch.three_nearest(centers, coarse), plain.three_nearest(centers, coarse))


@pytest.mark.parametrize("path", ["plain", "numba"])
def test_the_definitions(path, monkeypatch):
    monkeypatch.setenv(dispatch.PATH_VARIABLE, path)
    assert dispatch.farthest_points(LINE, 5).tolist() == [[0, 2, 3, 4, 1]]
    centers = torch.tensor([[[0.6, 0, 0], [5, 0, 0], [6, 0, 0], [9, 0, 0]]])
    # By index and not by distance; the edge is outside; the first hit pads; an empty ball gives 0.
    assert dispatch.ball_query(LINE, centers, 1.0, 2).tolist() == [[[0, 1], [0, 0], [4, 4], [0, 0]]]
    assert dispatch.three_nearest(centers[:, :2], LINE).tolist() == [[[5, 1, 0], [3, 4, 1]]]
    spread = dispatch.interpolate(centers[:, 1:2], LINE, torch.eye(6)[None])
    torch.testing.assert_close(spread[0, 0], torch.tensor([0, 1, 0, 4, 4, 0]) / 9)


@given(st.integers(0, 99), st.integers(3, 700), st.sampled_from([1e-6, 0.1, 0.5, 8]), st.sampled_from([0.2, 0.5, 3.0]))
def test_numba_equals_plain(seed, size, grid, radius):
    assert_like_plain(cloud(seed, size, grid), 40, radius, 8)


def test_numba_equals_plain_on_a_real_scan(dev_set):
    prepared = PreparedSet(dev_set)
    points = prepared.labelled_scan(prepared.scan_ids("thinned")[0])[0].points
    drawn = np.random.default_rng(0).choice(points, (1, 40_000))
    assert_like_plain(torch.tensor(drawn, dtype=torch.float32), 256, 0.2, 64)


def test_sampling_a_sample_returns_its_beginning():
    points = cloud(0, 900, 0.25)
    sample = dispatch.gather(points, dispatch.farthest_points(points, 200))
    assert dispatch.farthest_points(sample, 100).tolist() == [list(range(100))] * 2


@pytest.mark.parametrize("value", [torch.nan, -torch.nan, torch.inf, 3e38])
def test_a_diverged_network_still_gets_valid_indices(value):
    points = cloud(0, 200, 1e-6)
    points[0, ::3], points[1] = value, value
    results = [
        dispatch.farthest_points(points, 50),
        dispatch.ball_query(points, points, 0.5, 4),
        dispatch.three_nearest(points, points),
    ]
    assert all(result.min() >= 0 and result.max() < 200 for result in results)


def test_a_gpu_takes_the_plain_path_unless_told(monkeypatch):
    cpu, gpu = torch.device("cpu"), torch.device("cuda")
    assert (dispatch.chosen_path(cpu), dispatch.chosen_path(gpu)) == ("numba", "plain")
    monkeypatch.setenv(dispatch.PATH_VARIABLE, "Triton")
    assert (dispatch.chosen_path(cpu), dispatch.chosen_path(gpu)) == ("numba", "triton")
    monkeypatch.setenv(dispatch.PATH_VARIABLE, "cuda")
    with pytest.raises(InputError, match="choose from plain, numba, triton"):
        dispatch.chosen_path(cpu)


@pytest.mark.skipif(sys.platform != "linux", reason="Triton is made for Linux alone")
def test_triton_equals_plain():
    """On the GPU if there is one, else in Triton's interpreter, which must be chosen before Triton is imported."""
    interpret = {} if torch.cuda.is_available() else {"TRITON_INTERPRET": "1"}
    environment = os.environ | interpret | {dispatch.PATH_VARIABLE: "triton"}
    subprocess.run([sys.executable, __file__], env=environment, check=True)


@pytest.mark.skipif(sys.platform != "linux", reason="Triton is made for Linux alone")
def test_triton_kernels_compile_for_a_gpu_without_fused_multiply_add():
    import triton
    from triton.backends.compiler import GPUTarget

    from cross3dvg.models.paper.point_ops import triton_kernels

    kernels = {
        triton_kernels._sample: (["*fp32", "*fp32", "*i64"], {"size": 40_000, "count": 2048, "block": 8192}),
        triton_kernels._query: (["*fp32", "*fp32", "*i64", "fp32"], {"size": 40_000, "count": 64, "block": 1024}),
        triton_kernels._nearest: (["*fp32", "*fp32", "*i64"], {"size": 512, "block": 512}),
    }
    for kernel, (types, constants) in kernels.items():
        signature = dict(zip(kernel.arg_names, types + ["constexpr"] * len(constants), strict=True))
        source = triton.compiler.ASTSource(kernel, signature, constants)
        compiled = triton.compile(source, GPUTarget("cuda", 80, 32), {"num_warps": 16, "enable_fp_fusion": False})
        assert compiled.asm["cubin"]
        assert "fma." not in compiled.asm["ptx"]


if __name__ == "__main__":
    from cross3dvg.models.paper.point_ops import triton_kernels

    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    assert dispatch.chosen_path(device) == "triton"
    if device.type == "cuda":
        assert_like_plain(cloud(0, 40_000, 0.025).to(device), 2048, 0.2, 64)
    # Small blocks, so that small clouds span several.
    triton_kernels.SAMPLING_BLOCK = triton_kernels.QUERY_BLOCK = 64
    for size, grid, radius in [(150, 1e-6, 1.0), (130, 0.5, 1.5), (5, 8, 0.2)]:
        assert_like_plain(cloud(size, size, grid).to(device), 10, radius, 6)
