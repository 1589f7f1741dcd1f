# Untested: this file has not been built, for lack of a Docker engine.
FROM python:3.13-slim

# Docker denies bubblewrap its namespaces by default, and then Landlock confines commands. See docs/reference/sandbox.md.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap ca-certificates git tini \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml README.md LICENSE /usr/src/turnkeeper/
COPY src /usr/src/turnkeeper/src
RUN pip install --no-cache-dir "/usr/src/turnkeeper[matrix,postgres]"

# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --create-home --uid 1000 turnkeeper \
    && install --directory --owner turnkeeper --group turnkeeper --mode 700 /data /workspace
USER 1000
WORKDIR /home/turnkeeper

ENV TURNKEEPER_HOME=/data TURNKEEPER_WORKSPACE=/workspace TURNKEEPER_HOST=0.0.0.0
VOLUME ["/data", "/workspace"]
EXPOSE 8470
HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8470/readyz')"]

# The init reaps what tools and agents leave behind.
ENTRYPOINT ["tini", "--", "turnkeeper"]
CMD ["serve"]
