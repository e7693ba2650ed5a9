"""SciPro Arena with a Jupyter sandbox."""
