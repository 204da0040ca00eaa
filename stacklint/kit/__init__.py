"""What rules are written with, ours and the user's."""
