"""What keeps a finding out of the report: ignore comments and the baseline."""
