import os
import sys
from importlib import import_module

# Before NumPy loads, and for R too: idle BLAS threads spin, which would count as CPU time.
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
sys.exit(import_module("benchmarks.stats.run").main())
