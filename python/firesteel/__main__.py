"""`python -m firesteel` is the `firesteel` command."""

import sys

from firesteel._command import main

sys.exit(main())
