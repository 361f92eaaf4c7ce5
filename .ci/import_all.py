"""Import every module, which fails if the installation lacks a library that one needs."""

from importlib import import_module
from pkgutil import walk_packages

MODULES_NEEDING_SPACY = ("mwedist.pipelines.spacy_component", "mwedist.pipelines.spacy_factory")

for package in map(import_module, ("hitcount", "mwedist")):
    for module in walk_packages(package.__path__, f"{package.__name__}."):
        if module.name not in (*MODULES_NEEDING_SPACY, "mwedist.__main__"):
            import_module(module.name)
