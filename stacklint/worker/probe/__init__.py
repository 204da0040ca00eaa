"""Running a rebuilt agent without its model."""
