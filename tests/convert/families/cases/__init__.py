"""The tiny models that prove the families: `CASES` of every module in this folder."""

import importlib
import pkgutil


def all_cases():
    modules = (f"{__name__}.{module.name}" for module in pkgutil.iter_modules(__path__))
    return [case for name in modules for case in importlib.import_module(name).CASES]
