import numpy as np

from egnas.backends.cpu.pool import CACHE_LINE, Pool


def test_memory_is_lent_again_only_when_no_view_is_left():
    pool = Pool()
    first = pool.empty(5, 7)
    address, view = first.ctypes.data, first[1:].T
    assert address % CACHE_LINE == 0
    del first
    assert not np.shares_memory(pool.empty(5, 7), view)
    del view
    assert pool.empty(7, 5).ctypes.data == address
