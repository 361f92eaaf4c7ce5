"""Find and score multiword expressions in any corpus, offline.

Each command of the command line is a function here, and returns a pandas DataFrame.
"""

import lazy_loader

# __init__.pyi lists the exports. They are imported on first use, so --help does not load pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
