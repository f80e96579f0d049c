"""A Sphinx extension that writes the API reference from each public module's `__all__`."""

import inspect
import pkgutil
import re
from importlib import import_module
from pathlib import Path

import rankabstain

# scikit-learn adds these to every estimator, and their text points into its own manual.
PLUMBING = re.compile(r"set_\w+_request|get_metadata_routing|set_output")


def public_modules():
    """The package, and then its public modules."""
    modules = [rankabstain]
    for found in pkgutil.iter_modules(rankabstain.__path__):
        if not found.name.startswith("_"):
            modules.append(import_module(f"rankabstain.{found.name}"))
    return modules


def heading(text):
    """The lines of a page's title."""
    return [text, "=" * len(text), ""]


def contents(paths, option):
    """The lines that put these pages below the present one."""
    return [".. toctree::", f"   {option}", "", *(f"   {path}" for path in paths), ""]


def object_page(path, item):
    """The lines of the page of a class or a function."""
    module, _, name = path.rpartition(".")
    lines = [*heading(name), f".. currentmodule:: {module}", ""]
    if not inspect.isclass(item):
        return [*lines, f".. autofunction:: {name}"]
    # Some results have private fields. Users do not construct those, so no arguments are shown.
    if any(argument.startswith("_") for argument in inspect.signature(item).parameters):
        name += "()"
    return [*lines, f".. autoclass:: {name}", "   :members:", "   :inherited-members:"]


def module_page(module, paths):
    """The lines of a module's page. `paths` has the path at which each object is described."""
    lines = [*heading(module.__name__), f".. automodule:: {module.__name__}", ""]
    offered = []
    for name in module.__all__:
        item = getattr(module, name)
        if callable(item):
            offered.append(paths[item])
        elif not inspect.ismodule(item):
            lines += [f".. py:data:: {name}", f"   :value: {item!r}", ""]

    lines += [".. currentmodule:: None", "", ".. autosummary::", "   :signatures: none", ""]
    lines += [f"   ~{path}" for path in offered]
    own = [path for path in offered if path.rpartition(".")[0] == module.__name__]
    if own:
        lines += ["", *contents(own, ":hidden:")]
    return lines


def write_pages(app):
    """Write a page for each module, class and function, and their index."""
    modules = public_modules()
    # An object that several modules offer is described once, at its shortest path.
    paths = {}
    for module in modules:
        for name in module.__all__:
            item = getattr(module, name)
            if callable(item):
                paths.setdefault(item, f"{module.__name__}.{name}")

    pages = {path: object_page(path, item) for item, path in paths.items()}
    for module in modules:
        pages[module.__name__] = module_page(module, paths)
    names = [module.__name__ for module in modules]
    pages["index"] = [*heading("API reference"), *contents(names, ":maxdepth: 2")]

    folder = Path(app.srcdir, "reference")
    folder.mkdir()
    for name, lines in pages.items():
        (folder / f"{name}.rst").write_text("\n".join(lines) + "\n", "utf-8")


def skip_plumbing(app, kind, name, member, skip, options):
    """Whether to leave a member out of its class's page."""
    return skip or PLUMBING.fullmatch(name) is not None


def setup(app):
    """Let Sphinx call this module."""
    app.connect("builder-inited", write_pages)
    app.connect("autodoc-skip-member", skip_plumbing)
