"""Every kind of node that is more than one op. A file declares a kind, and says how it is lowered."""

import importlib
import pkgutil

# Importing a module declares its kinds.
for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
