# Built by `scipro-agent sandbox build`, which supplies `opt`: the wheels of requirements.txt,
# unpacked on the host, and the bridge. The build therefore needs no network.
ARG BASE=python:3.13-slim
FROM ${BASE}
COPY opt /opt
ENV PYTHONPATH=/opt/bridge:/opt/packages
# The root is read-only at run time, so whatever is not compiled here is compiled in every attempt.
# A file that does not compile, such as a template, is no reason to fail.
RUN ["python3", "-c", "import compileall, os; [compileall.compile_dir(folder, quiet=2, workers=0) for folder in ('/opt/bridge', '/opt/packages', os.path.dirname(os.__file__))]"]
