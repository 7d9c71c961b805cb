# One image for the site, its workers and nginx. They are one user, since stored files are private.
FROM python:3.12-slim-bookworm AS build
ARG EXTRAS=ai,s3
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/root/.cache/pip \
    python -m venv /opt/readerstudy \
    && /opt/readerstudy/bin/pip install --constraint constraints.txt ".[$EXTRAS]"

FROM python:3.12-slim-bookworm
RUN apt-get update \
    && apt-get install --yes --no-install-recommends curl nginx \
    && rm -rf /var/lib/apt/lists/*
# An empty volume takes the owner of the folder that it is mounted on.
RUN useradd --uid 1000 --create-home readerstudy \
    && install -d -o readerstudy -g readerstudy -m 700 /data /sockets /certificates
COPY --from=build /opt/readerstudy /opt/readerstudy
WORKDIR /srv
COPY deploy deploy
# The copy has the checkout's modes, which may shut others out.
RUN chmod -R a+rX deploy
ENV PATH=/opt/readerstudy/bin:$PATH READERSTUDY_HOME=/data HF_HOME=/data/huggingface PYTHONUNBUFFERED=1
USER readerstudy
VOLUME /data
EXPOSE 8000
CMD ["gunicorn", "--config", "deploy/web.py", "--bind", "0.0.0.0:8000"]
