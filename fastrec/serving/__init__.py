"""From a request to lists of items: one path for Python and the command line."""
