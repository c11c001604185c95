"""Records and their text: reading, editing and merging. Nothing here touches the disk."""

ENTRY_MODULES = ("anchor_spec", "markdown", "model", "names", "reader", "secrets", "types")
