"""Our questions, sandbox and scorer inside other harnesses."""
