"""Sphinx's settings. Build the site with `sphinx-build -W docs site`.

The pages are plain Markdown, so that they also read well in the repository. What only the site has is added here.
"""

import re
import sys
from importlib.metadata import version as installed_version
from pathlib import Path

from sphinx.application import Sphinx

DOCS = Path(__file__).parent
sys.path.insert(0, str(DOCS.parent))

from docs.reference_pages import command_sections, python_pages  # noqa: E402

project = "gpuforest"
release = installed_version(project)
extensions = ["myst_parser", "sphinx.ext.autodoc", "numpydoc"]
myst_heading_anchors = 4
default_role = "literal"  # as in Markdown, for the backticks in docstrings
highlight_language = "none"
add_module_names = False
autodoc_typehints = "none"  # the docstrings give types with their shapes
autodoc_preserve_defaults = True
numpydoc_show_class_members = False  # autodoc lists them
smartquotes = False  # quotes in the help and the docstrings are typed as they stand
toc_object_entries_show_parents = "hide"
html_theme = "furo"
html_title = f"gpuforest {release}"
html_show_copyright = False
html_copy_source = False
html_static_path = ["site.css"]
html_css_files = ["site.css"]


def _menu(text: str) -> str:
    """The site's menu: the pages that open a line or a table row of the front page, under its headings."""
    trees = []
    for caption, body in re.findall(r"^## ([^\n]*)\n(.*?)(?=^## |\Z)", text, re.MULTILINE | re.DOTALL):
        pages = re.findall(r"^(?:\| )?\[(.*?)\]\(([^#)]*)\.md\)", body, re.MULTILINE)
        entries = "".join(f"{title} <{page}>\n" for title, page in pages)
        trees.append(f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n{entries}```\n")
    return "".join(trees)


def _complete(app: Sphinx, page: str, source: list[str]) -> None:
    text = re.sub(r"\((\.\./)+CHANGELOG\.md", "(/generated/changelog.md", source[0])
    if page == "index":
        text += _menu(text)
    elif page == "reference/commands":
        text += command_sections()
    elif page == "reference/python":
        text += "\n```{toctree}\n:glob:\n:maxdepth: 1\n/generated/gpuforest*\n```\n"
    source[0] = text


def _generate(app: Sphinx) -> None:
    changes = (DOCS.parent / "CHANGELOG.md").read_text("utf-8").replace("](docs/", "](../")
    folder = DOCS / "generated"
    folder.mkdir(exist_ok=True)
    for old in folder.iterdir():
        old.unlink()
    for name, text in {"changelog.md": changes, **python_pages()}.items():
        (folder / name).write_text(text, "utf-8")


def setup(app: Sphinx) -> None:
    app.connect("builder-inited", _generate)
    app.connect("source-read", _complete)
