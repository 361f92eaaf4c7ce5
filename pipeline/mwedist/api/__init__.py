"""One function per command. Only this layer handles paths, workers, signatures and output."""

from hitcount.errors import InputError as InputError
