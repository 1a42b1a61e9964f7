import numpy  # noqa: F401 (loads the BLAS)
from threadpoolctl import threadpool_limits

from cross3dvg.grounding.threads import _openblas, one_blas_thread


def threads():
    return {library["num_threads"] for library in _openblas().info()}


def test_overlapping_callers_leave_the_users_setting_as_it_was():
    with threadpool_limits(2, "blas"):
        before, first, second = threads(), one_blas_thread(), one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert threads() <= {1}
        second.__exit__(None, None, None)
        assert threads() == before
