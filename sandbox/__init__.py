"""What runs inside a sandbox. Nothing here imports the harness."""
