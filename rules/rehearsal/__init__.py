"""What goes wrong after the first request. These rules find something only with `--rehearse`."""
