import numpy  # noqa: F401  (loads BLAS)
from threadpoolctl import ThreadpoolController, threadpool_limits

from ildcad.threads import map_threads, one_blas_thread


def blas_threads():
    return {pool["num_threads"] for pool in ThreadpoolController().select(user_api="blas").info()}


def test_the_callers_blas_threads_come_back_after_overlapping_calls():
    with threadpool_limits(2, "blas"):
        before = blas_threads()
        with one_blas_thread():
            inside = map_threads(one_blas_thread()(lambda _: blas_threads()), range(8))
        assert set().union(*inside) <= {1} and blas_threads() == before
