"""Where a store lives: its files, git, the journal and the cache."""

ENTRY_MODULES = (
    *("workspace", "layout", "config", "files", "lock", "watch_link"),
    *("cache.view", "git.early_status", "git.user_branch", "sources"),
)
