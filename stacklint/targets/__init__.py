"""What to inspect, with which interpreter, and the control of the worker."""
