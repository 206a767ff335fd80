FROM python:3.13-slim

ENV HF_HOME=/opt/models
COPY pyproject.toml requirements.lock README.md LICENSE /opt/bethink/
COPY src /opt/bethink/src
# The embedder is fetched now, so that a node needs no network but its database's.
RUN pip install --no-cache-dir --constraint /opt/bethink/requirements.lock "/opt/bethink[server,postgres,openai]" \
    && python -c "from bethink.models.minilm import MiniLM; MiniLM()(['ready'])" \
    && chmod -R a+rX /opt/models \
    && useradd --system --create-home --home-dir /data bethink

USER bethink
WORKDIR /data
VOLUME /data
ENV BETHINK_HOST=0.0.0.0 HF_HUB_OFFLINE=1
EXPOSE 8080
ENTRYPOINT ["bethink"]
CMD ["serve"]
