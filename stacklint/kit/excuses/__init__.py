"""Why a fault may be none: what reaches an agent through code that stacklint did not run."""
