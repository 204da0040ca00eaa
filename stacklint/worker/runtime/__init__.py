"""What every part of the worker stands on: frames, patches and the record of the run."""
