"""Sphinx's settings. `make docs` builds the Markdown manual, and the reference from docstrings."""

import fastrec

project = "fastrec"
release = fastrec.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_show_copyright = False

myst_heading_anchors = 4  # so that links to headings work as they do in plain Markdown

default_role = "py:obj"  # a name in backticks links to its description, if it has one
autodoc_typehints = "none"  # the docstrings give the types in words
autodoc_member_order = "bysource"
napoleon_google_docstring = False
napoleon_use_ivar = True
napoleon_use_param = False  # keeps `a, b : type` as one entry
napoleon_use_rtype = False
