"""Settings, declared once for the command line, the environment and Python. Imports stay light."""
