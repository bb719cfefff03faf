"""What a stored kernel accepts, refuses and returns."""

import sys
import threading

import numpy as np
import pytest
from compiler.sample_kernels import Inner, Outer, count_steps, echo, last, scale, undeclared, work

VALUES = np.arange(12.0).reshape(4, 3)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("form", [np.asarray, read_only, unaligned, lambda array: array.view(np.memmap)])
def test_nested_tuples_and_arrays_arrive(dtype, form):
    out = np.zeros((4, 3), dtype)
    assert scale(Outer(Inner(form(VALUES.astype(dtype)), 0.5), (1, 3)), out) is None
    assert np.array_equal(out, VALUES * [[0], [0.5], [0.5], [0]])


def test_numbers_go_in_and_out():
    class Address(int):
        pass

    assert echo(-(2**63), 0.1, False, 2**64 - 1) == (-(2**63), (0.1, False), 2**64 - 1)
    count, (share, flag), seed = echo(np.int32(-1), 3, np.True_, Address(7))
    assert (count, share, seed) == (-1, 3.0, 7)
    assert flag is True
    assert last(np.arange(24, dtype=np.int32).reshape(2, 3, 4)) == 23 + 12


@pytest.mark.parametrize(
    "values",
    [
        VALUES.astype(np.int64),
        VALUES.astype(np.float16),
        VALUES.astype(VALUES.dtype.newbyteorder()),
        VALUES.astype(object),
        VALUES.ravel(),
        VALUES[None],
        VALUES[:, :2],
        VALUES[::-1],
        np.asfortranarray(VALUES),
        VALUES.tolist(),
        memoryview(VALUES),
        None,
    ],
)
def test_a_wrong_array_is_refused_by_name(values):
    with pytest.raises(TypeError, match=r"scale: outer\.inner\.values must be a C-contiguous 2-D array"):
        scale(Outer(Inner(values, 1.0), (0, 4)), np.zeros((4, 3)))


@pytest.mark.parametrize("out", [read_only(VALUES), VALUES.astype(np.float32)])
def test_an_output_must_be_writable_and_of_the_same_choice_of_dtype(out):
    with pytest.raises(TypeError, match="out must be a writable, C-contiguous 2-D array of float64"):
        scale(Outer(Inner(VALUES, 1.0), (0, 4)), out)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: echo(1.5, 1.0, True, 1), "count must be int64"),
        (lambda: echo(2**63, 1.0, True, 1), "count must be int64"),
        (lambda: echo(1, "1", True, 1), "share must be float64"),
        (lambda: echo(1, 1.0, True), "takes 4 arguments"),
        (lambda: scale(Outer(Inner(VALUES, 1.0), (0,)), VALUES), "outer.span must be a tuple of 2"),
        (lambda: scale([Inner(VALUES, 1.0), (0, 1)], VALUES), "outer must be a tuple of 2"),
    ],
)
def test_wrong_numbers_and_tuples_are_refused(call, message):
    with pytest.raises(TypeError, match=message):
        call()


def test_an_exception_in_a_kernel_is_not_lost():
    assert count_steps(5) == 2
    with pytest.raises(RuntimeError, match="count_steps raised"):
        count_steps(0)


def test_an_array_without_dtype_and_rank_cannot_be_declared():
    with pytest.raises(RuntimeError, match=r"values is declared as .*ndarray.*Array2D"):
        undeclared(VALUES)


def test_a_call_keeps_no_reference():
    outer, out = Outer(Inner(VALUES, 1.0), (0, 4)), np.zeros((4, 3))
    watched = outer, outer.inner, VALUES, out
    scale(outer, out)
    before = list(map(sys.getrefcount, watched))
    for _ in range(10):
        scale(outer, out)
    assert list(map(sys.getrefcount, watched)) == before


def test_other_threads_run_during_a_call():
    progress = np.zeros(1)
    work(progress, 0)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so that the thread keeps the GIL unless the kernel lets it go
    try:
        returned = []
        thread = threading.Thread(target=lambda: returned.append(work(progress, 50_000_000)))
        thread.start()
        assert not returned
        thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert progress[0] == pytest.approx(2)
