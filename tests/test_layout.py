"""The rules of the source tree that import-linter's table of layers does not hold."""

from pathlib import Path

import grimp
import networkx
import pytest

import rankabstain

SOURCE = Path(rankabstain.__file__).parent


@pytest.fixture(scope="module")
def imports():
    return grimp.build_graph("rankabstain", cache_dir=None)


def is_private_to_its_folder(module):
    """In a public package, a name with an underscore is private to the package that holds it."""
    parts = module.split(".")
    return len(parts) > 2 and not parts[1].startswith("_") and parts[-1].startswith("_")


def test_a_package_offers_others_only_what_its_init_names(imports):
    trespasses = [
        (importer, module)
        for module in filter(is_private_to_its_folder, imports.modules)
        for importer in imports.find_modules_that_directly_import(module)
        if not f"{importer}.".startswith(f"{module.rpartition('.')[0]}.")
    ]
    assert trespasses == []


def test_no_files_import_each_other_in_a_circle(imports):
    graph = networkx.DiGraph(
        (importer, module)
        for importer in imports.modules
        for module in imports.find_modules_directly_imported_by(importer)
        # A package's __init__ imports its files, which may in turn name the package.
        if not importer.startswith(f"{module}.")
    )
    assert [part for part in networkx.strongly_connected_components(graph) if len(part) > 1] == []
