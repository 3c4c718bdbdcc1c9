"""What goes wrong when a file is not as it was written."""

import lzma
import zipfile
import zlib
from tokenize import TokenError

# `zipfile` raises RuntimeError for a member that claims a password or an unknown compression.
UNPACKING_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError)
NPZ_ERRORS = (
    *UNPACKING_ERRORS,
    # From an array's header, which NumPy parses as Python.
    *(SyntaxError, TokenError),
    # From parts that are missing, or of the wrong kind.
    *(ArithmeticError, AttributeError, LookupError, TypeError, ValueError),
)
