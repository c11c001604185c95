"""A git-native memory for software teams and their coding agents.

The names in `__all__` are the public API. Every submodule is private and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wadachi.errors import Ambiguous, InvalidInput, NoStore, NotFound, WadachiError
from wadachi.version import __version__

if TYPE_CHECKING:
    from wadachi.archive.export import Exported as Exported
    from wadachi.claims.drift import Drift as Drift
    from wadachi.claims.findings import Audit as Audit
    from wadachi.claims.findings import Finding as Finding
    from wadachi.history.versions import Version as Version
    from wadachi.recall.briefing import Briefing as Briefing
    from wadachi.recall.hits import Hit as Hit
    from wadachi.recall.review import Suspect as Suspect
    from wadachi.recall.why import Explanation as Explanation
    from wadachi.records.model import Record as Record
    from wadachi.store import Store as Store
    from wadachi.store import audit as audit
    from wadachi.store import init as init
    from wadachi.store import open as open
    from wadachi.upkeep.doctor import Report as Report
    from wadachi.writing.confirm import Confirmation as Confirmation

# Each of these names is imported on first use, so that `import wadachi` stays quick.
_MODULE_OF = {
    "Audit": "claims.findings",
    "Briefing": "recall.briefing",
    "Confirmation": "writing.confirm",
    "Drift": "claims.drift",
    "Explanation": "recall.why",
    "Exported": "archive.export",
    "Finding": "claims.findings",
    "Hit": "recall.hits",
    "Record": "records.model",
    "Report": "upkeep.doctor",
    "Suspect": "recall.review",
    "Version": "history.versions",
    **dict.fromkeys(("Store", "audit", "init", "open"), "store"),
}
__all__ = ["Ambiguous", "InvalidInput", "NoStore", "NotFound", "WadachiError", "__version__"]
__all__ += _MODULE_OF


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'wadachi' has no attribute {name!r}")
    return getattr(import_module(f"wadachi.{_MODULE_OF[name]}"), name)
