"""Everything that Numba compiles. `jit.py` keys the compile cache on this folder's source."""
