"""One SQLite file that keeps every question, attempt and request."""
