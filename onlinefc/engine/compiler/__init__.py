"""numba's compiler, less the work that the engine's loops have no use for.

All of it is in subclasses, so other code in the process is compiled as ever.
"""
