"""Found on `sys.path` by a fresh interpreter that a program starts, as `multiprocessing` may."""

import sys

from firesteel import install_as_pyspark

del sys.modules[__name__]
install_as_pyspark()
