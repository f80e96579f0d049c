"""Sphinx's settings for the site that `.ci/site` builds.

Neither the build nor a page may need the network, so there is no intersphinx, MathJax or web font.
"""

import sys
from pathlib import Path

HERE = Path(__file__).parent
# The site describes this checkout, even if another version is installed.
sys.path[:0] = [str(HERE), str(HERE.parents[1])]

from rankabstain import __version__  # noqa: E402

project = "rankabstain"
release = __version__
extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "reference",
]

# Markdown is read as a code host reads it: headings are anchors, and <img> is a picture.
myst_heading_anchors = 4
myst_enable_extensions = ["html_image"]
# Quotes and dashes belong to values and options, such as "auto" and --top.
smartquotes = False

# Docstrings put code in single backticks.
default_role = "code"
# Docstrings give shapes, which say more than the annotations' private aliases.
autodoc_typehints = "none"
autosummary_generate = False
# autodoc describes the methods, so a table of them would only repeat it.
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"{project} {release}"
html_static_path = ["style.css"]
html_css_files = ["style.css"]
html_copy_source = False
html_show_copyright = False
