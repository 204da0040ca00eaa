"""From a rule's symbolic fix to a verified change of the user's files."""
