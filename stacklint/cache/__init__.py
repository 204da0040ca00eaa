"""`check --cache`: results that hold for as long as nothing that they depend on has changed."""
