"""Approvals, guards and permissions."""
