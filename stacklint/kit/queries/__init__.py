"""Questions about a snapshot that several rules ask."""
